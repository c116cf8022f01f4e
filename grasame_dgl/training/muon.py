"""The Muon optimizer (Jordan et al. 2024): Nesterov momentum with orthogonalized updates.

`torch.optim.Muon` processes one matrix at a time in bf16, which on most CPUs takes longer than the
rest of the step. This implementation batches matrices of equal shape in fp32.
"""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.9
_NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.775, 2.0315)
_NEWTON_SCHULZ_ITERATIONS = 5


class Muon(torch.optim.Optimizer):
    """Muon for 2-D parameters, scaled so that the RMS of an update is about `lr`."""

    def __init__(self, groups: list[dict[str, Any]], weight_decay: float) -> None:
        super().__init__(groups, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        """Update all parameters from their gradients. `closure` is ignored."""
        entries_by_shape = defaultdict(list)
        for group in self.param_groups:
            for parameter in group["params"]:
                state = self.state[parameter]
                if not state:
                    state["momentum"] = torch.zeros_like(parameter)
                views = map(_view_as_wide, (parameter, parameter.grad, state["momentum"]))
                entries_by_shape[_view_as_wide(parameter).shape].append((*views, group["lr"]))
        for shape, entries in entries_by_shape.items():
            weights, gradients, momenta, rates = map(list, zip(*entries, strict=True))
            torch._foreach_mul_(momenta, _MOMENTUM)
            torch._foreach_add_(momenta, gradients)
            nesterov_gradients = torch.stack(gradients).add_(torch.stack(momenta), alpha=_MOMENTUM)
            updates = list(_orthogonalize_matrices(nesterov_gradients))
            torch._foreach_mul_(updates, [rate * shape[1] ** 0.5 for rate in rates])
            if weight_decay := self.defaults["weight_decay"]:
                torch._foreach_mul_(weights, [1 - rate * weight_decay for rate in rates])
            torch._foreach_sub_(weights, updates)


def _orthogonalize_matrices(matrices: Tensor) -> Tensor:
    """Move singular values toward 1. Shape (matrix_count, rows, columns), with rows <= columns."""
    matrices = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-12)
    # Each iteration left-multiplies by a polynomial of the small Gram matrix, so it suffices to
    # iterate on the Gram matrix and apply the accumulated transform once.
    gram = matrices @ matrices.mT
    identity = transform = torch.eye(gram.shape[-1], device=gram.device)
    a, b, c = _NEWTON_SCHULZ_COEFFICIENTS
    for _ in range(_NEWTON_SCHULZ_ITERATIONS):
        factor = a * identity + b * gram + c * gram @ gram
        transform, gram = factor @ transform, factor @ gram @ factor
    return transform @ matrices


def _view_as_wide(matrix: Tensor) -> Tensor:
    return matrix if matrix.shape[0] <= matrix.shape[1] else matrix.T
