"""The function that `torch.compile(backend="ferrite")` calls."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, NoReturn

import torch
from torch import fx
from torch._dynamo.backends.common import aot_autograd

from ferrite._errors import Unsupported
from ferrite._options import Path, native_options
from ferrite._report import Fallback, Report
from ferrite._torch import attention_dropout, joint, mutations, tf32, tracing
from ferrite._torch.assemble import Assembler
from ferrite._torch.chunked_loss import chunk_losses
from ferrite._torch.forced import ForcedOperators
from ferrite._torch.keys import add_keys
from ferrite._torch.nested_regions import inline_regions
from ferrite._torch.partition import partition
from ferrite._torch.peak_memory import cut_stages
from ferrite._torch.printer import PrintedRegion
from ferrite._torch.regions import compile_regions, list_steps
from ferrite._torch.shared_storage import whole_storages
from ferrite._torch.sizes import Sizes
from ferrite._torch.storage_guards import guard_storage
from ferrite._torch.translate import COLLECTIVE, FORCED, PyTorch, translate
from ferrite._torch.whole_attention import keep_attention_whole

_LOG = logging.getLogger("ferrite")

# Inductor's modes, and the seconds for which each tunes a region.
_MODES = {
    "default": 0,
    "lite": 0,
    "reduce-overhead": 0,
    "max-autotune": 10,
    "max-autotune-no-cudagraphs": 10,
}

# What a loss in chunks takes the place of.
_LOSSES = "aten.linear", "aten.matmul", "aten.cross_entropy_loss"


@dataclass(frozen=True)
class _Options:
    fallback: bool = True
    report: Callable[[Report], object] | None = None
    dump_dir: Path | None = None
    force_fallback: str | Sequence[str] = ()
    tuning: Path | None = None
    tune_seconds: float = 0


def compile_graph(
    module: fx.GraphModule,
    example_inputs: Sequence[Any],
    *,
    mode: str = "default",
    options: Mapping[str, Any] | None = None,
) -> Callable[..., Any]:
    if mode not in _MODES:
        raise ValueError(f"unknown mode {mode!r}; the modes are {', '.join(_MODES)}")
    parsed = _parse_options({"tune_seconds": _MODES[mode], **(options or {})})
    forced = ForcedOperators(parsed.force_fallback)
    keep_attention_whole(module, forced)
    if not any(name in forced for name in _LOSSES):
        chunk_losses(module)
    in_tf32 = tf32.allowed_operators()

    def compiler(kind: str, aten: fx.GraphModule, _: object) -> Callable[..., Any]:
        if kind != "backward":
            guard_storage(module.graph, aten.graph)
            tf32.guard_switches(aten, in_tf32)
        tf32.mark(aten, in_tf32)
        run = partial(_compile_aten_graph(aten, kind, parsed, forced))
        # Tells AOTAutograd to pass the inputs as one list.
        run._boxed_call = True  # type: ignore[attr-defined]
        return run

    decompositions = attention_dropout.decompositions(forced)
    if torch.is_grad_enabled() and any(
        isinstance(x, torch.Tensor) and x.requires_grad for x in example_inputs
    ):
        decompositions |= joint.decompositions(forced)
    backend = aot_autograd(
        inference_compiler=partial(compiler, "inference"),
        fw_compiler=partial(compiler, "forward"),
        bw_compiler=partial(compiler, "backward"),
        decompositions=decompositions,
        partition_fn=partial(joint.cut, forced),
        keep_inference_input_mutations=True,
    )
    with tracing.as_in_eager(), whole_storages(example_inputs):
        return backend(module, example_inputs)


def _parse_options(given: Mapping[str, Any]) -> _Options:
    known = [field.name for field in fields(_Options)]
    if unknown := [name for name in given if name not in known]:
        raise ValueError(
            f"unknown option {unknown[0]!r}; Ferrite's options are {', '.join(known)}"
        )
    options = _Options(**given)
    if not isinstance(options.fallback, bool):
        raise TypeError(f"option 'fallback' is True or False, not {options.fallback!r}")
    if options.report is not None and not callable(options.report):
        raise TypeError(f"option 'report' is a function, not {options.report!r}")
    return options


def _compile_aten_graph(
    module: fx.GraphModule, kind: str, options: _Options, forced: ForcedOperators
) -> Callable[[list[Any]], Any]:
    inline_regions(module)
    add_keys(module.graph, forced)
    mutations.move_copies_last(module.graph)
    sizes = Sizes(module.graph)
    pytorch = PyTorch.WELCOME if options.fallback else PyTorch.SHUNNED
    translations = translate(module, sizes, forced, runs_here=True, pytorch=pytorch)
    fallbacks = tuple(t.fallback for t in translations.values() if t.fallback)
    unwanted = [f for f in fallbacks if f.reason not in (FORCED, COLLECTIVE)]
    if unwanted and not options.fallback:
        # Raised from here, it would reach the user inside an exception of Dynamo's.
        return partial(_refuse, unwanted)

    # Dynamo guards the user's tensors, but not what is saved for a backward graph.
    is_guarded = kind != "backward"
    updates = mutations.find_updates(module.graph, sizes) if is_guarded else set()
    stages = partition(translations)
    if kind == "backward":
        stages = list(cut_stages(stages, translations))
    steps = list_steps(stages, translations, sizes, updates)
    regions = [step for step in steps if isinstance(step, PrintedRegion)]
    native = native_options(options.dump_dir, (), options.tuning, options.tune_seconds)
    compiled = dict(zip(regions, compile_regions(regions, native), strict=True))
    assembler = Assembler(module, translations, sizes, is_guarded)
    for step in steps:
        if isinstance(step, PrintedRegion):
            assembler.add_region(step, compiled[step])
        else:
            assembler.add_node(step)

    report = Report(kind, tuple(c.report for c in compiled.values()), fallbacks)
    _LOG.info("%s", report)
    for region in report.regions:
        _LOG.debug("%s", region.text)
    if options.report is not None:
        options.report(report)
    return assembler.finish()


def _refuse(fallbacks: Sequence[Fallback], inputs: list[Any]) -> NoReturn:
    causes = "; ".join(map(str, dict.fromkeys(fallbacks)))
    raise Unsupported(f"with fallback=False, Ferrite cannot compile {causes}")
