"""Writes a whole program as .fir text, under the names that its user knows."""

from collections.abc import Mapping, Sequence

import sympy
import torch
from torch import fx
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols

from ferrite._errors import Unsupported
from ferrite._torch import terms
from ferrite._torch.nodes import fake, operator_name
from ferrite._torch.sizes import Sizes, Variable
from ferrite._torch.term_printer import TermPrinter
from ferrite._torch.translate import Translation


class InputSizes(Sizes):
    """The symbols in the shapes of the inputs. No other size is passed to the graph."""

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
                        node, ("size", axis), hint, False, symbol
                    )
                    self.names[self._variables[symbol]] = name


class ExportPrinter(TermPrinter):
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
        # A condition on a data size waits for its definition.
        late = [c for c in conditions if free_unbacked_symbols(c)]
        self._lines += [self._require(c) for c in conditions if c not in late]
        checked = [
            x for c in late for s in c.free_symbols for x in self._sizes.sources(s)
        ]
        for node in sorted(self._needed([*outputs, *updates.values(), *checked])):
            self.define(node, self._translations[node].terms[0])
        self._lines += map(self._require, late)
        results = [f"output{i}: {self._name(y)}" for i, y in enumerate(outputs)]
        results += [
            f'"new_{old.name}": {self._name(new)} overwrites {self._name(old)}'
            for old, new in updates.items()
        ]
        return f'graph "{name}"({header}) {self._block(results)}\n'

    def alias(self, node: fx.Node, same: fx.Node) -> None:
        """Lets the input `same` stand for `node`."""
        self._names[node] = [f'"{same.name}"']

    def _declare(self, node: fx.Node) -> str:
        x = fake(node)
        if x.dtype not in terms.TYPE_NAMES:
            raise Unsupported(f"Ferrite has no type {x.dtype}, which {node.name} has")
        self._names[node] = [f'"{node.name}"']
        return f"{self._name(node)}: {self._type(x.dtype, x.shape)}"

    def _needed(self, outputs: Sequence[fx.Node]) -> set[fx.Node]:
        """The nodes that the outputs depend on, apart from the inputs."""
        needed, stack = set(), list(outputs)
        while stack:
            if (node := stack.pop()) in needed or node in self._names:
                continue
            needed.add(node)
            if not (results := self._translations[node].terms):
                raise Unsupported(f"Ferrite cannot export {operator_name(node)}")
            stack += self._sizes.nodes(results, node.graph)
        return needed

    def _require(self, condition: sympy.Basic) -> str:
        renamed = condition.xreplace(
            {
                symbol: sympy.Symbol(self._literal(symbol).replace('"', ""))
                for symbol in condition.free_symbols
            }
        )
        return (
            f'require {self._margin(condition)} >= 0, "it was exported for {renamed}"'
        )

    def _input(self, node: fx.Node) -> str:
        raise AssertionError(f"{node} has been neither declared nor defined")

    def _argument(self, variable: Variable, sign: int) -> str:
        return f'"{self._user_names[variable]}"'
