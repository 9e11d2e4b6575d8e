"""The family `varied`: the race's kinds of program in other shapes, types and layouts.

They show whether a gain is general. A GPU's tensors are 32 times a CPU's.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from workloads import Maker, Program, rms, workload

varied = workload("varied")


def many(m: Maker, count: int) -> int:
    return m.size(count, 32 * count)


@varied
def gelu_tanh_odd(m: Maker) -> Program:
    inputs = m.randn(many(m, 4000), 1531), m.randn(1531)
    return lambda x, b: F.gelu(x + b, approximate="tanh"), inputs


@varied
def mish_half(m: Maker) -> Program:
    return F.mish, (m.randn(many(m, 6_000_000), dtype=torch.float16),)


@varied
def rotary_interleaved(m: Maker) -> Program:
    def f(q: Tensor, cos: Tensor, sin: Tensor) -> Any:
        a, b = q[..., 0::2], q[..., 1::2]
        return torch.stack((a * cos - b * sin, a * sin + b * cos), -1).flatten(-2)

    angles = m.randn(2048, 1, 40), m.randn(2048, 1, 40)
    return f, (m.randn(many(m, 1), 2048, 32, 80), *angles)


@varied
def planar_to_image(m: Maker) -> Program:
    def f(x: Tensor) -> Any:
        pixels = (x * 64).clamp(0, 255).floor().to(torch.uint8)
        return pixels.permute(0, 2, 3, 1).contiguous()

    return f, (m.randn(many(m, 16), 3, 299, 299),)


@varied
def to_channels_last(m: Maker) -> Program:
    def f(x: Tensor, scale: Tensor) -> Any:
        return (x * scale).relu().permute(0, 2, 3, 1).contiguous()

    return f, (m.randn(many(m, 32), 256, 28, 28), m.randn(256, 1, 1))


@varied
def shifted_difference(m: Maker) -> Program:
    return lambda x: (x[:, 1:] - x[:, :-1]).abs(), (m.randn(many(m, 3000), 2048),)


@varied
def five_point_stencil(m: Maker) -> Program:
    def f(x: Tensor) -> Any:
        p = F.pad(x, (1, 1, 1, 1))
        return p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * x

    return f, (m.randn(many(m, 2000), 3000, dtype=torch.float32),)


@varied
def pixel_shuffle(m: Maker) -> Program:
    return lambda x: F.pixel_shuffle(x.relu(), 2), (m.randn(many(m, 2), 64, 224, 224),)


@varied
def upsample_and_join(m: Maker) -> Program:
    def f(x: Tensor, skip: Tensor) -> Any:
        return torch.cat((F.interpolate(x, scale_factor=2), skip), 1)

    batch = many(m, 2)
    return f, (m.randn(batch, 128, 56, 56), m.randn(batch, 64, 112, 112))


@varied
def bilinear_resize(m: Maker) -> Program:
    def f(x: Tensor) -> Any:
        return F.interpolate(x, (224, 224), mode="bilinear")

    return f, (m.randn(many(m, 12), 3, 375, 500, dtype=torch.float32),)


@varied
def max_pool(m: Maker) -> Program:
    x = m.randn(many(m, 8), 64, 112, 112)
    return lambda x: F.max_pool2d(x.relu(), 3, 2, 1), (x,)


@varied
def dequantise_nibbles(m: Maker) -> Program:
    def f(packed: Tensor, scales: Tensor) -> Any:
        values = torch.stack((packed & 15, packed >> 4), -1).flatten(-2)
        return (values.to(scales.dtype) - 8) * scales

    rows = many(m, 50_000)
    return f, (m.ints(256, rows, 64, dtype=torch.uint8), m.randn(rows, 1))


@varied
def adam_step(m: Maker) -> Program:
    def f(p: Tensor, g: Tensor, mean: Tensor, square: Tensor) -> Any:
        mean, square = mean.lerp(g, 0.1), square.abs().lerp(g * g, 0.001)
        return p - 0.001 * mean / (square.sqrt() + 1e-8), mean, square

    count = many(m, 1_500_001)
    return f, tuple(m.randn(count, dtype=torch.float32) for _ in range(4))


@varied
def pairwise_overlap(m: Maker) -> Program:
    def f(a: Tensor, b: Tensor) -> Any:
        low = torch.maximum(a[:, None, :2], b[:, :2])
        high = torch.minimum(a[:, None, 2:], b[:, 2:])
        return (high - low).clamp(min=0).prod(-1)

    counts = many(m, 2000), 3000
    return f, tuple(m.randn(n, 4, dtype=torch.float32) for n in counts)


@varied
def log_softmax_1000(m: Maker) -> Program:
    return lambda x: x.log_softmax(-1), (m.randn(many(m, 8000), 1000),)


@varied
def softmax_77(m: Maker) -> Program:
    return lambda x: (x * 0.1).softmax(-1), (m.randn(many(m, 20), 4096, 77),)


@varied
def softmax_of_channels(m: Maker) -> Program:
    return lambda x: x.softmax(1), (m.randn(many(m, 4), 21, 256, 256),)


@varied
def softmax_down_columns(m: Maker) -> Program:
    return lambda x: x.softmax(1), (m.randn(many(m, 8), 1024, 768),)


@varied
def causal_softmax(m: Maker) -> Program:
    def f(x: Tensor, bias: Tensor) -> Any:
        hidden = torch.ones(577, 577, dtype=torch.bool, device=x.device).triu(1)
        return (x + bias).masked_fill(hidden, float("-inf")).softmax(-1)

    return f, (m.randn(many(m, 2), 8, 577, 577), m.randn(8, 577, 577))


@varied
def softmax_backward(m: Maker) -> Program:
    def f(grad: Tensor, y: Tensor) -> Any:
        return y * (grad - (grad * y).sum(-1, keepdim=True))

    return f, tuple(m.randn(many(m, 2000), 2049, dtype=torch.float32) for _ in range(2))


@varied
def rmsnorm_of_heads(m: Maker) -> Program:
    def f(qkv: Tensor, w: Tensor) -> Any:
        return rms(qkv[:, 0], w), rms(qkv[:, 1], w)

    return f, (m.randn(many(m, 1024), 3, 24, 96), m.randn(96))


@varied
def modulated_layernorm(m: Maker) -> Program:
    def f(x: Tensor, scale: Tensor, shift: Tensor) -> Any:
        return F.layer_norm(x, (1152,)) * (1 + scale) + shift

    batch = many(m, 20)
    return f, tuple(m.randn(batch, n, 1152) for n in (256, 1, 1))


@varied
def layernorm_of_channels(m: Maker) -> Program:
    def f(x: Tensor, w: Tensor) -> Any:
        return F.layer_norm(x.permute(0, 2, 3, 1), (96,), w)

    return f, (m.randn(many(m, 20), 96, 56, 56), m.randn(96))


@varied
def groupnorm_channels_last(m: Maker) -> Program:
    x = m.randn(many(m, 4), 64, 64, 320).permute(0, 3, 1, 2)
    return lambda x, w: F.silu(F.group_norm(x, 32, w)), (x, m.randn(320))


def batch_norm_relu(x: Tensor, w: Tensor, b: Tensor) -> Tensor:
    return F.batch_norm(x, None, None, w, b, training=True).relu()


@varied
def batchnorm_training(m: Maker) -> Program:
    x = m.randn(many(m, 32), 256, 28, 28)
    return batch_norm_relu, (x, m.randn(256), m.randn(256))


@varied
def unit_vectors(m: Maker) -> Program:
    x = m.randn(many(m, 2_000_000), 3, dtype=torch.float32)
    return lambda x: F.normalize(x, dim=-1), (x,)


@varied
def cosine_similarity(m: Maker) -> Program:
    rows = many(m, 10_000)
    return F.cosine_similarity, (m.randn(rows, 384), m.randn(rows, 384))


@varied
def distillation_loss(m: Maker) -> Program:
    def f(student: Tensor, teacher: Tensor) -> Any:
        p, q = teacher.float().log_softmax(-1), student.float().log_softmax(-1)
        return (p.exp() * (p - q)).sum(-1).mean()

    return f, tuple(m.randn(many(m, 128), 32001) for _ in range(2))


@varied
def quantise_rows(m: Maker) -> Program:
    def f(x: Tensor) -> Any:
        top = x.float().abs().amax(-1, keepdim=True)
        return (x * (127 / top)).to(torch.float16), top

    return f, (m.randn(many(m, 512), 14336),)


@varied
def global_average_pool(m: Maker) -> Program:
    return lambda x: x.mean((2, 3)), (m.randn(many(m, 64), 2048, 7, 7),)


@varied
def masked_mean_pool(m: Maker) -> Program:
    def f(x: Tensor, keep: Tensor) -> Any:
        return (x * keep).sum(1) / keep.sum(1)

    batch = many(m, 128)
    return f, (m.randn(batch, 128, 384), m.ints(8, batch, 128, 1) > 0)


@varied
def bag_of_embeddings(m: Maker) -> Program:
    inputs = m.ints(100_000, many(m, 4096), 20), m.randn(100_000, 64)
    return lambda ids, table: F.embedding(ids, table).sum(1), inputs


@varied
def few_columns(m: Maker) -> Program:
    x = m.randn(many(m, 1_000_000), 7, dtype=torch.float32)
    return lambda x: (x.amin(0), x.amax(0)), (x,)


@varied
def standardise_columns(m: Maker) -> Program:
    x = m.randn(many(m, 20_000), 300, dtype=torch.float32)
    return lambda x: (x - x.mean(0)) / x.std(0), (x,)


@varied
def argmax_of_channels(m: Maker) -> Program:
    x = m.randn(many(m, 2), 19, 400, 400, dtype=torch.float32)
    return lambda x: x.argmax(1), (x,)


@varied
def count_matches(m: Maker) -> Program:
    a, b = (m.ints(9, many(m, 12_000_000), dtype=torch.uint8) for _ in range(2))
    return lambda a, b: ((a == b) & (a != 0)).sum(), (a, b)


@varied
def gelu_backward_and_bias(m: Maker) -> Program:
    def f(grad: Tensor, x: Tensor) -> Any:
        dx = torch.ops.aten.gelu_backward(grad, x)
        return dx, dx.float().sum(0)

    return f, tuple(m.randn(many(m, 1400), 3072) for _ in range(2))


@varied
def cumsum_short_rows(m: Maker) -> Program:
    x = m.randn(many(m, 60_000), 100, dtype=torch.float32)
    return lambda x: x.cumsum(-1), (x,)


@varied
def cumsum_down_columns(m: Maker) -> Program:
    x = m.randn(many(m, 2), 2048, 1024, dtype=torch.float32)
    return lambda x: x.sigmoid().cumsum(1), (x,)


@varied
def running_maximum(m: Maker) -> Program:
    x = m.randn(many(m, 100), 50_001, dtype=torch.float32)
    return lambda x: x.cummax(-1).values - x, (x,)


@varied
def decode_attention(m: Maker) -> Program:
    def f(q: Tensor, k: Tensor, v: Tensor) -> Any:
        return F.scaled_dot_product_attention(q, k, v, enable_gqa=True)

    batch, length = m.size(1, 4), m.size(4096, 32768)
    cache = (m.randn(batch, 8, length, 128) for _ in range(2))
    return f, (m.randn(batch, 32, 1, 128), *cache)


@varied
def skinny_product(m: Maker) -> Program:
    width = m.size(2048, 12288)
    return F.linear, (m.randn(8, width), m.randn(2 * width, width) / 64)


@varied
def low_rank_update(m: Maker) -> Program:
    def f(x: Tensor, down: Tensor, up: Tensor) -> Any:
        return x + F.linear(F.linear(x, down), up)

    return f, (m.randn(many(m, 2048), 2048), m.randn(16, 2048) / 45, m.randn(2048, 16))


@varied
def small_batched_products(m: Maker) -> Program:
    batch = many(m, 2000)
    return torch.bmm, (m.randn(batch, 49, 32), m.randn(batch, 32, 49))


@varied
def depthwise_convolution(m: Maker) -> Program:
    def f(x: Tensor, w: Tensor) -> Any:
        return F.relu6(F.conv2d(x, w, padding=1, groups=144))

    return f, (m.randn(many(m, 8), 144, 56, 56), m.randn(144, 1, 3, 3))
