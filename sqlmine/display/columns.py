"""What a result says about its columns: which were joined, kept or left out, and which matter or may leak."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence

from sqlmine.base.messages import flag
from sqlmine.columns.roles import ColumnRole
from sqlmine.display.document import (
    Bar,
    Listing,
    ListingRow,
    Paragraph,
    Section,
    Tone,
    aside,
    counted,
    folded,
    listed,
    percent,
)
from sqlmine.model.models import Model
from sqlmine.reducts.dependencies.cover import cover

LINES_SHOWN = 8
DEPENDENCIES_SHOWN = 10


def kept_count(model: Model) -> str:
    """A sentence on how many of the columns were kept."""
    columns = candidates(model)
    return f"{sum(column.used for column in columns)} of {counted(len(columns), 'column')} kept."


def candidates(model: Model) -> list[ColumnRole]:
    """All the columns but the target."""
    return [column for column in model.columns if column.name != model.target]


def warning_parts(model: Model) -> Iterator[Paragraph]:
    """A result's warnings, and one more for the possible leaks that it rests on."""
    yield from (Paragraph(f"Warning: {warning}", Tone.CAUTION) for warning in model.warnings)
    used = model.columns_relied_on
    suspects = [column for column in model.columns if column.warning and column.name in used]
    if suspects:
        first, *others = (column.name for column in suspects)
        text = (
            f"Warning: {first} may be a leak."
            f" If it is only known after the outcome, add {flag('exclude')} {shlex.quote(first)}."
        )
        if others:
            text += f" Also suspect: {listed(others, 2)}."
        yield Paragraph(text, Tone.CAUTION)


def leak_sections(model: Model) -> Iterator[Section]:
    """The section on the columns that may leak the target, if any may."""
    rows = [
        ListingRow([column.name, column.warning if column.used else f"{column.warning} (left out)"])
        for column in model.columns
        if column.warning
    ]
    if rows:
        meaning = (
            "A column that is only known once the target is makes a model look better than it will be in use."
        )
        yield Section("leaks", "Possible leaks", [Listing(["", ""], rows), aside(meaning)])


def dropped_sections(model: Model) -> Iterator[Section]:
    """The section on the columns that were left out, by reason, if any were."""
    by_reason = defaultdict(list)
    for column in candidates(model):
        if not column.used:
            by_reason[column.reason].append(column.name)
    rows = [ListingRow([", ".join(names), reason]) for reason, names in by_reason.items()]
    if rows:
        yield Section("dropped", "Columns left out", [Paragraph(kept_count(model)), Listing(["", ""], rows)])


def importance_sections(model: Model, explainer: str, *, full: bool) -> Iterator[Section]:
    """The section on each column's importance, if any column has some."""
    rows = [
        ListingRow([name, percent(share)], bar=Bar(0, share)) for name, share in model.importances.items()
    ]
    if rows:
        header = ["Column", f"Share of what the {explainer} explains"]
        yield Section("importance", "Importance", folded(header, rows, None if full else LINES_SHOWN, [1]))


def join_sections(model: Model) -> Iterator[Section]:
    """The section on the tables that were joined, if any were."""
    rows = [
        ListingRow(
            [
                join.name,
                f"{', '.join(join.reads)} → {join.parent_name}.{','.join(join.parent_columns)}",
                join.known,
                percent(join.matched),
            ]
        )
        for join in model.joins
    ]
    if rows:
        yield Section(
            "joins", "Joined tables", [Listing(["As", "Key", "Known from", "Rows matched"], rows, [3])]
        )


def exact_sections(model: Model, *, full: bool) -> Iterator[Section]:
    """The section on the exact dependencies, without those that the others imply."""
    exact = model.exact_dependencies
    needed = cover(exact)
    by_left = defaultdict(list)
    for dependency in needed:
        by_left[dependency.lhs].append(dependency.rhs)
    rows = [ListingRow([arrow(left, ", ".join(rights))]) for left, rights in by_left.items()]
    if rows:
        parts = folded([""], rows, None if full else DEPENDENCIES_SHOWN)
        if len(needed) < len(exact):
            parts.append(aside(f"They imply {len(exact) - len(needed):,} more, which {flag('json')} lists."))
        yield Section("dependencies", "Exact dependencies", parts)


def arrow(lhs: Sequence[str], rhs: str) -> str:
    """A dependency as it is written."""
    return f"{', '.join(lhs)} → {rhs}"
