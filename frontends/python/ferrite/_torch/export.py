"""Writes a PyTorch model as one graph file.

The model is printed as text in which the weights are inputs. The native library then
writes it with those as constants, straight from the module's memory.
"""

import inspect
import os
from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import sympy
import torch
from torch import Tensor, fx
from torch.export import Dim, ExportedProgram
from torch.export.graph_signature import (
    ConstantArgument,
    InputKind,
    OutputKind,
    TokenArgument,
)
from torch.utils._pytree import tree_leaves, tree_map_only

from ferrite import _native
from ferrite._errors import Error, Unsupported
from ferrite._options import Path, encode_path
from ferrite._torch import tracing
from ferrite._torch.export_printer import ExportPrinter, InputSizes
from ferrite._torch.export_requirements import list_conditions
from ferrite._torch.forced import ForcedOperators
from ferrite._torch.nested_regions import inline_regions
from ferrite._torch.nodes import fake
from ferrite._torch.small_sizes import assumed_by_squeezes, trace_with_assumptions
from ferrite._torch.terms import Size
from ferrite._torch.translate import PyTorch, translate

_Arguments = Sequence[Any] | Mapping[str, Any]
# What the user says of an axis of an argument: a Dim, or a hint such as `Dim.AUTO`.
_Dims = Mapping[tuple[str, int], Any]


def export_model(
    model: torch.nn.Module | ExportedProgram,
    example_inputs: _Arguments | None,
    path: Path,
    dynamic_shapes: _Arguments | None,
) -> None:
    if not os.fsdecode(path).lower().endswith((".fir", ".firb")):
        raise ValueError(f"{os.fsdecode(path)}: the name must end in .fir or .firb")
    dims: _Dims = {}
    if isinstance(model, ExportedProgram):
        if dynamic_shapes is not None:
            raise ValueError("an ExportedProgram has its own dynamic shapes")
        program, name = model, "model"
        # Its code cannot be watched, so it is held to the whole of its ranges.
        ranges = program.range_constraints.items()
        assumed = [_at_least(size, r.lower) for size, r in ranges if r.lower > 0]
    else:
        trace = partial(_trace, model, example_inputs, dynamic_shapes)
        program, assumed = trace_with_assumptions(trace)
        name, dims = type(model).__name__, _dims(model, dynamic_shapes)
        assumed += _least_sizes(program, dims)

    assumed += assumed_by_squeezes(program.graph)
    conditions = list_conditions(program, assumed)
    program = _functional(program)
    inputs, weights = _sort_placeholders(program)
    names = {axis: dim.__name__ for axis, dim in dims.items() if isinstance(dim, Dim)}
    inline_regions(program.graph_module)
    sizes = InputSizes(inputs, names)
    sizes.add_data_sizes(program.graph)
    translations = translate(
        program.graph_module,
        sizes,
        ForcedOperators(()),
        runs_here=False,
        pytorch=PyTorch.ABSENT,
    )
    if missing := [t.fallback for t in translations.values() if t.fallback]:
        causes = "; ".join(map(str, dict.fromkeys(missing)))
        raise Unsupported(f"Ferrite cannot export {causes}")
    # Decomposing and translating may have assumed more about the sizes.
    conditions = list(dict.fromkeys(conditions + list_conditions(program)))
    printer = ExportPrinter(sizes, translations)
    outputs, updates = _sort_outputs(program)
    for twin, first in _twins(weights, updates).items():
        printer.alias(twin, first)
        del weights[twin]
    text = printer.graph(name, [*inputs, *weights], conditions, outputs, updates)
    # State starts as zeros unless it is told otherwise.
    raw = {node: _as_bytes(data) for node, data in weights.items()}
    bound = {node.name: x for node, x in raw.items() if node not in updates or x.any()}
    constants = tuple((n, x.data_ptr(), x.nbytes) for n, x in bound.items())
    try:
        _native.save(text.encode(), constants, encode_path(path))
    except (OSError, ValueError) as error:
        raise Error(str(error)) from None


def _trace(
    module: torch.nn.Module, inputs: _Arguments | None, dynamic_shapes: Any
) -> ExportedProgram:
    if not isinstance(module, torch.nn.Module):
        raise TypeError(f"the model is a Module or an ExportedProgram, not {module!r}")
    if not isinstance(inputs, tuple | list | Mapping):
        raise TypeError("the example inputs are a tuple, or a dictionary by name")
    named = isinstance(inputs, Mapping)
    given = dict(inputs) if named else tuple(inputs)
    # Inputs are row-major, and distinct even if one example serves for several.
    given = tree_map_only(
        Tensor, lambda x: x.clone(memory_format=torch.contiguous_format), given
    )
    args, kwargs = ((), given) if isinstance(given, dict) else (given, {})
    with torch.no_grad(), tracing.with_loops():
        return torch.export.export(module, args, kwargs, dynamic_shapes=dynamic_shapes)


def _dims(module: torch.nn.Module, dynamic_shapes: _Arguments | None) -> _Dims:
    if isinstance(dynamic_shapes, Sequence):
        parameters = inspect.signature(module.forward).parameters
        dynamic_shapes = dict(zip(parameters, dynamic_shapes, strict=False))
    if not isinstance(dynamic_shapes, Mapping):
        return {}
    return {
        (argument.lower(), axis): dim
        for argument, axes in dynamic_shapes.items()
        if isinstance(axes, Mapping | Sequence)
        for axis, dim in (
            axes.items() if isinstance(axes, Mapping) else enumerate(axes)
        )
        if isinstance(axis, int) and hasattr(dim, "min")
    }


def _least_sizes(program: ExportedProgram, dims: _Dims) -> Iterator[sympy.Basic]:
    """Those that the user states, which a range does not tell from PyTorch's own."""
    for node in program.graph.find_nodes(op="placeholder"):
        for (argument, axis), dim in dims.items():
            if argument == node.name and dim.min:
                yield _at_least(fake(node).shape[axis], dim.min)


def _at_least(size: Size, least: int) -> sympy.Basic:
    return sympy.Ge(sympy.sympify(size), least, evaluate=False)


def _functional(program: ExportedProgram) -> ExportedProgram:
    """The program in the operators that AOTAutograd gives the backend."""
    composite = torch._C.DispatchKey.CompositeImplicitAutograd
    with tracing.as_in_eager():
        table = {
            op: definition
            for op, definition in torch.export.default_decompositions().items()  # type: ignore[no-untyped-call]
            if op.has_kernel_for_dispatch_key(composite)
        }
        table.update(tracing.COMPOSITES)
        functional: ExportedProgram = program.run_decompositions(table)
    return functional


def _sort_placeholders(
    program: ExportedProgram,
) -> tuple[list[fx.Node], dict[fx.Node, Tensor]]:
    """Returns the caller's inputs, and the weights that are used."""
    state = {**program.state_dict, **program.constants}
    changed = {spec.target for spec in program.graph_signature.output_specs}
    inputs, weights = [], {}
    placeholders = program.graph.find_nodes(op="placeholder")
    for node, spec in zip(
        placeholders, program.graph_signature.input_specs, strict=True
    ):
        # A token only orders operators with effects, which are refused by name.
        if isinstance(spec.arg, ConstantArgument | TokenArgument):
            continue
        if spec.kind is InputKind.USER_INPUT:
            inputs.append(node)
        elif not isinstance(data := state.get(spec.target or ""), Tensor):
            raise Unsupported(f"Ferrite cannot export {node.name}, which is no tensor")
        elif node.users or spec.target in changed:
            weights[node] = data
    return inputs, weights


def _sort_outputs(
    program: ExportedProgram,
) -> tuple[list[fx.Node], dict[fx.Node, fx.Node]]:
    """Returns the caller's results, and the new value of each input that changes."""
    placeholders = program.graph.find_nodes(op="placeholder")
    inputs = {
        (spec.kind is InputKind.USER_INPUT, spec.target or node.name): node
        for node, spec in zip(
            placeholders, program.graph_signature.input_specs, strict=True
        )
    }
    outputs, updates = [], {}
    results = tree_leaves(program.graph.output_node().args)
    for result, spec in zip(results, program.graph_signature.output_specs, strict=True):
        is_tensor = isinstance(result, fx.Node) and isinstance(fake(result), Tensor)
        if spec.kind is OutputKind.USER_OUTPUT:
            if not is_tensor and result is not None:
                raise Unsupported(
                    f"Ferrite cannot export the result {result}: it is no tensor"
                )
            outputs += [result] if is_tensor else []
        elif spec.target is None or spec.target.endswith("num_batches_tracked"):
            raise Unsupported(
                f"Ferrite cannot export a model that changes {spec.target};"
                " is it in training mode?"
            )
        else:
            is_argument = spec.kind is OutputKind.USER_INPUT_MUTATION
            updates[inputs[is_argument, spec.target]] = result
    return outputs, updates


def _twins(
    weights: Mapping[fx.Node, Tensor], updates: Container[fx.Node]
) -> dict[fx.Node, fx.Node]:
    """For each weight that is tied to an earlier one, that one."""
    firsts: dict[object, fx.Node] = {}
    storages = Counter(
        x.untyped_storage().data_ptr() for x in weights.values() if x.numel()
    )
    twins = {}
    for node, x in weights.items():
        if node in updates and storages[x.untyped_storage().data_ptr()] > 1:
            raise Unsupported(
                f"Ferrite cannot export {node.name}, which changes but is shared"
            )
        key = x.data_ptr(), x.dtype, x.shape, x.stride(), x.is_neg(), x.is_conj()
        if x.numel() and firsts.setdefault(key, node) is not node:
            twins[node] = firsts[key]
    return twins


def _as_bytes(weight: Tensor) -> Tensor:
    """Copies nothing that is row-major, and on the CPU."""
    plain = weight.detach().resolve_conj().resolve_neg().cpu().contiguous()
    return plain.as_strided((plain.numel(),), (1,)).view(torch.uint8)
