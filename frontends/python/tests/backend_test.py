"""What a user meets in the first hour."""

import copy
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import ferrite
import pytest
import torch
import torch.nn.functional as F


def scaled(x):
    return x * 2 + 1


@pytest.mark.parametrize("mode", ["reduce-overhead", "max-autotune"])
def test_modes_are_accepted(mode):
    x = torch.randn(7)
    assert torch.equal(
        torch.compile(scaled, backend="ferrite", mode=mode)(x), scaled(x)
    )


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"mode": "fastest"}, "unknown mode 'fastest'"),
        (
            {"options": {"fallbacks": 0}},
            "unknown option 'fallbacks'.* fallback, report",
        ),
        ({"options": {"fallback": "no"}}, "'fallback' is True or False"),
        ({"options": {"report": []}}, "'report' is a function"),
    ],
)
def test_bad_settings_are_named(how, message):
    with pytest.raises(RuntimeError, match=message):
        torch.compile(scaled, backend="ferrite", **how)(torch.ones(7))


def test_gradients(compiled, device):
    layers = torch.nn.Linear(12, 16), torch.nn.LayerNorm(16), torch.nn.GELU()
    ours = torch.nn.Sequential(torch.nn.Embedding(9, 12), *layers).to(device)
    theirs = copy.deepcopy(ours)
    subject = compiled(lambda ids: F.cross_entropy(ours(ids), ids))
    for batch in (5, 11):
        ids = torch.randint(9, (batch,), device=device)
        subject.fast(ids).backward()
        F.cross_entropy(theirs(ids), ids).backward()
    for got, want in zip(ours.parameters(), theirs.parameters(), strict=True):
        torch.testing.assert_close(got.grad, want.grad)
    assert [report.kind for report in subject.reports] == ["forward", "backward"] * 2


def test_a_broadcast_gradient(compiled):
    x = torch.randn(4, 5, requires_grad=True)
    compiled(torch.sin).fast(x).sum().backward()
    torch.testing.assert_close(x.grad, x.detach().cos())


def test_autocast(compiled, device):
    layer = torch.nn.Linear(8, 8, device=device)
    subject = compiled(lambda x: layer(x).relu().float().sum(0), fallback=True)
    with torch.no_grad(), torch.autocast(device, torch.bfloat16):
        subject.check(torch.randn(4, 8, device=device))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_views_at_odd_offsets(compiled, device, dtype):
    store = torch.randn(1100, device=device, dtype=dtype)
    subject = compiled(lambda x: x.relu())
    for offset in (0, 1, 3):
        subject.check(store[offset : offset + 1024].view(4, 256))
    assert len(subject.reports) == 1


def test_weights_at_an_odd_byte_address(compiled):
    # As in a checkpoint that is mapped from a file.
    weights = torch.frombuffer(bytearray(1 + 4 * 40), dtype=torch.float32, offset=1)
    weights.copy_(torch.randn(40))
    subject = compiled(lambda w, ids: (w * w[3], w[ids], w[::3].sum()))
    subject.check(weights, torch.randint(40, (19,)))


def test_outputs_have_eagers_strides(compiled, device):
    def layouts(image, gapped):
        return image + 1, image.contiguous(), gapped.select_scatter(gapped[1], 0, 0)

    image = torch.randn(2, 3, 4, 5, device=device).to(memory_format=torch.channels_last)
    compiled(layouts).check(image, torch.randn(3, 8, device=device)[:, ::2])


def test_in_place_updates(compiled, device):
    def swap(a, b):
        old = a.clone()
        a.copy_(b)
        b[1:].add_(old[:-1])
        return a

    ours = torch.randn(2, 9, device=device)
    theirs = ours.clone()
    result = compiled(swap).fast(*(row.detach() for row in ours))
    swap(*theirs)
    assert torch.equal(ours, theirs)
    assert result.data_ptr() == ours.data_ptr()


def test_empty_tensors(compiled, device):
    subject = compiled(lambda x: (x + 1, x.sum(0), x.softmax(1)))
    subject.check(torch.empty(0, 3, device=device))


def test_a_bad_index_is_reported(compiled):
    subject = compiled(F.embedding)
    with pytest.raises(IndexError):
        subject.fast(torch.tensor([1, 4]), torch.ones(4, 3))
    subject.check(torch.tensor([1, 3]), torch.ones(4, 3))


def test_only_the_compiled_tier_needs_a_compiler(monkeypatch, tmp_path):
    monkeypatch.setenv("FERRITE_CXX", str(tmp_path / "no-such-compiler"))
    x = torch.ones(7)
    fast = torch.compile(scaled, backend="ferrite", options={"tier": "auto"})
    torch.testing.assert_close(fast(x), scaled(x))
    with pytest.raises(RuntimeError, match="no-such-compiler") as caught:
        torch.compile(scaled, backend="ferrite", options={"tier": "compiled"})(x)
    assert isinstance(caught.value.inner_exception, ferrite.Error)


def test_regions_show_in_a_profile():
    function, x = torch.compile(lambda x: x.sin() + 1, backend="ferrite"), torch.ones(3)
    function(x)
    with torch.profiler.profile() as profile:
        function(x)
    assert "ferrite::sin,add" in [event.name for event in profile.events()]


def test_many_threads_share_one_program(compiled):
    subject = compiled(lambda x: x - x.mean())
    inputs = list(torch.randn(16, 200_000))
    subject.check(inputs[0])
    with ThreadPoolExecutor(4) as pool:
        for x, got in zip(inputs, pool.map(subject.fast, inputs), strict=True):
            torch.testing.assert_close(got, subject.eager(x))


def test_kernels_run_on_pytorchs_threads(compiled):
    def thread_ids():
        return set(os.listdir("/proc/self/task"))

    subject, x = compiled(torch.exp), torch.randn(1 << 21)
    subject.check(x)
    results = []

    def call_on_a_new_thread():
        # A thread gets its own OpenMP team, when it first needs one.
        torch.set_num_threads(1)
        alone = thread_ids()
        subject.fast(x)
        results.append(len(thread_ids() - alone))
        torch.set_num_threads(3)
        x.exp()
        team = thread_ids()
        subject.fast(x)
        results.append(len(thread_ids() - team))

    threads = torch.get_num_threads()
    try:
        caller = threading.Thread(target=call_on_a_new_thread)
        caller.start()
        caller.join()
    finally:
        torch.set_num_threads(threads)
    assert results == [0, 0]


def test_host_scalars_beside_cuda_tensors(compiled, cuda):
    subject = compiled(lambda x, s, v: (x * s + (s + 1) - v[1], s * 2))
    for s in (0.5, -3.0):
        subject.check(torch.randn(9, device=cuda), torch.tensor(s), torch.randn(3))


def test_the_current_cuda_stream_is_used(compiled, cuda):
    subject, x = compiled(lambda x: x - x.mean()), torch.zeros(1 << 22, device=cuda)
    subject.check(x)
    torch.cuda.synchronize()
    # A capture records only what goes to its stream and comes from its allocator.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = subject.fast(x)
    x.normal_()
    graph.replay()
    torch.testing.assert_close(result, subject.eager(x))


def test_tuning_is_saved_and_used(tmp_path, device):
    def f(x):
        return x.softmax(-1)

    x, path = torch.randn(50, 300, device=device), tmp_path / "f.tuning"
    for seconds in (3, 0):
        torch.compiler.reset()
        options = {"tuning": path, "tune_seconds": seconds}
        got = torch.compile(f, backend="ferrite", options=options)(x)
        torch.testing.assert_close(got, f(x))
        assert path.read_text().endswith("# softmax\nend\n")


def test_tuning_gives_way_when_random_indices_are_out_of_range(compiled):
    subject = compiled(lambda x, p: x[(p * 9).long() + 100 * (p > 1)] * 2)
    subject.fast = torch.compile(subject.eager, backend="ferrite", mode="max-autotune")
    subject.check(torch.randn(10, 4), torch.rand(500))


def test_a_gpu_that_is_too_old_is_left_to_pytorch(compiled, cuda, monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device=None: (7, 5))
    f = compiled(lambda x, y: (x.t().sin(), y.cos()), fallback=True)
    f.check(torch.randn(3, 4, device=cuda), torch.randn(5))
    assert f.fallbacks == ["aten.sin"]
    assert [str(region.device) for region in f.regions] == ["cpu"]
