"""Times a call that has almost nothing to compute, under each backend.

python frontends/python/benchmarks/call_overhead.py [--device cuda]
"""

import argparse
import os
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import ferrite  # noqa: F401  (registers the backend)
import torch

_CALLS = 200
_ROUNDS = 100


def _affine(tensors: list[torch.Tensor]) -> list[torch.Tensor]:
    return [x * 2 + 1 for x in tensors]


def main() -> None:
    os.environ.setdefault("FERRITE_TIER", "compiled")
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="cpu")
    device = parser.parse_args().device
    torch.set_grad_enabled(False)
    for count, dynamic in ((1, False), (1, True), (16, False)):
        torch.compiler.reset()
        tensors = [torch.randn(64, device=device) for _ in range(count)]
        functions: dict[str, Callable[..., Any]] = {"eager": _affine}
        for backend in ("inductor", "ferrite"):
            functions[backend] = torch.compile(
                _affine, backend=backend, dynamic=dynamic
            )
        best = dict.fromkeys(functions, float("inf"))
        for _ in range(_ROUNDS):  # Interleaved; the first round compiles.
            for name, function in functions.items():
                seconds = timeit.timeit(partial(function, tensors), number=_CALLS)
                best[name] = min(best[name], seconds / _CALLS)
                if device != "cpu":
                    torch.cuda.synchronize()
        times = ", ".join(f"{name} {t * 1e6:.1f} us" for name, t in best.items())
        print(f"{count} tensors, {'symbolic' if dynamic else 'static'} sizes: {times}")


if __name__ == "__main__":
    main()
