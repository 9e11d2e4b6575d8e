"""Matrix products, attention, convolution and pooling, against eager."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch.nn.attention.flex_attention import (
    BlockMask,
    create_block_mask,
    create_mask,
    flex_attention,
)

CLOSE = {"rtol": 2e-4, "atol": 2e-4}


def randn(device, *shapes, dtype=torch.float32):
    return [torch.randn(shape, device=device, dtype=dtype) for shape in shapes]


def kernels(subject):
    return sum(region.kernels for region in subject.regions)


def test_a_layer_is_one_kernel(compiled, device):
    subject = compiled(lambda x, w, b: F.gelu(F.linear(x, w, b)) + x)
    subject.check(*randn(device, (3, 70, 96), (96, 96), (96,)), **CLOSE)
    assert kernels(subject) == 1


def test_products(compiled, device):
    def f(a, b, c):
        poison = torch.full_like(c, math.nan)
        return (
            a @ b,
            a[0] @ b[0, :, 0],
            torch.baddbmm(c, a, b, beta=0.5, alpha=-2),
            torch.addmm(poison, a[1], b[1], beta=0),
            torch.einsum("bik,bkj->ji", a, b),
        )

    compiled(f).check(*randn(device, (2, 37, 50), (2, 50, 41), (41,)), **CLOSE)


def test_any_number_of_rows(compiled, device):
    subject = compiled(lambda x, w: F.linear(x, w).relu(), dynamic=True)
    for rows in (40, 2, 700):
        subject.check(*randn(device, (rows, 64), (128, 64)), **CLOSE)
    assert len(subject.reports) == 1


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_attention(compiled, device, dtype):
    def f(q, k, v, mask):
        return (
            F.scaled_dot_product_attention(q, k, v, is_causal=True),
            F.scaled_dot_product_attention(q, k, v, mask > 0, scale=0.1),
            F.scaled_dot_product_attention(q, k[:, :2], v[:, :2], enable_gqa=True),
        )

    inputs = randn(device, *[(2, 4, 152, 64)] * 3, (152, 152), dtype=dtype)
    close = CLOSE if dtype == torch.float32 else {"rtol": 2e-2, "atol": 2e-2}
    compiled(f).check(*inputs, **close)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_attention_that_no_kernel_of_pytorch_fits(compiled, device, dtype):
    def f(q, k, v):
        seen = (torch.arange(40, device=device) % 7 > 0)[:, None].expand(40, 50)
        return F.scaled_dot_product_attention(q, k, v, seen)

    inputs = randn(device, (3, 40, 12), (3, 50, 12), (3, 50, 20), dtype=dtype)
    close = CLOSE if dtype == torch.float32 else {"rtol": 2e-2, "atol": 2e-2}
    subject = compiled(f)
    subject.check(*inputs, **close)
    assert kernels(subject) == 1


def test_narrow_gelu_on_every_value(compiled, device):
    x = torch.arange(-(2**15), 2**15, device=device).short().view(torch.float16)
    x = x[x.isfinite()]
    exact = F.gelu(x.double())
    error = (compiled(F.gelu).fast(x).double() - exact).abs()
    assert (error <= exact.abs() * 2**-11 + 8e-6).all()


def test_attention_that_is_written_out_is_one_kernel(compiled, device):
    subject = compiled(lambda q, k, v, b: (q @ k.mT / 8 + b).softmax(-1) @ v)
    subject.check(*randn(device, *[(2, 3, 50, 32)] * 3, (3, 50, 50)), **CLOSE)
    assert kernels(subject) == 1


@pytest.mark.filterwarnings("ignore:.*(flex_attention|return_lse)")
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("dynamic", [False, True])
def test_flex_attention_stores_no_scores(compiled, device, dtype, dynamic):
    q, k, v = randn(device, (2, 4, 70, 32), *[(2, 2, 90, 32)] * 2, dtype=dtype)
    slopes, table = randn(device, (4,), (70, 90))
    # The first queries see nothing.
    mask = create_block_mask(lambda b, h, m, n: m > n + 3, 2, 4, 70, 90, device=device)
    for x in (q, k, v):
        torch._dynamo.mark_static(x, 3)

    def modify(score, b, h, m, n):
        return score.tanh() + slopes[h] * (n - m) / 20 + table[m][n]

    def f(q, k, v):
        return flex_attention(q, k, v, modify, mask, enable_gqa=True, return_lse=True)

    subject = compiled(f, dynamic=dynamic)
    close = CLOSE if dtype == torch.float32 else {"rtol": 2e-2, "atol": 2e-2}
    subject.check(q, k, v, **close)
    if not dynamic:
        alone = compiled(lambda q, k, v: f(q, k, v)[0])
        alone.check(q, k, v, **close)
        assert kernels(alone) == 2  # The first makes a table of the blocks.


def blocks_and_their_mask(device):
    """Two heads of 3 by 4 blocks, with ragged ends, and rows that list nothing."""
    kinds = torch.randint(3, (1, 2, 3, 4), device=device)
    kinds[0, 0, 1] = 0

    def listed(kind):
        order = (kinds != kind).int().argsort(stable=True)
        return (kinds == kind).sum(-1).int(), order.int()

    def mask_mod(b, h, m, n):
        return (m + n) % 3 > 0

    blocks = BlockMask.from_kv_blocks(
        *listed(1), *listed(2), (16, 32), mask_mod, seq_lengths=(40, 100)
    )
    each = kinds.repeat_interleave(16, 2).repeat_interleave(32, 3)[..., :40, :100]
    allowed = create_mask(mask_mod, 1, 1, 40, 100, device)
    return blocks, (each == 2) | ((each == 1) & allowed)


@pytest.mark.parametrize("forced", [(), "all"])
@pytest.mark.parametrize("dynamic", [False, True])
def test_flex_attention_sees_only_listed_blocks(device, dynamic, forced):
    options = {"fallback": False, "force_fallback": forced}
    fast = torch.compile(
        flex_attention, backend="ferrite", dynamic=dynamic, options=options
    )
    q, k, v = randn(device, (3, 2, 40, 16), *[(3, 2, 100, 16)] * 2)
    for _ in range(2):
        blocks, seen = blocks_and_their_mask(device)
        want = F.scaled_dot_product_attention(q, k, v, seen)
        torch.testing.assert_close(fast(q, k, v, block_mask=blocks), want, **CLOSE)


@pytest.fixture
def trains(monkeypatch, device):
    """PyTorch would refuse the gradients of flex_attention on a CPU."""
    monkeypatch.setattr(torch.nn.attention.flex_attention, "_validate_device", anywhere)
    return device


def anywhere(*_):
    pass


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("shared_batch", [False, True])
def test_flex_attention_trains(compiled, trains, dtype, shared_batch):
    keys = (1 if shared_batch else 2, 2, 200, 32)
    inputs = randn(trains, (2, 4, 170, 32), keys, keys, dtype=dtype)
    (slopes,) = randn(trains, (4,))
    mask = create_block_mask(lambda b, h, m, n: m > n + 3, 2, 4, 170, 200, trains)

    def modify(score, b, h, m, n):
        return 2 * score.tanh() + slopes[h] * (n - m) / 50

    def f(q, k, v):
        y, lse = flex_attention(q, k, v, modify, mask, enable_gqa=True, return_lse=True)
        return y, lse[:, :, 4:]

    close = CLOSE if dtype == torch.float32 else {"rtol": 5e-2, "atol": 1e-1}
    compiled(f).check_gradients(*inputs, **close)


def test_flex_attention_leaves_a_learned_bias_to_pytorch(compiled, trains):
    def f(q, bias):
        return flex_attention(q, q, q, lambda score, b, h, m, n: score + bias[m, n])

    subject = compiled(f, fallback=True)
    subject.check_gradients(*randn(trains, (1, 2, 40, 16), (40, 40)), **CLOSE)
    assert subject.fallbacks == ["flex_attention_backward"]


def test_flex_attention_has_the_gradient_of_its_blocks(compiled, trains):
    blocks, seen = blocks_and_their_mask(trains)
    subject = compiled(lambda *x: flex_attention(*x, block_mask=blocks))
    subject.eager = lambda *x: F.scaled_dot_product_attention(*x, seen)
    inputs = randn(trains, (3, 2, 40, 16), *[(3, 2, 100, 16)] * 2)
    subject.check_gradients(*inputs, **CLOSE)


def test_convolutions(compiled, device):
    def f(x, w, b):
        y = F.conv2d(x, w, b, padding=1).relu()
        return (
            F.conv2d(y, w[:, :4], stride=(2, 1), dilation=2, groups=4),
            F.conv2d(y, w[:, :1], groups=16, padding=(0, 2)),
            F.conv1d(x[:, :, 0], w[:, :, 0], stride=3),
            F.conv_transpose2d(y, w, stride=2, padding=1, output_padding=1, groups=2),
        )

    x, w, b = randn(device, (2, 8, 15, 12), (16, 8, 3, 3), (16,))
    compiled(f).check(x, w / 8, b, **CLOSE)


@pytest.mark.parametrize("dynamic", [False, True])
def test_transposed_convolutions_of_every_phase(compiled, device, dynamic):
    def f(x, w, b):
        return [
            F.conv_transpose1d(x, w[..., :k], b, stride, padding, extra, 2, dilation)
            for k, stride, padding, extra, dilation in [
                (1, 2, 0, 1, 1),
                (3, 1, 4, 0, 2),
                (3, 2, 1, 1, 1),
                (4, 2, 1, 0, 1),
                (7, 4, 2, 3, 1),
                (2, 5, 3, 0, 1),
                (3, 4, 0, 2, 2),
                (5, 3, 7, 0, 2),
                (4, 2, 5, 0, 3),
            ]
        ]

    subject = compiled(f, dynamic=dynamic)
    for length in (9, 20):
        subject.check(*randn(device, (2, 4, length), (4, 3, 7), (6,)), **CLOSE)


@pytest.mark.parametrize("dynamic", [False, True])
def test_an_infinite_tap_reaches_only_its_own_outputs(compiled, device, dynamic):
    def f(x, w, b):
        image = x.new_zeros(2, 6, 19, 21)
        _, pull = torch.func.vjp(lambda y: F.conv2d(y, w, None, 2, 1, 1, 2), image)
        # At the border, taps that overlap also meet the zeros around the image.
        overlapping = (
            F.conv_transpose2d(x, w, b, (2, 3), (2, 0), (1, 2), 2, (3, 1)),
            F.conv_transpose3d(x[:, :, None], w[:, :, None], stride=(2, 1, 5)),
            *pull(x),
        )
        return (
            F.conv_transpose1d(x[:, :, 0], w[:, :, 1], stride=3),
            *(y[..., 4:-4, 4:-4] for y in overlapping),
        )

    x, w, b = randn("cpu", (2, 4, 10, 11), (4, 3, 3, 3), (6,), dtype=torch.float64)
    w[0, 1, 1, 1] = math.inf
    got = compiled(f, dynamic=dynamic).fast(*(t.to(device) for t in (x, w, b)))
    torch.testing.assert_close(got, f(x, w, b), check_device=False)


def test_pooling(compiled, device):
    def f(x):
        return (
            F.max_pool2d(x.round(), 3, 2, 1, ceil_mode=True, return_indices=True),
            F.max_pool1d(x[0], 2, dilation=2),
            F.avg_pool2d(x, 3, 2, 1, ceil_mode=True),
            F.avg_pool2d(x, (2, 3), padding=1, count_include_pad=False),
            F.avg_pool3d(x, 2, divisor_override=3),
            F.adaptive_avg_pool2d(x, (5, 3)),
        )

    compiled(f).check(*randn(device, (2, 4, 10, 12)))
