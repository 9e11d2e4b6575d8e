"""Writes a region as .fir text.

Names are numbered in order of first use and none comes from the program, so
regions that compute the same thing have the same text. A result is named after its
ATen operator, as in "aten.index#3", for that is what the message of a fault quotes.
"""

import operator
from collections.abc import Callable, Collection, Container, Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import fx
from torch._ops import OpOverload

from ferrite._torch import terms
from ferrite._torch.mutations import storages
from ferrite._torch.nodes import fake, operator_name
from ferrite._torch.sizes import Sizes, Variable, dense_strides
from ferrite._torch.terms import (
    TYPE_NAMES,
    Attribute,
    Call,
    Combiner,
    Constant,
    Parameter,
    Result,
    Term,
)
from ferrite._torch.translate import Role, Translation

_SPELLINGS: dict[Callable[[int, int], int], str] = {
    operator.add: "({} + {})",
    operator.mul: "({} * {})",
    operator.floordiv: "({} // {})",
    operator.mod: "({} % {})",
    min: "min({}, {})",
    max: "max({}, {})",
}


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
        for leaf in terms.leaves(translations[stack.pop()].terms):
            if isinstance(leaf, fx.Node) and leaf not in inside and is_inside(leaf):
                inside.add(leaf)
                stack.append(leaf)

    printer = Printer(sizes, {copy.all_input_nodes[0] for copy in copies})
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


def _traced_operator(node: fx.Node) -> str:
    """The operator that the program called, before any decomposition."""
    op = node.meta.get("original_aten", node.target)
    return str(op.overloadpacket) if isinstance(op, OpOverload) else ""


def _result_name(quoted_call: str, index: int) -> str:
    return f'{quoted_call[:-1]}.{index}"'


class Printer:
    def __init__(self, sizes: Sizes, state: Container[fx.Node] = ()) -> None:
        self._state = state
        self.size_names: dict[SizeArgument, str] = {}
        self.inputs: dict[fx.Node, str] = {}  # with their declarations
        self._sizes = sizes
        self._names: dict[Term, str] = {}
        self._lines: list[str] = []
        self._operator = ""  # that is being written

    def define(self, node: fx.Node, term: Term) -> None:
        self._operator = _traced_operator(node)
        self._names[node] = self._name(term)

    def finish(self, outputs: Sequence[fx.Node], copies: Sequence[fx.Node]) -> str:
        results = []
        for index, node in enumerate(outputs):
            order = self._sizes.axis_order(fake(node))
            layout = "" if order == sorted(order) else f" order {order}"
            results.append(f"y{index}: {self._names[node]}{layout}")
        for copy in copies:
            old, new = map(self._name, copy.all_input_nodes)
            results.append(f"y{len(results)}: {new} overwrites {old}")
        sizes = (f"{name}: size" for name in self.size_names.values())
        header = ", ".join([*sizes, *self.inputs.values()])
        body = "".join(f"  {line}\n" for line in self._lines)
        return f"graph region({header}) {{\n{body}  return {', '.join(results)}\n}}\n"

    def combiner(self, combiner: Combiner) -> str:
        self._names = {x: f"p{i}" for i, x in enumerate(combiner.parameters)}
        header = ", ".join(
            f"{self._names[x]}: {self._type(x.dtype, ())}" for x in combiner.parameters
        )
        results = ", ".join(map(self._name, combiner.results))
        body = "".join(f"    {line}\n" for line in self._lines)
        return f"graph ({header}) {{\n{body}    return {results}\n  }}"

    def _name(self, term: Term) -> str:
        if term not in self._names:
            self._names[term] = self._write(term)
        return self._names[term]

    def _write(self, term: Term) -> str:
        match term:
            case fx.Node():
                name, x = f"x{len(self.inputs)}", fake(term)
                layout: Sequence[int] = x.stride()
                if term in self._state:  # It must be plain to see that it has no gaps.
                    layout = dense_strides(x.shape, self._sizes.axis_order(x))
                strides = f" strides {self._literal(layout)}" if x.ndim else ""
                self.inputs[term] = f"{name}: {self._type(x.dtype, x.shape)}{strides}"
                return name
            case Parameter():
                raise AssertionError("a parameter is outside its combiner")
            case Result():
                return _result_name(self._name(term.call), term.index)
            case Constant():
                elements = ", ".join(map(self._literal, term.elements))
                kind = self._type(term.dtype, term.shape)
                return self._assign(f"{kind} {{{elements}}}", 1)
            case Call():
                arguments = [
                    self._name(x) if isinstance(x, Term) else self._literal(x)
                    for x in term.operands
                ]
                for key, value in term.attributes.items():
                    arguments.append(f"{key}={self._literal(value)}")
                return self._assign(f"{term.op}({', '.join(arguments)})", term.results)

    def _assign(self, expression: str, results: int) -> str:
        name = f'"{self._operator}#{len(self._lines)}"'
        names = (
            [name] if results == 1 else [_result_name(name, i) for i in range(results)]
        )
        self._lines.append(f"{', '.join(names)} = {expression}")
        return name

    def _type(self, dtype: torch.dtype, shape: Sequence[int]) -> str:
        return TYPE_NAMES[dtype] + self._literal(shape)

    def _literal(self, value: Attribute) -> str:
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, float):
            return repr(value)
        if isinstance(value, torch.dtype):
            return TYPE_NAMES[value]
        if isinstance(value, Combiner):
            return Printer(self._sizes).combiner(value)
        if isinstance(value, Sequence):
            return f"[{', '.join(map(self._literal, value))}]"
        return self._sizes.fold(
            value,
            self._size,
            lambda operation, a, b: _SPELLINGS[operation].format(a, b),
        )

    def _size(self, leaf: int | Variable) -> str:
        if isinstance(leaf, int):
            return str(leaf)
        positive = self._size_name(SizeArgument(leaf))
        if not leaf.may_be_negative:
            return positive
        return f"({positive} - {self._size_name(SizeArgument(leaf, -1))})"

    def _size_name(self, argument: SizeArgument) -> str:
        return self.size_names.setdefault(argument, f"n{len(self.size_names)}")
