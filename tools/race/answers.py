"""Checks a compiled program's results against eager at a wider precision."""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map
from workloads import Function, Inputs


def errors(result: Any, reference: Any) -> list[float]:
    """For each output, the relative error by norm and that of the worst element."""
    found = []
    for got, want in zip(tree_leaves(result), tree_leaves(reference), strict=True):
        if got.shape != want.shape:
            raise ValueError("wrong shape")
        if want.is_complex():
            got, want = torch.view_as_real(got), torch.view_as_real(want)
        if want.is_floating_point():
            want = want.double()
            miss = got.double() - want
            found.append((miss.norm() / want.norm()).item())
            found.append((miss.abs().max() / want.abs().max()).item())
        elif not torch.equal(got, want):
            raise ValueError("wrong integers")
    return found


def checker(
    function: Function, inputs: Inputs, device: str
) -> Callable[[Function], None]:
    """Returns a check that a runner is about as near to the reference as eager is."""
    wide = torch.float64 if device == "cpu" else torch.float32
    before = tree_map(torch.clone, inputs)
    reference = function(
        *tree_map(lambda t: t.to(wide) if t.is_floating_point() else t, inputs)
    )
    eager = function(*inputs)
    allowed = [max(4 * error, 3e-5) for error in errors(eager, reference)]

    def types(result: Any) -> list[torch.dtype]:
        return [tensor.dtype for tensor in tree_leaves(result)]

    def check(runner: Function) -> None:
        result = runner(*inputs)
        if types(result) != types(eager):
            raise ValueError("wrong output type")
        if not all(map(torch.equal, tree_leaves(inputs), tree_leaves(before))):
            raise ValueError("an input was overwritten")
        for found, limit in zip(errors(result, reference), allowed, strict=True):
            if not found <= limit:
                raise ValueError(f"error {found:.1e}, allowed {limit:.1e}")

    return check
