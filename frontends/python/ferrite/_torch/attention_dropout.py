"""Gives the GPU's fused attention a dropout that stores neither scores nor a mask.

Both passes must drop the same weights. So AOTAutograd replaces them together, while it
traces, and the forward pass hands on a *seed* for each query and for each key, in the
place of the kernel's own. Whether a weight is kept is a hash of its two seeds.
"""

import math
from collections.abc import Callable, Container
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload

from ferrite._torch.nodes import name_arguments, overload
from ferrite._torch.rules import attention

_SEEDS = ("philox_seed", "rng_state")


def decompositions(forced: Container[str]) -> dict[OpOverload, Callable[..., Any]]:
    table: dict[OpOverload, Callable[..., Any]] = {}
    for name in attention.CUDA_FORWARD:
        pair = {name: _forward, f"{name}_backward": _backward}
        if not any(member in forced for member in pair):
            for member, definition in pair.items():
                op = overload(member)
                table[op] = partial(definition, op)
    return table


def _for_each_query(x: Tensor, q: Tensor) -> Tensor:
    repeats = q.shape[1] // x.shape[1]
    return x.unsqueeze(2).expand(-1, -1, repeats, -1, -1).flatten(1, 2)


def _over_queries(grad: Tensor, x: Tensor) -> Tensor:
    return torch.unflatten(grad, 1, (x.shape[1], -1)).sum(2)


def _scale(q: Tensor, scale: float | None) -> float:
    return 1 / torch.sym_sqrt(q.shape[3]) if scale is None else scale


def _scores(
    q: Tensor, k: Tensor, bias: Tensor | None, causal: bool, scale: float | None
) -> Tensor:
    scores: Tensor = q.float() @ _for_each_query(k, q).float().mT * _scale(q, scale)
    if bias is not None:
        scores = scores + bias
    if causal:
        seen = scores.new_ones(scores.shape[2:], dtype=torch.bool).tril()
        scores = scores.where(seen, -math.inf)
    return scores


def gains(seeds: Tensor, queries: int, p: float) -> Tensor:
    """As in the rule, which has the same arithmetic."""
    pairs = seeds[..., :queries, None] ^ seeds[..., None, queries:]
    bits = pairs * attention.MIXERS[0]
    bits = (bits ^ (bits >> 15)) * attention.MIXERS[1]
    least, gain = attention.keeping(p)
    return (bits >= least) * gain


# These two definitions run only if PyTorch has to.
@torch.library.custom_op(attention.DROPPING.replace(".", "::"), mutates_args=())
def _attend(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    bias: Tensor | None,
    seeds: Tensor,
    p: float,
    causal: bool,
    scale: float | None,
) -> tuple[Tensor, Tensor]:
    scores = _scores(q, k, bias, causal, scale)
    log_sums = scores.logsumexp(3).nan_to_num(math.nan, math.inf, 0)
    weights = (scores - log_sums[..., None]).exp() * gains(seeds, q.shape[2], p)
    return weights.to(v.dtype) @ _for_each_query(v, q), log_sums


@torch.library.custom_op(
    f"{attention.DROPPING}_backward".replace(".", "::"), mutates_args=()
)
def _gradients(
    grad: Tensor,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    result: Tensor,
    log_sums: Tensor,
    bias: Tensor | None,
    seeds: Tensor,
    p: float,
    causal: bool,
    scale: float | None,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    factors = gains(seeds, q.shape[2], p)
    weights = (_scores(q, k, bias, causal, scale) - log_sums[..., None]).exp()
    of_weights = (grad @ _for_each_query(v, q).mT).float() * factors
    mean = (grad.float() * result).sum(3, keepdim=True)
    of_scores = weights * (of_weights - mean)
    pulls = (of_scores * _scale(q, scale)).to(q.dtype)
    return (
        pulls @ _for_each_query(k, q),
        _over_queries(pulls.mT @ q, k),
        _over_queries((weights * factors).to(v.dtype).mT @ grad, v),
        of_scores.contiguous(),
    )


@_attend.register_fake
def _(q: Tensor, k: Tensor, v: Tensor, *_: object) -> tuple[Tensor, Tensor]:
    rows = q.shape[:3]
    return q.new_empty(*rows, v.shape[3]), q.new_empty(rows, dtype=torch.float32)


@_gradients.register_fake
def _(grad: Tensor, q: Tensor, k: Tensor, v: Tensor, *_: object) -> tuple[Tensor, ...]:
    of_scores = q.new_empty(*q.shape[:3], k.shape[2], dtype=torch.float32)
    return *(x.new_empty(x.shape) for x in (q, k, v)), of_scores


def _laid_out(result: Tensor, op: OpOverload, q: Tensor) -> Tensor:
    """Gives the kernel's strides, on which the user's views may rely."""
    order = [0, 2, 1, 3]
    if "efficient" not in str(op):
        order = sorted(range(4), key=lambda axis: -q.stride()[axis])
    dense = result.permute(order).clone(memory_format=torch.contiguous_format)
    return dense.permute([order.index(axis) for axis in range(4)])


def _forward(op: OpOverload, *args: Any, scale: float | None = None) -> Any:
    given = name_arguments(op, args)
    q, k, v = args[:3]
    causal = given.get("is_causal", False)
    is_aligned = "attn_bias" in given or attention.is_square_or_full(q, k, causal)
    if not given.get("dropout_p") or given.get("return_debug_mask") or not is_aligned:
        return NotImplemented
    shape = *q.shape[:2], q.shape[2] + k.shape[2]
    seeds = torch.randint(-(2**31), 2**31, shape, dtype=torch.int32, device=q.device)
    result, log_sums = _attend(
        q, k, v, given.get("attn_bias"), seeds, given["dropout_p"], causal, scale
    )

    def stand_in(output: torch.Argument) -> object:
        if output.name in _SEEDS:
            return seeds
        return q.new_zeros(0) if isinstance(output.type, torch.TensorType) else 0

    return _laid_out(result, op, q), log_sums, *map(stand_in, op._schema.returns[2:])


def _backward(op: OpOverload, *args: Any, scale: float | None = None) -> Any:
    given = name_arguments(op, args)
    seeds = given["philox_seed"]
    if seeds.ndim != 3:  # The kernel made it.
        return NotImplemented
    saved = given["out"], given["logsumexp"], given.get("attn_bias"), seeds
    settings = given["dropout_p"], given.get("is_causal", False), scale
    *grads, of_scores = _gradients(*args[:4], *saved, *settings)
    if "grad_input_mask" not in given:
        return tuple(grads)
    if (bias := given["attn_bias"]) is None or not given["grad_input_mask"][3]:
        return *grads, None
    return *grads, of_scores.sum_to_size(bias.shape).to(bias.dtype)
