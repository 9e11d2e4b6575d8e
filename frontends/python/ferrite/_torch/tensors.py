"""PyTorch's side of a call: its tensors, allocator, stream and threads."""

import os
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor

from ferrite import _native
from ferrite._torch.profiling import profiled

Allocator: TypeAlias = Callable[[tuple[int, ...], tuple[int, ...], torch.dtype], Tensor]


def allocator(device: torch.device) -> Allocator:
    """Returns a function that makes a tensor from its shape, strides and type."""
    # Inductor's allocators skip the dispatcher, but they take no device's number.
    direct: Allocator | None = getattr(
        torch._C._dynamo.guards, f"_empty_strided_{device.type}", None
    )
    if direct and (device.type == "cpu" or torch.cuda.device_count() == 1):
        return direct

    def empty_strided(
        shape: tuple[int, ...], strides: tuple[int, ...], dtype: torch.dtype
    ) -> Tensor:
        return torch.empty_strided(shape, strides, dtype=dtype, device=device)

    return empty_strided


def framework(device: torch.device) -> "_native._Framework":
    allocate = allocator(device)
    return (
        Tensor,
        lambda size: allocate((size,), (1,), torch.uint8),
        torch.get_num_threads,
        os.fsencode(torch._C.__file__),
    )


def with_strides(x: Tensor, strides: tuple[int, ...]) -> Tensor:
    """Returns `x`, or a copy unless its memory holds its values with `strides`."""
    if x.is_conj() or x.is_neg():
        x = x.resolve_conj().resolve_neg()
    if x.stride() == strides or all(
        extent <= 1 or got == want
        for extent, got, want in zip(x.shape, x.stride(), strides, strict=True)
    ):
        return x
    copy = x.new_empty_strided(x.shape, strides)
    # An axis that is broadcast in memory is written once.
    once = tuple(slice(1 if stride == 0 else None) for stride in strides)
    copy[once].copy_(x[once])
    return copy


def scalar_on(x: Tensor, device: torch.device) -> Tensor:
    """Moves a CPU tensor of rank 0 to a GPU without waiting for the stream."""
    return torch.full((), x.item(), dtype=x.dtype, device=device)


class TorchArrays:
    """Tensors as the inputs and outputs of a `ferrite.Program`."""

    def __init__(
        self, program: "_native._Program", name: str, gpu: int, threads: int
    ) -> None:
        self._device = torch.device("cpu" if gpu < 0 else f"cuda:{gpu}")
        self._allocate = allocator(self._device)
        self.resolve, run = _native.bind(program, threads, framework(self._device))
        self.run = profiled(name, run)

    def adopt(self, value: Any, dtype: str) -> Tensor:
        if isinstance(value, Tensor):
            x = value.resolve_neg().resolve_conj()
        elif isinstance(value, np.ndarray | np.generic):
            # PyTorch takes no other byte order or stride, and no read-only memory.
            array = np.require(
                np.asarray(value), value.dtype.newbyteorder("="), ["A", "W"]
            )
            is_reversed = any(stride < 0 for stride in array.strides)
            x = torch.from_numpy(array.copy() if is_reversed else array)
        elif hasattr(value, "__dlpack__"):
            x = torch.asarray(value)
        else:
            x = torch.tensor(value, dtype=getattr(torch, dtype))
        return x.to(self._device)

    def share(self, name: str, array: Any) -> Tensor:
        if isinstance(array, np.ndarray) and array.flags.writeable:
            return torch.from_numpy(array)
        if not isinstance(array, Tensor) or array.is_neg() or array.is_conj():
            raise TypeError(f"the state {name!r} is no array that can be changed")
        torch.autograd.graph.increment_version(array)
        return array

    def finfo(self, dtype: str) -> torch.finfo:
        return torch.finfo(getattr(torch, dtype))

    def contiguous(self, array: Tensor) -> Tensor:
        return array.contiguous()

    def like(self, array: Tensor, data: bytearray) -> Tensor:
        return torch.frombuffer(data, dtype=array.dtype).view(array.shape)

    def empty(self, dtype: str, shape: Sequence[int], strides: Sequence[int]) -> Tensor:
        return self._allocate(tuple(shape), tuple(strides), getattr(torch, dtype))
