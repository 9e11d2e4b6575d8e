"""Compares Ferrite's build of all-MiniLM-L6-v2 with ONNX Runtime, side by side.

Each measurement is a process of its own, and the two take turns. The exit status
is 1 if any element of the results differs by more than 1e-4.
"""

import argparse
import os
import statistics
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

_HERE = Path(__file__).resolve().parent
_FERRITE = (_HERE.parents[1] / "bazel-bin/examples/minilm/measure",)
_ONNX_RUNTIME = (sys.executable, _HERE / "measure_onnxruntime.py")
_VOCABULARY = 30522
_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Measurement:
    states: NDArray[np.float32]
    seconds: float
    peak_bytes: int


def _make_inputs(batch: int, length: int) -> NDArray[np.int64]:
    """Random tokens. Every sentence but the first ends in some padding."""
    random = np.random.default_rng(0)
    lengths = np.append(length, random.integers(1, length + 1, batch - 1))
    mask = np.arange(length) < lengths[:, None]
    ids = random.integers(0, _VOCABULARY, mask.shape) * mask
    return np.stack([ids, mask, np.zeros_like(ids)]).astype(np.int64)


def _measure(
    program: Sequence[str | Path],
    inputs: NDArray[np.int64],
    threads: int,
    seconds: float,
) -> Measurement:
    arguments = map(str, (*inputs.shape[1:], threads, seconds))
    result = subprocess.run(
        [*program, *arguments], input=inputs.tobytes(), capture_output=True, check=False
    )
    if result.returncode != 0:
        sys.exit(f"{program[-1]} failed: {result.stderr.decode()}")
    median, peak = result.stderr.split()[-2:]
    return Measurement(
        np.frombuffer(result.stdout, np.float32), float(median), int(peak)
    )


def _shape(text: str) -> tuple[int, int]:
    batch, length = map(int, text.split("x"))
    if batch < 1 or length < 1:
        raise ValueError(text)
    return batch, length


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    shapes = [(1, 16), (1, 128), (32, 128)]
    parser.add_argument(
        "shapes", nargs="*", type=_shape, default=shapes, metavar="BATCHxLENGTH"
    )
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--seconds", type=float, default=1, help="for each measurement")
    parser.add_argument("--rounds", type=int, default=3, choices=range(1, 10))
    return parser.parse_args()


def main() -> int:
    arguments = _parse_arguments()
    if not _FERRITE[0].exists():
        sys.exit("first run: ./bazelw build //examples/minilm:measure")
    print(f"ONNX Runtime {version('onnxruntime')}, {arguments.threads} threads\n")
    print("| Tokens | Difference | Ferrite | ONNX Runtime | Speed-up | Peak memory |")
    print("|---|---|---|---|---|---|")
    agree = True
    for batch, length in arguments.shapes:
        inputs = _make_inputs(batch, length)
        turns = [
            _measure(program, inputs, arguments.threads, arguments.seconds)
            for program in [_FERRITE, _ONNX_RUNTIME] * arguments.rounds
        ]
        sides = turns[0::2], turns[1::2]
        difference = np.abs(turns[0].states - turns[1].states).max()
        agree &= bool(difference <= _TOLERANCE)
        ours, theirs = (statistics.median(m.seconds for m in side) for side in sides)
        peaks = (max(m.peak_bytes for m in side) / 1e6 for side in sides)
        print(
            f"| {batch}x{length} | {difference:.1e} | {ours * 1e3:.2f} ms"
            f" | {theirs * 1e3:.2f} ms | {theirs / ours:.2f}x"
            f" | {' against '.join(f'{peak:.0f} MB' for peak in peaks)} |",
            flush=True,
        )
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
