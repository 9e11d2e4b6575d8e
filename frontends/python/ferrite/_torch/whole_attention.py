"""Keeps `scaled_dot_product_attention` in one piece where no gradient is wanted.

Where none of its own kernels fits the sizes or the strides, PyTorch would write it out
in float32, in a form that stores the scores.
"""

import math
from collections.abc import Container
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, fx
from torch._subclasses import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor
from torch.autograd import forward_ad

from ferrite._torch.rules import attention


def _by_pytorch(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    bias: Tensor | None,
    causal: bool,
    scale: float | None,
    grouped: bool,
) -> Tensor:
    return F.scaled_dot_product_attention(
        q, k, v, bias, 0, causal, scale=scale, enable_gqa=grouped
    )


whole_attention = torch.library.custom_op(
    attention.WHOLE.replace(".", "::"), _by_pytorch, mutates_args=()
)
whole_attention.register_fake(_by_pytorch)  # so that the result has eager's strides


def keep_attention_whole(module: fx.GraphModule, forced: Container[str]) -> None:
    nodes = module.graph.find_nodes(
        op="call_function", target=F.scaled_dot_product_attention
    )
    if nodes and not any(name in forced for name in attention.RULES):
        for node in nodes:
            node.target = _attention
        module.recompile()


def _needs_pytorch(x: Tensor) -> bool:
    wants_gradient = x.requires_grad and torch.is_grad_enabled()
    return wants_gradient or torch.is_autocast_enabled(x.device.type)


def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0,
    is_causal: bool = False,
    **others: Any,
) -> Tensor:
    tensors = [x for x in (query, key, value, attn_mask) if x is not None]
    scale = others.get("scale")
    # Added, as PyTorch does, so that a NaN shows unless the mask is causal. For cuDNN
    # it would add a finite number, behind which no block could be skipped.
    are_plain = all(type(x) in (FakeTensor, FunctionalTensor) for x in tensors)
    if are_plain and attn_mask is not None and attn_mask.dtype == torch.bool:
        zero = torch.zeros((), dtype=query.dtype, device=query.device)
        attn_mask = torch.where(attn_mask, zero, -math.inf)
    if (
        dropout_p != 0
        or isinstance(scale, torch.SymFloat)
        or not are_plain
        or any(map(_needs_pytorch, tensors))
        or torch._C._are_functorch_transforms_active()
        or forward_ad._current_level >= 0
    ):
        return F.scaled_dot_product_attention(
            query, key, value, attn_mask, dropout_p, is_causal, **others
        )
    grouped = others.get("enable_gqa", False)
    result: Tensor = whole_attention(
        query, key, value, attn_mask, bool(is_causal), scale, grouped
    )
    return result
