"""The reduct by ξ (Qu and Lu): few columns that settle the class of every row that all the columns settle."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from sqlmine.learn.levels import Levels, levelling
from sqlmine.selection.decision_table import DecisionTable
from sqlmine.selection.smallest import BudgetSpentError, SmallestReduct
from sqlmine.selection.wrapper import Ranking
from sqlmine.table.coded import CodedTable
from sqlmine.table.codes import Coding
from sqlmine.table.profile import Profile

MINIMAL_STEPS = 1_000_000
LOOKAHEAD_STEPS = 40_000
LOOKAHEAD_COLUMNS = 5
STALLED = 1.96
"""ξ is at least 2 while no row is settled. A step that leaves it above this is as good as blind."""
NOTHING_SETTLED = (
    "Not even all the columns together settle any row's class: it is noisy, or numbers matter only in"
    " combination. Try `tree`, or a fuzzy method."
)


@dataclass(frozen=True)
class RoughFilter:
    minimal: bool = False
    budget: int | None = None
    leanings: bool = False
    """Whether to keep the columns that uncertain rules need, too."""

    def aides(self, profile: Profile, features: Sequence[Coding]) -> Sequence[Coding]:
        return ()

    def rank(self, table: CodedTable, folds: Sequence[int]) -> Ranking:
        # Of columns that tie, the one with fewer values comes first.
        varied = [one for one in levelling(table, folds).features if len(one.units) > 1]
        with closing(
            DecisionTable(table, folds, sorted(varied, key=_values), leanings=self.leanings)
        ) as decisions:
            scores = greedy_steps(decisions, decisions.features)
            reduct = _without_spares(decisions, list(scores))
            smaller, notes = self._smaller(
                decisions, reduct, stalled=max(scores.values(), default=0) > STALLED
            )
            if (reduct := smaller or reduct) != list(scores):
                decisions.restore()
                scores = greedy_steps(decisions, [one for one in decisions.features if one in reduct])
            notes += [] if reduct else [NOTHING_SETTLED]
            core = [one for one in reduct if not decisions.suffices(set(decisions.features) - {one})]
            return Ranking(scores, len(scores), (), frozenset(core), decisions.approximations(reduct), notes)

    def _smaller(
        self, decisions: DecisionTable, reduct: list[int], *, stalled: bool
    ) -> tuple[list[int] | None, list[str]]:
        """Look for a smaller reduct if asked to, or if single steps were blind, as they are to parity."""
        if not (self.minimal or stalled):
            return None, []
        budget = self.budget or (MINIMAL_STEPS if self.minimal else LOOKAHEAD_STEPS)
        size = len(reduct) if self.minimal else min(len(reduct), LOOKAHEAD_COLUMNS + 1)
        try:
            smaller = SmallestReduct(decisions, budget).below(size)
        except BudgetSpentError as spent:
            return None, [
                f"The search for a smaller reduct stopped at its budget of {budget:,} steps. None has fewer"
                f" than {spent.proved} columns; this one has {len(reduct)}. Raise --budget to go on."
            ]
        return smaller, ["No reduct has fewer columns."] if smaller or size == len(reduct) else []


def greedy_steps(decisions: DecisionTable, candidates: Sequence[int]) -> dict[int, float]:
    """Add the column of least ξ until the positive region is whole. Gives each column with its ξ."""
    scores: dict[int, float] = {}
    while not decisions.suffices(scores):
        found = decisions.roughness(list(scores), [one for one in candidates if one not in scores])
        best = min(found, key=found.__getitem__)
        scores[best] = found[best]
        decisions.remove_positive_region(list(scores))
    return scores


def _without_spares(decisions: DecisionTable, chosen: list[int]) -> list[int]:
    for column in chosen[:-1]:
        if decisions.suffices(fewer := [other for other in chosen if other != column]):
            chosen = fewer
    return chosen


def _values(levels: Levels) -> int:
    return len(levels.units)
