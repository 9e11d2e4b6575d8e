"""Triangular systems, by an inverse in float64 that is doubled from the diagonal up."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ferrite._errors import Unsupported


def _inverse(strict: Tensor) -> Tensor:
    """Of the identity plus a matrix that is zero on and above its diagonal."""
    if not isinstance(size := strict.shape[-1], int):
        raise Unsupported("the size of its matrix is symbolic")
    whole = 1 << (size - 1).bit_length()
    strict = torch.constant_pad_nd(strict, (0, whole - size) * 2)
    blocks = strict.new_ones((*strict.shape[:-2], whole, 1, 1))
    while (side := blocks.shape[-1]) < whole:
        pairs = whole // side // 2
        tiles = strict.reshape(*strict.shape[:-2], *(pairs, 2, side) * 2)
        between = tiles[..., 1, :, :, 0, :].diagonal(0, -4, -2).movedim(-1, -3)
        upper, lower = blocks[..., ::2, :, :], blocks[..., 1::2, :, :]
        corner = -(lower @ between @ upper)
        top = torch.constant_pad_nd(upper, (0, side))
        blocks = torch.cat([top, torch.cat([corner, lower], -1)], -2)
    return blocks[..., 0, :size, :size]


def _solve(
    a: Tensor, b: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Tensor:
    if a.is_complex():
        raise Unsupported("Ferrite lacks it for complex numbers")
    if not left:
        return _solve(a.mT, b.mT, upper=not upper, unitriangular=unitriangular).mT
    if upper:
        a, b = a.flip(-2, -1), b.flip(-2)
        return _solve(a, b, upper=False, unitriangular=unitriangular).flip(-2)
    a, b = a.double(), b.double()
    if not unitriangular:
        diagonal = a.diagonal(0, -2, -1).unsqueeze(-1)
        a, b = a / diagonal, b / diagonal
    # What is not finite must spoil only its own row and the later ones.
    strict = a.tril(-1)
    plain, right = (x.nan_to_num(0, 0, 0) for x in (strict, b))
    spoiled = b - right + (strict - plain).sum(-1, keepdim=True)
    return _inverse(plain) @ right + spoiled.cumsum(-2)


def _triangular_solve(
    b: Tensor,
    a: Tensor,
    upper: bool = True,
    transpose: bool = False,
    unitriangular: bool = False,
) -> tuple[Tensor, Tensor]:
    matrix = a.mT if transpose else a
    x = _solve(matrix, b, upper=upper != transpose, unitriangular=unitriangular)
    return x, a.expand(*x.shape[:-2], -1, -1)


DEFINITIONS: dict[str, Callable[..., Any]] = {
    "aten.linalg_solve_triangular": _solve,
    "aten.triangular_solve": _triangular_solve,
}
