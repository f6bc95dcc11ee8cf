"""Running every check on a table, counting what they suspect, and ranking it."""

from collections.abc import Iterator, Sequence

from sqlmine.checks import spellings
from sqlmine.checks.orders import broken_orders
from sqlmine.checks.outvoted import Outvoted, outvoted_cells, vote_suspicions
from sqlmine.checks.rows import repeats
from sqlmine.checks.suspicions import Guess, Suspicion
from sqlmine.checks.table import CheckedTable, count_where
from sqlmine.checks.values import ColumnFaults, column_faults
from sqlmine.columns import shapes
from sqlmine.model.checks import Correction, Fault, Finding
from sqlmine.observer import Progress

GRAVITY = {
    Fault.EXTREME: 100.0,
    **dict.fromkeys([Fault.UNIT, Fault.KEY], 10.0),
    **dict.fromkeys([Fault.REPEAT, Fault.ORPHAN, Fault.SIGN, Fault.ORDER], 3.0),
    **dict.fromkeys([Fault.OUTVOTED, Fault.BLANK, Fault.ZERO], 1.0),
    **dict.fromkeys([Fault.SPELLING, Fault.FORMAT, Fault.GAP], 0.3),
}
"""Roughly how far one such row can put a total or a join wrong. Findings rank by this times their rows."""


def suspicions(table: CheckedTable, progress: Progress) -> Iterator[Suspicion]:
    """All that the table's own rows give cause to suspect."""
    columns = []
    for place, column in enumerate(table.columns, 1):
        progress(f"Checking the values: column {place:,} of {len(table.columns):,}")
        columns.append(column_faults(table, column))
    progress("Checking the dependencies")
    outvoted = outvoted_cells(table, columns)
    for faults in columns:
        cells = outvoted.get(faults.column.name, [])
        _add_slips(table, faults, cells)
        yield from vote_suspicions(table, faults, cells)
        yield from faults.suspicions([cell.guess for cell in cells if cell.guess.likely is not None])
    progress("Checking the rows")
    yield from broken_orders(table, columns)
    yield from repeats(table, columns)


def _add_slips(table: CheckedTable, faults: ColumnFaults, cells: Sequence[Outvoted]) -> None:
    """Add the slips of the hand that the vote has not found, with a better reason, already."""
    if faults.texts and not shapes.is_memo(faults.column):
        explained = {cell.guess.value for cell in cells if cell.is_always}
        slips = spellings.slips(table.engine, faults.other_texts)
        faults.add_spellings([guess for guess in slips if guess.value not in explained])


def findings_of(
    table: CheckedTable, suspected: Sequence[Suspicion]
) -> tuple[tuple[Finding, ...], tuple[Correction, ...]]:
    """Count each suspicion by its own SQL on all the source's rows, and put the gravest first."""
    uncounted = [suspicion.condition for suspicion in suspected if suspicion.rows is None]
    counts = iter(count_where(table.source.engine, table.source.relation, uncounted))
    counted = [
        (suspicion, next(counts) if suspicion.rows is None else suspicion.rows) for suspicion in suspected
    ]
    ranked = sorted((pair for pair in counted if pair[1]), key=lambda pair: -GRAVITY[pair[0].kind] * pair[1])
    findings = (
        Finding(
            suspicion.kind,
            suspicion.column,
            rows,
            f"{rows:,} {'row has' if rows == 1 else 'rows have'} {suspicion.trait}.",
            suspicion.example,
            suspicion.condition,
        )
        for suspicion, rows in ranked
    )
    corrections = (
        _correction(table, number, str(suspicion.column), guess)
        for number, (suspicion, _) in enumerate(ranked, 1)
        for guess in suspicion.guesses
    )
    return tuple(findings), tuple(corrections)


def _correction(table: CheckedTable, finding: int, name: str, guess: Guess) -> Correction:
    cells = {**guess.where, name: guess.value}
    condition = " AND ".join(
        table.at_source(table.column(other)).among([value]) for other, value in cells.items()
    )
    update = _update(table, name, guess.likely, condition) if guess.is_certain else None
    return Correction(finding, name, guess.value, guess.likely, guess.reason, guess.rows, condition, update)


def _update(table: CheckedTable, name: str, likely: str | None, condition: str) -> str | None:
    source = table.source
    # What is certain of a sample need not be so of the rows that the statement would change.
    if source.table is None or source.table.is_view or table.snapshot.population:
        return None
    if likely is None:
        return source.update_sql(name, "NULL", condition)
    cell = table.at_source(table.column(name))
    value = cell.dialect.literal(likely, cell.type)
    return source.update_sql(name, value, condition, held_where=cell.among([likely]))
