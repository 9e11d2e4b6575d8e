"""Options that `load` and the torch.compile backend read alike."""

import os
from collections.abc import Iterable
from typing import TypeAlias

Path: TypeAlias = str | os.PathLike[str]


def encode_path(path: Path) -> bytes:
    if b"\0" in (encoded := os.fsencode(path)):
        raise ValueError("the path holds a null character")
    return encoded


def encode_dump_dir(dump_dir: Path | None) -> bytes | None:
    """None leaves the choice to FERRITE_DUMP_DIR."""
    if not isinstance(dump_dir, str | os.PathLike | None):
        raise TypeError(f"'dump_dir' is a path or None, not {dump_dir!r}")
    return None if dump_dir is None else encode_path(dump_dir)


def split_names(option: str, names: str | Iterable[str]) -> list[str]:
    """Takes a list of names, or a string with commas between them."""
    items = list(names) if isinstance(names, Iterable) else None
    if items is None or not all(isinstance(item, str) for item in items):
        raise TypeError(f"{option!r} is a string or a list of them, not {names!r}")
    text = names if isinstance(names, str) else ",".join(items)
    return text.replace(",", " ").split()
