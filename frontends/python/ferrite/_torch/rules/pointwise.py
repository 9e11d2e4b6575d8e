"""Rules for pointwise operators."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from ferrite._errors import Unsupported
from ferrite._torch.precision import widened
from ferrite._torch.terms import Number, Operand, Term, Value, call, cast

_HALVES = (torch.float16, torch.bfloat16)


def _promoted(x: Value | Number, dtype: torch.dtype) -> Operand:
    return cast(x, dtype) if isinstance(x, Value) else x


def _elementwise(op: str, out: Tensor, *operands: Value | Number) -> Term:
    return call(op, *(_promoted(x, out.dtype) for x in operands))


def _arithmetic(
    op: str, out: Tensor, a: Value | Number, b: Value | Number, alpha: Number = 1
) -> Term:
    # Eager does not round a wider tensor of rank 0 to a 16-bit result's type.
    widen = out.dtype in _HALVES and any(
        isinstance(x, Value) and x.ndim == 0 and x.dtype != out.dtype for x in (a, b)
    )
    dtype = torch.float32 if widen else out.dtype
    right = _promoted(b, dtype)
    if isinstance(alpha, torch.SymInt) or alpha != 1:
        right = call("mul", right, alpha) if isinstance(b, Value) else b * alpha
    result = call(op, _promoted(a, dtype), right)
    return call("cast", result, dtype=out.dtype) if widen else result


def _abs(out: Tensor, x: Value) -> Term:
    return call("abs", x if x.dtype.is_complex else cast(x, out.dtype))


def _rsub(out: Tensor, a: Value, b: Value | Number, alpha: Number = 1) -> Term:
    return _arithmetic("sub", out, b, a, alpha)


def _div(
    out: Tensor, a: Value | Number, b: Value | Number, rounding_mode: str | None = None
) -> Term:
    if rounding_mode is None:
        return _arithmetic("div", out, a, b)
    op = f"{rounding_mode}_div"
    if out.dtype in _HALVES and not (isinstance(b, Value) and b.ndim):
        # Eager does not round a single divisor to the result's type.
        wide = call(op, *(_promoted(x, torch.float32) for x in (a, b)))
        return call("cast", wide, dtype=out.dtype)
    return _elementwise(op, out, a, b)


def _prims_div(out: Tensor, a: Value | Number, b: Value | Number) -> Term:
    return _div(out, a, b, None if out.is_floating_point() else "trunc")


def _fma(out: Tensor, *operands: Value | Number) -> Term:
    # As in _arithmetic, an operand is not rounded to a 16-bit result's type.
    is_float = out.is_floating_point()
    dtype = widened(out.dtype) if is_float else out.dtype
    a, b, c = (
        cast(x, dtype)
        if isinstance(x, Value)
        else call("full", shape=[], value=x, dtype=dtype)
        for x in operands
    )
    result = call("fma", a, b, c) if is_float else call("add", call("mul", a, b), c)
    return call("cast", result, dtype=out.dtype)


def _pow(out: Tensor, base: Value | Number, exponent: Value | Number) -> Term:
    if out.dtype == torch.bool:
        raise Unsupported("its operands are bool")
    return _elementwise("pow", out, base, exponent)


def _sign(out: Tensor, x: Value) -> Term:
    return x.term if out.dtype == torch.bool else call("sign", x)


def _round(out: Tensor, x: Value, decimals: int = 0) -> Term:
    if decimals == 0:
        return call("round", x)
    there, back = ("mul", "div") if decimals > 0 else ("div", "mul")
    scale = 10.0 ** abs(decimals)
    wide = cast(x, widened(x.dtype))
    rounded = call(back, call("round", call(there, wide, scale)), scale)
    return call("cast", rounded, dtype=out.dtype)


def _clamp(
    out: Tensor,
    x: Value,
    min: Value | Number | None = None,
    max: Value | Number | None = None,
) -> Term:
    result = cast(x, out.dtype)
    for op, bound in (("maximum", min), ("minimum", max)):
        if isinstance(bound, Value):
            result = call(op, result, cast(bound, out.dtype))
        elif bound is not None:
            # In this order a CPU keeps the sign of a zero at the bound, as eager does.
            result = call(op, bound, result)
    return result


def _compare(op: str, out: Tensor, a: Value | Number, b: Value | Number) -> Term:
    common = torch.result_type(_specimen(a), _specimen(b))
    return call(op, _promoted(a, common), _promoted(b, common))


def _specimen(x: Value | Number) -> Tensor | Number:
    """Something that promotes as `x` does."""
    if isinstance(x, Value):
        return torch.empty([0] * min(x.ndim, 1), dtype=x.dtype, device="meta")
    return 0 if isinstance(x, torch.SymInt) else x


def _unpromoted(op: str, out: Tensor, *operands: Value | Number) -> Term:
    return call(op, *operands)


def _where(out: Tensor, mask: Value, a: Value | Number, b: Value | Number) -> Term:
    a_or_b = (_promoted(x, out.dtype) for x in (a, b))
    return call("where", cast(mask, torch.bool), *a_or_b)


def _gelu(out: Tensor, x: Value, approximate: str = "none") -> Term:
    return call("gelu", x, approximate=approximate == "tanh")


def _activation(
    op: str, attributes: tuple[str, ...], out: Tensor, x: Value, *values: Number
) -> Term:
    if any(isinstance(value, torch.SymInt) for value in values):
        raise Unsupported("a parameter is symbolic")
    return call(op, x, **dict(zip(attributes, map(float, values), strict=False)))


# Operators whose operands all take the result's type, in both namespaces.
_ELEMENTWISE = {
    name: name
    for name in (
        *("hypot", "neg", "maximum", "minimum", "fmod", "floor", "ceil", "trunc"),
        *("reciprocal", "sqrt", "rsqrt", "exp", "exp2", "expm1", "erf"),
        *("log", "log2", "log10", "log1p"),
        *("sin", "cos", "tan", "asin", "acos", "atan", "atan2"),
        *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
    )
} | {
    "remainder": "mod",
    "bitwise_not": "not",
    "bitwise_and": "and",
    "bitwise_or": "or",
    "bitwise_xor": "xor",
}

_SHARED: dict[str, Callable[..., Term]] = {
    **{name: partial(_elementwise, op) for name, op in _ELEMENTWISE.items()},
    **{op: partial(_arithmetic, op) for op in ("add", "sub", "mul")},
    **{op: partial(_compare, op) for op in ("eq", "ne", "lt", "le", "gt", "ge")},
    **{op: partial(_unpromoted, op) for op in ("isfinite", "signbit")},
    "abs": _abs,
    "pow": _pow,
    "round": _round,
    "sign": _sign,
    "where": _where,
}

RULES: dict[str, Callable[..., Term]] = {
    **{f"aten.{name}": rule for name, rule in _SHARED.items()},
    **{f"prims.{name}": rule for name, rule in _SHARED.items()},
    **{
        f"aten.{op}": partial(_elementwise, op)
        for op in (
            *("copysign", "sigmoid", "silu", "mish"),
            *("hardsigmoid", "hardswish"),
        )
    },
    **{
        f"aten.{op}": partial(_unpromoted, op)
        for op in (
            *("isnan", "isinf", "masked_fill"),
            *("logical_not", "logical_and", "logical_or", "logical_xor"),
        )
    },
    "aten.rsub": _rsub,
    "aten.div": _div,
    "aten.true_divide": _div,
    "prims.div": _prims_div,
    "prims.fma": _fma,
    "aten.floor_divide": partial(_div, rounding_mode="floor"),
    "aten.sgn": _sign,
    "aten.clamp": _clamp,
    "aten.clamp_min": _clamp,
    "aten.clamp_max": lambda out, x, bound: _clamp(out, x, max=bound),
    "aten.relu": partial(_clamp, min=0),
    "aten.__lshift__": partial(_elementwise, "shift_left"),
    "aten.__rshift__": partial(_elementwise, "shift_right"),
    "aten.bitwise_left_shift": partial(_elementwise, "shift_left"),
    "aten.bitwise_right_shift": partial(_elementwise, "shift_right"),
    "aten.gelu": _gelu,
    "aten.leaky_relu": partial(_activation, "leaky_relu", ("slope",)),
    "aten.elu": partial(_activation, "elu", ("alpha", "scale", "input_scale")),
    "aten.softplus": partial(_activation, "softplus", ("beta", "threshold")),
}
