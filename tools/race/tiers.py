#!/usr/bin/env python3
"""Races the prebuilt tier against compiled kernels and ONNX Runtime, on ONNX files.

The inputs for MODEL.onnx are the arrays of MODEL.npz, by name. `ready` is the time
from the file to the first result. The two tiers must give the same bits.
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import ferrite
import numpy as np
import onnxruntime

Call = Callable[[], Sequence[Any]]

ROUNDS = 7


def load(path: Path, feed: dict[str, Any], contestant: str) -> Call:
    if contestant == "onnxruntime":
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = len(os.sched_getaffinity(0))
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(path, options)
        return lambda: session.run(None, feed)
    tier: Any = contestant
    program = ferrite.load(path, tier=tier)
    return lambda: program(**feed)


def seconds_to_start(path: Path, feed: dict[str, Any], contestant: str) -> float:
    start = time.perf_counter()
    call = load(path, feed, contestant)
    call()
    return time.perf_counter() - start


def seconds_to_call(call: Call) -> float:
    call()
    start, count = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < 0.05:
        call()
        count += 1
    return elapsed / count


def race(path: Path) -> tuple[float, float]:
    """Prints a row. Returns the ratio of the starts, and the share of the speed."""
    feed = dict(np.load(path.with_suffix(".npz")))
    theirs, ours = (
        statistics.median(seconds_to_start(path, feed, who) for _ in range(3))
        for who in ("onnxruntime", "prebuilt")
    )
    calls = [load(path, feed, tier) for tier in ("compiled", "prebuilt")]
    for a, b in zip(*(call() for call in calls), strict=True):
        np.testing.assert_array_equal(a, b, err_msg=str(path))
    rounds = [[seconds_to_call(call) for call in calls] for _ in range(ROUNDS)]
    compiled, prebuilt = map(statistics.median, zip(*rounds, strict=True))
    print(
        f"| {path.stem} | {theirs:.2f} | {ours:.2f} | {1e3 * compiled:.1f}"
        f" | {1e3 * prebuilt:.1f} | {compiled / prebuilt:.0%} |",
        flush=True,
    )
    return ours / theirs, compiled / prebuilt


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+")
    models = parser.parse_args().models
    print(
        "| File | ready: ONNX Runtime, s | prebuilt | call: compiled, ms | prebuilt | |"
    )
    start, share = map(statistics.geometric_mean, zip(*map(race, models), strict=True))
    print(
        f"ready in {start:.2f}x ONNX Runtime's time, at {share:.0%} of compiled speed"
    )


if __name__ == "__main__":
    main()
