"""Compares C++ sources up to comments, includes, spacing and renamed identifiers."""

import re
from itertools import zip_longest

_COMMENT_OR_TOKEN = re.compile(
    r"""
    //.* | /\*(?s:.*?)\*/ | \#include.*
    | ( "(?:\\.|[^"\\])*" | \.?\d(?:[eEpP][+-]|[\w.])* | \w+ | \S )
    """,
    re.VERBOSE,
)


def _tokens(source: str) -> list[str]:
    return [token for token in _COMMENT_OR_TOKEN.findall(source) if token]


class Renaming:
    """One renaming for many pairs of sources.

    It is one to one over them all. So `Add` cannot pass as a new name for `Sub` in
    one source if any other still has either.
    """

    def __init__(self) -> None:
        self._new_by_old: dict[str, str] = {}
        self._old_by_new: dict[str, str] = {}

    def extend(self, old_source: str, new_source: str) -> bool:
        """Adds the names of a pair, or else returns False and adds none."""
        pairs = set(zip_longest(_tokens(old_source), _tokens(new_source), fillvalue=""))
        names = {pair for pair in pairs if all(map(str.isidentifier, pair))}
        new_by_old = dict(names)
        fits = (
            all(old == new for old, new in pairs - names)
            and len(names) == len(set(new_by_old.values()))
            and all(
                self._new_by_old.get(old, new) == new
                and self._old_by_new.get(new, old) == old
                for old, new in names
            )
        )
        if fits:
            self._new_by_old |= new_by_old
            self._old_by_new |= {new: old for old, new in names}
        return fits

    def changes(self) -> dict[str, str]:
        """The new name of each identifier that has one."""
        return {old: new for old, new in sorted(self._new_by_old.items()) if old != new}
