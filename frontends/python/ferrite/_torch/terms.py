"""Expressions over Ferrite's operators: what an ATen operation translates to."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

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
Attribute: TypeAlias = "Number | torch.dtype | Sequence[int] | Combiner"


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
    """A scalar that a combiner takes."""

    dtype: torch.dtype


@dataclass(frozen=True, eq=False)
class Combiner:
    """A graph of scalars, whose results mention nothing but its parameters."""

    parameters: tuple[Parameter, ...]
    results: tuple["Term", ...]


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

# Stands for a result that the caller did not ask for, which is never read.
UNUSED = Call("full", (), {"shape": [], "value": 0})


def call(op: str, *operands: Operand, **attributes: Attribute) -> Call:
    return Call(op, _unwrapped(operands), attributes)


def call_many(
    op: str, results: int, *operands: Operand, **attributes: Attribute
) -> list[Result]:
    whole = Call(op, _unwrapped(operands), attributes, results)
    return [Result(whole, index) for index in range(results)]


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
    """Yields the nodes and the symbolic sizes that `terms` mention."""
    seen: set[Call] = set()
    stack: list[object] = [*reversed(terms)]
    while stack:
        match item := stack.pop():
            case fx.Node() | torch.SymInt() | sympy.Expr():
                yield item
            case Result():
                stack.append(item.call)
            case Call() if item not in seen:
                seen.add(item)
                stack += [*item.attributes.values(), item.operands]
            case list() | tuple():
                stack += reversed(item)


def _unwrapped(operands: Sequence[Operand]) -> tuple[Term | Number, ...]:
    return tuple(x.term if isinstance(x, Value) else x for x in operands)
