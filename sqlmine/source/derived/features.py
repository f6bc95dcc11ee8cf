"""Which measures of a child table are tried, and what they are called."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice, zip_longest

from sqlmine.base import naming
from sqlmine.base.errors import match_name
from sqlmine.base.values import ValueType, spell
from sqlmine.engines.catalog import Column
from sqlmine.engines.reader import Row
from sqlmine.source.derived.children import Child
from sqlmine.source.derived.measures import Function, Measure
from sqlmine.source.joins import key_names
from sqlmine.source.tables import OWN_PREFIX

USUAL_WINDOW = 90
"""The days of the window of recent rows, where no horizon sets it."""
MOST_TOTALS = 4
MOST_RECENT_TOTALS = 2
MOST_MEANS = 5
MOST_LATER_DATES = 2
MOST_DISTINCT = 3
MOST_SHARES = 40
COLUMNS_COUNTED = 12
MOST_VALUES = 50
"""A column with more is no category."""
LEAST_SHARE = 0.01
LONGEST_VALUE = 60
EMPTY_WITH_DATE = 0.1
"""A number is filled in with a later date if, without that date, it is set this much less often."""
TOLD_BY_VALUE = 0.5
"""A category is filled in with a later date if it explains this share of whether that date is NULL."""
QUANTITY = re.compile("quantity|qty|units")
PRICE = re.compile("price|cost")
NOT_ADDITIVE = re.compile("price|rate|discount|percent|ratio|year|month|day|line|position")

NamedMeasure = tuple[str, Measure]


def windows_around(days: int) -> tuple[int, int, int]:
    """A short, a middle and a long window, in days, of which the middle one is `days`."""
    return max(days // 3, 1), days, 4 * days


@dataclass(frozen=True)
class Features:
    """The measures that are worth trying on one child table, each with its name."""

    child: Child
    withheld: Collection[str] = ()
    """Columns named like these may be copies of the target's inputs."""

    def totals(self, most: int | None = MOST_TOTALS) -> Iterator[NamedMeasure]:
        """The count of the child's rows, the total of quantity times price, and `most` totals of numbers.

        With `most` None, every number is totalled, additive or not.
        """
        yield "count", Measure(Function.COUNT)
        quantities = self._named(QUANTITY)
        prices = self._named(PRICE)
        if quantities and prices:
            yield "total_value", Measure(Function.TOTAL, (quantities[0], prices[0]))
        additive = [name for name in self._numbers if most is None or name not in self._named(NOT_ADDITIVE)]
        yield from ((f"total_{name}", Measure(Function.TOTAL, (name,))) for name in additive[:most])

    def history(self, window: int) -> Iterator[NamedMeasure]:
        """The totals, recency, trends, means and shares of a child that has a date and a cutoff."""
        (_, count), *totals = ((name, self._when_known(measure)) for name, measure in self.totals())
        yield from [("count", count), *totals]
        yield "days_since_last", Measure(Function.SINCE_LAST)
        if self.child.is_grandchild:  # its pace is mostly the child's
            yield f"count_last_{window}d", replace(count, days=window)
        else:
            yield "days_since_first", Measure(Function.SINCE_FIRST)
            yield "days_active", Measure(Function.SPAN)
            for days in dict.fromkeys(windows_around(window)):
                yield f"count_last_{days}d", replace(count, days=days)
            for days in dict.fromkeys(windows_around(window)[:2]):
                yield f"count_trend_{days}d", Measure(Function.TREND, days=days)
                yield f"count_ratio_{days}d", Measure(Function.RATIO, days=days)
        for name, total in totals[:MOST_RECENT_TOTALS]:
            yield f"{name}_last_{window}d", replace(total, days=window)
            yield f"{name}_trend_{window}d", replace(total, function=Function.TREND, days=window)
        for name in self._numbers[:MOST_MEANS]:
            yield f"mean_{name}", self._when_known(Measure(Function.MEAN, (name,)))
        for date in self._later_dates[:MOST_LATER_DATES]:
            yield f"share_with_{date}", Measure(Function.SHARE, known_at=date)
            yield f"mean_days_to_{date}", Measure(Function.DELAY, known_at=date)
        yield from self._of_categories()

    @cached_property
    def _keyed(self) -> set[str]:
        """The child's columns that are part of some key."""
        keys = self.child.rows.keys
        to_source = (pair.column for pair in self.child.aggregates.pairs)
        joined = (name for join in self.child.aggregates.joins.additions for name in join.reads)
        return {
            *to_source,
            *joined,
            *self.child.table.keys.primary,
            *(name for key in keys.foreign for name in key.columns),
        }

    @cached_property
    def _numbers(self) -> list[str]:
        """The child's own numbers, without keys, codes and those that are withheld."""
        return [
            column.name
            for column in self.child.table.columns
            if column.type.is_number
            and column.name not in self._keyed
            and not match_name(column.name, self.withheld)
            if not (naming.names_identifier(column.name) or naming.names_code(column.name))
        ]

    def _named(self, pattern: re.Pattern[str]) -> list[str]:
        return [name for name in self._numbers if any(map(pattern.fullmatch, naming.words(name)))]

    def _query(self, items: Sequence[str], ending: str = "") -> Sequence[Row]:
        """Select from all the child's rows, as only the latest may show that a column is filled in later."""
        return self.child.rows.engine.rows(
            f"SELECT {', '.join(items)} FROM ({self.child.rows.sql}) AS child{ending}"
        )

    def _quoted(self, name: str) -> str:
        return self.child.rows.engine.dialect.quote(name)

    @cached_property
    def _later_dates(self) -> list[str]:
        """The child's other dates that record what happened next, such as a return."""
        dialect = self.child.rows.engine.dialect
        event_date = self._quoted(str(self.child.aggregates.date))
        dates = [name for name in self.child.table.event_dates if name != self.child.aggregates.date]
        delays = (dialect.days_sql.format(start=event_date, end=self._quoted(name)) for name in dates)
        signs = [
            f"COUNT(CASE WHEN {days} < 0 THEN 1 END) - COUNT(CASE WHEN {days} >= 0 THEN 1 END)"
            for days in delays
        ]
        [excesses] = self._query(signs) if dates else [()]
        return [name for name, excess in zip(dates, excesses, strict=True) if excess <= 0]

    def _when_known(self, measure: Measure) -> Measure:
        """The measure with the later date, if any, from which its inputs are known."""
        dates = filter(None, map(self._filled_at.get, measure.inputs))
        return replace(measure, known_at=next(dates, None))

    @cached_property
    def _filled_at(self) -> dict[str, str]:
        """The numbers that are NULL or 0 until a later date is set, such as a refund, with that date."""
        filled_at = {}
        for date in reversed(self._later_dates):
            side = f"CASE WHEN {self._quoted(date)} IS NULL THEN 0 ELSE 1 END"
            counts = [f"COUNT(NULLIF({self._quoted(name)}, 0))" for name in self._numbers]
            sides = self._query([side, "COUNT(*)", *counts], " GROUP BY 1 ORDER BY 1")
            shares = [[count / rows for count in filled] for _, rows, *filled in sides]
            if len(shares) < 2:
                continue
            for name, without, with_date in zip(self._numbers, *shares, strict=True):
                if with_date and without <= EMPTY_WITH_DATE * with_date:
                    filled_at[name] = date
        return filled_at

    def _of_categories(self) -> Iterator[NamedMeasure]:
        """Counts of distinct values, and shares of values. The columns take turns, commonest values first."""
        counted = {
            column: self._values(column) for column in islice(self._category_columns(), COLUMNS_COUNTED)
        }
        categories: dict[tuple[int, ...], tuple[Column, list[str]]] = {}
        for column, values in counted.items():
            if values and 2 <= len(values) <= MOST_VALUES:
                # Columns with the same counts, such as a code and its name, say the same. Text reads better.
                sizes = tuple(values.values())
                common = [value for value, rows in values.items() if rows >= LEAST_SHARE * sum(sizes)]
                if sizes not in categories or (column.type.is_text and not categories[sizes][0].type.is_text):
                    categories[sizes] = column, list(values)[1:] if len(values) == 2 else common
        varied_keys = [
            column
            for column, values in counted.items()
            if len(values) > MOST_VALUES and column.name in self._keyed
        ]
        varied = [*varied_keys[:1], *(column for sizes, (column, _) in categories.items() if len(sizes) > 2)]
        for column in varied[:MOST_DISTINCT]:
            yield (
                f"distinct_{_label(column.name)}",
                Measure(Function.DISTINCT, (column.name,), value_type=column.type),
            )
        turns = zip_longest(
            *([(column, value) for value in values] for column, values in categories.values())
        )
        for column, value in islice(filter(None, chain.from_iterable(turns)), MOST_SHARES):
            name = "_".join(["share", _label(column.name), *re.findall(r"[^\W_]+", value)])
            yield name, Measure(Function.SHARE, (column.name,), value=value, value_type=column.type)

    def _category_columns(self) -> list[Column]:
        """The columns that may be categories: the child's own, and then its parents', the nearest first."""
        row_keys = {pair.column for pair in self.child.aggregates.pairs}
        row_keys.update(key_names.own_keys(self.child.table))
        if self.child.is_grandchild:
            row_keys.update(self.child.aggregates.joins.additions[-1].reads)
        foreign = {name for key in self.child.rows.keys.foreign for name in key.columns}

        def is_category(column: Column) -> bool:
            is_code = (
                column.name in foreign
                or naming.names_identifier(column.name)
                or naming.names_code(column.name)
            )
            if column.type is ValueType.INTEGER:
                return is_code and column.name in self.child.table.names
            can_be_label = column.type.is_text or column.type is ValueType.BOOLEAN
            return can_be_label and not naming.names_contact(column.name)

        return [
            column
            for column in self.child.rows.columns
            if is_category(column) and column.name not in row_keys and not column.name.startswith(OWN_PREFIX)
            if not match_name(column.name, self.withheld)
        ]

    def _values(self, column: Column) -> dict[str, int]:
        """A column's commonest values up to a fixed cutoff, with their rows.

        There are none if the column is filled in later.
        """
        dialect = self.child.rows.engine.dialect
        events = self.child.aggregates
        category = dialect.value(self._quoted(column.name), column.type)
        latest = events.cutoff and events.cutoff.latest
        is_known = f"NOT ({latest.is_after(dialect, self._quoted(str(events.date)))})" if latest else "1 = 1"
        # A parent's category is checked against that parent's dates.
        parent = column.name.rpartition(".")[0] if column.name not in self.child.table.names else None
        dates = [
            other.name
            for other in self.child.rows.columns
            if other.type.is_moment and other.name.rpartition(".")[0] == parent
        ]
        counts = [f"COUNT({self._quoted(date)})" for date in (*self._later_dates, *dates)]
        where = f" WHERE {category} IS NOT NULL" if dates else ""
        groups = self._query(
            [
                dialect.text(f"MIN({dialect.sortable(category, column.type)})"),
                f"COUNT(CASE WHEN {is_known} THEN 1 END)",
                "COUNT(*)",
                *counts,
            ],
            f"{where} GROUP BY {category} ORDER BY 2 DESC, 1 LIMIT {MOST_VALUES + 2}",
        )
        sizes = [rows for _, _, rows, *_ in groups]
        filled_by_date = list(zip(*groups, strict=True))[3:]
        if any(_explained(sizes, filled) >= TOLD_BY_VALUE for filled in filled_by_date):
            return {}
        values = {spell(column.type, text, 0): rows for text, rows, *_ in groups if text is not None and rows}
        if any(len(text) > LONGEST_VALUE for text in values):
            return {}
        return {text: values[text] for text in sorted(values, key=lambda text: (-values[text], text))}


def _explained(sizes: Sequence[int], filled: Sequence[int]) -> float:
    """The share of the variance of a flag that lies between some groups."""
    variance = sum(filled) * (1 - sum(filled) / sum(sizes))
    within = sum(flagged * (1 - flagged / rows) for flagged, rows in zip(filled, sizes, strict=True))
    return 1 - within / variance if variance else 0.0


def _label(column: str) -> str:
    """What a measure's name calls a column: `category.category_name` gives category, `product_id` product."""
    words = list(dict.fromkeys(key_names.parts(column)))
    return "_".join(words[:-1] if words[1:] in (["name"], ["id"]) else words)
