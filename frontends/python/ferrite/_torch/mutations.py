"""Lets a region write the new value of an input over the old one.

AOTAutograd makes the graph functional, and ends it with `copy_(input, new)` for each
input that the program changes. Where a region can take that over, an update costs
only what it writes. Any other such copy stays with PyTorch.
"""

from collections.abc import Iterable, Iterator
from itertools import combinations

from torch import Tensor, fx
from torch._ops import OpOverload
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.utils._pytree import tree_leaves

from ferrite._torch.nodes import fake, operator_name
from ferrite._torch.sizes import Sizes, byte_span, is_strided


def changes_input(node: fx.Node) -> bool:
    return (
        isinstance(node.target, OpOverload)
        and node.target._schema.is_mutable
        and any(n.op == "placeholder" for n in node.all_input_nodes[:1])
    )


def move_copies_last(graph: fx.Graph) -> None:
    """Otherwise each would cut a region in two."""
    changes = [node for node in graph.nodes if changes_input(node)]
    output = graph.output_node()
    if all(_is_copy(node) and node.users.keys() <= {output} for node in changes):
        for node in changes:
            output.prepend(node)


def find_updates(graph: fx.Graph, sizes: Sizes) -> set[fx.Node]:
    """The copies whose inputs a region could overwrite."""
    changes = [node for node in graph.nodes if changes_input(node)]
    if not changes or not all(map(_is_copy, changes)):
        return set()
    entangled = _entangled(graph.find_nodes(op="placeholder"))
    return {
        node
        for node in changes
        if len(node.all_input_nodes) == 2 and node.args[0] not in entangled
        if _can_replace(node, sizes)
    }


def storages(nodes: Iterable[fx.Node]) -> Iterator[int]:
    """Numbers that are equal for tensors that share their memory."""
    for x in tree_leaves([fake(node) for node in nodes]):
        if isinstance(x, Tensor) and is_strided(x):
            yield x.untyped_storage()._cdata


def _is_copy(node: fx.Node) -> bool:
    return operator_name(node) == "aten.copy_"


def _can_replace(copy: fx.Node, sizes: Sizes) -> bool:
    old, new = map(fake, copy.all_input_nodes)
    return (
        is_strided(old)
        and not (old.is_conj() or old.is_neg())
        and (old.dtype, old.device, old.ndim) == (new.dtype, new.device, new.ndim)
        and all(
            statically_known_true(a == b)
            for a, b in zip(old.shape, new.shape, strict=True)
        )
        and sizes.is_dense(old)
    )


def _entangled(inputs: Iterable[fx.Node]) -> set[fx.Node]:
    """Those whose bytes interleave with another's. Guards keep that as it is."""
    groups: dict[int, list[fx.Node]] = {}
    for node in inputs:
        for storage in storages([node]):
            groups.setdefault(storage, []).append(node)
    found = set()
    for group in groups.values():
        spans = (
            {node: byte_span(fake(node)) for node in group} if len(group) > 1 else {}
        )
        for (a, (a_start, a_end)), (b, (b_start, b_end)) in combinations(
            spans.items(), 2
        ):
            if not (
                statically_known_true(a_end <= b_start)
                or statically_known_true(b_end <= a_start)
            ):
                found |= {a, b}
    return found
