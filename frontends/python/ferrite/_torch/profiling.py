"""Shows calls in `torch.profiler`, and as NVTX ranges under its `emit_nvtx`."""

from collections.abc import Callable
from typing import Any, TypeVar

from torch._C._profiler import _RecordFunctionFast
from torch.autograd import profiler

_Result = TypeVar("_Result")


def profiled(name: str, function: Callable[..., _Result]) -> Callable[..., _Result]:
    label = f"ferrite::{name}"

    def run(*args: Any) -> _Result:
        if not profiler._is_profiler_enabled:
            return function(*args)
        with _RecordFunctionFast(label):
            return function(*args)

    return run
