"""Keeps PyTorch's tracer from replacing operators by definitions that are not eager's.

While it traces, PyTorch dispatches to kernels that are written in Python, and those are
beyond the reach of a table of decompositions. So they are exchanged for the time being,
as `torch.export` also does.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch._C import DispatchKey
from torch._decomp.decompositions import upsample_compute_output_size
from torch._ops import OpOverload
from torch._prims_common import suggest_memory_format

from ferrite._torch import recurrences
from ferrite._torch.definitions import interpolation
from ferrite._torch.nodes import overload

_Kernels: TypeAlias = Mapping[DispatchKey, Callable[..., Any]]

_EXPANDING = (DispatchKey.Autograd, DispatchKey.CompositeImplicitAutograd)
_KEPT_WHOLE = (*interpolation.FORWARD, "aten.hardshrink", "aten.softshrink")


def _interpolate(
    op: OpOverload, x: Tensor, size: Sequence[int] | None, *settings: Any
) -> Tensor:
    *align_corners, scales = settings
    size = upsample_compute_output_size(x.shape, size, scales)  # type: ignore[no-untyped-call]
    result: Tensor = op(x, size, *align_corners, *(scales or ()))
    # For a GPU and few channels, the traced result would lose eager's layout.
    return result.contiguous(memory_format=suggest_memory_format(x))


def _empty_gradient(
    grad: Tensor, size: Sequence[int], shape: Sequence[int], *_: object
) -> Tensor:
    layout = suggest_memory_format(grad)
    return torch.empty(shape, dtype=grad.dtype, device="meta", memory_format=layout)


def _one_hot(x: Tensor, num_classes: int = -1) -> Tensor:
    """Looks each class up, so that one out of range fails the call."""
    if x.dtype != torch.int64:
        raise RuntimeError(f"one_hot takes torch.int64, not {x.dtype}")
    count = x.max().item() + 1 if num_classes == -1 else num_classes
    classes = torch.arange(count, device=x.device)
    found = classes.index_select(0, x.reshape(-1)).view(*x.shape, 1)
    return (found == classes).long()


# Operators that are traced as others, and how.
COMPOSITES: Mapping[OpOverload, Callable[..., Any]] = {
    overload("aten.one_hot"): _one_hot,
    **recurrences.COMPOSITES,
    **{
        overload(name, "vec"): partial(_interpolate, overload(name))
        for name in interpolation.FORWARD
    },
}


def as_in_eager() -> AbstractContextManager[None]:
    kernels = _as_kernels(COMPOSITES)
    kernels |= {overload(name): {} for name in _KEPT_WHOLE}
    for name in interpolation.FORWARD:
        # PyTorch's own take no symbolic sizes.
        kernels[overload(f"{name}_backward")] = {DispatchKey.Meta: _empty_gradient}
    return _installed(kernels)


def with_loops() -> AbstractContextManager[None]:
    """Lets a recurrent layer take a sequence of symbolic length."""
    return _installed(_as_kernels(recurrences.COMPOSITES))


def _as_kernels(
    composites: Mapping[OpOverload, Callable[..., Any]],
) -> dict[OpOverload, _Kernels]:
    key = DispatchKey.CompositeImplicitAutograd
    return {op: {key: definition} for op, definition in composites.items()}


@contextmanager
def _installed(kernels: Mapping[OpOverload, _Kernels]) -> Iterator[None]:
    with ExitStack() as stack:
        for op, own in kernels.items():
            stack.callback(_install, op, dict(op.py_kernels))
            kept = {k: f for k, f in op.py_kernels.items() if k not in _EXPANDING}
            _install(op, {**kept, **own})
        yield


def _install(op: OpOverload, kernels: _Kernels) -> None:
    op.py_kernels.clear()
    op.py_kernels.update(kernels)
    op._dispatch_cache.clear()
