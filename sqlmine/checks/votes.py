"""The vote: which cell of a row is to blame for the dependencies that the row breaks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sqlmine.base.arrays import Integers, Mask
from sqlmine.checks.polls import NO_VALUE, Poll

FOR, SILENT, AGAINST, GAP = 1, 0, -1, -2
"""What a dependency says of the right side in a row."""
TIE_BREAK = 1e-6
"""Of two cells with equal weight against them, that with a likely value is blamed."""


@dataclass(frozen=True)
class Ballot:
    """What one dependency says of each of the rows."""

    left: tuple[int, ...]
    right: int
    weight: float
    says: NDArray[np.int8]
    is_established: Mask
    """See `Poll.is_established`."""
    doubted: Integers
    """The rows that it is against or finds a gap in. The fields below are of those."""
    usual: Integers
    usual_rows: Integers
    group_rows: Integers

    @classmethod
    def of(cls, poll: Poll, *, outvotes: bool) -> Self:
        """Take a dependency's poll. Unless it `outvotes`, it speaks only of gaps."""
        cells, usual = poll.cells, poll.usual
        says = np.zeros(len(usual), np.int8)
        if outvotes:
            says[usual == poll.rows.codes[poll.right]] = FOR
            is_outvoted = poll.is_dissent
            if len(poll.left) > 1 or not poll.is_nearly_exact:
                is_outvoted = (
                    is_outvoted & ~poll.is_systematic & (2 * cells.rows <= cells.modal_rows[cells.group])
                )
            says[poll.of_rows(is_outvoted)] = AGAINST
        if poll.shows_gaps:
            says[(usual != NO_VALUE) & ~poll.rows.is_known[poll.right]] = GAP
        doubted = np.flatnonzero(says < SILENT)
        return cls(
            left=poll.left,
            right=poll.right,
            weight=poll.weight,
            says=says,
            is_established=poll.is_established,
            doubted=doubted,
            usual=usual[doubted],
            usual_rows=poll.of_groups(cells.rows, 0)[doubted],
            group_rows=poll.of_groups(cells.size[cells.group], 0)[doubted],
        )


@dataclass(frozen=True)
class Verdict:
    """A cell that is blamed."""

    row: int
    column: int
    ballot: Ballot
    """The weightiest of the dependencies that speak against it."""
    likely: int | None = None
    """None if the cell is only on the left of those."""
    usual_rows: int = 0
    group_rows: int = 0
    agreeing: int = 0
    """How many dependencies give that value."""
    is_clear: bool = False
    """Whether none speaks for another value, and no other cell would explain as much."""


def verdicts(ballots: Sequence[Ballot], columns: int) -> Iterator[Verdict]:
    """In each row, blame the cell that most weight speaks against, until no dependency is left broken."""
    suspects = np.unique(np.concatenate([ballot.doubted for ballot in ballots]))
    says = np.array([ballot.says[suspects] for ballot in ballots]).T
    weights = np.array([ballot.weight for ballot in ballots])
    is_right = np.array([np.arange(columns) == ballot.right for ballot in ballots])
    is_involved = is_right | [np.isin(np.arange(columns), ballot.left) for ballot in ballots]
    backing = ((says == FOR) * weights) @ is_right

    def verdict(suspect: int, column: int, against: Mask, *, is_alone: bool) -> Verdict:
        speakers = [ballots[place] for place in np.flatnonzero(against & is_involved[:, column]).tolist()]
        is_clear = is_alone and not backing[suspect, column]
        return _verdict(int(suspects[suspect]), int(column), speakers, is_clear=is_clear)

    for suspect, column in np.argwhere((says == GAP) @ is_right):
        yield verdict(suspect, column, (says[suspect] == GAP) & is_right[:, column], is_alone=True)
    against = says == AGAINST
    while len(unsettled := np.flatnonzero(against.any(axis=1))):
        broken = against[unsettled]
        is_outvoted = broken @ is_right
        scores = (broken * weights) @ is_involved - backing[unsettled]
        # A cell that is only on the left must contradict two others, or one of those is as likely wrong.
        may_be_blamed = is_outvoted | (_contradicted(broken, is_involved, is_right) > 1)
        scores = np.where(may_be_blamed & (scores > 0), scores + TIE_BREAK * is_outvoted, 0)
        for place, suspect in enumerate(unsettled.tolist()):
            column = int(scores[place].argmax())
            explained = broken[place] & is_involved[:, column]
            if not scores[place, column]:
                against[suspect] = False
                continue
            rivals = np.flatnonzero(
                is_outvoted[place] & (scores[place] > 0) & is_involved[explained].all(axis=0)
            )
            blamed = rivals.tolist() if is_outvoted[place, column] else [column]
            yield from (verdict(suspect, cell, explained, is_alone=len(blamed) == 1) for cell in blamed)
            against[suspect] &= ~explained


def _contradicted(broken: Mask, is_involved: Mask, is_right: Mask) -> Integers:
    """By row and column, how many columns are on the right of the broken dependencies that involve it."""
    return np.array([((broken & involves) @ is_right).sum(axis=1) for involves in is_involved.T]).T


def _verdict(row: int, column: int, speakers: Sequence[Ballot], *, is_clear: bool) -> Verdict:
    proposals: dict[int, list[tuple[Ballot, int]]] = {}
    for ballot in speakers:
        if ballot.right == column:
            place = int(ballot.doubted.searchsorted(row))
            proposals.setdefault(int(ballot.usual[place]), []).append((ballot, place))
    if not proposals:
        return Verdict(row, column, max(speakers, key=lambda ballot: ballot.weight))
    likely = max(proposals, key=lambda value: sum(ballot.weight for ballot, _ in proposals[value]))
    ballot, place = max(proposals[likely], key=lambda proposal: proposal[0].weight)
    return Verdict(
        row,
        column,
        ballot,
        likely,
        usual_rows=int(ballot.usual_rows[place]),
        group_rows=int(ballot.group_rows[place]),
        agreeing=len(proposals[likely]),
        is_clear=is_clear and len(proposals) == 1,
    )
