"""Operators that stand for a whole layer, or for a library's routine."""

import math

import pytest
import torch
import torch.nn.functional as F
from ferrite._torch.rules import grouped
from torch import nn


@pytest.mark.parametrize("norm_first", [False, True])
def test_encoder_layer(compiled, device, norm_first):
    layer = nn.TransformerEncoderLayer(
        16, 2, 32, batch_first=True, norm_first=norm_first, activation=F.gelu
    )
    layer.eval().to(device)
    x = torch.randn(2, 5, 16, device=device)
    padding = torch.arange(5, device=device) >= torch.tensor([[5], [3]], device=device)
    causal = nn.Transformer.generate_square_subsequent_mask(5, device)

    def run(x):
        weighed = layer.self_attn(x, x, x, key_padding_mask=padding)
        return layer(x, src_key_padding_mask=padding), layer(x, causal), weighed

    with torch.no_grad():
        got = compiled(run).fast(x)
        torch.testing.assert_close(got, run(x), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
@pytest.mark.parametrize("includes_last", [False, True])
def test_embedding_bag(compiled, device, mode, includes_last):
    ids = torch.tensor([1, 2, 4, 2, 3, 2, 0, 6], device=device)
    offsets = torch.tensor([0, 3, 3, 4, 8][: 4 + includes_last], device=device)

    def bags(table, weights):
        result = F.embedding_bag(
            ids,
            table,
            offsets,
            mode=mode,
            per_sample_weights=weights if mode == "sum" else None,
            include_last_offset=includes_last,
            padding_idx=2 if includes_last else None,
        )
        return result * weights[0]

    inputs = torch.randn(7, 5, device=device), torch.randn(8, device=device)
    compiled(bags).check_gradients(*inputs)


def test_a_bag_that_starts_late_fails_the_call(compiled):
    subject = compiled(F.embedding_bag)
    with pytest.raises(IndexError):
        subject.fast(torch.tensor([0, 1]), torch.ones(2, 2), torch.tensor([1]))


@pytest.mark.parametrize(
    ("rank", "mode", "padding", "aligns"),
    [
        (2, "bilinear", "zeros", True),
        (2, "bilinear", "reflection", False),
        (2, "bicubic", "border", False),
        (2, "nearest", "reflection", True),
        (3, "bilinear", "border", False),
    ],
)
def test_grid_sample(compiled, device, rank, mode, padding, aligns):
    x = torch.randn(2, 3, *range(4, 4 + rank), device=device)
    grid = torch.randn(2, *[3] * rank, rank, device=device)
    subject = compiled(lambda x, grid: F.grid_sample(x, grid, mode, padding, aligns))
    subject.check_gradients(x, grid, rtol=1e-4, atol=1e-4)


def test_histc(compiled, device):
    x = torch.cat([torch.randn(500), torch.tensor([-1.0, 1.0])]).to(device)
    subject = compiled(lambda x: (x.histc(7), x.histc(5, -1, 1), (x * 0).histc(3)))
    subject.check(x)


@pytest.mark.parametrize("ends", [[0, 300, 301, 301, 560], [128, 256, 256, 384, 500]])
def test_grouped_product_in_tiles(compiled, device, monkeypatch, ends):
    monkeypatch.setattr(grouped, "TILING_DEVICES", (device,))
    a, b = torch.randn(560, 32).bfloat16(), torch.randn(5, 24, 32).bfloat16()
    want = torch.zeros(560, 24)
    for start, end, matrix in zip([0, *ends], ends, b, strict=False):
        want[start:end] = a[start:end].float() @ matrix.float().T
    subject = compiled(lambda a, b, ends: torch._grouped_mm(a, b.mT, ends))
    got = subject.fast(
        a.to(device), b.to(device), torch.tensor(ends, device=device).int()
    )
    torch.testing.assert_close(got.cpu(), want.bfloat16())
    assert "for(" not in subject.regions[0].text


def test_grouped_product(compiled):
    ends = torch.tensor([8, 8, 32], dtype=torch.int32)
    a, b = torch.randn(32, 16).bfloat16(), torch.randn(3, 24, 16).bfloat16()
    subject = compiled(lambda a, b: torch._grouped_mm(a, b.mT, ends))
    subject.check_gradients(a, b, rtol=2e-2, atol=2e-2)


@pytest.mark.parametrize("upper", [False, True])
def test_triangular_system(compiled, device, upper):
    a = torch.randn(2, 11, 11, device=device) + 4 * torch.eye(11, device=device)
    b = torch.randn(11, 3, device=device)
    b[5, 1] = math.nan
    subject = compiled(lambda a, b: torch.linalg.solve_triangular(a, b, upper=upper))
    subject.check(a, b, rtol=1e-4, atol=1e-4)


def test_fourier_transforms(compiled, device):
    def transforms(x):
        spectrum = torch.fft.rfft2(x, norm="ortho")
        return spectrum, torch.fft.irfft(spectrum, 199), torch.fft.ifft(spectrum, dim=0)

    x = torch.randn(7, 200, device=device)
    got = compiled(transforms).fast(x)
    torch.testing.assert_close(got, transforms(x), rtol=1e-4, atol=1e-5)


def test_special_functions(compiled, device):
    def functions(x):
        tails = x.erfc(), torch.special.erfcx(x), torch.special.log_ndtr(x)
        return x.lgamma(), x.digamma(), x.polygamma(2), *tails

    edges = torch.tensor([0, 1, 2, -3, 1e-9, 25, 1e9, math.nan])
    x = torch.cat([torch.randn(300) * 4, edges]).double().to(device)
    compiled(functions).check(x, rtol=1e-9, atol=1e-13)


def test_pytorch_keeps_what_its_kernels_are_made_for(compiled):
    subject = compiled(lambda x: torch.fft.rfft(x.lgamma()).abs(), fallback=True)
    subject.check(torch.rand(8) + 1)
    assert subject.fallbacks == ["aten.lgamma", "aten._fft_r2c"]
