"""Rules for random values. Each also takes the `key` of keys.py."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from ferrite._errors import Unsupported
from ferrite._torch.precision import widened
from ferrite._torch.terms import Operand, Term, Value, call, call_many, cast


def _rand(out: Tensor, *_: object, key: Value, **options: object) -> Term:
    return call("random_uniform", key, shape=out.shape, dtype=out.dtype)


def _randn(out: Tensor, *_: object, key: Value, **options: object) -> Term:
    return call("random_normal", key, shape=out.shape, dtype=out.dtype)


def _exact_integers(dtype: torch.dtype) -> tuple[int, int]:
    if dtype.is_floating_point:
        most = int(2 / torch.finfo(dtype).eps)
        return -most, most
    if dtype == torch.bool:
        return 0, 1
    return torch.iinfo(dtype).min, torch.iinfo(dtype).max


def _between(out: Tensor, key: Value, bounds: Sequence[int]) -> Term:
    low, high = [0, *bounds][-2:]
    if isinstance(high, Value) or high - low >= 2**63 or low == -(2**63):
        raise Unsupported("its range is a tensor, or too wide")
    least, most = _exact_integers(out.dtype)
    if low < least or high - 1 > most:
        raise Unsupported("its range does not fit its type")
    drawn = call("random_integer", key, shape=out.shape, low=low, high=high)
    return call("cast", drawn, dtype=out.dtype)


def _randint(out: Tensor, *arguments: int, key: Value, **options: object) -> Term:
    return _between(out, key, arguments[:-1])


def _randint_like(
    out: Tensor, _: Value, *bounds: int, key: Value, **options: object
) -> Term:
    return _between(out, key, bounds)


def _normal(
    out: Tensor, _: Value, mean: float = 0, std: float = 1, *, key: Value
) -> Term:
    drawn = call("random_normal", key, shape=out.shape, dtype=widened(out.dtype))
    return call("cast", call("add", call("mul", drawn, std), mean), dtype=out.dtype)


def probabilities(x: Value, dtype: torch.dtype) -> Term:
    """`x` as `dtype`. The call fails if it holds anything but numbers from 0 to 1."""
    return call("check_range", cast(x, dtype), 0, 1)


def _bernoulli(
    out: Tensor, x: Value, p: Value | float | None = None, *, key: Value
) -> Term:
    chance = x if p is None else p
    limit: Operand
    if isinstance(chance, Value):
        if not chance.dtype.is_floating_point:
            raise Unsupported("its probabilities are no floats")
        dtype = widened(chance.dtype)
        limit = probabilities(chance, dtype)
    elif 0 <= chance <= 1:
        dtype, limit = torch.float32, chance
    else:
        raise Unsupported("its probability is not between 0 and 1")
    drawn = call("random_uniform", key, shape=out.shape, dtype=dtype)
    return call("cast", call("lt", drawn, limit), dtype=out.dtype)


def _dropout(
    outs: Sequence[Tensor], x: Value, p: float, train: bool | None, *, key: Value
) -> Sequence[Term]:
    if train is False:
        return x.term, call("full", shape=x.shape, value=True)
    return call_many("dropout_with_mask", 2, x, key, p=float(p))


RULES: dict[str, Callable[..., Term | Sequence[Term]]] = {
    **dict.fromkeys(("aten.rand", "aten.rand_like"), _rand),
    **dict.fromkeys(("aten.randn", "aten.randn_like"), _randn),
    "aten.randint": _randint,
    "aten.randint_like": _randint_like,
    "aten.normal_functional": _normal,
    "aten.bernoulli": _bernoulli,
    "aten.native_dropout": _dropout,
}
