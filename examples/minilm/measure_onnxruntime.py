"""ONNX Runtime's side of compare.py, with the interface of measure.cc.

The peak leaves out what Python and NumPy hold before ONNX Runtime is imported.
"""

import importlib
import statistics
import sys
import time
from pathlib import Path

import numpy as np

_INPUTS = ("input_ids", "attention_mask", "token_type_ids")
_LEAST_CALLS = 5


def _resident_bytes(field: str) -> int:
    words = Path("/proc/self/status").read_text().split()
    return int(words[words.index(field) + 1]) * 1024


def main() -> None:
    interpreter_bytes = _resident_bytes("VmRSS:")
    onnxruntime = importlib.import_module("onnxruntime")
    batch, length, threads = map(int, sys.argv[1:4])
    inputs = np.frombuffer(sys.stdin.buffer.read(), np.int64).reshape(3, batch, length)
    feed = dict(zip(_INPUTS, inputs, strict=True))

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(
        Path(__file__).with_name("model.onnx"), options, ["CPUExecutionProvider"]
    )
    seconds: list[float] = []
    while sum(seconds) < float(sys.argv[4]) or len(seconds) < _LEAST_CALLS:
        start = time.perf_counter()
        session.run(None, feed)
        seconds.append(time.perf_counter() - start)
    (states,) = session.run(None, feed)
    peak = _resident_bytes("VmHWM:") - interpreter_bytes
    sys.stdout.buffer.write(states.data)
    print(statistics.median(seconds), peak, file=sys.stderr)


if __name__ == "__main__":
    main()
