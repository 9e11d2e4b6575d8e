"""Adds what Bazel builds to the wheel: the hook that pyproject.toml names."""

import platform
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_ROOT = Path(__file__).resolve().parents[2]
# The oldest policy with the libstdc++ of GCC 12. A test has auditwheel check it.
_TAG = f"cp311-abi3-manylinux_2_35_{platform.machine()}"

# What Bazel builds, and where it goes in the package.
_BINARIES = {
    "//frontends/python:_native.abi3.so": "_native.abi3.so",
    "//runtime:libferrite.so": "lib/libferrite.so",
    "//tools:ferrite": "bin/ferrite",
}
_HEADERS = "runtime/c_api.h", "runtime/core/abi.h"
# The shared libraries that come along; the C and C++ runtimes are the system's.
_BUNDLED = re.compile(r"^\s*(lib(?:absl_|hwy|sodium)\S+) => (.+) \(0x", re.MULTILINE)
# Abseil's library names hold its version. The others could be taken for another
# copy in the process.
_RENAMED = {
    "libhwy.so.1": "libferrite_hwy.so.1",
    "libsodium.so.26": "libferrite_sodium.so.26",
}


class BazelHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise ValueError("Ferrite has no editable install; leave out -e")
        subprocess.run([_ROOT / "bazelw", "build", *_BINARIES], cwd=_ROOT, check=True)
        environment = Path(_output(_ROOT / "bazelw", "--prefix").strip())
        self._package = tempfile.TemporaryDirectory()
        _add_binaries(Path(self._package.name), environment / "bin")
        build_data.update(tag=_TAG, pure_python=False)
        dlpack = "include/dlpack/dlpack.h"
        build_data["force_include"] |= {
            self._package.name: "ferrite",
            str(environment / dlpack): f"ferrite/{dlpack}",
            **{header: f"ferrite/include/ferrite/{header}" for header in _HEADERS},
        }

    def finalize(
        self, version: str, build_data: dict[str, Any], artifact_path: str
    ) -> None:
        self._package.cleanup()


def _add_binaries(package: Path, tools: Path) -> None:
    copies = {}
    for label, destination in _BINARIES.items():
        built = _ROOT / "bazel-bin" / label.removeprefix("//").replace(":", "/")
        copies[package / destination] = built
        for name, path in _BUNDLED.findall(_output("ldd", built.resolve())):
            copies[package / "lib" / _RENAMED.get(name, name)] = Path(path)
    for copy, original in copies.items():
        copy.parent.mkdir(exist_ok=True)
        _output(tools / "x86_64-conda-linux-gnu-strip", "-o", copy, original)
        copy.chmod(0o755)
        for old, new in _RENAMED.items():
            change = ["--set-soname"] if copy.name == new else ["--replace-needed", old]
            _output(tools / "patchelf", *change, new, copy)
        # A RUNPATH would hide the interpreter's own RPATH, and with it the
        # libstdc++ that a conda PyTorch needs.
        libraries = "lib" if copy.parent == package else "../lib"
        rpath = f"$ORIGIN/{libraries}"
        _output(tools / "patchelf", "--force-rpath", "--set-rpath", rpath, copy)


def _output(*command: str | Path) -> str:
    return subprocess.check_output(command, cwd=_ROOT, text=True)
