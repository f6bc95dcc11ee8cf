"""Rows of the stored tables as dictionaries."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any

Record = dict[str, Any]
Tables = Mapping[str, Sequence[Record]]
"""One model's records, by table."""


def in_order(records: Sequence[Record]) -> list[Record]:
    return sorted(records, key=itemgetter("ordinal"))


def grouped(records: Sequence[Record], key: str) -> dict[Any, list[Record]]:
    groups = defaultdict(list)
    for record in in_order(records):
        groups[record[key]].append(record)
    return groups


def csv_line(names: Iterable[str]) -> str:
    """A list as one cell."""
    line = io.StringIO()
    csv.writer(line).writerow(names)
    return line.getvalue().removesuffix("\r\n")


def csv_fields(line: str) -> tuple[str, ...]:
    return tuple(next(csv.reader([line])))
