"""The `_foreach_` operators, as one operation for each tensor of their lists."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ferrite._errors import Unsupported

PREFIX = "aten._foreach_"


def _scaled(function: Callable[..., Tensor], *arguments: Any) -> Tensor:
    x, a, b, *value = arguments
    if value and isinstance(value[0], Tensor):
        raise Unsupported("its scalars are a tensor")
    return function(x, a, b, value=value[0] if value else 1)


# Where that operation is not the one of the same name.
_MEMBERS: dict[str, Callable[..., Tensor]] = {
    "maximum": torch.clamp_min,
    "minimum": torch.clamp_max,
    "addcmul": partial(_scaled, torch.addcmul),
    "addcdiv": partial(_scaled, torch.addcdiv),
    "norm": lambda x, order=2, dtype=None: torch.linalg.vector_norm(
        x, order, dtype=dtype
    ),
    "zero": torch.zeros_like,
    "copy": torch.ops.aten.copy,
}


def member_by_member(name: str, /, *args: Any, **kwargs: Any) -> list[Tensor]:
    short = name.removeprefix(PREFIX)
    function = _MEMBERS.get(short) or getattr(torch, short)
    count = next(len(x) for x in args if isinstance(x, list))
    return [
        function(*(x[i] if isinstance(x, list) else x for x in args), **kwargs)
        for i in range(count)
    ]
