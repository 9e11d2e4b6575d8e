"""Cuts AOTAutograd's joint graph into a forward and a backward graph.

saving.py chooses what to save, unless the program does so itself. PyTorch's partitioner
then makes the two graphs. Random operations need care first.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, fx
from torch._decomp import decomposition_table
from torch._functorch import config
from torch._functorch.compile_utils import fx_graph_cse
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch._ops import OpOverload
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.utils.checkpoint import CheckpointPolicy

from ferrite._torch.forced import ForcedOperators
from ferrite._torch.keys import draws
from ferrite._torch.nodes import fake, overload
from ferrite._torch.saving import mark_saved

_MARK = "ferrite_draw"
_SPLIT = "aten._log_softmax", "aten._native_batch_norm_legit_functional"


def decompositions(forced: ForcedOperators) -> dict[OpOverload, Callable[..., Any]]:
    """For a graph that will have a backward pass.

    Whole, these would have their results saved. In pieces they need only their
    statistics and their operand, which is often narrower and seldom new.
    """
    ops = (overload(name) for name in _SPLIT if name not in forced)
    return {op: decomposition_table[op] for op in ops}


def cut(
    forced: ForcedOperators, joint: fx.GraphModule, *args: Any, **kwargs: Any
) -> Any:
    has_checkpoints = any("recompute" in node.meta for node in joint.graph.nodes)
    _save_draws(joint.graph, forced)
    _narrow_positions(joint.graph)
    joint.graph.eliminate_dead_code()
    if config.cse:
        joint.graph = _without_repeats(joint.graph)
    if not has_checkpoints and config.activation_memory_budget == 1:
        mark_saved(joint.graph, kwargs["num_fwd_outputs"])
    with config.patch(cse=False):
        return min_cut_rematerialization_partition(joint, *args, **kwargs)


def _save_draws(graph: fx.Graph, forced: ForcedOperators) -> None:
    """Has a checkpoint keep its random values, which only PyTorch could draw again."""
    for node in draws(graph, forced):
        if node.meta.pop("recompute", None) is not None:
            for result in [node] if isinstance(fake(node), Tensor) else node.users:
                result.meta["recompute"] = CheckpointPolicy.MUST_SAVE


def _narrow_positions(graph: fx.Graph) -> None:
    """Lets max pooling save its positions in fewer than 64 bits."""
    copy = overload("aten._to_copy")
    backward = overload("aten.max_pool2d_with_indices_backward")
    for node in graph.find_nodes(op="call_function", target=backward):
        image, positions = node.args[1], node.args[-1]
        area = math.prod(fake(image).shape[-2:])
        fitting = (
            t
            for t in (torch.int16, torch.int32)
            if statically_known_true(area <= torch.iinfo(t).max)
        )
        if (narrow := next(fitting, None)) is None:
            continue
        for dtype in (narrow, torch.int64):
            with graph.inserting_after(positions):
                cast = graph.call_function(copy, (positions,), {"dtype": dtype})
            cast.meta["val"] = fake(positions).to(dtype)
            positions = cast
        node.update_arg(len(node.args) - 1, positions)


def _without_repeats(graph: fx.Graph) -> fx.Graph:
    """Left to itself, the partitioner takes two calls of `randn_like(x)` for one."""
    for index, node in enumerate(graph.nodes):
        if torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ()):
            node.update_kwarg(_MARK, index)
    merged: fx.Graph = fx_graph_cse(graph)
    for node in merged.nodes:
        if _MARK in node.kwargs:
            node.kwargs = {k: v for k, v in node.kwargs.items() if k != _MARK}
    return merged
