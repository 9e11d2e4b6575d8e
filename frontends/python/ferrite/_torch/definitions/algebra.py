"""Pointwise operators, products and distances that are short formulas."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor



def _ignoring_nan(
    extreme: Callable[[Tensor, Tensor], Tensor], a: Tensor, b: Tensor
) -> Tensor:
    return torch.where(a.isnan(), b, torch.where(b.isnan(), a, extreme(a, b)))


def _addbmm(
    x: Tensor, a: Tensor, b: Tensor, *, beta: float = 1, alpha: float = 1
) -> Tensor:
    rows = a.transpose(0, 1).flatten(1)
    return torch.addmm(x, rows, b.flatten(0, 1), beta=beta, alpha=alpha)


def _cdist(a: Tensor, b: Tensor, p: float, compute_mode: int | None) -> Any:
    return torch.linalg.vector_norm(a.unsqueeze(-2) - b.unsqueeze(-3), p, dim=-1)


DEFINITIONS: dict[str, Callable[..., Any]] = {
    "aten.fmax": partial(_ignoring_nan, torch.maximum),
    "aten.fmin": partial(_ignoring_nan, torch.minimum),
    "aten.addbmm": _addbmm,
    "aten._cdist_forward": _cdist,
}
