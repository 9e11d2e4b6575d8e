"""Says PyTorch's branches and loops in Ferrite's terms.

A rule is like those of rules/, and gets a Traced for each subgraph.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sympy
import torch
from torch import Tensor, fx
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.utils._pytree import tree_leaves

from ferrite._errors import Unsupported
from ferrite._torch.data_sizes import (
    as_tensor,
    is_data_size,
    local_size,
    read_integer,
    read_size,
)
from ferrite._torch.nodes import fake, list_assertions
from ferrite._torch.terms import (
    UNUSED,
    DataSize,
    Function,
    Parameter,
    Subgraph,
    Term,
    Value,
    after,
    call,
    call_many,
)


@dataclass(frozen=True)
class Traced:
    graph: fx.Graph
    definitions: Mapping[fx.Node, Term]

    def as_function(self, carried: int = 0) -> Function:
        """It takes the tensors, and as tensors the integers among the `carried`."""
        inputs, reads = [], []
        for position, node in enumerate(self.graph.find_nodes(op="placeholder")):
            if isinstance(fake(node), Tensor):
                inputs.append(node)
            elif position < carried:
                inputs.append(node)
                reads.append((node, read_integer(node, fake(node))))
        returned = tree_leaves(self.graph.output_node().args)
        traced = [fake(x) if isinstance(x, fx.Node) else x for x in returned]
        results = [
            x if isinstance(value, Tensor) else _as_term(value)
            for x, value in zip(returned, traced, strict=True)
        ]
        definitions = [*reads, *self.definitions.items()]
        return Function(
            inputs, definitions, list_assertions(self.graph), results, traced
        )


def _as_term(x: Any) -> Term:
    if isinstance(x, float | torch.SymFloat):
        raise Unsupported("it passes on a float that is no tensor")
    return UNUSED if x is None else x.term if isinstance(x, Value) else as_tensor(x)


def _tensors(operands: Sequence[object]) -> list[Value]:
    """The others are sizes, which a subgraph knows by their names."""
    return [x for x in operands if isinstance(x, Value)]


def _parameters(operands: Sequence[object]) -> tuple[Parameter, ...]:
    return tuple(
        Parameter(x.dtype, x.shape) if isinstance(x, Value) else Parameter(torch.int64)
        for x in operands
    )


def _shaped(terms: Sequence[Term], likes: Sequence[Any]) -> list[Term]:
    """Ferrite may spell an extent in another way than PyTorch does."""
    return [
        call("reshape", term, shape=getattr(like, "shape", ()))
        for term, like in zip(terms, likes, strict=True)
    ]


def _results(terms: Sequence[Term], outs: Sequence[Any]) -> list[Term]:
    return [
        read_integer(term, out) if is_data_size(out) else term
        for term, out in zip(_shaped(terms, outs), outs, strict=True)
    ]


def _cond(
    outs: Sequence[Any],
    predicate: Any,
    yes: Traced,
    no: Traced,
    operands: Sequence[Any],
) -> list[Term]:
    functions = yes.as_function(), no.as_function()
    # The branches also return each extent on which they differ.
    open_axes = [
        (i, axis)
        for i, out in enumerate(outs)
        for axis, extent in enumerate(getattr(out, "shape", ()))
        if not statically_known_true(extent == functions[0].traced[i].shape[axis])
    ]

    def branch(function: Function) -> Subgraph:
        parameters = _parameters(_tensors(operands))
        extents = (as_tensor(function.traced[i].shape[axis]) for i, axis in open_axes)
        return Subgraph(parameters, (*function(*parameters), *extents))

    condition = call("cast", _as_term(predicate), dtype=torch.bool)
    results = call_many(
        "if",
        len(outs) + len(open_axes),
        condition,
        *_tensors(operands),
        **{"then": branch(functions[0]), "else": branch(functions[1])},
    )
    reads = [
        read_size(extent, outs[i].shape[axis])
        for (i, axis), extent in zip(open_axes, results[len(outs) :], strict=True)
    ]
    return [after(reads, x) for x in _results(results[: len(outs)], outs)]


def _while(
    test: Traced,
    body: Traced,
    carried: Sequence[Any],
    others: Sequence[Any],
    count: sympy.Expr,
    stacks: bool,
) -> Sequence[Term]:
    goes_on, step = (graph.as_function(len(carried)) for graph in (test, body))
    state, rest = _parameters(carried), _parameters(_tensors(others))
    new = _shaped(step(*state, *rest), state)
    outputs = *_shaped(goes_on(*new, *rest), [None]), *new, *(new if stacks else ())
    operands = *map(_as_term, carried), *_tensors(others)
    return call_many(
        "while",
        len(outputs) - 1,
        *goes_on(*operands),
        *operands,
        defines=DataSize(count),
        body=Subgraph(state + rest, outputs),
        carried=len(carried),
    )


def _while_loop(outs: Sequence[Any], *arguments: Any) -> list[Term]:
    test, body, carried, others = arguments
    return _results(_while(test, body, carried, others, local_size(), False), outs)


def _while_loop_with_history(outs: Sequence[Any], *arguments: Any) -> list[Term]:
    """A loop that never runs gives its first state as the only row."""
    test, body, carried, others = arguments
    if len(_tensors(carried)) < len(carried):
        raise Unsupported("it carries an integer that is no tensor")
    count = local_size()
    results = _while(test, body, carried, others, count, True)
    rows = read_size(as_tensor(sympy.Max(count, 1)), outs[0].shape[0])
    stacks = [
        call("concat", stack, call("unsqueeze", last, axis=0))
        for last, stack in zip(results, results[len(outs) :], strict=False)
    ]
    cut = [call("slice", stack, stop=outs[0].shape[0]) for stack in stacks]
    return [after([results[0], rows], x) for x in _shaped(cut, outs)]


def _scan(
    outs: Sequence[Any],
    combine: Traced,
    first: Sequence[Value],
    sequences: Sequence[Value],
    others: Sequence[Any],
) -> list[Term]:
    if statically_known_true((length := sequences[0].shape[0]) == 0):
        raise Unsupported("its sequences are empty")
    index = local_size()
    state, whole, rest = map(_parameters, (first, sequences, _tensors(others)))
    slices = (call("select_index", x, axis=0, index=index) for x in whole)
    new = combine.as_function()(*state, *slices, *rest)
    outputs = *_shaped(new[: len(state)], state), *new[len(state) :]
    results = call_many(
        "for",
        len(outputs),
        *(*first, *sequences, *_tensors(others)),
        count=length,
        defines=DataSize(index),
        body=Subgraph(state + whole + rest, outputs),
        carried=len(state),
    )
    return [
        UNUSED if out is None else call("reshape", x, shape=out.shape)
        for x, out in zip(results, outs, strict=True)
    ]


def _map(
    outs: Sequence[Any], body: Traced, sequences: Sequence[Value], others: Sequence[Any]
) -> list[Term]:
    return _scan(outs, body, (), sequences, others)


RULES: dict[str, Callable[..., list[Term]]] = {
    "cond": _cond,
    "while_loop": _while_loop,
    "while_loop_stack_output": _while_loop_with_history,
    "scan": _scan,
    "map_impl": _map,
}
