#!/usr/bin/env python3
"""Prints the rate of the matrix products, convolutions and attention in each model.

The rate is that of those kernels together, with the work that is fused into them and
the kernels that lay out their operands, as `ferrite bench` times them on the CPU.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import ferrite
import models  # noqa: F401
import torch
from workloads import WORKLOADS, Build, Maker

PRODUCTS = ("matmul", "linear", "conv", "attention")


def graph_of(build: Build) -> str:
    reports: list[ferrite.Report] = []
    function, inputs = build(Maker("cpu"))
    torch.compiler.reset()
    options = {"fallback": False, "report": reports.append}
    torch.compile(function, backend="ferrite", fullgraph=True, options=options)(*inputs)  # type: ignore[arg-type]
    (region,) = reports[0].regions
    return region.text


def measure(graph: str) -> tuple[float, float]:
    """Returns the products' GFLOP/s, and their share of the model's time."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.fir"
        path.write_text(graph, encoding="utf-8")
        command = [sys.executable, "-m", "ferrite", "bench", str(path), "--json"]
        kernels = json.loads(subprocess.check_output(command))["kernels"]
    products = [
        kernel
        for kernel in kernels
        if any(name.startswith(PRODUCTS) for name in kernel["operators"])
    ]
    seconds = sum(kernel["seconds"] for kernel in products)
    operations = sum(kernel["operations"] for kernel in products)
    return operations / seconds / 1e9, seconds / sum(k["seconds"] for k in kernels)


def main() -> None:
    torch.set_grad_enabled(False)
    for name, (family, build) in WORKLOADS.items():
        if family == "model":
            rate, share = measure(graph_of(build))
            print(f"{name:20}{rate:6.0f} GFLOP/s, in {share:.0%} of its time")


if __name__ == "__main__":
    main()
