"""Sizes that come from data, which PyTorch calls unbacked.

A term that defines one names it with a DataSize. One that PyTorch does not know of is a
`sympy.Dummy`.
"""

from typing import Any

import sympy
import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.utils._sympy.symbol import SymT, symbol_is_type

from ferrite._errors import Unsupported
from ferrite._torch.terms import DataSize, Operand, Size, Term, after, call

_COMPARISONS = {
    "GreaterThan": "ge",
    "StrictGreaterThan": "gt",
    "LessThan": "le",
    "StrictLessThan": "lt",
    "Equality": "eq",
    "Unequality": "ne",
}


def is_data_size(size: object) -> bool:
    """True for a symbol itself, but not for an expression in one."""
    if not isinstance(size, torch.SymInt) or not size.node.expr.is_Symbol:
        return False
    return symbol_is_type(size.node.expr, SymT.UNBACKED_INT)


def local_size() -> Any:
    return sympy.Dummy(integer=True, nonnegative=True)


def naming(size: Size) -> DataSize:
    """For a call that finds `size`. Its result must then be reshaped to that."""
    return DataSize(sympy.sympify(size) if is_data_size(size) else local_size())


def read_size(x: Operand, size: Size) -> Term:
    """Defines `size` as the integer `x`."""
    return call("read_size", x, defines=DataSize(sympy.sympify(size)))


def read_integer(x: Operand, integer: torch.SymInt) -> Term:
    """The same for one that may be negative."""
    if not is_data_size(integer):
        raise Unsupported(f"PyTorch takes an integer from data to be {integer}")
    if statically_known_true(integer >= 0):
        return read_size(x, integer)
    wide = call("cast", x, dtype=torch.int64)
    parts = [
        call(
            "read_size",
            call("maximum", call("mul", wide, sign), 0),
            defines=DataSize(integer.node.expr, sign),
        )
        for sign in (1, -1)
    ]
    return after(parts, call("reshape", wide, shape=[]))


def as_tensor(number: Size | torch.SymBool) -> Term:
    """A size, or a condition on sizes, as a tensor of rank 0."""
    if isinstance(number, torch.SymBool):
        return _truth(number.node.expr)
    return call("full", shape=[], value=number)


def _truth(condition: sympy.Basic) -> Term:
    kind = type(condition).__name__
    if kind in ("BooleanTrue", "BooleanFalse"):
        return as_tensor(bool(condition))
    if kind in _COMPARISONS:
        return call(_COMPARISONS[kind], *map(as_tensor, condition.args))
    if kind not in ("And", "Or"):
        raise Unsupported(f"the condition {condition} cannot be expressed")
    truth, *others = map(_truth, condition.args)
    for other in others:
        truth = call(kind.lower(), truth, other)
    return truth
