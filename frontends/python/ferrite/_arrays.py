"""The libraries that hold a call's inputs and outputs."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from ferrite import _native

BEYOND_NUMPY = ("bfloat16", "float8", "complex32")


class Arrays(Protocol):
    """A library that holds a call's inputs and outputs."""

    resolve: Callable[..., list[tuple[tuple[int, ...], tuple[int, ...]]]]
    run: Callable[..., list[Any] | None]

    def adopt(self, value: Any, dtype: str) -> Any:
        """Views an array. Python's numbers and lists are converted to `dtype`."""

    def share(self, name: str, array: Any) -> Any:
        """Views the state `name`, which must not be copied."""

    def finfo(self, dtype: str) -> Any: ...

    def contiguous(self, array: Any) -> Any: ...

    def like(self, array: Any, data: bytearray) -> Any:
        """Reads `data` as a row-major array with the type and shape of `array`."""

    def empty(
        self, dtype: str, shape: Sequence[int], strides: Sequence[int]
    ) -> Any: ...


class NumPyArrays:
    def __init__(self, program: "_native._Program", threads: int) -> None:
        self.resolve, self.run = _native.bind(program, threads)

    def adopt(self, value: Any, dtype: str) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            return np.require(value, value.dtype.newbyteorder("="), "A")
        if hasattr(value, "__dlpack__"):
            return np.from_dlpack(value)
        return np.asarray(value, _numpy_dtype(dtype))

    def share(self, name: str, array: Any) -> Any:
        if not isinstance(array, np.ndarray) or not array.flags.writeable:
            raise TypeError(f"the state {name!r} is no array that can be changed")
        return array

    def finfo(self, dtype: str) -> Any:
        return np.finfo(_numpy_dtype(dtype))

    def contiguous(self, array: Any) -> Any:
        return np.asarray(array, order="C")

    def like(self, array: Any, data: bytearray) -> Any:
        return np.frombuffer(data, array.dtype).reshape(array.shape)

    def empty(self, dtype: str, shape: Sequence[int], strides: Sequence[int]) -> Any:
        memory = np.empty(shape, _numpy_dtype(dtype))
        byte_strides = [stride * memory.itemsize for stride in strides]
        return np.ndarray(shape, memory.dtype, memory, strides=byte_strides)


def _numpy_dtype(name: str) -> np.dtype[Any]:
    if name.startswith(BEYOND_NUMPY):
        raise TypeError(f"NumPy has no {name}; pass PyTorch tensors")
    return np.dtype(name)
