"""The operators that the user wants left to PyTorch."""

import warnings
from collections.abc import Iterable

import torch

from ferrite._options import split_names


class ForcedOperators:
    """Takes names such as "sum", "aten.sum" and "prims.fma", or "all"."""

    def __init__(self, names: str | Iterable[str]) -> None:
        given = split_names("force_fallback", names)
        self._all = "all" in given
        self._names = {n if "." in n else f"aten.{n}" for n in given if n != "all"}
        for name in sorted(self._names):
            namespace, _, operator = name.partition(".")
            if not hasattr(getattr(torch.ops, namespace), operator):
                message = f"force_fallback: PyTorch has no operator {name!r}"
                warnings.warn(message, stacklevel=2)

    def __contains__(self, name: object) -> bool:
        return self._all or name in self._names
