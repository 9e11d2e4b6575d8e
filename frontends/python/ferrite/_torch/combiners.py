"""Says `associative_scan`, with the graph that it combines by, in Ferrite's terms."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, fx
from torch._ops import OpOverload

from ferrite._errors import Unsupported
from ferrite._torch import terms
from ferrite._torch.decompositions import Operation
from ferrite._torch.terms import Call, Parameter, Result, Subgraph, Term

# Gives a term for each result of an operation, from those of its operands.
Apply = Callable[[Operation, dict[Tensor, Term]], list[Term]]

# What a combiner of Ferrite's may hold; the rest stays with PyTorch.
_MAX_VALUES = 16
_MAX_OPERATIONS = 24
_COPIES = ("aten._to_copy", "aten.clone", "aten.alias", "prims.convert_element_type")
_DIVISIONS = ("floor_div", "trunc_div", "mod", "fmod")


def translate_scan(
    module: fx.GraphModule,
    operands: Sequence[fx.Node],
    captured: Sequence[object],
    apply: Apply,
) -> Sequence[Term]:
    """The scan is along axis 0, where PyTorch has moved the user's axis."""
    if captured:
        raise Unsupported("its combiner captures a value")
    if len(operands) > _MAX_VALUES:
        raise Unsupported(f"it scans more than {_MAX_VALUES} tensors")
    combine = _translate_combiner(module.graph, apply)
    if len(operands) == 1:
        return [terms.call("scan", *operands, axis=0, combine=combine)]
    return terms.call_many("scan", len(operands), *operands, axis=0, combine=combine)


def _translate_combiner(graph: fx.Graph, apply: Apply) -> Subgraph:
    """PyTorch traces it on whole slices; here it is traced again on scalars."""
    inputs = graph.find_nodes(op="placeholder")
    operations = [n for n in graph.nodes if n.op not in ("placeholder", "output")]
    if len(operations) > _MAX_OPERATIONS:
        raise Unsupported(f"its combiner has more than {_MAX_OPERATIONS} operations")
    scalars = {node: node.meta["val"].new_empty(()) for node in inputs}
    parameters = tuple(Parameter(x.dtype) for x in scalars.values())
    known: dict[Tensor, Term] = dict(zip(scalars.values(), parameters, strict=True))
    shape = inputs[0].meta["val"].shape
    for node in (*inputs, *operations):
        value = node.meta.get("val")
        if not isinstance(value, Tensor) or str(value.shape) != str(shape):
            raise Unsupported("its combiner has values of different shapes")
    for node in operations:
        op = node.target
        if not isinstance(op, OpOverload) or not _is_pointwise(op):
            raise Unsupported(f"its combiner uses {op}, which is not pointwise")
        scalars[node] = node.meta["val"].new_empty(())
        args, kwargs = fx.map_arg((node.args, node.kwargs), scalars.__getitem__)
        (term,) = apply(Operation(op, args, kwargs, scalars[node]), known)
        if not scalars[node].is_floating_point() and _divides(
            term, set(known.values())
        ):
            raise Unsupported("its combiner divides integers")
        known[scalars[node]] = term
    (output,) = graph.find_nodes(op="output")
    return Subgraph(parameters, tuple(known[scalars[node]] for node in output.args[0]))


def _is_pointwise(op: OpOverload) -> bool:
    return torch.Tag.pointwise in op.tags or str(op.overloadpacket) in _COPIES


def _divides(term: object, earlier: set[Term]) -> bool:
    if isinstance(term, Result):
        return _divides(term.call, earlier)
    if not isinstance(term, Call) or term in earlier:
        return False
    return term.op in _DIVISIONS or any(_divides(x, earlier) for x in term.operands)
