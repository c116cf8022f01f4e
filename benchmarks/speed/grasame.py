"""grasame-dgl's implementations: the trainer's step, and generation through the public API."""

import numpy as np

from grasame_dgl.benchmarks.speed.workload import PassFunction, TextWorkload
from grasame_dgl.generation.generator import InputLimits
from grasame_dgl.graph.vocabulary import Vocabulary
from grasame_dgl.graph_to_text.dataset import GraphToTextDataset
from grasame_dgl.graph_to_text.pipeline import GraphToText
from grasame_dgl.graph_to_text.task import GraphToTextTask
from grasame_dgl.model.grasame import Grasame
from grasame_dgl.observer import NULL_OBSERVER
from grasame_dgl.runtime.distributed import DistributedContext
from grasame_dgl.runtime.hardware import Hardware, configure_allocator
from grasame_dgl.training.optimizer import GroupedOptimizer
from grasame_dgl.training.trainer import Prefetcher


def prepare_training(workload: TextWorkload) -> PassFunction:
    """Return a function that trains for one epoch, without validation or checkpoints."""
    configure_allocator()
    settings = workload.settings
    vocabulary = Vocabulary.load(settings.model, settings.linearization)
    samples = GraphToTextDataset(workload.examples, vocabulary, settings).samples
    model = Grasame(settings, vocabulary, Hardware.from_settings(settings)).train()
    task = GraphToTextTask(
        model, samples, [], InputLimits(0, 0), settings, DistributedContext(), NULL_OBSERVER
    )
    optimizer = GroupedOptimizer(model, task.get_parameter_groups(), settings, task.steps_per_epoch)
    rng = np.random.default_rng(settings.seed)

    def run_pass() -> None:
        batches = Prefetcher(map(task.prepare_batch, task.build_steps(0, rng)))
        for step_index in range(task.steps_per_epoch):
            list(task.backpropagate(batches.take_next()))
            batches.prefetch_next()
            optimizer.apply_gradients(step_index, optimizer.compute_gradient_norm())

    return run_pass


def prepare_generation(workload: TextWorkload) -> PassFunction:
    """Return a function that generates all texts, with one call per graph if `batch_size` is 1."""
    model = GraphToText.load(workload.run, verify=False, **workload.generation_overrides)
    if workload.batch_size == 1:
        return lambda: [model.generate([example])[0] for example in workload.examples]
    return lambda: model.generate(workload.examples)
