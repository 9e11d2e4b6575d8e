"""The function that `torch.compile(backend="ferrite")` calls."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import torch
from torch import fx
from torch._dynamo.aot_compile_types import BundledAOTAutogradSerializableCallable
from torch._dynamo.backends.common import aot_autograd
from torch._functorch._aot_autograd.schemas import SerializableAOTDispatchCompiler
from torch._inductor.output_code import OutputCode

from ferrite._options import Path, Tier, native_options
from ferrite._report import Report
from ferrite._torch import attention_dropout, caching, joint, tf32, tracing
from ferrite._torch.aten_compiler import AtenCompiler, Settings
from ferrite._torch.chunked_loss import chunk_losses
from ferrite._torch.compiled_graph import loading_for
from ferrite._torch.forced import ForcedOperators
from ferrite._torch.shared_storage import whole_storages
from ferrite._torch.whole_attention import keep_attention_whole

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
    tier: Tier | None = None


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
    settings = Settings(
        parsed.fallback,
        forced,
        native_options(
            parsed.dump_dir, (), parsed.tuning, parsed.tune_seconds, parsed.tier
        ),
        tf32.allowed_operators(),
        caching.are_plain(example_inputs),
        caching.is_ahead_of_time(),
    )
    compiler = AtenCompiler(module.graph, settings, parsed.report)
    decompositions = attention_dropout.decompositions(forced)
    trains = torch.is_grad_enabled() and any(
        isinstance(x, torch.Tensor) and x.requires_grad for x in example_inputs
    )
    if trains:
        decompositions |= joint.decompositions(forced)
    is_cacheable = (
        settings.has_plain_inputs
        and not settings.is_ahead_of_time
        and caching.is_self_contained(module)
        and not (trains or caching.has_gradients(module))
    )
    forward: Callable[..., OutputCode] = partial(compiler.compile, "forward")
    if is_cacheable:  # This type is what turns the cache on.
        forward = SerializableAOTDispatchCompiler(OutputCode, forward)
    backend = aot_autograd(
        inference_compiler=partial(compiler.compile, "inference"),
        fw_compiler=forward,
        bw_compiler=partial(compiler.compile, "backward"),
        decompositions=decompositions,
        partition_fn=partial(joint.cut, forced),
        keep_inference_input_mutations=True,
    )
    with (
        tracing.as_in_eager(),
        whole_storages(example_inputs),
        caching.keyed(module, str(settings) if is_cacheable else None),
        loading_for(compiler.adopt),
    ):
        compiled = backend(module, example_inputs)
    if settings.is_ahead_of_time:
        return BundledAOTAutogradSerializableCallable(compiled)
    return compiled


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
