"""Builds the dataset, model, task and manifest of a graph-to-text run."""

import logging
from functools import partial
from pathlib import Path

from grasame_dgl.generation.generator import InputLimits
from grasame_dgl.graph.vocabulary import Vocabulary
from grasame_dgl.graph_to_text.dataset import GraphToTextDataset
from grasame_dgl.graph_to_text.inputs import GraphToTextInputs
from grasame_dgl.graph_to_text.model_card import build_model_card
from grasame_dgl.graph_to_text.replay import (
    sample_replay_examples,
    score_general_graphs,
)
from grasame_dgl.graph_to_text.run import (
    TARGET_TOKENS_FILE,
    TRAINED_GRAPHS_FILE,
    GraphToTextManifest,
    GraphToTextRun,
    is_general_run,
)
from grasame_dgl.graph_to_text.task import GraphToTextTask, collect_target_ids
from grasame_dgl.model.grasame import Grasame
from grasame_dgl.observer import logger
from grasame_dgl.runtime.hardware import Hardware
from grasame_dgl.storage.manifest import Progress
from grasame_dgl.storage.run_directory import WEIGHTS_FILE
from grasame_dgl.storage.weights import check_base_model, load_run_weights, load_trainable_tensors
from grasame_dgl.training.context import RunContext
from grasame_dgl.training.job import PreparedTask, format_start_message
from grasame_dgl.training.run_writer import collect_provenance
from grasame_dgl.utils.files import write_lines


def prepare_task(
    inputs: GraphToTextInputs, hardware: Hardware, context: RunContext[GraphToTextRun]
) -> PreparedTask:
    """Tokenize the training examples and build the model, initialized from the `init` run if set.

    Raises:
        GrasameError: No example fits the token limits, or the base model differs from that of the
            resumed or `init` run.
    """
    vocabulary = Vocabulary.load(inputs.settings.model, inputs.settings.linearization)
    init_run = GraphToTextRun.open(inputs.settings.init) if inputs.settings.init else None
    is_general = init_run is not None and is_general_run(init_run)
    replayed = sample_replay_examples(inputs.data.train, inputs.settings) if is_general else []
    dataset = GraphToTextDataset(inputs.data.train + replayed, vocabulary, inputs.settings)
    if dataset.skipped_counts:
        logger.warning("Skipped in training: %s.", dataset.format_skipped_counts())
    epochs = inputs.settings.resolve_epochs(dataset.pair_count)
    settings = inputs.settings.model_copy(
        update={"epochs": epochs, "precision": hardware.precision}
    )

    model = Grasame(settings, vocabulary, hardware)
    model.checkpoint_activations = settings.checkpoint_activations
    if context.resumed_run:
        check_base_model(model.base_fingerprint, context.resumed_run)
    if init_run:
        load_run_weights(model, init_run)

    manifest = _build_manifest(model, dataset, inputs, init_run)
    limits = InputLimits(manifest.max_triples, manifest.max_source_tokens)
    initial_scores = score_general_graphs(model, limits) if is_general else None

    def export_outputs(progress: Progress) -> str:
        comparison = ""
        if initial_scores:
            load_trainable_tensors(model, context.run_directory / WEIGHTS_FILE)
            scores = score_general_graphs(model, limits)
            comparison = f"On general graphs: {scores}; before fine-tuning, {initial_scores}."
            is_worse = scores.is_worse_than(initial_scores)
            logger.log(logging.WARNING if is_worse else logging.INFO, "%s", comparison)
        return build_model_card(manifest, settings, progress, comparison)

    task = GraphToTextTask(
        model,
        dataset.samples,
        inputs.data.dev,
        limits,
        settings,
        context.distributed,
        context.observer,
    )
    data_description = f"{dataset.pair_count:,} pairs of {inputs.dataset_name}"
    if replayed:
        data_description += f", including {len(replayed):,} replayed from the open-domain corpus"
    return PreparedTask(
        task,
        settings,
        manifest,
        export_outputs=export_outputs,
        write_inputs=partial(_write_graph_and_token_lists, dataset, init_run),
        start_message=format_start_message(manifest, data_description, context.run_directory),
    )


def _build_manifest(
    model: Grasame,
    dataset: GraphToTextDataset,
    inputs: GraphToTextInputs,
    init_run: GraphToTextRun | None,
) -> GraphToTextManifest:
    datasets = [inputs.dataset_name]
    categories = {example.category for example in dataset.examples if example.category}
    max_triples = max(len(example.triples) for example in dataset.examples)
    max_source_tokens = max(len(sample.graph) for sample in dataset.samples)
    if init_run:
        datasets = init_run.manifest.datasets + datasets
        categories.update(init_run.manifest.categories)
        max_triples = max(max_triples, init_run.manifest.max_triples)
        max_source_tokens = max(max_source_tokens, init_run.manifest.max_source_tokens)
    return GraphToTextManifest(
        kind=GraphToTextRun.kind,
        base_model=model.settings.model,
        base_fingerprint=model.base_fingerprint,
        datasets=datasets,
        data_fingerprint=inputs.data_fingerprint,
        categories=sorted(categories),
        graphs=len(dataset.examples),
        left_out=dataset.skipped_counts,
        max_triples=max_triples,
        max_source_tokens=max_source_tokens,
        **collect_provenance(model, model.hardware),
    )


def _write_graph_and_token_lists(
    dataset: GraphToTextDataset, init_run: GraphToTextRun | None, run_directory: Path
) -> None:
    fingerprints = {example.compute_fingerprint() for example in dataset.examples}
    token_ids = set(collect_target_ids(dataset.samples).tolist())
    if init_run and init_run.has_file(TARGET_TOKENS_FILE):
        token_ids |= init_run.read_target_tokens()
    write_lines(run_directory / TARGET_TOKENS_FILE, map(str, sorted(token_ids)))
    # If the graphs of `init_run` are unknown, a list of the new ones would understate the overlap.
    inherited_fingerprints = init_run.read_trained_graphs() if init_run else set()
    if inherited_fingerprints is not None:
        write_lines(
            run_directory / TRAINED_GRAPHS_FILE, sorted(fingerprints | inherited_fingerprints)
        )
