"""A provably smallest reduct.

A reduct must hold a column from every conflict, that is from the columns that tell apart some two rows of
different class. Take a smallest set that meets the conflicts known so far, and ask the database for
conflicts that it misses. Once there are none, no smaller set can do.
"""

from collections.abc import Sequence

from sqlmine.selection.decision_table import DecisionTable

STEPS_PER_QUERY = 200


class BudgetSpentError(Exception):
    def __init__(self, proved: int) -> None:
        self.proved = proved
        """No reduct has fewer columns than this."""


class SmallestReduct:
    def __init__(self, table: DecisionTable, budget: int) -> None:
        self._table, self._steps_left = table, budget
        self._size = 0

    def below(self, size: int) -> list[int] | None:
        """A smallest reduct, if there is one of fewer than `size` columns."""
        conflicts: list[int] = []
        while self._size < size:
            if (chosen := self._meeting(conflicts, self._size)) is None:
                self._size += 1
                continue
            self._spend(STEPS_PER_QUERY)
            if not (missed := self._table.conflicts(chosen)):
                return sorted(chosen)
            conflicts = sorted(
                [*conflicts, *(sum(1 << one for one in own) for own in missed)], key=int.bit_count
            )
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
                if not (options := options & conflict):
                    return None
        tried = 0
        while options:
            column = options & -options
            # A set with an earlier option has been ruled out already.
            rest = [conflict & ~tried for conflict in conflicts if not conflict & column]
            if (others := self._meeting(rest, size - 1)) is not None:
                return [column.bit_length() - 1, *others]
            options, tried = options ^ column, tried | column
        return None

    def _spend(self, steps: int) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise BudgetSpentError(self._size)
