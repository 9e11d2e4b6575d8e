"""Rules for PyTorch's fused attention operators, forward and backward.

A forward rule saves what PyTorch's kernel would, so either pass may be left to PyTorch.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ferrite._errors import Unsupported
from ferrite._torch.nodes import name_arguments, overload
from ferrite._torch.rules.movement import filled
from ferrite._torch.terms import (
    UNUSED,
    Attribute,
    Operand,
    Term,
    Value,
    call,
    call_many,
)

# Their rules get None for each result that nothing uses.
CUDA_FORWARD = frozenset(
    f"aten._scaled_dot_product_{name}_attention"
    for name in ("flash", "efficient", "cudnn")
)


WHOLE = "ferrite.attention"  # see whole_attention.py
DROPPING = "ferrite.attention_with_dropout"  # see attention_dropout.py
# Odd numbers with well-mixed bits: 2^32 over the golden ratio, and over the root of 2.
MIXERS = 0x9E3779B9 - 2**32, 0xB504F333 - 2**32


def is_square_or_full(q: Value | Tensor, k: Value | Tensor, causal: bool) -> bool:
    """The flash kernel aligns a causal mask with the last key, not the first."""
    return not causal or statically_known_true(q.shape[-2] == k.shape[-2])


def _check_flash(q: Value, k: Value, causal: bool) -> None:
    if not is_square_or_full(q, k, causal):
        raise Unsupported("it is causal, and may have more keys than queries or fewer")


def _settings(causal: bool, scale: float | None) -> dict[str, Attribute]:
    if scale is None:
        return {"causal": causal}
    return {"causal": causal, "scale": float(scale)}


def _attend(
    operands: Sequence[Value | None], causal: bool, scale: float | None
) -> Sequence[Term]:
    given = [x for x in operands if x is not None]
    return call_many("attention_with_logsumexp", 2, *given, **_settings(causal, scale))


def _whole(
    out: Tensor,
    q: Value,
    k: Value,
    v: Value,
    bias: Value | None,
    causal: bool,
    scale: float | None,
    grouped: bool,
) -> Term:
    return _attend((q, k, v, bias), causal, scale)[0]


def _forward(
    outs: Sequence[object],
    q: Value,
    k: Value,
    v: Value,
    dropout_p: float = 0,
    is_causal: bool = False,
    return_debug_mask: bool = False,
    *,
    attn_mask: Value | None = None,
    scale: float | None = None,
) -> list[Term]:
    if dropout_p != 0 or return_debug_mask:
        raise Unsupported("it has dropout, or returns its mask")
    result, log_sums = _attend((q, k, v, attn_mask), is_causal, scale)
    # The other results hold the state of dropout.
    rest = (filled(x, 0) if isinstance(x, Tensor) else UNUSED for x in outs[2:])
    return [result, _saved(outs[1], log_sums, q.shape[-2]), *rest]


def _saved(out: object, log_sums: Term, queries: int) -> Term:
    """One kernel adds an axis to its log-sums, and another pads them."""
    if not isinstance(out, Tensor):
        return UNUSED
    extra = out.shape[2] - queries
    padded = call("pad", log_sums, math.inf, before=[0, 0, 0], after=[0, 0, extra])
    return call("reshape", padded, shape=out.shape)


def _flash(
    outs: Sequence[object],
    q: Value,
    k: Value,
    v: Value,
    dropout_p: float = 0,
    is_causal: bool = False,
    return_debug_mask: bool = False,
    *,
    scale: float | None = None,
) -> list[Term]:
    _check_flash(q, k, is_causal)
    return _forward(outs, q, k, v, dropout_p, is_causal, return_debug_mask, scale=scale)


def _with_bias(
    outs: Sequence[object],
    q: Value,
    k: Value,
    v: Value,
    attn_bias: Value | None,
    compute_log_sumexp: bool,
    dropout_p: float = 0,
    is_causal: bool = False,
    return_debug_mask: bool = False,
    *,
    scale: float | None = None,
) -> list[Term]:
    settings = dropout_p, is_causal, return_debug_mask
    return _forward(outs, q, k, v, *settings, attn_mask=attn_bias, scale=scale)


def _backward(
    outs: Sequence[Tensor | None],
    grad: Value,
    q: Value,
    k: Value,
    v: Value,
    result: Value,
    log_sums: Value,
    dropout_p: float,
    is_causal: bool,
    *,
    attn_mask: Value | None = None,
    scale: float | None = None,
) -> list[Term]:
    if dropout_p != 0:
        raise Unsupported("it has dropout")
    # One kernel adds an axis to its log-sums, and another pads them.
    saved = call("reshape", log_sums, shape=log_sums.shape[:3])
    saved = call("window", saved, start=[0] * 3, step=[1] * 3, shape=q.shape[:3])
    mask = [] if attn_mask is None else [attn_mask]
    operands: list[Operand] = [q, k, v, grad, result, saved, *mask]
    *grads, of_scores = call_many(
        "attention_backward", 4, *operands, **_settings(is_causal, scale)
    )
    return [*grads, *(_of_bias(out, of_scores) for out in outs[3:])]


def _of_bias(out: Tensor | None, of_scores: Term) -> Term:
    if out is None:
        return UNUSED
    shape = [*[1] * (4 - out.ndim), *out.shape]
    shared = [axis for axis, n in enumerate(shape) if statically_known_true(n == 1)]
    total = call("reshape", call("reduce_sum", of_scores, axes=shared), shape=out.shape)
    return call("cast", total, dtype=out.dtype)


def _cuda_backward(
    op: OpOverload,
    outs: Sequence[Tensor | None],
    *args: object,
    scale: float | None = None,
) -> list[Term]:
    # The three kernels take much the same arguments, in three orders.
    given = name_arguments(op, args)
    grad, q, k, v = list(given.values())[:4]
    causal = given.get("is_causal", False)
    if "attn_bias" not in given:
        _check_flash(q, k, causal)
    saved = given["out"], given["logsumexp"], given["dropout_p"], causal
    bias = given.get("attn_bias")
    return _backward(outs, grad, q, k, v, *saved, attn_mask=bias, scale=scale)


def keeping(p: float) -> tuple[int, float]:
    """The least hash of 32 bits that dropout keeps, and the gain of its weight."""
    return min(round((p - 0.5) * 2**32), 2**31 - 1), 0.0 if p == 1 else 1 / (1 - p)


def _gains(seeds: Value, queries: int, p: float) -> Term:
    *heads, count = seeds.shape

    def part(start: int, shape: list[int]) -> Term:
        window = [*heads, math.prod(shape)]
        own = call("window", seeds, start=[0, 0, start], step=[1] * 3, shape=window)
        return call("reshape", own, shape=[*heads, *shape])

    bits = call("xor", part(0, [queries, 1]), part(queries, [1, count - queries]))
    bits = call("mul", bits, MIXERS[0])
    bits = call("mul", call("xor", bits, call("shift_right", bits, 15)), MIXERS[1])
    least, gain = keeping(p)
    # A product, because the scheduler would take a selection for a mask of blocks.
    return call("mul", call("cast", call("ge", bits, least), dtype=torch.float32), gain)


def _dropping(
    outs: Sequence[Tensor],
    q: Value,
    k: Value,
    v: Value,
    bias: Value | None,
    seeds: Value,
    p: float,
    causal: bool,
    scale: float | None,
) -> Sequence[Term]:
    last = _gains(seeds, q.shape[2], p), *([] if bias is None else [bias])
    return call_many(
        "attention_with_gains", 2, q, k, v, *last, **_settings(causal, scale)
    )


def _dropping_backward(
    outs: Sequence[Tensor],
    grad: Value,
    q: Value,
    k: Value,
    v: Value,
    result: Value,
    log_sums: Value,
    bias: Value | None,
    seeds: Value,
    p: float,
    causal: bool,
    scale: float | None,
) -> Sequence[Term]:
    last = _gains(seeds, q.shape[2], p), *([] if bias is None else [bias])
    operands = q, k, v, grad, result, log_sums, *last
    return call_many(
        "attention_with_gains_backward", 4, *operands, **_settings(causal, scale)
    )


RULES: dict[str, Callable[..., Term | Sequence[Term]]] = {
    WHOLE: _whole,
    DROPPING: _dropping,
    f"{DROPPING}_backward": _dropping_backward,
    "aten._scaled_dot_product_flash_attention_for_cpu": _forward,
    "aten._scaled_dot_product_flash_attention_for_cpu_backward": _backward,
    "aten._scaled_dot_product_flash_attention": _flash,
    "aten._scaled_dot_product_efficient_attention": _with_bias,
    "aten._scaled_dot_product_cudnn_attention": _with_bias,
    **{
        f"{name}_backward": partial(_cuda_backward, overload(f"{name}_backward"))
        for name in CUDA_FORWARD
    },
}
