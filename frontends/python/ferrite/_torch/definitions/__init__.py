"""Ferrite's own definitions of ATen operators, in terms of simpler ATen operators.

A definition takes the operator's arguments, as fake tensors, and may raise Unsupported.
It changes no tensor in place. Its results are cast to the operator's types.
"""

from collections.abc import Callable, Mapping
from typing import Any

from ferrite._torch.definitions import (
    algebra,
    encoders,
    interpolation,
    losses,
    placing,
    pooling,
    ranking,
    sampling,
    special,
    thresholds,
    triangular,
)

DEFINITIONS: Mapping[str, Callable[..., Any]] = {
    **algebra.DEFINITIONS,
    **encoders.DEFINITIONS,
    **interpolation.DEFINITIONS,
    **losses.DEFINITIONS,
    **placing.DEFINITIONS,
    **pooling.DEFINITIONS,
    **ranking.DEFINITIONS,
    **sampling.DEFINITIONS,
    **special.DEFINITIONS,
    **thresholds.DEFINITIONS,
    **triangular.DEFINITIONS,
}
