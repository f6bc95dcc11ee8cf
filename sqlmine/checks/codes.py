"""The different rows of some columns as small integers, from one GROUP BY."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from sqlmine.base.arrays import Integers, Mask
from sqlmine.base.limits import MAX_VALUE_LENGTH
from sqlmine.checks.table import CheckedTable
from sqlmine.checks.values import ColumnFaults
from sqlmine.columns.summaries import read_value, value_sql
from sqlmine.engines.dialect import select
from sqlmine.model.checks import Fault
from sqlmine.reducts.dependencies.cells import Cells, combined


class CodedRows:
    """The rows of a relation of the working set. Columns are known by their places among `columns`."""

    def __init__(self, table: CheckedTable, columns: Sequence[ColumnFaults], relation: str) -> None:
        self.table = table
        self.columns = columns
        hashes = {f"h{place}": self._hash_sql(place) for place in range(len(columns))}
        names = ", ".join(hashes)
        *fetched, self.copies = table.engine.integer_columns(
            f"SELECT {names}, COUNT(*) FROM ({select(hashes, relation)})"
            f" GROUP BY {names} ORDER BY hash({names})"
        )
        self._hashes: list[Integers] = []
        self.codes: list[Integers] = []
        while fetched:
            different, codes = np.unique(fetched.pop(0), return_inverse=True)
            self._hashes.append(different)
            self.codes.append(codes.astype(np.int32))

    def __len__(self) -> int:
        return len(self.copies)

    def _hash_sql(self, place: int) -> str:
        """A hash that is positive for a value, 0 for NULL and negative for a blank in disguise."""
        faults = self.columns[place]
        cell = self.table.here(faults.column)
        hashed = f"CAST(hash({cell.column}) >> 2 AS BIGINT) + 1"
        is_blank = faults.odd_sql(cell, Fault.BLANK) or "FALSE"
        return f"CASE WHEN {cell.column} IS NULL THEN 0 WHEN {is_blank} THEN -({hashed}) ELSE {hashed} END"

    @cached_property
    def is_known(self) -> list[Mask]:
        """For each column, the rows that have neither NULL nor a blank."""
        return [(hashes > 0)[codes] for hashes, codes in zip(self._hashes, self.codes, strict=True)]

    @cached_property
    def known_codes(self) -> Integers:
        """The codes with a row for each row, and -1 where a value is not known."""
        return np.where(np.transpose(self.is_known), np.transpose(self.codes), -1).copy()

    def distinct(self, place: int) -> int:
        """The number of a column's codes."""
        return len(self._hashes[place])

    def key(self, places: Iterable[int]) -> Integers:
        """A number for each row, counted from 0, which two share just if they agree on these columns."""
        columns = [self.codes[place] for place in places]
        return (
            columns[0]
            if len(columns) == 1
            else np.unique(combined(columns, len(self)), return_inverse=True)[1]
        )

    def cells(self, key: Integers, right: int, rows: Integers) -> Cells:
        """Count some rows by their `key` and by a column."""
        return Cells.of(key[rows], self.codes[right][rows], self.copies[rows])

    def spelt(self, place: int, codes: Iterable[int]) -> dict[int, str | None]:
        """The exact spelling of some of a column's codes, without those that are too long to be named."""
        column, engine = self.columns[place].column, self.table.engine
        code_of = {int(self._hashes[place][code]): int(code) for code in codes}
        if not code_of:
            return {}
        wanted = engine.dialect.inline_table("wanted", ["hashed"], [(hashed,) for hashed in code_of])
        hashed = self._hash_sql(place)
        rows = engine.rows(
            f"SELECT {hashed}, {value_sql(engine.dialect, column.field.sql, column.type)}"
            f" FROM (SELECT DISTINCT * FROM {self.table.over(column)} WHERE {hashed} IN (FROM {wanted}))"
        )
        return {
            code_of[hashed]: text and read_value(column.type, text, position).text
            for hashed, text, position in rows
            if len(text or "") <= MAX_VALUE_LENGTH
        }
