"""Compiles the text of regions."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

import torch

from ferrite import _native
from ferrite._options import NativeOptions
from ferrite._report import Region
from ferrite._torch.printer import PrintedRegion
from ferrite._torch.profiling import profiled
from ferrite._torch.tensors import framework

_MOST_NAMED = 6  # operators, in a profile


@dataclass(frozen=True)
class RegionSource:
    """All that it takes to compile a region, in any process."""

    text: str
    device: torch.device
    hints: tuple[tuple[str, int], ...]
    operators: tuple[str, ...] = field(compare=False)


@dataclass(frozen=True)
class CompiledRegion:
    # Takes the values of `sizes`, then the inputs, then the outputs to fill.
    run: Callable[..., object]
    sizes: Sequence[str]
    # For such an output, `run` takes a function that allocates. It returns them all.
    depends_on_data: Sequence[bool]
    report: Region


def size_hints(region: PrintedRegion) -> tuple[tuple[str, int], ...]:
    return tuple((name, argument.hint) for argument, name in region.sizes.items())


def source_of(region: PrintedRegion) -> RegionSource:
    hints = size_hints(region)
    return RegionSource(region.text, region.device, hints, tuple(region.operators))


def compile_regions(
    sources: Sequence[RegionSource], options: NativeOptions
) -> list[CompiledRegion]:
    """Compiles identical regions once, and different ones in parallel."""
    distinct = list(dict.fromkeys(sources))
    # Timing needs the machine to itself.
    workers = 1 if options.tune_seconds else _native.default_threads()
    abandoned = threading.Event()
    with ThreadPoolExecutor(workers) as pool:
        try:
            results = pool.map(partial(_compile, options, abandoned), distinct)
            programs = dict(zip(distinct, results, strict=True))
        finally:  # Only this thread hears of Ctrl-C, or of another region's failure.
            abandoned.set()
    runs = {x: _native.bind(programs[x], 0, framework(x.device))[1] for x in distinct}

    def compiled(source: RegionSource) -> CompiledRegion:
        facts = _native.describe(programs[source])
        return CompiledRegion(
            profiled(_title(source.operators), runs[source]),
            facts["sizes"],
            facts["depends_on_data"],
            Region(str(source.device), source.operators, facts["kernels"], source.text),
        )

    return [compiled(source) for source in sources]


def _title(operators: Sequence[str]) -> str:
    names = list(dict.fromkeys(name.rpartition(".")[2] for name in operators))
    more = ["..."] * (len(names) > _MOST_NAMED)
    return ",".join(names[:_MOST_NAMED] + more)


def _compile(
    options: NativeOptions, abandoned: threading.Event, source: RegionSource
) -> "_native._Program":
    def poll() -> None:
        if abandoned.is_set():
            raise CancelledError

    gpu = -1 if source.device.type == "cpu" else source.device.index
    text = source.text
    try:
        return _native.compile(text.encode(), False, gpu, source.hints, options, poll)
    except ValueError as error:
        # The fault may be in the text, which the user has never seen.
        raise ValueError(f"{error}\nin this translation:\n{text}") from None
