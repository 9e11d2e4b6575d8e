"""The family `odd`: programs whose rows, planes or slices are not whole vectors."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from variations import batch_norm_relu, many
from workloads import Maker, Program, rms, workload

odd = workload("odd")


@odd
def bias_of_short_rows(m: Maker) -> Program:
    inputs = m.randn(many(m, 40_000), 101), m.randn(101)
    return lambda x, b: (x + b).relu(), inputs


@odd
def scale_of_small_planes(m: Maker) -> Program:
    x = m.randn(many(m, 64), 1280, 7, 7)
    inputs = x, m.randn(1280, 1, 1), m.randn(1280, 1, 1)
    return lambda x, w, b: F.silu(x * w + b), inputs


@odd
def gate_of_planes(m: Maker) -> Program:
    batch = many(m, 32)
    inputs = m.randn(batch, 768, 13, 13), m.randn(batch, 768, 1, 1)
    return lambda x, gate: x * gate.sigmoid(), inputs


@odd
def gated_halves(m: Maker) -> Program:
    def f(x: Tensor) -> Any:
        gate, up = x.chunk(2, dim=-1)
        return F.silu(gate) * up

    return f, (m.randn(many(m, 1024), 2 * 2731),)


@odd
def centre_crop(m: Maker) -> Program:
    x = m.randn(many(m, 24), 3, 299, 299)
    return lambda x: x[..., 37:261, 37:261] * 2, (x,)


@odd
def padded_rows(m: Maker) -> Program:
    return lambda x: F.pad(x.relu(), (0, 47)), (m.randn(many(m, 100), 50257),)


@odd
def joined_rows(m: Maker) -> Program:
    rows = many(m, 4000)
    inputs = m.randn(rows, 768), m.randn(rows, 333)
    return lambda a, b: torch.cat((a.relu(), b), 1), inputs


@odd
def sum_with_transpose(m: Maker) -> Program:
    n = m.size(2001, 11001)
    return lambda a, b: a + b.t(), (m.randn(n, n), m.randn(n, n))


@odd
def tokens_to_planes(m: Maker) -> Program:
    x = m.randn(many(m, 28), 197, 768)
    return lambda x: x.relu().transpose(1, 2).contiguous(), (x,)


@odd
def photo_to_planes(m: Maker) -> Program:
    def f(image: Tensor, mean: Tensor) -> Any:
        return (image.to(mean.dtype) / 255 - mean).permute(0, 3, 1, 2).contiguous()

    return f, (m.ints(256, many(m, 16), 299, 299, 3, dtype=torch.uint8), m.randn(3))


@odd
def outer_sum(m: Maker) -> Program:
    return lambda a, b: a + b, (m.randn(many(m, 20_000), 1), m.randn(333))


@odd
def norm_of_short_rows(m: Maker) -> Program:
    inputs = m.randn(many(m, 12_000), 333), m.randn(333), m.randn(333)
    return lambda x, w, b: F.layer_norm(x, (333,), w, b), inputs


@odd
def norm_of_long_rows(m: Maker) -> Program:
    def f(x: Tensor, residual: Tensor, w: Tensor) -> Any:
        return rms(x + residual, w)

    rows = many(m, 1000)
    return f, (m.randn(rows, 4099), m.randn(rows, 4099), m.randn(4099))


@odd
def softmax_of_a_slice(m: Maker) -> Program:
    return lambda x: x[:, :32001].softmax(-1), (m.randn(many(m, 128), 32064),)


@odd
def softmax_of_tokens(m: Maker) -> Program:
    x = m.randn(many(m, 4), 16, 257, 257)
    return lambda x, bias: (x + bias).softmax(-1), (x, m.randn(16, 257, 257))


@odd
def norm_of_odd_groups(m: Maker) -> Program:
    inputs = m.randn(many(m, 16), 320, 29, 29), m.randn(320), m.randn(320)
    return lambda x, w, b: F.silu(F.group_norm(x, 32, w, b)), inputs


@odd
def norm_of_a_batch(m: Maker) -> Program:
    x = m.randn(many(m, 48), 512, 13, 13)
    return batch_norm_relu, (x, m.randn(512), m.randn(512))


@odd
def sum_of_odd_columns(m: Maker) -> Program:
    return lambda x: x.sum(0), (m.randn(many(m, 8192), 1001),)


@odd
def moments_of_odd_channels(m: Maker) -> Program:
    x = m.randn(many(m, 32), 56, 56, 75)
    return lambda x: torch.var_mean(x.float(), (0, 1, 2)), (x,)


@odd
def norm_gradients(m: Maker) -> Program:
    def f(grad: Tensor, x: Tensor) -> Any:
        product = grad.float() * x
        return (grad - x * product.mean(-1, keepdim=True)).to(x.dtype), product.sum(0)

    return f, tuple(m.randn(many(m, 3000), 1023) for _ in range(2))


@odd
def maxima_both_ways(m: Maker) -> Program:
    x = m.randn(m.size(3001, 17001), m.size(3003, 17003))
    return lambda x: (x.amax(0), x.amax(1)), (x,)


@odd
def cumulative_probabilities(m: Maker) -> Program:
    x = m.randn(many(m, 64), 50257, dtype=torch.float32)
    return lambda x: x.softmax(-1).cumsum(-1), (x,)


@odd
def running_sum_of_halves(m: Maker) -> Program:
    return lambda x: x.float().cumsum(-1), (m.randn(many(m, 1000), 3001),)


@odd
def lookup_of_odd_rows(m: Maker) -> Program:
    inputs = m.ints(30_000, many(m, 12_000)), m.randn(30_000, 301)
    return lambda ids, table: F.embedding(ids, table) * 8, inputs
