#!/usr/bin/env python3
"""Reports how far the cost model's estimates are from measured times.

Runs `ferrite bench` on each graph, such as those of write_graphs.py, and lists the
kernels whose estimate is off by more than a factor of 2.
"""

import argparse
import json
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

TOLERANCE = 2


@dataclass(frozen=True)
class Kernel:
    index: int
    operators: list[str]
    seconds: float
    estimated_seconds: float

    @property
    def error(self) -> float:
        """The factor between the estimate and the time: 1 if they are equal."""
        ratio = self.estimated_seconds / self.seconds
        return max(ratio, 1 / ratio)


def bench(ferrite: Path, graph: Path, device: str) -> list[Kernel]:
    """The kernels of `graph` that have an estimate."""
    command = [
        str(ferrite.resolve()),
        "bench",
        str(graph),
        "--device",
        device,
        "--json",
    ]
    report = json.loads(subprocess.check_output(command))
    return [
        Kernel(
            row["kernel"], row["operators"], row["seconds"], row["estimated_seconds"]
        )
        for row in report["kernels"]
        if row["estimated_seconds"] is not None
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", type=Path, nargs="+", metavar="GRAPH")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--ferrite", type=Path, default=Path("bazel-bin/tools/ferrite"))
    arguments = parser.parse_args()

    errors: list[float] = []
    for graph in arguments.graphs:
        for kernel in bench(arguments.ferrite, graph, arguments.device):
            errors.append(kernel.error)
            if kernel.error > TOLERANCE:
                print(
                    f"{graph.stem} kernel {kernel.index}: "
                    f"{kernel.seconds * 1e6:.1f} us, "
                    f"estimated {kernel.estimated_seconds * 1e6:.1f} us "
                    f"({', '.join(kernel.operators)})",
                    flush=True,
                )
    if not errors:
        parser.error("no kernel of these graphs has an estimate")
    close = sum(error <= TOLERANCE for error in errors)
    print(
        f"{close} of {len(errors)} kernels ({close / len(errors):.0%}) are within "
        f"{TOLERANCE}x; the median error is {statistics.median(errors):.2f}x"
    )


if __name__ == "__main__":
    main()
