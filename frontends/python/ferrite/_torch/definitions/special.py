"""The gamma function's family and the tail of the error function, in float64."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

# An argument is raised by this much, to where the asymptotic series are exact.
_SHIFT = 12
# Bernoulli's numbers, by their index.
_BERNOULLI = {2: 1 / 6, 4: -1 / 30, 6: 1 / 42, 8: -1 / 30, 10: 5 / 66, 12: -691 / 2730}
# Where erfc begins to be a continued fraction, and how deep that is.
_TAIL, _DEPTH = 2.0, 48


def _steps(x: Tensor) -> Tensor:
    """x, x + 1, ... along a new last axis."""
    return x.unsqueeze(-1) + torch.arange(_SHIFT, device=x.device)


def _series(x: Tensor, coefficient: Callable[[int], Any]) -> Tensor:
    """The sum over n of coefficient(n) * B(n) / x^n."""
    total, square = torch.zeros_like(x), x * x
    for n, number in reversed(_BERNOULLI.items()):
        total = (total + coefficient(n) * number) / square
    return total


def _lgamma(x: Tensor) -> Tensor:
    x = x.double()
    positive = x.where(x > 0, 1 - x)
    y = positive + _SHIFT
    stirling = (y - 0.5) * y.log() - y + math.log(2 * math.pi) / 2
    stirling = stirling + y * _series(y, lambda n: 1 / (n * (n - 1)))
    result = stirling - _steps(positive).log().sum(-1)
    sine = (math.pi * (x - x.round())).sin().abs()
    result = result.where(x > 0, math.log(math.pi) - sine.log() - result)
    return result.masked_fill((x == 1) | (x == 2), 0).masked_fill(x.isinf(), math.inf)


def _digamma(x: Tensor) -> Tensor:
    x = x.double()
    positive = x.where(x >= 0, 1 - x)
    y = positive + _SHIFT
    result = y.log() - 0.5 / y - _series(y, lambda n: 1 / n)
    result = result - _steps(positive).reciprocal().sum(-1)
    reflected = result - math.pi / (math.pi * (x - x.round())).tan()
    result = result.where(x >= 0, reflected.masked_fill(x == x.round(), math.nan))
    return result.where(x != 0, -1 / x)


def _hurwitz(s: Tensor, q: Tensor) -> Tensor:
    """By Euler and Maclaurin's formula, for a positive q."""
    y = q + _SHIFT

    def coefficient(n: int) -> Any:
        return math.prod(s + k for k in range(n - 1)) / math.factorial(n)

    tail = y ** (1 - s) * (1 / (s - 1) + 0.5 / y + _series(y, coefficient))
    return (_steps(q) ** -s.unsqueeze(-1)).sum(-1) + tail


def _zeta(order: Tensor | float, x: Tensor | float) -> Tensor:
    like = order if isinstance(order, Tensor) else x
    assert isinstance(like, Tensor)
    s, q = (
        v.double()
        if isinstance(v, Tensor)
        else like.new_full((), v, dtype=torch.float64)
        for v in (order, x)
    )
    fraction = q - q.floor()
    result = _hurwitz(s, q.where(q > 0, fraction))
    # The terms below zero, which only a whole order allows.
    below = (_hurwitz(s, 1 - fraction) - _hurwitz(s, 1 - q)) * (1 - s % 2 * 2)
    result = result.where(q > 0, (result + below).masked_fill(s != s.floor(), math.nan))
    result = result.masked_fill((q <= 0) & (q == q.floor()), math.inf)
    return result.masked_fill(s < 1, math.nan).masked_fill(s == 1, math.inf)


def _polygamma(n: int, x: Tensor) -> Tensor:
    if n == 0:
        return _digamma(x)
    return _zeta(n + 1, x) * (math.gamma(n + 1) * (1 if n % 2 else -1))


def _scaled_tail(x: Tensor) -> Tensor:
    fraction = x
    for k in range(_DEPTH, 0, -1):
        fraction = x + k / 2 / fraction
    return 1 / (math.sqrt(math.pi) * fraction)


def _erfc(x: Tensor) -> Tensor:
    x = x.double()
    return torch.where(x > _TAIL, _scaled_tail(x) * (-x * x).exp(), 1 - x.erf())


def _erfcx(x: Tensor) -> Tensor:
    x = x.double()
    return torch.where(x > _TAIL, _scaled_tail(x), (1 - x.erf()) * (x * x).exp())


DEFINITIONS: dict[str, Callable[..., Any]] = {
    "aten.lgamma": _lgamma,
    "aten.digamma": _digamma,
    "aten.polygamma": _polygamma,
    "aten.special_zeta": _zeta,
    "aten.erfc": _erfc,
    "aten.special_erfcx": _erfcx,
}
