"""Operators that write one tensor into another, and their backward passes."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor


def _diagonal_scatter(
    x: Tensor, source: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1
) -> Tensor:
    if source.numel() == 0:
        return x.clone()
    row, column = (
        torch.arange(x.shape[axis], device=x.device) for axis in (dim1, dim2)
    )
    matrices = x.movedim((dim1, dim2), (-2, -1))
    before = max(-offset, 0)
    amounts = before, matrices.shape[-2] - before - source.shape[-1]
    by_row = torch.constant_pad_nd(source.to(x.dtype), amounts).unsqueeze(-1)
    written = by_row.where(row.unsqueeze(1) + offset == column, matrices)
    return written.movedim((-2, -1), (dim1, dim2))


def _put(x: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    flat = x.reshape(-1).index_put((index.reshape(-1),), source.reshape(-1), accumulate)
    return flat.view(x.shape)


def _masked_scatter(x: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    x, mask = torch.broadcast_tensors(x, mask)  # type: ignore[no-untyped-call]
    flags = mask.reshape(-1)
    # A first element serves the places outside the mask, even if `source` is empty.
    padded = torch.constant_pad_nd(source.reshape(-1), (1, 0))
    return padded[flags.cumsum(0)].view(x.shape).where(mask, x)


def _masked_scatter_backward(
    grad: Tensor, mask: Tensor, sizes: Sequence[int]
) -> Tensor:
    flags = mask.expand_as(grad).reshape(-1)
    places = flags.cumsum(0).where(flags, 0)
    padded = grad.new_zeros(1 + math.prod(sizes))
    return padded.index_put((places,), grad.reshape(-1))[1:].view(sizes)


def _replication_pad_backward(
    grad: Tensor, x: Tensor, padding: Sequence[int]
) -> Tensor:
    for axis, before in enumerate(padding[::2]):
        axis = x.ndim - 1 - axis
        places = torch.arange(grad.shape[axis], device=x.device) - before
        zeros = grad.new_zeros(*grad.shape[:axis], *x.shape[axis:])
        grad = zeros.index_add(axis, places.clamp(0, x.shape[axis] - 1), grad)
    return grad


DEFINITIONS: dict[str, Callable[..., Any]] = {
    "aten.diagonal_scatter": _diagonal_scatter,
    "aten.put": _put,
    "aten.masked_scatter": _masked_scatter,
    "aten.masked_scatter_backward": _masked_scatter_backward,
    **{
        f"aten.replication_pad{n}d_backward": _replication_pad_backward
        for n in (1, 2, 3)
    },
}
