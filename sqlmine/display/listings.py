"""Lists of tables and of models."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from sqlmine.display.document import (
    NO_FIGURE,
    Listing,
    ListingRow,
    Paragraph,
    Section,
    SectionPart,
    aside,
    count,
    percent,
)
from sqlmine.results.tables import Record


def table_sections(tables: Sequence[Record]) -> Iterator[Section]:
    rows = [
        ListingRow([one["table"], one["kind"], count(one["rows"]), count(one["columns"])]) for one in tables
    ]
    listing = Listing(["Table", "Kind", "Rows", "Columns"], rows, (2, 3))
    yield Section("tables", "", [listing if rows else Paragraph("There are no tables.")])


def model_sections(models: Sequence[Record]) -> Iterator[Section]:
    """Results for one question stand together, the most accurate first."""
    questions = defaultdict(list)
    for one in models:
        questions[f"{one['target']} in {one['source']}" if one["target"] else one["source"]].append(one)
    for question, own in questions.items():
        rows = list(map(_model_row, sorted(own, key=lambda one: -(one["accuracy"] or one["r2"] or 0))))
        parts: list[SectionPart] = [
            Listing(["Model", "Rows", "Size", "Score", "Baseline", "AUC", "Verdict"], rows, range(1, 6))
        ]
        if len({one["validation"] for one in own} - {None}) > 1:
            parts.append(
                aside("These were not all tested in the same way; `sqlmine show` says how each was.")
            )
        yield Section("models", question, parts)
    if not models:
        yield Section("models", "No models are stored yet.", [])


def _model_row(one: Record) -> ListingRow:
    scores = [percent(one["accuracy"]), percent(one["majority"])]
    scores = scores if one["r2"] is None else [f"R² {one['r2']:z.2f}", "0.00"]
    scores.append(NO_FIGURE if one["auc"] is None else f"{one['auc']:.2f}")
    cells = [
        one["model"],
        count(one["row_count"]),
        count(one["leaves"]),
        *scores,
        one["verdict"] or "not tested",
    ]
    return ListingRow(cells, note=f"{one['kind']} ({one['algorithm']}), {one['created_at'][:16]} UTC")
