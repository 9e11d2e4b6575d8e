import ferrite
import pytest
import torch
from torch._higher_order_ops.associative_scan import (
    associative_scan,
    associative_scan_op,
)


def cumulative(x, n):
    return (
        x.cumsum(1),
        x.cumsum(0, dtype=torch.float64),
        x.bfloat16().float().cumsum(-1),
        (x > 0).cumsum(1),
        n.int().cumsum(0, dtype=torch.int8),
        (1 + x / 50).cumprod(1),
        n.cumprod(0),
        x.logcumsumexp(1),
        *n.cummax(1),
        *(n > 0).cummin(0),
        x[0, 0].cumsum(-1),
    )


def test_cumulative_operators_match_eager(compiled, device):
    x = torch.randn(7, 301, device=device)
    n = torch.randint(-9, 9, (7, 301), device=device)
    compiled(cumulative).check(x, n, atol=1e-4, rtol=1e-4)


def test_special_values_match_eager(compiled):
    inf, nan = float("inf"), float("nan")
    x = torch.tensor(
        [[-inf, -inf, 1, 1, inf, inf, 2, -inf], [0, 3, 3, nan, 9, nan, 1, 0]]
    )
    compiled(
        lambda x: (*x.cummax(1), *x.cummin(1), x.cumsum(1), x.logcumsumexp(1))
    ).check(x)


def test_a_zero_outlasts_factors_that_would_overflow(compiled):
    x = torch.full((3, 400), 1e6)
    x[:, 1], x[1, 300], x[2, 200] = 0, float("inf"), float("nan")
    compiled(lambda x: x.cumprod(1)).check(x)


def test_a_long_sum_does_not_drift(compiled):
    compiled(lambda x: x.cumsum(0)).check(torch.full((3_000_001,), 0.1))


def recurrence(a1, b1, a2, b2):
    return [a1 * a2, a2 * b1 + b2]


def test_a_combiner_over_tuples_solves_a_recurrence(compiled, device):
    a, b = torch.rand(2, 500, 3, device=device)
    subject = compiled(lambda a, b: associative_scan_op(recurrence, [a, b], ())[1] * 2)
    state, want = 0, []
    for factor, term in zip(a, b, strict=True):
        state = factor * state + term
        want.append(2 * state)
    torch.testing.assert_close(subject.fast(a, b), torch.stack(want))
    assert len(subject.regions) == 1


def test_associative_scan_runs_in_reverse(compiled, cuda):
    x = torch.randn(5, 3000, device=cuda)
    got = compiled(lambda x: associative_scan(torch.maximum, x, 1, reverse=True)).fast(
        x
    )
    torch.testing.assert_close(got, x.flip(1).cummax(1)[0].flip(1))


@pytest.mark.parametrize(
    ("combine", "reason"),
    [
        (lambda a, b: [sum([a] * 30, b)], "more than 24 operations"),
        (lambda a, b: [(a + b) % 7], "divides integers"),
    ],
)
def test_a_combiner_that_breaks_the_rules_is_refused(compiled, combine, reason):
    subject = compiled(lambda x: associative_scan_op(combine, [x], ()))
    with pytest.raises(ferrite.Unsupported, match=reason):
        subject.fast(torch.ones(4, 3, dtype=torch.int64))
