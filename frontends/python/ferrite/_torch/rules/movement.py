"""Rules for operators that create, view, copy and look up data."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import (
    free_unbacked_symbols,
    statically_known_true,
)

from ferrite._errors import Unsupported
from ferrite._torch.data_sizes import is_data_size, naming, read_size
from ferrite._torch.sizes import dense_strides
from ferrite._torch.terms import Number, Size, Term, Value, after, call, cast


def filled(out: Tensor, value: Number) -> Term:
    return call("full", shape=out.shape, value=value, dtype=out.dtype)


def _replaced(items: Sequence[int], axis: int, item: int) -> list[int]:
    result = list(items)
    result[axis] = item
    return result


# Creation.


def _uniform(value: Number, out: Tensor, *_: object, **options: object) -> Term:
    return filled(out, value)


def _full(position: int, out: Tensor, *arguments: Number, **options: object) -> Term:
    return filled(out, arguments[position])


def _fill(out: Tensor, x: Value, value: Value | Number) -> Term:
    return _copy(out, x, value) if isinstance(value, Value) else filled(out, value)


def _ramp(out: Tensor, start: Number, step: Number) -> Term:
    ramp = call("iota", shape=out.shape)
    if isinstance(start, float) or isinstance(step, float):
        ramp = call("cast", ramp, dtype=torch.float64)
    return call("cast", call("add", call("mul", ramp, step), start), dtype=out.dtype)


def _arange(out: Tensor, *bounds: Number, **options: object) -> Term:
    start = bounds[0] if len(bounds) > 1 else 0
    step = bounds[2] if len(bounds) > 2 else 1
    if not out.is_floating_point():  # Eager converts the bounds first.
        start, step = (int(x) if isinstance(x, float) else x for x in (start, step))
    return _ramp(out, start, step)


def _iota(out: Tensor, length: int, *, start: int, step: int, **_: object) -> Term:
    return _ramp(out, start, step)


# Views. Their shapes come from the result, where PyTorch has settled them.


def _convert(out: Tensor, x: Value | Number, *_: object, **options: object) -> Term:
    if not isinstance(x, Value):  # vmap converts plain numbers too.
        return filled(out, x)
    return cast(x, out.dtype)


def _reshape(out: Tensor, x: Value, *_: object) -> Term:
    return call("reshape", x, shape=out.shape)


def _view(out: Tensor, x: Value, target: Sequence[int] | torch.dtype) -> Term:
    if not isinstance(target, torch.dtype):
        # The result may spell a plain 3 as n // (n // 3), so the user's form wins.
        pairs = zip(target, out.shape, strict=True)
        shape = [a if statically_known_true(a >= 0) else b for a, b in pairs]
        return call("reshape", x, shape=shape)
    if out.dtype == x.dtype:
        return x.term
    if out.dtype.itemsize != x.dtype.itemsize or any(
        dtype == torch.bool or dtype.is_complex for dtype in (out.dtype, x.dtype)
    ):
        raise Unsupported(f"{x.dtype} cannot be read as {out.dtype}")
    return call("bitcast", x, dtype=out.dtype)


def _expand(out: Tensor, x: Value, *_: object, **options: object) -> Term:
    return call("expand", x, shape=out.shape)


def _broadcast_in_dim(out: Tensor, x: Value, _: object, axes: Sequence[int]) -> Term:
    extents = dict(zip(axes, x.shape, strict=True))
    shape = [extents.get(axis, 1) for axis in range(out.ndim)]
    return call("expand", call("reshape", x, shape=shape), shape=out.shape)


def _permute(out: Tensor, x: Value, axes: Sequence[int]) -> Term:
    return call("permute", x, axes=axes)


def _transpose(out: Tensor, x: Value, first: int = 0, second: int = 1) -> Term:
    if x.ndim < 2 or first % x.ndim == second % x.ndim:
        return x.term
    return call("transpose", x, axes=[first, second])


def _window(x: Value, shape: Sequence[int], axis: int, start: int, step: int) -> Term:
    starts = _replaced([0] * x.ndim, axis, start)
    steps = _replaced([1] * x.ndim, axis, int(step))
    return call("window", x, start=starts, step=steps, shape=shape)


def _position(index: int | None, extent: int) -> int:
    """Where a slice from `index` begins. A test on a symbol becomes a guard."""
    if index is None:
        return 0
    if index < 0:
        return index + extent if index + extent >= 0 else 0
    return extent if index > extent else index


def _slice(
    out: Tensor,
    x: Value,
    dim: int = 0,
    start: int | None = None,
    end: int | None = None,
    step: int = 1,
) -> Term:
    extent, length = x.shape[dim], out.shape[dim]
    first, stop = 0 if start is None else start, extent if end is None else end
    if not free_unbacked_symbols([extent, first, stop]):
        return _window(x, out.shape, dim, _position(start, extent), step)
    # No guard can say how these bounds lie.
    piece = call("slice", x, axis=dim, start=first, stop=stop, step=int(step))
    piece = call("reshape", piece, shape=out.shape)
    if not is_data_size(length) or statically_known_true(length == extent):
        return piece
    positions = call("iota", shape=[extent])
    kept = call("slice", positions, start=first, stop=stop, step=int(step))
    return after([read_size(call("sum", call("ge", kept, 0)), length)], piece)


def _select(out: Tensor, x: Value, dim: int, index: int) -> Term:
    if free_unbacked_symbols([x.shape[dim], index]):
        return call("select_index", x, axis=dim, index=index)
    shape = _replaced(x.shape, dim, 1)
    piece = _window(x, shape, dim, _position(index, x.shape[dim]), 1)
    return call("reshape", piece, shape=out.shape)


def _split(outs: Sequence[Tensor], x: Value, _: object, dim: int = 0) -> list[Term]:
    pieces, start = [], 0
    for out in outs:
        pieces.append(_window(x, out.shape, dim, start, 1))
        start += out.shape[dim]
    return pieces


def _unbind(outs: Sequence[Tensor], x: Value, dim: int = 0) -> list[Term]:
    return [_select(out, x, dim, index) for index, out in enumerate(outs)]


def _diagonal(
    out: Tensor, x: Value, offset: int = 0, dim1: int = 0, dim2: int = 1
) -> Term:
    old = dense_strides(x.shape, range(x.ndim))
    kept = [s for i, s in enumerate(old) if i not in (dim1 % x.ndim, dim2 % x.ndim)]
    start = offset * old[dim2] if offset >= 0 else -offset * old[dim1]
    strides = [*kept, old[dim1] + old[dim2]]
    return call("strided", x, shape=out.shape, strides=strides, offset=start)


def _unfold(out: Tensor, x: Value, dim: int, size: int, step: int) -> Term:
    if x.ndim == 0:
        return call("expand", x, shape=out.shape)
    window = {"steps": [out.shape[dim % x.ndim]], "kernel": [size], "stride": [step]}
    return call("slide", x, axis=dim, dilation=[1], **window)


# Copies.


def _copy(out: Tensor, _: Value, source: Value, non_blocking: bool = False) -> Term:
    return call("expand", cast(source, out.dtype), shape=out.shape)


def _flip(out: Tensor, x: Value, axes: Sequence[int]) -> Term:
    return call("flip", x, axis=axes) if x.ndim > 0 and axes else x.term


def _repeat(out: Tensor, x: Value, counts: Sequence[int]) -> Term:
    return call("tile", x, counts=counts)


def _cat(out: Tensor, pieces: Sequence[Value], dim: int = 0) -> Term:
    # An empty vector may join tensors of any rank.
    kept = [
        cast(x, out.dtype)
        for x in pieces
        if x.ndim == out.ndim and not statically_known_true(x.shape[dim] == 0)
    ]
    return call("concat", *kept, axis=dim) if kept else filled(out, 0)


def _pad(out: Tensor, x: Value, amounts: Sequence[int], value: Number = 0) -> Term:
    untouched = [0] * (x.ndim - len(amounts) // 2)
    before, after = ([*untouched, *reversed(amounts[side::2])] for side in (0, 1))
    fill = call("full", shape=[], value=value, dtype=out.dtype)
    return call("pad", x, fill, before=before, after=after)


def _slice_scatter(
    out: Tensor,
    x: Value,
    source: Value,
    dim: int = 0,
    start: int | None = None,
    end: int | None = None,
    step: int = 1,
) -> Term:
    dim %= x.ndim
    first, spanned = _position(start, x.shape[dim]), source.shape[dim] * step

    def spread(term: Term) -> Term:
        """Puts what has the source's shape in the slice's places, among zeros."""
        if step != 1:
            zeros = [0] * (x.ndim + 1)
            gaps = _replaced(zeros, dim + 1, step - 1)
            term = call("unsqueeze", term, axis=dim + 1)
            term = call("pad", term, False, before=zeros, after=gaps)
            term = call("flatten", term, first=dim, last=dim + 1)
        before = _replaced([0] * x.ndim, dim, first)
        after = _replaced([0] * x.ndim, dim, x.shape[dim] - first - spanned)
        return call("pad", term, False, before=before, after=after)

    written = spread(call("full", shape=source.shape, value=True))
    return call("where", written, spread(cast(source, out.dtype)), x)


def _select_scatter(out: Tensor, x: Value, source: Value, dim: int, index: int) -> Term:
    shape = tuple(_replaced(x.shape, dim, 1))
    piece = Value(call("reshape", source, shape=shape), source.dtype, shape)
    return _slice_scatter(out, x, piece, dim, index)


# Lookups.


def _embedding(out: Tensor, table: Value, ids: Value, *_: object) -> Term:
    return call("embedding", table, ids)


def _lookup(op: str, out: Tensor, x: Value, dim: int, ids: Value, **_: object) -> Term:
    if statically_known_true(out.numel() == 0):
        return filled(out, 0)
    # PyTorch takes a tensor of rank 0 as a vector here.
    operands = (v if v.ndim else call("reshape", v, shape=[1]) for v in (x, ids))
    return call("reshape", call(op, *operands, axis=dim), shape=out.shape)


def index_operands(
    indices: Sequence[Value | None], count: Size = 0
) -> dict[int, Value]:
    """The index for each axis that has one. A mask has `count` true elements."""
    axes: list[Value | None] = []
    for ids in indices:
        if ids is None or not is_mask(ids):
            axes.append(ids)
            continue
        if ids.ndim == 0:
            raise Unsupported("its mask has no axes")
        size = naming(count)
        found = call("nonzero", ids, defines=size)
        axes += [
            Value(
                call("select_index", found, axis=1, index=i),
                torch.int64,
                (size.symbol,),
            )
            for i in range(ids.ndim)
        ]
    return {axis: ids for axis, ids in enumerate(axes) if ids is not None}


def is_mask(index: Value) -> bool:
    return index.dtype in (torch.bool, torch.uint8)


def picked_order(x: Value, given: Mapping[int, Value]) -> list[int]:
    """The axes of what `gather` picks, in the order in which PyTorch has them."""
    axes = list(given)
    rank = max(ids.ndim for ids in given.values())
    # The shape of indices on adjacent axes takes the place of those axes.
    first = axes[0] if axes[-1] - axes[0] < len(axes) else 0
    rest = range(rank, rank + x.ndim - len(axes))
    return [*rest[:first], *range(rank), *rest[first:]]


def _index(out: Tensor, x: Value, indices: Sequence[Value | None]) -> Term:
    given = index_operands(indices)
    order = picked_order(x, given)
    has_mask = any(ids and is_mask(ids) for ids in indices)
    if has_mask:
        last = max(ids.ndim for ids in given.values()) - 1
        given = index_operands(indices, out.shape[order.index(last)])
    picked = call("gather", x, *given.values(), axes=list(given), wrap=True)
    result = call("permute", picked, axes=order)
    return call("reshape", result, shape=out.shape) if has_mask else result


RULES: dict[str, Callable[..., Term | Sequence[Term]]] = {
    **dict.fromkeys(
        (
            *("aten.zeros", "aten.zeros_like", "aten.new_zeros", "aten.zero"),
            *("aten.empty", "aten.empty_like", "aten.new_empty"),
            *("aten.empty_strided", "aten.new_empty_strided", "aten.empty_permuted"),
            "prims.empty_permuted",
        ),
        partial(_uniform, 0),
    ),
    **dict.fromkeys(
        ("aten.ones", "aten.ones_like", "aten.new_ones"), partial(_uniform, 1)
    ),
    "aten.scalar_tensor": partial(_full, 0),
    "aten.full": partial(_full, 1),
    "aten.full_like": partial(_full, 1),
    "aten.new_full": partial(_full, 2),
    "aten.fill": _fill,
    "prims.fill": _fill,
    "aten.arange": _arange,
    "prims.iota": _iota,
    **dict.fromkeys(
        (
            *("aten.alias", "aten.detach", "aten.lift_fresh", "prims.view_of"),
            *("aten.clone", "aten.lift_fresh_copy", "prims.clone"),
            *("aten._to_copy", "prims.convert_element_type"),
        ),
        _convert,
    ),
    **dict.fromkeys(
        (
            *("aten._reshape_alias", "aten.squeeze"),
            *("aten.unsqueeze", "prims.reshape", "prims.squeeze", "prims.split_dim"),
            "prims.collapse_view",
        ),
        _reshape,
    ),
    "aten.view": _view,
    "aten._unsafe_view": _view,
    "aten.expand": _expand,
    "prims.broadcast_in_dim": _broadcast_in_dim,
    "aten.permute": _permute,
    "prims.transpose": _permute,
    "aten.t": _transpose,
    "aten.transpose": _transpose,
    "aten.slice": _slice,
    "aten.select": _select,
    "aten.split": _split,
    "aten.split_with_sizes": _split,
    "aten.unsafe_split": _split,
    "aten.unbind": _unbind,
    "aten.diagonal": _diagonal,
    "aten.unfold": _unfold,
    "aten.copy": _copy,
    "aten.flip": _flip,
    "prims.rev": _flip,
    "aten.repeat": _repeat,
    "aten.cat": _cat,
    "prims.cat": _cat,
    "aten.constant_pad_nd": _pad,
    "aten.slice_scatter": _slice_scatter,
    "aten.select_scatter": _select_scatter,
    "aten.embedding": _embedding,
    "aten.index_select": partial(_lookup, "index_select"),
    "aten.gather": partial(_lookup, "take_along_axis"),
    "aten.index": _index,
    "aten._unsafe_index": _index,
}
