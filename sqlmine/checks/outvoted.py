"""Cells that their dependencies outvote, and gaps that they would fill: from the vote to guesses and SQL."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from sqlmine.checks.blanks import has_many_values
from sqlmine.checks.codes import CodedRows
from sqlmine.checks.conditions import any_combination, any_of
from sqlmine.checks.polls import Poll
from sqlmine.checks.suspicions import Guess, Suspicion, shown
from sqlmine.checks.table import MOST_LISTED, CheckedTable
from sqlmine.checks.values import ColumnFaults
from sqlmine.checks.voters import choose_voters
from sqlmine.checks.votes import Ballot, Verdict, verdicts
from sqlmine.model.checks import Fault

ALIKE, VERY_ALIKE = 0.5, 0.75
"""How much of a text a slip leaves: at least, and where it surely is one."""
GROUPS_OF_A_CATEGORY = 5
"""A value that no group has as its own, but that so many have some of, is a rare category."""
SURE_MAJORITY, SURE_ODDS = 0.75, 3
SURE_WEIGHT = math.log(20)
"""That of a dependency which fails one test in twenty."""
EXACT_WEIGHT = math.log(200)


class SingledOut(NamedTuple):
    """Blamed rows that the values of some columns single out."""

    verdict: Verdict
    """On one of them."""
    places: list[int]
    rows: int


@dataclass(frozen=True)
class Outvoted:
    """Cells of one column that hold the same value, and are blamed for the same reason."""

    guess: Guess
    is_always: bool
    """Whether every cell with that value is blamed."""
    other_side: str
    """The left side of the weightiest dependency against them, or else its right side."""


def outvoted_cells(table: CheckedTable, columns: Sequence[ColumnFaults]) -> dict[str, list[Outvoted]]:
    """Hold the vote among the dependencies, and give each column's blamed cells."""
    varied = [faults for faults in columns if faults.column.distinct not in (0, 1)]
    voters = choose_voters(table, varied) if len(varied) > 1 else []
    if not voters:
        return {}
    involved = sorted({place for voter in voters for place in (*voter.left, voter.right)})
    voting = [varied[place] for place in involved]
    rows = CodedRows(table, voting, table.over(*(faults.column for faults in voting)))
    ballots = [
        Ballot.of(
            Poll(rows, tuple(map(involved.index, voter.left)), involved.index(voter.right)),
            outvotes=voter.outvotes,
        )
        for voter in voters
    ]
    by_column = defaultdict(list)
    for verdict in verdicts(ballots, len(voting)):
        by_column[verdict.column].append(verdict)
    return {
        voting[place].column.name: list(_described(rows, place, blamed))
        for place, blamed in by_column.items()
    }


def _singled_out(rows: CodedRows, column: int, blamed: Sequence[Verdict]) -> Iterator[SingledOut]:
    """Gather the verdicts that the same values single out.

    Mostly the columns of the weightiest dependency are enough. All the columns always are.
    """
    by_sides = defaultdict(list)
    for verdict in blamed:
        by_sides[tuple(sorted({column, *verdict.ballot.left, verdict.ballot.right}))].append(verdict)
    for sides, alike in by_sides.items():
        key = rows.key(sides)
        different, copies = np.bincount(key), np.bincount(key, rows.copies)
        gathered = defaultdict(list)
        for verdict in alike:
            gathered[key[verdict.row], verdict.likely, verdict.is_clear].append(verdict)
        for (number, *_), same in gathered.items():
            if len(same) == different[number]:
                yield SingledOut(same[0], list(sides), int(copies[number]))
            else:
                yield from (
                    SingledOut(verdict, list(range(len(rows.columns))), int(rows.copies[verdict.row]))
                    for verdict in same
                )


def _described(rows: CodedRows, column: int, blamed: Sequence[Verdict]) -> Iterator[Outvoted]:
    """Put a column's verdicts in the table's own values, without those against a rare category."""
    gathered = sorted(_singled_out(rows, column, blamed), key=lambda cells: -cells.rows)[:MOST_LISTED]
    spellings = _spellings(rows, column, gathered)
    own = rows.codes[column]
    is_always = np.bincount(own) == np.bincount(
        own[[verdict.row for verdict in blamed]], minlength=rows.distinct(column)
    )
    groups = Counter(own[cells.verdict.row] for cells in gathered)
    faults = rows.columns[column]
    odd_values = faults.kinds
    holds_categories = not has_many_values(faults.texts)
    for verdict, places, copies in gathered:
        try:
            where = {
                rows.columns[place].column.name: spellings[place][rows.codes[place][verdict.row]]
                for place in places
            }
            likely = None if verdict.likely is None else spellings[column][verdict.likely]
        except KeyError:  # too long to be named
            continue
        code, value = own[verdict.row], where.pop(faults.column.name)
        is_novel = value is not None and likely is not None and not verdict.ballot.is_established[code]
        likeness = _likeness(value, likely) if faults.column.type.is_text else 0.0
        is_category = is_novel and holds_categories and groups[code] >= GROUPS_OF_A_CATEGORY
        if is_category and likeness < ALIKE and value not in odd_values:
            continue
        is_plainly_wrong = value in odd_values or (is_novel and likeness >= VERY_ALIKE)
        is_certain = _is_certain(verdict, value, copies, is_plainly_wrong=is_plainly_wrong)
        other_side, reason = _reason(rows, verdict, where)
        guess = Guess(value, likely, reason, copies, where, is_certain)
        yield Outvoted(guess, bool(is_always[code]) and rows.table.snapshot.population is None, other_side)


def _spellings(
    rows: CodedRows, column: int, gathered: Sequence[SingledOut]
) -> dict[int, dict[int, str | None]]:
    """By column and code, the values that single the cells out, and their likely ones."""
    wanted = defaultdict(set)
    for verdict, places, _ in gathered:
        for place in places:
            wanted[place].add(int(rows.codes[place][verdict.row]))
        if verdict.likely is not None:
            wanted[column].add(verdict.likely)
    return {place: rows.spelt(place, codes) for place, codes in wanted.items()}


def _likeness(text: str | None, usual: str | None) -> float:
    """How much of the usual text another has, from 0 to 1. With other digits it names another thing."""
    if not (text and usual) or re.findall(r"\d", text) != re.findall(r"\d", usual):
        return 0.0
    return SequenceMatcher(None, text, usual).ratio()


def _is_certain(verdict: Verdict, value: str | None, rows: int, *, is_plainly_wrong: bool) -> bool:
    """Whether the likely value is nearly certain. A value that could be true needs far more against it."""
    if not verdict.is_clear or verdict.usual_rows < SURE_MAJORITY * verdict.group_rows:
        return False
    if is_plainly_wrong:
        return verdict.usual_rows >= SURE_ODDS * rows and verdict.ballot.weight >= SURE_WEIGHT
    if value is None:
        return verdict.usual_rows > SURE_ODDS and verdict.ballot.weight >= EXACT_WEIGHT
    return (
        verdict.agreeing > 1
        and verdict.usual_rows >= SURE_ODDS**2 * rows
        and verdict.ballot.weight >= SURE_WEIGHT
    )


def _reason(rows: CodedRows, verdict: Verdict, where: Mapping[str, str | None]) -> tuple[str, str]:
    """The other side of the weightiest dependency, and what it says for the likely value, if there is one."""
    ballot = verdict.ballot
    if verdict.likely is None:
        right = rows.columns[ballot.right].column.name
        return right, ""
    left = [rows.columns[place].column for place in ballot.left]
    group = " and ".join(f"{column.name} {shown(where[column.name], column.type)}" for column in left)
    reason = f"as in {verdict.usual_rows:,} of {verdict.group_rows:,} rows with {group}"
    return " and ".join(column.name for column in left), reason


def vote_suspicions(
    table: CheckedTable, faults: ColumnFaults, cells: Sequence[Outvoted]
) -> Iterator[Suspicion]:
    """The suspicions of a column's outvoted cells and of its gaps, without the values that are odd anyway."""
    odd = faults.kinds
    gaps = [cell for cell in cells if cell.guess.value is None]
    wrong = [cell for cell in cells if cell.guess.value is not None and cell.guess.value not in odd]
    column = faults.column
    for kind, chosen in ((Fault.OUTVOTED, wrong), (Fault.GAP, gaps)):
        if not chosen:
            continue
        chosen.sort(
            key=lambda cell: (
                cell.guess.likely is None,
                not cell.guess.is_certain,
                -cell.guess.rows,
                cell.guess.reason,
            )
        )
        [(other_side, _)] = Counter(cell.other_side for cell in chosen).most_common(1)
        first = next((cell for cell in chosen if cell.other_side == other_side), chosen[0]).guess
        value, likely = (shown(text, column.type) for text in (first.value, first.likely))
        if kind is Fault.GAP:
            trait = f"no {column.name}, though other rows with the same {other_side} do"
        elif first.likely:
            trait = f"another {column.name} than most rows with the same {other_side}"
        else:
            trait = f"a value of {column.name} whose other rows differ in {other_side} and more"
        example = f"{value}, likely {likely}: {first.reason}" if first.likely else value
        guesses = [cell.guess for cell in chosen if cell.guess.likely is not None]
        yield Suspicion(kind, column.name, trait, example, _condition(table, column.name, chosen), guesses)


def _condition(table: CheckedTable, name: str, cells: Sequence[Outvoted]) -> str:
    operands = {column.name: table.at_source(column) for column in table.columns}
    by_columns: dict[tuple[str, ...], dict[tuple[str | None, ...], None]] = defaultdict(dict)
    for cell in cells:
        where = {} if cell.is_always else cell.guess.where
        by_columns[*where, name][*where.values(), cell.guess.value] = None
    return any_of(
        [
            test
            for names, values in by_columns.items()
            for test in any_combination([operands[name] for name in names], list(values))
        ]
    )
