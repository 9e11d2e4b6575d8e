"""Builds the wheel with Bazel: the PEP 517 backend that pyproject.toml names.

As a script it lays the same files out in a folder, for use on PYTHONPATH:

    python frontends/python/build_backend.py build/python
"""

import argparse
import base64
import hashlib
import io
import platform
import re
import shutil
import subprocess
import tarfile
import tempfile
import tomllib
import zipfile
from collections.abc import Mapping
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[2]
_PROJECT = tomllib.loads((_ROOT / "pyproject.toml").read_text())["project"]
_NAME = f"{_PROJECT['name'].replace('-', '_')}-{_PROJECT['version']}"
_TAG = f"cp311-abi3-linux_{platform.machine()}"

# What Bazel builds, and where it goes in the package.
_BINARIES = {
    "//frontends/python:_native.abi3.so": "_native.abi3.so",
    "//tools:ferrite": "bin/ferrite",
}
# The shared libraries that come along; the C and C++ runtimes are the system's.
_BUNDLED = re.compile(r"^\s*(lib(?:absl_|hwy|sodium)\S+) => (.+) \(0x", re.MULTILINE)
# Abseil's library names hold its version. The others could be taken for another
# copy in the process.
_RENAMED = {
    "libhwy.so.1": "libferrite_hwy.so.1",
    "libsodium.so.26": "libferrite_sodium.so.26",
}


def build_wheel(
    wheel_directory: str,
    config_settings: Mapping[str, object] | None = None,
    metadata_directory: str | None = None,
) -> str:
    name = f"{_NAME}-{_TAG}.whl"
    with tempfile.TemporaryDirectory() as folder:
        lay_out(Path(folder))
        _archive(Path(folder), Path(wheel_directory, name))
    return name


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: Mapping[str, object] | None = None
) -> str:
    return _write_metadata(Path(metadata_directory)).name


def build_sdist(
    sdist_directory: str, config_settings: Mapping[str, object] | None = None
) -> str:
    name = f"{_NAME}.tar.gz"
    with tarfile.open(Path(sdist_directory, name), "w:gz") as archive:
        for path in _output("git", "ls-files", "-z").split("\0")[:-1]:
            archive.add(_ROOT / path, f"{_NAME}/{path}")
        metadata = _metadata().encode()
        entry = tarfile.TarInfo(f"{_NAME}/PKG-INFO")
        entry.size = len(metadata)
        archive.addfile(entry, io.BytesIO(metadata))
    return name


def lay_out(folder: Path) -> None:
    """Writes the package, its binaries and its metadata as they are installed."""
    subprocess.run([_ROOT / "bazelw", "build", *_BINARIES], cwd=_ROOT, check=True)
    folder.mkdir(parents=True, exist_ok=True)
    # The old package stays usable until the new one is whole.
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        package = Path(scratch, "ferrite")
        shutil.copytree(
            Path(__file__).with_name("ferrite"),
            package,
            ignore=shutil.ignore_patterns("__pycache__"),
        )
        _add_binaries(package)
        if (folder / "ferrite").exists():
            (folder / "ferrite").rename(Path(scratch, "old"))
        package.rename(folder / "ferrite")
    _write_metadata(folder)


def _add_binaries(package: Path) -> None:
    tools = Path(_output(_ROOT / "bazelw", "--prefix").strip(), "bin")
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


def _metadata() -> str:
    extras = _PROJECT["optional-dependencies"]
    lines = [
        "Metadata-Version: 2.2",
        f"Name: {_PROJECT['name']}",
        f"Version: {_PROJECT['version']}",
        f"Summary: {_PROJECT['description']}",
        f"Requires-Python: {_PROJECT['requires-python']}",
        *(f"Requires-Dist: {need}" for need in _PROJECT["dependencies"]),
        *(f"Provides-Extra: {extra}" for extra in extras),
        *(
            f'Requires-Dist: {need}; extra == "{extra}"'
            for extra, needs in extras.items()
            for need in needs
        ),
    ]
    return "\n".join(lines) + "\n"


def _write_metadata(folder: Path) -> Path:
    info = folder / f"{_NAME}.dist-info"
    info.mkdir(exist_ok=True)
    (info / "METADATA").write_text(_metadata())
    (info / "WHEEL").write_text(
        f"Wheel-Version: 1.0\nGenerator: ferrite\nRoot-Is-Purelib: false\nTag: {_TAG}\n"
    )
    groups = {"console_scripts": _PROJECT["scripts"], **_PROJECT["entry-points"]}
    (info / "entry_points.txt").write_text(
        "".join(
            f"[{group}]\n" + "".join(f"{k} = {v}\n" for k, v in entries.items())
            for group, entries in groups.items()
        )
    )
    return info


def _archive(folder: Path, wheel: Path) -> None:
    """Zips `folder` with its RECORD. The same files give the same bytes."""
    record = f"{_NAME}.dist-info/RECORD"
    lines = []
    with zipfile.ZipFile(wheel, "w") as archive:

        def add(name: str, data: bytes, mode: int) -> None:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = mode << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)

        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            name, data = path.relative_to(folder).as_posix(), path.read_bytes()
            add(name, data, 0o100755 if path.stat().st_mode & 0o100 else 0o100644)
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest())
            lines.append(f"{name},sha256={digest.rstrip(b'=').decode()},{len(data)}\n")
        add(record, "".join([*lines, f"{record},,\n"]).encode(), 0o100644)


def _output(*command: str | Path) -> str:
    return subprocess.check_output(command, cwd=_ROOT, text=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Lays out the ferrite package.")
    parser.add_argument("folder", type=Path, help="what to put on PYTHONPATH")
    target = parser.parse_args().folder.resolve()
    if target == Path(__file__).resolve().parent:
        parser.error("that folder holds the package's source")
    lay_out(target)
