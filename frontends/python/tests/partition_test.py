"""What is fused, what is left to PyTorch, and how the user learns of it."""

import logging

import ferrite
import pytest
import torch
import torch.nn.functional as F


def operators(subject):
    return [[op.removeprefix("aten.") for op in r.operators] for r in subject.regions]


def test_the_rest_fuses_around_a_fallback(compiled, device):
    subject = compiled(
        lambda x, w: (x + 1).sin().nextafter(w).relu() * 2, fallback=True
    )
    subject.check(*torch.randn(2, 8, 8, device=device))
    assert operators(subject) == [["add", "sin"], ["relu", "mul"]]
    assert [region.kernels for region in subject.regions] == [1, 1]
    assert subject.fallbacks == ["aten.nextafter"]


def test_independent_branches_share_regions(compiled):
    def branches(a, b):
        return a.sin().nextafter(a).exp(), b.cos().nextafter(b).tanh()

    subject = compiled(branches, fallback=True)
    subject.check(*torch.randn(2, 4, 4))
    assert operators(subject) == [["sin", "cos"], ["exp", "tanh"]]


def test_a_value_is_not_computed_sooner_than_it_must_be(compiled):
    subject = compiled(lambda a, b: a.sin().nextafter(a) * b.cos(), fallback=True)
    subject.check(*torch.randn(2, 4, 4))
    assert operators(subject) == [["sin"], ["cos", "mul"]]


def test_identical_layers_compile_once(compiled, monkeypatch):
    def layers(x, weights):
        for w in weights:
            x = F.gelu(x.nextafter(w))
        return x

    compile_text, texts = ferrite._native.compile, []
    monkeypatch.setattr(
        ferrite._native, "compile", lambda *a: texts.append(a[0]) or compile_text(*a)
    )
    subject = compiled(layers, fallback=True)
    subject.check(torch.randn(4, 4), list(torch.randn(5, 4, 4)))
    assert (len(subject.regions), len(texts)) == (5, 1)


def test_views_at_an_edge_stay_views(compiled):
    def views(x):
        y = x * 2
        return x.t()[1:], y, *y.t().chunk(2), y[0].expand(3, 6)

    x = torch.randn(4, 6)
    of_input, *of_result = compiled(views).check(x)
    assert of_input.untyped_storage().data_ptr() == x.data_ptr()
    assert len({view.untyped_storage().data_ptr() for view in of_result}) == 1


def test_views_alone_need_no_kernel(compiled):
    subject = compiled(
        lambda x: x.t()[:3].t().nextafter(x.view(4, 2, 3)[:, 0]), fallback=True
    )
    subject.check(torch.randn(4, 6))
    assert subject.regions == []


def test_a_copy_is_never_an_alias(compiled):
    x = torch.randn(5)
    first, second = compiled(lambda x: (x.clone(), x.clone())).check(x)
    assert len({x.data_ptr(), first.data_ptr(), second.data_ptr()}) == 3


def test_as_strided_reads_what_eager_reads(compiled):
    def around(x):
        y = torch.slice_scatter(x, x[:1] * 2, 0, 0, 1)
        return y.as_strided((3, 2), (1, 1)) + 1

    compiled(around, fallback=True).check(torch.randn(4, 6)[:, ::2])


def test_random_numbers_left_to_pytorch_come_in_eagers_order():
    def noisy(x):
        return torch.rand_like(x.sin()) + 2 * torch.rand(5)

    x = torch.randn(5)
    options = {"force_fallback": "rand, rand_like"}
    torch.manual_seed(1)
    got = torch.compile(noisy, backend="ferrite", options=options)(x)
    torch.manual_seed(1)
    torch.testing.assert_close(got, noisy(x))


def test_an_operator_stays_whole_if_its_expansion_would_not_compile(compiled):
    subject = compiled(lambda x: x.lgamma().cfloat().sinc(), fallback=True)
    subject.check(torch.randn(6))
    assert subject.fallbacks == ["aten.lgamma", "aten.sinc"]
    assert "it needs" in subject.reports[0].fallbacks[1].reason


def test_other_devices_stay_with_pytorch(compiled):
    subject = compiled(torch.sin, fallback=True)
    assert subject.fast(torch.empty(3, device="meta")).is_meta
    assert "meta" in subject.reports[0].fallbacks[0].reason


def test_the_values_of_a_nested_tensor_are_compiled(compiled):
    rows = [torch.randn(2, 3), torch.randn(4, 3)]
    nested = torch.nested.nested_tensor(rows, layout=torch.jagged)
    got = compiled(lambda x: x.sin() + 1).fast(nested)
    torch.testing.assert_close(got.values(), nested.values().sin() + 1)


def test_control_flow_stays_with_pytorch(compiled):
    def choose(x):
        return torch.cond(x.sum() > 0, torch.sin, torch.cos, (x * 2,)) + 1

    subject = compiled(choose, fallback=True)
    subject.check(torch.ones(3))
    subject.check(-torch.ones(3))


@torch.library.custom_op("ferrite_test::transposed_copy", mutates_args=())
def transposed_copy(x: torch.Tensor) -> torch.Tensor:
    return x.t().contiguous().t()


transposed_copy.register_fake(torch.empty_like)


def test_a_kernel_that_breaks_its_promise_of_strides(compiled):
    x = torch.randn(3, 4)
    got = compiled(lambda x: transposed_copy(x) + 1, fallback=True).fast(x)
    assert torch.equal(got, x + 1)


def test_without_fallback_the_operator_is_named(compiled):
    with pytest.raises(ferrite.Unsupported, match=r"aten\.nextafter.*aten\.erfinv"):
        compiled(lambda x: x.nextafter(x).erfinv()).fast(torch.ones(2, 2))


def test_the_logger_tells_what_happened(caplog):
    with caplog.at_level(logging.INFO, "ferrite"):
        torch.compile(lambda x: x.nextafter(x).exp(), backend="ferrite")(
            torch.ones(2, 2)
        )
    assert [r.getMessage() for r in caplog.records if r.name == "ferrite"] == [
        "inference graph: 1 region, 1 kernel, 1 fallback\n"
        "  fused into 1 kernel on cpu: aten.exp\n"
        "  left to PyTorch: aten.nextafter: no translation"
    ]
