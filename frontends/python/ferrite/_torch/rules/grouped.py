"""Rules for grouped products, as in a mixture of experts: a loop over the groups."""

from collections.abc import Callable, Sequence

import sympy
import torch
from torch import Tensor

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
)

NAME = "aten._grouped_mm"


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


def _by_rows(a: Value, b: Value, ends: Value, dtype: torch.dtype) -> Term:
    """Each group of a's rows has a matrix of `b`. Rows beyond the last give zeros."""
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
