"""Has AOTAutograd keep Ferrite's graphs in its cache, so that tracing is not repeated.

PyTorch's key covers Dynamo's graph, its inputs' types and PyTorch's own settings. A tag
adds Ferrite's code and options. What neither covers is not cached.
"""

import hashlib
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import torch
from torch import Tensor, fx
from torch._functorch import config as autograd_config
from torch._guards import TracingContext
from torch._inductor import config as inductor_config
from torch._ops import OpOverload, OpOverloadPacket
from torch._subclasses import FakeTensor
from torch.utils._sympy.symbol import SymT, symbol_is_type

from ferrite._torch.nodes import operator_name
from ferrite._torch.storage_guards import share_storage

_OWN_OPERATORS = "aten.", "prims.", "ferrite."


def is_ahead_of_time() -> bool:
    """Whether `aot_compile` is at work, which pickles whatever it is given."""
    return (
        autograd_config.force_autograd_cache and autograd_config.bundled_autograd_cache
    )


def are_plain(inputs: Sequence[object]) -> bool:
    """Whether each tensor has a storage of its own, and no code of the user's."""
    tensors = [x for x in inputs if isinstance(x, Tensor)]
    plain = Tensor, torch.nn.Parameter, FakeTensor
    return all(type(x) in plain for x in tensors) and not share_storage(tensors)


def is_self_contained(module: fx.GraphModule) -> bool:
    """False if it has an operator or an attribute that could change unseen."""
    parts = (x for x in module.modules() if isinstance(x, fx.GraphModule))
    return not any(_is_foreign(x, node) for x in parts for node in x.graph.nodes)


def has_gradients(module: fx.GraphModule) -> bool:
    """Its entry would be made with the backward graph, long after `keyed` ends."""
    values = (
        node.meta.get("example_value")
        for node in module.graph.nodes
        if node.op != "placeholder"
    )
    return any(isinstance(x, Tensor) and x.grad_fn is not None for x in values)


def has_float_guards() -> bool:
    """Whether the trace has assumed anything of a symbolic float.

    An entry keeps its guards on integers alone, so it would serve any other value.
    """
    context = TracingContext.try_get()
    shapes = context and context.fake_mode and context.fake_mode.shape_env
    return any(
        symbol_is_type(symbol, SymT.FLOAT)
        for guard in (shapes.guards if shapes else ())
        for symbol in guard.expr.free_symbols
    )


@contextmanager
def keyed(module: fx.GraphModule, settings: str | None) -> Iterator[None]:
    """Without `settings`, the key matches no entry."""
    own = (
        uuid.uuid4().hex
        if settings is None
        else f"{_code_digest()} {_modes()} {settings}"
    )
    tag = f"{torch.compiler.config.cache_key_tag} ferrite {own}"
    functions = (node.target for node in module.graph.nodes if callable(node.target))
    marked = {
        f"{function.__module__}.{function.__name__}": ""
        for function in functions
        if str(getattr(function, "__module__", "")).startswith("ferrite.")
    } | inductor_config.unsafe_marked_cacheable_functions
    with (
        torch.compiler.config.patch(cache_key_tag=tag),  # type: ignore[attr-defined]
        autograd_config.patch(
            bundled_autograd_cache=True, force_autograd_cache=is_ahead_of_time()
        ),
        inductor_config.patch(unsafe_marked_cacheable_functions=marked),
    ):
        yield


def _is_foreign(module: fx.GraphModule, node: fx.Node) -> bool:
    if isinstance(node.target, OpOverload | OpOverloadPacket):
        return not operator_name(node).startswith(_OWN_OPERATORS)
    if node.op == "get_attr":
        return not isinstance(getattr(module, str(node.target), None), fx.GraphModule)
    return node.op == "call_module"


def _modes() -> object:
    """What changes a trace, and is not in the key of every version of PyTorch."""
    casts = [
        torch.is_autocast_enabled(device) and torch.get_autocast_dtype(device)
        for device in ("cpu", "cuda")
    ]
    return torch.get_default_dtype(), casts, torch.is_inference_mode_enabled()


@cache
def _code_digest() -> str:
    package = Path(__file__).parents[1]
    digest = hashlib.sha256()
    for path in sorted([*package.rglob("*.py"), package / "lib" / "libferrite.so"]):
        digest.update(path.read_bytes())
    return digest.hexdigest()
