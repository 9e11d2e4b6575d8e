"""The operators that Ferrite defines by others, against eager."""

import math

import pytest
import torch
import torch.nn.functional as F


def order_statistics(x, y):
    return (
        x.median() + x.nanmedian() + y.median(),
        x.median(1).values,
        x.nanmedian(0, keepdim=True).values,
        x.kthvalue(18).values,
        y.kthvalue(2, 0),
        y.median(0),
    )


def searches(x, y):
    table = y.round().sort().values
    return (
        torch.searchsorted(table, x),
        torch.searchsorted(y, x, side="right", sorter=y.argsort(), out_int32=True),
        torch.bucketize(x, table[0], right=True),
        torch.isin(x, table[0]),
        torch.isin(y.round(), x, invert=True),
    )


def placing(x, y):
    ids = torch.arange(-3, 16, device=x.device)
    return (
        x.diagonal_scatter(y[0, :3], -2) + y.diagonal_scatter(x[:, 0], -7, 1, 0),
        x.put(ids, y[0]) + y.put(ids % 4, y[1], accumulate=True),
        x.masked_scatter(y[0] > 0, y),
    )


def algebra(x, y):
    return (
        x.fmax(x.flip(1)) + x.fmin(y),
        torch.addbmm(y[0, :5], y.expand(2, -1, -1), y.t().expand(2, -1, -1), beta=2),
        torch.linspace(4.3, -3, 50, dtype=torch.bfloat16, device=x.device),
        torch.linspace(4.3, x[4, 0].long() - 9, 50, dtype=torch.int64, device=x.device),
        torch.cdist(y, y[:3] + 1, p=3),
    )


def maxima(x, y):
    return (
        F.max_pool2d(x[None], 3, 2, 1, return_indices=True),
        F.adaptive_max_pool2d(x[None], (3, 4), return_indices=True),
    )


@pytest.mark.parametrize(
    "function", [order_statistics, searches, placing, algebra, maxima]
)
def test_ties_nans_and_infinities(compiled, device, function):
    x = torch.randint(-2, 3, (5, 19), device=device).float()
    x[0, 3:5] = x[2, 1:] = math.nan
    x[1], x[3, 7] = -math.inf, math.inf
    compiled(function).check(x, torch.randn(5, 19, device=device))


def test_zeros_have_eagers_signs(compiled):
    def f(x):
        return x.relu(), x.clamp(0, 1), (-x).clamp_max(-0.0), x.cumsum(0)

    x = torch.full((37,), -0.0)
    for got, want in zip(compiled(f).fast(x), f(x), strict=True):
        assert torch.equal(got.signbit(), want.signbit())
