#!/usr/bin/env python3
"""Draws the files of sweep.py, one panel for each.

plot_sweep.py sweep.svg "CPU, f32=cpu.json" "H100, bf16=gpu.json"
"""

import argparse
import json
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter


def draw(axes: Axes, title: str, path: Path) -> None:
    axes.axhline(1, color="gray", linestyle="--", linewidth=1, label="copy")
    for backend, shares in json.loads(path.read_text()).items():
        axes.plot(
            [int(width) for width in shares], list(shares.values()), ".-", label=backend
        )
    axes.set_xscale("log", base=2)
    axes.set_ylim(bottom=0)
    axes.set(title=title, xlabel="row width", ylabel="share of copy speed")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("output", type=Path)
    parser.add_argument("panels", nargs="+", metavar="TITLE=FILE")
    arguments = parser.parse_args()
    count = len(arguments.panels)
    figure = Figure(figsize=(5.5 * count, 3.6), layout="constrained")
    for position, panel in enumerate(arguments.panels, start=1):
        title, _, path = panel.rpartition("=")
        draw(figure.add_subplot(1, count, position), title, Path(path))
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "ferrite"}):
        figure.savefig(arguments.output, metadata={"Date": None})


if __name__ == "__main__":
    main()
