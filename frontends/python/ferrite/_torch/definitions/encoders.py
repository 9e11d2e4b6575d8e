"""The fast paths of `nn.MultiheadAttention` and `nn.TransformerEncoderLayer`."""

import math
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ferrite._torch.whole_attention import whole_attention

_KEY_PADDING = 1  # the kind of mask that is [batch, keys]


def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    width: int,
    heads: int,
    weight: Tensor,
    bias: Tensor,
    out_weight: Tensor,
    out_bias: Tensor,
    mask: Tensor | None = None,
    need_weights: bool = True,
    averages: bool = True,
    mask_type: int | None = None,
) -> tuple[Tensor, Tensor]:
    q, k, v = (
        F.linear(x, w, b).view(*x.shape[:2], heads, width // heads).transpose(1, 2)
        for x, w, b in zip(
            (query, key, value), weight.chunk(3), bias.chunk(3), strict=True
        )
    )
    if mask is not None:
        if mask_type == _KEY_PADDING:
            mask = mask[:, None, None]
        # These kernels hide a score wherever a mask of floats is not 0.
        mask = torch.where(mask.bool(), -math.inf, q.new_zeros(()))
    if need_weights:
        scores = q @ k.mT / math.sqrt(width // heads)
        weights = (scores if mask is None else scores + mask).softmax(-1)
        mixed, weights = weights @ v, weights.mean(1) if averages else weights
    else:
        mixed, weights = (
            whole_attention(q, k, v, mask, False, None, False),
            q.new_empty(0),
        )
    return F.linear(mixed.transpose(1, 2).flatten(2), out_weight, out_bias), weights


def _encoder_layer(x: Tensor, width: int, heads: int, *arguments: Any) -> Tensor:
    projections, (use_gelu, norm_first, eps) = arguments[:4], arguments[4:7]
    norms, inner, outer = (
        (arguments[7:9], arguments[9:11]),
        arguments[11:13],
        arguments[13:15],
    )
    mask, mask_type = (*arguments[15:], None, None)[:2]

    def attend(x: Tensor) -> Tensor:
        settings = *projections, mask, False, False, mask_type
        return _attention(x, x, x, width, heads, *settings)[0]

    def feed_forward(x: Tensor) -> Tensor:
        hidden = F.linear(x, *inner)
        form = "tanh" if x.is_cuda else "none"  # as in eager
        hidden = F.gelu(hidden, approximate=form) if use_gelu else hidden.relu()
        return F.linear(hidden, *outer)

    for block, (weight, bias) in zip((attend, feed_forward), norms, strict=True):
        if norm_first:
            x = x + block(F.layer_norm(x, [width], weight, bias, eps))
        else:
            x = F.layer_norm(x + block(x), [width], weight, bias, eps)
    return x


DEFINITIONS: dict[str, Callable[..., Any]] = {
    "aten._native_multi_head_attention": _attention,
    "aten._transformer_encoder_layer_fwd": _encoder_layer,
}
