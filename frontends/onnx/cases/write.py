"""Writes the node cases of the onnx package as folders for `ferrite replay`.

It runs in the environment of environment.yml, and takes the folder to fill.
"""

# mypy: disable-error-code=import-not-found

import json
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.case.test_case import TestCase
from onnx.backend.test.loader import load_model_tests


def _write_tensors(folder: Path, kind: str, values: Sequence[object]) -> None:
    """Writes each element of a sequence as a tensor, as the importer returns them."""
    flat = (
        x for value in values for x in (value if isinstance(value, list) else [value])
    )
    for number, value in enumerate(flat):
        path = folder / f"{kind}_{number}.pb"
        if isinstance(value, onnx.TensorProto):
            onnx.save_tensor(value, path)
        elif isinstance(value, np.ndarray | np.generic):
            onnx.save_tensor(onnx.numpy_helper.from_array(np.asarray(value)), path)


def _write_case(folder: Path, case: TestCase) -> None:
    folder.mkdir()
    onnx.save_model(case.model, folder / "model.onnx")
    (folder / "data.json").write_text(json.dumps({"atol": case.atol}))
    for number, (inputs, outputs) in enumerate(case.data_sets):
        data_set = folder / f"test_data_set_{number}"
        data_set.mkdir()
        _write_tensors(data_set, "input", inputs)
        _write_tensors(data_set, "output", outputs)


def main(folder: Path) -> None:
    # Some cases overflow or divide by zero on purpose.
    warnings.simplefilter("ignore", RuntimeWarning)
    for case in load_model_tests(kind="node"):
        _write_case(folder / case.name, case)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
