"""Gathers the operations that Ferrite computes into as few regions as possible.

The nodes that stay with PyTorch keep their order, so random numbers and side
effects come as the user wrote them. Between them stand *stages*, each with a
region for every device. A walk forward opens a stage only when a PyTorch node
needs a value that no earlier stage could have computed, which gives the fewest
stages. A walk back then leaves each operation in the first stage after its place
in the program, unless a user needs it sooner, so values are not made early and
held. Both walks take linear time.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import torch
from torch import fx
from torch.utils._pytree import tree_leaves

from ferrite._torch.nodes import fake
from ferrite._torch.translate import Role, Translation


@dataclass
class Stage:
    """PyTorch's nodes, and then the regions that follow them."""

    pytorch_nodes: list[fx.Node] = field(default_factory=list)
    # The CPU's comes first, because a GPU's may read a scalar from it.
    regions: dict[torch.device, list[fx.Node]] = field(
        default_factory=lambda: {torch.device("cpu"): []}
    )


def partition(translations: Mapping[fx.Node, Translation]) -> list[Stage]:
    """Places every node but views and sizes. The last one is the graph's output."""
    places = _places_in_program(translations)
    _move_before_users(translations, places)
    stages: dict[int, Stage] = defaultdict(Stage)
    for node, translation in translations.items():
        if translation.role is Role.PYTORCH:
            stages[places[node]].pytorch_nodes.append(node)
        elif translation.role in (Role.COMPUTED, Role.RESULT):
            owner = node if translation.role is Role.COMPUTED else translation.needs[0]
            device = _device(owner)
            stages[places[owner]].regions.setdefault(device, []).append(node)
    return [stages[index] for index in sorted(stages)]


def _device(node: fx.Node) -> torch.device:
    """A loop on a GPU may also give a count on the CPU, which nothing reads."""
    results = (x for x in tree_leaves(fake(node)) if isinstance(x, torch.Tensor))
    return min(results, key=lambda x: x.is_cpu).device


def _places_in_program(
    translations: Mapping[fx.Node, Translation],
) -> dict[fx.Node, int]:
    """Returns the stage that is open when the program reaches each node."""
    places = {}
    # The first stage in which a region, or a PyTorch node, could use each value.
    for_region: dict[fx.Node, int] = {}
    for_pytorch: dict[fx.Node, int] = {}
    current = 0
    for node, translation in translations.items():
        in_region = max((for_region[n] for n in translation.needs), default=0)
        in_pytorch = max((for_pytorch[n] for n in translation.needs), default=0)
        if translation.role is Role.PYTORCH:
            current = in_region = in_pytorch = max(current, in_pytorch)
        elif translation.role is Role.COMPUTED:
            in_pytorch = in_region + 1
        places[node] = current
        for_region[node], for_pytorch[node] = in_region, in_pytorch
    return places


def _move_before_users(
    translations: Mapping[fx.Node, Translation], places: dict[fx.Node, int]
) -> None:
    deadlines = dict.fromkeys(translations, len(translations))
    for node, translation in reversed(list(translations.items())):
        deadline = deadlines[node]
        if translation.role is Role.PYTORCH:
            deadline = places[node] - 1
        elif translation.role is Role.COMPUTED:
            deadline = places[node] = min(places[node], deadline)
        for needed in translation.needs:
            deadlines[needed] = min(deadlines[needed], deadline)
