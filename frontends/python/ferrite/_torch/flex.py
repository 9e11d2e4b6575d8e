"""Says `flex_attention` in Ferrite's terms: as attention that is written out.

The user's functions of one score are applied to all scores at once, and the scheduler
finds the pattern. As in eager PyTorch, a block mask acts through its function alone.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor

from ferrite._torch.terms import Term, call, call_many

# Gives the term for what a function makes of these arguments.
Trace: TypeAlias = Callable[[Callable[..., Tensor], Sequence[Any]], Term]

NAME = "flex_attention"


def translate_flex(
    args: Sequence[Any], known: dict[Tensor, Term], trace: Trace
) -> Sequence[Term]:
    """Returns the result, and the log-sum and maximum of the scores in base 2."""
    q, k, v, modify, block_mask, scale, _, modify_takes, mask_takes = args
    wide = torch.promote_types(q.dtype, torch.float32)

    def per_query_head(x: Tensor) -> Term:
        batch, heads, *matrix = x.shape
        grouped = [batch, heads, q.shape[1] // heads, *matrix]
        repeated = call("expand", call("unsqueeze", known[x], axis=2), shape=grouped)
        return call("reshape", repeated, shape=[batch, q.shape[1], *matrix])

    products = q.new_empty((*q.shape[:3], k.shape[2]), dtype=wide)
    keys = call("transpose", per_query_head(k))
    known[products] = call("matmul", known[q], keys, dtype=wide)

    def one_score(score: Tensor, *position: Tensor) -> Tensor:
        changed = modify(score, *position, *modify_takes).to(wide)
        return torch.where(block_mask[-1](*position, *mask_takes), changed, -math.inf)

    def all_scores(products: Tensor) -> Tensor:
        function: Callable[..., Tensor] = one_score
        for axis in reversed(range(4)):
            own = [0 if other == axis else None for other in range(4)]
            function = torch.vmap(function, in_dims=(0, *own))
        positions = (torch.arange(n, device=q.device) for n in products.shape)
        return function(products * scale, *positions)

    scores = trace(all_scores, [products])
    greatest, total = call_many("reduce_softmax", 2, scores, axes=[3])
    powers = call("exp", call("sub", scores, greatest))
    weights = call("cast", call("mul", powers, call("div", 1, total)), dtype=q.dtype)
    is_blind = call("eq", greatest, -math.inf)
    # The product comes first, as the pattern allows no earlier use of `greatest`.
    result = call(
        "masked_fill", call("matmul", weights, per_query_head(v)), is_blind, 0
    )
    log_sum = call(
        "where", is_blind, greatest, call("add", greatest, call("log", total))
    )
    return result, *(
        call("squeeze", call("div", x, math.log(2)), axis=3)
        for x in (log_sum, greatest)
    )
