"""The rows that break a dependency."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlmine.engines.base import Row
from sqlmine.errors import SqlmineError
from sqlmine.source.tables import Source, free_name
from sqlmine.values import ValueType


@dataclass(frozen=True)
class Violations:
    """A query for the source's rows beside their group's usual value, and how many rows have that value."""

    source: Source
    lhs: list[str]
    rhs: str
    sql: str
    names: list[str]

    def rows(self) -> Iterator[Row]:
        return self.source.engine.stream(self.sql)


def violations(source: Source, dependency: str) -> Violations:
    """A row is listed if another value is at least as common in its group, so a tie lists both sides."""
    left, arrow, right = dependency.replace("→", "->").rpartition("->")
    if not (arrow and left.strip() and right.strip()):
        raise SqlmineError(f"--violations takes a dependency such as 'city,street->zip', not '{dependency}'.")
    lhs, rhs = source.named(left.strip()), source.column(right.strip())
    dialect = source.engine.dialect

    def value(name: str) -> str:
        if (column := source.column(name)).type is ValueType.OPAQUE:
            raise SqlmineError(f"The values of {name} cannot be compared.")
        return dialect.value(dialect.quote(name), column.type)

    added = [free_name(name, source.names) for name in (f"usual_{rhs.name}", "usual_rows")]
    usual, most = map(dialect.quote, added)
    alike, tied = (dialect.quote(free_name(name, source.names)) for name in ("rows_alike", "rows_at_top"))
    group, own = ", ".join(map(value, lhs)), dialect.quote(rhs.name)
    ranked = f"{alike} DESC, {own} IS NULL, {dialect.sortable(value(rhs.name), rhs.type)}"
    sql = f"""SELECT {", ".join(map(dialect.quote, source.names))}, {usual}, {most}
FROM (SELECT *, COUNT(CASE WHEN {alike} = {most} THEN 1 END) OVER (PARTITION BY {group}) AS {tied}
  FROM (SELECT *, MAX({alike}) OVER (PARTITION BY {group}) AS {most},
      FIRST_VALUE({own}) OVER (PARTITION BY {group} ORDER BY {ranked}) AS {usual}
    FROM (SELECT *, COUNT(*) OVER (PARTITION BY {group}, {value(rhs.name)}) AS {alike}
      FROM ({source.sql}) AS source) AS counted) AS ranked) AS judged
WHERE {alike} < {most} OR {tied} > {most}
ORDER BY {group}"""
    return Violations(source, lhs, rhs.name, sql, [*source.names, *added])
