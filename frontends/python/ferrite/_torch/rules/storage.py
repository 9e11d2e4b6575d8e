"""Rules for the operators that address a tensor's storage rather than its elements.

They hold where the storage that is addressed is the operand's own elements.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor

from ferrite._errors import Unsupported
from ferrite._torch.rules.movement import filled
from ferrite._torch.sizes import dense_strides
from ferrite._torch.terms import Term, Value, call, cast


def _outermost_first(shape: Sequence[int], strides: Sequence[int]) -> list[int]:
    """The axes that are longer than 1. A test on a symbol becomes a guard."""
    moving = (axis for axis, extent in enumerate(shape) if extent != 1)
    return sorted(moving, key=strides.__getitem__, reverse=True)


def _with_units(order: Sequence[int], rank: int) -> list[int]:
    return [*(axis for axis in range(rank) if axis not in order), *order]


def _locate(
    x: Value, shape: Sequence[int], strides: Sequence[int], offset: int | None
) -> tuple[list[int], int]:
    """Returns the order of x's axes in memory, and where in x a view starts."""
    assert x.traced is not None
    own = x.traced.stride()
    moving = _outermost_first(x.shape, own)
    order = _with_units(moving, x.ndim)
    dense = dense_strides(x.shape, order)
    start: Any = 0 if offset is None else offset - x.traced.storage_offset()
    last = start + sum((n - 1) * step for n, step in zip(shape, strides, strict=True))
    if any(own[i] != dense[i] for i in moving) or start < 0 or last >= x.traced.numel():
        raise Unsupported("it may address storage outside its operand")
    return order, start


def _as_strided(
    out: Tensor,
    x: Value,
    size: Sequence[int],
    stride: Sequence[int],
    storage_offset: int | None = None,
) -> Term:
    if out.numel() == 0:
        return filled(out, 0)
    order, start = _locate(x, size, stride, storage_offset)
    memory = call("permute", x, axes=order)
    return call("strided", memory, shape=size, strides=stride, offset=start)


def _pad_last(term: Term, rank: int, before: int, after: int) -> Term:
    others = [0] * (rank - 1)
    return call("pad", term, False, before=[*others, before], after=[*others, after])


def _spread(
    term: Term, shape: Sequence[int], strides: Sequence[int]
) -> tuple[Term, int]:
    """Returns a vector with the elements at `strides` among zeros, and its length."""
    moving = _outermost_first(shape, strides)
    extents = [shape[axis] for axis in moving]
    term = call("permute", term, axes=_with_units(moving, len(shape)))
    term, span = call("reshape", term, shape=[*extents, 1]), 1
    for rank, axis in reversed(list(enumerate(moving, start=1))):
        gap = strides[axis] - span
        if gap < 0:
            raise Unsupported("the elements that it writes may overlap")
        joined = call("flatten", _pad_last(term, rank + 1, 0, gap), first=-2)
        term = _pad_last(joined, rank, 0, -gap)
        span += (shape[axis] - 1) * strides[axis]
    return term, span


def _write(
    x: Value, order: Sequence[int], source: Value, strides: Sequence[int], start: int
) -> Term:
    """Writes `source` into the memory that holds x's axes in `order`."""
    extents = [x.shape[axis] for axis in order]

    def placed(term: Term) -> Term:
        vector, span = _spread(term, source.shape, strides)
        whole = _pad_last(vector, 1, start, math.prod(extents) - start - span)
        memory = call("reshape", whole, shape=extents)
        return call("permute", memory, axes=[order.index(i) for i in range(x.ndim)])

    written = placed(call("full", shape=source.shape, value=True))
    return call("where", written, placed(cast(source, x.dtype)), x)


def _as_strided_scatter(
    out: Tensor,
    x: Value,
    source: Value,
    size: Sequence[int],
    stride: Sequence[int],
    storage_offset: int | None = None,
) -> Term:
    if math.prod(size) == 0:
        return x.term
    order, start = _locate(x, size, stride, storage_offset)
    return _write(x, order, source, stride, start)


RULES: dict[str, Callable[..., Term]] = {
    "aten.as_strided": _as_strided,
    "aten.as_strided_copy": _as_strided,
    "aten.as_strided_scatter": _as_strided_scatter,
}
