"""Runs ONNX's node conformance cases through `ferrite replay`.

    python3 frontends/onnx/conformance.py [--jobs N] [--verbose] [PATTERN...]

The cases come from the onnx package of cases/environment.yml. A pattern, such as
'test_conv*', selects some by name. The exit status is 1 if a case is wrong or
broken, or if too few of the whole set pass.
"""

import argparse
import fnmatch
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[2]
_LEAST_PASSED = 2100
_TIMEOUT_SECONDS = 600
# The importer's words for what is beyond it. Any other error is a fault.
_REFUSAL = re.compile(
    r"unsupported operators: .*|[^:\n]* not supported|must be known on import"
)
# These graphs take log(1 + tiny), but have the outputs and the zero tolerance of
# the operator that they expand. No faithful run meets that, so they get the default.
_TOO_STRICT = re.compile(r"test_logsoftmax_small_log_probability_.*_expanded(_ver18)?")
# These expect a rounding error of NumPy's FFT, 1.9e-7, where the result is 0.
_NOISY = ("test_dft_inverse", "test_dft_inverse_opset19")
# These expect the very numbers of NumPy's generator, which ONNX does not specify.
_RANDOM = re.compile(r"test_bernoulli.*|test_training_dropout(_default)?(_mask)?")
# It expects the overhang of a last window to count as padding. The same case in
# onnx 1.22 does not, nor do ONNX Runtime and PyTorch.
_DISPUTED = (
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
)
_KINDS = ("passed", "refused", "disputed", "random", "wrong", "broken")


@dataclass(frozen=True)
class Outcome:
    case: str
    kind: str  # one of _KINDS
    detail: str = ""


def _environment(spec: str) -> Path:
    command = (_ROOT / "bazelw", "--prefix", _ROOT / spec)
    return Path(subprocess.check_output(command, text=True).strip())


def _make_cases(folder: Path, patterns: list[str]) -> list[Path]:
    python = _environment("frontends/onnx/cases/environment.yml") / "bin/python"
    writer = _ROOT / "frontends/onnx/cases/write.py"
    subprocess.run([python, "-I", writer, folder], check=True)
    return sorted(
        case
        for case in folder.iterdir()
        if any(fnmatch.fnmatch(case.name, pattern) for pattern in patterns)
    )


def _tolerance_flags(case: Path) -> list[str]:
    if _TOO_STRICT.fullmatch(case.name):
        return []
    if case.name in _NOISY:
        return ["--atol=1e-6"]
    return [f"--atol={json.loads((case / 'data.json').read_text())['atol']}"]


def _replay(command: list[str], case: Path) -> Outcome:
    try:
        result = subprocess.run(
            [*command, *_tolerance_flags(case), case],
            capture_output=True,
            text=True,
            timeout=_TIMEOUT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return Outcome(case.name, "broken", "it did not finish")
    report = (result.stdout + result.stderr).replace(str(case), "").strip()
    if result.returncode == 0:
        return Outcome(case.name, "passed")
    if result.returncode == 2 and (refusal := _REFUSAL.search(report)):
        return Outcome(case.name, "refused", refusal[0].strip())
    differs = result.returncode == 1 and "differs" in report
    if differs and case.name == _DISPUTED:
        return Outcome(case.name, "disputed")
    if differs and _RANDOM.fullmatch(case.name):
        return Outcome(case.name, "random")
    return Outcome(case.name, "wrong" if differs else "broken", report)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("patterns", nargs="*", metavar="PATTERN")
    parser.add_argument("--ferrite", help="the command (default: built by Bazel)")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--verbose", action="store_true", help="print every case")
    return parser.parse_args()


def _build_ferrite() -> str:
    subprocess.run(
        [_ROOT / "bazelw", "build", "//tools:ferrite"], cwd=_ROOT, check=True
    )
    compiler = _environment("environment.yml") / "bin/x86_64-conda-linux-gnu-g++"
    os.environ.setdefault("FERRITE_CXX", str(compiler))
    return str(_ROOT / "bazel-bin/tools/ferrite")


def _run(arguments: argparse.Namespace, scratch: Path) -> int:
    cases = _make_cases(scratch, arguments.patterns or ["*"])
    if not cases:
        sys.exit("no case matches")
    ferrite = arguments.ferrite or _build_ferrite()
    command = [ferrite, "replay", f"--device={arguments.device}"]

    kinds: Counter[str] = Counter()
    refusals: Counter[str] = Counter()
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for outcome in pool.map(partial(_replay, command), cases):
            kinds[outcome.kind] += 1
            if outcome.kind == "refused":
                refusals[outcome.detail] += 1
            if arguments.verbose or outcome.kind in ("wrong", "broken"):
                print(outcome.kind, outcome.case, outcome.detail, flush=True)

    for reason, count in refusals.most_common():
        print(f"{count:5} refused: {reason}")
    totals = (f"{kinds[kind]} {kind}" for kind in _KINDS)
    print(f"{len(cases)} cases: {', '.join(totals)}")
    too_few = not arguments.patterns and kinds["passed"] < _LEAST_PASSED
    return int(too_few or kinds["wrong"] + kinds["broken"] > 0)


def main() -> int:
    arguments = _parse_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        return _run(arguments, Path(scratch))


if __name__ == "__main__":
    sys.exit(main())
