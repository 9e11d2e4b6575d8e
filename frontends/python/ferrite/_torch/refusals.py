"""Finds the calls that PyTorch's tracer accepts but its kernels may refuse.

Such a call is left to PyTorch, which raises its own error where there is one.
"""

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.utils._pytree import tree_leaves

from ferrite._errors import Unsupported
from ferrite._torch.decompositions import Operation
from ferrite._torch.definitions import interpolation
from ferrite._torch.nodes import name_arguments
from ferrite._torch.precision import widened


def _operators(names: str) -> frozenset[str]:
    return frozenset(f"aten.{name}" for name in names.split())


_PRODUCTS = _operators(
    "_addmm_activation addbmm addmm addmv baddbmm bmm convolution dot mm mv vdot"
)
_LOSSES = _operators("nll_loss_forward nll_loss2d_forward")

# The operands that must have one type; none are named if that is all but the indices.
_ONE_TYPE: Mapping[str, tuple[str, ...]] = dict.fromkeys(
    _PRODUCTS
    | _operators(
        """_cdist_forward complex grid_sampler_2d grid_sampler_3d heaviside index_add
        index_copy index_reduce linalg_cross polar put"""
    ),
    (),
) | {
    **dict.fromkeys(_LOSSES, ("self", "weight")),
    "aten.binary_cross_entropy": ("self", "target"),
}

# These take parameters in the input's type, or all in float32 for a narrower input.
_NORMS = _operators(
    """_native_batch_norm_legit _native_batch_norm_legit_functional
    _native_batch_norm_legit_no_training native_group_norm native_layer_norm"""
)

_LONG, _LONG_OR_INT = (torch.int64,), (torch.int64, torch.int32)
# The operand that holds indices, and the types that it may have.
_INDICES: Mapping[str, tuple[str, tuple[torch.dtype, ...]]] = {
    **dict.fromkeys(_operators("index_copy index_fill put"), ("index", _LONG)),
    **dict.fromkeys(
        _operators("index_add index_reduce index_select"), ("index", _LONG_OR_INT)
    ),
    **dict.fromkeys(_LOSSES, ("target", (torch.int64, torch.uint8))),
    **dict.fromkeys(_operators("max_unpool2d max_unpool3d"), ("indices", _LONG)),
    "aten.embedding": ("indices", _LONG_OR_INT),
    "aten.index_put": ("indices", (*_LONG_OR_INT, torch.uint8, torch.bool)),
}

# These refuse operands that are all integers, or all bool.
_NO_INTEGERS = _LOSSES | _operators(
    """_adaptive_avg_pool2d _adaptive_avg_pool3d _log_softmax _safe_softmax _softmax
    adaptive_max_pool2d adaptive_max_pool3d binary_cross_entropy
    binary_cross_entropy_with_logits celu elu frac gelu glu grid_sampler_2d hardshrink
    hardsigmoid hardswish huber_loss hypot leaky_relu lerp log_sigmoid_forward logaddexp
    logaddexp2 logcumsumexp max_unpool2d max_unpool3d mish silu smooth_l1_loss
    soft_margin_loss softplus softshrink std var _prelu_kernel grid_sampler_3d"""
)
_NO_BOOL = _PRODUCTS | _operators(
    """abs argmax argmin ceil floor kthvalue max_pool2d_with_indices
    max_pool3d_with_indices median nanmedian relu round threshold topk trace trunc"""
)

# The numbers that must fit the result's type.
_FILLS: Mapping[str, tuple[str, ...]] = {
    **dict.fromkeys(
        _operators("constant_pad_nd fill index_fill masked_fill scatter threshold"),
        ("value",),
    ),
    **dict.fromkeys(_operators("full full_like new_full"), ("fill_value",)),
    **dict.fromkeys(_operators("clamp clamp_max clamp_min"), ("min", "max")),
    "aten.hardtanh": ("min_val", "max_val"),
}


def check_accepted(operation: Operation) -> None:
    """Raises Unsupported unless eager is sure to accept the types and the numbers."""
    name = operation.name
    given = {**name_arguments(operation.op, operation.args), **operation.kwargs}
    if name in _INDICES:
        operand, allowed = _INDICES[name]
        if wrong := _types(given.pop(operand)).difference(allowed):
            raise Unsupported(f"its {operand} may not be {_listed(wrong)}")
    if name in _ONE_TYPE:
        mixed = _types([given.get(key) for key in _ONE_TYPE[name] or given])
        if len(mixed) > 1:
            raise Unsupported(f"it mixes {_listed(mixed)}")
    if name in _NORMS:
        _check_norm(name, operation.args[0], _types(operation.args[1:]))
    if types := _types(given):
        _check_kind(name, types)
    for key in _FILLS.get(name, ()):
        if _overflows(given.get(key), _converted_to(operation)):
            raise Unsupported(f"{given[key]} does not fit {operation.result.dtype}")


def _types(values: Any) -> set[torch.dtype]:
    return {x.dtype for x in tree_leaves(values) if isinstance(x, Tensor)}


def _listed(types: set[torch.dtype]) -> str:
    return " and ".join(sorted(map(str, types)))


def _check_norm(name: str, x: Tensor, parameters: set[torch.dtype]) -> None:
    may_widen = x.itemsize == 2 and (x.is_cpu or "batch_norm" in name)
    if parameters - {x.dtype} and not (may_widen and parameters == {torch.float32}):
        raise Unsupported(f"it mixes {_listed({x.dtype, *parameters})}")


def _check_kind(name: str, types: set[torch.dtype]) -> None:
    if any(dtype.is_floating_point or dtype.is_complex for dtype in types):
        return
    if (
        name in _NO_INTEGERS
        or (name in _NO_BOOL and types == {torch.bool})
        or (name in interpolation.FORWARD and types != {torch.uint8})
    ):
        raise Unsupported(f"it does not take {_listed(types)}")


def _converted_to(operation: Operation) -> torch.dtype:
    """Some kernels take their number as a float32, if the result is narrower."""
    out: Tensor = operation.result
    if out.is_cuda:
        is_wide = operation.name.startswith(("aten.clamp", "aten.hardtanh"))
    else:
        is_fill = "full" in operation.name or operation.name == "aten.fill"
        is_wide = is_fill and statically_known_true(out.numel() == 1)
    if is_wide and out.is_floating_point():
        return widened(out.dtype)
    return out.dtype


def _overflows(number: object, dtype: torch.dtype) -> bool:
    if not isinstance(number, int | float) or dtype == torch.bool:
        return False
    if dtype.is_floating_point or dtype.is_complex:
        return math.isfinite(number) and abs(number) > torch.finfo(dtype).max
    limits = torch.iinfo(dtype)
    # A negative integer wraps into an unsigned type.
    wraps = isinstance(number, int) and not dtype.is_signed
    return not (-limits.max if wraps else limits.min) <= number <= limits.max
