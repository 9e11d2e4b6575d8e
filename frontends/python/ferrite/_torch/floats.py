"""Python floats that are computed from symbolic sizes, such as `n ** -0.5`."""

from functools import reduce

import sympy
import torch

from ferrite._errors import Unsupported
from ferrite._torch.terms import Term, Value, call

# The operators that take such a float as they would a tensor of rank 0.
FLOAT_CONSUMERS = frozenset(
    f"{namespace}.{name}"
    for namespace in ("aten", "prims")
    for name in ("add", "sub", "mul", "div")
)

# Ferrite's operators, by the name of their SymPy class.
_UNARY = {"OpaqueUnaryFn_sqrt": "sqrt", "OpaqueUnaryFn_log": "log"}
_BINARY = {
    "Add": "add",
    "Mul": "mul",
    "IntTrueDiv": "div",
    "FloatTrueDiv": "div",
    "Pow": "pow",
    "FloatPow": "pow",
}


def float_value(x: torch.SymFloat) -> Value:
    """Computes `x` in the graph, in double precision as Python would."""
    return Value(_term(x.node.expr), torch.float64, ())


def _term(expr: sympy.Expr) -> Term:
    kind = type(expr).__name__
    if expr.is_integer or expr.is_Number:
        value = expr if expr.is_integer else float(expr)
        return call("full", shape=[], value=value, dtype=torch.float64)
    if kind == "ToFloat":
        return _term(expr.args[0])
    if kind in _UNARY:
        return call(_UNARY[kind], _term(expr.args[0]))
    if kind in _BINARY:
        return reduce(lambda a, b: call(_BINARY[kind], a, b), map(_term, expr.args))
    raise Unsupported(f"the float {expr} cannot be expressed")
