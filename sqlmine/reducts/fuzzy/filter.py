"""The filters F_FRSAR (dependency) and F_FDAR (distance). Under the wrapper they are FW_FRSAR and FW_FDAR."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, zip_longest

from sqlmine.base.messages import flag
from sqlmine.columns.profiling import Profile
from sqlmine.data.dataset import Dataset
from sqlmine.data.encodings import Encoding, raw_encoding
from sqlmine.data.sums import Rows, Target
from sqlmine.observer import Progress, unreported
from sqlmine.reducts.fuzzy.local_pairs import LocalPairs
from sqlmine.reducts.fuzzy.measures import Distance, FuzzyDependency, FuzzyMeasure
from sqlmine.reducts.fuzzy.pairs import Pairs
from sqlmine.reducts.fuzzy.similarity import CoordinateEncoding, axis_of, scale_of
from sqlmine.reducts.wrapper import SLACK, Ranking

DECIMALS = 11
"""Sums of doubles differ past this, by the order in which they were added."""
SAMPLE_ROWS = 2000
"""The budget: two million unordered pairs."""
DEFAULT_TOLERANCE = 0.01
FURTHER_TOLERANCE = 0.0005
FEWEST_ALONE = 3
"""Both are for `Greedy.further`, and were tuned on the first 13 tables of `benchmarks.selections`."""
NO_FIRST_STEP = (
    f"No single column beats chance. For categories that only matter together, try {flag('method')} rough."
)


@dataclass(frozen=True)
class Greedy:
    """The one forward search, for both measures and both ways of scoring them."""

    measure: FuzzyMeasure
    columns: int
    corrected: bool
    tolerance: float
    progress: Progress

    def extended(self, chosen: Sequence[int]) -> list[int]:
        """Add the column that improves the measure most, for as long as that is called for."""
        chosen = list(chosen)
        while others := [column for column in range(self.columns) if column not in chosen]:
            if not self.corrected and self._merit(chosen) >= self._goal():
                break
            self.progress(f"Comparing pairs of rows for column {len(chosen) + 1}")
            scores = self.measure.scores(chosen, others, corrected=self.corrected)
            merits = dict(zip(others, map(self._as_merit, scores), strict=True))
            best = max(others, key=merits.__getitem__)
            if self._suffices(chosen, [*chosen, best]):
                break
            chosen.append(best)
        return chosen

    def without_spares(self, chosen: Sequence[int]) -> list[int]:
        """Drop, in order, each chosen column that the others can do without."""
        kept = list(chosen)
        for column in chosen:
            fewer = [other for other in kept if other != column]
            if self._suffices(fewer, kept):
                kept = fewer
        return kept

    def further(self, reduct: Sequence[int]) -> list[int]:
        """By turns, the other columns that are best alone and those that the published measure would add."""
        others = [column for column in range(self.columns) if column not in reduct]
        if not others:
            return []
        published = replace(self, corrected=False, tolerance=min(self.tolerance, FURTHER_TOLERANCE))
        added = published.extended(reduct)[len(reduct) :]
        scores = self.measure.scores([], others, corrected=True)
        merits = dict(zip(others, map(self._as_merit, scores), strict=True))
        alone = sorted(others, key=lambda column: -merits[column])[: max(len(added), FEWEST_ALONE)]
        return [column for column in dict.fromkeys(chain(*zip_longest(alone, added))) if column is not None]

    def steps(self, order: Sequence[int]) -> dict[int, float]:
        """Each column with the score of the columns up to it."""
        score = partial(self.measure.score, corrected=self.corrected)
        return {column: score(order[:size]) for size, column in enumerate(order, 1)}

    def _suffices(self, fewer: Sequence[int], more: Sequence[int]) -> bool:
        """Whether the `fewer` columns do as well as is needed, so that the `more` are not called for.

        The published measures only improve, so they aim at all the columns. A corrected one has a peak.
        """
        if not self.corrected:
            return self._merit(fewer) >= self._goal()
        return self._merit(fewer) >= self._short_of(self._merit(more))

    def _goal(self) -> float:
        return self._short_of(self._merit(range(self.columns)))

    def _short_of(self, merit: float) -> float:
        """The merit, less the tolerated share of the way to it from no columns."""
        return round(merit - self.tolerance * max(merit - self._merit([]), 0), DECIMALS)

    def _merit(self, columns: Sequence[int]) -> float:
        return self._as_merit(self.measure.score(columns, corrected=self.corrected))

    def _as_merit(self, score: float) -> float:
        return round(self.measure.sign * score, DECIMALS)


@dataclass(frozen=True)
class FuzzyFilter:
    """A `Filter` that adds columns greedily, by the fuzzy dependency or the fuzzy distance."""

    method: str
    published: bool
    tolerance: float | None
    exact: bool
    seed: int
    has_wrapper: bool
    progress: Progress = unreported

    @property
    def corrected(self) -> bool:
        """Whether the measures are corrected for chance."""
        return not self.published

    def sample_rate(self, rows: int) -> float:
        """The share of so many rows whose pairs are compared."""
        return 1.0 if self.exact else min(1.0, SAMPLE_ROWS / rows)

    def extra_codes(self, profile: Profile, features: Sequence[Encoding]) -> Sequence[Encoding]:
        def coordinates(feature: Encoding) -> Encoding:
            column = profile.columns[feature.field.name]
            ends = axis_of(column, feature).range
            scale = scale_of(feature)
            return CoordinateEncoding(feature.field, ends, scale) if ends else raw_encoding(column)

        return [coordinates(feature) for feature in features]

    def rank(self, dataset: Dataset, rows: Rows) -> Ranking:
        count = int(dataset.sums((), rows, Target()).values.sum())
        rate = self.sample_rate(count)
        kind = Pairs if dataset.engine.is_server or round(count * rate) > SAMPLE_ROWS else LocalPairs
        with closing(kind.of_sample(dataset, rows, rate, self.seed)) as pairs:
            by_distance = self.method == "fuzzy-distance"
            measure = Distance(pairs, {}, together=self.corrected) if by_distance else FuzzyDependency(pairs)
            search = self.search(measure, len(dataset.features))
            return self.ranking(search, pairs.given_rows if rate < 1 else None)

    def search(self, measure: FuzzyMeasure, columns: int) -> Greedy:
        """The forward search over so many columns, by this measure and with the filter's settings."""
        tolerance = DEFAULT_TOLERANCE if self.tolerance is None else self.tolerance
        return Greedy(measure, columns, self.corrected, tolerance, self.progress)

    def ranking(self, search: Greedy, sample_rows: int | None) -> Ranking:
        """Run the search, and rank its reduct and then any further columns for a wrapper to try."""
        reduct = search.without_spares(search.extended([]))
        # A corrected score stops once pairs grow scarce. The wrapper can tell whether more columns help.
        order = [*reduct, *search.further(reduct)] if self.corrected and self.has_wrapper else reduct
        notes = () if reduct else [NO_FIRST_STEP]
        slack = SLACK if self.corrected else 0.0
        return Ranking(search.steps(order), len(reduct), notes=notes, sample_rows=sample_rows, slack=slack)
