"""Products in TF32 and in 8 bits."""

import pytest
import torch
import torch.nn.functional as F

FP8 = torch.float8_e4m3fn


def error(got, want):
    return ((got.double() - want).norm() / want.norm()).item()


@pytest.mark.parametrize(
    ("switch", "f", "shapes"),
    [
        (torch.backends.cuda.matmul, F.linear, [(512, 256), (384, 256)]),
        (torch.backends.cudnn, F.conv2d, [(8, 32, 20, 20), (64, 32, 3, 3)]),
    ],
)
def test_pytorchs_switches_decide_about_tf32(
    compiled, cuda, monkeypatch, switch, f, shapes
):
    inputs = [torch.randn(s, device=cuda, requires_grad=True) for s in shapes]
    wide = [x.double() for x in inputs]
    want = f(*wide)
    weights = torch.randn_like(want)
    wanted = want, *torch.autograd.grad(want, wide, weights)
    subject = compiled(lambda *x: f(*x))
    for allowed in True, False, True:
        monkeypatch.setattr(switch, "allow_tf32", allowed)
        got = subject.fast(*inputs)
        results = got, *torch.autograd.grad(got, inputs, weights.float())
        least, most = (1e-4, 4e-4) if allowed else (0, 2e-6)
        for result, exact in zip(results, wanted, strict=True):
            assert least <= error(result, exact) < most


def test_a_cpu_ignores_them(compiled, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)
    subject = compiled(lambda x, w: F.conv2d(x, w))
    subject.fast(torch.randn(1, 8, 6, 6), torch.randn(8, 8, 3, 3))
    assert "reduced_precision" not in subject.regions[0].text


@pytest.mark.parametrize(
    ("rows", "columns"),
    [((), ()), ((256, 1), (1, 384)), ((256, 4), (4, 3)), ((256, 4), (4, 384))],
)
def test_scaled_products(compiled, device, rows, columns):
    if device == "cpu" and rows[1:] == (4,):
        pytest.skip("PyTorch has block scales only on a GPU")
    a, b = (torch.randn(n, 512, device=device).to(FP8) for n in (256, 384))
    scales = [
        torch.rand(shape[::-1], device=device).t() + 0.5 for shape in (rows, columns)
    ]

    def scaled(x, scale):
        for axis, count in enumerate(scale.shape):
            scale = scale.repeat_interleave(x.shape[axis] // count, axis)
        return x.double() * scale

    def f(a, b, scale_a, scale_b):
        return torch._scaled_mm(a, b.t(), scale_a, scale_b, out_dtype=torch.bfloat16)

    want = scaled(a, scales[0]) @ scaled(b.t(), scales[1])
    assert error(compiled(f).fast(a, b, *scales), want) < 2e-3


def test_integer_products(compiled, device):
    a, b = (
        torch.randint(-128, 128, (n, 520), device=device).char() for n in (296, 264)
    )
    compiled(lambda a, b: torch._int_mm(a, b.t())).check(a, b)
