"""What a related table holds: its numbers and categories, when they are filled in, and its pace."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from sqlmine.base import naming
from sqlmine.base.errors import match_name
from sqlmine.base.values import ValueType, spell
from sqlmine.engines import Dialect
from sqlmine.engines.catalog import Column
from sqlmine.engines.reader import Row
from sqlmine.engines.steps import Steps, select_lines
from sqlmine.source.correlations import squared_correlations
from sqlmine.source.features.walk import Branch
from sqlmine.source.joins import key_names
from sqlmine.source.tables import OWN_PREFIX

ROWS_EXAMINED = 200_000
"""Of a larger table, all the rows of some keys are examined."""
MOST_NUMBERS = 20
FEW_NUMBERS = 3
MOST_PARENT_NUMBERS = 6
COLUMNS_COUNTED = 12
MOST_VALUES = 50
"""A column with more is no category, and only its commonest values are of use."""
LONGEST_VALUE = 60
EMPTY_WITH_DATE = 0.1
"""A number is filled in with a later date if, without that date, it is set this much less often."""
TOLD_BY_VALUE = 0.5
"""A category is filled in with a later date if it explains this share of whether that date is NULL."""
FEWEST_KEYS = 10
"""So many keys with several rows must show that a column is the same in all the rows of a key."""
SAME_TOTAL = 0.98
"""Such a column is a total as of today if it has this R² with the count or a total of all the key's rows."""


@dataclass(frozen=True)
class KeyFacts:
    """What the rows of each key show, when they are taken together."""

    pace: float | None
    """The mean days from one day with a key's events to the next."""
    fixed: Collection[str]
    """The columns that are the same in all the rows of a key."""
    with_nulls: Collection[str]


@dataclass(frozen=True)
class Contents:
    """The columns of a branch that can be measured."""

    branch: Branch
    withheld: Collection[str] = ()
    """Columns named like these may be copies of the target's inputs."""

    @cached_property
    def numbers(self) -> list[Column]:
        """The table's own numbers, without keys, codes and those that are withheld."""
        return list(filter(self._is_number, self.branch.table.columns))

    @cached_property
    def parent_numbers(self) -> list[Column]:
        """The numbers of a link table's parents, such as a rented film's length. Years only tell the time."""
        if not self.is_link_table:
            return []
        columns = self.branch.rows.columns[len(self.branch.table.columns) :]
        numbers = (column for column in columns if self._is_number(column))
        return [column for column in numbers if not naming.names_part_of_date(column.name)][
            :MOST_PARENT_NUMBERS
        ]

    @property
    def is_link_table(self) -> bool:
        """Whether the table says so little that what its rows refer to is measured as if it were theirs."""
        return len(self.numbers) <= FEW_NUMBERS

    @cached_property
    def keyed(self) -> set[str]:
        """The columns that are part of some key, or that spell the date."""
        branch = self.branch
        return {
            *(pair.column for pair in branch.aggregates.pairs),
            *(name for addition in branch.aggregates.joins.additions for name in addition.reads),
            *branch.table.keys.primary,
            *(name for key in branch.rows.keys.foreign for name in key.columns),
        }

    @cached_property
    def later_dates(self) -> list[str]:
        """The table's other dates that record what happened next, such as a return."""
        date = self.branch.aggregates.date
        dates = [name for name in self.branch.table.event_dates if date and name != date]
        delays = (
            self._dialect.days_sql.format(start=self._quoted(str(date)), end=self._quoted(name))
            for name in dates
        )
        signs = [
            f"COUNT(CASE WHEN {days} < 0 THEN 1 END) - COUNT(CASE WHEN {days} >= 0 THEN 1 END)"
            for days in delays
        ]
        [excesses] = self._query(signs) if dates else [()]
        return [name for name, excess in zip(dates, excesses, strict=True) if excess <= 0]

    @cached_property
    def filled_at(self) -> dict[str, str]:
        """The numbers that are NULL or 0 until a later date is set, such as a refund, with that date."""
        filled_at = {}
        names = [column.name for column in self.numbers]
        for date in reversed(self.later_dates):
            side = f"CASE WHEN {self._quoted(date)} IS NULL THEN 0 ELSE 1 END"
            counts = [f"COUNT(NULLIF({self._quoted(name)}, 0))" for name in names]
            sides = self._query([side, "COUNT(*)", *counts], " GROUP BY 1 ORDER BY 1")
            shares = [[count / rows for count in filled] for _, rows, *filled in sides]
            if len(shares) < 2:
                continue
            for name, without, with_date in zip(names, *shares, strict=True):
                if with_date and without <= EMPTY_WITH_DATE * with_date:
                    filled_at[name] = date
        return filled_at

    @cached_property
    def categories(self) -> dict[Column, dict[str, float]]:
        """The columns that may be categories, each with its commonest values and their shares of the rows."""
        counted = {
            column: self._values(column) for column in islice(self._category_columns(), COLUMNS_COUNTED)
        }
        by_shares: dict[tuple[float, ...], Column] = {}
        for column, values in counted.items():
            # Columns with the same counts, such as a code and its name, say the same. Text reads better.
            twin = by_shares.setdefault(tuple(values.values()), column)
            if column.type.is_text and not twin.type.is_text:
                by_shares[tuple(values.values())] = column
        return {column: counted[column] for shares, column in by_shares.items() if len(shares) > 1}

    @cached_property
    def key_facts(self) -> KeyFacts:
        """Group the rows by their key, for the table's pace and for what is the same within a key."""
        dialect = self._dialect
        columns = [*self.numbers[:MOST_NUMBERS], *self.categories]
        by_key = {"n": "COUNT(*)", "days": "1", "span": "0"}
        if date := self.branch.aggregates.date:
            day = f"CASE WHEN {self._is_known} THEN {dialect.day(self._quoted(date))} END"
            span = dialect.days_sql.format(start=f"MIN({day})", end=f"MAX({day})")
            by_key |= {"days": f"COUNT(DISTINCT {day})", "span": span}
        items = [
            "COUNT(CASE WHEN n > 1 THEN 1 END)",
            "SUM(span)",
            "SUM(CASE WHEN days > 0 THEN days - 1 END)",
        ]
        for place, column in enumerate(columns):
            value = dialect.sortable(dialect.value(self._quoted(column.name), column.type), column.type)
            by_key[f"varies{place}"] = f"CASE WHEN MIN({value}) < MAX({value}) THEN 1 END"
            by_key[f"nulls{place}"] = f"COUNT(*) - COUNT({value})"
            items += [f"COUNT(varies{place})", f"MAX(nulls{place})"]
        steps = Steps()
        keys = steps.add("keys", *select_lines(by_key, self._rows), f"GROUP BY {self._key}")
        repeated, span, gaps, *counts = self.branch.rows.engine.row(
            steps.query(f"SELECT {', '.join(items)} FROM {keys}")
        )
        is_shown = repeated >= FEWEST_KEYS or self.branch.is_single
        return KeyFacts(
            float(span) / float(gaps) if gaps else None,
            {
                column.name
                for column, varying in zip(columns, counts[::2], strict=True)
                if is_shown and not varying
            },
            {column.name for column, nulls in zip(columns, counts[1::2], strict=True) if nulls},
        )

    @cached_property
    def running_totals(self) -> list[str]:
        """The numbers that give each row its key's total as of today, and so count rows after any cutoff."""
        numbers = {column.name: self._number(column) for column in self.numbers[:MOST_NUMBERS]}
        fixed = [name for name in numbers if name in self.key_facts.fixed]
        if not (fixed and self.branch.aggregates.date) or self.branch.is_single:
            return []
        values = {f"v{place}": f"MAX({numbers[name]})" for place, name in enumerate(fixed)}
        sums = ["COUNT(*)", *(f"SUM({sql})" for name, sql in numbers.items() if name not in fixed)]
        totals = {f"t{place}": self._dialect.cast(sql, ValueType.DOUBLE) for place, sql in enumerate(sums)}
        by_key = " ".join([*select_lines(values | totals, self._rows), f"GROUP BY {self._key}"])
        engine = self.branch.rows.engine
        return [
            name
            for name, value in zip(fixed, values, strict=True)
            if any(
                fit >= SAME_TOTAL
                for fit in squared_correlations(engine, f"({by_key}) AS by_key", value, list(totals))
            )
        ]

    @property
    def _dialect(self) -> Dialect:
        return self.branch.rows.engine.dialect

    def _quoted(self, name: str) -> str:
        return self._dialect.quote(name)

    def _number(self, column: Column) -> str:
        return self._dialect.position(
            self._dialect.value(self._quoted(column.name), column.type), column.type
        )

    @property
    def _key(self) -> str:
        return ", ".join(self._quoted(pair.column) for pair in self.branch.aggregates.pairs)

    @property
    def _is_known(self) -> str:
        """The condition that a row is not after a cutoff that all rows share."""
        events = self.branch.aggregates
        latest = events.cutoff and events.cutoff.latest
        return (
            f"NOT ({latest.is_after(self._dialect, self._quoted(str(events.date)))})" if latest else "1 = 1"
        )

    @cached_property
    def _rows(self) -> str:
        """The rows of all times, to follow FROM: only the latest may show what is filled in later."""
        rows = self.branch.rows
        keys = [
            (self._quoted(pair.column), rows.column(pair.column).type)
            for pair in self.branch.aggregates.pairs
        ]
        tests = [f"{sql} IS NOT NULL" for sql, _ in keys]
        overlap = self.branch.path.link.overlap
        if overlap.rows > ROWS_EXAMINED:
            share = max(
                ROWS_EXAMINED / overlap.rows, 10 * FEWEST_KEYS / self.branch.path.hops[0].link.overlap.keys
            )
            tests.append(f"{self._dialect.uniform(keys, 0)} < {self._dialect.double(share)}")
        return f"(SELECT * FROM ({rows.sql}) AS every WHERE {' AND '.join(tests)}) AS child"

    def _query(self, items: Sequence[str], ending: str = "") -> Sequence[Row]:
        return self.branch.rows.engine.rows(f"SELECT {', '.join(items)} FROM {self._rows}{ending}")

    def _is_offered(self, name: str) -> bool:
        return not (name.startswith(OWN_PREFIX) or match_name(name, self.withheld))

    def _is_number(self, column: Column) -> bool:
        name = column.name
        is_label = name in self.keyed or naming.names_identifier(name) or naming.names_code(name)
        return column.type.is_number and not is_label and self._is_offered(name)

    def _category_columns(self) -> Iterator[Column]:
        """The columns that may be categories: the table's own, and then its parents', the nearest first."""
        branch = self.branch
        row_keys = {*(pair.column for pair in branch.aggregates.pairs), *branch.path.link.columns}
        row_keys.update(key_names.own_keys(branch.table))
        foreign = {name for key in branch.rows.keys.foreign for name in key.columns}
        for column in branch.rows.columns:
            name = column.name
            if column.type is ValueType.INTEGER:
                is_code = name in foreign or naming.names_identifier(name) or naming.names_code(name)
                is_category = is_code and name in branch.table.names
            else:
                can_be_label = column.type.is_text or column.type is ValueType.BOOLEAN
                is_category = can_be_label and not naming.names_contact(name)
            if is_category and name not in row_keys and self._is_offered(name):
                yield column

    def _values(self, column: Column) -> dict[str, float]:
        """A column's commonest values up to a fixed cutoff, with their shares of the rows.

        There are none if the column is filled in later.
        """
        dialect = self._dialect
        category = dialect.value(self._quoted(column.name), column.type)
        # A parent's category is checked against that parent's dates.
        parent = column.name.rpartition(".")[0] if column.name not in self.branch.table.names else None
        dates = [
            other.name
            for other in self.branch.rows.columns
            if other.type.is_moment and other.name.rpartition(".")[0] == parent
        ]
        counts = [f"COUNT({self._quoted(date)})" for date in (*self.later_dates, *dates)]
        where = f" WHERE {category} IS NOT NULL" if dates else ""
        known = f"COUNT(CASE WHEN {self._is_known} THEN 1 END)"
        groups = self._query(
            [dialect.text(f"MIN({dialect.sortable(category, column.type)})"), known, "COUNT(*)", *counts],
            f"{where} GROUP BY {category} ORDER BY 2 DESC, 1 LIMIT {MOST_VALUES + 2}",
        )
        sizes = [rows for _, _, rows, *_ in groups]
        filled_by_date = list(zip(*groups, strict=True))[3:]
        if any(_explained(sizes, filled) >= TOLD_BY_VALUE for filled in filled_by_date):
            return {}
        values = {spell(column.type, text, 0): rows for text, rows, *_ in groups if text is not None and rows}
        if any(len(text) > LONGEST_VALUE for text in values):
            return {}
        return {
            text: values[text] / self._known_rows
            for text in sorted(values, key=lambda text: (-values[text], text))
        }

    @cached_property
    def _known_rows(self) -> int:
        [[rows]] = self._query([f"COUNT(CASE WHEN {self._is_known} THEN 1 END)"])
        return int(rows)


def _explained(sizes: Sequence[int], filled: Sequence[int]) -> float:
    """The share of the variance of a flag that lies between some groups."""
    variance = sum(filled) * (1 - sum(filled) / sum(sizes))
    within = sum(flagged * (1 - flagged / rows) for flagged, rows in zip(filled, sizes, strict=True))
    return 1 - within / variance if variance else 0.0
