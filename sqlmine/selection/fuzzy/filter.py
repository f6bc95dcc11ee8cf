"""The filters F_FRSAR (dependency) and F_FDAR (distance). Under the wrapper they are FW_FRSAR and FW_FDAR."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from sqlmine.observer import Observer
from sqlmine.options import SelectOptions
from sqlmine.selection.fuzzy.likeness import CoordinateCoding, axis_of, scale_of
from sqlmine.selection.fuzzy.measures import Dependency, Distance, Measure
from sqlmine.selection.fuzzy.pairs import Pairs
from sqlmine.selection.fuzzy.search import Greedy
from sqlmine.selection.wrapper import Ranking
from sqlmine.table.coded import CodedTable
from sqlmine.table.codes import Coding, raw_coding
from sqlmine.table.profile import Profile
from sqlmine.table.thinning import is_drawn

SAMPLE_ROWS = 2000
"""The budget: two million unordered pairs."""
DEFAULT_TOLERANCE = 0.01
NO_FIRST_STEP = "No single column beats chance. For categories that only matter together, try --method rough."


@dataclass(frozen=True)
class FuzzyFilter:
    options: SelectOptions

    @property
    def corrected(self) -> bool:
        return not self.options.published

    def sample_rate(self, rows: int) -> float:
        return 1.0 if self.options.exact else min(1.0, SAMPLE_ROWS / rows)

    def aides(self, profile: Profile, features: Sequence[Coding]) -> Sequence[Coding]:
        def aide(coding: Coding) -> Coding:
            column = profile.columns[coding.field.name]
            ends = axis_of(column, coding).range
            return CoordinateCoding(coding.field, ends, scale_of(coding)) if ends else raw_coding(column)

        return [aide(coding) for coding in features]

    def rank(self, table: CodedTable, folds: Sequence[int]) -> Ranking:
        engine, dialect = table.engine, table.engine.dialect
        [rows] = engine.row(f"SELECT COUNT(*) FROM {table.part(folds)}")
        names = ["class", *(f"a{at}" for at in range(len(table.aides)))]
        weight = f"weight * {dialect.double(table.unit)}" if table.weights else "1"
        drawn = is_drawn(
            dialect, [*names, *["weight"] * bool(table.weights)], self.sample_rate(rows), self.options.seed
        )
        flagged = f"SELECT {', '.join(names)}, {weight} AS w, {drawn} AS drawn FROM {table.part(folds)}"
        query = f"SELECT * FROM ({flagged}) AS flagged WHERE drawn = 1"
        nominal = [not isinstance(aide, CoordinateCoding) for aide in table.aides]
        with closing(Pairs(engine, query, nominal)) as pairs:
            by_distance = self.options.method == "fuzzy-distance"
            measure = (
                Distance(pairs, {}, together=self.corrected) if by_distance else Dependency(engine, pairs)
            )
            ranking = self.ranking(self.search(measure, len(nominal), engine.observer))
            return replace(ranking, sample_rows=pairs.given_rows if self.sample_rate(rows) < 1 else None)

    def search(self, measure: Measure, columns: int, observer: Observer) -> Greedy:
        tolerance = DEFAULT_TOLERANCE if self.options.tolerance is None else self.options.tolerance
        return Greedy(measure, columns, self.corrected, tolerance, observer)

    def ranking(self, search: Greedy) -> Ranking:
        order = reduct = search.without_spares(search.extended([]))
        if self.corrected and self.options.classifier != "none":
            # A corrected score stops once pairs grow scarce. The wrapper can tell whether more columns help.
            order = replace(search, corrected=False).extended(reduct)
        return Ranking(search.steps(order), len(reduct), notes=() if reduct else [NO_FIRST_STEP])
