"""Writes terms as lines of .fir text.

A result is named after its ATen operator, as in "aten.index#3", for that is what the
message of a fault quotes.
"""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count

import sympy
import torch
from torch import fx
from torch._ops import OpOverload

from ferrite._errors import Unsupported
from ferrite._torch.sizes import Leaf, Sizes, Variable
from ferrite._torch.terms import (
    AFTER,
    INLINE,
    TYPE_NAMES,
    Attribute,
    Call,
    Constant,
    DataSize,
    Function,
    Parameter,
    Result,
    Subgraph,
    Term,
)

_SPELLINGS: dict[Callable[[int, int], int], str] = {
    operator.add: "({} + {})",
    operator.mul: "({} * {})",
    operator.floordiv: "({} // {})",
    operator.mod: "({} % {})",
    min: "min({}, {})",
    max: "max({}, {})",
}
# For each comparison of a with b, a size that is not negative just if it holds.
_MARGINS = {
    "GreaterThan": "{a} - {b}",
    "StrictGreaterThan": "{a} - {b} - 1",
    "LessThan": "{b} - {a}",
    "StrictLessThan": "{b} - {a} - 1",
    "Equality": "min({a} - {b}, {b} - {a})",
    "Unequality": "max({a} - {b}, {b} - {a}) - 1",
}


class TermPrinter(ABC):
    def __init__(self, sizes: Sizes) -> None:
        self._sizes = sizes
        self._numbers = count()
        self._operator = ""  # that is being written
        # These belong to the graph or subgraph that is being written.
        self._names: dict[Term, Sequence[str]] = {}  # one for each result
        self._data_sizes: dict[DataSize, str] = {}
        self._lines: list[str] = []
        self._used_sizes: dict[str, None] = {}

    def define(self, node: fx.Node, term: Term) -> None:
        op = node.meta.get("original_aten", node.target)  # before any decomposition
        self._operator = str(op.overloadpacket) if isinstance(op, OpOverload) else ""
        self._names[node] = [self._name(term)]

    @abstractmethod
    def _input(self, node: fx.Node) -> str:
        """Names a node that has not been defined."""

    @abstractmethod
    def _argument(self, variable: Variable, sign: int) -> str:
        """Names `max(sign * variable, 0)`, which the graph does not define."""

    @contextmanager
    def _scope(self) -> Iterator[None]:
        """For a subgraph, which sees only the sizes of the graph around it."""
        outer = self._names, self._data_sizes, self._lines, self._used_sizes
        self._names, self._lines, self._used_sizes = {}, [], {}
        self._data_sizes = dict(self._data_sizes)
        yield
        self._names, self._data_sizes, self._lines, self._used_sizes = outer

    def _block(self, results: Sequence[str]) -> str:
        body = "\n".join([*self._lines, f"return {', '.join(results)}"])
        return "{\n  " + body.replace("\n", "\n  ") + "\n}"

    def _name(self, term: Term) -> str:
        return self._results(term)[0]

    def _results(self, term: Term) -> Sequence[str]:
        if term not in self._names:
            self._names[term] = self._write(term)
        return self._names[term]

    def _write(self, term: Term) -> Sequence[str]:
        match term:
            case fx.Node():
                return [self._input(term)]
            case Parameter():
                raise AssertionError("a parameter is outside its subgraph")
            case Result():
                return [self._results(term.call)[term.index]]
            case Constant():
                elements = ", ".join(map(self._literal, term.elements))
                kind = self._type(term.dtype, term.shape)
                return self._assign(f"{kind} {{{elements}}}", 1)
            case Call():
                return self._write_call(term)

    def _write_call(self, call: Call) -> Sequence[str]:
        arguments = [
            self._name(x) if isinstance(x, Term) else self._literal(x)
            for x in call.operands
        ]
        if call.op == AFTER:
            return arguments[-1:]
        if call.op == INLINE:
            function = call.attributes["function"]
            assert isinstance(function, Function)
            return self._inline(function, arguments)
        for key, value in call.attributes.items():
            arguments.append(f"{key}={self._literal(value)}")
        return self._assign(f"{call.op}({', '.join(arguments)})", call.results)

    def _inline(self, function: Function, arguments: Sequence[str]) -> Sequence[str]:
        outer = self._names
        self._names = {x: [y] for x, y in zip(function.inputs, arguments, strict=True)}
        for node, term in function.definitions:
            self.define(node, term)
        for condition in function.conditions:
            self._lines.append(f"require {self._margin(condition)} >= 0")
        results = list(map(self._name, function.results))
        self._names = outer
        return results

    def _subgraph(self, graph: Subgraph) -> str:
        with self._scope():
            self._names = {x: [f"p{i}"] for i, x in enumerate(graph.parameters)}
            inputs = [
                f"{self._name(x)}: {self._type(x.dtype, x.shape)}"
                for x in graph.parameters
            ]
            first = next(self._numbers)
            block = self._block(list(map(self._name, graph.results)))
            own = {f'"size#{n}"' for n in range(first, next(self._numbers))}
            sizes = [name for name in self._used_sizes if name not in own]
        self._used_sizes |= dict.fromkeys(sizes)
        header = ", ".join([*(f"{name}: size" for name in sizes), *inputs])
        return f"graph ({header}) {block}"

    def _assign(self, expression: str, results: int) -> Sequence[str]:
        stem = f"{self._operator}#{len(self._lines)}"
        names = (
            [f'"{stem}.{i}"' for i in range(results)] if results > 1 else [f'"{stem}"']
        )
        self._lines.append(f"{', '.join(names)} = {expression}")
        return names

    def _type(self, dtype: torch.dtype, shape: Sequence[int]) -> str:
        return TYPE_NAMES[dtype] + self._literal(shape)

    def _literal(self, value: Attribute) -> str:
        match value:
            case bool():
                return str(value).lower()
            case float():
                return repr(value)
            case torch.dtype():
                return TYPE_NAMES[value]
            case Subgraph():
                return self._subgraph(value)
            case DataSize():
                self._data_sizes[value] = f'"size#{next(self._numbers)}"'
                return self._data_sizes[value]
            case Sequence():
                return f"[{', '.join(map(self._literal, value))}]"
        return self._sizes.fold(
            value,
            self._size,
            lambda operation, a, b: _SPELLINGS[operation].format(a, b),
        )

    def _size(self, leaf: Leaf) -> str:
        if isinstance(leaf, int):
            return str(leaf)
        symbol = leaf.expr if isinstance(leaf, Variable) else leaf
        is_signed = isinstance(leaf, Variable) and leaf.may_be_negative
        parts = [
            self._data_sizes.get(DataSize(symbol, sign)) or self._argument(leaf, sign)
            for sign in ((1, -1) if is_signed else (1,))
        ]
        self._used_sizes |= dict.fromkeys(parts)
        return f"({' - '.join(parts)})" if is_signed else parts[0]

    def _margin(self, condition: sympy.Basic) -> str:
        kind = type(condition).__name__
        if kind in _MARGINS:
            a, b = (f"({self._literal(side)})" for side in condition.args)
            return _MARGINS[kind].format(a=a, b=b)
        if kind not in ("And", "Or"):
            raise Unsupported(f"Ferrite cannot express the condition {condition}")
        margin, *others = map(self._margin, condition.args)
        for other in others:
            margin = f"{'min' if kind == 'And' else 'max'}({margin}, {other})"
        return margin
