"""Updates in place: under torch.compile, and in exported models."""

import copy

import ferrite
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn


def compiled(function, **options):
    reports = []
    options = {"report": reports.append, **options}
    return torch.compile(function, backend="ferrite", options=options), reports


def traffic(report, tmp_path):
    """The bytes that the only region moves."""
    (region,) = report.regions
    (tmp_path / "region.fir").write_text(region.text)
    lines = ferrite.load(tmp_path / "region.fir").explain().splitlines()
    return sum(int(x.split()[-2]) for x in lines if x.startswith("  reads "))


def copy_position(cache, x, at):
    cache.index_copy_(2, at, x)


def put_position(cache, x, at):
    cache[:, :, at] = x


def copy_slice(cache, x, at):
    cache[:, :, 7:8] = x


def copy_into_layer(cache, x, at):
    cache[1].index_copy_(1, at, x[0])
    cache[0, :, 9] = x[1, :, 0]


def add_at_position(cache, x, at):
    old = cache[:, :, at]
    cache[:, :, at] += x
    return old * cache[:, :, at]


def copy_through_view(cache, x, at):
    cache.view(6, -1, 8).transpose(0, 1)[at] = x.view(1, 6, 8)


@pytest.mark.parametrize(
    "update",
    [
        copy_position,
        put_position,
        copy_slice,
        copy_into_layer,
        add_at_position,
        copy_through_view,
    ],
)
def test_an_update_costs_what_it_writes(update, device, tmp_path):
    cache, x = (torch.randn(2, 3, length, 8, device=device) for length in (512, 1))
    at = torch.tensor([5], device=device)
    want = cache.clone()
    function, reports = compiled(update, fallback=False)
    torch.testing.assert_close(function(cache, x, at), update(want, x, at))
    assert torch.equal(cache, want)
    assert traffic(reports[0], tmp_path) < cache.nbytes / 10


def test_old_values_are_read_before_they_change(device):
    def swap(a, b):
        old = a.clone()
        a.copy_(b.flip(0))
        b.copy_(old + 1)
        return old, a * 2

    a, b = torch.randn(50, device=device), torch.randn(50, device=device)
    a2, b2 = a.clone(), b.clone()
    torch.testing.assert_close((compiled(swap)[0](a, b), a, b), (swap(a2, b2), a2, b2))


@pytest.mark.parametrize("forced", ["aten.cumsum", "aten.add", "aten.sin"])
def test_updates_around_pytorchs_operators(forced):
    def step(state, x):
        before = state.sin()
        state.add_(x)
        return before, state.cumsum(0) * before, state.clone()

    state, x = torch.randn(6), torch.randn(6)
    want = state.clone()
    results = compiled(step, force_fallback=forced)[0](state, x)
    torch.testing.assert_close((results, state), (step(want, x), want))
    assert all(y.data_ptr() != state.data_ptr() for y in results)


def test_a_view_of_another_type_is_read_before_its_input_changes():
    def f(x):
        halves = x.view(torch.int16)[1:] ^ 5
        x[1:, ::2] = -1
        return halves

    x = torch.randint(2**20, (3, 7), dtype=torch.int32)
    twin = x.clone()
    assert torch.equal(torch.compile(f, backend="ferrite")(x), f(twin))
    assert torch.equal(x, twin)


def test_inputs_with_gaps_or_interleaved_neighbours():
    def step(a, b):
        a.mul_(2)
        return a.sum() + b.sum()

    for views in (lambda x: (x[:, ::2], x[0]), lambda x: (x[1], x[::2])):
        x = torch.randn(3, 8)
        want = x.clone()
        torch._dynamo.reset()
        result = compiled(step)[0](*views(x))
        torch.testing.assert_close((result, x), (step(*views(want)), want))


def test_batch_norm_updates_its_statistics_within_the_region(device):
    model = nn.Sequential(nn.Linear(4, 6), nn.BatchNorm1d(6)).to(device)
    twin, x = copy.deepcopy(model), torch.randn(9, 4, device=device)
    function, reports = compiled(model)
    function(x).square().sum().backward()
    twin(x).square().sum().backward()
    torch.testing.assert_close(model.state_dict(), twin.state_dict())
    assert reports[0].regions[0].text.count("overwrites") == 3


class Memory(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(8, 8))
        self.register_buffer("cache", torch.zeros(1, 1, 40, 8))
        self.register_buffer("position", torch.tensor([2]))

    def forward(self, x):
        x = (x @ self.weight).view(1, 1, 1, 8)
        self.cache.index_copy_(2, self.position, x)
        seen = torch.arange(40) <= self.position[:, None]
        self.position += 1
        return F.scaled_dot_product_attention(x, self.cache, self.cache, seen)


@pytest.mark.parametrize("suffix", ["fir", "firb"])
def test_exported_buffers_are_state(suffix, tmp_path):
    model, path = Memory(), tmp_path / f"memory.{suffix}"
    ferrite.export(model, (torch.randn(8),), path)
    program = ferrite.load(path)
    state, xs = program.new_state(), torch.randn(4, 8)
    with torch.no_grad():
        want = [model(x) for x in xs]
    for _ in range(2):
        got = [program.step(state, x)[0] for x in xs]
        torch.testing.assert_close(got, want)
        np.testing.assert_allclose(state["b_cache"], model.cache, atol=1e-6)
        state.reset()

    y, cache, position = program(xs[0].numpy(), **state)
    np.testing.assert_allclose(y, want[0], atol=1e-5)
    assert (position, state["b_position"]) == ([3], [2])
    assert cache.any()
    assert not state["b_cache"].any()


def test_state_stays_on_a_gpu(cuda, tmp_path):
    model, xs = Memory(), torch.randn(4, 8)
    ferrite.export(model, (xs[0],), tmp_path / "memory.firb")
    program = ferrite.load(tmp_path / "memory.firb", device=cuda)
    state = program.new_state()
    for x in xs:
        torch.testing.assert_close(program.step(state, x)[0].cpu(), model(x))
    state.reset()
    assert state["b_position"].is_cuda
    assert state["b_position"].tolist() == [2]


def test_exported_arguments_that_change_are_state(tmp_path):
    class Total(nn.Module):
        def forward(self, total, x):
            return total.add_(x).sum()

    n = torch.export.Dim("n")
    example = torch.zeros(5), torch.ones(5)
    ferrite.export(Total(), example, tmp_path / "t.firb", dynamic_shapes=[{0: n}] * 2)
    program = ferrite.load(tmp_path / "t.firb")
    with pytest.raises(TypeError, match="needs a value for the size 'n'"):
        program.new_state()
    state = program.new_state(n=3)
    assert [program.step(state, [1, 2, 3])[0] for _ in range(2)] == [6, 12]

    state["total"].flags.writeable = False
    with pytest.raises(TypeError, match="no array that can be changed"):
        program.step(state, [1, 2, 3])
    with pytest.raises(TypeError, match="no array 'total'"):
        program.step({}, [1, 2, 3])


def test_a_loaded_program_outlives_changes_to_its_file(tmp_path):
    model, x, path = nn.Linear(300, 300), torch.randn(2, 300), tmp_path / "m.firb"
    ferrite.export(model, (x,), path)
    program = ferrite.load(path)
    path.write_bytes(b"")
    torch.testing.assert_close(program(x)[0], model(x))
