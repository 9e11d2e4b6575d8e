"""Rules for cumulative operations."""

from collections.abc import Callable, Sequence
from functools import partial

from torch import Tensor

from ferrite._torch.terms import Term, Value, call, call_many


def _accumulate(op: str, out: Tensor, x: Value, dim: int, **options: object) -> Term:
    return call(op, x, axis=dim, dtype=out.dtype)


def _cumsum(out: Tensor, x: Value, dim: int, **options: object) -> Term:
    sums = _accumulate("cumsum", out, x, dim)
    # Eager starts from +0, so none of its sums is -0.
    return call("add", sums, 0.0) if out.is_floating_point() else sums


def _extreme(op: str, outs: Sequence[Tensor], x: Value, dim: int) -> Sequence[Term]:
    return call_many(op, 2, x, axis=dim)


def _logcumsumexp(out: Tensor, x: Value, dim: int) -> Term:
    return call("logcumsumexp", x, axis=dim)


RULES: dict[str, Callable[..., Term | Sequence[Term]]] = {
    "aten.cumsum": _cumsum,
    "aten.cumprod": partial(_accumulate, "cumprod"),
    **{f"aten.{op}": partial(_extreme, op) for op in ("cummax", "cummin")},
    "aten.logcumsumexp": _logcumsumexp,
    "aten._logcumsumexp": _logcumsumexp,
}
