"""Measures of the rows that refer to each row of a table, such as a customer's orders, in one scan."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from sqlmine.base.errors import SqlmineError, match_name
from sqlmine.base.values import ValueType
from sqlmine.engines import Dialect
from sqlmine.engines.catalog import Column
from sqlmine.source.derived.cutoff import Cutoff
from sqlmine.source.derived.measures import AGE, IS_LATEST, Function, Measure, Terms
from sqlmine.source.joins import KeyPair
from sqlmine.source.joins.links import parent_on
from sqlmine.source.recipe import Fragment, Recipe, RowsSql
from sqlmine.source.tables import Source, Tables, table_sql

CUTOFF_DATE = "until_column"
CHILD_DATE = "child_date"
"""What `ChildAggregates.zoned` calls the cutoff's column and the child's date."""


@dataclass(frozen=True)
class ChildAggregates:
    """An `Addition` of measures of one child table's rows."""

    child: tuple[str, ...]
    pairs: tuple[KeyPair, ...]
    measures: Mapping[str, Measure]
    """By the name of the added column."""
    date: str | None = None
    cutoff: Cutoff | None = None
    """The moment from which each child row's `date` is measured."""
    joins: Recipe = field(default_factory=Recipe)
    """What is added to the child's rows: their parents' columns, and any key or date that they lack."""
    zoned: tuple[str, ...] = ()
    zone: str | None = field(default=None, compare=False)
    """Which of CUTOFF_DATE, CHILD_DATE and the later dates depend on a time zone, and the zone to use."""
    is_for_few_rows: bool = False
    """Whether it extends a sample, so that other rows' children are best dropped before they are grouped."""

    @property
    def reads(self) -> tuple[str, ...]:
        cutoff_columns = [self.cutoff.column] if self.cutoff and self.cutoff.column else []
        return tuple(dict.fromkeys([*(pair.parent_column for pair in self.pairs), *cutoff_columns]))

    @property
    def adds(self) -> tuple[str, ...]:
        return tuple(self.measures)

    @property
    def needs_cutoff(self) -> bool:
        """Whether any of the measures depends on how long before the cutoff each child row came."""
        return any(measure.needs_cutoff for measure in self.measures.values())

    def measuring(self, measures: Mapping[str, Measure]) -> Self:
        """The same with these measures in place of its own, and only the joins that they need."""
        needed = [name for measure in measures.values() for name in measure.reads]
        needed += [*(pair.column for pair in self.pairs), *filter(None, [self.date])]
        return replace(self, measures=measures, joins=self.joins.leading_to(needed, ()))

    def at(self, cutoff: Cutoff | None) -> Self:
        """The same with another cutoff. Aggregates that have none stay as they are."""
        return replace(self, cutoff=cutoff) if self.cutoff else self

    def keeping(self, names: Collection[str]) -> Self:
        return self.measuring({name: self.measures[name] for name in names})

    def fitted(self, source: Source) -> tuple[Self, list[Column]]:
        tables = Tables(source.engine)
        name = ".".join(self.child)
        table = tables.named(name)
        if table is None:
            raise SqlmineError(
                f"{source.engine.name} has no table {name}, whose rows the model counts. "
                f"Add it, or give {source.name} the columns {', '.join(self.adds)}."
            )
        absent = [column for column in self.reads if match_name(column, source.names) is None]
        if absent:
            raise SqlmineError(
                f"{source.name} has no column {absent[0]}, which the model needs to count {name}."
            )
        joins, rows = self.joins.fitted(tables.open(table))
        dates = {}
        if self.cutoff and self.date:
            dates[CHILD_DATE] = rows.column(self.date)
            if self.cutoff.column:
                dates[CUTOFF_DATE] = source.column(self.cutoff.column)
            for measure in self.measures.values():
                if measure.known_at:
                    dates[measure.known_at] = rows.column(measure.known_at)
        zoned = tuple(side for side, column in dates.items() if column.is_zoned)
        # A cutoff needs a zone too: when rows are scored, it becomes today.
        needs_zone = zoned or (self.cutoff and not self.zone)
        zone = source.zone_for(self.zone) if needs_zone else self.zone
        columns = [Column(name, measure.type, measure.type.value) for name, measure in self.measures.items()]
        return replace(self, child=table.path, joins=joins, zoned=zoned, zone=zone), columns

    def fragment(self, dialect: Dialect, scope: Mapping[str, str], alias: str, rows: RowsSql) -> Fragment:
        matches = self._matches(dialect, scope)
        on = " AND ".join(f"{alias}.k{place} = {match}" for place, match in enumerate(matches.values()))
        return Fragment(
            {
                name: measure.finished(dialect, f"{alias}.t{place}")
                for place, (name, measure) in enumerate(self.measures.items())
            },
            f"LEFT JOIN ({self._grouped_sql(dialect, list(matches), rows)}) AS {alias} ON {on}",
        )

    def _matches(self, dialect: Dialect, scope: Mapping[str, str]) -> dict[str, str]:
        """The SQL by which child rows are grouped, each with the SQL that it equals in the extended rows."""
        matches = {
            pair.operand(dialect, _child(dialect, pair.column)): pair.operand(
                dialect, scope[pair.parent_column]
            )
            for pair in self.pairs
        }
        if pair := next((pair for pair in self.pairs if pair.needs_lookup(dialect)), None):
            key = pair.lookup(dialect, _child(dialect, pair.column))
            matches[f"({key})"] = pair.lookup(dialect, scope[pair.parent_column])
        if self.cutoff and self.cutoff.column:
            matches[self._cutoff_column(dialect)] = scope[self.cutoff.column]
        return matches

    def _grouped_sql(self, dialect: Dialect, keys: Sequence[str], rows: RowsSql) -> str:
        """A query for the `keys` as k0, k1 and so on, and for the aggregates as t0, t1 and so on."""
        items = {sql: f"k{place}" for place, sql in enumerate(keys)}
        grouped = ", ".join(items.values())

        def selected(sql: str) -> str:
            """Select this from each child row, once however many measures read it, and give its alias."""
            return items.setdefault(sql, f"v{len(items)}")

        measures = self.measures.values()
        terms = Terms(
            lambda factors: selected(_product(dialect, factors)),
            lambda name, value_type: selected(dialect.value(_child(dialect, name), value_type)),
            lambda name: selected(
                f"CASE WHEN NOT ({self._is_after(dialect, name)}) THEN {self._age(dialect, name)} END"
            ),
            has_later_rows=any(measure.offset < 0 for measure in measures),
        )
        aggregates = [
            f"{measure.aggregate(dialect, terms)} AS t{place}" for place, measure in enumerate(measures)
        ]
        events = [f"{sql} AS {name}" for sql, name in items.items()]
        where = ""
        if self.cutoff and self.date:
            is_known = f"NOT ({self._is_after(dialect, self.date)})"
            if self.needs_cutoff:
                events.append(f"{self._age(dialect, self.date)} AS {AGE}")
            if any(measure.function is Function.LATEST for measure in measures):
                moment = dialect.comparable(_child(dialect, self.date), ValueType.TIMESTAMP)
                last = f"MAX(CASE WHEN {is_known} THEN {moment} END) OVER (PARTITION BY {', '.join(keys)})"
                events.append(f"CASE WHEN {moment} = {last} THEN 1 END AS {IS_LATEST}")
            if not terms.has_later_rows:
                where = f" WHERE {is_known}"
        return (
            f"SELECT {grouped}, {', '.join(aggregates)} FROM (SELECT {', '.join(events)}"
            f" FROM {self._relation(dialect, rows)}{where}) AS events GROUP BY {grouped}"
        )

    def dates_sql(self, dialect: Dialect) -> str:
        """A query for each child row's `moment`, as the clocks show it."""
        moment = self._local(dialect, _child(dialect, str(self.date)), CHILD_DATE)
        return f"SELECT {moment} AS moment FROM {self.child_rows(dialect)}"

    def child_rows(self, dialect: Dialect) -> str:
        """The child's rows with their added columns, as `child`, to follow FROM."""
        joined = self.joins.sql(dialect, table_sql(dialect, self.child))
        return f"({joined}) AS child" if self.joins.additions else f"{dialect.quote(*self.child)} AS child"

    def _relation(self, dialect: Dialect, rows: RowsSql) -> str:
        """Each child row, once for each cutoff that its parent has."""
        child = self.child_rows(dialect)
        if not self.is_for_few_rows:
            if not (self.cutoff and self.cutoff.column):
                return child
            if self.cutoff.days:
                return f"{child} CROSS JOIN {self.cutoff.days_table(dialect)} AS own"
        parents = {
            pair.parent_column: pair.operand(dialect, dialect.quote(pair.parent_column))
            for pair in self.pairs
        }
        items = ", ".join(
            f"{parents.get(name, dialect.quote(name))} AS {dialect.quote(name)}" for name in self.reads
        )
        on = [(pair, _child(dialect, pair.column)) for pair in self.pairs]
        cutoffs = f"(SELECT DISTINCT {items} FROM ({rows()}) AS source)"
        return f"{child} JOIN {parent_on(dialect, cutoffs, 'own', on)}"

    def _cutoff_column(self, dialect: Dialect) -> str:
        """The SQL of the cutoff's column in `_relation`, or nothing if all rows share one cutoff."""
        return f"own.{dialect.quote(self.cutoff.column)}" if self.cutoff and self.cutoff.column else ""

    def _is_after(self, dialect: Dialect, date: str) -> str:
        assert self.cutoff is not None
        if {self._side(date), CUTOFF_DATE} <= {*self.zoned}:  # two instants compare alike in any zone
            return self.cutoff.is_after(dialect, _child(dialect, date), self._cutoff_column(dialect))
        return self.cutoff.is_after(dialect, *self._local_times(dialect, date))

    def _age(self, dialect: Dialect, date: str) -> str:
        assert self.cutoff is not None
        return self.cutoff.age(dialect, *self._local_times(dialect, date))

    def _side(self, date: str) -> str:
        """What `zoned` calls one of the child's dates."""
        return CHILD_DATE if date == self.date else date

    def _local_times(self, dialect: Dialect, date: str) -> tuple[str, str]:
        """The SQL of one of the child's dates and of the cutoff's column, as the clocks show them."""
        cutoff_column = self._cutoff_column(dialect)
        return (
            self._local(dialect, _child(dialect, date), self._side(date)),
            cutoff_column and self._local(dialect, cutoff_column, CUTOFF_DATE),
        )

    def _local(self, dialect: Dialect, sql: str, side: str) -> str:
        return dialect.local_time(sql, self.zone) if self.zone and side in self.zoned else sql


def aggregates_in(recipe: Recipe) -> list[ChildAggregates]:
    """Those additions of a recipe that measure other tables."""
    return [addition for addition in recipe.additions if isinstance(addition, ChildAggregates)]


def _child(dialect: Dialect, name: str) -> str:
    return f"child.{dialect.quote(name)}"


def _product(dialect: Dialect, factors: tuple[str, ...]) -> str:
    """The product of some of the child's columns, as a decimal, so that a total is the same in any order."""
    product = " * ".join(dialect.cast(_child(dialect, name), ValueType.DOUBLE) for name in factors)
    return dialect.as_decimal(dialect.value(product, ValueType.DOUBLE))
