#!/usr/bin/env python3
"""Writes the graphs that torch.compile hands to Ferrite for the race's programs.

Each becomes FOLDER/cpu/NAME.fir and FOLDER/cuda/NAME.fir, at that device's sizes and
types. Nothing is compiled or run, so no GPU is needed.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn
from unittest import mock

import extras  # noqa: F401
import models  # noqa: F401
import odd_sizes  # noqa: F401
import torch
import variations  # noqa: F401
from ferrite._torch import aten_compiler, backend
from ferrite._torch.programs import RegionSource
from torch import Tensor
from torch._dynamo.exc import BackendCompilerFailed
from workloads import WORKLOADS, Build, Maker


class EmptyMaker(Maker):
    """Inputs as `target` would have them, in host memory that is never filled."""

    def __init__(self, target: str) -> None:
        super().__init__("cpu")
        self.target = target

    def size(self, cpu: int, gpu: int) -> int:
        return cpu if self.target == "cpu" else gpu

    def randn(self, *shape: int, dtype: torch.dtype | None = None) -> Tensor:
        usual = torch.float32 if self.target == "cpu" else torch.bfloat16
        return torch.empty(shape, dtype=dtype or usual)

    def ints(self, high: int, *shape: int, dtype: torch.dtype = torch.int64) -> Tensor:
        return torch.zeros(shape, dtype=dtype)


class TracedError(Exception):
    """Ends a compilation once its regions are known."""


def stop(regions: Sequence[RegionSource], _: object) -> NoReturn:
    raise TracedError(*regions)


def graph_text(build: Build, target: str) -> str:
    function, inputs = build(EmptyMaker(target))
    torch.compiler.reset()
    compiled = torch.compile(
        function, backend=backend.compile_graph, fullgraph=True, dynamic=False
    )
    try:
        with (
            mock.patch.object(aten_compiler, "compile_regions", stop),
            torch.compiler.config.patch(cache_key_tag="never compiled"),  # type: ignore[attr-defined]
            torch.no_grad(),
        ):
            compiled(*inputs)
    except BackendCompilerFailed as failure:
        match failure.inner_exception:
            case TracedError(args=[RegionSource() as region]):
                return region.text
    raise RuntimeError(f"{build.__name__} is not one region of one graph")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for target in ("cpu", "cuda"):
        (folder / target).mkdir(parents=True, exist_ok=True)
        for name, (_, build) in WORKLOADS.items():
            path = folder / target / f"{name}.fir"
            path.write_text(graph_text(build, target), encoding="utf-8")


if __name__ == "__main__":
    main()
