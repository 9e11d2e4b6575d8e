"""Rules for convolution and pooling."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

from torch import Tensor

from ferrite._errors import Unsupported
from ferrite._torch.terms import Attribute, Term, Value, call, call_many

_PerAxis: TypeAlias = int | Sequence[int]


def _convolution(
    out: Tensor,
    x: Value,
    weight: Value,
    bias: Value | None,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    transposed: bool,
    output_padding: Sequence[int],
    groups: int,
) -> Term:
    if not all(isinstance(n, int) for n in (*stride, *dilation, groups)):
        raise Unsupported("its stride, dilation or groups are symbolic")
    operands = (x, weight) if bias is None else (x, weight, bias)
    extra = {"output_padding": output_padding} if transposed else {}
    return call(
        "conv_transpose" if transposed else "conv",
        *operands,
        stride=stride,
        padding=padding,
        dilation=dilation,
        groups=groups,
        **extra,
    )


def _window(
    rank: int, kernel: _PerAxis, stride: _PerAxis, padding: _PerAxis, ceil: bool
) -> dict[str, Attribute]:
    extents = list(kernel) if isinstance(kernel, Sequence) else [kernel]
    extents *= rank // len(extents)
    steps = extents if isinstance(stride, Sequence) and not stride else stride
    return {"kernel": extents, "stride": steps, "padding": padding, "ceil": ceil}


def _max_pool(
    rank: int,
    outs: Sequence[Tensor],
    x: Value,
    kernel_size: _PerAxis,
    stride: _PerAxis = (),
    padding: _PerAxis = 0,
    dilation: _PerAxis = 1,
    ceil_mode: bool = False,
) -> Sequence[Term]:
    window = _window(rank, kernel_size, stride, padding, ceil_mode)
    # Apart, so that positions cost nothing unless they are used.
    _, positions = call_many("max_pool_with_index", 2, x, dilation=dilation, **window)
    return call("max_pool", x, dilation=dilation, **window), positions


def _avg_pool(
    rank: int,
    out: Tensor,
    x: Value,
    kernel_size: _PerAxis,
    stride: _PerAxis = (),
    padding: _PerAxis = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Term:
    if not out.is_floating_point():
        raise Unsupported("it averages integers")
    window = _window(rank, kernel_size, stride, padding, ceil_mode)
    if divisor_override is not None:
        window["divisor"] = divisor_override
    return call("avg_pool", x, count_padding=count_include_pad, **window)


def _adaptive_avg_pool(out: Tensor, x: Value, size: Sequence[int]) -> Term:
    pairs = list(zip(x.shape[-len(size) :], size, strict=True))
    if not all(
        isinstance(a, int) and isinstance(b, int) and b > 0 and a % b == 0
        for a, b in pairs
    ):
        raise Unsupported("its windows may differ in size")
    return call("avg_pool", x, kernel=[a // b for a, b in pairs])


RULES: dict[str, Callable[..., Term | Sequence[Term]]] = {
    "aten.convolution": _convolution,
    **{f"aten.max_pool{n}d_with_indices": partial(_max_pool, n) for n in (2, 3)},
    **{f"aten.avg_pool{n}d": partial(_avg_pool, n) for n in (2, 3)},
    **{f"aten._adaptive_avg_pool{n}d": _adaptive_avg_pool for n in (2, 3)},
}
