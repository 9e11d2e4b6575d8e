"""Symbolic sizes."""

import math

import torch
import torch.nn.functional as F


def test_a_second_batch_size_is_the_last_to_compile(compiled, device):
    subject = compiled(lambda x: F.layer_norm(x, (24,)).softmax(-1))
    for rows in (4, 9, 33, 2):
        subject.check(torch.randn(rows, 24, device=device))
    assert len(subject.reports) == 2


def test_derived_sizes(compiled, device):
    def derived(x, y):
        both = F.pad(torch.cat([x, y]), (0, 0, 0, -(len(x) + len(y)) % 3))
        return both.view(-1, 3 * x.shape[1]).mean(1), x.t()[:, 1 : len(x) // 2] * len(y)

    subject = compiled(derived, dynamic=True)
    for n, m, width in ((10, 7, 5), (13, 9, 4), (20, 3, 11)):
        x, y = (torch.randn(rows, width, device=device) for rows in (n, m))
        subject.check(x, y)
    assert len(subject.reports) == 1


def test_symbolic_strides(compiled):
    subject = compiled(lambda x: x * 2, dynamic=True)
    for rows, pitch in ((5, 16), (7, 23)):
        subject.check(torch.randn(rows, pitch)[:, :9])
    assert len(subject.reports) == 1


def test_integer_arguments_of_either_sign(compiled):
    subject = compiled(lambda x, k: x * k + k // 3, dynamic=True)
    for k in (5, -7, 2**40):
        subject.check(torch.arange(6), k)


def test_float_arguments(compiled, device):
    subject = compiled(lambda x, scale: x * scale, dynamic=True)
    for scale in (0.1, -2.5):
        subject.check(torch.randn(7, device=device), scale)


def test_floats_from_sizes(compiled, device):
    def scaled(x):
        rows, width = x.shape
        return x / math.sqrt(width) + rows / (rows - 1), x.bfloat16() * width**-0.5

    subject = compiled(scaled, dynamic=True)
    for shape in ((3, 10), (6, 7)):
        subject.check(torch.randn(shape, device=device))
    assert len(subject.reports) == 1


def test_a_size_from_float_arithmetic(compiled):
    subject = compiled(lambda x: x[: math.ceil(len(x) * 0.3)] + 1, dynamic=True)
    for n in (10, 25):
        subject.check(torch.randn(n))


def test_a_size_that_depends_on_data(compiled):
    subject = compiled(lambda x: (x[x > 0].erfinv() * 2).exp(), fallback=True)
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        for x in (torch.randn(20), -torch.ones(20)):
            subject.check(x)
    assert subject.fallbacks == ["aten.erfinv"]
