"""Rows as CSV that a spreadsheet can open safely."""

import re
from collections.abc import Iterable, Iterator, Sequence

FORMULA = re.compile(r"[\t\r]|\s*[-+=@]")
HARMLESS = re.compile(r"[-+]?[\d.,]*([eE][-+]?\d+)?")


def csv_lines(names: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """The header and then each row, as lines of CSV."""
    yield ",".join(map(_csv_field, names))
    for row in rows:
        yield ",".join(map(_csv_field, row))


def _csv_field(value: object) -> str:
    """A value as a field. The csv module would write NULL and empty text alike."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    field = value.hex() if isinstance(value, bytes) else str(value)
    if isinstance(value, str) and FORMULA.match(field) and not HARMLESS.fullmatch(field):
        field = "'" + field  # or a spreadsheet would run it
    if re.search(r'^$|^\s|\s$|[",;\r\n\t]', field):
        return '"' + field.replace('"', '""') + '"'
    return field
