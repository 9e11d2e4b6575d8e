"""Rules for `embedding_bag`, forward and backward.

The forward rule saves what PyTorch's kernel would, so either pass may be left to that.
"""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from ferrite._errors import Unsupported
from ferrite._torch.precision import widened
from ferrite._torch.rules.movement import filled
from ferrite._torch.rules.selection import count_each
from ferrite._torch.terms import Operand, Term, Value, call, cast

_SUM, _MEAN, _MAX = range(3)


def _bag_of_each(ids: Value, offsets: Value) -> Term:
    """It is -1, and so fails the call, ahead of the first offset."""
    starts = call("slice", count_each(offsets, ids.shape[0]), stop=-1)
    return call("sub", call("cumsum", starts), 1)


def _places(ids: Value, places: Term, bags: int, padding: int) -> Term:
    """Each id's bag. One bag more takes those that do not count."""
    return (
        call("where", call("eq", ids, padding), bags, places)
        if padding >= 0
        else places
    )


def _column(x: Operand) -> Term:
    return call("unsqueeze", x, axis=1)


def _with_row(x: Operand, fill: int) -> Term:
    return call("pad", x, fill, before=[0, 0], after=[1, 0])


def _first_maxima(rows: Term, places: Term, shape: Sequence[int], count: int) -> Term:
    """Their positions, or `count` in an empty bag. A NaN wins only if it is first."""

    def first(is_candidate: Operand) -> Term:
        positions = call(
            "where", is_candidate, call("iota", shape=[count, shape[1]]), count
        )
        return call(
            "scatter_min",
            call("full", shape=shape, value=count),
            positions,
            places,
            axes=[0],
        )

    is_nan = call("isnan", rows)
    keys = call("cast", call("where", is_nan, -math.inf, rows), dtype=torch.float64)
    least = call("full", shape=shape, value=-math.inf, dtype=torch.float64)
    best = call("scatter_max", least, keys, places, axes=[0])
    start = first(call("full", shape=[], value=True))
    winner = first(call("eq", keys, call("embedding", best, places)))
    return call("where", call("eq", first(is_nan), start), start, winner)


def _forward(
    outs: Sequence[Tensor],
    table: Value,
    ids: Value,
    offsets: Value,
    scale_grad_by_freq: bool = False,
    mode: int = _SUM,
    sparse: bool = False,
    per_sample_weights: Value | None = None,
    include_last_offset: bool = False,
    padding_idx: int = -1,
) -> list[Term]:
    (bags, width), wide = outs[0].shape, widened(table.dtype)
    bag_of_each = _bag_of_each(ids, offsets)
    places = _places(ids, bag_of_each, bags, padding_idx)
    sizes = count_each(places, bags)
    rows = call("cast", call("embedding", table, ids), dtype=wide)
    if per_sample_weights is not None:
        rows = call("mul", rows, _column(cast(per_sample_weights, wide)))
    winners = filled(outs[3], 0)
    if mode == _MAX:
        positions = _first_maxima(rows, places, [bags + 1, width], ids.shape[0])
        result = call("take_along_axis", _with_row(rows, 0), positions, axis=0)
        winners = call("embedding", _with_row(_column(ids), -1), positions)
        winners = call("reshape", winners, shape=[bags + 1, width])
    else:
        zeros = call("full", shape=[bags + 1, width], value=0, dtype=wide)
        result = call("scatter_add", zeros, rows, places, axes=[0])
    if mode == _MEAN:
        result = call("div", result, _column(call("maximum", sizes, 1)))
    saved = result, bag_of_each, sizes, winners
    return [
        call("cast", call("slice", x, stop=out.shape[0]), dtype=out.dtype)
        for x, out in zip(saved, outs, strict=True)
    ]


def _backward(
    out: Tensor,
    grad: Value,
    ids: Value,
    offsets: Value,
    bag_of_each: Value,
    sizes: Value,
    winners: Value,
    table_rows: int,
    scale_grad_by_freq: bool,
    mode: int,
    sparse: bool,
    per_sample_weights: Value | None,
    padding_idx: int = -1,
) -> Term:
    if scale_grad_by_freq:
        raise Unsupported("it scales its gradient by frequency")
    bags, wide = grad.shape[0], widened(out.dtype)
    zeros = call("full", shape=out.shape, value=0, dtype=wide)
    places = _places(ids, _bag_of_each(ids, offsets), bags, padding_idx)
    counts = _column(call("slice", count_each(places, bags), stop=bags))
    shares = call("where", call("gt", counts, 0), cast(grad, wide), 0)
    if mode == _MAX:
        rows = call("maximum", call("slice", winners, stop=bags), 0)
        total = call("add_along_axis", zeros, shares, rows, axis=0)
        return call("cast", total, dtype=out.dtype)
    if mode == _MEAN:
        shares = call("div", shares, call("maximum", counts, 1))
    rows = call("embedding", _with_row(shares, 0), places)
    if per_sample_weights is not None:
        rows = call("mul", rows, _column(cast(per_sample_weights, wide)))
    return call(
        "cast", call("scatter_add", zeros, rows, ids, axes=[0]), dtype=out.dtype
    )


def _weights_backward(
    out: Tensor,
    grad: Value,
    table: Value,
    ids: Value,
    offsets: Value,
    bag_of_each: Value,
    mode: int,
    padding_idx: int = -1,
) -> Term:
    places = _places(ids, _bag_of_each(ids, offsets), grad.shape[0], padding_idx)
    shares = call("embedding", _with_row(cast(grad, widened(out.dtype)), 0), places)
    products = call("mul", shares, call("embedding", table, ids))
    return call("cast", call("sum", products, axis=1), dtype=out.dtype)


RULES: dict[str, Callable[..., Term | Sequence[Term]]] = {
    "aten._embedding_bag": _forward,
    "aten._embedding_bag_forward_only": _forward,
    "aten._embedding_bag_backward": _backward,
    "aten._embedding_bag_per_sample_weights_backward": _weights_backward,
}
