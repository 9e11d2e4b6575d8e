#!/usr/bin/env python3
"""Races softmax over row widths from 1 to 2^20, with the same number of elements.

    sweep.py --device cpu --json cpu.json

It prints each backend's share of copy speed, by the method of race.py, and
plot_sweep.py draws the files.

Exit status 1: the last backend failed, was wrong or fell back.
"""

import argparse
import json
import sys
from functools import partial
from pathlib import Path

# It must set up the caches before PyTorch is imported.
import race  # isort: skip
from workloads import Maker, Program

WIDTHS = (
    "1,2,3,4,7,10,16,31,33,64,100,197,256,509,1024,4099,16384,32768,50257,"
    "131072,262144,500009,1048576"
)


def softmax(width: int, m: Maker) -> Program:
    return lambda x: x.softmax(-1), (m.randn(m.size(2**24, 2**28) // width, width),)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--device", default="cpu", choices=("cpu", "cuda"))
    parser.add_argument("--backends", default="inductor,ferrite")
    parser.add_argument("--widths", default=WIDTHS)
    parser.add_argument("--json", type=Path)
    arguments = parser.parse_args()
    backends = arguments.backends.split(",")
    copy = race.start(arguments.device, backends)
    print(f"{'width':>8}" + "".join(f"{backend:>12}" for backend in backends))

    shares: dict[str, dict[int, float]] = {backend: {} for backend in backends}
    widths = [int(width) for width in arguments.widths.split(",")]
    for width in widths:
        row = race.Row("softmax")
        race.race(row, partial(softmax, width), arguments.device, backends, copy)
        for backend, time in row.time.items():
            shares[backend][width] = row.floor / time
        cells = (
            f"{shares[b][width]:.0%}" if b in row.time else "FAULT" for b in backends
        )
        print(f"{width:8}" + "".join(f"{cell:>12}" for cell in cells), flush=True)
        for backend, fault in row.faults.items():
            print(f"    {backend}: {fault}")
        if arguments.json:
            arguments.json.write_text(json.dumps(shares, indent=1))
    return int(len(shares[backends[-1]]) < len(widths))


if __name__ == "__main__":
    sys.exit(main())
