#!/usr/bin/env python3
"""Times single products, attention and convolutions on a GPU, against eager PyTorch."""

import statistics
from collections.abc import Callable, Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

RUNS = 5
CALLS = 10

Problem = tuple[str, Callable[..., Tensor], list[Tensor]]


def randn(
    *shapes: tuple[int, ...], dtype: torch.dtype = torch.bfloat16
) -> list[Tensor]:
    return [torch.randn(shape, device="cuda", dtype=dtype) for shape in shapes]


def problems() -> Iterator[Problem]:
    square = (4096, 4096)
    yield "4096 cubed, transposed", lambda a, b: a @ b.t(), randn(square, square)
    yield "4096 cubed", lambda a, b: a @ b, randn(square, square)
    yield "in f32", lambda a, b: a @ b.t(), randn(square, square, dtype=torch.float32)
    yield "32768 rows", F.linear, randn((32768, 768), (3072, 768), (3072,))
    yield "16 rows", F.linear, randn((16, 8192), (8192, 8192))
    yield "attention", F.scaled_dot_product_attention, randn(*[(8, 16, 2048, 128)] * 3)
    x, w = randn((256, 256, 14, 14), (256, 256, 3, 3))
    x = x.contiguous(memory_format=torch.channels_last)
    yield "convolution", lambda x, w: F.conv2d(x, w, padding=1), [x, w]


def microseconds(function: Callable[..., Tensor], inputs: list[Tensor]) -> float:
    times = []
    for _ in range(1 + RUNS):
        start, end = (torch.Event("cuda", enable_timing=True) for _ in range(2))
        start.record()
        for _ in range(CALLS):
            function(*inputs)
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) * 1000 / CALLS)
    return statistics.median(times[1:])


def main() -> None:
    for name, eager, inputs in problems():
        torch.compiler.reset()
        fast = torch.compile(eager, backend="ferrite", options={"fallback": False})
        want = eager(*inputs)
        slack = want.abs().max().item() / 100
        torch.testing.assert_close(fast(*inputs), want, rtol=0, atol=slack)
        theirs, ours = microseconds(eager, inputs), microseconds(fast, inputs)
        print(f"{name:24} {theirs:6.0f} {ours:6.0f} {theirs / ours:5.0%}")


if __name__ == "__main__":
    main()
