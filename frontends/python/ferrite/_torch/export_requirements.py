"""The conditions on sizes under which an exported program is right."""

from collections.abc import Sequence

import sympy
from torch._guards import detect_fake_mode
from torch.export import ExportedProgram
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols

from ferrite._errors import Unsupported
from ferrite._torch.nodes import fake, list_assertions

# PyTorch begins a range here of its own accord, as for `Dim.AUTO`; see small_sizes.py.
_LEAST_TRACED = 2


def list_conditions(
    program: ExportedProgram, assumed: Sequence[sympy.Basic] = ()
) -> list[sympy.Basic]:
    """The ranges of the sizes, the guards of the trace, and its assertions.

    `assumed` joins them. It may mention sizes that were later found to equal others.
    """
    conditions = []
    # Assertions say all that is known of data sizes.
    for size, bounds in program.range_constraints.items():
        if free_unbacked_symbols(size):
            continue
        if bounds.lower > _LEAST_TRACED:
            conditions.append(sympy.Ge(size, bounds.lower, evaluate=False))
        if bounds.upper.is_Integer:
            conditions.append(sympy.Le(size, bounds.upper, evaluate=False))

    fake_mode = detect_fake_mode([fake(node) for node in program.graph.nodes])
    shapes = fake_mode.shape_env if fake_mode else None
    guards = [shapes.replace(guard.expr) for guard in shapes.guards] if shapes else []
    if not guards and getattr(program, "_guards_code", None):
        raise Unsupported(
            "Ferrite cannot read the guards of a program that was loaded from a file:"
            f" {program._guards_code[0]}"
        )
    conditions += guards
    if shapes:
        conditions += [
            c.func(*map(shapes.replace, c.args), evaluate=False) for c in assumed
        ]

    conditions += list_assertions(program.graph)
    return [c for c in conditions if c is not sympy.true]
