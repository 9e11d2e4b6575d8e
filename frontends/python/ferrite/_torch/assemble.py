"""Builds the function that runs the regions and PyTorch's nodes in turn."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import fx

from ferrite._torch import tensors
from ferrite._torch.block_masks import apply_blocks_in_eager
from ferrite._torch.nodes import fake
from ferrite._torch.printer import PrintedRegion, SizeArgument
from ferrite._torch.regions import CompiledRegion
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
        sizes = [self._size_argument(argument) for argument in compiled.sizes]
        inputs = [self._input(node, region.device) for node in region.inputs]
        allocate = tensors.allocator(region.device)
        held = dict(zip(region.outputs, compiled.depends_on_data, strict=False))
        for node in region.outputs:
            x = fake(node)
            if held[node]:
                self._values[node] = self._call(_for_type(allocate, x.dtype))
                continue
            strides: Sequence[int] = x.stride()
            if self._sizes.is_dense(x):
                self._as_traced.add(node)
            else:
                strides = dense_strides(x.shape, self._sizes.axis_order(x))
            layout = self._size_tuple(x.shape), self._size_tuple(strides)
            self._values[node] = self._call(allocate, *layout, x.dtype)
        outputs = [self._values[node] for node in region.outputs]
        for copy, holders in region.updates.items():
            outputs.append(self._values[copy.all_input_nodes[0]])
            self._values |= dict.fromkeys(holders, outputs[-1])
        results = self._call(compiled.run, *sizes, *inputs, *outputs)
        for index, node in enumerate(region.outputs):
            if held[node]:
                self._values[node] = self._call(operator.getitem, results, index)
        for node in region.outputs:
            self._restore_strides(node)

    def finish(self) -> Callable[[list[Any]], Any]:
        """Returns the function. It takes the inputs as one list, which it empties."""
        return fx.GraphModule(self._module, self._graph).forward

    def _call(self, function: Callable[..., Any], *args: Any) -> fx.Node:
        return self._graph.call_function(function, args)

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


def _for_type(allocate: tensors.Allocator, dtype: torch.dtype) -> Callable[[], object]:
    """A graph can call a function, but cannot pass one."""

    def get_allocator() -> object:
        return lambda shape, strides: allocate(shape, strides, dtype)

    return get_allocator
