"""What a copy of the rows has in place of the columns that the user leaves out.

Their values stay at the source. But an id or a date may still tie rows together, and a test that ignored
that would flatter the model. So such a column is copied as each value's rank, and any other as NULL.
"""

from collections.abc import Collection, Iterable

from sqlmine import naming
from sqlmine.engines import Dialect, Engine
from sqlmine.engines.windows import Window
from sqlmine.source.snapshot import Field
from sqlmine.source.tables import NEAR_KEY_SHARE, Source
from sqlmine.values import ValueType

MOST_RANKED = 8
"""Each rank costs the source a sort."""


def ranked_fields(source: Source, withheld: Iterable[Field]) -> Collection[Field]:
    """Those that are likeliest to group or order the rows."""
    foreign_keys = {name for key in source.keys.foreign for name in key.columns}

    def is_likely(field: Field) -> bool:
        return field.type.is_moment or field.name in foreign_keys or naming.names_identifier(field.name)

    possible = (
        field
        for field in withheld
        if is_likely(field) or field.type.is_text or field.type is ValueType.INTEGER
    )
    return sorted(possible, key=is_likely, reverse=True)[:MOST_RANKED]


def rank_sql(dialect: Dialect, sql: str, value_type: ValueType) -> str:
    """At the source: the place of a value among the different ones, or of a moment's day."""
    ordered = dialect.day(sql) if value_type.is_moment else dialect.sortable(sql, value_type)
    return f"CASE WHEN {sql} IS NOT NULL THEN {Window.dense_rank([ordered]).sql} END"


def stand_in_sql(local: Engine, ranks: str, field: Field) -> str:
    """In DuckDB: a value of the field's type for each rank in the table `ranks`, in the same order."""
    rank = f"CAST({field.sql} AS INTEGER)"
    if field.type.is_moment:
        return local.dialect.cast(f"DATE '1970-01-01' + {rank}", field.type)
    if field.type.is_text:
        return f"printf('v%010d', {rank})"
    if not field.type.is_number:
        return local.dialect.cast("NULL", field.type)
    values, rows = local.row(f"SELECT COUNT(DISTINCT {field.sql}), COUNT({field.sql}) FROM {ranks}")
    # The ranks of any measurement would pass for the rows' numbers, which are never negative.
    return local.dialect.cast(f"{rank} - {rows + 2 if values >= NEAR_KEY_SHARE * rows else 0}", field.type)
