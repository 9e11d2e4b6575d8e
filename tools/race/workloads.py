"""The programs that Ferrite is raced on, written as a PyTorch user writes them.

Each builder takes a `Maker` and returns (function, inputs). `m.size(a, b)` is a on a
CPU and b on a GPU; floating inputs are float32 on a CPU and bfloat16 on a GPU unless
stated.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


class Maker:
    """Makes a workload's random inputs for one device."""

    def __init__(self, device: str) -> None:
        self.device = device

    def size(self, cpu: int, gpu: int) -> int:
        return cpu if self.device == "cpu" else gpu

    def randn(self, *shape: int, dtype: torch.dtype | None = None) -> Tensor:
        usual = torch.float32 if self.device == "cpu" else torch.bfloat16
        return torch.randn(shape, device=self.device, dtype=dtype or usual)

    def ints(self, high: int, *shape: int, dtype: torch.dtype = torch.int64) -> Tensor:
        return torch.randint(high, shape, device=self.device, dtype=dtype)


def channels_last(tensor: Tensor) -> Tensor:
    """Says that the last axis holds channels, whose number is never symbolic."""
    torch._dynamo.mark_static(tensor, tensor.ndim - 1)
    return tensor


Function = Callable[..., Any]
Inputs = tuple[Any, ...]
Program = tuple[Function, Inputs]
Build = Callable[[Maker], Program]

WORKLOADS: dict[str, tuple[str, Build]] = {}


def workload(family: str) -> Callable[[Build], Build]:
    def register(build: Build) -> Build:
        WORKLOADS[build.__name__] = (family, build)
        return build

    return register


def rms(x: Tensor, weight: Tensor) -> Tensor:
    wide = x.float()
    return (wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + 1e-6)).to(
        x.dtype
    ) * weight


@workload("pointwise")
def bias_gelu(m: Maker) -> Program:
    return lambda x, b: F.gelu(x + b), (
        m.randn(m.size(2048, 65536), 3072),
        m.randn(3072),
    )


@workload("pointwise")
def swiglu(m: Maker) -> Program:
    def f(x: Tensor) -> Any:
        gate, up = x.chunk(2, dim=-1)
        return F.silu(gate) * up

    return f, (m.randn(m.size(512, 16384), 2 * 11008),)


@workload("pointwise")
def rotary(m: Maker) -> Program:
    def f(q: Tensor, cos: Tensor, sin: Tensor) -> Any:
        q = q.transpose(1, 2)
        turned = torch.cat((-q[..., 64:], q[..., :64]), dim=-1)
        return (q * cos + turned * sin).contiguous()

    return f, (
        m.randn(m.size(1, 32), 2048, 32, 128),
        m.randn(2048, 128),
        m.randn(2048, 128),
    )


@workload("pointwise")
def add_transposed(m: Maker) -> Program:
    n = m.size(2500, 12500)
    return lambda a, b: a + b.t(), (m.randn(n, n), m.randn(n, n))


@workload("pointwise")
def image_to_planar(m: Maker) -> Program:
    def f(image: Tensor, mean: Tensor, std: Tensor) -> Any:
        return (
            ((image.to(mean.dtype) / 255 - mean) / std).permute(0, 3, 1, 2).contiguous()
        )

    return f, (
        channels_last(m.ints(256, m.size(32, 1024), 224, 224, 3, dtype=torch.uint8)),
        channels_last(m.randn(3)),
        channels_last(m.randn(3).abs() + 1),
    )


@workload("pointwise")
def momentum_many_tensors(m: Maker) -> Program:
    def f(params: list[Tensor], grads: list[Tensor], moments: list[Tensor]) -> Any:
        moments = [0.9 * v + g for v, g in zip(moments, grads, strict=True)]
        return [p - 0.01 * v for p, v in zip(params, moments, strict=True)], moments

    sizes = [m.size(1, 32) * (1000 + 997 * i) for i in range(48)]
    return f, tuple([m.randn(n, dtype=torch.float32) for n in sizes] for _ in range(3))


@workload("row")
def softmax_4k(m: Maker) -> Program:
    return lambda x: x.softmax(-1), (m.randn(m.size(2048, 65536), 4096),)


@workload("row")
def softmax_128k(m: Maker) -> Program:
    return lambda x: x.softmax(-1), (m.randn(m.size(64, 2048), 131072),)


@workload("row")
def softmax_narrow(m: Maker) -> Program:
    return lambda x: x.softmax(-1), (m.randn(m.size(400_000, 12_000_000), 10),)


@workload("row")
def masked_softmax(m: Maker) -> Program:
    def f(scores: Tensor, keep: Tensor) -> Any:
        return (scores * 0.125).masked_fill(~keep, float("-inf")).softmax(-1)

    batch = m.size(16, 512)
    return f, (m.randn(batch, 12, 197, 197), m.ints(10, batch, 1, 1, 197) > 0)


@workload("row")
def residual_rmsnorm(m: Maker) -> Program:
    def f(x: Tensor, residual: Tensor, weight: Tensor) -> Any:
        total = x + residual
        return rms(total, weight), total

    rows = m.size(1024, 32768)
    return f, (m.randn(rows, 4096), m.randn(rows, 4096), m.randn(4096))


@workload("row")
def layernorm_768(m: Maker) -> Program:
    return lambda x, w, b: F.layer_norm(x, (768,), w, b), (
        m.randn(m.size(8192, 262144), 768),
        m.randn(768),
        m.randn(768),
    )


@workload("row")
def rmsnorm_64k(m: Maker) -> Program:
    return rms, (m.randn(m.size(128, 4096), 65536), m.randn(65536))


@workload("row")
def cross_entropy(m: Maker) -> Program:
    rows = m.size(256, 8192)
    return lambda x, y: F.cross_entropy(x.float(), y), (
        m.randn(rows, 50257),
        m.ints(50257, rows),
    )


@workload("row")
def groupnorm_silu(m: Maker) -> Program:
    return lambda x, w, b: F.silu(F.group_norm(x, 32, w, b)), (
        m.randn(m.size(4, 128), 320, 64, 64),
        m.randn(320),
        m.randn(320),
    )


@workload("row")
def embedding_layernorm(m: Maker) -> Program:
    def f(ids: Tensor, table: Tensor, positions: Tensor, w: Tensor, b: Tensor) -> Any:
        return F.layer_norm(F.embedding(ids, table) + positions, (768,), w, b)

    return f, (
        m.ints(8000, m.size(16, 512), 512),
        m.randn(8000, 768),
        m.randn(512, 768),
        m.randn(768),
        m.randn(768),
    )


@workload("column")
def column_sum(m: Maker) -> Program:
    return lambda x: x.sum(0), (m.randn(m.size(16384, 524288), 1000),)


@workload("column")
def channel_moments(m: Maker) -> Program:
    return lambda x: torch.var_mean(x.float(), (0, 1, 2), correction=0), (
        channels_last(m.randn(m.size(32, 1024), 56, 56, 96)),
    )


@workload("column")
def clip_by_norm(m: Maker) -> Program:
    def f(x: Tensor) -> Any:
        return x * (1 / (x.float().square().sum().sqrt() + 1e-6)).clamp(max=1).to(
            x.dtype
        )

    return f, (m.randn(m.size(8_000_000, 256_000_000)),)


@workload("column")
def argmax_few_rows(m: Maker) -> Program:
    return lambda x: x.argmax(-1), (
        m.randn(4, m.size(3_000_000, 48_000_000), dtype=torch.float32),
    )


@workload("multi")
def layernorm_backward(m: Maker) -> Program:
    def f(grad: Tensor, x: Tensor, mean: Tensor, rstd: Tensor, w: Tensor) -> Any:
        normal = (x.float() - mean) * rstd
        scaled = grad.float() * w
        dx = rstd * (
            scaled
            - scaled.mean(-1, keepdim=True)
            - normal * (scaled * normal).mean(-1, keepdim=True)
        )
        return dx.to(x.dtype), (grad * normal).sum(0), grad.float().sum(0)

    rows = m.size(4096, 131072)
    mean, rstd = (m.randn(rows, 1, dtype=torch.float32) for _ in range(2))
    return f, (
        m.randn(rows, 1024),
        m.randn(rows, 1024),
        mean,
        rstd.abs(),
        m.randn(1024),
    )


@workload("multi")
def rmsnorm_group_scales(m: Maker) -> Program:
    def f(x: Tensor, w: Tensor) -> Any:
        groups = torch.unflatten(rms(x, w).float(), -1, (-1, 128))
        scale = groups.abs().amax(-1, keepdim=True).clamp(min=1e-6) / 448
        return (groups / scale).flatten(-2).to(x.dtype), scale

    return f, (m.randn(m.size(2048, 65536), 4096), m.randn(4096))


@workload("multi")
def row_and_column_max(m: Maker) -> Program:
    n = m.size(4000, 20000)
    return lambda x: (x.abs().amax(0), x.abs().amax(1)), (m.randn(n, n),)


@workload("scan")
def softmax_cumsum(m: Maker) -> Program:
    return lambda x: x.softmax(-1).cumsum(-1), (
        m.randn(m.size(256, 4096), 32000, dtype=torch.float32),
    )


@workload("scan")
def running_count(m: Maker) -> Program:
    return lambda x: (x > 0).cumsum(0, dtype=torch.int32), (
        m.randn(m.size(8_000_000, 128_000_000)),
    )


@workload("matmul")
def mlp_gelu(m: Maker) -> Program:
    def f(x: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor) -> Any:
        return x + F.linear(F.gelu(F.linear(x, w1, b1)), w2, b2)

    return f, (
        m.randn(m.size(512, 32768), 768),
        m.randn(3072, 768) / 28,
        m.randn(3072),
        m.randn(768, 3072) / 55,
        m.randn(768),
    )


@workload("matmul")
def gated_mlp_decode(m: Maker) -> Program:
    def f(x: Tensor, norm: Tensor, gate: Tensor, up: Tensor, down: Tensor) -> Any:
        h = rms(x, norm)
        return x + F.linear(F.silu(F.linear(h, gate)) * F.linear(h, up), down)

    d, h = m.size(2048, 8192), m.size(5632, 28672)
    return f, (
        m.randn(1, d),
        m.randn(d),
        m.randn(h, d) / 64,
        m.randn(h, d) / 64,
        m.randn(d, h) / 128,
    )


@workload("matmul")
def causal_attention(m: Maker) -> Program:
    shape = (m.size(1, 16), 12, m.size(1024, 2048), 64)
    return lambda q, k, v: F.scaled_dot_product_attention(
        q, k, v, is_causal=True
    ), tuple(m.randn(*shape) for _ in range(3))


@workload("small")
def lstm_cell(m: Maker) -> Program:
    def f(gates: Tensor, cell: Tensor) -> Any:
        i, forget, g, o = gates.chunk(4, dim=1)
        cell = forget.sigmoid() * cell + i.sigmoid() * g.tanh()
        return o.sigmoid() * cell.tanh(), cell

    return f, (m.randn(8, 1024), m.randn(8, 256))


@workload("small")
def tiny_ranker(m: Maker) -> Program:
    def f(x: Tensor, weights: list[Tensor]) -> Any:
        for w in weights:
            x = F.layer_norm(x + F.linear(x, w).relu(), (64,))
        return x.softmax(-1)

    return f, (m.randn(4, 64), [m.randn(64, 64) / 8 for _ in range(8)])
