"""Writes a whole program as .fir text, under the names that its user knows."""

from collections.abc import Mapping, Sequence

import sympy
import torch
from torch import fx

from ferrite._errors import Unsupported
from ferrite._torch import terms
from ferrite._torch.nodes import fake, operator_name
from ferrite._torch.printer import Printer
from ferrite._torch.sizes import Sizes, Variable
from ferrite._torch.translate import Translation

# For each comparison of a with b, a size that is not negative just if it holds.
_MARGINS = {
    "GreaterThan": "{a} - {b}",
    "StrictGreaterThan": "{a} - {b} - 1",
    "LessThan": "{b} - {a}",
    "StrictLessThan": "{b} - {a} - 1",
    "Equality": "min({a} - {b}, {b} - {a})",
    "Unequality": "max({a} - {b}, {b} - {a}) - 1",
}


class InputSizes(Sizes):
    """The symbols in the shapes of the inputs. No other size reaches the graph."""

    def __init__(
        self, inputs: Sequence[fx.Node], axis_names: Mapping[tuple[str, int], str]
    ) -> None:
        super().__init__(fx.Graph())
        self.names: dict[Variable, str] = {}
        taken = {node.name for node in inputs}
        for node in inputs:
            if not isinstance(fake(node), torch.Tensor):
                raise Unsupported(
                    f"Ferrite cannot export the symbolic number {node.name}"
                )
            for axis, extent in enumerate(fake(node).shape):
                expr = (
                    extent.node.expr
                    if isinstance(extent, torch.SymInt)
                    else sympy.S.One
                )
                for symbol in expr.free_symbols - self._variables.keys():
                    name = f"{node.name}_{axis}"
                    if expr == symbol:
                        name = axis_names.get((node.name, axis), name)
                    while name in taken:
                        name += "_"
                    taken.add(name)
                    hint = int(extent.node.hint or 2)
                    self._variables[symbol] = Variable(
                        node, ("size", axis), hint, False
                    )
                    self.names[self._variables[symbol]] = name


class ExportPrinter(Printer):
    def __init__(
        self, sizes: InputSizes, translations: Mapping[fx.Node, Translation]
    ) -> None:
        super().__init__(sizes)
        self._user_names = sizes.names
        self._translations = translations

    def graph(
        self,
        name: str,
        inputs: Sequence[fx.Node],
        conditions: Sequence[sympy.Basic],
        outputs: Sequence[fx.Node],
        updates: Mapping[fx.Node, fx.Node],
    ) -> str:
        header = ", ".join(map(self._declare, inputs))
        for node in sorted(self._needed([*outputs, *updates.values()])):
            self.define(node, self._translations[node].terms[0])
        lines = [*map(self._require, conditions), *self._lines]
        body = "".join(f"  {line}\n" for line in lines)
        results = [f"output{i}: {self._names[y]}" for i, y in enumerate(outputs)]
        results += [
            f'"new_{old.name}": {self._names[new]} overwrites {self._names[old]}'
            for old, new in updates.items()
        ]
        return f'graph "{name}"({header}) {{\n{body}  return {", ".join(results)}\n}}\n'

    def alias(self, node: fx.Node, same: fx.Node) -> None:
        """Lets the input `same` stand for `node`."""
        self._names[node] = f'"{same.name}"'

    def _declare(self, node: fx.Node) -> str:
        x = fake(node)
        if x.dtype not in terms.TYPE_NAMES:
            raise Unsupported(f"Ferrite has no type {x.dtype}, which {node.name} has")
        self._names[node] = f'"{node.name}"'
        return f"{self._names[node]}: {self._type(x.dtype, x.shape)}"

    def _needed(self, outputs: Sequence[fx.Node]) -> set[fx.Node]:
        """The nodes that the outputs depend on, apart from the inputs."""
        needed, stack = set(), list(outputs)
        while stack:
            if (node := stack.pop()) in needed or node in self._names:
                continue
            needed.add(node)
            if not (results := self._translations[node].terms):
                raise Unsupported(f"Ferrite cannot export {operator_name(node)}")
            stack += [x for x in terms.leaves(results) if isinstance(x, fx.Node)]
        return needed

    def _require(self, condition: sympy.Basic) -> str:
        renamed = condition.xreplace(
            {
                symbol: sympy.Symbol(self._literal(symbol).strip('"'))
                for symbol in condition.free_symbols
            }
        )
        return (
            f'require {self._margin(condition)} >= 0, "it was exported for {renamed}"'
        )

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

    def _size(self, leaf: int | Variable) -> str:
        return str(leaf) if isinstance(leaf, int) else f'"{self._user_names[leaf]}"'
