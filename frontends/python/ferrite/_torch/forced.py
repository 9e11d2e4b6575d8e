"""The operators that the user wants left to PyTorch."""

import re
import warnings
from collections.abc import Iterable

import torch
from torch import fx

from ferrite._options import split_names
from ferrite._torch.nodes import is_view, operator_name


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

    def __repr__(self) -> str:
        return f"ForcedOperators({sorted(self._names) + ['all'] * self._all})"

    def __contains__(self, name: object) -> bool:
        return self._all or name in self._names

    def covers(self, node: fx.Node) -> bool:
        """Whether the node is named, or does the work of a function that is.

        PyTorch writes some out before a backend sees them, as `linear` by `addmm`.
        """
        if operator_name(node) in self:
            return True
        sources = node.meta.get("source_fn_stack") or ()
        called = (re.sub(r"_\d+$", "", name) for name, _ in sources[-1:])
        return not is_view(node) and any(f"aten.{name}" in self for name in called)
