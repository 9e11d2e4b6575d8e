"""Says `flex_attention` and its gradients in Ferrite's terms, written out.

The user's functions of one score are applied to all scores at once, and the scheduler
finds the pattern.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import torch
from torch import Tensor

from ferrite._errors import Unsupported
from ferrite._torch.block_masks import whole_mask
from ferrite._torch.precision import widened
from ferrite._torch.terms import UNUSED, Term, call, call_many

# Gives the term for what a function makes of these arguments.
Trace: TypeAlias = Callable[[Callable[..., Tensor], Sequence[Any]], Term]


def _for_each_score(function: Callable[..., Tensor], *tensors: Tensor) -> Tensor:
    """`function` takes an element of each tensor, and then its four coordinates."""
    for axis in reversed(range(4)):
        own = [0 if other == axis else None for other in range(4)]
        function = torch.vmap(function, in_dims=(*[0] * len(tensors), *own))
    first = tensors[0]
    return function(
        *tensors, *(torch.arange(n, device=first.device) for n in first.shape)
    )


def _per_query_head(term: Term, x: Tensor, q: Tensor) -> Term:
    return call("repeat_interleave", term, count=q.shape[1] // x.shape[1], axis=1)


def _forward(
    args: Sequence[Any], known: dict[Tensor, Term], trace: Trace
) -> Sequence[Term]:
    """Returns the result, and the log-sum and maximum of the scores in base 2."""
    q, k, v, modify, block_mask, scale, _, modify_takes, mask_takes = args
    wide = widened(q.dtype)
    products = q.new_empty((*q.shape[:3], k.shape[2]), dtype=wide)
    keys = call("transpose", _per_query_head(known[k], k, q))
    known[products] = call("matmul", known[q], keys, dtype=wide)

    def one_score(mask: Callable[..., Tensor], score: Tensor, *at: Tensor) -> Tensor:
        changed = modify(score, *at, *modify_takes).to(wide)
        return torch.where(mask(*at, *mask_takes), changed, -math.inf)

    def all_scores(products: Tensor) -> Tensor:
        mask = whole_mask(block_mask)
        return _for_each_score(partial(one_score, mask), products * scale)

    scores = trace(all_scores, [products])
    values = _per_query_head(known[v], v, q)
    result, *statistics = call_many("attend", 3, scores, values)
    return result, *(call("div", x, math.log(2)) for x in statistics)


def _backward(
    args: Sequence[Any], known: dict[Tensor, Term], trace: Trace
) -> Sequence[Term]:
    """As `attention_backward` does, it computes the weights again from the log-sums."""
    q, k, v, result, log_sums, grad, of_log_sums, modify, joint, *rest = args
    block_mask, scale, _, modify_takes, mask_takes = rest
    if any(x is not None for x in joint.graph.output_node().args[0][5:]):
        raise Unsupported("a tensor that its `score_mod` captures needs a gradient")
    if grad is None:
        raise Unsupported("only its log-sums have a gradient")
    wide = widened(q.dtype)
    batch, heads, queries, _ = q.shape
    shape = batch, heads, queries, k.shape[2]

    def grouped(term: Term, columns: int) -> Term:
        """The queries of all heads that share their keys, as one matrix."""
        rows = heads // k.shape[1] * queries
        return call("reshape", term, shape=[batch, k.shape[1], rows, columns])

    def tensor_of(term: Term, shape: Sequence[int]) -> Tensor:
        tensor: Tensor = q.new_empty(shape, dtype=wide)
        known[tensor] = call("reshape", term, shape=shape)
        return tensor

    def products_of(rows: Tensor, keys: Tensor) -> Tensor:
        left = grouped(known[rows], rows.shape[3])
        right = call("transpose", known[keys])
        return tensor_of(call("matmul", left, right, dtype=wide), shape)

    def masked(one: Callable[..., Tensor], *tensors: Tensor) -> Tensor:
        mask = whole_mask(block_mask)

        def one_or_zero(*given: Tensor) -> Tensor:
            return torch.where(mask(*given[-4:], *mask_takes), one(*given), 0)

        return _for_each_score(one_or_zero, *tensors)

    def all_weights(products: Tensor, log_sums: Tensor) -> Tensor:
        def one(score: Tensor, shift: Tensor, *at: Tensor) -> Tensor:
            changed: Tensor = modify(score, *at, *modify_takes).to(wide)
            return (changed - shift).exp()

        shifts = torch.where(log_sums.isinf(), 0, log_sums * math.log(2))
        return masked(one, products * scale, shifts.unsqueeze(3).expand(shape))

    def all_pulls(products: Tensor, weights: Tensor, of_weights: Tensor) -> Tensor:
        def one(score: Tensor, of_changed: Tensor, *at: Tensor) -> Tensor:
            of_score: Tensor = joint(score, *at, of_changed, *modify_takes)[0]
            return of_score.to(wide)

        mean = (grad.to(wide) * result.to(wide)).sum(3)
        if of_log_sums is not None:
            mean = mean - of_log_sums / math.log(2)
        of_changed = weights * (of_weights - mean.unsqueeze(3))
        return masked(one, products * scale, of_changed)

    def of_shared(scores: Term, rows: Tensor, x: Tensor) -> Term:
        left = call("transpose", grouped(scores, shape[3]))
        sums = call("matmul", left, grouped(known[rows], rows.shape[3]), dtype=wide)
        return sums if x.shape[0] == batch else call("reduce_sum", sums, axes=[0])

    products = products_of(q, k)
    weights = tensor_of(trace(all_weights, [products, log_sums]), shape)
    pulls = trace(all_pulls, [products, weights, products_of(grad, v)])
    pulls = call("cast", pulls, dtype=q.dtype)
    of_q = call("matmul", pulls, _per_query_head(known[k], k, q), dtype=wide)
    gradients = (
        call("mul", of_q, scale),
        call("mul", of_shared(pulls, q, k), scale),
        of_shared(call("cast", known[weights], dtype=q.dtype), grad, v),
    )
    return *(call("cast", x, dtype=q.dtype) for x in gradients), UNUSED


RULES = {"flex_attention": _forward, "flex_attention_backward": _backward}
