"""Rules for matrix products and attention."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ferrite._errors import Unsupported
from ferrite._torch.terms import Attribute, Number, Term, Value, call, call_many, cast

# Their other results only serve PyTorch's own backward kernels.
FIRST_RESULT_ONLY = frozenset(
    f"aten._scaled_dot_product_{name}_attention"
    for name in ("flash", "efficient", "cudnn")
)


def _matmul(out: Tensor, a: Value, b: Value, *_: torch.dtype) -> Term:
    return call("matmul", a, b, dtype=out.dtype)


def _is(number: Number, value: int) -> bool:
    return not isinstance(number, torch.SymInt) and number == value


def _add_product(
    out: Tensor,
    bias: Value,
    a: Value,
    b: Value,
    *_: torch.dtype,
    beta: Number = 1,
    alpha: Number = 1,
) -> Term:
    wide = torch.promote_types(out.dtype, torch.float32)
    if not out.is_floating_point():
        wide, alpha, beta = out.dtype, int(alpha), int(beta)
    total = call("matmul", a, b, dtype=wide)
    if not _is(alpha, 1):
        total = call("mul", total, alpha)
    # With a beta of 0, not even a NaN in the bias counts.
    if not _is(beta, 0):
        scaled = cast(bias, wide)
        total = call(
            "add", total, scaled if _is(beta, 1) else call("mul", scaled, beta)
        )
    return call("cast", total, dtype=out.dtype)


def _attention(
    operands: Sequence[Value | None], dropout: float, causal: bool, scale: float | None
) -> Sequence[Term]:
    if dropout != 0:
        raise Unsupported("it has dropout")
    attributes: dict[str, Attribute] = {"causal": causal}
    if scale is not None:
        attributes["scale"] = float(scale)
    given = [x for x in operands if x is not None]
    return call_many("attention_with_logsumexp", 2, *given, **attributes)


def _flash_for_cpu(
    outs: Sequence[Tensor],
    q: Value,
    k: Value,
    v: Value,
    dropout_p: float = 0,
    is_causal: bool = False,
    *,
    attn_mask: Value | None = None,
    scale: float | None = None,
) -> Sequence[Term]:
    return _attention((q, k, v, attn_mask), dropout_p, is_causal, scale)


def _flash(
    outs: Sequence[Tensor],
    q: Value,
    k: Value,
    v: Value,
    dropout_p: float = 0,
    is_causal: bool = False,
    return_debug_mask: bool = False,
    *,
    scale: float | None = None,
) -> Sequence[Term]:
    # This kernel aligns its mask with the last key, not the first.
    if is_causal and not statically_known_true(q.shape[-2] == k.shape[-2]):
        raise Unsupported("it is causal, and may have more keys than queries or fewer")
    return _attention((q, k, v), dropout_p, is_causal, scale)[:1]


def _with_bias(
    outs: Sequence[Tensor],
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
) -> Sequence[Term]:
    return _attention((q, k, v, attn_bias), dropout_p, is_causal, scale)[:1]


RULES: dict[str, Callable[..., Term | Sequence[Term]]] = {
    **dict.fromkeys(("aten.mm", "aten.bmm", "aten.mv", "aten._int_mm"), _matmul),
    **dict.fromkeys(("aten.addmm", "aten.baddbmm", "aten.addmv"), _add_product),
    "aten._scaled_dot_product_flash_attention_for_cpu": _flash_for_cpu,
    "aten._scaled_dot_product_flash_attention": _flash,
    "aten._scaled_dot_product_efficient_attention": _with_bias,
    "aten._scaled_dot_product_cudnn_attention": _with_bias,
}
