"""Builds the function that runs the regions and PyTorch's nodes in turn."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch import fx

from ferrite._torch import tensors
from ferrite._torch.block_masks import apply_blocks_in_eager
from ferrite._torch.nodes import fake
from ferrite._torch.printer import PrintedRegion, SizeArgument
from ferrite._torch.programs import CompiledRegion
from ferrite._torch.script import LINK, Link
from ferrite._torch.sizes import Leaf, Sizes, dense_strides
from ferrite._torch.translate import Role, Translation


class Assembler:
    """Writes a new FX graph, in which views and sizes are made on first use."""

    def __init__(
        self,
        module: fx.GraphModule,
        translations: Mapping[fx.Node, Translation],
        sizes: Sizes,
        inputs_are_guarded: bool,
    ) -> None:
        self._module = module
        self._translations = translations
        self._sizes = sizes
        self._graph = fx.Graph()
        self._runs: list[Callable[..., object]] = []  # of the regions so far
        self._values: dict[fx.Node, Any] = {}
        self._arithmetic: dict[tuple[object, ...], fx.Node] = {}
        # The tensors that are sure to have the strides that they were traced with.
        self._as_traced: set[fx.Node] = set()

        # The caller's list would keep each input alive after its last use.
        box = self._graph.placeholder("inputs")
        for index, node in enumerate(module.graph.find_nodes(op="placeholder")):
            self._values[node] = self._call(operator.getitem, box, index)
            if inputs_are_guarded:
                self._as_traced.add(node)
        self._graph.call_method("clear", (box,))

    def add_node(self, node: fx.Node) -> None:
        if node.op != "placeholder":
            self._values[node] = self._graph.node_copy(node, self._value)
            apply_blocks_in_eager(self._values[node])

    def add_region(self, region: PrintedRegion, compiled: CompiledRegion) -> None:
        self._runs.append(compiled.run)
        by_name = {name: argument for argument, name in region.sizes.items()}
        sizes = [self._size_argument(by_name[name]) for name in compiled.sizes]
        inputs = [self._input(node, region.device) for node in region.inputs]
        allocate = partial(_allocator, region.device)
        held = dict(zip(region.outputs, compiled.depends_on_data, strict=False))
        for node in region.outputs:
            x = fake(node)
            if held[node]:
                late = partial(_late_allocator, region.device, x.dtype)
                self._values[node] = self._call_linked(late)
                continue
            strides: Sequence[int] = x.stride()
            if self._sizes.is_dense(x):
                self._as_traced.add(node)
            else:
                strides = dense_strides(x.shape, self._sizes.axis_order(x))
            layout = self._size_tuple(x.shape), self._size_tuple(strides)
            self._values[node] = self._call_linked(allocate, *layout, x.dtype)
        outputs = [self._values[node] for node in region.outputs]
        for copy, holders in region.updates.items():
            outputs.append(self._values[copy.all_input_nodes[0]])
            self._values |= dict.fromkeys(holders, outputs[-1])
        run = operator.itemgetter(len(self._runs) - 1)
        results = self._call_linked(run, *sizes, *inputs, *outputs)
        for index, node in enumerate(region.outputs):
            if held[node]:
                self._values[node] = self._call(operator.getitem, results, index)
        for node in region.outputs:
            self._restore_strides(node)

    def finish(self) -> fx.GraphModule:
        """The module takes the inputs as one list, which it empties."""
        return fx.GraphModule(self._module, self._graph)

    def _call(self, function: Callable[..., Any], *args: Any) -> fx.Node:
        return self._graph.call_function(function, args)

    def _call_linked(self, link: Link, *args: Any) -> fx.Node:
        node = self._call(link(self._runs), *args)
        node.meta[LINK] = link
        return node

    def _value(self, node: fx.Node) -> Any:
        # A chain of views is made from its far end, without recursion.
        chain = [node]
        while chain[-1] not in self._values:
            if self._translations[chain[-1]].role is Role.SIZE:
                self._values[chain[-1]] = self._size(fake(chain[-1]))
            else:
                chain.append(chain[-1].all_input_nodes[0])
        for view in reversed(chain[:-1]):
            self.add_node(view)
        return self._values[node]

    def _input(self, node: fx.Node, device: torch.device) -> Any:
        if fake(node).device != device:
            return self._call(tensors.scalar_on, self._value(node), device)
        self._restore_strides(node)
        return self._value(node)

    def _restore_strides(self, node: fx.Node) -> None:
        """Some of PyTorch's kernels do not give the layout that they promise."""
        if node not in self._as_traced:
            strides = self._size_tuple(fake(node).stride())
            restored = self._call(tensors.with_strides, self._value(node), strides)
            self._values[node] = restored
            self._as_traced.add(node)

    def _size_argument(self, argument: SizeArgument) -> Any:
        value = self._leaf(argument.variable)
        if not argument.variable.may_be_negative:
            return value
        return self._combine(max, self._combine(operator.mul, value, argument.sign), 0)

    def _size_tuple(self, sizes: Sequence[int]) -> tuple[Any, ...]:
        return tuple(self._size(size) for size in sizes)

    def _size(self, size: int) -> Any:
        return self._sizes.fold(size, self._leaf, self._combine)

    def _leaf(self, leaf: Leaf) -> Any:
        if isinstance(leaf, int):
            return leaf
        source = self._values[leaf.node]
        if leaf.query is None:
            return source
        method, axis = leaf.query
        return self._combine(getattr(torch.Tensor, method), source, axis)

    def _combine(self, function: Callable[..., int], a: Any, b: Any) -> fx.Node:
        if (key := (function, a, b)) not in self._arithmetic:
            self._arithmetic[key] = self._call(function, a, b)
        return self._arithmetic[key]


def _allocator(device: torch.device, _: object) -> tensors.Allocator:
    return tensors.allocator(device)


def _late_allocator(
    device: torch.device, dtype: torch.dtype, _: object
) -> Callable[[], object]:
    """A graph can call a function, but cannot pass one."""
    allocate = tensors.allocator(device)

    def get_allocator() -> object:
        return lambda shape, strides: allocate(shape, strides, dtype)

    return get_allocator
