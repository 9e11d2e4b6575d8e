"""Adaptive pooling, unpooling, and the backward passes of all pooling.

An element of a gradient sums over the windows that cover it, so sliding windows need
no scatter. Its position is `stride * step + phase`, and the windows are found by the
step alone, so neighbouring elements read the same ones.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import torch
import torch.nn.functional as F
from torch import Tensor

from ferrite._errors import Unsupported
from ferrite._torch.precision import widened

_PerAxis: TypeAlias = int | Sequence[int]


def _listed(given: _PerAxis, rank: int) -> list[int]:
    items = list(given) if isinstance(given, Sequence) else [given]
    return items * (rank // len(items)) if items else []


def _along(vector: Tensor, axis: int) -> Tensor:
    """Lines up the first axis of `vector` with the negative `axis`."""
    return vector.reshape(*vector.shape, *[1] * (-axis - 1))


@dataclass(frozen=True)
class _Axis:
    """How windows slide along one axis of an image."""

    extent: int
    span: int
    stride: int
    padding: int

    @property
    def steps(self) -> int:
        return (self.extent + self.stride - 1) // self.stride

    @property
    def first(self) -> int:
        """The first window that covers any phase of step 0."""
        return -((self.span - 1 - self.padding) // self.stride)

    @property
    def count(self) -> int:
        """How many windows do."""
        return (self.stride - 1 + self.padding) // self.stride - self.first + 1

    def covers(self, device: torch.device) -> Tensor:
        """For each of those windows and each phase: whether it does."""
        starts = (torch.arange(self.count, device=device) + self.first) * self.stride
        taps = torch.arange(self.stride, device=device) + self.padding - starts[:, None]
        return (taps >= 0) & (taps < self.span)


def _axes(
    x: Tensor,
    rank: int,
    kernel_size: _PerAxis,
    stride: _PerAxis,
    padding: _PerAxis,
    dilation: _PerAxis = 1,
) -> list[_Axis]:
    kernel = _listed(kernel_size, rank)
    spans = [
        (k - 1) * d + 1 for k, d in zip(kernel, _listed(dilation, rank), strict=True)
    ]
    steps = _listed(stride, rank) or kernel
    return list(map(_Axis, x.shape[-rank:], spans, steps, _listed(padding, rank)))


def _covering(x: Tensor, axes: Sequence[_Axis], fill: int) -> Tensor:
    """From a value for each window, those of the windows that may cover each step.

    The result is [windows, ..., batch, ..., steps, 1, ...], with 1 for the phases.
    """
    rank = len(axes)
    amounts: list[int] = []
    for axis, windows in zip(axes, x.shape[-rank:], strict=True):
        amounts[:0] = -axis.first, axis.steps + axis.first + axis.count - 1 - windows
    x = F.pad(x, amounts, value=fill)
    for axis in axes:
        x = x.unfold(-rank, axis.count, 1)
    x = x.movedim(list(range(-rank, 0)), list(range(rank)))
    return x.reshape(*x.shape[:-rank], *(n for a in axes for n in (a.steps, 1)))


def _sum_over_windows(terms: Tensor, axes: Sequence[_Axis]) -> Tensor:
    """Makes an image of what has the shape of a `_covering`, with all its phases."""
    sums = terms.sum(list(range(len(axes))))
    batch = sums.shape[: -2 * len(axes)]
    image = sums.reshape(*batch, *(a.steps * a.stride for a in axes))
    for i, axis in enumerate(axes):
        image = image.narrow(len(batch) + i, 0, axis.extent)
    return image


def _max_pool_backward(
    rank: int,
    grad: Tensor,
    x: Tensor,
    kernel_size: _PerAxis,
    stride: _PerAxis,
    padding: _PerAxis,
    dilation: _PerAxis,
    ceil_mode: bool,
    indices: Tensor,
) -> Tensor:
    axes = _axes(x, rank, kernel_size, stride, padding, dilation)
    positions = indices.new_zeros(())
    for axis in axes:
        places = torch.arange(axis.steps * axis.stride, device=x.device)
        places = places.view(axis.steps, axis.stride)
        positions = positions[..., None, None] * axis.extent + places
    chosen = _covering(indices, axes, -1) == positions
    return _sum_over_windows(_covering(grad, axes, 0).where(chosen, 0), axes)


def _avg_pool_backward(
    rank: int,
    grad: Tensor,
    x: Tensor,
    kernel_size: _PerAxis,
    stride: _PerAxis,
    padding: _PerAxis,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: int | None,
) -> Tensor:
    axes = _axes(x, rank, kernel_size, stride, padding)
    count: Tensor | int = 1
    for i, axis in enumerate(axes, -rank):
        if not ceil_mode and (count_include_pad or axis.padding == 0):
            count = count * axis.span
            continue
        border = axis.padding if count_include_pad else 0
        windows = torch.arange(grad.shape[i], device=x.device)
        start = windows * axis.stride - axis.padding
        stop = (start + axis.span).clamp(max=axis.extent + border)
        count = count * _along(stop - start.clamp(min=-border), i)
    wide = grad.to(widened(grad.dtype))
    shares = _covering(wide / (divisor_override or count), axes, 0)
    for i, axis in enumerate(axes):
        shape = [1] * shares.ndim
        shape[i], shape[2 * (i - rank) + 1] = axis.count, axis.stride
        shares = shares.where(axis.covers(x.device).view(shape), 0)
    return _sum_over_windows(shares, axes)


def _overlaps(count: int, other: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Cuts a line into `count` equal parts, and again into `other`.

    Returns the first of the other parts that each part overlaps, and one past the last.
    """
    part = torch.arange(count, device=device)
    return part * other // count, ((part + 1) * other + count - 1) // count


def _overlapping(x: Tensor, axis: int, count: int, fill: float | None) -> Tensor:
    """What each of `count` parts of `axis` overlaps, along a new first axis.

    Short runs are made up with `fill`, or else with their last element.
    """
    extent = x.shape[axis]
    start, stop = _overlaps(count, extent, x.device)
    longest = (extent + count - 1) // count + 1
    ids = torch.arange(longest, device=x.device).unsqueeze(1) + start
    picked = x.movedim(axis, 0)[ids.minimum(stop - 1)].movedim(1, axis)
    if fill is None:
        return picked
    inside = _along(ids < stop, 1 - picked.ndim).movedim(1, axis)
    return picked.where(inside, fill)


def _areas(image: Sequence[int], size: Sequence[int], device: torch.device) -> Tensor:
    area = torch.ones((), dtype=torch.int64, device=device)
    for axis in range(-len(size), 0):
        start, stop = _overlaps(size[axis], image[axis], device)
        area = area * _along(stop - start, axis)
    return area


def _even_kernel(x: Tensor, size: Sequence[int]) -> list[int] | None:
    pairs = list(zip(x.shape[-len(size) :], size, strict=True))
    if any(a == 0 or b == 0 for a, b in pairs):
        raise Unsupported("its image is empty")
    is_even = all(
        isinstance(a, int) and isinstance(b, int) and a % b == 0 for a, b in pairs
    )
    return [a // b for a, b in pairs] if is_even else None


def _adaptive_avg_pool(x: Tensor, size: Sequence[int]) -> Any:
    rank = len(size)
    if kernel := _even_kernel(x, size):
        return getattr(F, f"avg_pool{rank}d")(x, kernel)
    wide = x.to(widened(x.dtype))
    for axis in range(-rank, 0):
        wide = _overlapping(wide, axis, size[axis], 0).sum(0)
    return wide / _areas(x.shape, size, x.device)


def _adaptive_avg_backward(rank: int, grad: Tensor, x: Tensor) -> Tensor:
    size = grad.shape[-rank:]
    if kernel := _even_kernel(x, size):
        return _avg_pool_backward(rank, grad, x, kernel, kernel, 0, False, True, None)
    wide = grad.to(widened(grad.dtype))
    shares = wide / _areas(x.shape, size, x.device)
    for axis in range(-rank, 0):
        shares = _overlapping(shares, axis, x.shape[axis], 0).sum(0)
    return shares


def _adaptive_max_pool(x: Tensor, size: Sequence[int]) -> Any:
    rank = len(size)
    if kernel := _even_kernel(x, size):
        return getattr(F, f"max_pool{rank}d")(x, kernel, return_indices=True)
    image = x.shape[-rank:]
    positions = torch.arange(math.prod(image), device=x.device).view(image).expand_as(x)
    # Eager gives the first of equal numbers, but the last of several NaNs.
    for axis in range(-rank, 0):
        values = _overlapping(x, axis, size[axis], None)
        places = _overlapping(positions, axis, size[axis], None)
        x = values.amax(0)
        first = places.where(values == x, math.prod(image)).amin(0)
        positions = places.where(values.isnan(), -1).amax(0).where(x.isnan(), first)
    return x, positions


def _adaptive_max_backward(
    rank: int, grad: Tensor, x: Tensor, indices: Tensor
) -> Tensor:
    zeros = x.new_zeros(x.shape).flatten(-rank)
    total = zeros.scatter_add(-1, indices.flatten(-rank), grad.flatten(-rank))
    return total.view(x.shape)


def _max_unpool(x: Tensor, indices: Tensor, size: Sequence[int], *_: object) -> Tensor:
    rank, lead = len(size), x.shape[: -len(size)]
    zeros = x.new_zeros(*lead, math.prod(size))
    placed = zeros.scatter(-1, indices.flatten(-rank), x.flatten(-rank))
    return placed.view(*lead, *size)


def _for_rank(n: int) -> dict[str, Callable[..., Any]]:
    return {
        f"aten.max_pool{n}d_with_indices_backward": partial(_max_pool_backward, n),
        f"aten.max_unpool{n}d": _max_unpool,
        f"aten.avg_pool{n}d_backward": partial(_avg_pool_backward, n),
        f"aten._adaptive_avg_pool{n}d": _adaptive_avg_pool,
        f"aten._adaptive_avg_pool{n}d_backward": partial(_adaptive_avg_backward, n),
        f"aten.adaptive_max_pool{n}d": _adaptive_max_pool,
        f"aten.adaptive_max_pool{n}d_backward": partial(_adaptive_max_backward, n),
    }


DEFINITIONS = _for_rank(2) | _for_rank(3)
