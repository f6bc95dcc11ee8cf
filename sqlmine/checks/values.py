"""The odd values of each column, whatever else their rows hold. No cell is blamed twice."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from sqlmine.base import naming
from sqlmine.checks import spellings
from sqlmine.checks.amounts import odd_amounts
from sqlmine.checks.blanks import blank_values
from sqlmine.checks.conditions import CellTest, Operand
from sqlmine.checks.extremes import far_values
from sqlmine.checks.formats import rare_formats
from sqlmine.checks.magnitudes import Magnitudes
from sqlmine.checks.suspicions import Guess, OddValues, Suspicion, shown, some_of
from sqlmine.checks.table import CheckedTable
from sqlmine.columns import shapes
from sqlmine.columns.summaries import Summary, Value
from sqlmine.model.checks import Fault


@dataclass
class ColumnFaults:
    """The odd values that have been found in a column so far."""

    table: CheckedTable
    column: Summary
    texts: Sequence[Value] = ()
    """If it holds text, its commonest values."""
    found: list[tuple[OddValues, list[Value]]] = field(default_factory=list)
    """Each fault with its commonest values."""

    def add(self, odd: OddValues | None) -> None:
        """Keep a fault, without the values of the earlier ones."""
        if odd is None:
            return
        values = self.table.values(self.column, odd.test)
        overlapping = [earlier.test for earlier, theirs in self.found if not {*theirs}.isdisjoint(values)]
        taken = self.kinds
        if values := [value for value in values if value.text not in taken]:
            self.found.append((replace(odd, test=_unless(odd.test, overlapping)), values))

    def add_spellings(self, guesses: Sequence[Guess]) -> None:
        """Keep other spellings, in one finding with any that are known."""
        earlier = [odd for odd, _ in self.found if odd.kind is Fault.SPELLING]
        self.found = [(odd, values) for odd, values in self.found if odd.kind is not Fault.SPELLING]
        guesses = [*(guess for odd in earlier for guess in odd.guesses), *guesses]
        if listed := [guess.value for guess in guesses]:
            trait = f"another spelling of a common {self.column.name}"
            self.add(OddValues(Fault.SPELLING, trait, lambda cell: cell.among(listed), guesses))

    @property
    def kinds(self) -> dict[str, Fault]:
        """The fault of each odd value."""
        return {value.text: odd.kind for odd, values in self.found for value in values}

    @property
    def other_texts(self) -> list[Value]:
        """The `texts` that are not odd."""
        odd = self.kinds
        return [value for value in self.texts if value.text not in odd]

    def odd_sql(self, cell: Operand, kind: Fault | None = None) -> str:
        """A condition that the column has an odd value, or one of some kind. Empty if it has none."""
        return " OR ".join(odd.test(cell) for odd, _ in self.found if kind in (None, odd.kind))

    @property
    def sound_position(self) -> str:
        """Over the working set, where an ordered value lies. It is NULL for an odd one."""
        cell = self.table.here(self.column)
        position = cell.dialect.position(cell.column, cell.type)
        return f"(CASE WHEN {self.odd_sql(cell)} THEN NULL ELSE {position} END)" if self.found else position

    def suspicions(self, voted: Sequence[Guess]) -> Iterator[Suspicion]:
        """A suspicion for each fault. What the dependencies have `voted` for comes before its own guesses."""
        for odd, values in self.found:
            texts = {value.text for value in values}
            guesses = _merged([guess for guess in voted if guess.value in texts], odd)
            condition = odd.test(self.table.at_source(self.column))
            yield Suspicion(
                odd.kind, self.column.name, odd.trait, self._example(odd, values), condition, guesses
            )

    def _example(self, odd: OddValues, values: Sequence[Value]) -> str:
        value_type = self.column.type
        meant = {
            guess.value: f" for {shown(guess.likely, value_type)}" for guess in odd.guesses if guess.likely
        }
        if odd.kind is Fault.EXTREME:
            values = sorted(values, key=lambda value: -abs(value.position))
        return some_of([shown(value.text, value_type) + meant.get(value.text, "") for value in values[:4]])


def _merged(voted: Sequence[Guess], odd: OddValues) -> list[Guess]:
    """What the vote gives some odd cells, followed by the fault's own guesses for the other cells."""
    if odd.kind is Fault.SPELLING:
        return list(odd.guesses)
    # An odd amount may be true, and a blank such as 9999-12-31 may have a meaning.
    sure_blanks = {guess.value for guess in odd.guesses if guess.is_certain}
    merged = [
        replace(
            guess, is_certain=guess.is_certain and (odd.kind is Fault.FORMAT or guess.value in sure_blanks)
        )
        for guess in voted
    ]
    voted_rows: Counter[str | None] = Counter()
    for guess in merged:
        voted_rows[guess.value] += guess.rows
    others = (replace(guess, rows=guess.rows - voted_rows[guess.value]) for guess in odd.guesses)
    return [*merged, *(guess for guess in others if guess.rows > 0)]


def _unless(test: CellTest, others: Sequence[CellTest]) -> CellTest:
    return lambda cell: " AND ".join([test(cell), *(f"NOT ({other(cell)})" for other in others)])


def column_faults(table: CheckedTable, column: Summary) -> ColumnFaults:
    """Find a column's odd values, except for slips of the hand, which wait for the dependencies' vote."""
    faults = ColumnFaults(table, column, table.values(column) if column.type.is_text else ())
    if column.distinct in (0, 1):
        return faults
    faults.add(blank_values(table, column, faults.texts))
    if column.type.is_text and not shapes.is_memo(column):
        faults.add_spellings(list(spellings.variants(faults.other_texts)))
        faults.add(rare_formats(table, column, faults.other_texts))
    elif holds_amounts(column):
        for odd in odd_amounts(
            column, Magnitudes.of(table.engine, faults.sound_position, table.over(column))
        ):
            faults.add(odd)
    if column.type.is_moment or holds_amounts(column):
        for odd in far_values(table, column, faults.sound_position):
            faults.add(odd)
    return faults


def holds_amounts(column: Summary) -> bool:
    """Whether a column has numbers that are no labels, no count of the rows, and no times such as 2359."""
    is_clock = (
        "time" in naming.words(column.name) and column.extent and 2300 <= column.extent[1].position <= 2400
    )
    return column.type.is_number and not (
        is_clock or naming.names_label(column.name) or shapes.is_sequence(column)
    )
