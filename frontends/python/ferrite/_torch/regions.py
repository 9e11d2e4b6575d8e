"""Decides what each region takes and gives, and compiles the regions."""

import threading
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import torch
from torch import fx

from ferrite import _native
from ferrite._options import NativeOptions
from ferrite._report import Region
from ferrite._torch.mutations import storages
from ferrite._torch.partition import Stage
from ferrite._torch.printer import PrintedRegion, SizeArgument, print_region
from ferrite._torch.profiling import profiled
from ferrite._torch.sizes import Sizes
from ferrite._torch.tensors import framework
from ferrite._torch.translate import Role, Translation

_MOST_NAMED = 6  # operators, in a profile


@dataclass(frozen=True)
class CompiledRegion:
    # Takes the values of `sizes`, then the inputs, then the outputs to fill.
    run: Callable[..., object]
    sizes: Sequence[SizeArgument]
    # For such an output, `run` takes a function that allocates. It returns them all.
    depends_on_data: Sequence[bool]
    report: Region


def list_steps(
    stages: Sequence[Stage],
    translations: Mapping[fx.Node, Translation],
    sizes: Sizes,
    updates: Collection[fx.Node],
) -> list[fx.Node | PrintedRegion]:
    """Returns PyTorch's nodes and the regions, in the order in which they run.

    A region gives only what later steps read, so the steps are visited backwards.
    Where they read a view, it gives the viewed tensor, and PyTorch makes the view.
    It takes over those of `updates` that change an input which no later step reads,
    and which it does not itself get under another name.
    """
    wanted: set[fx.Node] = set()
    read: set[int] = set()  # the storages of those

    def want(nodes: Iterable[fx.Node]) -> None:
        stack = list(nodes)
        while stack:
            if (node := stack.pop()) not in wanted:
                wanted.add(node)
                read.update(storages([] if node in updates else [node]))
                if translations[node].role is Role.VIEW:
                    stack += node.all_input_nodes
                stack += computed(sizes.shape_sources(node))

    def computed(nodes: Iterable[fx.Node]) -> list[fx.Node]:
        """A data size is passed on as an extent of the tensor that defines it."""
        roles = Role.COMPUTED, Role.RESULT
        return [node for node in nodes if translations[node].role in roles]

    def viewed(node: fx.Node) -> fx.Node:
        while translations[node].role is Role.VIEW:
            node = node.all_input_nodes[0]
        return node

    def source(copy: fx.Node) -> fx.Node:
        return viewed(copy.all_input_nodes[1])

    def made_by_pytorch(members: Iterable[fx.Node]) -> list[fx.Node]:
        """Their operands that PyTorch makes, such as an input seen as another type."""
        operands = {viewed(x) for node in members for x in node.all_input_nodes}
        return [
            node
            for node in operands
            if node.op == "call_function" and translations[node].role is Role.PYTORCH
        ]

    pending = {c for c in updates if translations[source(c)].role is not Role.PYTORCH}
    taken: set[fx.Node] = set()
    steps: list[fx.Node | PrintedRegion] = []
    for stage in reversed(stages):
        for device, members in reversed(stage.regions.items()):
            inside = set(members)
            own = sorted(copy for copy in pending if source(copy) in inside)
            busy = read.union(storages(made_by_pytorch(members if own else ())))
            kept = [
                c for c in own if not busy.isdisjoint(storages(c.all_input_nodes[:1]))
            ]
            want(copy.all_input_nodes[1] for copy in kept)
            own = [copy for copy in own if copy not in kept]
            outputs = [node for node in members if node in wanted]
            if outputs or own:
                region = print_region(device, inside, outputs, own, translations, sizes)
                steps.append(region)
                taken.update(own)
                want(region.inputs)
                want(computed(size.variable.node for size in region.sizes))
        for node in reversed(stage.pytorch_nodes):
            if node in wanted or not translations[node].is_literal:
                steps.append(node)
                want([] if node in pending else node.all_input_nodes)
    return [step for step in reversed(steps) if step not in taken]


def compile_regions(
    regions: Sequence[PrintedRegion], options: NativeOptions
) -> list[CompiledRegion]:
    """Compiles identical regions once, and different ones in parallel."""
    distinct = {_key(region): region for region in regions}
    # Timing needs the machine to itself.
    workers = 1 if options.tune_seconds else _native.default_threads()
    abandoned = threading.Event()
    with ThreadPoolExecutor(workers) as pool:
        try:
            results = pool.map(partial(_compile, options, abandoned), distinct)
            programs = dict(zip(distinct, results, strict=True))
        finally:  # Only this thread hears of Ctrl-C, or of another region's failure.
            abandoned.set()
    runs = {
        key: _native.bind(programs[key], 0, framework(region.device))[1]
        for key, region in distinct.items()
    }

    def compiled(region: PrintedRegion) -> CompiledRegion:
        description = _native.describe(programs[_key(region)])
        by_name = {name: argument for argument, name in region.sizes.items()}
        report = Region(
            str(region.device),
            tuple(region.operators),
            description["kernels"],
            region.text,
        )
        sizes = [by_name[name] for name in description["sizes"]]
        run = profiled(_title(region.operators), runs[_key(region)])
        return CompiledRegion(run, sizes, description["depends_on_data"], report)

    return [compiled(region) for region in regions]


def _title(operators: Sequence[str]) -> str:
    names = list(dict.fromkeys(name.rpartition(".")[2] for name in operators))
    more = ["..."] * (len(names) > _MOST_NAMED)
    return ",".join(names[:_MOST_NAMED] + more)


_Key = tuple[str, torch.device, tuple[tuple[str, int], ...]]


def size_hints(region: PrintedRegion) -> tuple[tuple[str, int], ...]:
    return tuple((name, argument.hint) for argument, name in region.sizes.items())


def _key(region: PrintedRegion) -> _Key:
    return region.text, region.device, size_hints(region)


def _compile(
    options: NativeOptions, abandoned: threading.Event, key: _Key
) -> "_native._Program":
    def poll() -> None:
        if abandoned.is_set():
            raise CancelledError

    text, device, hints = key
    gpu = -1 if device.type == "cpu" else device.index
    try:
        return _native.compile(text.encode(), False, gpu, hints, options, poll)
    except ValueError as error:
        # The fault may be in the text, which the user has never seen.
        raise ValueError(f"{error}\nin this translation:\n{text}") from None
