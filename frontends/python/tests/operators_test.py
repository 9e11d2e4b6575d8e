"""Each family of rules against eager. One graph holds many, to compile less often."""

import pytest
import torch
import torch.nn.functional as F


def arithmetic(x, y, n):
    return (
        torch.add(x, y, alpha=-2) - torch.rsub(y, 3, alpha=2),
        x / y + 2**y + x**2 + x.reciprocal(),
        torch.div(n, 4, rounding_mode="floor")
        + torch.div(n, -4, rounding_mode="trunc"),
        n % -3 + n.fmod(3) + (n << 2) + (n >> 1) + (~n & 5 | 8),
        x.clamp(-0.5, 0.5) + x.clamp(max=y) + x.round(decimals=1) + n.sign(),
        torch.where(x > y, x, float("-inf")).masked_fill(n == 2, -0.0),
    )


def promotion(x, y, n):
    return (
        n / 2,
        n * 0.5,
        n.to(torch.uint8) + n.to(torch.int8),
        x.half() + y.bfloat16(),
        x.bfloat16() * y[0, 0].double(),
        n > 0.5,
        n.exp(),
        (x > 0) + (y > 0),
        (x > 0).sum(),
        n.to(torch.int8).sum(0, dtype=torch.int16),
        torch.full_like(n, -(2**63)),
        x.view(torch.int32),
    )


def activations(x, y, n):
    return (
        F.gelu(x) + F.gelu(y, approximate="tanh") + F.silu(x) + F.mish(x),
        F.leaky_relu(x, 0.2) + F.elu(x, 0.5) + F.softplus(x, 2, 1) + F.hardswish(x),
    )


def reductions(x, y, n):
    return (
        x.sum((0, 1)) + x.mean() + x.max() + n.prod(1)[0],
        x.amin(0, keepdim=True),
        *x.max(1),
        x.argmin(),
        *torch.var_mean(x, 1, correction=0),
        x.std(0) + x.logsumexp(0),
        (n > 0).any(0) ^ (n > -9).all(),
    )


def normalisations(x, y, n):
    image = x.view(2, 6, 5)
    return (
        x.softmax(0) + x.log_softmax(-1),
        F.layer_norm(x, (10,), None, y[0]) + F.rms_norm(x, (10,), y[1]),
        F.group_norm(image, 3, y[:, 0], y[:, 1]),
        F.batch_norm(image, y[:, 0], y[:, 1].abs(), y[:, 2]),
        F.cross_entropy(x, n[:, 0].abs(), ignore_index=3),
    )


def movement(x, y, n):
    written = x.clone()
    written[1:, 2:9:3] = y[1:, :3]
    written[0] = 7
    return (
        written,
        torch.cat([x.new_empty(0), x[:, -3:], n[:, 1::4]], -1),
        x.t().transpose(1, -1).reshape(4, -1).flip(0).repeat(2, 1, 1),
        F.pad(x, (2, -1, 0, 1), value=1.5),
        x.diagonal(2) + x.unfold(1, 3, 2)[:, -1, 0],
        torch.stack([a * b for a, b in zip(x.unbind(), y.split(1), strict=True)]),
        x.t() + torch.arange(1, 4, 0.5, device=x.device),
    )


def lookups(x, y, n):
    rows = n.abs() % 6
    return (
        F.embedding(rows, x),
        x.gather(0, rows) + x.index_select(0, rows[:, 0]),
        x.view(2, 3, 10)[:, n % 3 - 3, n],
        x.view(2, 3, 10)[n % 2, :, n],
        x[:, [-2, 0]] * torch.tensor([2.0, -0.0], device=x.device),
    )


def decompositions(x, y, n):
    return (
        x.tril(1) + torch.lerp(x, y, 0.3) + x.roll(2, 1) + F.hardtanh(x),
        F.mse_loss(x, y) + torch.linalg.vector_norm(x, 3),
        F.pad(x[None], (2, 2), mode="reflect"),
    )


@pytest.mark.parametrize(
    "function",
    [
        arithmetic,
        promotion,
        activations,
        reductions,
        normalisations,
        movement,
        lookups,
        decompositions,
    ],
)
def test_operators_match_eager(compiled, device, function):
    x, y = torch.randn(2, 6, 10, device=device)
    compiled(function).check(x, y, torch.randint(-9, 9, (6, 10), device=device))


def test_default_dtype_decides_what_integers_become(compiled):
    torch.set_default_dtype(torch.float64)
    try:
        compiled(lambda n: (n / 3, n.sqrt())).check(torch.arange(9))
    finally:
        torch.set_default_dtype(torch.float32)


def test_decomposition_under_inference_mode(compiled):
    with torch.inference_mode():
        compiled(lambda x: F.smooth_l1_loss(x, x.triu())).check(torch.randn(5, 5))
