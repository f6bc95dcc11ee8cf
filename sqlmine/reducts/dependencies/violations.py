"""The rows that break a dependency, and the statements that would mend them.

Rows with a NULL on the left side belong to no group: nothing says that they are about the same thing.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

from sqlmine.base.errors import SqlmineError
from sqlmine.base.values import ValueType, spell
from sqlmine.engines import Dialect
from sqlmine.engines.reader import Row
from sqlmine.engines.steps import Steps, select_lines
from sqlmine.source.tables import Source, free_name


@dataclass(frozen=True)
class Group:
    """Rows that agree on the left side, but not on the right. Values are in their exact spelling."""

    left: tuple[str, ...]
    variants: Mapping[str | None, int]
    """The values on the right with their rows, the commonest first."""

    @property
    def rows(self) -> int:
        """The number of rows in the group."""
        return sum(self.variants.values())

    @property
    def broken_rows(self) -> int:
        """The number of rows that lack the group's usual value. In a tie, that is all of them."""
        return self.rows if self.is_tied else self.rows - max(self.variants.values())

    @property
    def is_tied(self) -> bool:
        """Whether the two commonest values have equally many rows."""
        first, second, *_ = self.variants.values()
        return first == second

    @property
    def correction(self) -> str | None:
        """The value that over half the rows have. None if that is NULL, which would erase the others."""
        return next(iter(self.variants)) if 2 * self.broken_rows < self.rows else None


@dataclass(frozen=True, repr=False)
class Violations:
    """The rows of a source that break the dependency `lhs -> rhs`. They are queried on demand."""

    source: Source
    lhs: Sequence[str]
    rhs: str
    own_columns: Sequence[str] = ()
    """The columns that the source's table has itself, and an UPDATE can name."""

    def __post_init__(self) -> None:
        for name in (*self.lhs, self.rhs):
            if self.types[name] is ValueType.OPAQUE:
                raise SqlmineError(f"The values of {name} cannot be compared.")

    def __repr__(self) -> str:
        return f"<violations of {', '.join(self.lhs) + ' -> ' + self.rhs!r} in {self.source.name!r}>"

    @cached_property
    def types(self) -> dict[str, ValueType]:
        """The type of each of the source's columns, by its name."""
        return {column.name: column.type for column in self.source.columns}

    @property
    def sql(self) -> str:
        """The query for the breaking rows, each beside its group's usual value and that value's rows."""
        return violations_sql(self._dialect, self.source.sql, self.types, self.lhs, self.rhs)

    @property
    def names(self) -> list[str]:
        """The names of the columns that `sql` and `rows` give."""
        return [*self.source.names, *_added_names(self.source.names, self.rhs)]

    def rows(self) -> Iterator[Row]:
        """Stream the rows that break the dependency."""
        return self.source.engine.stream(self.sql)

    def unjudged_rows(self) -> int:
        """Count the rows with a NULL on the left side, which belong to no group."""
        has_null = " OR ".join(f"{self._value(name)} IS NULL" for name in self.lhs)
        query = f"SELECT COUNT(*) FROM ({self.source.sql}) AS source WHERE {has_null}"
        return int(self.source.engine.row(query)[0])

    def groups(self) -> Iterator[Group]:
        """Stream the groups whose rows disagree, the largest first."""
        return self._groups(self.source.engine.stream(self._variants_sql()))

    def example(self) -> Group | None:
        """The largest group with only its two commonest variants, or None if no group disagrees."""
        return next(self._groups(self.source.engine.rows(f"{self._variants_sql()} LIMIT 2")), None)

    def mending_sql(self) -> Iterator[str]:
        """An UPDATE for each variant in each group that has a correction. Nothing here runs them."""
        table, dialect = self.source.table, self._dialect
        if table is None or table.is_view or not {*self.lhs, self.rhs} <= {*self.own_columns}:
            raise SqlmineError(
                "Mending needs a table that has all these columns itself: no view, query or join."
            )
        for group in self.groups():
            if group.correction is None:
                continue
            usual_test, *other_tests = (
                " AND ".join(map(self._equals, (*self.lhs, self.rhs), (*group.left, variant)))
                for variant in group.variants
            )
            correction = dialect.literal(group.correction, self.types[self.rhs])
            for test in other_tests:
                yield self.source.update_sql(self.rhs, correction, test, held_where=usual_test)

    @property
    def _dialect(self) -> Dialect:
        return self.source.engine.dialect

    def _value(self, name: str) -> str:
        return self._dialect.value(self._dialect.quote(name), self.types[name])

    def _equals(self, name: str, value: str | None) -> str:
        test = "IS NULL" if value is None else f"= {self._dialect.literal(value, self.types[name])}"
        return f"{self._value(name)} {test}"

    def _variants_sql(self) -> str:
        """The text and position of each side's values, and then their rows."""
        dialect = self._dialect
        columns = {f"v{place}": name for place, name in enumerate((*self.lhs, self.rhs))}
        *left, right = columns
        values = {alias: self._value(name) for alias, name in columns.items()}
        spelt = []
        for alias, name in columns.items():
            kind = self.types[name]
            position = dialect.position(alias, kind) if kind.is_float else "NULL"
            spelt.append(f"{dialect.spelt(alias, kind)}, {position}")
        group = ", ".join(left)
        keys = ", ".join(dialect.partition_key(alias, self.types[columns[alias]]) for alias in left)
        present = " AND ".join(f"{alias} IS NOT NULL" for alias in left)
        steps = Steps()
        sides = steps.add("sides", *select_lines(values, f"({self.source.sql}) AS source"))
        variants = steps.add(
            "variants",
            f"SELECT {group}, {right}, COUNT(*) AS n",
            f"FROM {sides}",
            f"WHERE {present} GROUP BY {group}, {right}",
        )
        totalled = steps.add(
            "with_totals", f"SELECT *, SUM(n) OVER (PARTITION BY {keys}) AS total", f"FROM {variants}"
        )
        return steps.query(
            f"SELECT {', '.join(spelt)}, n",
            f"FROM {totalled}",
            f"WHERE n < total ORDER BY total DESC, {group}, n DESC, {right}",
        )

    def _groups(self, rows: Iterable[Row]) -> Iterator[Group]:
        """Gather the rows of `_variants_sql` into groups."""
        types = [self.types[name] for name in (*self.lhs, self.rhs)]

        def values(row: Row) -> list[Any]:
            cells = zip(types, row[:-1:2], row[1::2], strict=True)
            return [text and spell(kind, text, position) for kind, text, position in cells]

        for left, variant_rows in groupby(rows, key=lambda row: values(row)[:-1]):
            yield Group(tuple(left), {values(row)[-1]: row[-1] for row in variant_rows})


def violations(source: Source, dependency: str, own_columns: Sequence[str]) -> Violations:
    """Parse a dependency such as `city,street->zip`, and give its violations in the source."""
    left, arrow, right = dependency.replace("→", "->").rpartition("->")
    if not (arrow and left.strip(" ,") and right.strip()):
        raise SqlmineError(f"Write a dependency such as 'city,street->zip', not '{dependency}'.")
    return Violations(source, source.named(left.strip()), source.column(right.strip()).name, own_columns)


def violations_sql(
    dialect: Dialect, rows: str, types: Mapping[str, ValueType], lhs: Sequence[str], rhs: str
) -> str:
    """The breaking rows of a query, beside their group's usual value and how many rows have that.

    Where the commonest values tie, none is usual, and all the group's rows are given.
    """
    names = list(types)
    right_column = dialect.quote(rhs)
    *left, right = (dialect.value(dialect.quote(name), types[name]) for name in (*lhs, rhs))
    usual, most = map(dialect.quote, _added_names(names, rhs))
    alike, tied = (dialect.quote(free_name(name, names)) for name in ("rows_alike", "rows_at_top"))
    group = ", ".join(left)
    present = " AND ".join(f"{column} IS NOT NULL" for column in left)
    return f"""SELECT {", ".join(map(dialect.quote, names))},
  CASE WHEN {tied} = {most} THEN {usual} END AS {usual}, {most}
FROM (SELECT *, COUNT(CASE WHEN {alike} = {most} THEN 1 END) OVER (PARTITION BY {group}) AS {tied}
  FROM (SELECT *, MAX({alike}) OVER (PARTITION BY {group}) AS {most},
      FIRST_VALUE({right_column}) OVER (PARTITION BY {group} ORDER BY {alike} DESC) AS {usual}
    FROM (SELECT *, COUNT(*) OVER (PARTITION BY {group}, {right}) AS {alike}
      FROM ({rows}) AS source WHERE {present}) AS counted) AS ranked) AS judged
WHERE {alike} < {most} OR {tied} > {most}
ORDER BY {group}"""


def _added_names(names: Sequence[str], rhs: str) -> list[str]:
    return [free_name(name, names) for name in (f"usual_{rhs}", "usual_rows")]
