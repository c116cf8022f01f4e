"""Optimizers, gradient clipping and the learning rate schedule for a task's parameter groups."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from grasame_dgl.storage.weights import get_trainable_tensors
from grasame_dgl.training.muon import Muon
from grasame_dgl.training.settings import TrainerSettings
from grasame_dgl.training.task import OptimizerName, ParameterGroup


class GroupedOptimizer:
    """Updates each parameter group with its own optimizer and peak learning rate.

    Attributes:
        gradients: A flat fp32 buffer of which every dense gradient is a view, so that one
            operation all-reduces, clips or clears them all.
    """

    def __init__(
        self,
        model: nn.Module,
        parameter_groups: Sequence[ParameterGroup],
        settings: TrainerSettings,
        total_steps: int,
    ) -> None:
        """Create the optimizers, and attach the gradient buffer to the parameters of `model`.

        Raises:
            ValueError: A trainable parameter is not in exactly one of `parameter_groups`.
        """
        self._settings, self._total_steps = settings, total_steps
        self._parameters = get_trainable_tensors(model)
        self._group_by_key = _assign_groups(self._parameters, parameter_groups)
        # Parameters stay in model order, so the order of the groups cannot affect rounding.
        members: dict[OptimizerName, dict[float, list[Tensor]]] = {}
        dense_parameters = []
        for key, parameter in self._parameters.items():
            _, learning_rate, name = self._group_by_key[key]
            members.setdefault(name, {}).setdefault(learning_rate, []).append(parameter)
            if name != "sparse_adagrad":
                dense_parameters.append(parameter)
        self._optimizers = {
            name: _build_optimizer(name, parameters_by_rate, settings)
            for name, parameters_by_rate in members.items()
        }
        sizes = [parameter.numel() for parameter in dense_parameters]
        self.gradients = next(model.parameters()).new_zeros(sum(sizes), dtype=torch.float32)
        for parameter, gradient in zip(dense_parameters, self.gradients.split(sizes), strict=True):
            parameter.grad = gradient.view_as(parameter)

    def compute_gradient_norm(self) -> float:
        """Return the L2 norm of all dense gradients."""
        return float(self.gradients.dot(self.gradients).sqrt())

    def apply_gradients(self, step: int, gradient_norm: float) -> None:
        """Clip the gradients, update the parameters, and clear the gradients.

        Args:
            step: The zero-based step index, for the schedule.
            gradient_norm: The result of `compute_gradient_norm`.
        """
        if gradient_norm > self._settings.clip:
            self.gradients.mul_(self._settings.clip / gradient_norm)
        multiplier = get_lr_multiplier(step, self._total_steps, self._settings)
        for name, optimizer in self._optimizers.items():
            for group in optimizer.param_groups:
                group["lr"] = group["peak_lr"] * multiplier
            with torch.sparse.check_sparse_tensor_invariants(False):
                optimizer.step()
            if name == "sparse_adagrad":
                optimizer.zero_grad()
        self.gradients.zero_()

    def state_dict(self) -> dict[str, Tensor]:
        """Return the trainable weights as `KEY/weight`, and their optimizer state as `KEY/NAME`."""
        return {
            f"{key}/{state_name}": tensor
            for key, parameter in self._parameters.items()
            for state_name, tensor in {"weight": parameter, **self._get_state(key)}.items()
        }

    @torch.no_grad()
    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        """Restore the weights and the optimizer state from the result of `state_dict`."""
        for state_key, tensor in state.items():
            key, _, state_name = state_key.rpartition("/")
            parameter = self._parameters[key]
            if state_name == "weight":
                parameter.copy_(tensor)
            else:
                self._get_state(key)[state_name] = tensor.to(parameter.device, copy=True)

    def _get_state(self, key: str) -> dict[str, Tensor]:
        return self._optimizers[self._group_by_key[key].optimizer].state[self._parameters[key]]


def get_lr_multiplier(step: int, total_steps: int, settings: TrainerSettings) -> float:
    """Return the fraction of the peak learning rate to use at the zero-based `step`."""
    warmup_steps = round(settings.warmup * total_steps)
    if step < warmup_steps:
        return (step + 1) / warmup_steps
    if settings.schedule == "constant":
        return 1.0
    return (total_steps - step) / (total_steps - warmup_steps)


def _assign_groups(
    parameters: Mapping[str, Tensor], groups: Sequence[ParameterGroup]
) -> dict[str, ParameterGroup]:
    groups_by_parameter = defaultdict(list)
    for group in groups:
        for parameter in group.parameters:
            groups_by_parameter[parameter].append(group)
    for key, parameter in parameters.items():
        if (group_count := len(groups_by_parameter[parameter])) != 1:
            raise ValueError(f"Trainable parameter '{key}' is in {group_count} groups; expected 1.")
    return {key: groups_by_parameter[parameter][0] for key, parameter in parameters.items()}


def _build_optimizer(
    name: OptimizerName, parameters_by_rate: Mapping[float, list[Tensor]], settings: TrainerSettings
) -> torch.optim.Optimizer:
    groups = [{"params": members, "peak_lr": rate} for rate, members in parameters_by_rate.items()]
    if name == "muon":
        return Muon(groups, settings.weight_decay)
    if name == "sparse_adagrad":
        return torch.optim.Adagrad(groups)
    return torch.optim.AdamW(
        groups, betas=(0.9, settings.adam_beta2), weight_decay=settings.weight_decay, fused=True
    )
