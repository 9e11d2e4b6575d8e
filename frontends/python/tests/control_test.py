"""Branches, loops, and shapes that depend on data."""

import ferrite
import pytest
import torch
from torch import nn
from torch._higher_order_ops import scan, while_loop
from torch._higher_order_ops.map import map as torch_map


def branch(x, w):
    return torch.cond(x.sum() > 0, lambda x: (x @ w).sin(), lambda x: x * 2, (x,)) + 1


def branch_of_shapes(x, w):
    return torch.cond(x.sum() > 0, lambda: torch.cat([x, w]), lambda: x[:1] * 2) + 1


def branch_on_size(x, w):
    return torch.cond(x.shape[0] > 3, lambda: x @ w, lambda: x.cos())


def loop(x, w):
    step = lambda i, y: (i + 1, (y @ w).tanh())  # noqa: E731
    start = x.new_zeros((), dtype=torch.int64)
    return while_loop(lambda i, y: i < 3, step, (start, x))[1]


def loop_of_integers(x, w):
    return while_loop(lambda i, y: i < 2, lambda i, y: (i + 1, y + w[i]), (-2, x))[1]


def recurrence(x, w):
    def step(h, row):
        new = torch.cond(row.sum() > 0, lambda: (h @ w + row).tanh(), lambda: h / 2)
        return new, new * 2

    return scan(step, w[0].clone(), x)


def mapped(x, w):
    return torch_map(lambda row, w: (row @ w).relu(), x, w)


@torch.compiler.nested_compile_region
def block(x, w):
    return (x @ w.t()).tanh() + x


def nested(x, w):
    return block(block(x, w), w * 2)


def selections(x, w):
    mask = x > 0
    filled = x.index_put((mask,), x[mask] * 2)
    return x[mask].exp(), x[mask[:, 0]] @ w, filled, x.nonzero(), x.round().unique()


def repeats(x, w):
    return x.repeat_interleave((x[:, 0].abs() * 2).long(), dim=0)


DIFFERENTIABLE = [branch, branch_on_size, loop, recurrence, mapped, nested]
ALL = [*DIFFERENTIABLE, branch_of_shapes, loop_of_integers, selections, repeats]


def samples(device):
    w = torch.randn(4, 4, device=device)
    return [(torch.randn(n, 4, device=device) + k, w) for n, k in ((5, 1), (3, -1))]


class Model(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x, w):
        return self.function(x, w)


@pytest.mark.parametrize("function", ALL)
def test_compiles(compiled, device, function):
    subject = compiled(function, dynamic=True)
    with torch.no_grad():
        for inputs in samples(device):
            subject.check(*inputs)
    assert len(subject.reports) == 1
    assert all(region.kernels for region in subject.regions)


@pytest.mark.parametrize("function", DIFFERENTIABLE)
def test_gradients(compiled, device, function):
    compiled(function).check_gradients(*samples(device)[0], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("function", ALL)
def test_exports(tmp_path, function):
    path, calls = tmp_path / "model.firb", samples("cpu")
    shapes = {"x": {0: torch.export.Dim.DYNAMIC}, "w": None}
    ferrite.export(Model(function), calls[0], path, dynamic_shapes=shapes)
    program = ferrite.load(path)
    for inputs in calls:
        want = function(*inputs)
        want = want if isinstance(want, tuple) else (want,)
        torch.testing.assert_close(tuple(program(*inputs)), want)


def test_an_exported_size_from_data_is_checked(tmp_path):
    def first(x, count):
        k = count.item()
        torch._check(k <= 3)
        return x[:k] * 2, x.topk(k).values

    x = torch.randn(5)
    ferrite.export(Model(first), (x, torch.tensor(2)), tmp_path / "model.firb")
    program = ferrite.load(tmp_path / "model.firb")
    for count in map(torch.tensor, (0, 3)):
        torch.testing.assert_close(tuple(program(x, count)), first(x, count))
    for count in map(torch.tensor, (-1, 4)):
        with pytest.raises((ValueError, IndexError), match="size"):
            program(x, count)


def test_a_body_that_ferrite_lacks_is_left_to_pytorch(compiled):
    def function(x):
        return torch.cond(x.sum() > 0, lambda: x.det() * x, lambda: x + 1) * 2

    subject = compiled(function, fallback=True)
    subject.check(torch.rand(3, 3))
    assert subject.fallbacks == ["cond"]


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (nn.LSTM, {"num_layers": 2, "bidirectional": True, "batch_first": True}),
        (nn.LSTM, {"proj_size": 3, "bias": False}),
        (nn.GRU, {}),
        (nn.RNN, {"nonlinearity": "relu"}),
    ],
)
def test_a_recurrent_layer_is_a_loop(compiled, device, monkeypatch, kind, options):
    monkeypatch.setattr(torch._dynamo.config, "allow_rnn", True)
    layer = kind(4, 8, **options).to(device)
    subject = compiled(layer)
    x = torch.randn(6, 7, 4, device=device)
    got, want = (f(x)[0] for f in (subject.fast, layer))
    torch.testing.assert_close(got, want, rtol=1e-4, atol=1e-4)
    gradients = [
        torch.autograd.grad(y.square().sum(), layer.parameters()) for y in (got, want)
    ]
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-4)
    assert all("for(" in region.text for region in subject.regions)


def test_an_exported_lstm_takes_any_length(tmp_path):
    layer = nn.LSTM(4, 8).requires_grad_(False)
    shapes = ({0: torch.export.Dim.DYNAMIC},)
    path = tmp_path / "lstm.firb"
    ferrite.export(layer, (torch.randn(5, 2, 4),), path, dynamic_shapes=shapes)
    y, (h, c) = layer(x := torch.randn(40, 2, 4))
    torch.testing.assert_close(tuple(ferrite.load(path)(x)), (y, h, c))
