"""What the torch.compile backend did with a graph."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Region:
    """A part of the graph that runs as one Ferrite program."""

    device: str
    operators: tuple[str, ...]
    """What it computes, such as "aten.gelu", in order and without the views."""
    kernels: int
    text: str
    """The region as a .fir file, which the `ferrite` command accepts."""


@dataclass(frozen=True)
class Fallback:
    """An operation that was left to PyTorch."""

    operator: str
    reason: str

    def __str__(self) -> str:
        return f"{self.operator}: {self.reason}"


@dataclass(frozen=True)
class Report:
    """The regions and fallbacks of one graph, each in the order in which they run."""

    kind: str
    """One of "inference", "forward" and "backward"."""
    regions: tuple[Region, ...]
    fallbacks: tuple[Fallback, ...]

    def __str__(self) -> str:
        kernels = sum(region.kernels for region in self.regions)
        fused = (
            f"fused into {_plural(region.kernels, 'kernel')} on {region.device}: "
            + ", ".join(_tally(region.operators))
            for region in self.regions
        )
        left = (f"left to PyTorch: {fallback}" for fallback in self.fallbacks)
        heading = (
            f"{self.kind} graph: {_plural(len(self.regions), 'region')}, "
            f"{_plural(kernels, 'kernel')}, {_plural(len(self.fallbacks), 'fallback')}"
        )
        return "\n  ".join([heading, *_tally(fused), *_tally(left)])


def _plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _tally(items: Iterable[str]) -> list[str]:
    return [item if n == 1 else f"{n} x {item}" for item, n in Counter(items).items()]
