"""Decides what each region takes and gives."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from torch import fx

from ferrite._torch.mutations import storages
from ferrite._torch.partition import Stage
from ferrite._torch.printer import PrintedRegion, print_region
from ferrite._torch.sizes import Sizes
from ferrite._torch.translate import Role, Translation


def list_steps(
    stages: Sequence[Stage],
    translations: Mapping[fx.Node, Translation],
    sizes: Sizes,
    updates: Collection[fx.Node],
) -> list[fx.Node | PrintedRegion]:
    """Returns PyTorch's nodes and the regions, in the order in which they run.

    A region gives only what later steps read, so the steps are visited backwards.
    Where they read a view, it gives the viewed tensor, and PyTorch makes the view.
    It takes over those of `updates` that change an input which no later step reads,
    and which it does not itself get under another name.
    """
    wanted: set[fx.Node] = set()
    read: set[int] = set()  # the storages of those

    def want(nodes: Iterable[fx.Node]) -> None:
        stack = list(nodes)
        while stack:
            if (node := stack.pop()) not in wanted:
                wanted.add(node)
                read.update(storages([] if node in updates else [node]))
                if translations[node].role is Role.VIEW:
                    stack += node.all_input_nodes
                stack += computed(sizes.shape_sources(node))

    def computed(nodes: Iterable[fx.Node]) -> list[fx.Node]:
        """A data size is passed on as an extent of the tensor that defines it."""
        roles = Role.COMPUTED, Role.RESULT
        return [node for node in nodes if translations[node].role in roles]

    def viewed(node: fx.Node) -> fx.Node:
        while translations[node].role is Role.VIEW:
            node = node.all_input_nodes[0]
        return node

    def source(copy: fx.Node) -> fx.Node:
        return viewed(copy.all_input_nodes[1])

    def made_by_pytorch(members: Iterable[fx.Node]) -> list[fx.Node]:
        """Their operands that PyTorch makes, such as an input seen as another type."""
        operands = {viewed(x) for node in members for x in node.all_input_nodes}
        return [
            node
            for node in operands
            if node.op == "call_function" and translations[node].role is Role.PYTORCH
        ]

    pending = {c for c in updates if translations[source(c)].role is not Role.PYTORCH}
    taken: set[fx.Node] = set()
    steps: list[fx.Node | PrintedRegion] = []
    for stage in reversed(stages):
        for device, members in reversed(stage.regions.items()):
            inside = set(members)
            own = sorted(copy for copy in pending if source(copy) in inside)
            busy = read.union(storages(made_by_pytorch(members if own else ())))
            kept = [
                c for c in own if not busy.isdisjoint(storages(c.all_input_nodes[:1]))
            ]
            want(copy.all_input_nodes[1] for copy in kept)
            own = [copy for copy in own if copy not in kept]
            outputs = [node for node in members if node in wanted]
            if outputs or own:
                region = print_region(device, inside, outputs, own, translations, sizes)
                steps.append(region)
                taken.update(own)
                want(region.inputs)
                want(computed(size.variable.node for size in region.sizes))
        for node in reversed(stage.pytorch_nodes):
            if node in wanted or not translations[node].is_literal:
                steps.append(node)
                want([] if node in pending else node.all_input_nodes)
    return [step for step in reversed(steps) if step not in taken]
