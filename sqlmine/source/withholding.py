"""What a copy of the rows has in place of the columns that the user leaves out.

Their values stay at the source. But an id or a date may still tie rows together, and a test that ignored
that would flatter the model. So such a column is copied as each value's rank, and any other as NULL.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

from sqlmine.base import naming
from sqlmine.base.values import ValueType
from sqlmine.engines import Dialect, Reader, Workspace
from sqlmine.engines.windows import Window
from sqlmine.source.snapshot import Field, Snapshot
from sqlmine.source.tables import NEAR_KEY_SHARE

MOST_RANKED = 8
"""Each rank costs the source a sort."""
KEY_SEPARATORS = "-_/.: "
LONGEST_KEY_SUFFIX = 6
"""A key may end in a separator and a short suffix, as `10248-2` does, whose start names its parent."""


@dataclass(frozen=True)
class Withholding:
    """The fields of some rows whose values are not copied, and those of them whose ranks are."""

    rows: Snapshot
    fields: Collection[Field]
    ranked: Collection[Field]

    @classmethod
    def of(cls, rows: Snapshot) -> Self:
        """Rank the fields that are likeliest to group or order the rows."""
        fields = [field for field in rows.fields.values() if field.name in rows.withheld]
        foreign_keys = {name for key in rows.source.keys.foreign for name in key.columns}

        def is_likely(field: Field) -> bool:
            return field.type.is_moment or field.name in foreign_keys or naming.names_identifier(field.name)

        def is_possible(field: Field) -> bool:
            # A warehouse bills by the bytes read, most of which are text.
            is_cheap_text = field.type.is_text and isinstance(rows.source.engine, Workspace)
            return is_likely(field) or is_cheap_text or field.type is ValueType.INTEGER

        candidates = sorted(filter(is_possible, fields), key=is_likely, reverse=True)
        return cls(rows, fields, candidates[:MOST_RANKED])

    def exported(self) -> dict[str, str]:
        """By the names that the copy gives them, the SQL of the ranks at the source."""
        dialect = self.rows.engine.dialect
        ranks = {}
        for field in self.ranked:
            column = self.rows.expressions[field.sql]
            if field.type.is_moment:
                ranks[field.sql] = _rank_sql(dialect, dialect.day(column), ValueType.DATE)
            else:
                ranks[field.sql] = _rank_sql(dialect, column, field.type)
            if field.type.is_text:
                ranks[f"{field.sql}_start"] = _rank_sql(dialect, _start_sql(dialect, column), field.type)
        return ranks

    def stand_in_sql(self, field: Field, local: Reader, table: str) -> str:
        """The SQL of a value of the field's type for each rank, over DuckDB's table of the `exported`."""
        rank = f"CAST({field.sql} AS INTEGER)"
        if field not in self.ranked:
            return local.dialect.cast("NULL", field.type)
        if field.type.is_moment:
            return local.dialect.cast(f"DATE '1970-01-01' + {rank}", field.type)
        if field.type.is_text:
            start = f"CAST({field.sql}_start AS INTEGER)"
            end = f"dense_rank() OVER (PARTITION BY {start} ORDER BY {rank})"
            return f"COALESCE(printf('a%010d-%06d', {start}, {end}), printf('b%010d', {rank}))"
        if not field.type.is_number:
            return local.dialect.cast("NULL", field.type)
        values, rows = local.row(f"SELECT COUNT(DISTINCT {field.sql}), COUNT({field.sql}) FROM {table}")
        # The ranks of any measurement would pass for the rows' numbers, which are never negative.
        shift = rows + 2 if values >= NEAR_KEY_SHARE * rows else 0
        return local.dialect.cast(f"{rank} - {shift}", field.type)


def without_unread(rows: Snapshot) -> Snapshot:
    """The rows with NULL for each withheld field that is not ranked, so that no scan reads its column."""
    withholding = Withholding.of(rows)
    unread = (field for field in withholding.fields if field not in withholding.ranked)
    nulls = {field.sql: rows.engine.dialect.cast("NULL", ValueType.INTEGER) for field in unread}
    return replace(rows, expressions=rows.expressions | nulls)


def _rank_sql(dialect: Dialect, sql: str, value_type: ValueType) -> str:
    return (
        f"CASE WHEN {sql} IS NOT NULL THEN {Window.dense_rank([dialect.sortable(sql, value_type)]).sql} END"
    )


def _start_sql(dialect: Dialect, text: str) -> str:
    """What precedes a key's last separator and its short suffix. NULL if it has none."""
    length = dialect.length_sql.format(text)
    separators = ", ".join(map(dialect.string, KEY_SEPARATORS))
    part = dialect.substring_sql.format
    arms = (
        f"WHEN {length} > {suffix + 1} AND {part(text, f'{length} - {suffix}', 1)} IN ({separators})"
        f" THEN {part(text, 1, f'{length} - {suffix + 1}')}"
        for suffix in range(1, LONGEST_KEY_SUFFIX + 1)
    )
    return f"CASE {' '.join(arms)} END"
