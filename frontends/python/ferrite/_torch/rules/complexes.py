"""Rules for complex numbers, and which other rules can take them."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from ferrite._torch.rules import fourier, movement
from ferrite._torch.terms import Term, Value, call


def scalar(dtype: torch.dtype, number: complex) -> Value:
    """Python's complex number, as a tensor of rank 0."""
    components = (
        call("full", shape=[], value=value, dtype=dtype.to_real())
        for value in (number.real, number.imag)
    )
    return Value(call("complex", *components), dtype, ())


def _apply(op: str, out: Tensor, *operands: Value) -> Term:
    return call(op, *operands)


RULES: dict[str, Callable[..., Term]] = {
    **{
        f"aten.{op}": partial(_apply, op)
        for op in ("complex", "polar", "angle", "view_as_real", "view_as_complex")
    },
    **dict.fromkeys(
        ("aten._conj", "aten._conj_physical", "aten.conj_physical"),
        partial(_apply, "conj"),
    ),
}

# These take Python's complex numbers too.
ARITHMETIC = frozenset(f"aten.{op}" for op in ("add", "sub", "rsub", "mul", "div"))
# These must then give a complex result.
ACCUMULATIONS = frozenset(f"aten.{op}" for op in ("sum", "mean", "cumsum"))

TAKE_COMPLEX = frozenset(
    {*RULES, *ARITHMETIC, *ACCUMULATIONS, *movement.RULES, *fourier.RULES}
    | {
        f"aten.{op}"
        for op in (
            *("neg", "abs", "exp", "log", "reciprocal", "eq", "ne", "where"),
            *("isnan", "isinf", "masked_fill"),
            *("index_put", "index_add", "index_copy", "scatter_add"),
        )
    }
) - {"aten.arange", "prims.iota"}
