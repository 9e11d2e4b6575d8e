"""What the backend makes of one ATen graph, as AOTAutograd calls and caches it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NoReturn, TypeAlias

from torch import fx
from torch._functorch._aot_autograd.autograd_cache import BypassAOTAutogradCache
from torch._inductor.output_code import OutputCode

from ferrite._errors import Unsupported
from ferrite._options import NativeOptions
from ferrite._report import Fallback, Report
from ferrite._torch.programs import CompiledRegion, RegionSource, compile_regions
from ferrite._torch.script import Script
from ferrite._torch.storage_guards import StorageUse, refuse_overlap


@dataclass(frozen=True)
class Recipe:
    """With a script, it is enough to make the graph again in another process."""

    kind: str
    sources: Sequence[RegionSource]
    options: NativeOptions
    fallbacks: tuple[Fallback, ...]
    # What Dynamo has to guard.
    storage: StorageUse | None
    convolves_f32: bool
    # If so, no guard of Ferrite's will.
    is_ahead_of_time: bool
    has_plain_inputs: bool
    has_float_guards: bool

    def report(self, regions: Sequence[CompiledRegion]) -> Report:
        return Report(self.kind, tuple(x.report for x in regions), self.fallbacks)


_Listener: TypeAlias = Callable[[Recipe, Report], None]
_LISTENER: ContextVar[_Listener | None] = ContextVar("listener", default=None)


@contextmanager
def loading_for(listener: _Listener) -> Iterator[None]:
    """Tells `listener` of each graph that comes out of a cache."""
    token = _LISTENER.set(listener)
    try:
        yield
    finally:
        _LISTENER.reset(token)


class CompiledGraph(OutputCode):
    def __init__(self, recipe: Recipe, module: fx.GraphModule) -> None:
        # Tells AOTAutograd to pass the inputs as one list.
        self._boxed_call = True
        self._recipe = recipe
        self._adopt(module)

    def _adopt(self, module: fx.GraphModule) -> None:
        self._module = module
        self._forward = module.forward
        use = self._recipe.storage
        self._checked = use.changed if use and self._recipe.is_ahead_of_time else ()

    def __call__(self, inputs: Sequence[Any]) -> Any:
        if self._checked:
            refuse_overlap(inputs, self._checked)
        return self._forward(inputs)

    def prepare_for_serialization(self) -> None:
        """AOTAutograd calls it on a copy."""
        if "_module" not in vars(self):
            return
        use = self._recipe.storage
        if use and use.addressed:
            raise BypassAOTAutogradCache("as_strided depends on an input's storage")
        if use and use.changed and not self._recipe.has_plain_inputs:
            raise BypassAOTAutogradCache(
                "an input is updated, and some share a storage or are of a subclass"
            )
        # What is compiled ahead of time is stored with all of Dynamo's guards.
        if self._recipe.has_float_guards and not self._recipe.is_ahead_of_time:
            raise BypassAOTAutogradCache("it depends on the value of a Python float")
        self._script = Script(self._module)
        del self._module, self._forward

    def post_compile(self, *_: object) -> None:
        """AOTAutograd calls it on what it has unpickled."""
        regions = compile_regions(self._recipe.sources, self._recipe.options)
        self._adopt(self._script.link([region.run for region in regions]))
        if listener := _LISTENER.get():
            listener(self._recipe, self._recipe.report(regions))


class RefusedGraph(OutputCode):
    """Raised while compiling, the error would come inside an exception of Dynamo's."""

    def __init__(self, fallbacks: Sequence[Fallback]) -> None:
        self._boxed_call = True
        causes = "; ".join(map(str, dict.fromkeys(fallbacks)))
        self._message = f"with fallback=False, Ferrite cannot compile {causes}"

    def __call__(self, inputs: Sequence[Any]) -> NoReturn:
        raise Unsupported(self._message)

    def prepare_for_serialization(self) -> NoReturn:
        raise BypassAOTAutogradCache(self._message)
