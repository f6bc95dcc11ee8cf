"""The reduct by ξ (Qu and Lu): few columns that settle the class of every row that all the columns settle."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from sqlmine.base.messages import flag
from sqlmine.columns.profiling import Profile
from sqlmine.data.dataset import Dataset
from sqlmine.data.decision_table import DecisionTable
from sqlmine.data.encodings import Encoding
from sqlmine.data.levels import discretize_jointly
from sqlmine.data.sums import Rows, Target
from sqlmine.model.selection import Approximation
from sqlmine.reducts.wrapper import Ranking

MINIMAL_STEPS = 1_000_000
LOOKAHEAD_STEPS = 40_000
LOOKAHEAD_COLUMNS = 5
STALLED = 1.96
"""ξ is at least 2 while no row is settled. A step that leaves it above this has found next to nothing."""
NOTHING_SETTLED = "Not even all the columns together settle any row's class. Try `tree`, or a fuzzy method."
STEPS_PER_QUERY = 200


@dataclass(frozen=True)
class RoughFilter:
    """A `Filter` that finds a reduct greedily by ξ, or with `minimal` a provably smallest one."""

    minimal: bool = False
    budget: int | None = None
    by_majority: bool = False
    """Whether to keep the columns that uncertain rules need, too."""

    def extra_codes(self, profile: Profile, features: Sequence[Encoding]) -> Sequence[Encoding]:
        return ()

    def rank(self, dataset: Dataset, rows: Rows) -> Ranking:
        with closing(decision_table(dataset, rows, by_majority=self.by_majority)) as decisions:
            scores = greedy_steps(decisions, decisions.features)
            reduct = _without_spares(decisions, list(scores))
            stalled = max(scores.values(), default=0) > STALLED
            smaller, notes = self._smaller(decisions, reduct, stalled=stalled)
            reduct = smaller or reduct
            if reduct != list(scores):
                decisions.restore()
                scores = greedy_steps(
                    decisions, [column for column in decisions.features if column in reduct]
                )
            if not reduct:
                notes.append(NOTHING_SETTLED)
            core = [column for column in reduct if not decisions.suffices(set(decisions.features) - {column})]
            sizes_by_label = decisions.approximations(reduct)
        approximations = [
            Approximation(dataset.classes[label], *sizes) for label, sizes in sizes_by_label.items()
        ]
        return Ranking(scores, len(scores), (), frozenset(core), approximations, notes)

    def _smaller(
        self, decisions: DecisionTable, reduct: list[int], *, stalled: bool
    ) -> tuple[list[int] | None, list[str]]:
        """Look for a smaller reduct if asked to, or if single steps found nothing, as with parity."""
        if not (self.minimal or stalled):
            return None, []
        budget = self.budget or (MINIMAL_STEPS if self.minimal else LOOKAHEAD_STEPS)
        size = len(reduct) if self.minimal else min(len(reduct), LOOKAHEAD_COLUMNS + 1)
        try:
            smaller = SmallestReduct(decisions, budget).below(size)
        except BudgetSpentError as spent:
            return None, [
                f"The search for a smaller reduct stopped at its budget of {budget:,} steps."
                f" None has fewer than {spent.proved} columns; this one has {len(reduct)}."
                f" Raise {flag('budget')} to go on."
            ]
        return smaller, ["No reduct has fewer columns."] if smaller or size == len(reduct) else []


def decision_table(dataset: Dataset, rows: Rows, *, by_majority: bool = False) -> DecisionTable:
    """The rows by their levels, each counted once whatever its weight."""
    varied = [levels for levels in discretize_jointly(dataset, rows) if len(levels.sums) > 1]
    varied.sort(key=lambda levels: len(levels.sums))  # of columns that tie, the coarser wins
    counts = dataset.sums([levels.key for levels in varied], rows, Target(dataset.class_target.label))
    return DecisionTable(counts, [levels.feature for levels in varied], by_majority=by_majority)


def greedy_steps(decisions: DecisionTable, candidates: Sequence[int]) -> dict[int, float]:
    """Add the column of least ξ until the positive region is whole. Gives each column with its ξ."""
    scores: dict[int, float] = {}
    while not decisions.suffices(scores):
        roughness = decisions.roughness(
            list(scores), [column for column in candidates if column not in scores]
        )
        best = min(roughness, key=roughness.__getitem__)
        scores[best] = roughness[best]
        decisions.remove_positive_region(list(scores))
    return scores


def _without_spares(decisions: DecisionTable, chosen: list[int]) -> list[int]:
    """Drop each chosen column that the others can do without. The last one was needed."""
    for column in chosen[:-1]:
        fewer = [other for other in chosen if other != column]
        if decisions.suffices(fewer):
            chosen = fewer
    return chosen


class BudgetSpentError(Exception):
    """The search for a smallest reduct used up its steps."""

    def __init__(self, proved: int) -> None:
        self.proved = proved
        """No reduct has fewer columns than this."""


class SmallestReduct:
    """The search for a provably smallest reduct.

    A reduct must hold a column from every conflict, that is from the columns that tell apart some two rows of
    different class. Take a smallest set that meets the conflicts known so far, and ask the database for
    conflicts that it misses. Once there are none, no smaller set can do.
    """

    def __init__(self, table: DecisionTable, budget: int) -> None:
        self._table = table
        self._steps_left = budget
        self._size = 0

    def below(self, size: int) -> list[int] | None:
        """A smallest reduct, if there is one of fewer than `size` columns."""
        conflicts: list[int] = []
        while self._size < size:
            chosen = self._meeting(conflicts, self._size)
            if chosen is None:
                self._size += 1
                continue
            self._spend(STEPS_PER_QUERY)
            missed = self._table.conflicts(chosen)
            if not missed:
                return sorted(chosen)
            as_bits = [sum(1 << column for column in conflict) for conflict in missed]
            conflicts = sorted([*conflicts, *as_bits], key=int.bit_count)
        return None

    def _meeting(self, conflicts: Sequence[int], size: int) -> list[int] | None:
        """At most `size` columns that meet every conflict, each given as bits."""
        if not conflicts:
            return []
        if size == 0:
            return None
        self._spend(1)
        options = conflicts[0]
        if size == 1:
            for conflict in conflicts:
                options &= conflict
                if not options:
                    return None
        tried = 0
        while options:
            column = options & -options  # the lowest bit
            # A set with an earlier option has been ruled out already.
            rest = [conflict & ~tried for conflict in conflicts if not conflict & column]
            others = self._meeting(rest, size - 1)
            if others is not None:
                return [column.bit_length() - 1, *others]
            options ^= column
            tried |= column
        return None

    def _spend(self, steps: int) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise BudgetSpentError(self._size)
