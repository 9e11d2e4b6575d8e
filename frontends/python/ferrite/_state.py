"""The tensors that a program's outputs overwrite, such as a model's cache."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any


class State(Mapping[str, Any]):
    """Arrays by the names of their inputs; see `Program.new_state`.

    Programs whose state has the same names and types can take turns with one. It
    serves one call at a time.
    """

    def __init__(
        self, arrays: Mapping[str, Any], initial: Callable[[str, Any], Any]
    ) -> None:
        self._arrays = arrays
        self._initial = initial
        self.reset()

    def reset(self) -> None:
        """Returns each array to its initial value."""
        for name, array in self._arrays.items():
            array[...] = self._initial(name, array)

    def __getitem__(self, name: str) -> Any:
        return self._arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)
