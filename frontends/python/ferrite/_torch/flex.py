"""Says `flex_attention` in Ferrite's terms: as attention that is written out.

The user's functions of one score are applied to all scores at once, and the scheduler
finds the pattern.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import torch
from torch import Tensor

from ferrite._torch.block_masks import whole_mask
from ferrite._torch.precision import widened
from ferrite._torch.terms import Term, call, call_many

# Gives the term for what a function makes of these arguments.
Trace: TypeAlias = Callable[[Callable[..., Tensor], Sequence[Any]], Term]

NAME = "flex_attention"


def translate_flex(
    args: Sequence[Any], known: dict[Tensor, Term], trace: Trace
) -> Sequence[Term]:
    """Returns the result, and the log-sum and maximum of the scores in base 2."""
    q, k, v, modify, block_mask, scale, _, modify_takes, mask_takes = args
    wide = widened(q.dtype)

    def per_query_head(x: Tensor) -> Term:
        count = q.shape[1] // x.shape[1]
        return call("repeat_interleave", known[x], count=count, axis=1)

    products = q.new_empty((*q.shape[:3], k.shape[2]), dtype=wide)
    keys = call("transpose", per_query_head(k))
    known[products] = call("matmul", known[q], keys, dtype=wide)

    def one_score(mask: Callable[..., Tensor], score: Tensor, *at: Tensor) -> Tensor:
        changed = modify(score, *at, *modify_takes).to(wide)
        return torch.where(mask(*at, *mask_takes), changed, -math.inf)

    def all_scores(products: Tensor) -> Tensor:
        function: Callable[..., Tensor] = partial(one_score, whole_mask(block_mask))
        for axis in reversed(range(4)):
            own = [0 if other == axis else None for other in range(4)]
            function = torch.vmap(function, in_dims=(0, *own))
        positions = (torch.arange(n, device=q.device) for n in products.shape)
        return function(products * scale, *positions)

    scores = trace(all_scores, [products])
    result, *statistics = call_many("attend", 3, scores, per_query_head(v))
    return result, *(call("div", x, math.log(2)) for x in statistics)
