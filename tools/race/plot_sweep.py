#!/usr/bin/env python3
"""Draws the files of sweep.py, one panel for each.

plot_sweep.py sweep.svg "CPU, f32=cpu.json" "H100, bf16=gpu.json"
"""

import json
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from plotting import draw_panels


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


if __name__ == "__main__":
    draw_panels(__doc__, draw, height=3.6)
