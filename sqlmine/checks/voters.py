"""Choosing, on samples, the dependencies that get a vote."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sqlmine.checks.codes import CodedRows
from sqlmine.checks.polls import LOOSE_CHANCE, LOOSE_ERROR, MOST_ERROR, MOST_SWAPS, Poll
from sqlmine.checks.table import CheckedTable
from sqlmine.checks.values import ColumnFaults
from sqlmine.reducts.dependencies.cells import Partition

SAMPLE_CELLS = 600_000
FEWEST_SAMPLED = 5000
ROWS_PER_GROUP = 4
"""Groups with fewer rows test a dependency poorly. If a sample would thin them so, it takes whole groups."""
MOST_PAIRS = 4000
"""The pairs of rows on which a left side is screened."""
FEWEST_PAIRS = 30
"""Fewer pairs say nothing of a dependency."""
MOST_SYSTEMATIC = 1 / 3
"""If more of a dependency's dissent is systematic, the rest is unlikely to be slips."""
LEAST_ERROR_ALONE = 0.2
"""A second column is sought only if the first leaves this much open, and the right side is as varied."""
MOST_VOTERS = 6
"""For each column."""


@dataclass(frozen=True)
class Voter:
    """A dependency between columns, which are known by their places."""

    left: tuple[int, ...]
    right: int
    outvotes: bool
    """If not, it only shows where values are missing."""
    weight: float


def choose_voters(table: CheckedTable, columns: Sequence[ColumnFaults]) -> list[Voter]:
    """Find the dependencies that hold well enough to judge cells: for each column the weightiest."""
    size = max(SAMPLE_CELLS // len(columns), FEWEST_SAMPLED)
    sample = CodedRows(table, columns, table.sample(size))
    voters: list[Voter] = []
    wider: list[Poll] = []
    nearly_holding = set()
    for left, faults in enumerate(columns):
        column = faults.column
        if column.distinct == column.present:
            continue
        is_thinned = table.different_rows > size and ROWS_PER_GROUP * (column.distinct or 0) > size
        rows = CodedRows(table, columns, table.sample_of_groups(size, column)) if is_thinned else sample
        for poll in _screened(rows, left):
            if len(poll.left) > 1:
                wider.append(poll)
                continue
            nearly_holding.add((left, poll.right))
            if voter := _voter(poll, len(columns) ** 2):
                voters.append(voter)
    # A second column on the left is for what no one column determines.
    determined = {voter.right for voter in voters if voter.outvotes}
    for poll in wider:
        if poll.right not in determined and not any(
            (left, poll.right) in nearly_holding for left in poll.left
        ):
            voter = _voter(Poll(poll.rows, poll.left, poll.right), len(columns) ** 3)
            if voter and voter.outvotes and not any(_is_same(voter, other) for other in voters):
                voters.append(voter)
    voters.sort(key=lambda voter: (not voter.outvotes, -round(voter.weight, 6)))
    by_right = ([voter for voter in voters if voter.right == right] for right in range(len(columns)))
    return [voter for rivals in by_right for voter in rivals[:MOST_VOTERS]]


def _is_same(voter: Voter, other: Voter) -> bool:
    return (voter.left, voter.right) == (other.left, other.right)


def _screened(rows: CodedRows, left: int) -> Iterator[Poll]:
    """The dependencies on a column, alone or with one other, that pairs of rows from its groups bear out."""
    known = np.flatnonzero(rows.is_known[left])
    first, second = (known[places] for places in Partition.by(rows.codes[left][known]).pairs())
    step = len(first) // MOST_PAIRS + 1
    first, second = first[::step], second[::step]
    firsts, seconds = rows.known_codes[first].T, rows.known_codes[second].T
    are_known = ((firsts >= 0) & (seconds >= 0)).astype(np.float32)
    agree = are_known * (firsts == seconds)
    # By the column that the two rows share besides, and by the right side.
    tested = agree @ are_known.T
    failed = 1 - agree @ agree.T / np.maximum(tested, 1)
    for right, faults in enumerate(rows.columns):
        column = faults.column
        may_be_loose = column.type.is_text and column.missing and rows.distinct(right) > 1 / LOOSE_CHANCE
        if right == left:
            continue
        # A pair fails if either of its rows does.
        most_failed = (
            1 - (1 - LOOSE_ERROR) ** 2 if may_be_loose else min(3 * MOST_ERROR, (1 - column.agreement) / 2)
        )
        # Rows that are equal in every column make no pair.
        is_untested = tested[left, right] < FEWEST_PAIRS and 2 * len(rows) < rows.copies.sum()
        if is_untested or failed[left, right] <= most_failed:
            yield Poll(rows, (left,), right)
        others = [
            other
            for other in np.flatnonzero((tested[:, right] >= FEWEST_PAIRS) & (failed[:, right] <= MOST_ERROR))
            if other not in (left, right)
        ]
        if (
            others
            and failed[left, right] >= LEAST_ERROR_ALONE
            and rows.distinct(right) > 1 / LEAST_ERROR_ALONE
        ):
            other = max(others, key=lambda other: tested[other, right])
            yield Poll(rows, tuple(sorted((left, int(other)))), right)


def _voter(poll: Poll, tried: int) -> Voter | None:
    if not poll.beats_chance(tried):
        return None
    outvotes = poll.is_tight and _breaks_by_slips(poll)
    has_gaps = poll.rows.columns[poll.right].column.missing and poll.shows_gaps
    return Voter(poll.left, poll.right, outvotes, poll.weight) if outvotes or has_gaps else None


def _breaks_by_slips(poll: Poll) -> bool:
    """Whether the rows that break a dependency are likelier mistakes than signs of another cause."""
    rows_per_group = poll.agreement.rows / poll.agreement.groups
    if len(poll.left) > 1:
        # So many pairs of columns are tried that some merely come close.
        is_plain = rows_per_group >= 2 * ROWS_PER_GROUP and poll.chance <= LEAST_ERROR_ALONE
        is_scattered = is_plain and not poll.systematic_share and poll.agreement.error <= MOST_SWAPS
    else:
        is_plain = poll.names_things or rows_per_group >= ROWS_PER_GROUP
        is_scattered = is_plain and (poll.systematic_share <= MOST_SYSTEMATIC or poll.is_nearly_exact)
    return is_scattered and not poll.is_dissent_foretold()
