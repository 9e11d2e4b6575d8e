"""Compiles a program for all sizes at once, and tells Ferrite none of them.

Only channels and windows stay static: the weights of layers, attention's heads, and the
channels that a program declares.
"""

import copy
from collections.abc import Callable, Sequence
from typing import Any
from unittest import mock

import torch
import torch.nn.functional as F
from torch import Tensor, fx
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map
from workloads import Function, Inputs

LAYERS = {
    F.linear,
    F.embedding,
    F.conv1d,
    F.conv2d,
    F.conv_transpose2d,
    F.batch_norm,
    F.group_norm,
}


class Channels(TorchFunctionMode):
    """Notes the tensors that a program uses as weights, and the sizes of its heads."""

    def __init__(self) -> None:
        self.weights: list[Tensor] = []
        self.heads: set[int] = set()

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        if func in LAYERS:
            rest = tree_leaves((args[1:], kwargs))
            self.weights += (a for a in rest if isinstance(a, Tensor))
        elif func is F.scaled_dot_product_attention:
            self.heads.add(args[0].shape[-1])
        return func(*args, **(kwargs or {}))


def without_hints(graph: fx.GraphModule, examples: Sequence[Any]) -> Callable[..., Any]:
    from ferrite._torch import backend, programs

    with (
        mock.patch.object(programs, "size_hints", return_value=()),
        torch.compiler.config.patch(cache_key_tag="without hints"),  # type: ignore[attr-defined]
    ):
        return backend.compile_graph(graph, examples, options={"fallback": False})


def compile_symbolic(function: Function, inputs: Inputs) -> Function:
    """The result ignores its arguments, and takes views of `inputs`."""
    aliases: Inputs = tree_map(copy.copy, inputs)
    with Channels() as channels:
        function(*aliases)
    # A dictionary holds the weights of a model.
    weights = channels.weights + tree_leaves(
        [a for a in aliases if isinstance(a, dict)]
    )
    for tensor in tree_leaves(aliases):
        if not any(tensor is weight for weight in weights):
            is_head = tensor.ndim > 0 and tensor.shape[-1] in channels.heads
            static: set[int] = getattr(tensor, "_dynamo_static_indices", set())
            for axis in set(range(tensor.ndim - is_head)) - static:
                torch._dynamo.maybe_mark_dynamic(tensor, axis)
    runner = torch.compile(function, fullgraph=True, backend=without_hints)
    return lambda *_: runner(*aliases)
