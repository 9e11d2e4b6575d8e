"""Makes the blocks of a `BlockMask` part of its mask function.

PyTorch's compiled `flex_attention` sees all of a full block, what the function allows
of a partial one, and nothing else. Its eager form asks the function alone.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, fx
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.nn.attention.flex_attention import _LARGE_SPARSE_BLOCK_SIZE

from ferrite._torch.nodes import operator_name

_PARTIAL, _FULL = 1, 2


def whole_mask(block_mask: Sequence[Any]) -> Callable[..., Tensor]:
    """Takes `BlockMask.as_tuple()`, and gives a function with its `mask_mod`'s form."""
    _, keys, counts, indices, full_counts, full_indices, *_ = block_mask
    height, width = map(int, block_mask[-3:-1])
    mask_mod: Callable[..., Tensor] = block_mask[-1]
    if width == _LARGE_SPARSE_BLOCK_SIZE:  # There was no mask.
        return mask_mod
    columns = torch.arange((keys + width - 1) // width, device=indices.device)
    marks = [_marks(counts, indices, columns, _PARTIAL)]
    if full_counts is not None:
        marks.append(_marks(full_counts, full_indices, columns, _FULL))
    # One table of 32-bit integers is the quickest to look up for each score.
    kinds = torch.cat(marks, -1).amax(-1)
    kinds = kinds[(None,) * (4 - kinds.ndim)]
    extents = kinds.shape[:2]
    own = [axis for axis in (0, 1) if not statically_known_true(extents[axis] == 1)]
    kinds = kinds.reshape(*(extents[axis] for axis in own), *kinds.shape[2:])

    def mask(b: Tensor, h: Tensor, q: Tensor, k: Tensor, *captured: Any) -> Tensor:
        place = *((b, h)[axis] % extents[axis] for axis in own), q // height, k // width
        kind: Tensor = torch.ops.aten.index(kinds, place)
        is_allowed = mask_mod(b, h, q, k, *captured)
        # The first condition is the same all over a block, which can then be skipped.
        return (kind != 0) & ((kind == _FULL) | is_allowed)

    return mask


def _marks(counts: Tensor, indices: Tensor, columns: Tensor, kind: int) -> Tensor:
    """For each block and each entry in its row's list, `kind` if that names it."""
    entries = torch.arange(indices.shape[-1], device=indices.device)
    listed = indices.where(entries < counts.unsqueeze(-1), -1)
    return (listed.unsqueeze(-2) == columns.unsqueeze(-1)).int() * kind


def apply_blocks_in_eager(node: fx.Node) -> None:
    """Has a pass of `flex_attention` that is left to PyTorch obey the blocks too."""
    node.target = _EAGER.get(operator_name(node), node.target)


def _with_whole_mask(args: Sequence[Any]) -> list[Any]:
    # The scale, the options and two tuples of captured values follow the mask.
    block_mask = args[-5]
    return [*args[:-5], (*block_mask[:-1], whole_mask(block_mask)), *args[-4:]]


def _forward(*args: Any) -> Any:
    return torch.ops.higher_order.flex_attention(*_with_whole_mask(args))


def _backward(*args: Any) -> Any:
    return torch.ops.higher_order.flex_attention_backward(*_with_whole_mask(args))


_EAGER = {"flex_attention": _forward, "flex_attention_backward": _backward}
