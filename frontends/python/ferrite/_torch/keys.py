"""Gives each random operation a key, which PyTorch's generator draws at each call.

So `torch.manual_seed` repeats a run, though its values are not those of eager.
"""

from collections import defaultdict
from collections.abc import Iterator

import torch
from torch import Tensor, fx
from torch.utils._pytree import tree_leaves

from ferrite._torch.forced import ForcedOperators
from ferrite._torch.nodes import operator_name
from ferrite._torch.rules import randoms

# In a node's `meta`: that it draws the keys; and the node of its own key.
DRAWS_KEYS = "ferrite_draws_keys"
KEY = "ferrite_key"

_KEY_RANGE = (-(2**63), 2**63 - 1)


def add_keys(graph: fx.Graph, forced: ForcedOperators) -> None:
    """Adds one draw for each device, ahead of all that the graph computes."""
    users: dict[torch.device, list[fx.Node]] = defaultdict(list)
    for node in draws(graph, forced):
        users[_result(node).device].append(node)
    first = next(node for node in graph.nodes if node.op != "placeholder")
    for device, nodes in users.items():
        draw = torch.ops.aten.randint.low
        arguments = (*_KEY_RANGE, [len(nodes)])
        with graph.inserting_before(first):
            keys = graph.call_function(draw, arguments, {"device": device})
            keys.meta[DRAWS_KEYS] = True
            keys.meta["val"] = _result(nodes[0]).new_empty(
                len(nodes), dtype=torch.int64
            )
            for position, node in enumerate(nodes):
                key = graph.call_function(
                    torch.ops.aten.select.int, (keys, 0, position)
                )
                key.meta["val"] = keys.meta["val"][position]
                node.meta[KEY] = key


def draws(graph: fx.Graph, forced: ForcedOperators) -> Iterator[fx.Node]:
    """The random operations that Ferrite computes."""
    for node in graph.nodes:
        is_random = operator_name(node) in randoms.RULES
        if is_random and not forced.covers(node) and _uses_default(node):
            yield node


def why_keyless(node: fx.Node, runs_here: bool) -> str:
    """Says why a random operation was given no key."""
    if not runs_here:
        return "it draws random numbers; if that is dropout, call eval() on the model"
    if _uses_default(node):
        return "it draws random numbers within a branch or a loop"
    return "it has a generator of its own, or is complex"


def _result(node: fx.Node) -> Tensor:
    result: Tensor = tree_leaves(node.meta["val"])[0]
    return result


def _uses_default(node: fx.Node) -> bool:
    """Whether it draws real numbers from the default generator."""
    return "generator" not in node.kwargs and not _result(node).is_complex()
