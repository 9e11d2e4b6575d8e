"""PyTorch's caches, and `aot_compile`."""

import subprocess
import sys

import ferrite
import pytest
import torch
import torch.nn.functional as F
from torch._dynamo.utils import counters


@pytest.fixture
def anew():
    """Calls a function as a new process would, and says if its graph was cached."""

    def call(function, *inputs, dynamic=False, **options):
        torch.compiler.reset()
        counters.clear()
        how = {"options": options} if options else {}
        result = torch.compile(function, backend="ferrite", dynamic=dynamic, **how)(
            *inputs
        )
        return result, counters["aot_autograd"]["autograd_cache_hit"] > 0

    return call


def mixed(x, w):
    y = F.scaled_dot_product_attention(x, x, x) @ w + torch.tensor(
        [1.0, 2.0, 3.0], device=x.device
    )
    return y.lgamma()[..., 1:].exp(), x.mT


def test_a_second_start_traces_nothing(anew, device):
    reports = []
    for is_warm in False, True:
        inputs = torch.rand(2, 2, 5, 8, device=device), torch.rand(8, 3, device=device)
        got, was_cached = anew(mixed, *inputs, report=reports.append)
        # A GPU's lgamma is less accurate.
        tolerance = {"rtol": 1e-4, "atol": 1e-5} if device == "cuda" else {}
        torch.testing.assert_close(got, mixed(*inputs), **tolerance)
        assert was_cached == is_warm
    assert reports[0].fallbacks
    assert reports == [reports[0]] * 2


def test_symbolic_sizes_keep_their_guards(anew):
    def function(x):
        return x.view(-1, 2).sum(1) if x.shape[0] % 2 == 0 else x.cumsum(0)

    for size, is_warm in (4, False), (10, True), (7, False), (9, True):
        x = torch.arange(size)
        got, was_cached = anew(function, x, dynamic=True)
        assert (got.tolist(), was_cached) == (function(x).tolist(), is_warm)


def test_a_float_that_the_trace_fixes_is_not_taken_from_another_call(anew):
    def function(x, scale):
        return F.layer_norm(x * scale, (9,), eps=scale / 4)

    x = torch.randn(4, 9)
    for scale in 0.5, 1.5, 0.5:
        got, _ = anew(function, x, scale, dynamic=True)
        torch.testing.assert_close(got, function(x, scale))
    fast = torch.compile(function, backend="ferrite")
    for scale in 0.25, 2.5, 3.5, 4.5:
        torch.testing.assert_close(fast(x, scale), function(x, scale))


def test_a_float_that_stays_symbolic_shares_an_entry(anew):
    def function(x, scale):
        return x * scale

    x = torch.ones(3)
    for scale, is_warm in (0.5, False), (1.5, True):
        got, was_cached = anew(function, x, scale, dynamic=True)
        assert (got.tolist(), was_cached) == ([scale] * 3, is_warm)


def test_other_options_and_tags_have_other_entries(anew):
    def function(x):
        return x.lgamma() + 1

    x = torch.ones(3)
    assert not anew(function, x)[1]
    assert not anew(function, x, force_fallback="add")[1]
    assert not anew(function, x, fallback=False)[1]
    with torch.compiler.config.patch(cache_key_tag="mine"):
        assert not anew(function, x)[1]
    assert anew(function, x)[1]


def test_pytorchs_modes_have_entries_of_their_own(anew):
    def function(x):
        return x @ x, torch.ones(2)

    def types():
        return [
            y.dtype for y in anew(function, torch.ones(2, 2, dtype=torch.float32))[0]
        ]

    for dtype in torch.bfloat16, torch.float16:
        with torch.autocast("cpu", dtype):
            assert types() == [dtype, torch.float32]
    assert types() == [torch.float32] * 2
    torch.set_default_dtype(torch.float64)
    try:
        assert types() == [torch.float32, torch.float64]
    finally:
        torch.set_default_dtype(torch.float32)


def test_a_refusal_is_repeated(anew):
    for _ in range(2):
        with pytest.raises(ferrite.Unsupported, match="inv_ex"):
            anew(lambda x: x.inverse() + 1, torch.eye(2), fallback=False)


def update(a, b):
    a.add_(1)
    return b * 2


def test_a_cached_update_notices_inputs_that_overlap(anew):
    anew(update, torch.zeros(4), torch.zeros(4))
    assert anew(update, torch.zeros(4), torch.zeros(4))[1]
    x = torch.zeros(6)
    fast = torch.compile(update, backend="ferrite", dynamic=False)
    assert fast(x[:4], x[2:]).tolist() == [2, 2, 0, 0]
    x = torch.zeros(6)
    got, was_cached = anew(update, x[:4], x[1:5])
    assert (got.tolist(), was_cached) == ([2, 2, 2, 0], False)


def test_as_strided_is_traced_for_each_offset(anew):
    def function(x):
        return x.as_strided((2,), (1,), 3) * 2

    for start in 0, 2:
        assert anew(function, torch.arange(9)[start : start + 5])[0].tolist() == [6, 8]


def test_an_operator_of_the_users_is_traced_again(anew):
    for factor in 2, 3:
        with torch.library._scoped_library("mine", "FRAGMENT") as library:
            library.define("scale(Tensor x) -> Tensor")
            library.impl(
                "scale", lambda x, k=factor: x * k, "CompositeImplicitAutograd"
            )
            assert anew(lambda x: torch.ops.mine.scale(x), torch.ones(()))[0] == factor


def test_a_graph_that_turns_gradients_on_has_them(anew):
    def function(x):
        with torch.enable_grad():
            return (x * x).sum()

    for _ in range(2):
        x = torch.ones(2, requires_grad=True)
        with torch.no_grad():
            y, _ = anew(function, x)
        assert torch.autograd.grad(y, x)[0].tolist() == [2, 2]


def test_artifacts_fill_another_cache(anew, tmp_path, monkeypatch):
    inputs = torch.rand(2, 2, 5, 8), torch.rand(8, 3)
    anew(mixed, *inputs)
    artifacts, _ = torch.compiler.save_cache_artifacts()
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    torch.compiler.load_cache_artifacts(artifacts)
    assert anew(mixed, *inputs)[1]


def ahead_of_time(function, *inputs):
    with torch._dynamo.config.patch(enable_aot_compile=True):
        fast = torch.compile(function, backend="ferrite", fullgraph=True)
        return fast.aot_compile((inputs, {}))


def test_a_function_is_compiled_ahead_of_time_with_its_gradient(tmp_path):
    x = torch.ones(3, requires_grad=True)
    ahead_of_time(lambda x: (x * x + x).sum(), x).save_compiled_function(tmp_path / "f")
    code = """if True:
        import sys, torch
        f = torch.compiler.load_compiled_function(open(sys.argv[1], "rb"))
        x = torch.tensor([1.0, 2.0, 3.0], requires_grad=True)
        print(f(x).item(), *torch.autograd.grad(f(x), x)[0].tolist())
    """
    shown = subprocess.check_output(
        [sys.executable, "-c", code, tmp_path / "f"], text=True
    )
    assert shown == "20.0 3.0 5.0 7.0\n"


def test_an_update_ahead_of_time_refuses_inputs_that_overlap():
    fast, x = ahead_of_time(update, torch.zeros(4), torch.zeros(4)), torch.zeros(8)
    assert fast(x[:4], x[4:]).tolist() == [0] * 4
    with pytest.raises(ferrite.Unsupported, match="overlaps another"):
        fast(x[:4], x[2:6])
    assert x.tolist() == [1] * 4 + [0] * 4
    with pytest.raises(Exception, match="storage"):
        ahead_of_time(update, x[:4], x[2:6])
