"""Questions about a node of an ATen graph."""

from typing import Any

from torch import fx
from torch._ops import OpOverload

# Views that their schemas do not declare as such.
_UNSAFE_VIEWS = ("aten._unsafe_view", "aten.unsafe_split")


def operator_name(node: fx.Node) -> str:
    return str(getattr(node.target, "overloadpacket", node.target))


def fake(node: fx.Node) -> Any:
    """What the node gave when it was traced: fake tensors or symbolic numbers."""
    return node.meta.get("val")


def is_view(node: fx.Node) -> bool:
    return isinstance(node.target, OpOverload) and (
        node.target.is_view or operator_name(node) in _UNSAFE_VIEWS
    )
