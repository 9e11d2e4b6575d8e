"""Options that `load` and the torch.compile backend read alike."""

import math
import operator
import os
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple, SupportsIndex, TypeAlias, get_args

Path: TypeAlias = str | os.PathLike[str]
Tier: TypeAlias = Literal["auto", "prebuilt", "compiled"]


def encode_path(path: Path) -> bytes:
    if b"\0" in (encoded := os.fsencode(path)):
        raise ValueError("the path holds a null character")
    return encoded


def _encode_optional(option: str, path: Path | None) -> bytes | None:
    if not isinstance(path, str | os.PathLike | None):
        raise TypeError(f"{option!r} is a path or None, not {path!r}")
    return None if path is None else encode_path(path)


class NativeOptions(NamedTuple):
    """What `_native.compile` takes besides the graph and its device."""

    dump_dir: bytes | None  # None leaves the choice to FERRITE_DUMP_DIR
    unfused: str
    tuning: bytes | None
    tune_seconds: float
    tier: Tier | None  # None leaves the choice to FERRITE_TIER
    fixed_sizes: tuple[tuple[str, int], ...] = ()
    # Each has a name and an array on the host.
    fixed_inputs: tuple[tuple[str, object], ...] = ()
    examples: tuple[tuple[str, object], ...] = ()

    def fixing(self, values: Mapping[str, object]) -> "NativeOptions":
        """The same with these sizes and inputs as constants."""
        sizes, inputs = [], []
        for name, value in values.items():
            if hasattr(value, "__dlpack__"):
                inputs.append((name, value))
            elif isinstance(value, SupportsIndex):
                sizes.append((name, operator.index(value)))
            else:
                raise TypeError(
                    f"{name!r} is fixed by an integer or an array, not {value!r}"
                )
        return self._replace(fixed_sizes=tuple(sizes), fixed_inputs=tuple(inputs))


def native_options(
    dump_dir: Path | None,
    unfused: str | Iterable[str],
    tuning: Path | None,
    tune_seconds: float,
    tier: Tier | None,
) -> NativeOptions:
    if not isinstance(tune_seconds, int | float):
        raise TypeError(f"'tune_seconds' is a number, not {tune_seconds!r}")
    if not 0 <= tune_seconds < math.inf:
        raise ValueError(f"'tune_seconds' is 0 or more, not {tune_seconds!r}")
    if tier not in (None, *get_args(Tier)):
        raise ValueError(f"'tier' is 'auto', 'prebuilt' or 'compiled', not {tier!r}")
    return NativeOptions(
        _encode_optional("dump_dir", dump_dir),
        ",".join(split_names("unfused", unfused)),
        _encode_optional("tuning", tuning),
        tune_seconds,
        tier,
    )


def positive(what: str, number: int) -> int:
    if not isinstance(number, SupportsIndex):
        raise TypeError(f"{what} is an integer, not {number!r}")
    if number < 1:
        raise ValueError(f"{what} is 1 or more, not {number}")
    return operator.index(number)


def split_names(option: str, names: str | Iterable[str]) -> list[str]:
    """Takes a list of names, or a string with commas between them."""
    items = list(names) if isinstance(names, Iterable) else None
    if items is None or not all(isinstance(item, str) for item in items):
        raise TypeError(f"{option!r} is a string or a list of them, not {names!r}")
    text = names if isinstance(names, str) else ",".join(items)
    return text.replace(",", " ").split()
