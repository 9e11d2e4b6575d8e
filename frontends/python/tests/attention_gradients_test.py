"""The backward pass of each of PyTorch's fused attention operators.

Ferrite compiles the GPU's operators for CPU tensors too, so they are tested everywhere.
"""

import math

import pytest
import torch
import torch.nn.functional as F
from ferrite._torch import attention_dropout
from torch.nn.attention import SDPBackend, sdpa_kernel

aten = torch.ops.aten
CLOSE = {"rtol": 2e-4, "atol": 2e-4}
NEAR = {"rtol": 4e-2, "atol": 4e-2}


def flash(q, k, v, bias, p, causal):
    return aten._scaled_dot_product_flash_attention(q, k, v, p, causal)[0]


def efficient(q, k, v, bias, p, causal):
    op = aten._scaled_dot_product_efficient_attention
    return op(q, k, v, bias, True, p, causal)[0]


def cudnn(q, k, v, bias, p, causal):
    return aten._scaled_dot_product_cudnn_attention(q, k, v, bias, True, p, causal)[0]


def weights(q, k, bias, causal):
    keys = k.repeat_interleave(q.shape[1] // k.shape[1], 1)
    scores = q @ keys.mT / math.sqrt(q.shape[-1]) + (0 if bias is None else bias)
    if causal:
        scores = scores.where(torch.ones_like(scores).tril() > 0, -math.inf)
    return scores.softmax(-1)


def weighted(by, v):
    return by @ v.repeat_interleave(by.shape[1] // v.shape[1], 1)


def operands(kernel, device, length=24):
    """Each kernel gets what is special to it: shared heads, or a bias."""
    heads = 2 if kernel is flash else 4
    shapes = [(2, 4, length, 16), (2, heads, length, 16), (2, heads, length, 16)]
    if kernel is efficient:
        shapes.append((2, 4, length, length))
    return [torch.randn(shape, device=device) for shape in shapes]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_attention(compiled, device, dtype):
    def f(q, k, v, seen):
        return (
            F.scaled_dot_product_attention(q, k, v, is_causal=True),
            F.scaled_dot_product_attention(q, k, v, seen, scale=0.1),
            F.scaled_dot_product_attention(q, k[:, :2], v[:, :2], enable_gqa=True),
        )

    q, k, v = (
        torch.randn(2, 4, n, 16, device=device, dtype=dtype) for n in (24, 40, 40)
    )
    seen = torch.rand(24, 40, device=device) < 0.5
    seen[3] = False
    close = CLOSE if dtype == torch.float32 else NEAR
    subject = compiled(f)
    # For a query that sees no key, cuDNN alone does not give zeros.
    subject.eager = sdpa_kernel(SDPBackend.MATH)(f)
    subject.check_gradients(q, k, v, seen, **close)


@pytest.mark.parametrize(
    ("kernel", "dynamic"), [(flash, False), (cudnn, False), (efficient, True)]
)
def test_the_gpus_operators(compiled, device, kernel, dynamic):
    subject = compiled(
        lambda q, k, v, bias=None: kernel(q, k, v, bias, 0.0, True), dynamic=dynamic
    )
    subject.eager = lambda q, k, v, bias=None: weighted(weights(q, k, bias, True), v)
    for length in (24, 37) if dynamic else (24,):
        subject.check_gradients(*operands(kernel, device, length), **CLOSE)
    assert [report.kind for report in subject.reports] == ["forward", "backward"]


@pytest.mark.parametrize("kernel", [flash, efficient, cudnn])
def test_both_passes_drop_the_same_weights(compiled, device, kernel):
    subject = compiled(lambda q, k, v, bias=None: kernel(q, k, v, bias, 0.25, False))
    inputs = [x.requires_grad_() for x in operands(kernel, device, 16)]
    q, k, v, *_ = inputs
    # With these values, the result is the weights themselves.
    identity = torch.eye(16, device=device).expand_as(v).contiguous().requires_grad_()
    torch.manual_seed(1)
    kept = subject.fast(q, k, identity, *inputs[3:]) != 0
    assert abs(kept.float().mean() - 0.75) < 0.05

    def reference(q, k, v, bias=None):
        return weighted(weights(q, k, bias, False) * kept / 0.75, v)

    subject.eager = reference
    torch.manual_seed(1)
    subject.check_gradients(*inputs, **CLOSE)


def test_dropout_is_the_same_where_pytorch_computes_one_pass(device):
    def f(q, k, v):
        return flash(q, k, v, None, 0.25, True)

    inputs = [x.requires_grad_() for x in operands(flash, device, 16)[:3]]
    grads = []
    for forced in ((), "ferrite.attention_with_dropout_backward"):
        torch.compiler.reset()
        torch.manual_seed(1)
        y = torch.compile(f, backend="ferrite", options={"force_fallback": forced})(
            *inputs
        )
        grads.append(torch.autograd.grad(y.square().sum(), inputs))
    torch.testing.assert_close(*grads, **CLOSE)


def test_dropout_is_independent_between_neighbours():
    seeds = torch.randint(-(2**31), 2**31, (1, 1, 2048), dtype=torch.int32)
    signs = attention_dropout.gains(seeds, 1024, 0.5)[0, 0] - 1
    rows, columns = signs[1:] * signs[:-1], signs[:, 1:] * signs[:, :-1]
    for products in (signs, rows, columns, rows[:, 1:] * rows[:, :-1]):
        assert abs(products.mean()) < 0.004


def check_with_one_pass_left_to_pytorch(name, inputs, close):
    def f(q, k, v):
        return F.scaled_dot_product_attention(q, k, v, is_causal=True)

    inputs = [x.requires_grad_() for x in inputs]
    weighting = torch.randn_like(inputs[0])
    want = torch.autograd.grad(f(*inputs), inputs, weighting)
    for forced in (name, f"{name}_backward"):
        torch.compiler.reset()
        reports = []
        options = {"force_fallback": forced, "report": reports.append}
        result = torch.compile(f, backend="ferrite", options=options)(*inputs)
        got = torch.autograd.grad(result, inputs, weighting)
        torch.testing.assert_close(got, want, **close)
        assert [f.operator for r in reports for f in r.fallbacks] == [f"aten.{forced}"]


def test_either_pass_may_stay_with_pytorch():
    name = "_scaled_dot_product_flash_attention_for_cpu"
    check_with_one_pass_left_to_pytorch(name, torch.randn(3, 1, 2, 40, 16), CLOSE)


@pytest.mark.parametrize("name", ["flash", "efficient", "cudnn"])
def test_either_pass_may_stay_with_a_cuda_kernel(cuda, name):
    inputs = torch.randn(3, 2, 2, 72, 64, device=cuda, dtype=torch.bfloat16)
    with sdpa_kernel(getattr(SDPBackend, f"{name.upper()}_ATTENTION")):
        operator = f"_scaled_dot_product_{name}_attention"
        check_with_one_pass_left_to_pytorch(operator, inputs, NEAR)
