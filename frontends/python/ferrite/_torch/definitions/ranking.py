"""Order statistics, by sorting, and searches in sorted tensors."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ferrite._errors import Unsupported


def _ranked(
    x: Tensor, dim: int, keepdim: bool, rank: Callable[[Tensor], Tensor]
) -> tuple[Tensor, ...]:
    """`rank` takes rows along the last axis, and gives the wanted rank in each."""
    rows = torch.atleast_1d(x).movedim(dim, -1)  # type: ignore[no-untyped-call]
    if rows.shape[-1] == 0:
        raise Unsupported("its axis is empty")
    wanted = rank(rows)
    picked = (whole.gather(-1, wanted) for whole in rows.sort(stable=True))
    if keepdim and x.ndim > 0:
        return tuple(part.movedim(-1, dim) for part in picked)
    return tuple(part.squeeze(-1) for part in picked)


def _kthvalue(
    x: Tensor, k: int, dim: int = -1, keepdim: bool = False
) -> tuple[Tensor, ...]:
    def rank(rows: Tensor) -> Tensor:
        return rows.new_full((*rows.shape[:-1], 1), k - 1, dtype=torch.int64)

    return _ranked(x, dim, keepdim, rank)


def _middle(skips_nan: bool, rows: Tensor) -> Tensor:
    numbers = (~rows.isnan()).sum(-1, keepdim=True)
    middle = (numbers - 1).clamp(min=0) // 2
    # NaNs are sorted last, so the first of them follows the numbers.
    return middle if skips_nan else middle.where(numbers == rows.shape[-1], numbers)


def _median(
    skips_nan: bool, x: Tensor, dim: int | None = None, keepdim: bool = False
) -> Tensor | tuple[Tensor, ...]:
    rank = partial(_middle, skips_nan)
    if dim is None:
        return _ranked(x.reshape(-1), 0, False, rank)[0]
    return _ranked(x, dim, keepdim, rank)


def _searchsorted(
    table: Tensor,
    values: Tensor | float,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    """Takes the steps of PyTorch's bisection, so that NaNs give the same answers."""
    common = torch.result_type(table, values)
    if not isinstance(values, Tensor):
        values = table.new_full((), values, dtype=common)
    if sorter is not None:
        table = table.gather(-1, sorter)
    length = table.shape[-1]
    if not isinstance(length, int):
        raise Unsupported("the length of its table is symbolic")
    table, sought = table.to(common), values.to(common)
    if table.ndim == 1:
        sought = sought.reshape(-1)
    start = torch.zeros_like(sought, dtype=torch.int64)
    stop = start + length
    for _ in range(length.bit_length()):
        middle = (start + stop) >> 1
        probe = table.gather(-1, middle.clamp(max=length - 1))
        is_past = probe > sought if right or side == "right" else probe >= sought
        is_past = is_past | (start == stop)
        start, stop = start.where(is_past, middle + 1), middle.where(is_past, stop)
    return start.reshape(values.shape)


def _bucketize(values: Tensor | float, table: Tensor, **options: Any) -> Tensor:
    return _searchsorted(table, values, **options)


# Up to this many candidates, comparing with each is faster than sorting them.
_MOST_COMPARED = 64


def _isin(
    elements: Tensor | float,
    candidates: Tensor | float,
    *,
    assume_unique: bool = False,
    invert: bool = False,
) -> Tensor:
    if not isinstance(candidates, Tensor):
        assert isinstance(elements, Tensor)
        return (elements == candidates) ^ invert
    if not isinstance(elements, Tensor):
        return (candidates == elements).any() ^ invert
    flat = candidates.reshape(-1)
    if flat.shape[0] <= _MOST_COMPARED:
        return (elements.unsqueeze(-1) == flat).any(-1) ^ invert
    common = torch.promote_types(elements.dtype, flat.dtype)
    table = flat.to(common).sort().values
    # A NaN would mislead the bisection.
    ordered = table.nan_to_num(torch.inf, torch.inf, -torch.inf)
    places = _searchsorted(ordered, elements.to(common)).clamp(max=flat.shape[0] - 1)
    return (table[places] == elements.to(common)) ^ invert


DEFINITIONS: dict[str, Callable[..., Any]] = {
    "aten.kthvalue": _kthvalue,
    "aten.median": partial(_median, False),
    "aten.nanmedian": partial(_median, True),
    "aten.searchsorted": _searchsorted,
    "aten.bucketize": _bucketize,
    "aten.isin": _isin,
}
