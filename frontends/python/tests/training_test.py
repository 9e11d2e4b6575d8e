"""Whole training runs, with nothing left to PyTorch."""

import copy

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

WORDS, WIDTH, LENGTH = 23, 32, 16


class Transformer(nn.Module):
    def __init__(self, dropout=0.0):
        super().__init__()
        self.words = nn.Embedding(WORDS, WIDTH)
        self.places = nn.Parameter(torch.randn(LENGTH, WIDTH))
        layer = nn.TransformerEncoderLayer(
            WIDTH, 2, 2 * WIDTH, dropout, "gelu", batch_first=True, norm_first=True
        )
        self.layers = nn.ModuleList(copy.deepcopy(layer) for _ in range(2))
        self.head = nn.Linear(WIDTH, WORDS)
        self.register_buffer(
            "mask", nn.Transformer.generate_square_subsequent_mask(LENGTH)
        )

    def forward(self, text):
        x = self.words(text[:, :-1]) + self.places
        for layer in self.layers:
            x = layer(x, self.mask, is_causal=True)
        return F.cross_entropy(self.head(x).flatten(0, 1), text[:, 1:].flatten())


def batches(count, device):
    """Walks that take steps of 1 or 2, so the loss can fall to about log(2)."""
    steps = torch.randint(1, 3, (count, 8, LENGTH + 1))
    starts = torch.randint(WORDS, (count, 8, 1))
    return ((starts + steps.cumsum(2)) % WORDS).to(device)


def train(model, optimizer, step, data):
    losses = []
    for batch in data:
        optimizer.zero_grad()
        loss = model(batch)
        loss.backward()
        step()
        losses.append(loss.detach())
    return torch.stack(losses)


def compile_step(optimizer, reports):
    options = {"fallback": False, "report": reports.append}
    return torch.compile(optimizer.step, backend="ferrite", options=options)


def test_a_transformer_learns_as_in_eager(compiled, device):
    ours = Transformer().to(device)
    theirs, data = copy.deepcopy(ours), batches(200, device)
    a, b = (torch.optim.AdamW(m.parameters(), 3e-3) for m in (ours, theirs))
    subject, steps = compiled(ours), []
    got = train(subject.fast, a, compile_step(a, steps), data)
    want = train(theirs, b, b.step, data)
    torch.testing.assert_close(got, want, rtol=0.01, atol=0)
    assert got[-1] < got[0] / 3
    assert [report.kind for report in subject.reports] == ["forward", "backward"]
    assert len(steps) == 1


def test_autocast_with_dropout_repeats_under_a_seed(compiled, device):
    model, (batch,) = Transformer(dropout=0.1).to(device), batches(1, device)
    del model.layers[1]
    subject = compiled(model)

    def gradient(function, seed):
        torch.manual_seed(seed)
        with torch.autocast(device, torch.bfloat16):
            loss = function(batch)
        parts = torch.autograd.grad(loss, list(model.parameters()))
        return torch.cat([part.flatten() for part in parts])

    assert torch.equal(gradient(subject.fast, 1), gradient(subject.fast, 1))
    assert not torch.equal(gradient(subject.fast, 1), gradient(subject.fast, 2))
    got, want = (
        sum(gradient(function, seed) for seed in range(100))
        for function in (subject.fast, model)
    )
    assert (got - want).norm() < 0.1 * want.norm()


@pytest.mark.parametrize("recomputed", [False, True])
def test_the_gradient_of_dropout_has_its_mask(compiled, device, recomputed):
    def dropped(x):
        return F.dropout(x.exp(), 0.3).square()

    def f(x):
        return checkpoint(dropped, x, use_reentrant=False) if recomputed else dropped(x)

    x = torch.randn(300, 300, device=device, requires_grad=True)
    subject = compiled(f)
    first, second = subject.fast(x), subject.fast(x)
    for share, expected in [(first == 0, 0.3), ((first == 0) & (second == 0), 0.09)]:
        assert abs(share.float().mean() - expected) < 0.01
    torch.testing.assert_close(first, (x.exp() / 0.7).square() * (first != 0))
    torch.testing.assert_close(torch.autograd.grad(first.sum(), x)[0], 2 * first)


def test_equal_draws_stay_apart(compiled, device):
    def f(x):
        return [(x * torch.randn_like(x), x * torch.randint_like(x, 99)) for _ in "ab"]

    x = torch.ones(50, device=device, requires_grad=True)
    first, second = compiled(f).fast(x)
    assert not any(map(torch.equal, first, second))
    total = sum(first) + sum(second)
    torch.testing.assert_close(torch.autograd.grad(total.sum(), x)[0], total)


def test_a_convolutional_network_learns_as_in_eager(compiled, device):
    ours = nn.Sequential(
        nn.Conv2d(3, 8, 3, padding=1, bias=False),
        nn.BatchNorm2d(8),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(2),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(8, 4),
    ).to(device)
    theirs, data = copy.deepcopy(ours), torch.randn(5, 6, 3, 10, 10, device=device)
    a, b = (
        torch.optim.SGD(m.parameters(), 0.1, 0.9, weight_decay=0.01, foreach=True)
        for m in (ours, theirs)
    )
    subject = compiled(lambda x: ours(x).square().mean())
    train(subject.fast, a, compile_step(a, []), data)
    train(lambda x: theirs(x).square().mean(), b, b.step, data)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
