"""Cuts a backward pass into several regions, where that lowers its peak of memory.

A region needs all its inputs and outputs for as long as it runs. Yet most of what was
saved is dead long before the last gradients are made. The cuts fall between *groups*:
each is an anchor with the work that may fuse around it.
"""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import accumulate

from torch import fx

from ferrite._torch.partition import Stage
from ferrite._torch.traffic import byte_count, is_anchor, is_cheap
from ferrite._torch.translate import Role, Translation

# The peak may exceed the least possible by this share, or by so many bytes.
SLACK = 0.01
SLACK_BYTES = 32 << 20
_LEAST_EXPANSION = 8


def cut_stages(
    stages: Sequence[Stage], translations: Mapping[fx.Node, Translation]
) -> Iterator[Stage]:
    for stage in stages:
        regions = [item for item in stage.regions.items() if item[1]]
        if len(regions) != 1:
            yield stage
            continue
        ((device, members),) = regions
        groups = _groups(members, translations)
        repeated = _expansions(members, translations)
        start = 0
        for end in _Usage(groups, repeated, translations).ends():
            part = {node for node in members if start <= groups[node] < end}
            for node in reversed(members):
                if node in part:
                    part |= _operands(node, translations) & repeated
            yield Stage([] if start else stage.pytorch_nodes, {device: sorted(part)})
            start = end


def _operands(
    node: fx.Node, translations: Mapping[fx.Node, Translation]
) -> set[fx.Node]:
    """What `node` needs, seen through views and sizes."""
    found, stack = set(), list(translations[node].needs)
    while stack:
        if (node := stack.pop()) not in found:
            found.add(node)
            if translations[node].role in (Role.VIEW, Role.SIZE):
                stack += translations[node].needs
    return {x for x in found if translations[x].role not in (Role.VIEW, Role.SIZE)}


def _expansions(
    members: Sequence[fx.Node], translations: Mapping[fx.Node, Translation]
) -> set[fx.Node]:
    """Cheap work on far smaller tensors, such as a mask. Each region does its own."""
    sources: dict[fx.Node, int] = {}
    for node in filter(is_cheap, members):
        read = sum(sources.get(x, byte_count(x)) for x in _operands(node, translations))
        if _LEAST_EXPANSION * read <= byte_count(node):
            sources[node] = read
    return set(sources)


def _groups(
    members: Sequence[fx.Node], translations: Mapping[fx.Node, Translation]
) -> dict[fx.Node, int]:
    """Work goes with the last anchor that it needs, or else with its first user."""
    groups: dict[fx.Node, int] = {}
    count = 0
    for node in members:
        if is_anchor(node):
            groups[node] = count
            count += 1
        elif earlier := _operands(node, translations) & groups.keys():
            groups[node] = max(groups[x] for x in earlier)
    deadlines = dict.fromkeys(members, max(count - 1, 0))
    for node in reversed(members):
        groups.setdefault(node, deadlines[node])
        for x in _operands(node, translations) & deadlines.keys():
            deadlines[x] = min(deadlines[x], groups[node])
    for node in members:
        if translations[node].role is Role.RESULT:
            groups[node] = groups[translations[node].needs[0]]
    return groups


class _Usage:
    """For each group, the bytes that are in use while it runs."""

    def __init__(
        self,
        groups: Mapping[fx.Node, int],
        repeated: Container[fx.Node],
        translations: Mapping[fx.Node, Translation],
    ) -> None:
        self._count = count = max(groups.values()) + 1
        last: dict[fx.Node, int] = defaultdict(int)
        stored = set()
        first_member = min(groups)
        for node, translation in translations.items():
            if node < first_member or translation.role in (Role.VIEW, Role.SIZE):
                continue
            for x in _operands(node, translations):
                last[x] = max(last[x], groups.get(node, count))
                is_apart = is_anchor(node) or groups.get(x) != groups.get(node)
                if is_apart and (x not in repeated or node not in groups):
                    stored.add(x)

        def total(spans: Sequence[tuple[fx.Node, int, int]]) -> list[int]:
            changes = [0] * (count + 2)
            for node, first, final in spans:
                changes[first] += byte_count(node)
                changes[final + 1] -= byte_count(node)
            return list(accumulate(changes))

        # Others hold on to the parameters, and to the gradients that come in.
        inputs = [
            x
            for x in stored - groups.keys()
            if not x.name.startswith(("primals", "tangents"))
        ]
        made = [(x, groups[x], last[x]) for x in stored & groups.keys()]
        temporaries = [span for span in made if span[2] < count]
        self._inputs = total([(x, 0, last[x]) for x in inputs])
        self._outputs = total([span for span in made if span[2] == count])
        self._temporaries = total(temporaries)
        self._crossing = total([(x, a + 1, b) for x, a, b in temporaries])

    def ends(self) -> Iterator[int]:
        """The group before which each region ends."""
        least = max(self._peak(i, i + 1) for i in range(self._count))
        limit = least + max(SLACK * least, SLACK_BYTES)
        start = 0
        while self._peak(start, self._count) > limit:
            end = start + 1
            while self._peak(start, end + 1) <= limit:
                end += 1
            late = range(end, (start + end) // 2, -1)
            yield (start := min(late, key=self._crossing.__getitem__))
        yield self._count

    def _peak(self, start: int, end: int) -> int:
        later = max(self._temporaries[start + 1 : end], default=0)
        working = max(self._temporaries[start], self._crossing[start] + later)
        return self._inputs[start] + self._outputs[end - 1] + working
