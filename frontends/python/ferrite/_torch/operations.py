"""Says one ATen operation in Ferrite's terms: by a rule, or through its expansion."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, fx
from torch._ops import OpOverload
from torch._subclasses.fake_tensor import FakeTensor, unset_fake_temporarily
from torch.fx.experimental.symbolic_shapes import (
    statically_known_true,
)
from torch.utils._pytree import tree_leaves, tree_map_only

from ferrite._errors import Unsupported
from ferrite._torch import control, keys, terms, tf32
from ferrite._torch.decompositions import Operation, expand
from ferrite._torch.floats import FLOAT_CONSUMERS, float_value
from ferrite._torch.nodes import fake, operator_name
from ferrite._torch.refusals import check_accepted
from ferrite._torch.rules import RULES, attention, complexes
from ferrite._torch.sizes import is_strided
from ferrite._torch.terms import Constant, Term, Value

_MAX_RANK = 16
# Larger constants are passed as inputs, which keeps the text short.
_MAX_CONSTANT_ELEMENTS = 256


def needed_results(node: fx.Node) -> Any:
    """The part of `fake(node)` that a rule has to give."""
    is_attention = operator_name(node) in attention.CUDA_FORWARD
    if not is_attention and operator_name(node) not in control.RULES:
        return fake(node)
    used = {user.args[1] for user in node.users if user.users}
    if is_attention:
        used.add(0)
    return [x if index in used else None for index, x in enumerate(fake(node))]


def operator_terms(node: fx.Node) -> list[Term]:
    assert isinstance(node.target, OpOverload)
    # Each operand gets a tensor of its own, by which its term is found.
    key = {"key": node.meta[keys.KEY]} if keys.KEY in node.meta else {}
    operands = {n: distinct(fake(n)) for n in (*node.all_input_nodes, *key.values())}
    known: dict[Tensor, Term] = {
        x: n for n, x in operands.items() if isinstance(x, Tensor)
    }
    args, kwargs = fx.map_arg((node.args, {**node.kwargs, **key}), operands.__getitem__)
    if tf32.ALLOWED in node.meta:
        kwargs = {**kwargs, "reduced_precision": True}
    operation = Operation(node.target, args, kwargs, needed_results(node))
    check_accepted(operation)
    return apply(operation, known)


def apply(operation: Operation, known: dict[Tensor, Term]) -> list[Term]:
    """Returns a term for each result, given those of the operands."""
    args = list(operation.args)
    if operation.name in FLOAT_CONSUMERS:
        args[:2] = tree_map_only(torch.SymFloat, float_value, args[:2])
    if operation.name in complexes.ARITHMETIC:
        as_tensor = partial(complexes.scalar, operation.result.dtype)
        args[:2] = tree_map_only(complex, as_tensor, args[:2])
    items = tree_leaves((args, operation.kwargs, operation.result))
    for item in items:
        check_supported(item)

    if rule := RULES.get(operation.name):
        _check_complex(operation, tensors_in(items))
        args, kwargs = tree_map_only(
            Tensor, partial(_value, known), (args, operation.kwargs)
        )
        made = rule(operation.result, *args, **kwargs)
        return list(made) if isinstance(made, Sequence) else [made]

    return _apply_expansion(operation, known)


def apply_steps(steps: Sequence[Operation], known: dict[Tensor, Term]) -> None:
    for step in steps:
        try:
            if outputs := tensors_in(step.result):
                made = (t for t in apply(step, known) if t is not terms.UNUSED)
                known.update(zip(outputs, made, strict=True))
        except Unsupported as reason:
            raise Unsupported(f"it needs {step.name} ({reason})") from None


def _apply_expansion(operation: Operation, known: dict[Tensor, Term]) -> list[Term]:
    steps, result = expand(operation)
    apply_steps(steps, known)
    got, want = tree_leaves(result), tree_leaves(operation.result)
    if len(got) != len(want) or not all(map(_has_same_shape, got, want)):
        raise Unsupported("PyTorch's expansion gives results of another shape")
    return [
        terms.UNUSED
        if expected is None
        else terms.cast(_value(known, x), expected.dtype)
        for x, expected in zip(got, want, strict=True)
    ]


def _value(known: Mapping[Tensor, Term], x: Tensor) -> Value:
    term = known[x] if x in known else constant(x)
    return Value(term, x.dtype, tuple(x.shape), x)


def _has_same_shape(got: Tensor | None, want: Tensor | None) -> bool:
    if got is None or want is None:
        return want is None
    return got.ndim == want.ndim and all(
        statically_known_true(a == b)
        for a, b in zip(got.shape, want.shape, strict=True)
    )


def check_supported(item: object) -> None:
    match item:
        case Tensor() if item.dtype not in terms.TYPE_NAMES:
            raise Unsupported(f"Ferrite has no type {item.dtype}")
        case Tensor() if not (item.is_cpu or (item.is_cuda and torch.version.cuda)):
            raise Unsupported(f"Ferrite does not run on {item.device}")
        case Tensor() if not is_strided(item) or item.is_neg() or item._is_zerotensor():
            raise Unsupported("a tensor is not plain strided memory")
        case Tensor() if item.ndim > _MAX_RANK:
            raise Unsupported(f"a tensor has more than {_MAX_RANK} axes")
        case torch.SymFloat() | torch.SymBool():
            raise Unsupported("an argument is a symbolic float or bool")
        case complex():
            raise Unsupported("an argument is a complex number")
        case int() if item >= 2**63:
            raise Unsupported("an argument does not fit in 64 signed bits")


def _check_complex(operation: Operation, tensors: Sequence[Tensor]) -> None:
    if not any(x.is_complex() for x in tensors):
        return
    if operation.name not in complexes.TAKE_COMPLEX or (
        operation.name in complexes.ACCUMULATIONS and not operation.result.is_complex()
    ):
        raise Unsupported("Ferrite lacks it for complex numbers")


def constant(data: object) -> Constant:
    if not isinstance(data, Tensor) or isinstance(data, FakeTensor):
        raise Unsupported("a constant's value is unknown")
    check_supported(data)
    if data.numel() > _MAX_CONSTANT_ELEMENTS or data.is_complex():
        raise Unsupported("a constant is complex, or too large to write out")
    with unset_fake_temporarily():
        return Constant(data.dtype, tuple(data.shape), tuple(data.flatten().tolist()))


def distinct(value: Any) -> Any:
    return value.detach() if isinstance(value, Tensor) else value


def tensors_in(value: object) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, Tensor)]
