"""Rules for Fourier transforms."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

from ferrite._torch.terms import Term, Value, call, call_many

_UNSCALED, _BY_ROOT = 0, 1


def _parts(x: Value) -> list[Term]:
    parts = [call(op, x) for op in ("real", "imag")] if x.dtype.is_complex else [x.term]
    return [call("cast", part, dtype=torch.float64) for part in parts]


def _along(
    parts: Sequence[Term], rank: int, axis: int, inverse: bool, **count: int
) -> list[Term]:
    order = list(range(rank))
    order[axis], order[-1] = order[-1], order[axis]
    rows = (call("permute", part, axes=order) for part in parts)
    results = call_many("fourier", 2, *rows, inverse=inverse, **count)
    return [call("permute", part, axes=order) for part in results]


def _scaled(
    out: Tensor, parts: Sequence[Term], lengths: Sequence[int], normalization: int
) -> Term:
    if normalization != _UNSCALED:
        count = call("full", shape=[], value=math.prod(lengths), dtype=torch.float64)
        divisor = call("sqrt", count) if normalization == _BY_ROOT else count
        parts = [call("div", part, divisor) for part in parts]
    parts = [call("cast", part, dtype=out.dtype.to_real()) for part in parts]
    return call("complex", *parts) if out.is_complex() else parts[0]


def _to_complex(
    inverse: bool, out: Tensor, x: Value, axes: Sequence[int], normalization: int
) -> Term:
    parts = _parts(x)
    for axis in reversed(axes):
        parts = _along(parts, x.ndim, axis, inverse, count=out.shape[axis])
    return _scaled(out, parts, [x.shape[axis] for axis in axes], normalization)


def _real_to_complex(
    out: Tensor, x: Value, axes: Sequence[int], normalization: int, onesided: bool
) -> Term:
    return _to_complex(False, out, x, axes, normalization)


def _complex_to_complex(
    out: Tensor, x: Value, axes: Sequence[int], normalization: int, forward: bool
) -> Term:
    return _to_complex(not forward, out, x, axes, normalization)


def _complex_to_real(
    out: Tensor, x: Value, axes: Sequence[int], normalization: int, length: int
) -> Term:
    *others, last = axes
    parts = _parts(x)
    for axis in others:
        parts = _along(parts, x.ndim, axis, True)
    half = [call("slice", part, axis=last, stop=length // 2 + 1) for part in parts]
    zeros = [0] * x.ndim
    more = [(length - 1) // 2 if axis == last else 0 for axis in range(x.ndim)]
    # Each frequency stands for its mirror image too, unless it is its own.
    twice = call("mul", call("iota", shape=out.shape, axis=last), 2)
    weight = call("where", call("eq", call("mod", twice, length), 0), 1, 2)
    pad = partial(call, "pad", before=zeros, after=more)
    whole = [call("mul", pad(part, 0), weight) for part in half]
    real = _along(whole, x.ndim, last, True)[:1]
    return _scaled(out, real, [out.shape[axis] for axis in axes], normalization)


RULES: dict[str, Callable[..., Term]] = {
    "aten._fft_r2c": _real_to_complex,
    "aten._fft_c2c": _complex_to_complex,
    "aten._fft_c2r": _complex_to_real,
}
