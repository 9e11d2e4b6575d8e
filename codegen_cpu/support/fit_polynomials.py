#!/usr/bin/env python3
"""Prints polynomials.h, the coefficients of the vector maths functions.

    fit_polynomials.py | clang-format > polynomials.h

Each polynomial minimises the largest weighted error on a grid, by the Remez
exchange. The error printed with it is that of the rounded coefficients.
"""

import math
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal, getcontext

getcontext().prec = 80
ONE = Decimal(1)
LN2 = Decimal(2).ln()
GRID = 400
ROUNDS = 8

Function = Callable[[Decimal], Decimal]


def series(first: Decimal, ratio: Callable[[int], Decimal]) -> Decimal:
    """Sums the series whose term k is `ratio(k)` times the one before."""
    total, term, k = first, first, 0
    while abs(term) > Decimal("1e-75"):
        k += 1
        term *= ratio(k)
        total += term
    return total


def atan(x: Decimal) -> Decimal:
    y = x * x / (1 + x * x)
    return series(x / (1 + x * x), lambda k: y * 2 * k / (2 * k + 1))


PI = 4 * atan(ONE)


def erf(x: Decimal) -> Decimal:
    first = 2 * x * (-x * x).exp() / PI.sqrt()
    return series(first, lambda k: 2 * x * x / (2 * k + 1))


def sin_rest(z: Decimal) -> Decimal:
    return series(-ONE / 6, lambda k: -z / ((2 * k + 2) * (2 * k + 3)))


def cos_rest(z: Decimal) -> Decimal:
    return series(ONE / 24, lambda k: -z / ((2 * k + 3) * (2 * k + 4)))


def atanh_rest(z: Decimal, power: int) -> Decimal:
    """2 atanh(s) from its term in s^power on, over s^power, for z = s^2."""
    return series(2 * ONE / power, lambda k: z * (power + 2 * k - 2) / (power + 2 * k))


@dataclass
class Fit:
    name: str
    meaning: str
    function: Function
    weight: Function  # turns an error in `function` into a relative one
    low: float
    high: tuple[float, float]  # for float, and for double
    terms: tuple[int, int]


FITS = [
    Fit(
        "kExp",
        "exp(r) = 1 + r + r^2 P(r) for |r| <= log(2) / 2",
        lambda r: (r.exp() - 1 - r) / (r * r),
        lambda r: r * r / abs(r.exp() - 1),
        -0.3467,
        (0.3467, 0.3467),
        (5, 11),
    ),
    Fit(
        "kExp2",
        "2^r = 1 + r P(r) for |r| <= 1 / 2",
        lambda r: ((r * LN2).exp() - 1) / r,
        lambda r: r / ((r * LN2).exp() - 1),
        -0.5,
        (0.5, 0.5),
        (6, 11),
    ),
    Fit(
        "kErf",
        "erf(x) = 1 - 2^(x P(x)) from 0 to where it rounds to 1",
        lambda x: (1 - erf(x)).ln() / LN2 / x,
        lambda x: x * LN2 * (1 - erf(x)) / erf(x),
        0,
        (4, 6),
        (8, 24),
    ),
    Fit(
        "kLog",
        "2 atanh(s) = 2 s + s^3 P(s^2) for |s| <= 3 - sqrt(8)",
        lambda z: atanh_rest(z, 3),
        lambda z: z / 2,
        0,
        (0.0295, 0.0295),
        (3, 7),
    ),
    Fit(
        "kPreciseLog",
        "2 atanh(s) = 2 s + 2 s^3 / 3 + s^5 P(s^2) for the same s",
        lambda z: atanh_rest(z, 5),
        lambda z: z * z / 2,
        0,
        (0.0295, 0.0295),
        (3, 7),
    ),
    Fit(
        "kSin",
        "sin(r) = r + r^3 P(r^2) for |r| <= 0.81, a little over pi / 4",
        sin_rest,
        lambda z: z,
        0,
        (0.66, 0.66),
        (3, 6),
    ),
    Fit(
        "kCos",
        "cos(r) = 1 - r^2 / 2 + r^4 P(r^2) for the same r",
        cos_rest,
        lambda z: z * z,
        0,
        (0.66, 0.66),
        (3, 6),
    ),
    Fit(
        "kAtan",
        "atan(t) = t + t^3 P(t^2) for |t| <= 1",
        lambda z: (atan(z.sqrt()) / z.sqrt() - 1) / z,
        lambda z: z,
        0,
        (1, 1),
        (8, 20),
    ),
]


def solve(rows: list[list[Decimal]]) -> list[Decimal]:
    """Solves the linear equations whose right-hand sides end the rows."""
    for i in range(len(rows)):
        rows[i:] = sorted(rows[i:], key=lambda row: -abs(row[i]))
        pivot = [value / rows[i][i] for value in rows[i]]
        rows = [
            [a - row[i] * b for a, b in zip(row, pivot, strict=True)] for row in rows
        ]
        rows[i] = pivot
    return [row[-1] for row in rows]


def evaluate(coefficients: Sequence[Decimal], x: Decimal) -> Decimal:
    total = Decimal(0)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def peaks(errors: Sequence[Decimal], count: int) -> list[int]:
    """The positions of `count` large errors of alternating sign."""
    found: list[int] = []
    for i, error in enumerate(errors):
        if not found or (error > 0) != (errors[found[-1]] > 0):
            found.append(i)
        elif abs(error) > abs(errors[found[-1]]):
            found[-1] = i
    while len(found) > count:
        found.pop(0 if abs(errors[found[0]]) < abs(errors[found[-1]]) else -1)
    return found


Sample = tuple[Decimal, Decimal, Decimal]  # argument, value and weight


def weighted_errors(
    coefficients: Sequence[Decimal], samples: Sequence[Sample]
) -> list[Decimal]:
    return [(evaluate(coefficients, x) - y) * w for x, y, w in samples]


def remez(samples: Sequence[Sample], terms: int) -> list[Decimal]:
    reference = [GRID * (i + 1) // (terms + 2) for i in range(terms + 1)]
    for _ in range(ROUNDS):
        *coefficients, _ = solve(
            [
                [*(x**k for k in range(terms)), (-1) ** i / weight, y]
                for i, (x, y, weight) in enumerate(samples[j] for j in reference)
            ]
        )
        reference = peaks(weighted_errors(coefficients, samples), terms + 1)
    return coefficients


def fit(spec: Fit, wide: bool) -> tuple[list[float], float]:
    """Returns the coefficients, lowest first, and the largest error."""
    low, high = spec.low, spec.high[wide]
    samples = []
    for i in range(GRID):
        place = (1 - math.cos(math.pi * (i + 0.5) / GRID)) / 2
        x = Decimal(low + (high - low) * place)
        samples.append((x, spec.function(x), spec.weight(x)))
    code = "d" if wide else "f"
    exact = [float(c) for c in remez(samples, spec.terms[wide])]
    rounded = [struct.unpack(code, struct.pack(code, c))[0] for c in exact]
    errors = weighted_errors([Decimal(c) for c in rounded], samples)
    return rounded, float(max(map(abs, errors)))


def main() -> None:
    guard = "FERRITE_CODEGEN_CPU_SUPPORT_POLYNOMIALS_H_"
    print("// Made by fit_polynomials.py. Coefficients start with the constant.")
    print(f"\n#ifndef {guard}\n#define {guard}\n\nnamespace ferrite::cpu {{\n")
    print("template <class Float>\nstruct Polynomials;")
    for wide, name in ((False, "float"), (True, "double")):
        print(f"\ntemplate <>\nstruct Polynomials<{name}> {{")
        for spec in FITS:
            coefficients, error = fit(spec, wide)
            listed = ", ".join(repr(c) if wide else f"{c:.9e}f" for c in coefficients)
            print(f"// {spec.meaning}.\n// Relative error: {error:.1e}.")
            print(f"static constexpr {name} {spec.name}[] = {{{listed}}};")
        print("};")
    print(f"\n}}  // namespace ferrite::cpu\n\n#endif  // {guard}")


if __name__ == "__main__":
    main()
