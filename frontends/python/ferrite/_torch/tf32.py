"""Lets a GPU's products and convolutions use TF32 where PyTorch's switches do."""

from typing import Any

import torch
from torch import Tensor, fx
from torch._dynamo.guards import install_guard
from torch._dynamo.source import GlobalStateSource
from torch._guards import Guard, TracingContext
from torch.utils._pytree import tree_leaves

from ferrite._torch.nodes import fake, operator_name

# In a node's `meta`. Its rule then gets `reduced_precision=True`.
ALLOWED = "ferrite_allows_tf32"

_PRODUCTS = frozenset(f"aten.{name}" for name in ("mm", "bmm", "addmm", "baddbmm"))
_CONVOLUTIONS = frozenset(("aten.convolution", "aten.convolution_backward"))


def allowed_operators() -> frozenset[str]:
    backends: Any = torch.backends
    allowed: frozenset[str] = frozenset()
    if backends.cuda.matmul.fp32_precision == "tf32":
        allowed |= _PRODUCTS
    if backends.cudnn.conv.fp32_precision == "tf32":
        allowed |= _CONVOLUTIONS
    return allowed


def mark(module: fx.GraphModule, allowed: frozenset[str]) -> None:
    for node in _candidates(module):
        if operator_name(node) in allowed:
            node.meta[ALLOWED] = True


def convolves_f32(module: fx.GraphModule) -> bool:
    return any(operator_name(node) in _CONVOLUTIONS for node in _candidates(module))


def guard_switches(allowed: frozenset[str]) -> None:
    """Dynamo would not notice that the switch for convolutions has moved."""

    def add(builder: Any, _: Guard) -> None:
        code = ["___allows_the_same_tf32()"]
        helpers = {"___allows_the_same_tf32": lambda: allowed_operators() == allowed}
        builder.add_python_lambda_leaf_guard_to_root(code, code, helpers)

    if TracingContext.try_get() is not None:
        install_guard(GlobalStateSource().make_guard(add))


def _candidates(module: fx.GraphModule) -> list[fx.Node]:
    parts = (x for x in module.modules() if isinstance(x, fx.GraphModule))
    return [
        node
        for part in parts
        for node in part.graph.nodes
        if operator_name(node) in _PRODUCTS | _CONVOLUTIONS
        and any(map(_is_f32_on_gpu, tree_leaves(fake(node))))
    ]


def _is_f32_on_gpu(x: object) -> bool:
    return isinstance(x, Tensor) and x.is_cuda and x.dtype == torch.float32
