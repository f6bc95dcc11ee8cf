"""Comparing a batch's columns with those in training, to tell a broken feed from other rows of the same kind.

A subset, such as one country, changes how often values occur. A broken feed brings what training lacked.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.errors import DriftError, match_name
from sqlmine.base.messages import Message
from sqlmine.base.significance import BROKEN_FEED_LEVEL, DRIFT_LEVEL, SMALL_SUBSET_LEVEL
from sqlmine.base.stats import binomial_tail, distance_of_shares
from sqlmine.base.text import shortened
from sqlmine.base.values import ValueType, spell
from sqlmine.columns.summaries import value_items
from sqlmine.model.summaries import ColumnSummary
from sqlmine.scoring.batch import Batch

SAMPLE_ROWS = 10_000
FEWEST_ROWS = 20
"""Fewer rows show no distribution. They stop only an unattended run, since they may be trials by hand."""
NOTICED_DISTANCE = 0.05
"""See `ColumnDrift.distance`."""
RARELY_MISSING = 0.05
GONE_IF_RARE, GONE_OTHERWISE = 0.5, 0.9
"""The share of its values that a column must have lost, by whether it was rarely missing in training."""
COMMON_SHARE = 0.05
VANISHED = 0.1
"""A value has vanished if it keeps under this share of its rows."""
MOSTLY_UNSEEN = 0.8
"""A column is recoded if this share of its values is unseen."""
FACTOR_OUT_OF_RANGE, FACTOR_IN_RANGE = 8, 30
"""How far the typical size of numbers must move, if most leave the training range and if they do not."""
SPREAD_CHANGE = 1.6
"""By this factor the logarithm of the ratio of the quartiles may change, and still be about as it was."""


class Severity(StrEnum):
    """How much a column has changed. A gross change is the sign of a broken feed."""

    NONE = "none"
    MILD = "mild"
    GROSS = "gross"


@dataclass(frozen=True)
class ColumnDrift:
    """How one column of new rows differs from what it was in training."""

    column: str
    change: Severity
    distance: float
    """The share of the rows that would have to take other values for the column to be as in training."""
    description: str | None = None


def column_drifts(batch: Batch, *, is_unattended: bool = False) -> list[ColumnDrift]:
    """Compare with training each tested column that the model has a summary of."""
    names = [name for name in batch.columns if name in batch.model.summaries]
    check = _DriftCheck(batch, names)
    return [check.drift(name, is_unattended=is_unattended) for name in names]


def require_some_value(batch: Batch) -> None:
    """Refuse rows that are NULL in all that the model tests, unless most training rows may have been."""
    model = batch.model
    source = batch.source
    missing_shares = ((model.column(name).missing or 0) / model.row_count for name in batch.columns)
    if math.prod(missing_shares) >= 0.5:
        return
    present = " OR ".join(
        f"{source.engine.dialect.value(*column)} IS NOT NULL" for column in batch.columns.values()
    )
    has_values = source.engine.rows(f"SELECT 1 FROM ({source.sql}) AS source WHERE {present} LIMIT 1")
    if not has_values and batch.given.has_more_rows(0):
        raise _broken(batch.given.name, [f"No row has a value of {' or '.join(batch.columns)}."])


def require_no_gross_change(drifts: Iterable[ColumnDrift], source: str) -> None:
    """Refuse to score if any column looks broken. `source` is the name of the rows."""
    gross = [drift.description or "" for drift in drifts if drift.change is Severity.GROSS]
    if gross:
        raise _broken(source, gross)


def _broken(source: str, signs: Sequence[str]) -> DriftError:
    return DriftError(
        Message(
            "{source} looks broken, so nothing was scored. {signs}"
            " If the change is expected, add {option.allow_drift}.",
            source=source,
            signs=Message.joined(" ", signs),
        )
    )


class _DriftCheck:
    """Reads a sample of a batch once, and compares each of the named columns with its summary."""

    def __init__(self, batch: Batch, names: Sequence[str]) -> None:
        self._batch = batch
        self._model = batch.model
        self._names = names
        self._training_rows = self._model.settings.get("searched_rows", self._model.row_count)

    def drift(self, name: str, *, is_unattended: bool) -> ColumnDrift:
        """How one column has changed, and how gravely."""
        summary = self._model.summaries[name]
        cells = self._sample[name]
        if not cells:
            return ColumnDrift(name, Severity.NONE, 0.0)
        present = [cell for cell in cells if cell is not None]
        missing = len(cells) - len(present)
        is_small = len(cells) < FEWEST_ROWS
        counts, shares = self._histograms(name, summary, present)
        distance, is_significant = distance_of_shares(
            np.array([*counts, missing], float),
            np.array([*shares, summary.missing]),
            self._training_rows,
            DRIFT_LEVEL / len(self._names),
        )
        missing_share = missing / len(cells)
        has_gone_missing = self._has_gone_missing(summary, len(present), len(cells))
        broken_values = None if has_gone_missing else self._broken_values(name, summary, present, len(cells))
        has_shifted = is_significant and distance >= NOTICED_DISTANCE and not is_small
        nulls_explain_shift = has_shifted and abs(missing_share - summary.missing) >= distance / 2
        if broken_values:
            signs = [broken_values, self._new_nulls(name)]
        elif has_gone_missing or nulls_explain_shift:
            signs = [_missing_text(name, missing_share, summary)]
        elif has_shifted:
            shift = f"The distribution of {name} differs from training by {distance:.0%} of the rows."
            signs = [shift, self._new_nulls(name)]
        else:
            signs = [self._new_nulls(name)]
        description = " ".join(filter(None, signs)) or None
        change = Severity.MILD if description else Severity.NONE
        if (has_gone_missing or broken_values) and (is_unattended or not is_small):
            change = Severity.GROSS
        return ColumnDrift(name, change, 0.0 if is_small else distance, description)

    def _new_nulls(self, name: str) -> str | None:
        """A notice of any NULL in a column that had none in training."""
        if self._model.column(name).missing != 0 or not (nulls := self._null_counts[name]):
            return None
        return (
            f"{name} is missing in {nulls:,} of the rows and never was in training,"
            " so their scores are less sure."
        )

    def _is_beyond_chance(self, odd_rows: int, rows: int, usual_share: float = 0.0) -> bool:
        """Whether too many rows are odd. One is never enough, and what training lacked is still possible."""
        share = usual_share + (1 - usual_share) / (self._training_rows + 1)
        return odd_rows > 1 and binomial_tail(rows - odd_rows, rows, 1 - share) <= BROKEN_FEED_LEVEL

    def _histograms(
        self, name: str, summary: ColumnSummary, present: Sequence[str | float]
    ) -> tuple[list[int], list[float]]:
        """For each value or block of the summary, its rows now and its share in training."""
        if summary.blocks:
            tops = np.array(list(summary.blocks))
            places = np.minimum(np.searchsorted(tops, np.array(present, float)), len(tops) - 1)
            return np.bincount(places, minlength=len(tops)).tolist(), list(summary.blocks.values())
        if self._is_nominal(name):
            counts = Counter(map(str, present))
            listed = [counts[value] for value in summary.values]
            return [*listed, len(present) - sum(listed)], [*summary.values.values(), summary.unlisted]
        return [len(present)], [1 - summary.missing]

    def _is_nominal(self, name: str) -> bool:
        """Whether a column's values are compared as categories.

        Weekdays and months are not, since each night has its own.
        """
        return bool(self._model.summaries[name].values) and name not in self._model.calendar_columns

    def _broken_values(
        self, name: str, summary: ColumnSummary, present: Sequence[str | float], rows: int
    ) -> str | None:
        """A sign of a broken feed in the values that are present."""
        if summary.blocks:
            numbers = np.array(present, float)
            return self._filled_with_zeros(name, summary, numbers) or self._rescaled(name, summary, numbers)
        if self._is_nominal(name):
            return self._renamed(name, summary, Counter(map(str, present)), rows)
        return None

    def _has_gone_missing(self, summary: ColumnSummary, present: int, rows: int) -> bool:
        gone = GONE_IF_RARE if summary.missing < RARELY_MISSING else GONE_OTHERWISE
        has_lost_values = present <= (1 - gone) * (1 - summary.missing) * rows
        if not (has_lost_values and self._is_beyond_chance(rows - present, rows, summary.missing)):
            return False
        # A column may be empty throughout one country, say.
        return not (summary.missing and self._is_subset)

    def _renamed(self, name: str, summary: ColumnSummary, counts: Counter[str], rows: int) -> str | None:
        unseen = Counter({value: count for value, count in counts.items() if value not in summary.values})
        if not unseen:
            return None
        [(newcomer, taken)] = unseen.most_common(1)
        common = {value: share for value, share in summary.values.items() if share >= COMMON_SHARE}
        vanished = [
            value
            for value, share in common.items()
            if counts[value] <= VANISHED * share * rows
            and binomial_tail(counts[value], rows, share) < BROKEN_FEED_LEVEL
        ]
        # Where training had more values than are listed, a subset may consist of one of the others.
        if summary.unlisted and len(vanished) == len(common):
            return None
        arrived = f"{shortened(newcomer)}, which training did not have, is in {taken / rows:.0%} of the rows"
        if replaced := [value for value in vanished if taken >= common[value] * rows / 2]:
            gone = f"{shortened(replaced[0])} ({common[replaced[0]]:.0%} in training)"
            return f"In {name}, {gone} has vanished, and {arrived}."
        # The share of values seen once estimates how many unseen ones to expect (Good and Turing).
        seen_once = sum(share for share in summary.values.values() if round(share * self._training_rows) <= 1)
        if (
            unseen.total() >= MOSTLY_UNSEEN * counts.total()
            and seen_once + summary.unlisted < COMMON_SHARE
            and self._is_beyond_chance(unseen.total(), counts.total(), seen_once + summary.unlisted)
        ):
            return f"In {name}, {unseen.total() / counts.total():.0%} of the values are new: {arrived}."
        return None

    def _filled_with_zeros(self, name: str, summary: ColumnSummary, numbers: Floats) -> str | None:
        """A sign that zeros were filled in, as by COALESCE, where training had no number down to zero."""
        zeros = int((numbers == 0).sum())
        rows = len(numbers)
        if min(summary.blocks) > 0 and zeros >= GONE_IF_RARE * rows and self._is_beyond_chance(zeros, rows):
            return f"{name} is 0 in {zeros / rows:.0%} of the rows, which it never was in training."
        return None

    def _rescaled(self, name: str, summary: ColumnSummary, numbers: Floats) -> str | None:
        tops, shares = np.array(list(summary.blocks.items())).T
        is_sized = (tops != 0) & np.isfinite(tops)
        sizes = numbers[(numbers != 0) & np.isfinite(numbers)]
        if not len(sizes) or not shares[is_sized].any():
            return None
        quartiles = [0.25, 0.5, 0.75]
        then = np.log(
            np.quantile(abs(tops[is_sized]), quartiles, weights=shares[is_sized], method="inverted_cdf")
        )
        now = np.log(np.quantile(abs(sizes), quartiles, method="inverted_cdf"))
        # Between two clusters the median may jump by chance, so the other quartiles must move with it.
        move_together = abs(np.sign(now - then).sum()) == len(quartiles)
        shift = abs(now[1] - then[1]) if move_together else 0.0
        spreads = sorted([now[2] - now[0], then[2] - then[0]])
        outside = int(((sizes < tops[0]) | (sizes > tops[-1])).sum())
        left_range = (
            shift >= math.log(FACTOR_OUT_OF_RANGE)
            and 2 * outside >= len(sizes)
            and self._is_beyond_chance(outside, len(sizes))
        )
        # Another unit keeps the ratio of the quartiles, which the largest or smallest rows alone do not.
        kept_shape = (
            len(sizes) >= FEWEST_ROWS
            and shift >= math.log(FACTOR_IN_RANGE)
            and 0 < spreads[1] <= SPREAD_CHANGE * spreads[0]
        )
        if not (left_range or (kept_shape and not self._is_subset)):
            return None
        medians = (float(f"{math.exp(log_median):.2g}") for log_median in (now[1], then[1]))
        typical = " against ".join(f"about {median:,.12g}" for median in medians)
        return f"{name} may be in another unit: its typical size is {typical} in training."

    @cached_property
    def _is_subset(self) -> bool:
        """Whether some nominal column has one value throughout, which chance would not give."""
        source = self._batch.source
        dialect = source.engine.dialect
        rows = len(self._sample[self._names[0]])
        level = BROKEN_FEED_LEVEL if rows >= FEWEST_ROWS else SMALL_SUBSET_LEVEL
        columns = [
            source.column(name)
            for name, summary in self._model.summaries.items()
            if self._is_nominal(name) and match_name(name, source.names)
            if max(summary.values.values()) ** rows < level
        ]
        texts = [
            dialect.exact_text(dialect.quote(column.name))
            for column in columns
            if column.type is not ValueType.OPAQUE
        ]
        if not texts:
            return False
        tests = (
            f"CASE WHEN MIN({text}) = MAX({text}) AND COUNT({text}) = COUNT(*) THEN 1 ELSE 0 END"
            for text in texts
        )
        return any(source.engine.row(f"SELECT {', '.join(tests)} FROM ({source.sql}) AS source"))

    @cached_property
    def _is_sampled(self) -> bool:
        return self._batch.given.has_more_rows(SAMPLE_ROWS)

    @cached_property
    def _cells(self) -> dict[str, list[Sequence[object]]]:
        """Each column's text and position, in all rows or in a random sample."""
        batch = self._batch
        engine = batch.source.engine
        selected = [sql for name in self._names for sql in self._cell_sql(name)]
        query = f"SELECT {', '.join(selected)} FROM ({batch.source.sql}) AS source"
        if self._is_sampled:
            rows = batch.given.count()
            query += f" WHERE {engine.dialect.random_sql} < {engine.dialect.double(SAMPLE_ROWS / rows)}"
        sample = engine.rows(query)
        return {
            name: [row[2 * place : 2 * place + 2] for row in sample] for place, name in enumerate(self._names)
        }

    @cached_property
    def _sample(self) -> dict[str, list[str | float | None]]:
        """Each column's cells: as texts if the column is nominal, and else as numbers."""
        return {name: self._decoded(name, cells) for name, cells in self._cells.items()}

    @cached_property
    def _null_counts(self) -> dict[str, int]:
        """The NULLs of each column that had none in training.

        They are counted in all rows, since a sample would miss a few.
        """
        source = self._batch.source
        columns = self._batch.columns
        names = [name for name in self._names if self._model.column(name).missing == 0]
        if not self._is_sampled:
            return {name: self._nulls_in_cells(name) for name in names}
        counts = ", ".join(
            f"COUNT(*) - COUNT({source.engine.dialect.value(*columns[name])})" for name in names
        )
        return dict(
            zip(names, source.engine.row(f"SELECT {counts} FROM ({source.sql}) AS source"), strict=True)
        )

    def _nulls_in_cells(self, name: str) -> int:
        _, kind = self._batch.columns[name]
        return sum((position if kind.is_float else text) is None for text, position in self._cells[name])

    def _cell_sql(self, name: str) -> tuple[str, str]:
        """The SQL of a column's text and position. A float needs only its position."""
        dialect = self._batch.source.engine.dialect
        sql, kind = self._batch.columns[name]
        text, position = value_items(dialect, dialect.value(sql, kind), kind)
        return ("NULL" if kind.is_float else text), position

    def _decoded(self, name: str, cells: Sequence[Sequence[object]]) -> list[str | float | None]:
        summary = self._model.summaries[name]
        _, kind = self._batch.columns[name]
        learned = self._model.column(name).type
        placer = self._batch.placers.get(name)

        def value(text: object, position: object) -> str | float | None:
            if (position if kind.is_float else text) is None:
                return None
            if placer:
                return placer.point(str(text))
            number = float(position) if isinstance(position, int | float) else math.nan
            if not summary.values:
                return number
            spelt = spell(learned if learned is ValueType.BOOLEAN else kind, str(text), number)
            return by_number.get(number, spelt) if kind is not learned and kind.is_number else spelt

        by_number = {float(text): text for text in summary.values} if learned.is_number else {}
        decoded = {cell: value(*cell) for cell in set(map(tuple, cells))}
        return [decoded[tuple(cell)] for cell in cells]


def _missing_text(name: str, share: float, summary: ColumnSummary) -> str:
    return f"{name} is missing in {share:.0%} of the rows, against {summary.missing:.0%} in training."
