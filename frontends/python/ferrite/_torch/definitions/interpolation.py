"""`F.interpolate` and its backward pass, one axis at a time.

Each of eager's kernels has shortcuts of its own, above all for an axis whose length
does not change. A scale such as 1.1 makes them visible, so all are followed here, even
where a backward kernel disagrees with its forward one.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor
from torch._inductor.inductor_prims import fma
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ferrite._errors import Unsupported
from ferrite._torch.precision import widened

_CUBIC_SLOPE = -0.75
# A CPU has another kernel for images whose height and width add up to no more.
_SMALL_IMAGE = 128


class _Axis:
    """An axis that is resized. Its lengths are tensors, so that none is guarded."""

    def __init__(self, x: Tensor, old: int, new: int, scale: float | None) -> None:
        self.old, self.new = (x.new_full((), n, dtype=torch.int64) for n in (old, new))
        self.scale = scale if scale is not None and scale > 0 else None
        self.places = torch.arange(new, device=x.device)
        self.is_kept = self.old == self.new
        # Set where no kernel's arithmetic rounds, so that each repeats the old places.
        self.repeats = next(
            (
                count
                for count in (1, 2, 4, 8)
                if self.scale in (None, count)
                and statically_known_true(new == old * count)
            ),
            None,
        )

    def step(self, dtype: torch.dtype) -> Tensor:
        """The distance between new places, in old ones."""
        if self.scale is None:
            return self.old.to(dtype) / self.new.to(dtype)
        return self.old.new_full((), 1 / self.scale, dtype=dtype)

    def sources(self, dtype: torch.dtype, align_corners: bool) -> Tensor:
        """Where each new place lies among the old ones."""
        places = self.places.to(dtype)
        if align_corners:
            gaps = (self.new - 1).clamp(min=1)
            return (self.old - 1).to(dtype) / gaps.to(dtype) * places
        return _less_half(self.step(dtype), places + 0.5)

    def inside(self, places: Tensor) -> Tensor:
        return places.long().clamp(min=0).minimum(self.old - 1)


class _Tap(NamedTuple):
    """For each new place, an old one and its share."""

    source: Tensor
    weight: Tensor


# Takes the sources along an axis, and whether to copy the axis instead.
_Filter: TypeAlias = Callable[[_Axis, Tensor, Tensor], list[_Tap]]


def _less_half(a: Tensor, b: Tensor) -> Tensor:
    """`a * b - 0.5`, which the kernels round once."""
    result: Tensor = fma(a, b, torch.full_like(b, -0.5))
    return result


def _axes(
    x: Tensor, old: Sequence[int], new: Sequence[int], scales: Sequence[float | None]
) -> dict[int, _Axis]:
    """The spatial axes by number, the innermost first."""
    scales = [*scales, *[None] * (len(new) - len(scales))]
    return {
        2 + i: _Axis(x, old[2 + i], new[i], scales[i])
        for i in reversed(range(len(new)))
    }


def _all_kept(axes: dict[int, _Axis]) -> Tensor:
    return reduce(torch.logical_and, (axis.is_kept for axis in axes.values()))


def _zeros(x: Tensor, dim: int, length: int) -> Tensor:
    return x.new_zeros(*x.shape[:dim], length, *x.shape[dim + 1 :])


# The nearest neighbour.


def _scaled(axis: _Axis, exact: bool) -> Tensor:
    places = axis.places.float()
    return axis.inside((places + 0.5 if exact else places) * axis.step(torch.float32))


def _scaled_with_shortcuts(axis: _Axis, exact: bool) -> Tensor:
    """In a CPU's backward kernels, and those for small or channels-last images."""
    index = _scaled(axis, exact)
    if exact:
        return index
    index = index.where(axis.new != 2 * axis.old, axis.places >> 1)
    return axis.places.where(axis.is_kept, index)


def _scaled_in(dtype: torch.dtype, axis: _Axis, exact: bool) -> Tensor:
    """In a CPU's general kernel."""
    if exact:
        return axis.inside((axis.sources(dtype, False) + 0.5).float())
    return axis.inside((axis.places.to(dtype) * axis.step(dtype)).float())


def _owners(axis: _Axis, exact: bool) -> Tensor:
    """In a GPU's backward kernels, where each old place sums a run of new ones."""
    scale = (
        axis.new.float() / axis.old.float()
        if axis.scale is None
        else axis.old.new_full((), axis.scale, dtype=torch.float32)
    )

    def has_begun(old: Tensor) -> Tensor:
        start = _less_half(scale, old.float()) if exact else scale * old.float()
        return (start <= axis.places).long()

    near = _scaled(axis, exact)  # Only rounding can set the two apart.
    return axis.inside(near - 1 + has_begun(near) + has_begun(near + 1))


def _has_channels_last(x: Tensor) -> bool:
    layout = {4: torch.channels_last, 5: torch.channels_last_3d}.get(x.ndim)
    return bool(layout and x.is_contiguous(memory_format=layout) and x.shape[1] > 3)


def _nearest(
    exact: bool, x: Tensor, size: Sequence[int], *scales: float | None
) -> Tensor:
    axes = _axes(x, x.shape, size, scales)

    def index(axis: _Axis) -> Tensor:
        if x.is_cuda:
            scaled = _scaled(axis, exact)
            return axis.places.where(axis.is_kept, scaled) if x.ndim == 4 else scaled
        if _has_channels_last(x):
            return _scaled_with_shortcuts(axis, exact)
        general = _scaled_in(widened(x.dtype), axis, exact)
        if x.ndim != 4:
            return general
        is_small = axes[2].new + axes[3].new <= _SMALL_IMAGE
        return _scaled_with_shortcuts(axis, exact).where(is_small, general)

    result = x
    for dim, axis in axes.items():
        if axis.repeats:
            result = result.repeat_interleave(axis.repeats, dim)
        else:
            result = result.index_select(dim, index(axis))
    return result


def _nearest_backward(
    exact: bool,
    grad: Tensor,
    size: Sequence[int],
    shape: Sequence[int],
    *scales: float | None,
) -> Tensor:
    axes = _axes(grad, shape, size, scales)
    total = grad.to(widened(grad.dtype))
    for dim, axis in axes.items():
        if axis.repeats:
            total = torch.unflatten(total, dim, (shape[dim], axis.repeats)).sum(dim + 1)
            continue
        index = (_owners if grad.is_cuda else _scaled_with_shortcuts)(axis, exact)
        if grad.is_cuda and grad.ndim == 4:
            index = axis.places.where(_all_kept(axes), index)
        total = _zeros(total, dim, shape[dim]).index_add(dim, index, total)
    return total


# Weighted neighbours. A filter's first tap is the old place at or before the new one.


def _split(axis: _Axis, sources: Tensor, copies: Tensor) -> tuple[Tensor, Tensor]:
    """The old place at or before each source, and the distance from it."""
    sources = axis.places.to(sources.dtype).where(copies, sources)
    before = sources.floor()
    if sources.is_cpu:
        before = before.minimum(axis.old - 1)
    return before.long(), (sources - before).clamp(0, 1)


def _linear(axis: _Axis, sources: Tensor, copies: Tensor) -> list[_Tap]:
    index, distance = _split(axis, sources.clamp(min=0), copies)
    following = index.where(copies, index + 1)
    return [
        _Tap(axis.inside(index), 1 - distance),
        _Tap(axis.inside(following), distance),
    ]


def _cubic(axis: _Axis, sources: Tensor, copies: Tensor) -> list[_Tap]:
    a = _CUBIC_SLOPE

    def near(t: Tensor) -> Tensor:
        return ((a + 2) * t - (a + 3)) * t * t + 1

    def far(t: Tensor) -> Tensor:
        return ((a * t - 5 * a) * t + 8 * a) * t - 4 * a

    index, t = _split(axis, sources, copies)
    weights = {0: near(t), -1: far(t + 1), 1: near(1 - t), 2: far(2 - t)}
    return [_Tap(axis.inside(index + i), weight) for i, weight in weights.items()]


def _taps(
    kind: _Filter, x: Tensor, dim: int, axis: _Axis, corners: bool, copies: Tensor
) -> list[_Tap]:
    if not x.is_floating_point():
        raise Unsupported("it interpolates integers")
    if kind is _linear and x.is_cpu:
        copies = axis.is_kept
    along = [-1, *[1] * (x.ndim - 1 - dim)]
    taps = kind(axis, axis.sources(widened(x.dtype), corners), copies)
    return [_Tap(index, weight.view(along)) for index, weight in taps]


def _weighted(
    kind: _Filter, x: Tensor, size: Sequence[int], corners: bool, *scales: float | None
) -> Tensor:
    axes = _axes(x, x.shape, size, scales)
    copies = _all_kept(axes) & x.is_cuda
    result = x.to(widened(x.dtype))
    for dim, axis in axes.items():
        taps = _taps(kind, x, dim, axis, corners, copies)
        picked = [result.index_select(dim, tap.source) for tap in taps]
        shares = (part * tap.weight for part, tap in zip(picked, taps, strict=True))
        result = picked[0].where(copies, reduce(torch.add, shares))
    return result


def _weighted_backward(
    kind: _Filter,
    grad: Tensor,
    size: Sequence[int],
    shape: Sequence[int],
    corners: bool,
    *scales: float | None,
) -> Tensor:
    axes = _axes(grad, shape, size, scales)
    copies = _all_kept(axes) & (grad.is_cuda or kind is _cubic)
    total = grad.to(widened(grad.dtype))
    for dim, axis in axes.items():
        first, *others = _taps(kind, grad, dim, axis, corners, copies)
        sums = _zeros(total, dim, shape[dim])
        sums = sums.index_add(dim, first.source, total * first.weight)
        for index, weight in others:
            sums = sums.index_add(dim, index, (total * weight).masked_fill(copies, 0))
        total = sums
    return total


_NEAREST = {
    f"aten.{name}{rank}d": exact
    for name, exact in (("upsample_nearest", False), ("_upsample_nearest_exact", True))
    for rank in (1, 2, 3)
}
_WEIGHTED = {
    "aten.upsample_linear1d": _linear,
    "aten.upsample_bilinear2d": _linear,
    "aten.upsample_trilinear3d": _linear,
    "aten.upsample_bicubic2d": _cubic,
}

FORWARD = (*_NEAREST, *_WEIGHTED)

DEFINITIONS: dict[str, Callable[..., Any]] = {
    **{name: partial(_nearest, exact) for name, exact in _NEAREST.items()},
    **{name: partial(_weighted, kind) for name, kind in _WEIGHTED.items()},
    **{f"{n}_backward": partial(_nearest_backward, e) for n, e in _NEAREST.items()},
    **{f"{n}_backward": partial(_weighted_backward, k) for n, k in _WEIGHTED.items()},
}
