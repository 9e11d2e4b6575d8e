"""Rules for grouped products, as in a mixture of experts.

Most are a loop over the groups. A GPU would have to be waited for at each, so there
groups of rows are cut into tiles, which make up one batch of products.
"""

from collections.abc import Callable, Sequence

import sympy
import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ferrite._errors import Unsupported
from ferrite._torch.data_sizes import local_size, read_size
from ferrite._torch.terms import (
    DataSize,
    Parameter,
    Subgraph,
    Term,
    Value,
    after,
    call,
    cast,
)

NAME = "aten._grouped_mm"
TILING_DEVICES = ("cuda",)
_TILE_ROWS = 128


def _transposed(x: Value) -> Value:
    return Value(call("transpose", x), x.dtype, (*x.shape[:-2], *x.shape[:-3:-1]))


def _rows(x: Parameter, start: sympy.Expr, count: sympy.Expr) -> Term:
    return call("window", x, start=[start, 0], step=[1, 1], shape=[count, x.shape[1]])


class _Groups:
    """A loop's body, in which a group has `count` positions from `start` on."""

    def __init__(self, ends: Value, *operands: Value) -> None:
        self._operands = *operands, ends
        self.parameters = [Parameter(x.dtype, x.shape) for x in self._operands]
        self.index, self.start, self.count = local_size(), local_size(), local_size()
        bounds = call("pad", self.parameters[-1], 0, before=[1], after=[0])
        start, end = (
            call("select_index", bounds, axis=0, index=self.index + i) for i in (0, 1)
        )
        count = call("sub", end, start)
        self._reads = read_size(start, self.start), read_size(count, self.count)

    def rows(self, x: Parameter) -> Term:
        return _rows(x, self.start, self.count)

    def repeat(self, result: Term, carried: int) -> Term:
        return call(
            "for",
            *self._operands,
            count=self._operands[-1].shape[0],
            defines=DataSize(self.index),
            body=Subgraph(tuple(self.parameters), (after(self._reads, result),)),
            carried=carried,
        )


def _count_reached(count: int, ends: Term) -> Term:
    """For each of the numbers up to `count`, how many of `ends` are not above it."""
    numbers = call("unsqueeze", call("iota", shape=[count]), axis=1)
    return call("sum", call("ge", numbers, ends), axis=[1])


def _by_tiles(a: Value, b: Value, ends: Value, dtype: torch.dtype) -> Term:
    rows, groups = a.shape[0], b.shape[0]
    bounds = call("pad", cast(ends, torch.int64), 0, before=[1], after=[0])
    starts, stops = (
        call("window", bounds, start=[i], step=[1], shape=[groups]) for i in (0, 1)
    )
    counts = call("sub", call("check_range", stops, starts, rows), starts)
    tiles = call("floor_div", call("add", counts, _TILE_ROWS - 1), _TILE_ROWS)
    last_tiles = call("cumsum", tiles)
    # From a row's number to its place among the tiles.
    shifts = call(
        "sub", call("mul", call("sub", last_tiles, tiles), _TILE_ROWS), starts
    )

    tile_count = rows // _TILE_ROWS + groups
    of_tile = call("minimum", _count_reached(tile_count, last_tiles), groups - 1)
    places = call(
        "reshape",
        call("iota", shape=[tile_count * _TILE_ROWS]),
        shape=[tile_count, _TILE_ROWS],
    )
    shift = call("unsqueeze", call("gather", shifts, of_tile, axes=[0]), axis=1)
    sources = call("clamp", call("sub", places, shift), 0, rows - 1)
    factors = call("gather", a, sources, axes=[0]), call("gather", b, of_tile, axes=[0])
    products = call(
        "reshape",
        call("matmul", *factors, dtype=dtype),
        shape=[tile_count * _TILE_ROWS, b.shape[2]],
    )

    of_row = _count_reached(rows, stops)
    is_used = call("lt", of_row, groups)
    shift = call("gather", shifts, call("minimum", of_row, groups - 1), axes=[0])
    place = call("where", is_used, call("add", call("iota", shape=[rows]), shift), 0)
    result = call("gather", products, place, axes=[0])
    return call("where", call("unsqueeze", is_used, axis=1), result, 0)


def _by_rows(a: Value, b: Value, ends: Value, dtype: torch.dtype) -> Term:
    """Each group of a's rows has a matrix of `b`. Rows beyond the last give zeros."""
    assert ends.traced is not None
    has_work = statically_known_true(a.shape[0] * b.shape[0] > 0)
    if ends.traced.device.type in TILING_DEVICES and has_work:
        return _by_tiles(a, b, ends, dtype)
    shape = a.shape[0], b.shape[2]
    zeros = Value(call("full", shape=shape, value=0, dtype=dtype), dtype, shape)
    groups = _Groups(ends, zeros, a, b)
    old, left, right, _ = groups.parameters
    matrix = call("select_index", right, axis=0, index=groups.index)
    product = call("matmul", groups.rows(left), matrix, dtype=dtype)
    end = groups.start + groups.count
    earlier = _rows(old, sympy.S.Zero, groups.start)
    later = _rows(old, end, sympy.sympify(shape[0]) - end)
    return groups.repeat(call("concat", earlier, product, later), carried=1)


def _by_terms(a: Value, b: Value, ends: Value, dtype: torch.dtype) -> Term:
    """Each group of the axis that is summed gives a matrix."""
    groups = _Groups(ends, _transposed(a), b)
    left, right = map(groups.rows, groups.parameters[:2])
    product = call("matmul", call("transpose", left), right, dtype=dtype)
    return groups.repeat(product, carried=0)


def _grouped(
    out: Tensor,
    a: Value,
    b: Value,
    ends: Value | None = None,
    bias: Value | None = None,
    out_dtype: torch.dtype | None = None,
) -> Term:
    if bias is not None:
        raise Unsupported("it has a bias")
    if ends is None:
        return call("matmul", a, b, dtype=out.dtype)
    if a.ndim == 3:
        return call(
            "transpose", _by_rows(_transposed(b), _transposed(a), ends, out.dtype)
        )
    return (_by_rows if b.ndim == 3 else _by_terms)(a, b, ends, out.dtype)


def _gradients(
    outs: Sequence[Tensor], a: Value, b: Value, ends: Value, grad: Value
) -> list[Term]:
    return [
        _by_rows(grad, _transposed(b), ends, a.dtype),
        _by_terms(_transposed(a), grad, ends, b.dtype),
    ]


RULES: dict[str, Callable[..., Term | Sequence[Term]]] = {
    NAME: _grouped,
    # Hugging Face calls these for the types that PyTorch's own does not trace.
    "transformers.grouped_mm_fallback": _grouped,
    "transformers.grouped_mm_fallback_backward": _gradients,
}
