"""What a result says about its columns: which were joined, kept or left out, and which matter or may leak."""

import shlex
from collections import defaultdict
from collections.abc import Iterator

from sqlmine.columns.roles import ColumnRole
from sqlmine.display.document import (
    NO_FIGURE,
    Bar,
    Listing,
    ListingRow,
    Paragraph,
    Section,
    Tone,
    aside,
    count,
    counted,
    folded,
    listed,
    percent,
)
from sqlmine.model.models import Model
from sqlmine.model.predictors import Predictor

LINES_SHOWN = 8
NAMES_LISTED = 12


def profile_answer(model: Model) -> Section:
    """The first section on a profile: which columns are kept, and which left out."""
    kept = [column.name for column in _candidates(model) if column.used]
    left_out = [column.name for column in _candidates(model) if not column.used]
    parts = [Paragraph(f"{counted(model.row_count, 'row')}. {kept_count(model)}")]
    if kept:
        parts.append(Paragraph(f"Kept: {listed(kept, NAMES_LISTED)}."))
    if left_out:
        parts.append(Paragraph(f"Left out: {listed(left_out, NAMES_LISTED)}."))
    parts += warning_parts(model)
    purpose = f" to predict {model.target}" if model.target else ""
    return Section("answer", f"Which columns of {model.source} are worth learning from{purpose}?", parts)


def kept_count(model: Model) -> str:
    """A sentence on how many of the columns were kept."""
    columns = _candidates(model)
    return f"{sum(column.used for column in columns)} of {counted(len(columns), 'column')} kept."


def _candidates(model: Model) -> list[ColumnRole]:
    return [column for column in model.columns if column.name != model.target]


def warning_parts(model: Model) -> Iterator[Paragraph]:
    """A result's warnings, and one more for the possible leaks that it rests on."""
    yield from (Paragraph(f"Warning: {warning}", Tone.CAUTION) for warning in model.warnings)
    used = (
        model.tested_columns
        if isinstance(model, Predictor)
        else [column.name for column in model.columns if column.used]
    )
    suspects = [column for column in model.columns if column.warning and column.name in used]
    if suspects:
        first, *others = (column.name for column in suspects)
        text = (
            f"Warning: {first} may be a leak. If it is only known after the outcome,"
            f" add --exclude {shlex.quote(first)}."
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


def role_section(model: Model) -> Section:
    """A table of every column, with its counts, its role and the reason for that."""

    def row(column: ColumnRole) -> ListingRow:
        cells = [column.name, column.type, count(column.distinct), count(column.missing)]
        if model.target:
            cells.append(NO_FIGURE if column.auc_alone is None else f"{column.auc_alone:.2f}")
        role = column.role.value
        if not column.used and column.name != model.target:
            role += ", left out"
        cells.append(f"{role}: {column.reason}" if column.reason else role)
        return ListingRow(cells, is_muted=not column.used)

    header = ["Column", "Type", "Values", "Missing"]
    meaning = f"A {NO_FIGURE} was not measured, since no decision needed it."
    if model.target:
        header.append("AUC alone")
        meaning = f"AUC alone says how well a column ranks the rows by itself: 0.5 is chance. {meaning}"
    header.append("Role, and why")
    listing = Listing(header, list(map(row, model.columns)), range(2, len(header) - 1))
    return Section("columns", "Columns", [listing, aside(meaning)])


def dropped_sections(model: Model) -> Iterator[Section]:
    """The section on the columns that were left out, by reason, if any were."""
    by_reason = defaultdict(list)
    for column in _candidates(model):
        if not column.used:
            by_reason[column.reason].append(column.name)
    rows = [ListingRow([", ".join(names), reason]) for reason, names in by_reason.items()]
    if rows:
        yield Section("dropped", "Columns left out", [Paragraph(kept_count(model)), Listing(["", ""], rows)])


def importance_sections(model: Model, *, full: bool) -> Iterator[Section]:
    """The section on each column's importance, if any column has some."""
    rows = [
        ListingRow([name, percent(share)], bar=Bar(0, share)) for name, share in model.importances.items()
    ]
    if rows:
        explainer = "scorecard" if model.kind == "scorecard" else "tree"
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
