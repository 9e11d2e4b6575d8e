"""Rules for convolution and pooling."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import guard_int, statically_known_true

from ferrite._errors import Unsupported
from ferrite._torch.terms import UNUSED, Attribute, Term, Value, call, call_many

_PerAxis: TypeAlias = int | Sequence[int]


def _require_static(*numbers: int) -> None:
    if not all(isinstance(n, int) for n in numbers):
        raise Unsupported("its stride, dilation or groups are symbolic")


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
    **precision: bool,
) -> Term:
    _require_static(*stride, *dilation, groups)
    # A symbolic kernel would give each phase of a transposed convolution a kernel of
    # its own. The backward pass has one too, and is too late for a guard.
    if max(stride) > 1:
        for extent in weight.shape[2:]:
            guard_int(extent)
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
        **precision,
    )


def _convolution_backward(
    outs: Sequence[Tensor | None],
    grad: Value,
    x: Value,
    weight: Value,
    bias_sizes: object,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    transposed: bool,
    output_padding: Sequence[int],
    groups: int,
    output_mask: Sequence[bool],
    **precision: bool,
) -> list[Term]:
    _require_static(*stride, *dilation, groups)
    kernel = weight.shape[2:]
    stride, padding, dilation = (
        list(given) * (len(kernel) // len(given))
        for given in (stride, padding, dilation)
    )
    # The kernel slides over `image`, and each of its places is a point of `steps`.
    image, steps = (grad, x) if transposed else (x, grad)
    # How much of the padded image lies beyond the last place.
    unread = [
        image.shape[2 + i]
        + 2 * padding[i]
        - (steps.shape[2 + i] - 1) * stride[i]
        - (kernel[i] - 1) * dilation[i]
        - 1
        for i in range(len(kernel))
    ]
    cropped = [a - b for a, b in zip(padding, unread, strict=True)]
    shared: dict[str, Attribute] = {"padding": padding, "groups": groups, **precision}

    slide: dict[str, Attribute] = {**shared, "stride": stride, "dilation": dilation}
    if transposed:
        of_x = call("conv", grad, weight, padding_after=cropped, **slide)
    else:
        of_x = call("conv_transpose", grad, weight, output_padding=unread, **slide)

    # This convolution sums over the batch, and has `steps` as its kernel.
    batch, channels, *extents = image.shape
    grouped = call(
        "reshape", image, shape=[batch, groups, channels // groups, *extents]
    )
    by_channel = call(
        "flatten", call("transpose", grouped, axes=[0, 2]), first=1, last=2
    )
    sums = call(
        "conv",
        by_channel,
        call("transpose", steps, axes=[0, 1]),
        stride=dilation,
        dilation=stride,
        padding_after=cropped,
        **shared,
    )
    of_weight = call("transpose", sums, axes=[0, 1])

    of_bias = call("sum", grad, axis=[0, *range(2, grad.ndim)])
    return [
        UNUSED if out is None else call("cast", term, dtype=out.dtype)
        for out, term in zip(outs, (of_x, of_weight, of_bias), strict=True)
    ]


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
    positions: Term
    _, positions = call_many("max_pool_with_index", 2, x, dilation=dilation, **window)
    if x.dtype.is_floating_point:
        # Eager gives the first of equal numbers, but the last of several NaNs.
        image = x.shape[-rank:]
        places = call("reshape", call("iota", shape=[math.prod(image)]), shape=image)
        if statically_known_true(math.prod(image) < 2**31):
            places = call("cast", places, dtype=torch.int32)
        of_nans = call("where", call("isnan", x), places, -1)
        last = call("max_pool", of_nans, dilation=dilation, **window)
        positions = call("where", call("lt", last, 0), positions, last)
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
    if divisor_override == 0:
        raise Unsupported("its divisor is 0")
    window = _window(rank, kernel_size, stride, padding, ceil_mode)
    if divisor_override is not None:
        window["divisor"] = divisor_override
    return call("avg_pool", x, count_padding=count_include_pad, **window)


RULES: dict[str, Callable[..., Term | Sequence[Term]]] = {
    "aten.convolution": _convolution,
    "aten.convolution_backward": _convolution_backward,
    **{f"aten.max_pool{n}d_with_indices": partial(_max_pool, n) for n in (2, 3)},
    **{f"aten.avg_pool{n}d": partial(_avg_pool, n) for n in (2, 3)},
}
