"""The arithmetic of a change: its factors, and its largest gains and losses by column."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

from sqlmine.base.naming import plural
from sqlmine.base.text import shortened
from sqlmine.display.document import Listing, ListingRow, NumberFormat, Paragraph, SectionPart
from sqlmine.display.metrics import MetricFormat, relative
from sqlmine.model.diffs import ChangedSegment, Diff, FactorKind, Finding, ValueChange


def factor_parts(model: Diff, written: MetricFormat) -> Iterator[SectionPart]:
    """The factors of the metric; and of days and cases, how many there were and what one made."""
    if not model.factors:
        return
    rows = [
        ListingRow(
            [
                factor.name,
                *_pair(factor.before, factor.after),
                relative(factor.before, factor.after),
                written.difference(factor.contribution),
            ]
        )
        for factor in model.factors
    ]
    yield Listing(
        ["Factors that multiply", "Before", "After", "Change", written.heading("Contribution")],
        rows,
        range(1, 5),
    )
    for place, factor in enumerate(model.factors[:-2]):
        if factor.kind in (FactorKind.TICKS, FactorKind.CASES):
            so_far = model.factors[: place + 1]
            counts = [
                round(math.prod(numbers))
                for numbers in zip(*((f.before, f.after) for f in so_far), strict=True)
            ]
            each = [model.change.before / counts[0], model.change.after / counts[1]]
            yield Paragraph(
                f"{plural(factor.noun).capitalize()}: {_moved(*counts)}."
                f" The metric per {factor.noun}: {_moved(*each)}."
            )


def breakdown_parts(model: Diff, written: MetricFormat) -> Iterator[SectionPart]:
    """A listing of each column's lines."""
    if not model.breakdown:
        return
    rows = []
    remarks: list[Paragraph] = []
    for column, grouped in groupby(model.breakdown, lambda line: line.column):
        lines = list(grouped)
        for line in lines:
            cells = [
                column if line is lines[0] else "",
                _value(line),
                written.level(line.before),
                written.level(line.after),
            ]
            cells += [written.difference(line.contribution), "within chance" if line.is_real is False else ""]
            rows.append(ListingRow(cells, is_muted=not line.is_real, sql=line.condition_sql))
        if model.is_ratio:
            remarks += _mix_among(model, lines, written)
        else:
            remarks += _outside_the_largest(model, lines, written)
    yield Listing(
        ["Gains and losses", "", "Before", "After", written.heading("Contribution"), ""], rows, range(2, 5)
    )
    yield from remarks


def _mix_among(model: Diff, lines: Sequence[ValueChange], written: MetricFormat) -> Iterator[Paragraph]:
    """Where a ratio moved mostly because the shares of a column's values did, how far."""
    mix, change = sum(line.mix or 0 for line in lines), model.change.difference
    if 2 * mix * change > change**2 and model.change.finding is not Finding.CHANCE:
        yield Paragraph(
            f"Another mix of {lines[0].column} makes {written.in_words(mix)} of the change."
            f" Within each {lines[0].column} it is {written.in_words(change - mix)} on average."
        )


def _outside_the_largest(
    model: Diff, lines: Sequence[ValueChange], written: MetricFormat
) -> Iterator[Paragraph]:
    """Where one value makes most of a sum and the others are many, what they made together."""
    change = model.change
    for line in lines:
        if lines[-1].is_rest and not line.is_rest and 4 * line.before_rows > 3 * change.before_rows:
            before, after = change.before - (line.before or 0), change.after - (line.after or 0)
            yield Paragraph(
                f"Every {line.column} but {_value(line)}: {written.level(before)} → {written.level(after)}"
                f" ({relative(before, after)})."
            )


def _value(line: ValueChange) -> str:
    if line.is_rest:
        return "all others"
    name = "NULL" if line.value is None else line.value
    # A blank value is quoted, so that it can be seen.
    return new_or_gone(name if name.strip() else shortened(name), line)


def new_or_gone(name: str, rows: ValueChange | ChangedSegment) -> str:
    """The name of some rows, and a word if they are in only one period."""
    if rows.before_rows and rows.after_rows:
        return name
    return f"{name} (gone)" if rows.before_rows else f"{name} (new)"


def _pair(before: float, after: float) -> list[str]:
    written = NumberFormat.like([0, before, after])
    return [written(before), written(after)]


def _moved(before: float, after: float) -> str:
    return f"{' → '.join(_pair(before, after))} ({relative(before, after)})"
