from contextlib import contextmanager, nullcontext
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import torch
from support import TINY_SETTINGS, read_losses
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from grasame_dgl import GrasameError, train
from grasame_dgl.graph_to_text.task import GraphToTextTask
from grasame_dgl.model.losses import compute_text_loss
from grasame_dgl.runtime.hardware import Hardware

HOST_SYNC_OPERATIONS = {
    "_local_scalar_dense",
    "nonzero",
    "masked_select",
    "bincount",
    "_unique2",
    "equal",
}


class SimulatedCudaGraph(TorchDispatchMode):
    """Records ATen operations, and replays them on the same memory as a CUDA graph does."""

    replay_count = 0

    def __init__(self):
        super().__init__()
        self.operations, self.mutated_tensors = [], []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if operation.overloadpacket.__name__ in HOST_SYNC_OPERATIONS:
            raise RuntimeError(f"{operation} is not permitted while capturing")
        if operation._schema.is_mutable:
            self.mutated_tensors += [(tensor, tensor.clone()) for tensor in tree_leaves(args[0])]
        result = operation(*args, **kwargs or {})
        if torch.Tag.inplace_view not in operation.tags and not operation.is_view:
            # `.data` aliases keep their shapes, and let autograd reuse the original tensors.
            aliases = tree_map_only(
                torch.Tensor, lambda tensor: tensor.data, (args, kwargs or {}, result)
            )
            self.operations.append((operation, *aliases))
        return result

    @torch.no_grad()
    def replay(self):
        type(self).replay_count += 1
        for operation, args, kwargs, recorded_result in self.operations:
            results = tree_leaves(operation(*args, **kwargs))
            for buffer, result in zip(tree_leaves(recorded_result), results, strict=True):
                if buffer is not None:
                    buffer.copy_(result)


def force_dense_layout(monkeypatch):
    from_settings = Hardware.from_settings
    monkeypatch.setattr(
        Hardware,
        "from_settings",
        lambda settings: replace(from_settings(settings), use_dense_layout=True),
    )


@pytest.fixture
def simulated_gpu(monkeypatch):
    @contextmanager
    def capture_graph(graph, **_):
        with graph:
            yield
        for tensor, value in reversed(graph.mutated_tensors):  # A real capture executes nothing.
            tensor.data.copy_(value)

    force_dense_layout(monkeypatch)
    monkeypatch.setattr(
        GraphToTextTask, "uses_cuda_graph", property(lambda task: task.settings.cuda_graph)
    )
    monkeypatch.setattr("grasame_dgl.model.grasame.install_sparse_feed_forward", lambda _: None)
    fake_cuda = SimpleNamespace(
        Stream=Mock,
        current_stream=Mock,
        stream=nullcontext,
        CUDAGraph=SimulatedCudaGraph,
        graph=capture_graph,
    )
    monkeypatch.setattr("grasame_dgl.runtime.cuda_graph.cuda", fake_cuda)
    monkeypatch.setattr(SimulatedCudaGraph, "replay_count", 0)


@pytest.fixture(scope="module")
def baseline_losses(tmp_path_factory):
    return read_losses(train(out=tmp_path_factory.mktemp("baseline"), settings=TINY_SETTINGS))


def test_gradient_accumulation_and_activation_checkpointing_preserve_losses(
    tmp_path, baseline_losses
):
    settings = TINY_SETTINGS | {"tokens_per_pass": 16, "checkpoint_activations": True}
    train(out=tmp_path, settings=settings)
    assert read_losses(tmp_path) == pytest.approx(baseline_losses, rel=1e-4)


def test_dense_layout_matches_sparse_layout_losses(tmp_path, monkeypatch, baseline_losses):
    force_dense_layout(monkeypatch)
    train(out=tmp_path, settings=TINY_SETTINGS)
    assert read_losses(tmp_path) == pytest.approx(baseline_losses, rel=1e-4)


@pytest.mark.parametrize(
    "overrides", [{}, {"gnn": "gat", "edges": "none"}, {"gnn": "rgcn", "tuning": "full"}], ids=str
)
def test_simulated_cuda_graph_matches_eager_losses(tmp_path, simulated_gpu, overrides):
    settings = TINY_SETTINGS | overrides | {"max_train_graphs": 24, "max_dev_graphs": 1, "beams": 1}
    eager_run = train(out=tmp_path / "eager", settings=settings | {"cuda_graph": False})
    replayed_run = train(out=tmp_path / "replayed", settings=settings)
    assert read_losses(replayed_run) == pytest.approx(read_losses(eager_run), rel=1e-5)
    assert SimulatedCudaGraph.replay_count >= 2


def test_capture_failure_suggests_disabling_cuda_graph(tmp_path, simulated_gpu, monkeypatch):
    def compute_loss_with_host_sync(states, weight, labels, sample):
        return compute_text_loss(states, weight, labels, sample) * bool(labels.any())

    monkeypatch.setattr("grasame_dgl.model.grasame.compute_text_loss", compute_loss_with_host_sync)
    with pytest.raises(GrasameError, match="cuda_graph=false"):
        train(out=tmp_path, settings=TINY_SETTINGS)
