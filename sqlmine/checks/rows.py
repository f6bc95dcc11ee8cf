"""Rows that repeat, and keys that are almost unique."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import combinations

from sqlmine.base import naming
from sqlmine.checks.conditions import fingerprint
from sqlmine.checks.suspicions import Suspicion, shown, some_of
from sqlmine.checks.table import CheckedTable, hash_of
from sqlmine.checks.values import ColumnFaults
from sqlmine.columns import shapes
from sqlmine.columns.summaries import Summary, read_value, value_sql
from sqlmine.engines.dialect import select
from sqlmine.model.checks import Fault
from sqlmine.source.tables import NEAR_KEY_SHARE

BEYOND_CHANCE = 10
"""Copies are this many times as common as chance would have them, and a key's repeats as much rarer."""
TELLING_COLUMNS = 5
"""The chance of a repeat is judged by so many columns. Further ones mostly follow from those."""
NEAR_TWINS = 4
"""Repeats are chance if so many times as many rows differ from another in one column only."""
KEY_REPEATS = 0.03
"""The greatest share of a key's rows that may repeat an earlier one's value."""
FEWEST_KEY_ROWS = 30
KEY_PARTS = 6
"""Keys of two columns are sought among so many of the most varied labels and dates."""
KEY_TEXT = re.compile(r"\S*[0-9@]\S*")


def repeats(table: CheckedTable, columns: Sequence[ColumnFaults]) -> Iterator[Suspicion]:
    """Find the rows that repeat another, and then the keys that different rows share."""
    serials = [
        column for column in table.columns if column.distinct == table.rows and shapes.names_rows(column)
    ][:1]
    content = [column for column in table.columns if column not in serials]
    different_rows = table.groups(content) if serials and content else table.different_rows
    surplus = table.rows - different_rows
    # Rows with numbers of their own that are often alike are simply alike things.
    is_plausible = surplus > 0 and (not serials or surplus <= KEY_REPEATS * table.rows)
    if is_plausible and _are_copies(table, content, surplus):
        yield _repeated_rows(table, content, serials)
    else:
        different_rows = table.rows
    for key, key_faults in _near_keys(table, columns, different_rows):
        yield _repeated_keys(table, key, key_faults, content if different_rows < table.rows else ())


def _are_copies(table: CheckedTable, columns: Sequence[Summary], surplus: int) -> bool:
    """Whether rows repeat beyond chance, which would also give many that differ in just one column."""
    telling = sorted(column.agreement for column in columns)[:TELLING_COLUMNS]
    if surplus <= BEYOND_CHANCE * _pairs_by_chance(table, telling):
        return False
    different_rows = table.rows - surplus
    is_label = (
        column.type.is_text or shapes.is_whole(column)
        for column in columns
        if column.groups >= NEAR_KEY_SHARE * different_rows
    )
    if any(is_label) or len(columns) == 1:
        return True
    hashes = {f"h{place}": f"hash({place}, {column.field.sql})" for place, column in enumerate(columns)}
    whole = " + ".join(f"CAST({name} >> 12 AS BIGINT)" for name in hashes)
    counts = ", ".join(f"COUNT(DISTINCT whole - CAST({name} >> 12 AS BIGINT))" for name in hashes)
    hashed = f"SELECT *, {whole} AS whole FROM ({select(hashes, table.over(*columns))})"
    near_twins = sum(
        different_rows - groups for groups in table.engine.row(f"SELECT {counts} FROM ({hashed})")
    )
    return bool(near_twins < min(NEAR_TWINS * surplus, different_rows))


def _pairs_by_chance(table: CheckedTable, agreements: Sequence[float]) -> float:
    return math.comb(table.rows, 2) * math.prod(agreements)


def _repeated_rows(table: CheckedTable, content: Sequence[Summary], serials: Sequence[Summary]) -> Suspicion:
    whole_row = fingerprint(list(map(table.at_source, content)))
    repeated = f"FROM {table.source.relation} GROUP BY {whole_row} HAVING COUNT(*) > 1"
    rows, originals = table.source.engine.row(
        f"SELECT SUM(n), COUNT(*) FROM (SELECT COUNT(*) AS n {repeated}) AS repeated"
    )
    rows = int(rows or 0)
    is_whole = len(table.columns) == len(table.source.columns)
    extent = "in every column" if is_whole else "in every checked column"
    where = f"{'' if is_whole else extent + ' '}but for {serials[0].name}" if serials else extent
    repeating = "1 of them repeats" if rows - originals == 1 else f"{rows - originals:,} of them repeat"
    trait = f"a twin that is the same {where}: {repeating} another"
    condition = f"{whole_row} IN (SELECT {whole_row} {repeated})"
    return Suspicion(Fault.REPEAT, None, trait, _commonest(table, content, "TRUE"), condition, rows=rows)


def _near_keys(
    table: CheckedTable, columns: Sequence[ColumnFaults], different_rows: int
) -> Iterator[tuple[Sequence[Summary], Sequence[ColumnFaults]]]:
    """The keys of one or two columns that a few different rows share, each with its columns' faults."""
    foreign = {name for key in table.source.keys.foreign for name in key.columns}
    parts = []
    for faults in columns:
        column = faults.column
        blanks = [value for odd, values in faults.found if odd.kind is Fault.BLANK for value in values]
        rows = column.present - sum(value.rows for value in blanks)
        # Whole rows that repeat are another finding, and the query of this one leaves them out.
        repeated = rows - ((column.distinct or 0) - len(blanks))
        if repeated - (table.rows - different_rows) > KEY_REPEATS * rows or rows < FEWEST_KEY_ROWS:
            parts += [faults] if _may_be_part(column) else []
        elif repeated > 0 and column.name not in foreign and _may_be_key(column, faults):
            yield [column], [faults]
    parts = sorted(parts, key=lambda faults: faults.column.agreement)[:KEY_PARTS]
    for pair in combinations(parts, 2):
        key = [faults.column for faults in pair]
        by_chance = _pairs_by_chance(table, [column.agreement for column in key])
        if by_chance >= 3 * BEYOND_CHANCE and math.prod(column.groups for column in key) >= table.rows / 2:
            repeated = different_rows - table.groups(key)
            if 0 < repeated <= min(KEY_REPEATS / 2 * table.rows, by_chance / BEYOND_CHANCE):
                yield key, pair
                return


def _may_be_key(column: Summary, faults: ColumnFaults) -> bool:
    """Whether nearly unique values were handed out. Names and measurements may well agree by chance."""
    if naming.names_postcode(column.name) or column.distinct is None:
        return False
    if column.type.is_text and all(KEY_TEXT.fullmatch(value.text) for value in faults.other_texts[:100]):
        return not shapes.is_time_as_text(column)
    is_label = column.type.is_text or shapes.is_whole(column)
    is_serial = shapes.is_whole(column) and shapes.is_dense(column)
    return is_serial or (is_label and naming.names_identifier(column.name))


def _may_be_part(column: Summary) -> bool:
    is_label = column.type.is_text or column.type.is_moment or shapes.is_whole(column)
    return is_label and not column.missing and 1 < column.groups <= column.present / 2


def _repeated_keys(
    table: CheckedTable, key: Sequence[Summary], faults: Sequence[ColumnFaults], content: Sequence[Summary]
) -> Suspicion:
    """The rows that share a key. With `content`, those that merely repeat each other there do not count."""
    cells = list(map(table.at_source, key))
    value = cells[0].sql if len(key) == 1 and not cells[0].type.is_text else fingerprint(cells)
    known = [f"{cell.value} IS NOT NULL" for cell in cells]
    here = [f"{column.field.sql} IS NOT NULL" for column in key]
    for column_faults, cell in zip(faults, cells, strict=True):
        if is_blank := column_faults.odd_sql(cell, Fault.BLANK):
            known.append(f"NOT ({is_blank})")
            here.append(f"NOT ({column_faults.odd_sql(table.here(column_faults.column), Fault.BLANK)})")
    counted = f"DISTINCT {fingerprint(list(map(table.at_source, content)))}" if content else "*"
    condition = (
        f"{value} IN (SELECT {value} FROM {table.source.relation} WHERE {' AND '.join(known)}"
        f" GROUP BY {value} HAVING COUNT({counted}) > 1)"
    )
    trait = (
        f"the same {' and '.join(column.name for column in key)} as another row, though that is nearly a key"
    )
    example = _commonest(table, key, " AND ".join(here), content)
    column = key[0].name if len(key) == 1 else None
    [rows] = table.source.engine.row(f"SELECT COUNT(*) FROM {table.source.relation} WHERE {condition}")
    return Suspicion(Fault.KEY, column, trait, example, condition, rows=int(rows))


def _commonest(
    table: CheckedTable, columns: Sequence[Summary], where: str, content: Sequence[Summary] = ()
) -> str:
    """The start of the columns' commonest values, with their rows. With `content`, twins count once."""
    dialect = table.engine.dialect
    spelt = ", ".join(value_sql(dialect, column.field.sql, column.type) for column in columns[:4])
    hashed = hash_of(columns)
    rows = f"{table.over(*columns, *content)} WHERE {where}"
    counted = f"DISTINCT {hash_of(content)}" if content else "*"
    commonest, count = table.engine.row(
        f"SELECT {hashed}, COUNT({counted}) FROM {rows} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 1"
    )
    row = table.engine.row(f"SELECT {spelt} FROM {rows} AND {hashed} = {commonest} LIMIT 1")
    cells = [
        f"{column.name} {shown(text and read_value(column.type, text, position).text, column.type)}"
        for column, text, position in zip(columns, row[::2], row[1::2], strict=False)
    ]
    return f"{count:,} with {some_of(cells)}"
