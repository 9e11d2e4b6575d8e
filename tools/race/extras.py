"""The family `extra`: programs for what the race proper does not reach."""

from typing import Any

import torch
from torch import Tensor
from workloads import Maker, Program, rms, workload


@workload("extra")
def three_layouts(m: Maker) -> Program:
    def f(a: Tensor, b: Tensor, c: Tensor) -> Any:
        return a + b.transpose(1, 2) + c.transpose(0, 2)

    n = m.size(200, 512)
    return f, tuple(m.randn(n, n, n) for _ in range(3))


@workload("extra")
def share_of_total(m: Maker) -> Program:
    x = m.randn(m.size(1 << 20, 6 << 20), dtype=torch.float32)
    return lambda x: x / x.abs().sum(), (x,)


@workload("extra")
def add_rows(m: Maker) -> Program:
    rows = m.size(8192, 131072)
    table, values = (m.randn(n, 768, dtype=torch.float32) for n in (4096, rows))
    return lambda t, i, v: t.index_add(0, i, v), (table, m.ints(4096, rows), values)


@workload("extra")
def histogram(m: Maker) -> Program:
    count = m.size(2_000_000, 16_000_000)
    bins, weights = (m.randn(n, dtype=torch.float32) for n in (10_000, count))
    return lambda b, i, w: b.scatter_add(0, i, w), (
        bins,
        m.ints(10_000, count),
        weights,
    )


@workload("extra")
def sort_rows(m: Maker) -> Program:
    x = m.randn(m.size(512, 16384), 1024, dtype=torch.float32)
    return lambda x: tuple(x.sort(stable=True)), (x,)


@workload("extra")
def sort_long(m: Maker) -> Program:
    x = m.randn(m.size(1_000_000, 16_000_000), dtype=torch.float32)
    return lambda x: tuple(x.sort(stable=True)), (x,)


@workload("extra")
def top_tokens(m: Maker) -> Program:
    x = m.randn(m.size(32, 256), 50257, dtype=torch.float32)
    return lambda x: (x / 0.7).topk(50).values, (x,)


@workload("extra")
def quantise_fp8(m: Maker) -> Program:
    def f(x: Tensor, w: Tensor) -> Any:
        groups = torch.unflatten(rms(x, w).float(), 1, (-1, 128))
        scale = groups.abs().amax(-1, keepdim=True) / 448
        return (groups / scale).to(torch.float8_e4m3fn), scale

    return f, tuple(
        m.randn(*shape, dtype=torch.bfloat16)
        for shape in ((m.size(2048, 65536), 4096), (4096,))
    )


@workload("extra")
def complex_product(m: Maker) -> Program:
    count = m.size(4_000_000, 64_000_000)
    a, b = (m.randn(count, dtype=torch.complex64) for _ in range(2))
    return lambda a, b: a * b.conj() + a, (a, b)


@workload("extra")
def small_chain(m: Maker) -> Program:
    def f(x: Tensor) -> Any:
        for _ in range(12):
            x = (x - x.mean(0)).tanh().t().softmax(-1) * 8
        return x

    return f, (m.randn(96, 64, dtype=torch.float32),)


@workload("extra")
def dot_transposed(m: Maker) -> Program:
    n = m.size(2048, 16384)
    return lambda a, b: (a * b.t()).sum(-1), (m.randn(n, n), m.randn(n, n))


@workload("extra")
def scales_down_columns(m: Maker) -> Program:
    def f(x: Tensor, w: Tensor) -> Any:
        y = rms(x, w)
        return y, torch.unflatten(y, 0, (-1, 32)).abs().amax(1)

    return f, (m.randn(m.size(2048, 65536), 4096), m.randn(4096))
