"""What an ATen graph says of its memory traffic, before the scheduler has seen it.

An *anchor* is a product, a convolution, attention, or code that Ferrite does not know.
Its operands lie in memory, and other work fuses around it.
"""

import torch
from torch import Tensor, fx
from torch._functorch.partitioners import _size_of
from torch._ops import HigherOrderOperator, OpOverload

from ferrite._torch.nodes import fake, operator_name

_PRODUCTS = frozenset(
    f"aten.{name}"
    for name in """
    mm addmm bmm baddbmm _int_mm _scaled_mm _grouped_mm convolution convolution_backward
    """.split()  # noqa: SIM905
)
_CHEAP = frozenset(
    f"aten.{name}"
    for name in """
    _to_copy arange constant_pad_nd full gelu masked_fill ones scalar_tensor silu where
    zeros
    """.split()  # noqa: SIM905
)
ATTENTION = "aten._scaled_dot_product_", "ferrite.attention"


def is_anchor(node: fx.Node) -> bool:
    if not isinstance(node.target, OpOverload):
        return isinstance(node.target, HigherOrderOperator)
    name = operator_name(node)
    is_known = node.target.namespace in ("aten", "prims")
    return name in _PRODUCTS or name.startswith(ATTENTION) or not is_known


def is_cheap(node: fx.Node) -> bool:
    """Whether it is pointwise work that gives the same when it is repeated."""
    if not isinstance(node.target, OpOverload) or not isinstance(fake(node), Tensor):
        return False
    tags = node.target.tags
    operands = (fake(x) for x in node.all_input_nodes)
    return (
        (torch.Tag.pointwise in tags or operator_name(node) in _CHEAP)
        and torch.Tag.nondeterministic_seeded not in tags
        and not node.target._schema.is_mutable
        and not is_anchor(node)
        and all(
            x.device == fake(node).device for x in operands if isinstance(x, Tensor)
        )
    )


def byte_count(node: fx.Node) -> int:
    """At the sizes of this trace; 0 for all but a single tensor."""
    return _size_of(node) if isinstance(fake(node), Tensor) else 0
