"""Says the operators that take functions in Ferrite's terms."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

from torch import Tensor, fx

from ferrite._errors import Unsupported
from ferrite._torch import control, flex
from ferrite._torch.combiners import translate_scan
from ferrite._torch.decompositions import record
from ferrite._torch.nodes import fake, operator_name
from ferrite._torch.operations import apply, apply_steps, check_supported, distinct
from ferrite._torch.terms import Term, Value

TranslateSubgraph: TypeAlias = Callable[[fx.GraphModule], control.Traced]

NAMES = frozenset(("associative_scan", *flex.RULES, *control.RULES))


def higher_order_terms(node: fx.Node, subgraph: TranslateSubgraph) -> Sequence[Term]:
    """Takes a node whose operator is one of NAMES."""
    if operator_name(node) in control.RULES:
        return _control_terms(node, subgraph)
    return _flex_terms(node) if operator_name(node) in flex.RULES else _scan_terms(node)


def _function(operand: fx.Node) -> fx.GraphModule | None:
    if operand.op != "get_attr" or isinstance(fake(operand), Tensor):
        return None
    module: fx.GraphModule = operator.attrgetter(str(operand.target))(
        operand.graph.owning_module
    )
    return module


def _scan_terms(node: fx.Node) -> Sequence[Term]:
    arguments: Any = node.args
    combiner, operands, captured = arguments
    for operand in operands:
        check_supported(fake(operand))
        if fake(operand).is_complex():
            raise Unsupported("Ferrite lacks it for complex numbers")
    module = _function(combiner)
    assert module is not None
    return translate_scan(module, operands, captured, apply)


def _flex_terms(node: fx.Node) -> Sequence[Term]:
    known: dict[Tensor, Term] = {}

    def resolve(operand: fx.Node) -> Any:
        if (function := _function(operand)) is not None:
            return function
        if isinstance(value := distinct(fake(operand)), Tensor):
            check_supported(value)
            known[value] = operand
        return value

    def trace(function: Callable[..., Tensor], args: Sequence[Any]) -> Term:
        steps, result = record(partial(function, *args), args)
        apply_steps(steps, known)
        return known[result]

    args: Any = fx.map_arg(node.args, resolve)
    return flex.RULES[operator_name(node)](args, known, trace)[: len(fake(node))]


def _control_terms(node: fx.Node, subgraph: TranslateSubgraph) -> Sequence[Term]:
    def resolve(operand: fx.Node) -> Any:
        if (function := _function(operand)) is not None:
            return subgraph(function)
        if not isinstance(x := fake(operand), Tensor):
            return x
        check_supported(x)
        return Value(operand, x.dtype, tuple(x.shape))

    args: Any = fx.map_arg(node.args, resolve)
    return control.RULES[operator_name(node)](fake(node), *args)
