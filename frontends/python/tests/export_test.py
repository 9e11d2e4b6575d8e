"""ferrite.export."""

import ferrite
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.export import Dim


class Lambda(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, v0):
        return self.function(v0)


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(50, 16)
        self.norm = nn.LayerNorm(16)
        self.register_buffer("shift", torch.randn(16).bfloat16(), persistent=False)
        self.plain = torch.randn(400, 16).t()

    def forward(self, tokens, mask, scale=2.0):
        x = self.norm(self.table(tokens) + self.shift) * self.plain[:, 7] * scale
        x.masked_fill_(~mask[..., None], 0)
        return {"states": x, "nothing": None, "mean": x.flatten(0, 1).mean(0)}


def encoder_inputs(batch, length):
    return torch.randint(50, (batch, length)), torch.rand(batch, length) < 0.7


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a model.firb"


def test_keeps_names_sizes_and_weights(tmp_path):
    model, path = Encoder(), tmp_path / "model.fir"
    axes = {0: Dim("batch"), 1: Dim("length", max=64)}
    inputs = (*encoder_inputs(3, 5), 3.0)
    ferrite.export(model, inputs, path, dynamic_shapes=(axes, axes, None))
    header = "graph Encoder(tokens: i64[batch, length], mask: bool[batch, length]) {"
    assert header in path.read_text()

    program = ferrite.load(path)
    for shape in [(1, 1), (4, 64)]:
        tokens, mask = encoder_inputs(*shape)
        want = model(tokens, mask, 3.0)
        got = program(mask=mask, tokens=tokens)
        torch.testing.assert_close(got, (want["states"], want["mean"]))
    with pytest.raises(ValueError, match="exported for length <= 64"):
        program(*encoder_inputs(1, 65))


def test_layers_with_inputs_by_name(path):
    layers = nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.Flatten(), nn.Linear(36, 3)
    model, x = nn.Sequential(*layers).eval(), torch.randn(2, 2, 5, 5)
    ferrite.export(model, {"input": x}, path)
    torch.testing.assert_close(ferrite.load(path)(input=x), (model(x),))


def test_exported_program_keeps_its_guards(path):
    model = Lambda(lambda x: x + 1 if x.shape[0] % 3 == 1 else x - 1)
    shapes = ({0: Dim.DYNAMIC},)
    exported = torch.export.export(model, (torch.ones(4),), dynamic_shapes=shapes)
    ferrite.export(exported, None, path)
    program = ferrite.load(path)
    torch.testing.assert_close(program(torch.ones(7)), (torch.full((7,), 2.0),))
    with pytest.raises(ValueError, match="exported for"):
        program(torch.ones(6))


def test_derived_size(path):
    model, shapes = Lambda(lambda x: x.view(2, -1).sum(0)), ({0: 2 * Dim("half")},)
    ferrite.export(model, (torch.ones(8),), path, dynamic_shapes=shapes)
    x = torch.randn(10)
    torch.testing.assert_close(ferrite.load(path)(x), (model(x),))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Lambda(lambda x: x.erfinv() + torch.linalg.inv(x)), "erfinv.*inv_ex"),
        (nn.BatchNorm1d(2), "is it in training mode"),
        (nn.Dropout(), r"if that is dropout, call eval\(\)"),
        (Lambda(lambda x: (x, 3)), "the result 3"),
    ],
)
def test_refusals(path, model, message):
    with pytest.raises(ferrite.Unsupported, match=message):
        ferrite.export(model, (torch.eye(2),), path)
    assert not path.exists()


def test_bad_arguments(path):
    x = torch.ones(2)
    with pytest.raises(ValueError, match="must end in"):
        ferrite.export(nn.ReLU(), (x,), path.with_suffix(".pt"))
    with pytest.raises(TypeError, match="example inputs are a tuple"):
        ferrite.export(nn.ReLU(), x, path)
    with pytest.raises(ferrite.Error, match="cannot write"):
        ferrite.export(nn.ReLU(), (x,), path / "absent" / "m.firb")


def test_program_from_a_file(path):
    def reloaded(function):
        shapes, file = ({0: Dim.DYNAMIC},), path.with_suffix(".pt2")
        exported = torch.export.export(
            Lambda(function), (torch.ones(4),), dynamic_shapes=shapes
        )
        torch.export.save(exported, file)
        return torch.export.load(file)

    ferrite.export(reloaded(torch.neg), None, path)
    torch.testing.assert_close(ferrite.load(path)(torch.ones(3)), (-torch.ones(3),))
    with pytest.raises(ferrite.Unsupported, match="cannot read the guards"):
        ferrite.export(reloaded(lambda x: -x if x.shape[0] % 3 else x), None, path)


def exported(path, function, dim, traced=False):
    model, inputs, shapes = Lambda(function), (torch.randn(4, 3),), ({0: dim},)
    if traced:
        model = torch.export.export(model, inputs, dynamic_shapes=shapes)
    ferrite.export(model, inputs, path, dynamic_shapes=None if traced else shapes)
    return ferrite.load(path)


@pytest.mark.parametrize(
    ("function", "size"),
    [
        (lambda x: x.squeeze(), 1),
        (lambda x: x[None].squeeze((0, 1)), 1),
        (lambda x: x + 1 if x.shape[0] == 1 else -x, 1),
        (lambda x: x - x.mean(0) if x.shape[0] > 1 else x, 1),
        (lambda x: x * torch.tensor(2 if x.shape[0] > 1 else 3), 1),
        (lambda x: -x if x.shape[0] == 1 and x.numel() < 4 else x + 1, 1),
        (lambda x: x.sum(0) if x.numel() else x.new_ones(3), 0),
        (lambda x: F.pad(x.t(), (1, 1), "reflect"), 1),
        (lambda x: F.batch_norm(x, None, None, training=True), 1),
    ],
)
def test_a_small_size_that_was_not_traced_is_refused(path, function, size):
    program, x = exported(path, function, Dim("n")), torch.randn(2, 3)
    torch.testing.assert_close(program(x), (function(x),))
    with pytest.raises(ValueError, match="exported for"):
        program(x[:size])


@pytest.mark.parametrize("dim", [Dim("n"), Dim.AUTO], ids=["named", "auto"])
def test_other_graphs_take_a_size_of_one(path, dim):
    def f(x):
        lines, size = x.t()[None], [x.shape[0]]
        same = F.interpolate(lines, size, mode="linear", align_corners=True)
        is_causal = x.shape[0] > 1 and x.ndim > 2  # The size is asked about in vain.
        return same.squeeze(0) + F.interpolate(lines, size)[0] + is_causal

    program = exported(path, f, dim)
    for x in torch.randn(6, 3).split([1, 5]):
        torch.testing.assert_close(program(x), (f(x),))


@pytest.mark.parametrize(
    ("dim", "traced"),
    [(Dim("n", min=2), False), (Dim.DYNAMIC(min=2), False), (Dim.AUTO, True)],
)
def test_a_least_size_is_enforced(path, dim, traced):
    with pytest.raises(ValueError, match=r"exported for \w+ >= 2"):
        exported(path, torch.neg, dim, traced)(torch.ones(1, 3))
