#!/usr/bin/env python3
"""Races compilers on the same PyTorch programs in one process, checking every answer.

    race.py --device cpu --backends eager,inductor,ferrite --only pointwise,softmax

Times are medians of interleaved rounds, by the wall clock, as a caller of
torch.compile sees them. `floor` is the time to move each input and output once at this
machine's measured copy speed. The figure in brackets is the first call. The caches
were empty before each backend compiled one small function. The last backend named is
the subject: ratios above 1 mean that it is ahead.
`ferrite-symbolic` compiles each program for all sizes but channels and windows, with no
hints. `dynamo` only traces, so no backend's first call can be sooner than its.

Exit status 1: the subject failed, was wrong, fell back, or missed --at-least or
--worst.
"""

import argparse
import ctypes
import dataclasses
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

# PyTorch reads these when it is imported.
CACHES = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
for variable in ("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "FERRITE_CACHE_DIR"):
    os.environ[variable] = os.path.join(CACHES.name, variable.lower())
os.environ.setdefault("FERRITE_TIER", "compiled")

import extras  # noqa: E402, F401
import models  # noqa: E402, F401
import odd_sizes  # noqa: E402, F401
import torch  # noqa: E402
import variations  # noqa: E402, F401
from answers import checker  # noqa: E402
from symbolic import compile_symbolic  # noqa: E402
from torch.utils._pytree import tree_leaves  # noqa: E402
from workloads import WORKLOADS, Build, Function, Inputs, Maker  # noqa: E402

BACKENDS: dict[str, dict[str, Any] | None] = {
    "eager": None,
    "dynamo": {"backend": "eager"},
    "inductor": {},
    "inductor-tuned": {"mode": "max-autotune-no-cudagraphs"},
    "inductor-graphs": {"mode": "reduce-overhead"},
    "ferrite": {"backend": "ferrite", "options": {"fallback": False}},
    "ferrite-symbolic": {},
    "ferrite-tuned": {
        "backend": "ferrite",
        "options": {"fallback": False, "tune_seconds": 20},
    },
}
ROUNDS = 7
ROUND_SECONDS = 0.03


@dataclasses.dataclass
class Row:
    """One program's results, in seconds and by backend."""

    family: str
    first: dict[str, float] = dataclasses.field(default_factory=dict)
    time: dict[str, float] = dataclasses.field(default_factory=dict)
    faults: dict[str, str] = dataclasses.field(default_factory=dict)
    floor: float = 0.0


class Copy:
    """A large copy, timed in the same rounds as the backends."""

    def __init__(self, device: str) -> None:
        self.source = torch.randn(2**23 if device == "cpu" else 2**28, device=device)
        self.target = torch.empty_like(self.source)
        self.traffic = 2 * self.source.nbytes

    def __call__(self, *_: object) -> None:
        self.target.copy_(self.source)


def compiled(backend: str, function: Function, inputs: Inputs) -> Function:
    if backend == "ferrite-symbolic":
        return compile_symbolic(function, inputs)
    if (how := BACKENDS[backend]) is None:
        return function
    runner: Function = torch.compile(function, fullgraph=True, dynamic=False, **how)
    return runner


def wait() -> None:
    if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        torch.cuda.synchronize()


def seconds(function: Function, inputs: Inputs, calls: int = 1) -> float:
    wait()
    start = time.perf_counter()
    for _ in range(calls):
        function(*inputs)
    wait()
    return (time.perf_counter() - start) / calls


def interleaved(runners: dict[str, Function], inputs: Inputs) -> dict[str, float]:
    calls = {
        name: max(2, int(ROUND_SECONDS / seconds(runner, inputs, 2)))
        for name, runner in runners.items()
    }
    rounds: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(ROUNDS):
        for name, runner in runners.items():
            time.sleep(0.02)  # lets the previous backend's spinning threads sleep
            runner(*inputs)
            rounds[name].append(seconds(runner, inputs, calls[name]))
    return {name: median(times) for name, times in rounds.items()}


def race(row: Row, build: Build, device: str, backends: list[str], copy: Copy) -> None:
    torch.compiler.reset()
    torch.manual_seed(0)
    function, inputs = build(Maker(device))
    runners = {backend: compiled(backend, function, inputs) for backend in backends}

    def attempt(step: Callable[[Function], float | None]) -> dict[str, Any]:
        """Takes each backend through `step`, and drops those that fail."""
        results = {}
        for backend, runner in list(runners.items()):
            try:
                results[backend] = step(runner)
            except Exception as fault:
                message = " ".join(str(fault).split())
                row.faults[backend] = f"{type(fault).__name__}: {message}"[:240]
                del runners[backend]
        return results

    row.first = attempt(lambda runner: seconds(runner, inputs))
    attempt(checker(function, inputs, device))
    times = interleaved({**runners, "copy": copy}, inputs)
    # New values at the same addresses: nothing stale may be reused.
    for tensor in tree_leaves(inputs):
        if tensor.is_floating_point():
            tensor.mul_(0.75)
    attempt(checker(function, inputs, device))
    row.time = {backend: times[backend] for backend in runners}
    traffic = sum(t.nbytes for t in tree_leaves((inputs, function(*inputs))))
    row.floor = traffic / copy.traffic * times["copy"]


def leads(rows: list[Row], subject: str) -> list[float]:
    """The fastest peer's time over the subject's, where both finished."""
    return [
        min(t for peer, t in row.time.items() if peer != subject) / row.time[subject]
        for row in rows
        if subject in row.time and len(row.time) > 1
    ]


def summarise(label: str, rows: list[Row], subject: str) -> None:
    share = geometric_mean(row.floor / row.time[subject] for row in rows)
    line = f"{label:10} {subject}: {share:.0%} of copy speed"
    if lead := leads(rows, subject):
        line += f", {geometric_mean(lead):.2f}x the fastest peer"
        line += f" (worst {min(lead):.2f}x)"
    if subject != "inductor" and all("inductor" in row.first for row in rows):
        sooner = geometric_mean(r.first["inductor"] / r.first[subject] for r in rows)
        line += f", first call {sooner:.1f}x sooner than inductor"
    print(line)


def start(device: str, backends: list[str]) -> Copy:
    """Prepares the process, and pays each backend's one-time costs."""
    if any(backend.startswith("ferrite") for backend in backends):
        __import__("ferrite")  # registers the backend, installed or not
    # Freed memory stays mapped, so that page faults are not what is timed.
    libc = ctypes.CDLL(None)
    libc.mallopt(-4, 0)  # M_MMAP_MAX
    libc.mallopt(-1, 2**31 - 1)  # M_TRIM_THRESHOLD
    torch.set_grad_enabled(False)
    copy = Copy(device)
    bandwidth = copy.traffic / min(seconds(copy, (), 5) for _ in range(5))
    name = f"{torch.get_num_threads()} CPU threads"
    if device == "cuda":
        name = torch.cuda.get_device_name()
    print(f"{name}, torch {torch.__version__}, copy {bandwidth / 1e9:.0f} GB/s")
    for backend in backends:
        torch.compiler.reset()
        inputs = (torch.randn(99, device=device),)
        taken = seconds(compiled(backend, lambda x: x.sin() + 1, inputs), inputs)
        print(f"start-up of {backend}: {taken:.2f} s")
        if device == "cpu" and backend.startswith("inductor"):
            require_vector_inductor()
    return copy


def require_vector_inductor() -> None:
    """Inductor silently emits scalar code if its probe fails; that would be no race."""
    from torch._inductor.cpu_vec_isa import pick_vec_isa

    if not pick_vec_isa():
        sys.exit(
            "Inductor cannot vectorise here. With conda-forge's PyTorch, set "
            "LD_PRELOAD to its lib/libsleef.so."
        )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--device", default="cpu", choices=("cpu", "cuda"))
    add("--backends", default="eager,inductor,ferrite", help=", ".join(BACKENDS))
    add("--only", default="", help="families, or parts of workload names")
    add("--at-least", type=float, default=0.0, help="geometric mean to reach")
    add("--worst", type=float, default=0.0, help="ratio to reach on every program")
    add("--json", type=Path)
    arguments = parser.parse_args()
    if unknown := set(arguments.backends.split(",")) - set(BACKENDS):
        parser.error(f"unknown backends: {', '.join(sorted(unknown))}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    backends = arguments.backends.split(",")
    subject = backends[-1]
    copy = start(arguments.device, backends)
    heading = f"{'microseconds (first call, s)':28}{'floor':>9}"
    print(heading + "".join(f"{backend:>19}" for backend in backends))

    rows: dict[str, Row] = {}
    families = {family for family, _ in WORKLOADS.values()}
    for name, (family, build) in WORKLOADS.items():
        words = arguments.only.split(",")
        if not any(w == family if w in families else w in name for w in words):
            continue
        row = rows[name] = Row(family)
        race(row, build, arguments.device, backends, copy)
        cells = (
            f"{row.time[b] * 1e6:.0f} ({row.first[b]:.2f})"
            if b in row.time
            else "FAULT"
            for b in backends
        )
        line = f"{name:28}{row.floor * 1e6:9.0f}"
        print(line + "".join(f"{cell:>19}" for cell in cells), flush=True)
        for backend, fault in row.faults.items():
            print(f"    {backend}: {fault}")
        if arguments.json:
            plain = {name: dataclasses.asdict(row) for name, row in rows.items()}
            arguments.json.write_text(json.dumps(plain, indent=1))

    right = [row for row in rows.values() if subject in row.time]
    for family in dict.fromkeys(row.family for row in right):
        summarise(family, [row for row in right if row.family == family], subject)
    if right:
        summarise("all", right, subject)
    lost = sum(len(set(row.faults) - {subject}) for row in rows.values())
    print(f"{len(right)} of {len(rows)} right, {lost} faults in peers")
    lead = leads(right, subject)
    overall, worst = (geometric_mean(lead), min(lead)) if lead else (0.0, 0.0)
    missed = overall < arguments.at_least or worst < arguments.worst
    return int(len(right) < len(rows) or not rows or missed)


if __name__ == "__main__":
    sys.exit(main())
