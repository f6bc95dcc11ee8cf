"""Segments: short conditions under which a target stands out. They make the overview that opens a result."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

from sqlmine.base.values import ValueType
from sqlmine.columns.roles import Role
from sqlmine.engines import Dialect
from sqlmine.model.conditions import Condition, conjunction
from sqlmine.model.models import Model
from sqlmine.model.summaries import ColumnSummary
from sqlmine.source.derived import Computed
from sqlmine.source.derived.formulas import WITHIN_ROWS

FIRST_SCREEN_SEGMENTS = 4
FIRST_SCREEN_COLUMNS = 5
"""How many segments and columns a model's first screen has at most."""
MOST_CLASSES = 8
"""Where no class is singled out, this many have segments: the commonest, and the rarest."""


class Statistic(StrEnum):
    """What is said of a segment's rows."""

    RATE = "rate"
    """The share of a class."""
    MEAN = "mean"
    TOTAL = "total"
    RATIO = "ratio"

    @classmethod
    def of(cls, class_name: str | None) -> "Statistic":
        """The statistic of a target: the rate of its class or, if it has no classes, its mean."""
        return cls.MEAN if class_name is None else cls.RATE


@dataclass(frozen=True)
class Segment:
    """The rows that meet some conditions, counted in all the source's rows."""

    conditions: tuple[Condition, ...]
    class_name: str | None
    """The class whose rate is given; None for an amount or a metric."""
    support: int
    numerator: float
    """Its cases, or its total of the amount. Both are by weight."""
    denominator: float
    """Its weight, or its total of a ratio's denominator."""
    summed: float | None = None
    """Its total of the column that the user asked to have summed."""
    held_out: float | None = None
    """Its statistic on rows that the search did not see; None if it was not tested."""
    is_real: bool | None = None
    """Whether it beats chance; None if that was not asked."""
    only_names_groups: bool | None = None
    """Whether it holds, but names groups, such as stores, that differ as much in general."""
    rule: int | None = None
    """The number of the model's rule that it is, if it is one."""
    follows_rules: bool = False
    """Whether that rule has only the rows that earlier ones leave."""

    @property
    def level(self) -> float | None:
        """Its rate, mean or ratio; None if the denominator is zero."""
        return self.numerator / self.denominator if self.denominator else None

    @property
    def could_be_chance(self) -> bool:
        """Whether it was tested, and did not hold."""
        return self.is_real is False and not self.only_names_groups

    def figure(self, statistic: Statistic) -> float | None:
        """Its total or its level, as the statistic says."""
        return self.numerator if statistic is Statistic.TOTAL else self.level

    def excess(self, whole: "Segment") -> float:
        """What it has of the numerator, beyond what the level of the whole would give it."""
        return self.numerator - (whole.level or 0) * self.denominator


@dataclass(frozen=True)
class Effect:
    """How the target differs along one column, whatever the others are."""

    column: str
    sides: tuple[Segment, ...]
    """Some of its values, and what they are compared with. A side without conditions is all its other values.

    There are none if the column says nothing by itself.
    """


@dataclass(frozen=True)
class Overview:
    """Which columns matter most, and where in particular the target stands out."""

    statistic: Statistic
    wholes: tuple[Segment, ...]
    """All the rows, once for each class that it is about."""
    effects: tuple[Effect, ...]
    segments: tuple[Segment, ...]
    """They may overlap. Those with most at stake come first."""
    rest: Segment | None = None
    """The rows that are in no segment, where all are about one class."""

    def whole(self, segment: Segment) -> Segment:
        """All the rows, with the class of a segment."""
        return next(whole for whole in self.wholes if whole.class_name == segment.class_name)

    def share(self, segment: Segment) -> float | None:
        """A segment's share of all the cases; None if it is about no class, or if there are no cases."""
        cases = self.whole(segment).numerator
        return segment.numerator / cases if self.statistic is Statistic.RATE and cases else None

    def stake(self, segment: Segment) -> float:
        """How much is at stake in a segment: the size of its excess or, for a sum, of its total.

        A total that is merely low falls short by its excess.
        """
        excess = segment.excess(self.whole(segment))
        is_total = self.statistic is Statistic.TOTAL and segment.numerator * excess > 0
        return abs(segment.numerator if is_total else excess)

    @property
    def columns(self) -> list[str]:
        """The names of the columns that it tests."""
        in_segments = (condition.column for segment in self.segments for condition in segment.conditions)
        return list(dict.fromkeys([*in_segments, *(effect.column for effect in self.effects)]))


@dataclass(frozen=True, kw_only=True, repr=False)
class Segmented(Model):
    """A result that opens with an overview of its target."""

    found_overview: Overview | None = None
    """None if no segments were sought."""
    summaries: Mapping[str, ColumnSummary] = field(default_factory=dict)
    """How each column was spread in training. Format 1 stored none."""

    @property
    def overview(self) -> Overview | None:
        """The overview to show."""
        return self.found_overview

    @property
    def overview_columns(self) -> list[str]:
        """The names of the columns that the search's overview tests."""
        return self.found_overview.columns if self.found_overview else []

    @property
    def is_weighted(self) -> bool:
        """Whether a column gave the training rows their weights."""
        return any(column.role is Role.WEIGHT for column in self.columns)

    @property
    def is_from_sample(self) -> bool:
        """Whether only a sample of the rows was searched."""
        return "searched_rows" in self.settings

    def summed_share(self, summed: float | None) -> float | None:
        """The share that a total is of the whole total of the summed column, if there is such a column."""
        return None

    def segment_sql(self, segment: Segment, dialect: Dialect) -> str:
        """The SQL for a segment's rows, over `source_sql`."""
        names = (condition.column for condition in segment.conditions)
        columns = {name: (self.column_sql(name, dialect), self.column(name).type) for name in names}
        return conjunction(self.as_held(segment.conditions), dialect, columns)

    def as_held(self, conditions: Sequence[Condition]) -> Sequence[Condition]:
        """The conditions with just the words that the source held, which only a search of all rows knows."""
        if self.is_from_sample:
            return conditions
        return [replace(test, scale=test.scale and test.scale.as_held()) for test in conditions]

    def column_sql(self, name: str, dialect: Dialect, computed: str | None = None) -> str:
        """A column of the source, or the SQL that computes it, as its thresholds are meant in any zone."""
        sql = computed or self._written_out(name, dialect)
        learned_type = self._zoned_types.get(name)
        if self.time_zone and learned_type:
            return dialect.compared_time(sql, learned_type, self.time_zone)
        return sql

    def _written_out(self, name: str, dialect: Dialect) -> str:
        """A column, or the formula of one such as `a - b`, so that a condition runs on the table itself."""
        for addition in self.derived:
            if isinstance(addition, Computed) and addition.name == name and addition.formula in WITHIN_ROWS:
                return f"({addition.sql(dialect, {read: dialect.quote(read) for read in addition.reads})})"
        return dialect.quote(name)

    @cached_property
    def _zoned_types(self) -> dict[str, ValueType]:
        return {column.name: column.type for column in self.columns if column.is_zoned}


class Segmentation(Segmented):
    """The result of `segments`: an overview, and no model."""

    kind = "segments"

    @property
    def columns_relied_on(self) -> Collection[str]:
        return self.overview_columns

    def needed_columns(self, offered: Collection[str]) -> Collection[str]:
        return self.overview_columns


def labels_shown(weights: Sequence[float]) -> list[int]:
    """The classes to report where none is singled out: the commonest first, and the rarest last."""
    present = (label for label, weight in enumerate(weights) if weight)
    labels = sorted(present, key=lambda label: -weights[label])
    return [*labels[:-1][: MOST_CLASSES - 1], labels[-1]]
