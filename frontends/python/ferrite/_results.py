"""What a call of a program returns."""

from collections import namedtuple
from collections.abc import Iterable
from functools import cache
from typing import Any, ClassVar, SupportsIndex


class Results(tuple[Any, ...]):
    """A named tuple that also takes an output's name as an index."""

    __slots__ = ()
    _names: ClassVar[tuple[str, ...]] = ()

    def __getitem__(self, key: SupportsIndex | slice | str) -> Any:
        if not isinstance(key, str):
            return super().__getitem__(key)
        if self._names.count(key) != 1:
            raise KeyError(f"{key!r} is not one of the outputs {list(self._names)}")
        return self[self._names.index(key)]

    def __reduce__(self) -> tuple[Any, ...]:
        return name_results, (self._names, tuple(self))


def name_results(names: tuple[str, ...], values: Iterable[Any]) -> Results:
    return tuple.__new__(_results_type(names), values)


@cache
def _results_type(names: tuple[str, ...]) -> type[Results]:
    # Libraries that walk nested results, as PyTorch does, know no other kind of tuple.
    fields = namedtuple("fields", names, rename=True)  # type: ignore[misc]
    return type("Results", (Results, fields), {"__slots__": (), "_names": names})
