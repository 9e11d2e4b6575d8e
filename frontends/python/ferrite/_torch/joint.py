"""Cuts AOTAutograd's joint graph into a forward and a backward graph.

PyTorch's partitioner chooses what to save. Random operations need care first.
"""

from collections.abc import Container
from typing import Any

import torch
from torch import Tensor, fx
from torch._functorch import config
from torch._functorch.compile_utils import fx_graph_cse
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.utils.checkpoint import CheckpointPolicy

from ferrite._torch.keys import draws
from ferrite._torch.nodes import fake

_MARK = "ferrite_draw"


def cut(
    forced: Container[str], joint: fx.GraphModule, *args: Any, **kwargs: Any
) -> Any:
    _save_draws(joint.graph, forced)
    if config.cse:
        joint.graph = _without_repeats(joint.graph)
    with config.patch(cse=False):
        return min_cut_rematerialization_partition(joint, *args, **kwargs)


def _save_draws(graph: fx.Graph, forced: Container[str]) -> None:
    """Has a checkpoint keep its random values, which only PyTorch could draw again."""
    for node in draws(graph, forced):
        if node.meta.pop("recompute", None) is not None:
            for result in [node] if isinstance(fake(node), Tensor) else node.users:
                result.meta["recompute"] = CheckpointPolicy.MUST_SAVE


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
