"""Rules for matrix products."""

from collections.abc import Callable

import torch
from torch import Tensor

from ferrite._torch.precision import widened
from ferrite._torch.terms import Number, Term, Value, call, cast


def _matmul(out: Tensor, a: Value, b: Value, *_: torch.dtype) -> Term:
    return call("matmul", a, b, dtype=out.dtype)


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
) -> Term:
    wide = widened(out.dtype)
    if not out.is_floating_point():
        wide, alpha, beta = out.dtype, int(alpha), int(beta)
    total = call("matmul", a, b, dtype=wide)
    if not _is(alpha, 1):
        total = call("mul", total, alpha)
    # With a beta of 0, not even a NaN in the bias counts.
    if not _is(beta, 0):
        scaled = cast(bias, wide)
        total = call(
            "add", total, scaled if _is(beta, 1) else call("mul", scaled, beta)
        )
    return call("cast", total, dtype=out.dtype)


RULES: dict[str, Callable[..., Term]] = {
    **dict.fromkeys(("aten.mm", "aten.bmm", "aten.mv", "aten._int_mm"), _matmul),
    **dict.fromkeys(("aten.addmm", "aten.baddbmm", "aten.addmv"), _add_product),
}
