"""How ATen operators are said in Ferrite's.

A rule takes PyTorch's fake result, for its type and shape, and then the
operator's arguments, with a Value for each tensor. It returns a term of exactly
that type and shape (a list of them for several results), or raises Unsupported.
One rule serves all overloads of its operator.
"""

from collections.abc import Callable, Mapping, Sequence

from ferrite._torch.rules import (
    attention,
    bags,
    complexes,
    fourier,
    grouped,
    movement,
    pointwise,
    products,
    randoms,
    reductions,
    scans,
    scatters,
    selection,
    sorts,
    storage,
    windows,
)
from ferrite._torch.terms import Term

RULES: Mapping[str, Callable[..., Term | Sequence[Term]]] = {
    **pointwise.RULES,
    **movement.RULES,
    **reductions.RULES,
    **scans.RULES,
    **scatters.RULES,
    **sorts.RULES,
    **selection.RULES,
    **bags.RULES,
    **fourier.RULES,
    **complexes.RULES,
    **randoms.RULES,
    **products.RULES,
    **grouped.RULES,
    **attention.RULES,
    **windows.RULES,
    **storage.RULES,
}
