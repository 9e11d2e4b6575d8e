"""The operators that Ferrite computes with more work than PyTorch's kernels do.

They are translated only where nothing may be left to PyTorch.
"""

from typing import Any

from torch import fx
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ferrite._torch.definitions import special, triangular
from ferrite._torch.nodes import fake, operator_name
from ferrite._torch.rules import fourier, grouped

_ALWAYS = frozenset(
    {*special.DEFINITIONS, *fourier.RULES}
    | {
        "aten.mvlgamma",
        "aten.special_log_ndtr",
        "aten._pdist_forward",
        "aten._trilinear",
    }
)
# Beyond this, the inverse of a matrix costs more than substitution does.
_LARGEST_INVERTED = 64


def suits_pytorch(node: fx.Node) -> bool:
    name = operator_name(node)
    if name in triangular.DEFINITIONS:
        matrix: Any = fx.map_arg(node.args, fake)[name == "aten.triangular_solve"]
        return not statically_known_true(matrix.shape[-1] <= _LARGEST_INVERTED)
    # On a GPU, PyTorch's kernel copies no rows, and does not wait for the offsets.
    return name in _ALWAYS or (name == grouped.NAME and fake(node).is_cuda)
