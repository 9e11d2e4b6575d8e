"""Writes a region as .fir text.

Names are numbered in order of first use and none comes from the program, so
regions that compute the same thing have the same text.
"""

from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import fx

from ferrite._torch.mutations import storages
from ferrite._torch.nodes import fake, operator_name
from ferrite._torch.sizes import Sizes, Variable, dense_strides
from ferrite._torch.term_printer import TermPrinter
from ferrite._torch.translate import Role, Translation


@dataclass(frozen=True)
class SizeArgument:
    """`max(sign * variable, 0)`: Ferrite's sizes are never negative."""

    variable: Variable
    sign: int = 1

    @property
    def hint(self) -> int:
        return max(self.sign * self.variable.hint, 0)


@dataclass(frozen=True, eq=False)
class PrintedRegion:
    device: torch.device
    text: str
    sizes: Mapping[SizeArgument, str]  # with their names in the text
    inputs: Sequence[fx.Node]
    outputs: Sequence[fx.Node]
    # For each copy to an input that the region makes, the nodes that are that input
    # afterwards. Its further outputs are those inputs.
    updates: Mapping[fx.Node, Sequence[fx.Node]]
    operators: Sequence[str]


def print_region(
    device: torch.device,
    members: Collection[fx.Node],
    outputs: Sequence[fx.Node],
    copies: Sequence[fx.Node],
    translations: Mapping[fx.Node, Translation],
    sizes: Sizes,
) -> PrintedRegion:
    """Prints what `outputs` and `copies` need of `members`, with views and literals."""
    updates = {copy: [copy] for copy in copies}
    # Later steps can read a new value from the input, but the caller must not get that.
    returned = set(storages(next(iter(members)).graph.output_node().all_input_nodes))
    outputs = list(outputs)
    for copy in copies:
        new = copy.all_input_nodes[1]
        if new in outputs and returned.isdisjoint(storages([new])):
            outputs.remove(new)
            updates[copy].append(new)

    def is_inside(node: fx.Node) -> bool:
        translation = translations[node]
        is_local_view = translation.role is Role.VIEW and fake(node).device == device
        return node in members or translation.is_literal or is_local_view

    stack = [*outputs, *(copy.all_input_nodes[1] for copy in copies)]
    inside = set(stack)
    while stack:
        node = stack.pop()
        for leaf in sizes.nodes(translations[node].terms, node.graph):
            if leaf not in inside and is_inside(leaf):
                inside.add(leaf)
                stack.append(leaf)

    printer = _RegionPrinter(sizes, {copy.all_input_nodes[0] for copy in copies})
    computed: dict[fx.Node, None] = {}
    for node in sorted(inside):  # Nodes compare by their place in the graph.
        translation = translations[node]
        printer.define(node, translation.terms[0])
        if translation.role is Role.COMPUTED:
            computed[node] = None
        elif translation.role is Role.RESULT:
            computed[translation.needs[0]] = None
    text = printer.finish(outputs, copies)
    operators = [operator_name(node) for node in computed]
    return PrintedRegion(
        device,
        text,
        printer.size_names,
        list(printer.inputs),
        outputs,
        updates,
        operators,
    )


class _RegionPrinter(TermPrinter):
    def __init__(self, sizes: Sizes, state: Container[fx.Node]) -> None:
        super().__init__(sizes)
        self._state = state
        self.size_names: dict[SizeArgument, str] = {}
        self.inputs: dict[fx.Node, str] = {}  # with their declarations

    def finish(self, outputs: Sequence[fx.Node], copies: Sequence[fx.Node]) -> str:
        results = []
        for index, node in enumerate(outputs):
            order = self._sizes.axis_order(fake(node))
            layout = "" if order == sorted(order) else f" order {order}"
            results.append(f"y{index}: {self._name(node)}{layout}")
        for copy in copies:
            old, new = map(self._name, copy.all_input_nodes)
            results.append(f"y{len(results)}: {new} overwrites {old}")
        sizes = (f"{name}: size" for name in self.size_names.values())
        header = ", ".join([*sizes, *self.inputs.values()])
        return f"graph region({header}) {self._block(results)}\n"

    def _input(self, node: fx.Node) -> str:
        name, x = f"x{len(self.inputs)}", fake(node)
        layout: Sequence[int] = x.stride()
        if node in self._state:  # It must be plain to see that it has no gaps.
            layout = dense_strides(x.shape, self._sizes.axis_order(x))
        with self._scope():
            self._data_sizes.clear()
            strides = f" strides {self._literal(layout)}" if x.ndim else ""
            self.inputs[node] = f"{name}: {self._type(x.dtype, x.shape)}{strides}"
        return name

    def _argument(self, variable: Variable, sign: int) -> str:
        argument = SizeArgument(variable, sign)
        return self.size_names.setdefault(argument, f"n{len(self.size_names)}")
