"""How a program was loaded, which is what a pickle of it holds."""

import copy
import os
from collections.abc import Mapping
from typing import Any

from ferrite._errors import Error
from ferrite._options import Path

_PATHS = "path", "dump_dir", "tuning"


class Origin:
    """The arguments of `load`, in a form that means the same in another process."""

    def __init__(self, **arguments: Any) -> None:
        self._arguments = copy.deepcopy(arguments) | {
            name: os.path.abspath(arguments[name]) for name in _PATHS if arguments[name]
        }
        self._version = _version(arguments["path"])

    def arguments(self) -> Mapping[str, Any]:
        """Raises if they would no longer give the same program."""
        path = self._arguments["path"]
        if _version(path) != self._version:
            raise Error(f"{path} has changed since the pickled program was loaded")
        return self._arguments


def _version(path: Path) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns
