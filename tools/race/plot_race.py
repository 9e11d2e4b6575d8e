#!/usr/bin/env python3
"""Draws the files of `race.py --json`, one panel for each.

plot_race.py race.svg "CPU=cpu.json" "H100=gpu.json"
"""

import json
from pathlib import Path

from matplotlib.axes import Axes
from plotting import draw_panels

SUBJECT = "ferrite"


def draw(axes: Axes, title: str, path: Path) -> None:
    leads = {}
    for name, row in json.loads(path.read_text()).items():
        own = row["time"].pop(SUBJECT)
        leads[name] = min(row["time"].values()) / own
    bars = axes.barh(list(leads), list(leads.values()), color="#b7410e")
    axes.bar_label(bars, fmt="%.2f", padding=2, fontsize=8)
    axes.axvline(1, color="black", linewidth=1)
    axes.set(title=title, xlabel="the fastest peer's time over Ferrite's")
    axes.margins(x=0.1, y=0.01)
    axes.invert_yaxis()
    axes.tick_params(axis="y", labelsize=8, length=0)
    axes.spines[["top", "right"]].set_visible(False)


if __name__ == "__main__":
    draw_panels(__doc__, draw, height=6.5)
