"""Rules for sorting."""

from collections.abc import Callable, Sequence

from torch import Tensor

from ferrite._torch.terms import Term, Value, call_many


def _sort(
    outs: Sequence[Tensor],
    x: Value,
    dim: int = -1,
    descending: bool = False,
    *,
    stable: bool | None = None,
) -> Sequence[Term]:
    return call_many("sort", 2, x, axis=dim, descending=descending)


def _topk(
    outs: Sequence[Tensor],
    x: Value,
    k: int,
    dim: int = -1,
    largest: bool = True,
    sorted: bool = True,
) -> Sequence[Term]:
    count = k if x.ndim else 1
    return call_many("top_k", 2, x, k=count, axis=dim, largest=largest)


RULES: dict[str, Callable[..., Sequence[Term]]] = {
    "aten.sort": _sort,
    "aten.topk": _topk,
}
