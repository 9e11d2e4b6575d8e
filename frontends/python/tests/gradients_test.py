"""Backward passes against eager's. One graph holds many, to compile less often."""

import pytest
import torch
import torch.nn.functional as F

CLOSE = {"rtol": 2e-4, "atol": 2e-4}


def randn(device, *shapes):
    return [torch.randn(shape, device=device) for shape in shapes]


def test_convolutions(compiled, device):
    def f(x, w, b):
        return (
            F.conv2d(x, w, b, stride=(2, 3), padding=(1, 0)),
            F.conv2d(x, w[:, :2], dilation=2, groups=2, padding=(0, 5)),
            F.conv1d(x[:, :, 0], w[:, :1, 0], stride=4, groups=4),
            F.conv_transpose2d(x, w[:4], b, 2, 1, (1, 2), groups=2, dilation=(1, 3)),
        )

    inputs = randn(device, (2, 4, 8, 10), (8, 4, 3, 2), (8,))
    compiled(f).check_gradients(*inputs, **CLOSE)


def test_pooling(compiled, device):
    def f(x):
        return (
            F.max_pool2d(x, 3, 2, 1, ceil_mode=True),
            F.max_pool2d(x, (2, 1), (1, 3), dilation=(3, 1)),
            F.max_pool3d(x, 2),
            F.avg_pool2d(x, 3, 2, 1, ceil_mode=True),
            F.avg_pool2d(x, (2, 3), (3, 1), padding=1, count_include_pad=False),
            F.avg_pool3d(x, 2, divisor_override=3),
        )

    compiled(f).check_gradients(*randn(device, (2, 3, 10, 11)))


def test_adaptive_pooling(compiled, device):
    def f(x):
        return (
            F.adaptive_avg_pool2d(x, (5, 3)),
            F.adaptive_avg_pool2d(x, (4, 13)),
            F.adaptive_max_pool2d(x, (3, 4)),
            F.adaptive_max_pool1d(x[0], 3),
        )

    compiled(f).check_gradients(*randn(device, (2, 3, 10, 9)))


def test_images_of_any_size(compiled, device):
    def f(x, w):
        y = F.max_pool2d(F.conv2d(x, w, stride=2, padding=1), 3, 2, 1)
        return F.avg_pool2d(y, 2, 1)

    subject, w = compiled(f), torch.randn(4, 3, 3, 3, device=device)
    for shape in [(2, 3, 12, 17), (5, 3, 15, 10)]:
        x = torch.randn(shape, device=device)
        torch._dynamo.mark_dynamic(x, [0, 2, 3])
        subject.check_gradients(x, w, **CLOSE)
    assert len(subject.reports) == 2


def test_embeddings(compiled, device):
    def f(table, ids):
        return (
            F.embedding(ids, table, padding_idx=2),
            F.embedding(ids, table, scale_grad_by_freq=True),
            table[ids] * table.index_select(0, ids[0]),
        )

    ids = torch.randint(7, (5, 9), device=device)
    compiled(f).check_gradients(*randn(device, (7, 12)), ids)


def updated_views(x, y):
    z = x * 2
    z[1:, ::2].sub_(y[1:, :5])
    z.t()[3].mul_(3)
    z.diagonal(1).add_(y[:, 0])
    return z.sin()


def saved_views(x, y):
    a, b = (x + 1).t().chunk(2)
    return a * b, x[1:4, 2::3].sin(), y[0].expand(3, 10).cos(), x.unfold(1, 3, 2).tanh()


def padding(x, y):
    return (
        F.pad(x[None], (2, 3, 1, 0), mode="reflect"),
        F.pad(y[None], (2, -1, 0, 3), mode="replicate"),
        F.interpolate(x[None, None], scale_factor=1.5, mode="bilinear"),
    )


def selection(x, y):
    return (
        x.sort(1).values + x.cummax(1).values,
        x.topk(3).values.sum(1) + y.median(1).values + y.amax(1),
        x.masked_scatter(x > 0, y),
    )


@pytest.mark.parametrize("function", [updated_views, saved_views, padding, selection])
def test_gradients_match_eager(compiled, device, function):
    compiled(function).check_gradients(*randn(device, (6, 10), (6, 10)), **CLOSE)


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
def test_losses_over_classes(compiled, device, reduction):
    targets = torch.randint(5, (6, 3, 2), device=device)
    how = {"weight": torch.rand(5, device=device), "reduction": reduction}

    def f(x):
        return (
            F.cross_entropy(x, targets, ignore_index=2, **how),
            F.cross_entropy(x[:, :, 0, 0], targets[:, 0, 0], reduction=reduction),
            F.nll_loss(x[0, :, 0, 0], targets[0, 0, 0], **how),
        )

    compiled(f).check_gradients(*randn(device, (6, 5, 3, 2)))
