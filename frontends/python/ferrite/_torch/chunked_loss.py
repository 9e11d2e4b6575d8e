"""Runs a linear layer into cross entropy in chunks of rows, if its logits are large.

Each chunk finds its share of the gradients as well, while its logits are at hand. So
nothing is multiplied twice, and the backward pass only scales what was saved.
"""

import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, fx
from torch._subclasses import FakeTensor
from torch.fx.operator_schemas import normalize_function

LEAST_BYTES = 1 << 30  # of the logits
_MOST_CHUNKS = 8
# Each chunk leaves a gradient of the weights, so it must have this many rows for each
# of their columns.
_LEAST_ROWS_PER_FEATURE = 2

_PRODUCTS = operator.matmul, torch.matmul
_RESHAPES = ("view", "reshape", "flatten", "contiguous")


def chunk_losses(module: fx.GraphModule) -> None:
    """Takes Dynamo's graph."""
    for loss in module.graph.find_nodes(op="call_function", target=F.cross_entropy):
        given = normalize_function(
            F.cross_entropy,
            loss.args,
            dict(loss.kwargs),
            normalize_to_only_use_kwargs=True,
        )
        if given is None or not (chain := _chain(given.kwargs["input"], loss)):
            continue
        product, settings = chain[-1], given.kwargs
        if not _is_plain(settings) or (count := _count_chunks(product, chain[0])) < 2:
            continue
        x, weight, bias = (*product.args, None)[:3]
        loss.target, loss.kwargs = (
            _chunked_loss,
            {
                "is_linear": product.target is F.linear,
                "dtypes": (_example(product).dtype, _example(loss).dtype),
                "count": count,
                "ignore_index": settings["ignore_index"],
                "is_mean": settings["reduction"] == "mean",
            },
        )
        loss.args = x, weight, bias, settings["target"]
        for node in chain:
            module.graph.erase_node(node)
        module.recompile()


def _example(node: Any) -> Any:
    return node.meta.get("example_value")


def _is_reshape(node: fx.Node) -> bool:
    return node.op == "call_method" and node.target in _RESHAPES


def _chain(logits: fx.Node, loss: fx.Node) -> list[fx.Node]:
    """From the logits back to their product, if nothing else sees or disturbs those."""
    chain = [logits]
    while _is_reshape(chain[-1]) or chain[-1].target == "float":
        chain.append(chain[-1].all_input_nodes[0])
    product = chain[-1]
    if product.target not in (F.linear, *_PRODUCTS) or product.kwargs:
        return []
    between = (n for n in loss.graph.nodes if product < n < loss and n not in chain)
    is_quiet = all(_is_reshape(n) or n.target is operator.getitem for n in between)
    return chain if is_quiet and all(len(n.users) == 1 for n in chain) else []


def _is_plain(settings: dict[str, Any]) -> bool:
    return (
        all(settings[name] is None for name in ("weight", "size_average", "reduce"))
        and settings["reduction"] in ("mean", "sum")
        and settings["label_smoothing"] == 0
        and _example(settings["target"]).dtype == torch.int64
    )


def _count_chunks(product: fx.Node, logits: fx.Node) -> int:
    x, weight = map(_example, product.args[:2])
    result, rows = _example(product), _example(logits)
    if (
        not all(
            type(_example(n)) is FakeTensor for n in (product, *product.all_input_nodes)
        )
        or product.graph.find_nodes(
            op="call_function", target=torch._C._enter_dual_level
        )
        or not all(isinstance(n, int) for n in (*x.shape, *result.shape))
        # Without its loss scale, a gradient in float16 would underflow.
        or result.dtype not in (torch.bfloat16, torch.float32)
        or (weight.ndim, rows.ndim) != (2, 2)
        or any(_example(bias).ndim != 1 for bias in product.args[2:] if bias)
        or rows.shape[1] != result.shape[-1]
        or result.nbytes < LEAST_BYTES
    ):
        return 0
    most: int = rows.shape[0] // max(_LEAST_ROWS_PER_FEATURE * x.shape[-1], 1)
    return min(most, _MOST_CHUNKS)


def _chunked_loss(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    target: Tensor,
    *,
    is_linear: bool,
    dtypes: Sequence[torch.dtype],
    count: int,
    ignore_index: int,
    is_mean: bool,
) -> Tensor:
    narrow, result = dtypes
    operands = x.flatten(0, -2), weight if is_linear else weight.t(), bias
    narrowed = (None if t is None else t.to(narrow) for t in operands)
    with torch.autocast(x.device.type, enabled=False):
        total: Tensor = _SummedLoss.apply(*narrowed, target, ignore_index, count)  # type: ignore[no-untyped-call]
        return (total / (target != ignore_index).sum() if is_mean else total).to(result)


class _SummedLoss(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        target: Tensor,
        ignore_index: int,
        count: int,
    ) -> Tensor:
        classes = torch.arange(len(weight), device=x.device)
        losses, of_x, of_weight, of_bias = [], [], [], []
        for rows, labels in zip(x.chunk(count), target.chunk(count), strict=True):
            logs = F.linear(rows, weight, bias).float().log_softmax(1)
            losses.append(
                F.nll_loss(logs, labels, ignore_index=ignore_index, reduction="sum")
            )
            excess = logs.exp() - (classes == labels[:, None]).float()
            of_logits = excess.where(labels[:, None] != ignore_index, 0).to(x.dtype)
            of_x.append(of_logits @ weight)
            of_weight.append((of_logits.t() @ rows).float())
            of_bias.append(of_logits.sum(0, dtype=torch.float32))
        sums = (
            reduce(operator.add, parts).to(x.dtype) for parts in (of_weight, of_bias)
        )
        ctx.save_for_backward(torch.cat(of_x), *sums)
        return reduce(operator.add, losses)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        pairs = zip(ctx.saved_tensors, ctx.needs_input_grad, strict=False)
        scaled = (
            (x.float() * grads[0]).to(x.dtype) if is_needed else None
            for x, is_needed in pairs
        )
        return *scaled, None, None, None
