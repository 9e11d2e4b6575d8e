"""Tensors of more than 2^31 elements. They take 12 GB, so set FERRITE_TEST_HUGE=1."""

import os

import pytest
import torch

pytestmark = pytest.mark.skipif(
    not os.environ.get("FERRITE_TEST_HUGE"), reason="set FERRITE_TEST_HUGE=1"
)
ROWS, COLUMNS = 2**16 + 3, 2**15 + 8


@pytest.fixture
def huge(device):
    """Small values, but for a mark near the end."""
    rows, columns = (torch.arange(n, device=device) for n in (ROWS, COLUMNS))
    x = (rows % 5).byte()[:, None] + (columns % 7).byte()
    x[-2, -3] = 99
    return x


@pytest.mark.parametrize("dynamic", [False, True])
def test_pointwise_and_transposed(compiled, huge, dynamic):
    assert compiled(lambda x: x + 1, dynamic=dynamic).fast(huge).sub_(1).equal(huge)
    turned = compiled(lambda x: x.t().contiguous(), dynamic=dynamic).fast(huge)
    for part in (slice(9), slice(-9, None)):
        assert turned[part].equal(huge[:, part].t())
        assert turned[:, part].equal(huge[part].t())


@pytest.mark.parametrize("dynamic", [False, True])
def test_reductions_and_lookups(compiled, huge, dynamic):
    def f(x, at):
        return x.sum(), x.argmax(), x.amax(0), x.amax(1), x.view(-1)[at]

    mark = huge.numel() - COLUMNS - 3
    at = torch.tensor([mark, 6, -COLUMNS - 3], device=huge.device)
    total, position, down, across, found = compiled(f, dynamic=dynamic).fast(huge, at)
    assert total == sum(part.sum() for part in huge.split(1024))
    assert position == mark
    assert down.equal(huge[-9:].amax(0))
    assert across.equal(huge.amax(1))
    assert found.tolist() == [99, 6, 99]


def test_scan(compiled, huge):
    sums = compiled(lambda x: x.view(-1).cumsum(0, dtype=torch.uint8)).fast(huge)
    assert sums[0] == huge[0, 0]
    assert sums.diff().equal(huge.view(-1)[1:])


@pytest.mark.parametrize("dynamic", [False, True])
def test_product(compiled, device, dynamic):
    a, w = (
        torch.randint(3, (n, 16), device=device).bfloat16() for n in (ROWS, COLUMNS)
    )
    product = compiled(lambda a, w: a @ w.t(), dynamic=dynamic).fast(a, w)
    assert product[-200:].equal(a[-200:] @ w.t())
    assert product[:, -9:].equal(a @ w[-9:].t())
