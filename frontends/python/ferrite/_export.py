"""ferrite.export, which imports PyTorch only when it is called."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ferrite._options import Path

if TYPE_CHECKING:
    import torch


def export(
    model: "torch.nn.Module | torch.export.ExportedProgram",
    example_inputs: Sequence[Any] | Mapping[str, Any] | None,
    path: Path,
    *,
    dynamic_shapes: Sequence[Any] | Mapping[str, Any] | None = None,
) -> None:
    """Writes a whole model, with its weights as constants, to a .firb or .fir file.

    A module is traced by `torch.export.export` on `example_inputs`, which are its
    arguments by position or by name, and with `dynamic_shapes`. An ExportedProgram
    has been traced already, and its `example_inputs` may be None.

    Raises Unsupported, naming every operator that Ferrite lacks.
    """
    from ferrite._torch.export import export_model

    export_model(model, example_inputs, path, dynamic_shapes)
