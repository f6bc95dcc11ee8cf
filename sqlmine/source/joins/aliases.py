"""Names for joined tables and their columns, as in `customer.country`."""

from collections.abc import Collection, Iterable, Iterator
from itertools import count, takewhile

from sqlmine.source.joins import key_names
from sqlmine.source.joins.links import Link

NAME_BYTES = 63
"""PostgreSQL cuts a longer name without a word, and MariaDB refuses one over 64."""
ALIAS_BYTES = 24
"""What is left to the alias when both it and the column must be cut."""
CUT = "~"

JoinPath = tuple[str, ...]
"""The aliases that lead from the source to a joined table."""


def free_path(start: JoinPath, link: Link, taken: Collection[JoinPath]) -> JoinPath:
    """The path that leads on from `start` by this link, numbered if need be so that it is not `taken`."""
    alias = _alias(link)
    paths = ((*start, alias + mark) for mark in _marks())
    return next(path for path in paths if path not in taken)


def short_name(path: JoinPath, paths: Iterable[JoinPath]) -> str:
    """The shortest end of a path that no other path ends in."""
    others = [other for other in paths if other != path]
    ends = (path[-length:] for length in range(1, len(path)))
    unique_ends = (end for end in ends if all(other[-len(end) :] != end for other in others))
    return ".".join(next(unique_ends, path))


class ColumnNames:
    """Hands out names that every engine keeps whole and tells apart."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = {name.casefold() for name in taken}

    def new(self, alias: str, column: str) -> str:
        """Take a free name of the form `alias.column`, numbered or shortened if it must be."""
        names = (_within_limit(alias, mark, column) for mark in _marks())
        name = next(name for name in names if name.casefold() not in self._taken)
        self._taken.add(name.casefold())
        return name


def _alias(link: Link) -> str:
    table = link.parent_table
    noun = key_names.nouns(table)[0] or "parent"
    if link.is_reversed:
        return noun
    if len(link.pairs) == 1:
        return key_names.alias(link.columns[0], table) or noun
    # The columns billing_country and billing_zip lead to a billing_zone.
    columns, keys = (list(map(key_names.parts, names)) for names in (link.columns, link.parent_columns))
    shared = [
        words[0] for words in takewhile(lambda words: len(set(words)) == 1, zip(*columns, strict=False))
    ]
    return "_".join([*(word for word in shared if word not in [*keys[0], noun]), noun])


def _marks() -> Iterator[str]:
    """The suffixes that tell equal names apart: none, and then _2, _3 and so on."""
    yield ""
    yield from (f"_{number}" for number in count(2))


def _within_limit(alias: str, mark: str, column: str) -> str:
    """Join the parts of a name, cut to fit. Ends are kept, since the last word says what a thing is."""
    room = NAME_BYTES - len(f"{mark}.")
    alias = _end(alias, max(ALIAS_BYTES, room - len(column.encode())))
    return f"{alias}{mark}.{_end(column, room - len(alias.encode()))}"


def _end(text: str, size: int) -> str:
    encoded = text.encode()
    return text if len(encoded) <= size else CUT + encoded[len(CUT) - size :].decode(errors="ignore")
