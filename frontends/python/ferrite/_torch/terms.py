"""Expressions over Ferrite's operators: what an ATen operation translates to."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

import sympy
import torch
from torch import fx
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.utils._python_dispatch import _disable_current_modes

from ferrite._dtypes import DTYPE_NAMES

TYPE_NAMES = {getattr(torch, long): short for short, long in DTYPE_NAMES.items()}
# The largest number that rounds to a finite e4m3fn.
_E4M3FN_LIMIT = 464.0

# As in PyTorch's own annotations, an `int` may be a SymInt.
Number: TypeAlias = bool | int | float
Size: TypeAlias = int | torch.SymInt | sympy.Expr
Attribute: TypeAlias = (
    "Number | Size | torch.dtype | Sequence[Size] | DataSize | Subgraph | Function"
)


@dataclass(frozen=True, eq=False)
class Call:
    """An operator of docs/operators.md, applied."""

    op: str
    operands: tuple["Term | Number", ...]
    attributes: Mapping[str, Attribute]
    results: int = 1


@dataclass(frozen=True, eq=False)
class Result:
    """One result of a call that has several."""

    call: Call
    index: int


@dataclass(frozen=True, eq=False)
class Constant:
    """A small tensor that is written out in the graph."""

    dtype: torch.dtype
    shape: tuple[int, ...]
    elements: tuple[Number, ...]


@dataclass(frozen=True, eq=False)
class Parameter:
    """A tensor that a subgraph takes."""

    dtype: torch.dtype
    shape: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Subgraph:
    """A combiner, a branch or a body. Its results mention only its parameters."""

    parameters: tuple[Parameter, ...]
    results: tuple["Term", ...]


@dataclass(frozen=True, eq=False)
class Function:
    """An ATen graph in Ferrite's terms, which is written out wherever it is called."""

    inputs: Sequence[fx.Node]
    definitions: Sequence[tuple[fx.Node, "Term"]]
    conditions: Sequence[sympy.Basic]  # on its data sizes
    results: Sequence["Term"]
    traced: Sequence[Any]  # the results, as PyTorch has them

    def __call__(self, *operands: "Operand") -> list["Result"]:
        return call_many(INLINE, len(self.results), *operands, function=self)


@dataclass(frozen=True)
class DataSize:
    """As the attribute `defines`: the size stands for `max(sign * symbol, 0)`."""

    symbol: sympy.Expr
    sign: int = 1


# A node stands for the tensor that it computes in the ATen graph.
Term: TypeAlias = Call | Result | Constant | Parameter | fx.Node


@dataclass(frozen=True, eq=False)
class Value:
    """A term with the type that PyTorch gives it: a rule's view of a tensor."""

    term: Term
    dtype: torch.dtype
    shape: tuple[int, ...]
    # For the few rules whose result depends on an operand's layout.
    traced: torch.Tensor | None = None

    @property
    def ndim(self) -> int:
        return len(self.shape)


Operand: TypeAlias = Value | Term | Number

# These two are no operators; see Function and `after`.
INLINE, AFTER = "inline", "after"
# Stands for a result that the caller did not ask for, which is never read.
UNUSED = Call("full", (), {"shape": [], "value": 0})


def call(op: str, *operands: Operand, **attributes: Attribute) -> Call:
    return Call(op, _unwrapped(operands), attributes)


def call_many(
    op: str, results: int, *operands: Operand, **attributes: Attribute
) -> list[Result]:
    whole = Call(op, _unwrapped(operands), attributes, results)
    return [Result(whole, index) for index in range(results)]


def after(definitions: Sequence[Term], term: Term) -> Term:
    """`term`, which uses the data sizes that `definitions` define."""
    return call(AFTER, *definitions, term)


def cast(x: Value, dtype: torch.dtype) -> Term:
    if x.dtype == dtype:
        return x.term
    source = x.term
    if dtype == torch.float8_e4m3fn and not _e4m3fn_saturates():
        wide = cast(x, torch.float32)
        overflows = call("gt", call("abs", wide), _E4M3FN_LIMIT)
        source = call("where", overflows, math.nan, wide)
    return call("cast", source, dtype=dtype)


@cache
def _e4m3fn_saturates() -> bool:
    """Ferrite's cast does, but older releases of PyTorch give NaN."""
    with unset_fake_temporarily(), _disable_current_modes():
        narrow = torch.tensor(2 * _E4M3FN_LIMIT).to(torch.float8_e4m3fn)
        return not narrow.float().isnan().item()


def leaves(terms: Sequence[Term]) -> Iterator[fx.Node | Size]:
    """Yields the nodes and the symbolic sizes that `terms` mention, at any depth."""
    for item in _parts(terms):
        if isinstance(item, fx.Node | torch.SymInt | sympy.Expr):
            yield item


def defines_sizes(terms: Sequence[Term]) -> bool:
    return any(isinstance(item, DataSize) for item in _parts(terms))


def _parts(terms: Sequence[Term]) -> Iterator[object]:
    seen: set[Call] = set()
    stack: list[object] = [*reversed(terms)]
    while stack:
        yield (item := stack.pop())
        match item:
            case Result():
                stack.append(item.call)
            case Call() if item not in seen:
                seen.add(item)
                stack += [*item.attributes.values(), item.operands]
            case Parameter():
                stack += item.shape
            case Subgraph():
                stack += [item.parameters, item.results]
            case Function():
                stack += [item.results, [term for _, term in item.definitions]]
                stack += [s for c in item.conditions for s in c.free_symbols]
            case list() | tuple():
                stack += reversed(item)


def _unwrapped(operands: Sequence[Operand]) -> tuple[Term | Number, ...]:
    return tuple(x.term if isinstance(x, Value) else x for x in operands)
