import pytest
import torch
from torch import nn

from grasame_dgl.training.muon import Muon
from grasame_dgl.training.optimizer import GroupedOptimizer, get_lr_multiplier
from grasame_dgl.training.settings import TrainerSettings
from grasame_dgl.training.task import ParameterGroup


def test_each_group_is_updated_at_its_own_learning_rate():
    model = nn.Linear(1, 1)
    nn.init.zeros_(model.weight)
    nn.init.zeros_(model.bias)
    groups = [ParameterGroup([model.weight], 0.5), ParameterGroup([model.bias], 0.01)]
    optimizer = GroupedOptimizer(model, groups, TrainerSettings(warmup=0), total_steps=10)
    model(torch.ones(1)).backward()
    optimizer.apply_gradients(0, optimizer.compute_gradient_norm())
    # Adam's first update has the magnitude of the learning rate.
    assert (model.weight.item(), model.bias.item()) == pytest.approx((-0.5, -0.01))
    assert not optimizer.gradients.any()


@pytest.mark.parametrize("group_count", [0, 2])
def test_parameter_must_be_in_exactly_one_group(group_count):
    model = nn.Linear(1, 1)
    groups = [ParameterGroup([model.weight], 0.1)] + group_count * [
        ParameterGroup([model.bias], 0.1)
    ]
    with pytest.raises(ValueError, match=f"'bias' is in {group_count} groups"):
        GroupedOptimizer(model, groups, TrainerSettings(), total_steps=10)


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [("linear", [0.5, 1, 1, 0.75, 0.5, 0.25]), ("constant", [0.5, 1, 1, 1, 1, 1])],
)
def test_lr_multiplier_warms_up_then_follows_schedule(schedule, expected):
    settings = TrainerSettings(warmup=1 / 3, schedule=schedule)
    assert [get_lr_multiplier(step, 6, settings) for step in range(6)] == expected


@pytest.mark.parametrize("shape", [(4, 32), (32, 4)])
def test_muon_matches_torch_implementation(shape):
    torch.manual_seed(0)
    actual, expected = (torch.zeros(shape, requires_grad=True) for _ in range(2))
    # torch scales its learning rate by 0.2, and orthogonalizes in bf16.
    options = {"weight_decay": 0.1, "momentum": 0.9, "adjust_lr_fn": "match_rms_adamw"}
    optimizers = (
        Muon([{"params": [actual], "lr": 0.2}], weight_decay=0.5),
        torch.optim.Muon([expected], lr=1, **options),
    )
    for _ in range(3):
        actual.grad = expected.grad = torch.randn(shape)
        for optimizer in optimizers:
            optimizer.step()
    assert (actual - expected).norm() < 0.05 * expected.norm()
