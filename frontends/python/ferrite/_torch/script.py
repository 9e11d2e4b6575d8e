"""An assembled graph in a form that pickles.

Its regions, allocators and operators belong to one process. So a script holds *links*
in their place, each of which finds its function again.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import torch
from torch import Tensor, fx
from torch._functorch._aot_autograd.autograd_cache import BypassAOTAutogradCache
from torch._ops import HigherOrderOperator, OpOverload

# In a node's `meta`. The link is given the functions that run the regions.
LINK = "ferrite_link"
Link: TypeAlias = Callable[[Sequence[Callable[..., object]]], Callable[..., Any]]


@dataclass(frozen=True)
class _Reference:
    statement: int


@dataclass(frozen=True)
class _Statement:
    op: str
    target: Any
    is_link: bool
    arguments: Any  # by position and by name


class Script:
    def __init__(self, module: fx.GraphModule) -> None:
        self._statements: list[_Statement] = []
        self._constants: dict[str, Tensor] = {}
        references: dict[fx.Node, _Reference] = {}
        for node in module.graph.nodes:
            link: Link | None = node.meta.get(LINK)
            if isinstance(node.target, OpOverload):
                link = partial(_find_operator, str(node.target))
            if isinstance(node.target, HigherOrderOperator):
                raise BypassAOTAutogradCache(f"{node.target} is left to PyTorch")
            if node.op == "get_attr":
                value = operator.attrgetter(node.target)(module)
                if type(value) is not Tensor:
                    raise BypassAOTAutogradCache(f"{node.target} is no plain tensor")
                self._constants[node.target] = value
            arguments = fx.map_arg((node.args, node.kwargs), references.get)  # type: ignore[arg-type]
            references[node] = _Reference(len(self._statements))
            self._statements.append(
                _Statement(node.op, link or node.target, link is not None, arguments)
            )

    def link(self, regions: Sequence[Callable[..., object]]) -> fx.GraphModule:
        graph = fx.Graph()
        nodes: list[fx.Node] = []

        def resolve(x: Any) -> Any:
            return nodes[x.statement] if isinstance(x, _Reference) else x

        for step in self._statements:
            target = step.target(regions) if step.is_link else step.target
            args, kwargs = fx.node.map_aggregate(step.arguments, resolve)
            nodes.append(graph.create_node(step.op, target, args, kwargs))
        return fx.GraphModule(self._constants, graph)


def _find_operator(name: str, _: object) -> Callable[..., Any]:
    found: OpOverload = operator.attrgetter(name)(torch.ops)
    return found
