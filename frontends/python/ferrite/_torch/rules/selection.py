"""Rules for operators that find, count and repeat elements."""

import math
from collections.abc import Callable, Sequence

import sympy
import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ferrite._errors import Unsupported
from ferrite._torch.data_sizes import local_size, naming
from ferrite._torch.precision import widened
from ferrite._torch.rules.movement import filled
from ferrite._torch.terms import (
    Attribute,
    DataSize,
    Number,
    Operand,
    Term,
    Value,
    after,
    call,
    call_many,
    cast,
)


def count_each(places: Operand, count: int) -> Term:
    """How often each of 0 to `count` is among the vector `places`."""
    zeros = call("full", shape=[count + 1], value=0)
    return call("scatter_add", zeros, call("full", shape=[], value=1), places, axes=[0])


def _nonzero(out: Tensor, x: Value) -> Term:
    found = call("nonzero", x, defines=naming(out.shape[0]))
    return call("reshape", found, shape=out.shape)


def _nonzero_static(out: Tensor, x: Value, *, size: int, fill_value: int = -1) -> Term:
    count = local_size()
    found = call("nonzero", x, defines=DataSize(count))
    rest = sympy.sympify(size) - count
    return call("pad", found, fill_value, before=[0, 0], after=[rest, 0])


def _masked_select(out: Tensor, x: Value, mask: Value) -> Term:
    found = call("masked_select", x, mask, defines=naming(out.shape[0]))
    return call("reshape", found, shape=out.shape)


def _distinct(
    outs: Sequence[Tensor], x: Value, dim: int | None, consecutive: bool
) -> list[Term]:
    axis: dict[str, Attribute] = {} if dim is None else {"axis": dim}
    count = naming(outs[0].shape[dim or 0])
    values, _, *others = call_many(
        "unique", 4, x, **axis, consecutive=consecutive, defines=count
    )
    # What was not asked for is empty.
    return [
        filled(out, 0)
        if statically_known_true(out.numel() == 0)
        else call("reshape", result, shape=out.shape)
        for out, result in zip(outs, [values, *others], strict=True)
    ]


def _unique(outs: Sequence[Tensor], x: Value, *_: bool) -> list[Term]:
    return _distinct(outs, x, None, False)


def _unique_dim(outs: Sequence[Tensor], x: Value, dim: int, *_: bool) -> list[Term]:
    return _distinct(outs, x, dim, False)


def _unique_consecutive(
    outs: Sequence[Tensor],
    x: Value,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> list[Term]:
    return _distinct(outs, x, dim, True)


def _repeat_interleave(out: Tensor, repeats: Value, **_: object) -> Term:
    counts = call("check_range", cast(repeats, torch.int64), 0, 2**62)
    size = naming(out.shape[0])
    total = call("read_size", call("sum", counts), defines=size)
    ended = count_each(call("cumsum", counts), size.symbol)
    sources = call("cumsum", call("slice", ended, stop=-1), dtype=out.dtype)
    return after([total], call("reshape", sources, shape=out.shape))


def _histc(
    out: Tensor, x: Value, bins: int = 100, min: Number = 0, max: Number = 0
) -> Term:
    low, high = min, max
    is_float = x.dtype.is_floating_point
    if not (low <= high and math.isfinite(high - low) and bins > 0):
        raise Unsupported("its range or its number of bins is not valid")
    if not is_float and out.is_cpu:
        raise Unsupported("it takes no integers on a CPU")
    wide = widened(x.dtype) if is_float else torch.int64
    values = call("reshape", cast(x, wide), shape=[-1])
    first, last = (call("full", shape=[], value=end, dtype=wide) for end in (low, high))
    if low == high:
        if statically_known_true(math.prod(x.shape) == 0):
            return filled(out, 0)
        first, last = call("min", values), call("max", values)
        margin = call("cast", call("eq", first, last), dtype=wide)
        first, last = call("sub", first, margin), call("add", last, margin)
    span = call("sub", last, first)
    if is_float:
        span = call("check_range", span, 0, torch.finfo(wide).max)
    scaled = call("mul", call("sub", values, first), bins)
    place = call(
        "cast",
        call("div" if is_float else "floor_div", scaled, span),
        dtype=torch.int64,
    )
    is_within = call("and", call("ge", values, first), call("le", values, last))
    places = call("where", is_within, call("minimum", place, bins - 1), bins)
    counts = call("slice", count_each(places, bins), stop=bins)
    return call("cast", counts, dtype=out.dtype)


RULES: dict[str, Callable[..., Term | Sequence[Term]]] = {
    "aten.nonzero": _nonzero,
    "aten.nonzero_static": _nonzero_static,
    "aten.masked_select": _masked_select,
    "aten._unique2": _unique,
    "aten.unique_dim": _unique_dim,
    "aten.unique_consecutive": _unique_consecutive,
    "aten.repeat_interleave": _repeat_interleave,
    "aten.histc": _histc,
}
