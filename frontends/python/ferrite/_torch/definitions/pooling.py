"""Adaptive pooling, unpooling, and the backward passes of all pooling.

An element of a gradient sums over the windows that cover it, so sliding windows need
no scatter.
"""

import math
from collections.abc import Callable, Sequence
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


def _covering(
    x: Tensor, axis: int, extent: int, span: int, stride: int, padding: int, fill: int
) -> Tensor:
    """For `extent` points along `axis`, the windows that may cover each.

    `x` has a value for each window. The result has a new first axis, which ends with
    the last window that starts no later than the point.
    """
    reach = (span - 1) // stride * stride
    last = x.movedim(axis, -1)
    repeated = last.unsqueeze(-1).expand(*last.shape, stride).flatten(-2)
    amounts = reach - padding, extent + padding - repeated.shape[-1]
    padded = F.pad(repeated, amounts, value=fill)
    return padded.unfold(-1, reach + 1, 1)[..., ::stride].movedim((-1, -2), (0, axis))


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
    kernel = _listed(kernel_size, rank)
    steps = _listed(stride, rank) or kernel
    for axis in range(-rank, 0):
        span = (kernel[axis] - 1) * _listed(dilation, rank)[axis] + 1
        slide = axis, x.shape[axis], span, steps[axis], _listed(padding, rank)[axis]
        grad, indices = _covering(grad, *slide, 0), _covering(indices, *slide, -1)
    image = x.shape[-rank:]
    positions = torch.arange(math.prod(image), device=x.device).view(image)
    return grad.where(indices == positions, 0).sum(list(range(rank)))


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
    kernel, pads = _listed(kernel_size, rank), _listed(padding, rank)
    steps = _listed(stride, rank) or kernel
    ramp = partial(torch.arange, device=x.device)
    count: Tensor | int = 1
    for axis in range(-rank, 0):
        border = pads[axis] if count_include_pad else 0
        start = ramp(grad.shape[axis]) * steps[axis] - pads[axis]
        stop = (start + kernel[axis]).clamp(max=x.shape[axis] + border)
        count = count * _along(stop - start.clamp(min=-border), axis)
    wide = grad.to(widened(grad.dtype))
    shares = wide / (divisor_override or count)
    for axis in range(-rank, 0):
        step, extent = steps[axis], x.shape[axis]
        shares = _covering(shares, axis, extent, kernel[axis], step, pads[axis], 0)
        earlier = _along(ramp(shares.shape[0]).flip(0), -shares.ndim)
        place = _along((ramp(extent) + pads[axis]) % step, axis) + earlier * step
        shares = shares.where(place < kernel[axis], 0)
    return shares.sum(list(range(rank)))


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
