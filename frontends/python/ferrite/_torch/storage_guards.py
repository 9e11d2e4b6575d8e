"""Has Dynamo guard what a graph assumes about its inputs' storage.

Dynamo checks only sizes and strides. But a graph that updates an input is traced for
one way in which the inputs overlap, and `as_strided` counts from the start of the
storage. Without these guards, a later call with other inputs would be silently wrong.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from torch import Tensor, fx
from torch._C import (  # type: ignore[attr-defined]
    DisableTorchFunctionSubclass,
    _has_storage,
    _storage_id,
)
from torch._dynamo.guards import _get_closure_vars, install_guard
from torch._guards import Guard, Source, TracingContext
from torch.utils._python_dispatch import is_traceable_wrapper_subclass

from ferrite._errors import Unsupported
from ferrite._torch.addressing import addressed_by_strides
from ferrite._torch.sizes import byte_span, is_strided


class _Input(NamedTuple):
    source: Source
    example: Tensor
    is_changed: bool
    is_addressed: bool  # by `as_strided`


class StorageUse(NamedTuple):
    """What a graph does to its inputs' storage, by their positions."""

    # As AOTAutograd counts them.
    inputs: int
    changed: frozenset[int]
    # As the ATen graph does, in which a subclass is several tensors.
    placeholders: int
    addressed: frozenset[int]


def find_storage_use(graph: fx.Graph) -> StorageUse | None:
    context = TracingContext.try_get()
    if context is None or context.fw_metadata is None:
        return None
    infos, by_strides = context.fw_metadata.input_info, addressed_by_strides(graph)
    placeholders = graph.find_nodes(op="placeholder")
    return StorageUse(
        len(infos),
        frozenset(
            i for i, x in enumerate(infos) if x.mutates_data or x.mutates_metadata
        ),
        len(placeholders),
        frozenset(i for i, node in enumerate(placeholders) if node in by_strides),
    )


def guard_storage(dynamo_graph: fx.Graph, use: StorageUse) -> None:
    placeholders = dynamo_graph.find_nodes(op="placeholder")

    def for_each_input(positions: Collection[int], count: int) -> list[bool]:
        # AOTAutograd passes one tensor for all the inputs that overlap.
        is_exact = count == len(placeholders)
        return [
            i in positions if is_exact else bool(positions)
            for i in range(len(placeholders))
        ]

    changed = for_each_input(use.changed, use.inputs)
    addressed = for_each_input(use.addressed, use.placeholders)
    inputs = [
        _Input(argument.source, argument.example, *flags)
        for node, *flags in zip(placeholders, changed, addressed, strict=True)
        if (argument := node.meta.get("grapharg")) and not argument.pass_arg_as_tensor
        if isinstance(argument.fake_tensor, Tensor)
    ]
    _refuse_overlap_within_wrappers(inputs)
    if any(x.is_addressed or (x.is_changed and len(inputs) > 1) for x in inputs):
        install_guard(inputs[0].source.make_guard(partial(_add_guard, inputs)))


def share_storage(inputs: Sequence[Tensor]) -> bool:
    stored = [_storage_id(x) for x in inputs if _has_storage(x)]
    return len(set(stored)) < len(stored)


def refuse_overlap(inputs: Sequence[object], changed: Collection[int]) -> None:
    """Takes the place of the guard, in a graph that was traced without overlap."""
    tensors = {
        i: x for i, x in enumerate(inputs) if isinstance(x, Tensor) and is_strided(x)
    }
    own = {n for n, position in enumerate(tensors) if position in changed}
    if _facts(own, (), list(tensors.values())):
        raise Unsupported("an input that is updated overlaps another")


def _refuse_overlap_within_wrappers(inputs: Sequence[_Input]) -> None:
    """AOTAutograd looks only at a wrapper's own storage, which holds no data."""
    wraps = [is_traceable_wrapper_subclass(x.example) for x in inputs]
    if not any(wraps):
        return
    owners, parts = [], []
    for owner, item in enumerate(inputs):
        for _, part in _parts("", item.example):
            owners.append(owner)
            parts.append(part)
    changed = {n for n, owner in enumerate(owners) if inputs[owner].is_changed}
    for group in _sharing(parts, changed):
        for first, second, _ in _overlaps(parts, group, changed):
            a, b = owners[first], owners[second]
            if a != b and (wraps[a] or wraps[b]):
                raise Unsupported(
                    "an input that is updated overlaps another inside a tensor subclass"
                )


def _add_guard(inputs: Sequence[_Input], builder: Any, _: Guard) -> None:
    helpers = _get_closure_vars()
    names, examples, guarded = [], [], []
    for item in inputs:
        name = builder.arg_ref(item.source.make_guard(_add_guard))
        try:
            x = eval(name, builder.scope, helpers)
        except (KeyError, NameError):  # Dynamo made it, so the caller cannot vary it.
            continue
        for path, part in _parts(name, x):
            names.append(path)
            examples.append(part)
            guarded.append(item)
    facts = partial(
        _facts,
        {i for i, item in enumerate(guarded) if item.is_changed},
        [i for i, item in enumerate(guarded) if item.is_addressed],
    )
    traced = facts(examples)
    code = [f"___has_traced_storage([{', '.join(names)}])"]
    helpers = {**helpers, "___has_traced_storage": lambda xs: facts(xs) == traced}
    builder.add_python_lambda_leaf_guard_to_root(code, code, helpers)


def _parts(name: str, x: object) -> Iterator[tuple[str, Tensor]]:
    """The tensors that hold the data of `x`, with the code that finds each."""
    if is_traceable_wrapper_subclass(x):
        for field in x.__tensor_flatten__()[0]:
            yield from _parts(f"{name}.{field}", getattr(x, field))
    elif isinstance(x, Tensor) and is_strided(x) and _has_storage(x):
        yield name, x


def _facts(
    changed: Collection[int], addressed: Collection[int], inputs: Sequence[Tensor]
) -> list[object]:
    with DisableTorchFunctionSubclass():
        facts: list[object] = [inputs[i].storage_offset() for i in addressed]
        for group in _sharing(inputs, changed):
            if any(i in addressed for i in group):
                facts += [(group[0], i, _base(inputs[i])) for i in group]
            facts += _overlaps(inputs, group, changed)
    return facts


def _sharing(inputs: Sequence[Tensor], changed: Collection[int]) -> list[list[int]]:
    """The groups of inputs that have one storage, of which some are updated."""
    storages = list(map(_storage_id, inputs)) if changed else []
    if len(set(storages)) == len(storages):
        return []
    groups: dict[int, list[int]] = defaultdict(list)
    for index, storage in enumerate(storages):
        groups[storage].append(index)
    return [g for g in groups.values() if len(g) > 1 and any(i in changed for i in g)]


def _bytes(x: Tensor) -> tuple[int, int]:
    """Where `x` starts in its storage, and where it ends."""
    start, stop = byte_span(x)
    return start, stop if x.numel() else start


def _overlaps(
    inputs: Sequence[Tensor], group: Sequence[int], changed: Collection[int]
) -> list[tuple[int, int, int]]:
    """The pairs whose bytes interleave, and how far apart they start."""
    pairs = []
    unfinished: list[tuple[int, int, int]] = []
    for start, stop, index in sorted((*_bytes(inputs[i]), i) for i in group):
        unfinished = [other for other in unfinished if other[1] > start]
        pairs += [
            (other, index, start - first)
            for first, _, other in unfinished
            if index in changed or other in changed
        ]
        unfinished.append((start, stop, index))
    return sorted(pairs)


def _base(x: Tensor) -> object:
    """The layout of what AOTAutograd passes in the place of `x`."""
    if (base := x._base) is None:
        return x.untyped_storage().nbytes()
    return base.shape, base.stride(), base.storage_offset()
