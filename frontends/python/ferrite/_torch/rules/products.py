"""Rules for matrix products."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ferrite._errors import Unsupported
from ferrite._torch.precision import widened
from ferrite._torch.terms import Number, Term, Value, call, cast

_SCALE_BLOCK = 128


def _matmul(
    out: Tensor, a: Value, b: Value, *_: torch.dtype, **precision: bool
) -> Term:
    return call("matmul", a, b, dtype=out.dtype, **precision)


def _is(number: Number, value: int) -> bool:
    return not isinstance(number, torch.SymInt) and number == value


def _add_product(
    out: Tensor,
    bias: Value,
    a: Value,
    b: Value,
    *_: torch.dtype,
    beta: Number = 1,
    alpha: Number = 1,
    **precision: bool,
) -> Term:
    wide = widened(out.dtype)
    if not out.is_floating_point():
        wide, alpha, beta = out.dtype, int(alpha), int(beta)
    total = call("matmul", a, b, dtype=wide, **precision)
    if not _is(alpha, 1):
        total = call("mul", total, alpha)
    # With a beta of 0, not even a NaN in the bias counts.
    if not _is(beta, 0):
        scaled = cast(bias, wide)
        total = call(
            "add", total, scaled if _is(beta, 1) else call("mul", scaled, beta)
        )
    return call("cast", total, dtype=out.dtype)


def _scaled_product(
    out: Tensor,
    a: Value,
    b: Value,
    scale_a: Value,
    scale_b: Value,
    bias: Value | None = None,
    scale_result: Value | None = None,
    out_dtype: torch.dtype | None = None,
    use_fast_accum: bool = False,
) -> Term:
    if scale_result is not None:
        raise Unsupported("its result has a scale")
    if scale_a.dtype != torch.float32 or scale_b.dtype != torch.float32:
        raise Unsupported("its scales are not of type float32")
    factors: list[Term] = []
    scales: list[Term] = []
    for x, scale, depth in (a, scale_a, 1), (b, scale_b, 0):
        factors.append(cast(x, torch.bfloat16))
        if len(scale.shape) < 2 or _is(scale.shape[depth], 1):
            scales.append(_for_each(x, scale, [1 - depth]))
        else:
            factors[-1] = call("mul", factors[-1], _for_each(x, scale, [0, 1]))
    total = call("matmul", *factors, dtype=torch.float32, reduced_precision=True)
    for term in scales:
        total = call("mul", total, term)
    if bias is not None:
        total = call("add", total, cast(bias, torch.float32))
    if out.dtype.itemsize == 1:
        most = torch.finfo(out.dtype).max
        total = call("clamp", total, -most, most)
    return call("cast", total, dtype=out.dtype)


def _for_each(x: Value, scale: Value, axes: list[int]) -> Term:
    """Repeats the scale of each block along those of `axes` that have blocks."""
    if len(scale.shape) < 2:
        return call("reshape", scale, shape=[])
    term = scale.term
    for axis in axes:
        length, count = x.shape[axis], scale.shape[axis]
        if not _is(count, 1) and not statically_known_true(count == length):
            term = call("repeat_interleave", term, count=_SCALE_BLOCK, axis=axis)
            term = call("slice", term, axis=axis, stop=length)
    return term


RULES: dict[str, Callable[..., Term]] = {
    **dict.fromkeys(("aten.mm", "aten.bmm", "aten.mv", "aten._int_mm"), _matmul),
    **dict.fromkeys(("aten.addmm", "aten.baddbmm", "aten.addmv"), _add_product),
    "aten._scaled_mm": _scaled_product,
}
