"""Foreign keys that lead nowhere."""

from collections.abc import Sequence

from sqlmine.base.messages import flag
from sqlmine.base.values import spell
from sqlmine.checks.conditions import Operand, fingerprint
from sqlmine.checks.suspicions import Suspicion, shown, some_of
from sqlmine.checks.table import CheckedTable
from sqlmine.model.checks import Fault
from sqlmine.source.joins.discovery import read_key
from sqlmine.source.joins.links import Link
from sqlmine.source.joins.schema import Schema
from sqlmine.source.tables import Tables


def orphans(table: CheckedTable, stated_keys: Sequence[str]) -> tuple[list[Suspicion], list[str]]:
    """Find the rows whose key has no parent. Notes say which keys were followed, and which were not."""
    source = table.source
    tables = Tables(source.engine)
    links, notes = Schema(tables, [read_key(text, source, tables).link for text in stated_keys]).keys_from(
        source
    )
    checked = {column.name for column in table.columns}
    links = [link for link in links if checked.issuperset(link.columns)]
    followed = ", ".join(f"{' and '.join(link.columns)} to {link.parent.name}" for link in links)
    none = f"No foreign key was found. If a column refers to a table, state that with {flag('key')}."
    broken = [link for link in links if link.overlap.matched_rows < link.overlap.rows]
    return [_suspicion(table, link) for link in broken], [
        f"Keys followed: {followed}." if links else none,
        *notes,
    ]


def _suspicion(table: CheckedTable, link: Link) -> Suspicion:
    source = table.source
    dialect = source.engine.dialect

    def key(names: Sequence[str]) -> str:
        cells = [
            pair.operand(dialect, dialect.quote(name)) for pair, name in zip(link.pairs, names, strict=True)
        ]
        types = (pair.compared_as or source.column(pair.column).type for pair in link.pairs)
        if len(cells) == 1 and not link.pairs[0].needs_lookup(dialect):
            return cells[0]
        return fingerprint([Operand(dialect, *typed) for typed in zip(cells, types, strict=True)])

    def is_known(names: Sequence[str]) -> str:
        return " AND ".join(f"{dialect.quote(name)} IS NOT NULL" for name in names)

    parents = (
        f"SELECT {key(link.parent_columns)} FROM {link.parent.relation} WHERE {is_known(link.parent_columns)}"
    )
    condition = f"{is_known(link.columns)} AND {key(link.columns)} NOT IN ({parents})"
    first = source.column(link.columns[0])
    text = dialect.spelt(dialect.quote(first.name), first.type)
    commonest = source.engine.rows(
        f"SELECT {text}, COUNT(*) AS n, SUM(COUNT(*)) OVER () FROM {source.relation} WHERE {condition}"
        f" GROUP BY {text} ORDER BY n DESC, 1 LIMIT 4"
    )
    example = some_of([shown(spell(first.type, value, None), first.type) for value, *_ in commonest])
    trait = f"a value of {' and '.join(link.columns)} that {link.parent.name} lacks"
    rows = int(commonest[0][2]) if commonest else 0
    return Suspicion(Fault.ORPHAN, first.name, trait, example, condition, rows=rows)
