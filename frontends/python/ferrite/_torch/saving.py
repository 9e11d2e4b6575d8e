"""Chooses what the forward pass saves, and what the backward pass computes again.

The choice is a minimum cut between the two passes, with costs in bytes of traffic.
Pointwise work is free to repeat where it fuses into its user, but not where an anchor
needs its result in memory.
"""

import math
import operator
from collections.abc import Iterable, Iterator

import networkx as nx  # type: ignore[import-untyped]
from torch import Tensor, fx
from torch._ops import OpOverload
from torch.utils._pytree import arg_tree_leaves
from torch.utils.checkpoint import CheckpointPolicy

from ferrite._torch.mutations import changes_input
from ferrite._torch.nodes import fake, is_view, name_arguments, operator_name
from ferrite._torch.traffic import ATTENTION, byte_count, is_anchor, is_cheap

# The traffic that it is worth to hold one byte less between the passes. A GPU's price
# is enough to repeat an activation function for the product after it, but not a cast.
_PRICE_ON_GPU = 2.5
_PRICE_ON_CPU = 0.5


def mark_saved(joint: fx.Graph, forward_outputs: int) -> None:
    """Marks the nodes as a checkpoint would, for PyTorch's partitioner to follow."""
    results = arg_tree_leaves(*joint.output_node().args)[:forward_outputs]
    costs = _Costs(joint, [x for x in results if isinstance(x, fx.Node)])
    repeated = _minimum_cut(costs)
    stack, seen = list(costs.wanted), set(costs.wanted)
    while stack:
        if (node := stack.pop()) in repeated:
            node.meta["recompute"] = CheckpointPolicy.PREFER_RECOMPUTE
            stack += (x for x in node.all_input_nodes if x not in seen)
            seen.update(node.all_input_nodes)
        elif byte_count(node) > 0:
            node.meta["recompute"] = CheckpointPolicy.MUST_SAVE


class _Costs:
    """What it takes to save each value of the forward pass, and to repeat it."""

    def __init__(self, joint: fx.Graph, results: Iterable[fx.Node]) -> None:
        changes = [node for node in joint.nodes if changes_input(node)]
        self._results = set(results)
        self._changed = {node.all_input_nodes[0] for node in changes}
        # It also keeps what a custom function computes only in order to save it.
        self._forward = self._results.union(
            node
            for node in joint.nodes
            if node.meta.get("partitioner_tag") == "is_forward"
            and not changes_input(node)
        )
        for node in reversed(joint.nodes):
            if node in self._forward:
                self._forward.update(node.all_input_nodes)
        self.nodes = [node for node in joint.nodes if node in self._forward]
        # What the backward pass reads.
        self.wanted = [
            node
            for node in self.nodes
            if any(self._is_backward(user) for user in node.users)
        ]
        self._depths: dict[fx.Node, int] = {}  # the most anchors on a path to each
        self._sources: dict[fx.Node, int] = {}  # the most bytes that its recipe reads
        self.repeatable: set[fx.Node] = set()
        for node in self.nodes:
            operands = node.all_input_nodes
            depth = max((self._depths[x] for x in operands), default=0)
            self._depths[node] = depth + is_anchor(node)
            self._sources[node] = byte_count(node)
            if self._may_repeat(node):
                self.repeatable.add(node)
                self._sources[node] = max(
                    map(self._sources.__getitem__, operands), default=0
                )

    def of_saving(self, node: fx.Node) -> float:
        if node in self.repeatable and _is_alias(node):
            return math.inf
        if node.op == "placeholder" or not isinstance(fake(node), Tensor):
            return byte_count(node)
        is_stored = any(
            view in self._results or self._feeds_anchor(view, backward=False)
            for view in _with_aliases(node)
        )
        price = _PRICE_ON_CPU if fake(node).is_cpu else _PRICE_ON_GPU
        return round(byte_count(node) * (price + (1 if is_stored else 2)))

    def of_repeating(self, node: fx.Node) -> float:
        if node not in self.repeatable:
            return math.inf
        is_stored = not _is_alias(node) and any(
            self._feeds_anchor(view, backward=True) for view in _with_aliases(node)
        )
        return self._sources[node] + 2 * byte_count(node) if is_stored else 0

    def _is_backward(self, node: fx.Node) -> bool:
        return (
            node not in self._forward
            and node.op != "output"
            and not changes_input(node)
        )

    def _feeds_anchor(self, node: fx.Node, *, backward: bool) -> bool:
        return any(
            is_anchor(user) and not _is_mask(node, user)
            for user in node.users
            if self._is_backward(user) == backward
        )

    def _may_repeat(self, node: fx.Node) -> bool:
        operands = node.all_input_nodes
        if not self._changed.isdisjoint(operands):
            self._changed.update([node] if _is_alias(node) else [])
            return False
        if node.target is operator.getitem:
            return operands[0] in self.repeatable
        if is_view(node):
            return True
        # A residual sum, if repeated, would read the results of all earlier layers.
        return is_cheap(node) and not any(
            self._depths[x] < self._depths[node] and _has_shape_of(x, node)
            for x in operands
        )


def _minimum_cut(costs: _Costs) -> set[fx.Node]:
    """The nodes on the backward pass's side. Each is an edge, which saving cuts."""
    network = nx.DiGraph()
    network.add_nodes_from(("forward", "backward"))

    def connect(start: object, end: object, capacity: float = math.inf) -> None:
        network.add_edge(start, end, capacity=capacity)

    for node in costs.nodes:
        connect("forward", (node, "operands"), costs.of_repeating(node))
        connect((node, "operands"), node, costs.of_saving(node))
        for operand in node.all_input_nodes if node in costs.repeatable else ():
            connect(operand, (node, "operands"))
    for node in costs.wanted:
        connect(node, "backward")
    _, (_, backward) = nx.minimum_cut(network, "forward", "backward")
    return {node for node in costs.repeatable if (node, "operands") in backward}


def _is_alias(node: fx.Node) -> bool:
    is_part = node.target is operator.getitem
    return is_view(node.all_input_nodes[0] if is_part else node)


def _with_aliases(node: fx.Node) -> Iterator[fx.Node]:
    stack = [node]
    while stack:
        yield (node := stack.pop())
        stack += filter(_is_alias, node.users)


def _has_shape_of(x: fx.Node, node: fx.Node) -> bool:
    if not isinstance(fake(x), Tensor):
        return False
    return bool(
        byte_count(x) * fake(node).itemsize == byte_count(node) * fake(x).itemsize
    )


def _is_mask(node: fx.Node, anchor: fx.Node) -> bool:
    """Attention computes its mask for itself."""
    if not operator_name(anchor).startswith(ATTENTION):
        return False
    assert isinstance(anchor.target, OpOverload)
    given = name_arguments(anchor.target, anchor.args) | dict(anchor.kwargs)
    return any(given.get(name) is node for name in ("attn_bias", "attn_mask", "bias"))
