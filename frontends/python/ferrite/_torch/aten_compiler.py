"""Takes the ATen graphs that come of one of Dynamo's through the backend's stages."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from torch import fx
from torch._inductor.output_code import OutputCode

from ferrite._options import NativeOptions
from ferrite._report import Report
from ferrite._torch import mutations, tf32
from ferrite._torch.assemble import Assembler
from ferrite._torch.caching import has_float_guards
from ferrite._torch.compiled_graph import (
    CompiledGraph,
    Recipe,
    RefusedGraph,
)
from ferrite._torch.forced import ForcedOperators
from ferrite._torch.keys import add_keys
from ferrite._torch.nested_regions import inline_regions
from ferrite._torch.partition import partition
from ferrite._torch.peak_memory import cut_stages
from ferrite._torch.printer import PrintedRegion
from ferrite._torch.programs import compile_regions, source_of
from ferrite._torch.regions import list_steps
from ferrite._torch.sizes import Sizes
from ferrite._torch.storage_guards import StorageUse, find_storage_use, guard_storage
from ferrite._torch.translate import COLLECTIVE, FORCED, PyTorch, translate

_LOG = logging.getLogger("ferrite")


@dataclass(frozen=True)
class Settings:
    """All that a compilation depends on, besides its graph."""

    allows_fallback: bool
    forced: ForcedOperators
    native: NativeOptions
    in_tf32: frozenset[str]
    has_plain_inputs: bool
    is_ahead_of_time: bool

    def __str__(self) -> str:
        """The same in every process."""
        return str(vars(self) | {"in_tf32": sorted(self.in_tf32)})


@dataclass(frozen=True)
class AtenCompiler:
    dynamo_graph: fx.Graph
    settings: Settings
    report: Callable[[Report], object] | None

    def compile(self, kind: str, module: fx.GraphModule, _: object) -> OutputCode:
        settings = self.settings
        # Dynamo guards the user's tensors, but not what is saved for a backward graph.
        is_guarded = kind != "backward"
        storage = find_storage_use(module.graph) if is_guarded else None
        convolves_f32 = is_guarded and tf32.convolves_f32(module)
        self._guard(storage, convolves_f32)
        tf32.mark(module, settings.in_tf32)
        inline_regions(module)
        add_keys(module.graph, settings.forced)
        mutations.move_copies_last(module.graph)
        sizes = Sizes(module.graph)
        pytorch = PyTorch.WELCOME if settings.allows_fallback else PyTorch.SHUNNED
        translations = translate(
            module, sizes, settings.forced, runs_here=True, pytorch=pytorch
        )
        fallbacks = tuple(t.fallback for t in translations.values() if t.fallback)
        unwanted = [f for f in fallbacks if f.reason not in (FORCED, COLLECTIVE)]
        if unwanted and not settings.allows_fallback:
            return RefusedGraph(unwanted)

        updates = mutations.find_updates(module.graph, sizes) if is_guarded else set()
        stages = partition(translations)
        if kind == "backward":
            stages = list(cut_stages(stages, translations))
        steps = list_steps(stages, translations, sizes, updates)
        sources = {x: source_of(x) for x in steps if isinstance(x, PrintedRegion)}
        regions = compile_regions(list(sources.values()), settings.native)
        compiled = dict(zip(sources, regions, strict=True))
        assembler = Assembler(module, translations, sizes, is_guarded)
        for step in steps:
            if isinstance(step, PrintedRegion):
                assembler.add_region(step, compiled[step])
            else:
                assembler.add_node(step)
        recipe = Recipe(
            kind,
            list(sources.values()),
            settings.native,
            fallbacks,
            storage,
            convolves_f32,
            is_ahead_of_time=settings.is_ahead_of_time,
            has_plain_inputs=settings.has_plain_inputs,
            has_float_guards=has_float_guards(),
        )
        self._publish(recipe.report(regions))
        return CompiledGraph(recipe, assembler.finish())

    def adopt(self, recipe: Recipe, report: Report) -> None:
        """Does for a graph from the cache what `compile` does besides compiling."""
        self._guard(recipe.storage, recipe.convolves_f32)
        self._publish(report)

    def _guard(self, storage: StorageUse | None, convolves_f32: bool) -> None:
        if storage is not None:
            guard_storage(self.dynamo_graph, storage)
        if convolves_f32:
            tf32.guard_switches(self.settings.in_tf32)

    def _publish(self, report: Report) -> None:
        _LOG.info("%s", report)
        for region in report.regions:
            _LOG.debug("%s", region.text)
        if self.report is not None:
            self.report(report)
