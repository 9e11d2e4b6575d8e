"""Operators that the user keeps out of fusion, or away from Ferrite."""

import ferrite
import numpy as np
import pytest
import torch


def function(x):
    return (x.t() * 2).exp().sum(0) + 1


def report_with(force_fallback):
    reports = []
    options = {
        "force_fallback": force_fallback,
        "fallback": False,
        "report": reports.append,
    }
    x = torch.randn(4, 8)
    got = torch.compile(function, backend="ferrite", options=options)(x)
    torch.testing.assert_close(got, function(x))
    return reports[0]


@pytest.mark.parametrize(
    ("names", "left", "regions"),
    [
        ("sum, exp", ["aten.exp", "aten.sum"], 2),
        (["aten.add"], ["aten.add"], 1),
        ("all", ["aten.mul", "aten.exp", "aten.sum", "aten.add"], 0),
    ],
)
def test_forced_operators_are_left_to_pytorch(names, left, regions):
    report = report_with(names)
    assert [fallback.operator for fallback in report.fallbacks] == left
    assert len(report.regions) == regions
    assert f"left to PyTorch: {left[0]}: force_fallback asks for it" in str(report)


def test_a_function_that_pytorch_writes_out_can_be_forced():
    reports = []
    options = {"force_fallback": "linear", "report": reports.append}
    model = torch.nn.Sequential(torch.nn.Linear(8, 4), torch.nn.GELU())
    x = torch.randn(2, 3, 8)
    with torch.no_grad():
        got = torch.compile(model, backend="ferrite", options=options)(x)
        torch.testing.assert_close(got, model(x))
    assert [fallback.operator for fallback in reports[0].fallbacks] == ["aten.addmm"]


def test_an_unknown_forced_operator_warns():
    with pytest.warns(UserWarning, match="no operator 'aten.frob'"):
        assert report_with("frob").fallbacks == ()


def test_load_keeps_operators_unfused(tmp_path):
    path = tmp_path / "f.fir"
    path.write_text("graph f(x: f32[2]) { return abs(exp(-x)) }")
    for unfused, kernels in (((), 1), (["abs"], 2), ("all", 3)):
        program = ferrite.load(path, unfused=unfused)
        assert program.explain().count("  kernel ") == kernels
        np.testing.assert_array_equal(program([0, 0])[0], [1, 1])
    with pytest.warns(UserWarning, match="frob"):
        ferrite.load(path, unfused="frob")
    with pytest.raises(TypeError, match="'unfused' is a string or a list"):
        ferrite.load(path, unfused=True)
