"""What a result says about its columns: which were joined, kept or left out, and which matter or may leak."""

import shlex
from collections import defaultdict
from collections.abc import Iterator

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
from sqlmine.profile.roles import ColumnRole
from sqlmine.results.models import Model
from sqlmine.results.predictors import Predictor

LINES_SHOWN = 8
NAMES_LISTED = 12


def profile_answer(model: Model) -> Section:
    kept, others = ([one.name for one in _candidates(model) if one.used == used] for used in (True, False))
    parts = [
        Paragraph(f"{counted(model.row_count, 'row')}. {kept_count(model)}"),
        *([Paragraph(f"Kept: {listed(kept, NAMES_LISTED)}.")] if kept else []),
        *([Paragraph(f"Left out: {listed(others, NAMES_LISTED)}.")] if others else []),
        *warning_parts(model),
    ]
    purpose = f" to predict {model.target}" if model.target else ""
    return Section("answer", f"Which columns of {model.source} are worth learning from{purpose}?", parts)


def kept_count(model: Model) -> str:
    columns = _candidates(model)
    return f"{sum(one.used for one in columns)} of {counted(len(columns), 'column')} kept."


def _candidates(model: Model) -> list[ColumnRole]:
    return [column for column in model.columns if column.name != model.target]


def warning_parts(model: Model) -> Iterator[Paragraph]:
    """Its own warnings, and the possible leaks that it rests on."""
    yield from (Paragraph(f"Warning: {one}", Tone.CAUTION) for one in model.warnings)
    used = (
        model.tested_columns
        if isinstance(model, Predictor)
        else [one.name for one in model.columns if one.used]
    )
    suspects = [column for column in model.columns if column.warning and column.name in used]
    if suspects:
        first, others = suspects[0], [one.name for one in suspects[1:]]
        yield Paragraph(
            f"Warning: {first.name} may be a leak. If it is only known after the outcome,"
            f" add --exclude {shlex.quote(first.name)}."
            + f" Also suspect: {listed(others, 2)}."
            * bool(others),
            Tone.CAUTION,
        )


def leak_sections(model: Model) -> Iterator[Section]:
    rows = [
        ListingRow([one.name, one.warning + " (left out)" * (not one.used)])
        for one in model.columns
        if one.warning
    ]
    if rows:
        meaning = (
            "A column that is only known once the target is makes a model look better than it will be in use."
        )
        yield Section("leaks", "Possible leaks", [Listing(["", ""], rows), aside(meaning)])


def role_section(model: Model) -> Section:
    def row(one: ColumnRole) -> ListingRow:
        area = [NO_FIGURE if one.auc_alone is None else f"{one.auc_alone:.2f}"] * bool(model.target)
        role = one.role + (", left out" if not one.used and one.name != model.target else "")
        cells = [
            one.name,
            one.type,
            count(one.distinct),
            count(one.missing),
            *area,
            f"{role}: {one.reason}" if one.reason else role,
        ]
        return ListingRow(cells, is_muted=not one.used)

    header = ["Column", "Type", "Values", "Missing", *["AUC alone"] * bool(model.target), "Role, and why"]
    meaning = "AUC alone says how well a column ranks the rows by itself: 0.5 is chance. " * bool(
        model.target
    )
    listing = Listing(header, list(map(row, model.columns)), range(2, len(header) - 1))
    return Section(
        "columns",
        "Columns",
        [listing, aside(f"{meaning}A {NO_FIGURE} was not measured, since no decision needed it.")],
    )


def dropped_sections(model: Model) -> Iterator[Section]:
    by_reason = defaultdict(list)
    for column in _candidates(model):
        if not column.used:
            by_reason[column.reason].append(column.name)
    if rows := [ListingRow([", ".join(names), reason]) for reason, names in by_reason.items()]:
        yield Section("dropped", "Columns left out", [Paragraph(kept_count(model)), Listing(["", ""], rows)])


def importance_sections(model: Model, *, full: bool) -> Iterator[Section]:
    if rows := [
        ListingRow([name, percent(share)], bar=Bar(0, share)) for name, share in model.importances.items()
    ]:
        header = [
            "Column",
            f"Share of what the {model.kind if model.kind == 'scorecard' else 'tree'} explains",
        ]
        yield Section("importance", "Importance", folded(header, rows, None if full else LINES_SHOWN, [1]))


def join_sections(model: Model) -> Iterator[Section]:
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
