"""Questions about ATen's operators, and about a node of a graph of them."""

from collections.abc import Sequence
from typing import Any

import sympy
import torch
from torch import fx
from torch._ops import OpOverload

# Views that their schemas do not declare as such.
_UNSAFE_VIEWS = ("aten._unsafe_view", "aten.unsafe_split")


def operator_name(node: fx.Node) -> str:
    return str(getattr(node.target, "overloadpacket", node.target))


def overload(name: str, variant: str = "default") -> OpOverload:
    """Takes a name such as "aten.add"."""
    op: OpOverload = getattr(getattr(torch.ops.aten, name.partition(".")[2]), variant)
    return op


def name_arguments(op: OpOverload, args: Sequence[Any]) -> dict[str, Any]:
    return {p.name: x for p, x in zip(op._schema.arguments, args, strict=False)}


def fake(node: fx.Node) -> Any:
    """What the node gave when it was traced: fake tensors or symbolic numbers."""
    return node.meta.get("val")


def is_view(node: fx.Node) -> bool:
    return isinstance(node.target, OpOverload) and (
        node.target.is_view or operator_name(node) in _UNSAFE_VIEWS
    )


def list_assertions(graph: fx.Graph) -> list[sympy.Basic]:
    """The conditions on sizes that the graph checks."""
    claims = (
        fake(node.args[0])
        for node in graph.nodes
        if operator_name(node) == "aten._assert_scalar"
    )
    conditions = (x.node.expr for x in claims if isinstance(x, torch.SymBool))
    return [c for c in conditions if c is not sympy.true]
