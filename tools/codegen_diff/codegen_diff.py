#!/usr/bin/env python3
"""Compares the CPU and CUDA source that two commits generate.

The graphs are the race's programs, those of testdata/, and random ones under varied
options. The targets are this machine's CPU, and its GPU or else an H100.

Exit status 1: a source differs by more than comments, includes and one renaming.
"""

import argparse
import difflib
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from renaming import Renaming

ROOT = Path(__file__).resolve().parents[2]
DEVICES = ("cpu", "cuda")
RANDOM_GRAPHS = 400


@dataclass(frozen=True)
class Case:
    graph: Path
    device: str

    def __str__(self) -> str:
        return f"{self.graph.name} on {self.device}"


def run(*command: str | Path, cwd: Path = ROOT, **variables: str) -> str:
    environment = os.environ | variables
    return subprocess.check_output(command, cwd=cwd, env=environment, text=True).strip()


def build_command(commit: str | None, scratch: Path) -> Path:
    """Returns `ferrite` as of `commit`, or of the working tree."""
    scratch.mkdir()
    tree, startup = ROOT, []
    if commit is not None:
        tree = scratch / "tree"
        startup = ["--batch", f"--output_base={scratch / 'output'}"]
        found = run("git", "rev-parse", "--verify", "--end-of-options", commit)
        run("git", "clone", "--quiet", "--shared", "--no-checkout", ".", tree)
        run("git", "checkout", "--quiet", "--detach", found, cwd=tree)
    run(tree / "bazelw", *startup, "build", "//tools:ferrite", cwd=tree)
    return (tree / "bazel-bin/tools/ferrite").resolve()


def write_graphs(folder: Path, scratch: Path) -> None:
    """Creates `folder`, with the working tree's race programs and random graphs."""
    graphs, package = scratch / "new_graphs", scratch / "package"
    python = run("bash", "frontends/python/test.sh", "--python")
    run(python, "-m", "pip", "install", "--no-deps", "--target", package, ".")
    run(python, "tools/race/write_graphs.py", graphs, PYTHONPATH=str(package))
    run("./bazelw", "run", "//tests:random_dumps", "--", graphs, str(RANDOM_GRAPHS))
    shutil.move(graphs, folder)


def list_cases(graphs: Path) -> list[Case]:
    for_both = [*(ROOT / "testdata").glob("*.fir"), *graphs.glob("*.fird")]
    return [
        Case(graph, device)
        for device in DEVICES
        for graph in sorted([*for_both, *(graphs / device).glob("*.fir")])
    ]


def generate(command: Path, case: Case) -> str:
    result = subprocess.run(
        [command, "explain", case.graph, "--emit", "source", "--device", case.device],
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        sys.exit(f"{command} fails for {case}:\n{result.stderr}")
    return result.stdout


def compare(cases: list[Case], old_command: Path, new_command: Path) -> bool:
    """Prints the differences and the renaming. Returns True if no source differs."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        olds = pool.map(partial(generate, old_command), cases)
        news = pool.map(partial(generate, new_command), cases)
        sources = list(zip(olds, news, cases, strict=True))
    renaming, differing = Renaming(), 0
    # Equal sources go first, so that a name that has stayed is not taken as renamed.
    for old, new, case in sorted(sources, key=lambda source: source[0] != source[1]):
        if not renaming.extend(old, new):
            differing += 1
            lines = old.splitlines(keepends=True), new.splitlines(keepends=True)
            sys.stdout.writelines(difflib.unified_diff(*lines, str(case), str(case)))
    for old, new in renaming.changes().items():
        print(f"renamed: {old} -> {new}")
    print(f"{differing} of {len(cases)} sources differ")
    return differing == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", help="a commit")
    parser.add_argument("new", nargs="?", help="another (default: the working tree)")
    parser.add_argument(
        "--graphs", type=Path, help="a folder that keeps the graphs for later runs"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        old = build_command(arguments.old, scratch / "old")
        new = build_command(arguments.new, scratch / "new")
        graphs = (arguments.graphs or scratch / "graphs").resolve()
        if not graphs.exists():
            write_graphs(graphs, scratch)
        elif not any(graphs.glob("*.fird")):
            parser.error(f"{graphs} exists, but no earlier run has filled it")
        return 0 if compare(list_cases(graphs), old, new) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except subprocess.CalledProcessError as failure:
        sys.exit(str(failure))
