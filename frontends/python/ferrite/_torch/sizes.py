"""PyTorch's symbolic sizes, as arithmetic on values that the graph can supply."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias, TypeVar, cast

import sympy
import torch
from torch import fx
from torch.fx.experimental.symbolic_shapes import (
    free_unbacked_symbols,
    guard_or_false,
    is_nested_int,
    statically_known_true,
)
from torch.utils._pytree import tree_leaves
from torch.utils._sympy.functions import FloorDiv

from ferrite._errors import Unsupported
from ferrite._torch.data_sizes import is_data_size
from ferrite._torch.terms import Size, Term, leaves

T = TypeVar("T")

# The operations of Ferrite's index algebra, by the name of their SymPy class.
_OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "Add": operator.add,
    "Mul": operator.mul,
    "FloorDiv": operator.floordiv,
    "CleanDiv": operator.floordiv,
    "Mod": operator.mod,
    "PythonMod": operator.mod,
    "Min": min,
    "Max": max,
}

# The guess at a size that depends on data.
_DEFAULT_HINT = 1024


@dataclass(frozen=True)
class Variable:
    """An integer that is known only at run time, and where to find it."""

    node: fx.Node
    # Empty if the node is the integer; otherwise such as ("size", 0).
    query: tuple[str, int] | None
    hint: int
    may_be_negative: bool
    expr: sympy.Expr


# A Dummy is a size that a term defines, and that PyTorch does not know of.
Leaf: TypeAlias = int | Variable | sympy.Dummy


class Sizes:
    """The variables of one graph.

    Every symbol is one, and so is each expression that lies outside Ferrite's
    algebra but that some node computes, such as `math.ceil(n * 0.3)`.
    """

    def __init__(self, graph: fx.Graph) -> None:
        self._variables: dict[sympy.Expr, Variable] = {}
        for node in graph.nodes:
            match value := node.meta.get("val"):
                case torch.SymInt():
                    self._offer(value, node, None)
                case torch.Tensor() if is_strided(value):
                    for axis in range(value.ndim):
                        self._offer(value.size(axis), node, ("size", axis))
                        self._offer(value.stride(axis), node, ("stride", axis))
        self.add_data_sizes(graph)

    def add_data_sizes(self, graph: fx.Graph) -> None:
        """For a graph that supplies no other size, such as a loop's body."""
        # An operator with several results stands in for those that nothing takes.
        for node in sorted(graph.nodes, key=_has_several_results):
            for value in tree_leaves(node.meta.get("val")):
                if is_data_size(value):
                    self._offer(value, node, None)
                elif isinstance(value, torch.Tensor) and is_strided(value):
                    for axis, extent in enumerate(value.shape):
                        if is_data_size(extent):
                            self._offer(extent, node, ("size", axis))

    def fold(
        self,
        size: Size,
        leaf: Callable[[Leaf], T],
        combine: Callable[[Callable[[int, int], int], T, T], T],
    ) -> T:
        """Rebuilds `size` from its leaves up. Raises Unsupported if it cannot."""

        def visit(expr: sympy.Expr) -> T:
            if expr.is_Integer:
                return leaf(int(expr))
            if expr.is_Dummy:
                return leaf(expr)
            if expr in self._variables:
                return leaf(self._variables[expr])
            if (quotient := _as_floor_division(expr)) is not None:
                return visit(quotient)
            if expr.is_Pow and expr.exp.is_Integer and expr.exp > 0:
                operation, operands = _OPERATIONS["Mul"], [expr.base] * int(expr.exp)
            elif type(expr).__name__ in _OPERATIONS and _has_valid_divisor(expr):
                operation, operands = _OPERATIONS[type(expr).__name__], expr.args
            else:
                raise Unsupported(f"the size {expr} cannot be expressed")
            return reduce(lambda a, b: combine(operation, a, b), map(visit, operands))

        if isinstance(size, int):
            return leaf(size)
        return visit(size.node.expr if isinstance(size, torch.SymInt) else size)

    def sources(self, size: Size) -> list[fx.Node]:
        """The nodes that `size` is computed from."""
        return self.fold(
            size,
            lambda leaf: [leaf.node] if isinstance(leaf, Variable) else [],
            lambda _, a, b: a + b,
        )

    def shape_sources(self, node: fx.Node) -> list[fx.Node]:
        """The nodes that define the data sizes in the type of `node`."""
        value = node.meta.get("val")
        is_plain = isinstance(value, torch.Tensor) and is_strided(value)
        if not (is_plain or isinstance(value, torch.SymInt)):
            return []
        symbols = free_unbacked_symbols(value)
        return [self._variables[s].node for s in symbols if s in self._variables]

    def nodes(self, terms: Sequence[Term], graph: fx.Graph) -> list[fx.Node]:
        """The nodes of `graph` that `terms` read, or take a size from."""
        return [
            node
            for leaf in leaves(terms)
            for node in ([leaf] if isinstance(leaf, fx.Node) else self.sources(leaf))
            if node.graph is graph
        ]

    def axis_order(self, tensor: torch.Tensor) -> list[int]:
        """The tensor's axes, from the outermost in memory."""
        # Only axes that are longer than 1 have a place; the others stay put.
        moving = [i for i, n in enumerate(tensor.shape) if self._hint(n) > 1]
        order = list(range(tensor.ndim))
        by_stride = sorted(moving, key=lambda i: -self._hint(tensor.stride()[i]))
        for place, axis in zip(moving, by_stride, strict=True):
            order[place] = axis
        return order

    def is_dense(self, tensor: torch.Tensor) -> bool:
        """Whether the elements lie in memory without gaps or overlap."""
        dense = dense_strides(tensor.shape, self.axis_order(tensor))
        return statically_known_true(tensor.numel() == 0) or all(
            statically_known_true(extent == 1) or guard_or_false(a == b)
            for extent, a, b in zip(tensor.shape, tensor.stride(), dense, strict=True)
        )

    def _hint(self, size: int) -> int:
        return self.fold(
            size,
            lambda leaf: leaf.hint if isinstance(leaf, Variable) else leaf,
            lambda operation, a, b: operation(a, b),
        )

    def _offer(self, size: Size, node: fx.Node, query: tuple[str, int] | None) -> None:
        # The ragged extent of a nested tensor is symbolic too, but is no number.
        if not isinstance(size, torch.SymInt) or is_nested_int(size):
            return
        try:
            self.sources(size)
        except Unsupported:
            hint = _DEFAULT_HINT if size.node.hint is None else int(size.node.hint)
            signed = query is None and not statically_known_true(size >= 0)
            self._variables[size.node.expr] = Variable(
                node, query, hint, signed, size.node.expr
            )


def _has_several_results(node: fx.Node) -> bool:
    return isinstance(node.meta.get("val"), list | tuple)


def byte_span(x: torch.Tensor) -> tuple[int, int]:
    """Where `x` starts in its storage and, unless it is empty, where it ends."""
    last = sum((n - 1) * step for n, step in zip(x.shape, x.stride(), strict=True))
    start = cast(int, x.storage_offset())  # or symbolic, as its extents may be
    return start * x.itemsize, (start + last + 1) * x.itemsize


def is_strided(tensor: torch.Tensor) -> bool:
    return tensor.layout == torch.strided and not tensor.is_nested


def dense_strides(shape: Sequence[int], order: Sequence[int]) -> list[int]:
    strides = [0] * len(shape)
    stride = 1
    for axis in reversed(order):
        strides[axis] = stride
        stride *= shape[axis]
    return strides


def _as_floor_division(expr: sympy.Expr) -> sympy.Expr | None:
    """For `math.ceil(n / 32)` and `math.floor(n / 32)`."""
    rounding = type(expr).__name__
    if rounding not in ("CeilToInt", "FloorToInt"):
        return None
    if type(expr.args[0]).__name__ != "IntTrueDiv":
        return None
    a, b = expr.args[0].args
    if not b.is_positive:
        return None
    return FloorDiv(a + b - 1 if rounding == "CeilToInt" else a, b)


def _has_valid_divisor(expr: sympy.Expr) -> bool:
    divides = _OPERATIONS[type(expr).__name__] in (operator.floordiv, operator.mod)
    # A divisor made of extents alone is not negative, though SymPy may not see it.
    return not divides or (
        not expr.args[1].is_negative
        and all(symbol.is_nonnegative for symbol in expr.args[1].free_symbols)
    )
