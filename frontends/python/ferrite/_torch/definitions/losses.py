"""Gradients of losses, in forms that store no tensor of zeros."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

_NO_REDUCTION, _MEAN = 0, 1


def _nll_loss_backward(
    grad: Tensor,
    x: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: int,
    ignore_index: int,
    total_weight: Tensor,
) -> Tensor:
    axis = 0 if x.ndim == 1 else 1
    if reduction == _MEAN:
        grad = grad / total_weight
    if x.ndim > 1:
        target = target.unsqueeze(axis)
        grad = grad.unsqueeze(axis) if reduction == _NO_REDUCTION else grad
    along = [-1, *[1] * (x.ndim - axis - 1)]
    if weight is not None:
        grad = grad * weight.view(along)
    classes = torch.arange(x.shape[axis], device=x.device).view(along)
    target = target.long()
    return torch.where((classes == target) & (target != ignore_index), -grad, 0)


DEFINITIONS: dict[str, Callable[..., Any]] = dict.fromkeys(
    ("aten.nll_loss_backward", "aten.nll_loss2d_backward"), _nll_loss_backward
)
