"""The measures of a related table that are worth trying, and what they are called."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from sqlmine.base import naming
from sqlmine.base.values import ValueType
from sqlmine.engines.catalog import Column
from sqlmine.source.derived import Formula
from sqlmine.source.derived.measures import Function, Measure
from sqlmine.source.features.contents import MOST_NUMBERS, MOST_VALUES, Contents
from sqlmine.source.joins import key_names

USUAL_WINDOW = 90
"""The days of the window of recent rows, where no horizon sets it."""
ROUND_WINDOWS = (1, 3, 7, 14, 30, 60, 90, 180, 365, 730, 1825)
YEAR = 365
EVENTS_IN_WINDOWS = (3, 10, 30)
"""The windows that suit a table's pace hold about so many days with events."""
NEAR_WINDOW = 1.35
"""Of two windows that differ by less than this factor, one is enough."""
MOST_TOTALS = 4
MOST_RECENT_TOTALS = 2
MOST_WINDOWED = 10
MOST_LATER_DATES = 2
MOST_DISTINCT = 3
MOST_SHARES = 40
MOST_RECENT_SHARES = 8
LEAST_SHARE = 0.01
LEAST_SHARE_OF_MANY = 0.05
"""The share of the rows that a value needs: in a category, and in a column of more values."""
FIRST_WORDS = ("count", "total", "mean", "min", "max", "latest", "distinct", "share", "days")
"""What the names of measures start with."""
QUANTITY = re.compile("quantity|qty|units")
PRICE = re.compile("price|cost")
NOT_ADDITIVE = re.compile("price|rate|discount|percent|ratio|year|month|week|day|hour|line|position|balance")


class Tier(IntEnum):
    """How much a measure must show before it is computed for all rows."""

    BASIC = 0
    """Nothing."""
    PLAIN = 1
    DETAILED = 2
    """More than a plain one, since it takes longer to read."""


class Candidate(NamedTuple):
    """A measure with its name, which does not yet have the table's in front."""

    name: str
    measure: Measure
    tier: Tier = Tier.PLAIN


def windows_around(days: int) -> tuple[int, int, int]:
    """A short, a middle and a long window, in days, of which the middle one is `days`."""
    return max(days // 3, 1), days, 4 * days


def matching_history(only: str, horizon: int) -> list[Candidate]:
    """The count and the recency of those earlier events in which the column `only` is not NULL."""
    count = Measure(Function.COUNT, only=only)
    return [
        Candidate("count_matching", count, Tier.BASIC),
        Candidate(f"count_matching_last_{horizon}d", replace(count, days=horizon), Tier.BASIC),
        Candidate("days_since_last_matching", Measure(Function.SINCE_LAST, only=only), Tier.BASIC),
    ]


def label_measures(contents: Contents) -> Iterator[tuple[str, Measure]]:
    """All that a target may measure of a table's rows, by name."""
    yield "count", Measure(Function.COUNT)
    yield from _total_measures(contents.numbers, contents.numbers)
    codes = [
        column
        for column in contents.branch.table.columns
        if column.type.is_number and column not in contents.numbers
    ]
    for column in [*contents.numbers, *codes]:
        yield from ((candidate.name, candidate.measure) for candidate in _levels(column))
    for column in contents.branch.table.columns:
        if column.type.is_text or column in codes:
            yield f"distinct_{_subject(column.name)}", _of_values(Function.DISTINCT, column)


@dataclass(frozen=True)
class Candidates:
    """The candidates of one branch. `window` is the horizon, or else the usual window."""

    contents: Contents
    window: int = USUAL_WINDOW

    def __iter__(self) -> Iterator[Candidate]:
        is_dated = self.contents.branch.aggregates.cutoff is not None
        of_time = chain(self._of_history(), self._of_recent_values()) if is_dated else ()
        dating = self.contents.branch.dating
        shortest = YEAR if dating and dating.formula is Formula.YEAR_END else 0
        for name, measure, tier in chain(self._of_all_time(), of_time, self._of_categories()):
            if measure.days and measure.days < shortest:
                continue
            dates = filter(None, map(self.contents.filled_at.get, measure.inputs))
            yield Candidate(name, replace(measure, known_at=next(dates, measure.known_at)), tier)

    @cached_property
    def _numbers(self) -> list[Column]:
        return [column for column in self.contents.numbers if column.name not in self.contents.running_totals]

    @cached_property
    def _varying(self) -> list[Column]:
        """The numbers that differ between the rows of a key."""
        return [column for column in self._numbers[:MOST_NUMBERS] if not self._is_fixed(column)]

    @cached_property
    def _totals(self) -> list[tuple[str, Measure]]:
        additive = [column for column in self._numbers if not _is_named(column, NOT_ADDITIVE)]
        return list(_total_measures(self._numbers, additive[:MOST_TOTALS]))

    def _is_fixed(self, column: Column) -> bool:
        return column.name in self.contents.key_facts.fixed

    @cached_property
    def _windows(self) -> list[int]:
        """The windows that suit the table's pace, the shortest first. None if it is not dated."""
        pace = self.contents.key_facts.pace
        if pace is None or self.contents.branch.aggregates.cutoff is None:
            return []
        usual = windows_around(self.window)
        windows = set()
        for events in EVENTS_IN_WINDOWS:
            days = min(ROUND_WINDOWS, key=lambda days: _log_ratio(days, events * pace))
            windows.add(
                next((near for near in usual if _log_ratio(near, days) < math.log(NEAR_WINDOW)), days)
            )
        return sorted(windows)

    def _basic_if_direct(self) -> Tier:
        return Tier.BASIC if self.contents.branch.path.is_direct else Tier.PLAIN

    def _of_all_time(self) -> Iterator[Candidate]:
        yield Candidate("count", Measure(Function.COUNT), Tier.BASIC)
        if self.contents.branch.path.is_direct or not self.contents.branch.is_single:
            yield from (Candidate(name, total, self._basic_if_direct()) for name, total in self._totals)
        for column in filter(self._is_fixed, self._numbers):
            yield Candidate(column.name, _of_values(Function.MAX, column))
        for column in (*self._varying, *self.contents.parent_numbers):
            yield from _levels(column)
        yield from (Candidate(*missing) for missing in self._shares_missing())

    def _shares_missing(self) -> Iterator[tuple[str, Measure]]:
        for column in self._varying[:MOST_WINDOWED]:
            if (
                column.name in self.contents.key_facts.with_nulls
                and column.name not in self.contents.filled_at
            ):
                yield f"share_without_{column.name}", _of_values(Function.MISSING, column)

    def _of_history(self) -> Iterator[Candidate]:
        basic = self._basic_if_direct()
        usual = list(dict.fromkeys(windows_around(self.window)))
        yield Candidate("days_since_last", Measure(Function.SINCE_LAST), basic)
        yield Candidate("days_since_first", Measure(Function.SINCE_FIRST), basic)
        yield Candidate("days_active", Measure(Function.SPAN), basic)
        for days in dict.fromkeys([*usual, *self._windows]):
            tier = basic if days in usual else Tier.PLAIN
            yield Candidate(f"count_last_{days}d", Measure(Function.COUNT, days=days), tier)
        for days in dict.fromkeys(windows_around(self.window)[:2]):
            yield Candidate(f"count_trend_{days}d", Measure(Function.TREND, days=days))
            yield Candidate(f"count_ratio_{days}d", Measure(Function.RATIO, days=days), Tier.DETAILED)
        for name, total in self._totals[:MOST_RECENT_TOTALS]:
            for days in dict.fromkeys([*usual[1:], *self._windows]):
                tier = Tier.PLAIN if days == self.window and basic is Tier.BASIC else Tier.DETAILED
                yield Candidate(f"{name}_last_{days}d", replace(total, days=days), tier)
            trend = replace(total, function=Function.TREND, days=self.window)
            yield Candidate(f"{name}_trend_{self.window}d", trend, Tier.DETAILED)

    def _of_recent_values(self) -> Iterator[Candidate]:
        for column in self._varying[:MOST_WINDOWED]:
            if column.name not in self.contents.filled_at:
                yield Candidate(f"latest_{column.name}", _of_values(Function.LATEST, column), Tier.DETAILED)
            mean, *extremes = _levels(column)
            yield from _recent(mean.name, mean.measure, self._windows)
            for name, extreme, _ in extremes:
                yield from _recent(name, extreme, self._windows[:2])
        for name, missing in self._shares_missing():
            yield from _recent(name, missing, self._windows)
        for date in self.contents.later_dates[:MOST_LATER_DATES]:
            if date not in self.contents.withheld:
                yield Candidate(f"share_with_{date}", Measure(Function.SHARE, known_at=date))
                yield Candidate(f"mean_days_to_{date}", Measure(Function.DELAY, known_at=date))

    def _of_categories(self) -> Iterator[Candidate]:
        """Latest values, distinct counts, and shares. The columns take turns, commonest values first."""
        varying = {}
        for column, shares in self.contents.categories.items():
            is_word = column.type is not ValueType.INTEGER and len(shares) <= MOST_VALUES
            if is_word and self._is_fixed(column):
                yield Candidate(_subject(column.name), _of_values(Function.MAX, column))
                continue
            varying[column] = shares
            is_own = column.name in self.contents.branch.table.names or self.contents.is_link_table
            if is_word and is_own and self.contents.branch.aggregates.cutoff:
                yield Candidate(
                    f"latest_{_subject(column.name)}", _of_values(Function.LATEST, column), Tier.DETAILED
                )
        many = [column for column, shares in varying.items() if len(shares) > MOST_VALUES]
        keys = [
            column for column in many if column.name in self.contents.keyed or naming.names_label(column.name)
        ]
        few = [column for column, shares in varying.items() if 2 < len(shares) <= MOST_VALUES]
        for column in [*keys[:2], *few[:MOST_DISTINCT]]:
            yield Candidate(f"distinct_{_subject(column.name)}", _of_values(Function.DISTINCT, column))
        turns = zip_longest(
            *([(column, value) for value in _common(shares)] for column, shares in varying.items())
        )
        for place, (column, value) in enumerate(
            islice(filter(None, chain.from_iterable(turns)), MOST_SHARES)
        ):
            name = "_".join(["share", _subject(column.name), *(re.findall(r"[^\W_]+", value) or ["blank"])])
            share = replace(_of_values(Function.SHARE, column), value=value)
            yield Candidate(name, share)
            yield from _recent(name, share, self._windows if place < MOST_RECENT_SHARES else ())


def _total_measures(numbers: Sequence[Column], summed: Sequence[Column]) -> Iterator[tuple[str, Measure]]:
    """The total of quantity times price, if the `numbers` have both, and those of the `summed` columns."""
    quantities = [column.name for column in numbers if _is_named(column, QUANTITY)]
    prices = [column.name for column in numbers if _is_named(column, PRICE)]
    if quantities and prices:
        yield "total_value", Measure(Function.TOTAL, (quantities[0], prices[0]))
    yield from ((f"total_{column.name}", Measure(Function.TOTAL, (column.name,))) for column in summed)


def _levels(column: Column) -> list[Candidate]:
    """The mean, the minimum and the maximum of a number."""
    name = column.name.replace(".", "_")
    return [
        Candidate(f"mean_{name}", Measure(Function.MEAN, (column.name,))),
        Candidate(f"min_{name}", _of_values(Function.MIN, column)),
        Candidate(f"max_{name}", _of_values(Function.MAX, column)),
    ]


def _of_values(function: Function, column: Column) -> Measure:
    return Measure(function, (column.name,), value_type=column.type)


def _recent(name: str, measure: Measure, windows: Sequence[int]) -> Iterator[Candidate]:
    for days in windows:
        yield Candidate(f"{name}_last_{days}d", replace(measure, days=days), Tier.DETAILED)


def _common(shares: dict[str, float]) -> list[str]:
    """The values whose shares are measured. Of two, the rarer says it all."""
    if len(shares) == 2:
        return list(shares)[1:]
    least = LEAST_SHARE if len(shares) <= MOST_VALUES else LEAST_SHARE_OF_MANY
    return [value for value, share in shares.items() if share >= least]


def _is_named(column: Column, pattern: re.Pattern[str]) -> bool:
    return any(map(pattern.fullmatch, naming.words(column.name)))


def _log_ratio(first: float, second: float) -> float:
    return abs(math.log(first / second))


def _subject(column: str) -> str:
    """What a measure's name calls a column: `category.category_name` gives category, `product_id` product."""
    words = list(dict.fromkeys(key_names.parts(column)))
    return "_".join(words[:-1] if words[1:] in (["name"], ["id"]) else words)
