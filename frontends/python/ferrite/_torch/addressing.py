"""Finds where `as_strided` could tell a tensor's storage from its elements."""

import operator

from torch import Tensor, fx
from torch.fx.experimental.symbolic_shapes import guard_or_false

from ferrite._torch.nodes import fake, is_view, operator_name


def addressed_by_strides(graph: fx.Graph) -> set[fx.Node]:
    """The nodes whose storage, or a copy of it, `as_strided` may address."""
    found: set[fx.Node] = set()
    for node in reversed(graph.nodes):
        if _addresses(node) or (node in found and _passes_storage_on(node)):
            found.update(node.all_input_nodes[:1])
    return found


def depend_on_copied_storage(graph: fx.Graph) -> set[fx.Node]:
    """The copies of more than a tensor's elements, and what addresses those copies.

    Only PyTorch's kernels make such a copy, and its traced offset is not its real one.
    """
    addressed = addressed_by_strides(graph)
    found: set[fx.Node] = set()
    for node in graph.nodes:
        if _addresses(node) or (node in addressed and _passes_storage_on(node)):
            source = node.all_input_nodes[0]
            is_read = node in addressed and _copies_storage(node)
            if source in found or (is_read and not _fills_storage(fake(source))):
                found.add(node)
    return found


def _addresses(node: fx.Node) -> bool:
    return operator_name(node).startswith(("aten.as_strided", "prims.as_strided"))


def _copies_storage(node: fx.Node) -> bool:
    name = operator_name(node)
    return name == "aten.copy" or name.endswith("_scatter")


def _passes_storage_on(node: fx.Node) -> bool:
    return is_view(node) or node.target is operator.getitem or _copies_storage(node)


def _fills_storage(x: Tensor) -> bool:
    return guard_or_false(x.untyped_storage().nbytes() == x.numel() * x.itemsize)
