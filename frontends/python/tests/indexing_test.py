import math

import pytest
import torch


def test_index_put(compiled, device):
    def f(x, v, i, j, mask):
        return (
            x.index_put((i,), v, accumulate=True),
            torch.ops.aten.index_put(x, [None, j, j], v[0, 0, :3], True),
            torch.ops.aten.index_put(x, [i[:3], None, j], v[0, :, 0], True),
            x.index_put((mask,), v[0, 0, 0]),
        )

    x, v = torch.randn(5, 4, 6, device=device), torch.randn(40, 4, 6, device=device)
    i = torch.randint(-5, 5, (40,), device=device)
    j = torch.tensor([3, -1, 3], device=device)
    compiled(f).check(x, v, i, j, x[..., 0] > 0)


def test_the_last_of_several_writes_stays(compiled, device):
    def f(x, i, v):
        x = x.clone()
        x[i] = v
        return x

    i = torch.arange(9000, device=device)
    got = compiled(f).fast(torch.zeros(3, device=device), i % 3, i.float())
    assert got.tolist() == [8997, 8998, 8999]


@pytest.mark.parametrize("dtype", [torch.float32, torch.int64])
def test_scatter_and_its_kin(compiled, device, dtype):
    def f(x, v, i, k):
        reduced = [
            x.scatter_reduce(1, i, v, reduce, include_self=own)
            for reduce in ("sum", "prod", "mean", "amax", "amin")
            for own in (True, False)
        ]
        return (
            *reduced,
            x.scatter(1, i, 2),
            x.scatter_add(0, i % 4, v),
            x.index_add(1, k, v[:, :3], alpha=2),
            x.index_copy(1, k[:2], v[:, :2]),
            x.index_fill(-1, k - 9, 7),
        )

    x, v = (torch.randint(-3, 4, (4, n), device=device).to(dtype) for n in (9, 12))
    i = torch.randint(0, 9, (3, 8), device=device)
    compiled(f).check(x, v, i, torch.tensor([5, 1, 5], device=device))


def test_a_bad_index_is_an_error(compiled):
    subject = compiled(lambda x, i: x.index_add(0, i, x))
    with pytest.raises(IndexError, match="out of range"):
        subject.fast(torch.ones(2), torch.tensor([0, 2]))


def test_an_embedding_has_a_gradient(compiled, device):
    def f(table, ids):
        return torch.nn.functional.embedding(ids, table, padding_idx=2).square().sum()

    table = torch.randn(7, 33, device=device, requires_grad=True)
    ids = torch.randint(0, 7, (5, 20), device=device)
    got, want = (
        torch.autograd.grad(g(table, ids), table) for g in (compiled(f).fast, f)
    )
    torch.testing.assert_close(got, want)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64, torch.int8])
def test_sorting_is_stable_and_puts_nans_last(compiled, device, dtype):
    def f(x):
        up = x.sort(dim=0, stable=True)
        down = x.argsort(descending=True, stable=True)
        return *up, down, x.topk(3).values, x.topk(70, 0, largest=False).values

    x = torch.randn(300, 9) * 3
    if dtype.is_floating_point:
        special = torch.tensor([math.nan, -0.0, 0.0, -math.inf, math.nan, 0.0, -0.0])
        x[:7, 0] = x[0, :7] = special
    # On a GPU, eager puts a NaN first if its sign is set.
    got, want = compiled(f).fast(x.to(dtype).to(device)), f(x.to(dtype))
    torch.testing.assert_close(
        got, want, rtol=0, atol=0, equal_nan=True, check_device=False
    )
