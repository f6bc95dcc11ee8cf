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

from sqlmine.arrays import Floats
from sqlmine.errors import DriftError, match_name
from sqlmine.profile.summaries import value_items
from sqlmine.results.summaries import ColumnSummary
from sqlmine.scoring.batch import Batch
from sqlmine.stats import binomial_tail, distance_of_shares
from sqlmine.text import shortened
from sqlmine.values import ValueType, spell

SAMPLE_ROWS = 10_000
FEWEST_ROWS = 20
"""Fewer rows are not compared."""
LEVEL = 0.01
"""The chance that any column of an honest sample is said to have changed."""
NOTICED_DISTANCE = 0.05
"""See `ColumnDrift.distance`."""
BY_CHANCE = 1e-4
"""Each sign of a broken feed must be less likely than this."""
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


class Change(StrEnum):
    NONE = "none"
    MILD = "mild"
    GROSS = "gross"


@dataclass(frozen=True)
class ColumnDrift:
    column: str
    change: Change
    distance: float
    """The share of the rows that would have to take other values for the column to be as in training."""
    description: str | None = None


def column_drifts(batch: Batch) -> list[ColumnDrift]:
    """Of each tested column that the model has a summary of."""
    names = [name for name in batch.columns if name in batch.model.summaries]
    comparison = _Comparison(batch, names)
    return [comparison.drift(name) for name in names]


def require_no_gross_change(drifts: Iterable[ColumnDrift], source: str) -> None:
    if gross := [one.description or "" for one in drifts if one.change is Change.GROSS]:
        raise DriftError(
            f"{source} looks broken, so nothing was scored. {' '.join(gross)}"
            " If the change is expected, add --allow-drift."
        )


class _Comparison:
    def __init__(self, batch: Batch, names: Sequence[str]) -> None:
        self._batch, self._model, self._names = batch, batch.model, names
        self._training_rows = self._model.settings.get("searched_rows", self._model.row_count)

    def drift(self, name: str) -> ColumnDrift:
        summary, cells = self._model.summaries[name], self._sample[name]
        if len(cells) < FEWEST_ROWS:
            return ColumnDrift(name, Change.NONE, 0.0)
        present = [cell for cell in cells if cell is not None]
        missing = len(cells) - len(present)
        counts, shares = self._histograms(name, summary, present)
        distance, is_significant = distance_of_shares(
            np.array([*counts, missing], float),
            np.array([*shares, summary.missing]),
            self._training_rows,
            LEVEL / len(self._names),
        )
        if gross := self._gross_change(name, summary, present, len(cells)):
            return ColumnDrift(name, Change.GROSS, distance, gross)
        if not (is_significant and distance >= NOTICED_DISTANCE):
            return ColumnDrift(name, Change.NONE, distance)
        description = f"The distribution of {name} differs from training by {distance:.0%} of the rows."
        if abs(missing / len(cells) - summary.missing) >= distance / 2:
            description = _missing_text(name, missing / len(cells), summary)
        return ColumnDrift(name, Change.MILD, distance, description)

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
        """Weekdays and months are not, since each night has its own."""
        return bool(self._model.summaries[name].values) and name not in self._model.calendar_columns

    def _gross_change(
        self, name: str, summary: ColumnSummary, present: Sequence[str | float], rows: int
    ) -> str | None:
        if gone := self._gone_missing(name, summary, len(present), rows):
            return gone
        if summary.blocks:
            numbers = np.array(present, float)
            return _filled_with_zeros(name, summary, numbers) or self._rescaled(name, summary, numbers)
        return (
            self._renamed(name, summary, Counter(map(str, present)), rows) if self._is_nominal(name) else None
        )

    def _gone_missing(self, name: str, summary: ColumnSummary, present: int, rows: int) -> str | None:
        # A little below 1 even if training had no NULL, so that one NULL is not impossible.
        usual = (1 - summary.missing) * self._training_rows / (self._training_rows + 1)
        gone = GONE_IF_RARE if summary.missing < RARELY_MISSING else GONE_OTHERWISE
        if present > (1 - gone) * usual * rows or binomial_tail(present, rows, usual) > BY_CHANCE:
            return None
        # A column may be empty throughout one country, say.
        return (
            None if summary.missing and self._is_subset else _missing_text(name, 1 - present / rows, summary)
        )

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
            and binomial_tail(counts[value], rows, share) < BY_CHANCE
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
            unseen.total() >= MOSTLY_UNSEEN * counts.total() >= FEWEST_ROWS
            and seen_once + summary.unlisted < COMMON_SHARE
        ):
            return f"In {name}, {unseen.total() / counts.total():.0%} of the values are new: {arrived}."
        return None

    def _rescaled(self, name: str, summary: ColumnSummary, numbers: Floats) -> str | None:
        tops, shares = np.array(list(summary.blocks.items())).T
        is_sized, sizes = (tops != 0) & np.isfinite(tops), numbers[(numbers != 0) & np.isfinite(numbers)]
        if len(sizes) < FEWEST_ROWS or not shares[is_sized].any():
            return None
        quartiles = [0.25, 0.5, 0.75]
        then = np.log(
            np.quantile(abs(tops[is_sized]), quartiles, weights=shares[is_sized], method="inverted_cdf")
        )
        now = np.log(np.quantile(abs(sizes), quartiles, method="inverted_cdf"))
        # Between two clusters the median may jump by chance, so the other quartiles must move with it.
        move_together = abs(np.sign(now - then).sum()) == len(quartiles)
        shift, spreads = abs(now[1] - then[1]) * move_together, sorted([now[2] - now[0], then[2] - then[0]])
        left_range = (
            shift >= math.log(FACTOR_OUT_OF_RANGE) and ((sizes < tops[0]) | (sizes > tops[-1])).mean() >= 0.5
        )
        # Another unit keeps the ratio of the quartiles, which the largest or smallest rows alone do not.
        kept_shape = shift >= math.log(FACTOR_IN_RANGE) and 0 < spreads[1] <= SPREAD_CHANGE * spreads[0]
        if not (left_range or (kept_shape and not self._is_subset)):
            return None
        typical = " against ".join(f"about {float(f'{math.exp(one[1]):.2g}'):,.12g}" for one in (now, then))
        return f"{name} may be in another unit: its typical size is {typical} in training."

    @cached_property
    def _is_subset(self) -> bool:
        """Whether some nominal column has one value throughout, which chance would not give."""
        source, rows = self._batch.source, len(self._sample[self._names[0]])
        dialect = source.engine.dialect
        columns = [
            source.column(name)
            for name, summary in self._model.summaries.items()
            if self._is_nominal(name) and match_name(name, source.names)
            if max(summary.values.values()) ** rows < BY_CHANCE
        ]
        texts = [
            dialect.exact_text(dialect.quote(one.name)) for one in columns if one.type is not ValueType.OPAQUE
        ]
        tests = (
            f"CASE WHEN MIN({text}) = MAX({text}) AND COUNT({text}) = COUNT(*) THEN 1 ELSE 0 END"
            for text in texts
        )
        return bool(texts) and any(
            source.engine.row(f"SELECT {', '.join(tests)} FROM ({source.sql}) AS source")
        )

    @cached_property
    def _sample(self) -> dict[str, list[str | float | None]]:
        """Each column in all rows or in a random sample: as texts if it is nominal, else as numbers."""
        batch, engine = self._batch, self._batch.source.engine
        items = [item for name in self._names for item in self._items(name)]
        query = f"SELECT {', '.join(items)} FROM ({batch.source.sql}) AS source"
        if batch.given.has_more_rows(SAMPLE_ROWS):
            rows = batch.given.count()
            query += f" WHERE {engine.dialect.random_sql} < {engine.dialect.double(SAMPLE_ROWS / rows)}"
        found = engine.rows(query)
        return {
            name: self._decoded(name, [row[2 * at : 2 * at + 2] for row in found])
            for at, name in enumerate(self._names)
        }

    def _items(self, name: str) -> tuple[str, str]:
        dialect, (sql, kind) = self._batch.source.engine.dialect, self._batch.columns[name]
        text, position = value_items(dialect, dialect.value(sql, kind), kind)
        return ("NULL" if kind.is_float else text), position

    def _decoded(self, name: str, cells: Sequence[Sequence[object]]) -> list[str | float | None]:
        summary, kind = self._model.summaries[name], self._batch.columns[name][1]
        learned, placer = self._model.column(name).type, self._batch.placers.get(name)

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

        by_number = {float(one): one for one in summary.values} if learned.is_number else {}
        decoded = {cell: value(*cell) for cell in set(map(tuple, cells))}
        return [decoded[tuple(cell)] for cell in cells]


def _filled_with_zeros(name: str, summary: ColumnSummary, numbers: Floats) -> str | None:
    """As by COALESCE, where training had no number down to zero."""
    if (
        len(numbers) >= FEWEST_ROWS
        and min(summary.blocks) > 0
        and (share := np.mean(numbers == 0)) >= GONE_IF_RARE
    ):
        return f"{name} is 0 in {share:.0%} of the rows, which it never was in training."
    return None


def _missing_text(name: str, share: float, summary: ColumnSummary) -> str:
    return f"{name} is missing in {share:.0%} of the rows, against {summary.missing:.0%} in training."
