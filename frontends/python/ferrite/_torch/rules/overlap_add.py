"""A strided transposed convolution, as products that overlap and are added.

Ferrite's own operator convolves over zeros between the elements of its input. That
multiplies every weight into every output, so an infinite one would make them all NaN.
"""

import math
from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple

from ferrite._torch.precision import widened
from ferrite._torch.terms import Term, Value, call


class Slide(NamedTuple):
    """How the kernel moves along one spatial axis of the result."""

    length: int
    kernel: int
    stride: int
    padding: int
    dilation: int


def overlap_add(x: Value, weight: Value, slides: Sequence[Slide], groups: int) -> Term:
    """The result has floats of at least 32 bits."""
    total, rank = _products(x, weight, groups), len(slides)
    for i, slide in enumerate(slides):
        total = _add_taps(total, 3 + 2 * rank - i, i - rank, x.shape[2 + i], slide)
    return call("flatten", total, first=1, last=2)


def _products(x: Value, weight: Value, groups: int) -> Term:
    """Each element times each tap: [kernel..., batch, group, channel, image...]."""
    batch, inputs, *image = x.shape
    _, outputs, *kernel = weight.shape
    rank, taps = len(kernel), math.prod(kernel)
    filters = call("reshape", weight, shape=[groups, inputs // groups, outputs, taps])
    filters = call("permute", filters, axes=[0, 3, 2, 1])
    shape = [groups * taps * outputs, inputs // groups, *[1] * rank]
    filters = call("reshape", filters, shape=shape)
    wide = widened(x.dtype)
    made = call("conv", x, filters, groups=groups, dtype=wide)
    made = call("reshape", made, shape=[batch, groups, *kernel, outputs, *image])
    order = [*range(2, 2 + rank), 0, 1, *range(2 + rank, 3 + 2 * rank)]
    return call("permute", made, axes=order)


def _add_taps(x: Term, rank: int, axis: int, extent: int, slide: Slide) -> Term:
    """Spreads the taps along the first axis over the negative `axis`, and sums them."""
    length, kernel, stride, padding, dilation = slide
    # A block of taps reaches the outputs from one element's place up to the next's.
    count = (kernel - 1) * dilation // stride + 1
    x = _pad(call("unsqueeze", x, axis=1), rank + 1, 1, 0, dilation - 1)
    x = call("flatten", x, first=0, last=1)
    x = _pad(x, rank, 0, 0, count * stride - kernel * dilation)
    blocks = (
        call("slice", x, start=i * stride, stop=(i + 1) * stride) for i in range(count)
    )
    shifted = (_pad(b, rank, axis, i, count - 1 - i) for i, b in enumerate(blocks))
    total = reduce(partial(call, "add"), shifted)

    order = list(range(1, rank))
    order.insert(rank + axis, 0)
    total = call("permute", total, axes=order)
    total = call("flatten", total, first=axis - 1, last=axis)
    after = length + padding - (extent + count - 1) * stride
    return _pad(total, rank - 1, axis, -padding, after)


def _pad(x: Term, rank: int, axis: int, before: int, after: int) -> Term:
    befores, afters = [0] * rank, [0] * rank
    befores[axis], afters[axis] = before, after
    return call("pad", x, 0, before=befores, after=afters)
