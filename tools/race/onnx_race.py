#!/usr/bin/env python3
"""Races Ferrite, ONNX Runtime and OpenVINO on ONNX files, on the CPU.

The inputs for MODEL.onnx are the arrays of MODEL.npz, by name. The difference is that
of Ferrite's results from ONNX Runtime's, relative to their norm.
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
import openvino

Feed = dict[str, Any]
Call = Callable[[], Sequence[Any]]

THREADS = len(os.sched_getaffinity(0))
ROUNDS = 9


def load_ferrite(path: Path, feed: Feed) -> Call:
    program = ferrite.load(path, tier="compiled")
    return lambda: program(**feed)


def load_onnxruntime(path: Path, feed: Feed) -> Call:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(path, options)
    return lambda: session.run(None, feed)


def load_openvino(path: Path, feed: Feed) -> Call:
    # Left to itself, it computes in bf16 where the processor can.
    settings = {"INFERENCE_NUM_THREADS": THREADS, "INFERENCE_PRECISION_HINT": "f32"}
    request = openvino.compile_model(path, "CPU", settings).create_infer_request()
    return lambda: request.infer(feed, share_outputs=True).to_tuple()


def milliseconds(call: Call) -> float:
    # The threads of the last contestant must have stopped spinning.
    time.sleep(0.2)
    call()
    start, count = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < 0.1:
        call()
        count += 1
    return 1e3 * elapsed / count


def difference(got: Sequence[Any], wanted: Sequence[Any]) -> float:
    return max(
        float(np.linalg.norm(a - b.astype(float)) / np.linalg.norm(b))
        for a, b in zip(got, wanted, strict=True)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+")
    models = parser.parse_args().models
    print("| File | Ferrite | ONNX Runtime | OpenVINO | Difference |")
    leads = []
    for path in models:
        feed = dict(np.load(path.with_suffix(".npz")))
        calls = [
            load(path, feed) for load in (load_ferrite, load_onnxruntime, load_openvino)
        ]
        error = difference(calls[0](), calls[1]())
        rounds = [[milliseconds(call) for call in calls] for _ in range(ROUNDS)]
        times = [statistics.median(column) for column in zip(*rounds, strict=True)]
        leads.append([peer / times[0] for peer in times[1:]])
        cells = [path.stem, *(f"{t:.1f}" for t in times), f"{error:.0e}"]
        print("|", " | ".join(cells), "|", flush=True)
    means = map(statistics.geometric_mean, zip(*leads, strict=True))
    print("| Lead | |", " | ".join(f"{mean:.2f}x" for mean in means), "| |")


if __name__ == "__main__":
    main()
