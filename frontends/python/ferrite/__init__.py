"""Ferrite turns tensor graphs into a few fused CPU or GPU kernels.

    fast = torch.compile(model, backend="ferrite")    # from PyTorch
    (y,) = ferrite.load("softmax.fir")(x)             # from a file
    ferrite.export(model, (x,), "model.firb")         # for a C++ program

The manual is docs/pytorch.md. Importing this package does not import PyTorch.
"""

import os
import sys

from ferrite._errors import Error, Unsupported
from ferrite._export import export
from ferrite._program import Program, load
from ferrite._report import Fallback, Region, Report
from ferrite._results import Results
from ferrite._state import State

__all__ = [
    "Error",
    "Fallback",
    "Program",
    "Region",
    "Report",
    "Results",
    "State",
    "Unsupported",
    "cmake_prefix_path",
    "export",
    "load",
]

# For CMAKE_PREFIX_PATH, so that find_package(ferrite) gives the C API.
cmake_prefix_path = os.path.dirname(os.path.abspath(__file__))

# An installed package is found through its entry point. This serves one that
# came onto the path some other way.
if sys.modules.get("torch") is not None:
    from ferrite._torch import register as _register

    _register()
