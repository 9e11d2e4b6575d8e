"""The command line that the plots share."""

import argparse
from collections.abc import Callable
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure


def draw_panels(
    usage: str | None, draw: Callable[[Axes, str, Path], None], height: float
) -> None:
    parser = argparse.ArgumentParser(
        description=usage, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("output", type=Path)
    parser.add_argument("panels", nargs="+", metavar="TITLE=FILE")
    arguments = parser.parse_args()
    count = len(arguments.panels)
    figure = Figure(figsize=(5.5 * count, height), layout="constrained")
    for position, panel in enumerate(arguments.panels, start=1):
        title, _, path = panel.rpartition("=")
        draw(figure.add_subplot(1, count, position), title, Path(path))
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "ferrite"}):
        figure.savefig(arguments.output, metadata={"Date": None})
