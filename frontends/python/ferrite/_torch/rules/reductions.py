"""Rules for reductions, normalisations and losses."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

from ferrite._errors import Unsupported
from ferrite._torch.precision import widened
from ferrite._torch.rules.movement import filled
from ferrite._torch.rules.randoms import probabilities
from ferrite._torch.terms import Number, Operand, Term, Value, call, call_many, cast

Axes = int | Sequence[int] | None

_LEAST_LOGARITHM = -100


def _axes(dim: Axes) -> int | Sequence[int]:
    return [] if dim is None else dim


def _accumulate(
    op: str,
    out: Tensor,
    x: Value,
    dim: Axes = None,
    keepdim: bool = False,
    **options: object,
) -> Term:
    return call(op, x, axis=_axes(dim), keepdim=keepdim, dtype=out.dtype)


def _reduce(
    op: str, out: Tensor, x: Value, dim: Axes = None, keepdim: bool = False
) -> Term:
    return call(op, x, axis=_axes(dim), keepdim=keepdim)


def _prims_reduce(
    op: str, out: Tensor, x: Value, axes: Sequence[int], **options: object
) -> Term:
    reduced = call(f"reduce_{op}", cast(x, out.dtype), axes=sorted(axes))
    return call("reshape", reduced, shape=out.shape)


def _extreme(
    op: str, out: object, x: Value, dim: int | None = None, keepdim: bool = False
) -> Term | Sequence[Term]:
    if dim is None:
        return call(op, x)
    return call_many(f"{op}_with_index", 2, x, axis=dim, keepdim=keepdim)


def _quantify(
    op: str, out: Tensor, x: Value, dim: Axes = None, keepdim: bool = False
) -> Term:
    # Unlike the other reductions, these take an empty list to mean no axis.
    none = isinstance(dim, Sequence) and not dim
    truth = cast(x, torch.bool) if none else _reduce(op, out, x, dim, keepdim)
    return call("cast", truth, dtype=out.dtype)


def _logsumexp(out: Tensor, x: Value, dim: Axes, keepdim: bool = False) -> Term:
    return call("logsumexp", cast(x, out.dtype), axis=_axes(dim), keepdim=keepdim)


def _spread(
    op: str,
    out: Tensor | Sequence[Tensor],
    x: Value,
    dim: Axes = None,
    *,
    correction: Number | None = None,
    keepdim: bool = False,
) -> Term | Sequence[Term]:
    axis, correction = _axes(dim), 1 if correction is None else correction
    if isinstance(out, Tensor):
        return call(op, x, axis=axis, keepdim=keepdim, correction=correction)
    return call_many(op, 2, x, axis=axis, keepdim=keepdim, correction=correction)


def _softmax(op: str, out: Tensor, x: Value, dim: int, half_to_float: bool) -> Term:
    return call(op, cast(x, out.dtype), axis=dim)


def _affine(weight: Value | None, bias: Value | None = None) -> list[Operand]:
    if bias is None:
        return [] if weight is None else [weight]
    return [1 if weight is None else weight, bias]


def _with_statistics(outs: Sequence[Tensor], results: Sequence[Term]) -> list[Term]:
    """Gives the statistics PyTorch's types, which depend on the device."""
    pairs = zip(outs[1:], results[1:], strict=True)
    return [results[0], *(call("cast", x, dtype=out.dtype) for out, x in pairs)]


def _layer_norm(
    outs: Sequence[Tensor],
    x: Value,
    shape: Sequence[int],
    weight: Value | None,
    bias: Value | None,
    eps: float,
) -> list[Term]:
    operands = [x, *_affine(weight, bias)]
    results = call_many(
        "layer_norm_with_stats", 3, *operands, axis=-len(shape), eps=eps
    )
    return _with_statistics(outs, results)


def _rms_norm(
    outs: Sequence[Tensor],
    x: Value,
    shape: Sequence[int],
    weight: Value | None,
    eps: float | None,
) -> list[Term]:
    given = {} if eps is None else {"eps": eps}
    results = call_many(
        "rms_norm_with_stats", 2, x, *_affine(weight), axis=-len(shape), **given
    )
    return _with_statistics(outs, results)


def _group_norm(
    outs: Sequence[Tensor],
    x: Value,
    weight: Value | None,
    bias: Value | None,
    batch: int,
    channels: int,
    pixels: int,
    groups: int,
    eps: float,
) -> list[Term]:
    operands = [x, *_affine(weight, bias)]
    results = call_many("group_norm_with_stats", 3, *operands, groups=groups, eps=eps)
    return _with_statistics(outs, results)


def _batch_norm(
    outs: Sequence[Tensor],
    x: Value,
    weight: Value | None,
    bias: Value | None,
    mean: Value,
    variance: Value,
    momentum: float,
    eps: float,
) -> list[Term]:
    result = call("batch_norm", x, mean, variance, *_affine(weight, bias), eps=eps)
    if outs[1].numel() == 0:  # A CPU saves no statistics.
        return [result, filled(outs[1], 0), filled(outs[2], 0)]
    scale = call("rsqrt", call("add", cast(variance, outs[2].dtype), eps))
    return [result, cast(mean, outs[1].dtype), scale]


def _nll_loss(
    outs: Sequence[Tensor],
    x: Value,
    target: Value,
    weight: Value | None,
    reduction: int,
    ignore_index: int,
) -> Sequence[Term]:
    if target.ndim != x.ndim - 1:
        raise Unsupported("a single sample has a batched target")
    return call_many(
        "nll_loss_with_total",
        2,
        *(x, target, *_affine(weight)),
        reduction=reduction,
        ignore_index=int(ignore_index),
    )


def _binary_cross_entropy(
    out: Tensor,
    x: Value,
    target: Value,
    weight: Value | None = None,
    reduction: int = 1,
) -> Term:
    wide = widened(out.dtype)
    chance = probabilities(x, wide)
    truth = call("reshape", probabilities(target, wide), shape=x.shape)
    yes, no = (
        call("maximum", logarithm, _LEAST_LOGARITHM)
        for logarithm in (call("log", chance), call("log1p", call("neg", chance)))
    )
    loss = call("sub", call("mul", call("sub", truth, 1), no), call("mul", truth, yes))
    if weight is not None:
        loss = call("mul", loss, cast(weight, wide))
    if reduction:
        loss = call("mean" if reduction == 1 else "sum", loss)
    return call("cast", loss, dtype=out.dtype)


RULES: dict[str, Callable[..., Term | Sequence[Term]]] = {
    **{f"aten.{op}": partial(_accumulate, op) for op in ("sum", "prod", "mean")},
    **{f"aten.{op}": partial(_reduce, op) for op in ("argmax", "argmin")},
    **{f"aten.a{op}": partial(_reduce, op) for op in ("max", "min")},
    **{f"aten.{op}": partial(_extreme, op) for op in ("max", "min")},
    **{f"aten.{op}": partial(_quantify, op) for op in ("any", "all")},
    **{
        f"aten.{op}": partial(_spread, op)
        for op in ("var", "std", "var_mean", "std_mean")
    },
    "prims.sum": partial(_prims_reduce, "sum"),
    "prims.prod": partial(_prims_reduce, "product"),
    "prims.amax": partial(_prims_reduce, "max"),
    "prims.amin": partial(_prims_reduce, "min"),
    "aten.logsumexp": _logsumexp,
    "aten._softmax": partial(_softmax, "softmax"),
    "aten._log_softmax": partial(_softmax, "log_softmax"),
    "aten.native_layer_norm": _layer_norm,
    "aten._fused_rms_norm": _rms_norm,
    "aten.native_group_norm": _group_norm,
    "aten._native_batch_norm_legit_no_training": _batch_norm,
    "aten.binary_cross_entropy": _binary_cross_entropy,
    "aten.nll_loss_forward": _nll_loss,
    "aten.nll_loss2d_forward": _nll_loss,
}
