"""Keys that the user states, as `orders.ship_via=shippers.shipper_id`."""

from dataclasses import dataclass

from sqlmine.errors import SqlmineError, match_name
from sqlmine.table.joins.links import Known, Link
from sqlmine.table.source import Source, Tables

FORM = "Write it as TABLE.COLUMN=PARENT.COLUMN, or for several columns as TABLE.A,B=PARENT.X,Y."


@dataclass(frozen=True)
class StatedKey:
    text: str
    link: Link


def read_key(text: str, source: Source, tables: Tables) -> StatedKey:
    """Without a table on its left side, the key is one of `source`."""
    left, _, right = (side.strip() for side in text.partition("="))
    try:
        if not left or "." not in right:
            raise SqlmineError(FORM)
        first = left.split(",")[0].strip()
        is_own = "." not in first or match_name(first, source.names)
        child = source if is_own else _table_of(left, tables)
        parent = _table_of(right, tables)
        columns, key = _columns(left, child), _columns(right, parent)
        if len(columns) != len(key):
            raise SqlmineError(f"Its sides have {len(columns)} and {len(key)} columns. {FORM}")
        return StatedKey(text, Link.checked(child, columns, parent, key, Known.STATED))
    except SqlmineError as error:
        raise SqlmineError(f"--key '{text}': {error}") from error


def _table_of(side: str, tables: Tables) -> Source:
    """The table that the side starts with. Its name may hold dots, and so may a column's."""
    first = side.split(",")[0]
    starts = [first[:at] for at, letter in enumerate(first) if letter == "."] or [first]
    return tables.open(
        next(filter(None, map(tables.named, reversed(starts))), None) or tables.find(starts[-1])
    )


def _columns(side: str, source: Source) -> list[str]:
    """The columns that the side lists, each with or without its table."""
    names = []
    for part in map(str.strip, side.split(",")):
        ends = [part, *(part[at + 1 :] for at, letter in enumerate(part) if letter == ".")]
        names.append(
            source.column(next((end for end in ends if match_name(end, source.names)), ends[-1])).name
        )
    return names
