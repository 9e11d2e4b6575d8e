"""What a training graph saves, and where its backward pass is cut."""

import pytest
import torch
import torch.nn.functional as F
from ferrite._torch import chunked_loss, peak_memory


def saved_by(function, *inputs):
    """The types and sizes of the saved tensors that are no inputs."""
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(saved.append, lambda _: None):
        function(*inputs)
    given = {x.untyped_storage().data_ptr() for x in inputs}
    own = (x for x in saved if x.untyped_storage().data_ptr() not in given)
    return sorted(((x.numel(), x.dtype) for x in own), key=lambda pair: -pair[0])


def leaves(*shapes, **how):
    return [(torch.randn(shape, **how) / 4).requires_grad_() for shape in shapes]


def test_cross_entropy_saves_only_its_narrow_logits(compiled, device):
    def loss(x, w, labels):
        return F.cross_entropy((x @ w).float(), labels)

    x, w = leaves((24, 16), (16, 301), dtype=torch.bfloat16, device=device)
    labels = torch.randint(301, (24,), device=device)
    step = compiled(loss)
    step.check_gradients(x, w, labels, atol=2e-2, rtol=2e-2)
    largest, second, *_ = saved_by(step.fast, x, w, labels)
    assert largest == (24 * 301, torch.bfloat16)
    assert second[0] <= 24


def test_log_softmax_keeps_its_edge_cases_in_training(compiled, device):
    x = torch.tensor([[1e4, 1e4 - 1], [-torch.inf, 0], [-torch.inf, -torch.inf]])
    step = compiled(lambda x: x.log_softmax(1))
    step.check_gradients(x.to(device), equal_nan=True)
    step.check_gradients(torch.zeros(3, 0, device=device))


def test_a_pooled_batch_norm_saves_its_input_and_narrow_positions(compiled, device):
    def f(x, mean, variance):
        return F.max_pool2d(F.batch_norm(x, mean, variance, training=True).relu(), 2)

    (x,) = leaves((2, 3, 10, 10), device=device)
    statistics = torch.zeros(3, device=device), torch.ones(3, device=device)
    step = compiled(lambda x: f(x, *statistics))
    step.check_gradients(x, atol=1e-4, rtol=1e-4)
    largest, second, *_ = saved_by(step.fast, x)
    assert largest == (2 * 3 * 5 * 5, torch.int16)
    assert second[0] == 3


def test_pointwise_work_is_repeated(compiled, device):
    def f(x, w):
        h = x @ w
        return F.silu(h).tanh() * F.gelu(h).exp()

    x, w = leaves((24, 16), (16, 40), device=device)
    step = compiled(f)
    step.check_gradients(x, w, atol=1e-4, rtol=1e-4)
    assert saved_by(step.fast, x, w) == [(24 * 40, torch.float32)]


def test_a_residual_stream_is_not_summed_again(compiled):
    def f(x, w):
        for _ in range(6):
            x = x + (x.sin().bfloat16() @ w).float()
        return x

    (x,), (w,) = leaves((24, 16)), leaves((16, 16), dtype=torch.bfloat16)
    saved = saved_by(compiled(f).fast, x, w)
    assert saved.count((24 * 16, torch.float32)) == 5


def test_nothing_is_repeated_from_an_input_that_changes(compiled, device):
    def f(x, state):
        y = x * state[1:].exp()
        state.add_(1)
        return y.sin()

    (x,), state = leaves((5,), device=device), torch.randn(6, device=device)
    want = torch.autograd.grad(f(x, state.clone()).sum(), x)
    torch.testing.assert_close(
        torch.autograd.grad(compiled(f).fast(x, state).sum(), x), want
    )


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_backward_pass_is_cut_to_free_what_was_saved(
    compiled, device, dynamic, monkeypatch
):
    def f(x, *weights):
        for w in weights:
            x = x + F.layer_norm(F.gelu(x @ w), (32,))
        return x

    inputs = leaves((48, 32), *[(32, 32)] * 8, device=device)
    counts = []
    for slack in (peak_memory.SLACK_BYTES, 0):
        monkeypatch.setattr(peak_memory, "SLACK_BYTES", slack)
        torch.compiler.reset()
        step = compiled(f, dynamic=dynamic)
        step.check_gradients(*inputs, atol=1e-3, rtol=1e-3)
        counts.append(len(step.reports[-1].regions))
    assert counts[0] == 1
    assert 1 < counts[1] < 8


def test_each_region_makes_its_own_mask(compiled, monkeypatch):
    def f(x, documents, *weights):
        seen = documents[:, None] == documents
        for w in weights:
            h = (x @ w)[None, None]
            x = x + F.scaled_dot_product_attention(h, h, h, seen)[0, 0]
        return x

    monkeypatch.setattr(peak_memory, "SLACK_BYTES", 0)
    x, *weights = leaves((200, 16), *[(16, 16)] * 6)
    step = compiled(f)
    step.check_gradients(x, torch.arange(200) // 70, *weights, atol=1e-3, rtol=1e-3)
    assert len(step.reports[-1].regions) > 1
    assert all("200, 200" not in r.text.partition("{")[0] for r in step.regions)


@pytest.mark.parametrize(
    "loss",
    [
        lambda x, w, b, y: F.cross_entropy(F.linear(x, w, b).view(-1, 301), y.view(-1)),
        lambda x, w, b, y: (
            F.cross_entropy(
                (x @ w.T).float().flatten(0, 1),
                y.flatten(),
                ignore_index=-100,
                reduction="sum",
            )
            + b.sum()
        ),
    ],
)
def test_large_logits_are_never_whole(compiled, device, monkeypatch, loss):
    monkeypatch.setattr(chunked_loss, "LEAST_BYTES", 0)
    inputs = leaves((3, 35, 8), (301, 8), (301,), device=device)
    labels = torch.randint(301, (3, 35), device=device)
    labels[0, :20] = -100
    step = compiled(loss)
    step.check_gradients(*inputs, labels, atol=1e-4, rtol=1e-4)
    assert [count for count, _ in saved_by(step.fast, *inputs, labels)[:2]] == [
        301 * 8,
        105 * 8,
    ]
    with torch.no_grad():
        step.check(*inputs, labels)
    assert all("105, 301" not in region.text for region in step.regions)


def test_logits_that_are_returned_stay_whole(compiled, monkeypatch):
    def f(x, w, labels):
        logits = F.linear(x, w)
        return F.cross_entropy(logits, labels), logits

    monkeypatch.setattr(chunked_loss, "LEAST_BYTES", 0)
    compiled(f).check_gradients(*leaves((99, 8), (31, 8)), torch.randint(31, (99,)))
