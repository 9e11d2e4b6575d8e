"""`grid_sample` in two and three dimensions, and its gradients."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ferrite._errors import Unsupported
from ferrite._torch.precision import widened

_LINEAR, _NEAREST, _CUBIC = range(3)
_ZEROS, _BORDER, _REFLECTION = range(3)
_SHARPNESS = -0.75  # of the cubic kernel


class _Tap(NamedTuple):
    """A position along one axis, for each sample."""

    position: Tensor
    weight: Tensor
    slope: Tensor  # of the weight, as the grid's coordinate changes


def _padded(
    x: Tensor, extent: int, padding: int, aligns: bool
) -> tuple[Tensor, Tensor]:
    """Where a position is read, and the derivative of that."""
    slope = torch.ones_like(x)
    if padding == _ZEROS:
        return x, slope
    if padding == _REFLECTION:
        low, span = (0.0, extent - 1) if aligns else (-0.5, extent)
        period = x.new_full((), span) * 2
        phase = (x - low).abs().fmod(period)
        is_mirrored = phase * 2 >= period
        slope = slope.where((x < low) == is_mirrored, -1)
        x = (torch.where(is_mirrored, period - phase, phase) + low).where(period > 0, 0)
    return x.clamp(0, extent - 1), slope.where((x > 0) & (x < extent - 1), 0)


def _cubic(distance: Tensor, is_near: bool) -> tuple[Tensor, Tensor]:
    a, d = _SHARPNESS, distance
    if is_near:
        return ((a + 2) * d - (a + 3)) * d * d + 1, (3 * (a + 2) * d - 2 * (a + 3)) * d
    return (((d - 5) * d + 8) * d - 4) * a, ((3 * d - 10) * d + 8) * a


def _taps(x: Tensor, extent: int, mode: int, padding: int, aligns: bool) -> list[_Tap]:
    scale = x.new_full((), extent - 1 if aligns else extent) / 2
    x = (x + 1) * scale - (0 if aligns else 0.5)
    if mode == _CUBIC:
        taps, start = [], x.floor()
        for offset in range(-1, 3):
            sign = 1 if offset <= 0 else -1
            weight, slope = _cubic((x - start - offset) * sign, offset in (0, 1))
            position = _padded(start + offset, extent, padding, aligns)[0]
            taps.append(_Tap(position, weight, slope * scale * sign))
        return taps
    x, slope = _padded(x, extent, padding, aligns)
    if mode == _NEAREST:
        return [_Tap(x.round(), torch.ones_like(x), torch.zeros_like(x))]
    start, slope = x.floor(), slope * scale
    return [_Tap(start, start + 1 - x, -slope), _Tap(start + 1, x - start, slope)]


class _Corner(NamedTuple):
    taps: Sequence[_Tap]
    is_inside: Tensor
    indices: tuple[Tensor, ...]  # into the images, with their channels last

    def read(self, images: Tensor) -> Tensor:
        return images[self.indices].where(self.is_inside.unsqueeze(-1), 0)

    def weight(self) -> Tensor:
        weight: Any = math.prod(tap.weight for tap in self.taps)
        return torch.where(self.is_inside, weight, 0).unsqueeze(-1)

    def slope(self, axis: int) -> Any:
        return math.prod(
            tap.slope if i == axis else tap.weight for i, tap in enumerate(self.taps)
        )


def _corners(x: Tensor, grid: Tensor, *settings: Any) -> Iterator[_Corner]:
    if settings[0] == _CUBIC and x.ndim > 4:
        raise Unsupported("only an image is sampled by cubics")
    extents = x.shape[2:]
    coordinates = grid.to(widened(grid.dtype)).unbind(-1)[::-1]
    axes = [_taps(*pair, *settings) for pair in zip(coordinates, extents, strict=True)]
    image = torch.arange(x.shape[0], device=x.device).view(-1, *[1] * len(extents))
    for taps in product(*axes):
        is_inside = torch.ones_like(coordinates[0], dtype=torch.bool)
        for tap, extent in zip(taps, extents, strict=True):
            is_inside = is_inside & (tap.position >= 0) & (tap.position < extent)
        indices = (tap.position.where(is_inside, 0).long() for tap in taps)
        yield _Corner(taps, is_inside, (image.expand_as(is_inside), *indices))


def _sample(x: Tensor, grid: Tensor, *settings: Any) -> Tensor:
    images = x.to(widened(x.dtype)).movedim(1, -1)
    total: Any = sum(c.read(images) * c.weight() for c in _corners(x, grid, *settings))
    return torch.movedim(total, -1, 1)


def _gradients(
    grad: Tensor, x: Tensor, grid: Tensor, *settings: Any
) -> tuple[Tensor, Tensor]:
    grad, images = (y.to(widened(y.dtype)).movedim(1, -1) for y in (grad, x))
    corners = list(_corners(x, grid, *settings[:3]))
    indices = tuple(map(torch.stack, zip(*(c.indices for c in corners), strict=True)))
    shares = torch.stack([grad * c.weight() for c in corners])
    of_images = torch.zeros_like(images).index_put(indices, shares, accumulate=True)
    pulls = [(grad * c.read(images)).sum(-1) for c in corners]
    of_axes: list[Any] = [
        sum(pull * c.slope(axis) for pull, c in zip(pulls, corners, strict=True))
        for axis in reversed(range(x.ndim - 2))
    ]
    return of_images.movedim(-1, 1), torch.stack(of_axes, -1)


DEFINITIONS: dict[str, Callable[..., Any]] = {
    **{f"aten.grid_sampler_{n}d": _sample for n in (2, 3)},
    **{f"aten.grid_sampler_{n}d_backward": _gradients for n in (2, 3)},
    # These are linear, with zeros around the image and its corners aligned.
    "aten.cudnn_grid_sampler": lambda x, grid: _sample(x, grid, _LINEAR, _ZEROS, True),
    "aten.cudnn_grid_sampler_backward": lambda x, grid, grad: _gradients(
        grad, x, grid, _LINEAR, _ZEROS, True
    ),
}
