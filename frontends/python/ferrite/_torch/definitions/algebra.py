"""Pointwise operators, products and distances that are short formulas."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ferrite._torch.precision import widened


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


def _pdist(x: Tensor, p: float = 2) -> Any:
    first, second = torch.triu_indices(len(x), len(x), 1, device=x.device)
    return torch.linalg.vector_norm(x[first] - x[second], p, dim=-1)


def _trilinear(a: Tensor, b: Tensor, c: Tensor, *lists: Any) -> Tensor:
    """The lists say which axes each operand lacks, and then which are summed."""
    *missing, summed = lists[:4]
    product = a.new_ones((), dtype=widened(a.dtype))
    for x, axes in zip((a, b, c), missing, strict=True):
        for axis in sorted(axes):
            x = x.unsqueeze(axis)
        product = product * x.to(product.dtype)
    return product.sum(summed) if summed else product


def _linspace(
    start: Tensor | float, end: Tensor | float, steps: int, **options: Any
) -> Any:
    dtype = options.get("dtype") or torch.get_default_dtype()
    device = options.get("device")
    is_integer = not (dtype.is_floating_point or dtype.is_complex)
    if steps < 2 or not (is_integer or dtype in (torch.float16, torch.bfloat16)):
        return torch._refs.linspace(start, end, steps, **options)

    # Eager converts the ends first. With 16-bit floats, it rounds after each step too.
    def converted(x: Tensor | float) -> Tensor:
        if not isinstance(x, Tensor):
            x = torch.full((), x, dtype=dtype, device=device)
        return x.to(dtype).to(torch.float64 if is_integer else torch.float32)

    def rounded(x: Any) -> Any:
        return x if is_integer else converted(x)

    first, last = converted(start), converted(end)
    step = rounded(rounded(last - first) / rounded(steps - 1))
    index = torch.arange(steps, device=device)
    rising = first + rounded(step * rounded(index))
    falling = last - rounded(step * rounded(steps - 1 - index))
    return rising.where(index < steps // 2, falling)


DEFINITIONS: dict[str, Callable[..., Any]] = {
    "aten.fmax": partial(_ignoring_nan, torch.maximum),
    "aten.fmin": partial(_ignoring_nan, torch.minimum),
    "aten.addbmm": _addbmm,
    "aten._cdist_forward": _cdist,
    "aten._pdist_forward": _pdist,
    "aten._trilinear": _trilinear,
    "aten.linspace": _linspace,
}
