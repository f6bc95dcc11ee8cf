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
from sqlmine.store.schema.tables import Record


def table_sections(tables: Sequence[Record]) -> Iterator[Section]:
    """The list of a database's tables, with their sizes."""
    rows = [
        ListingRow([table["table"], table["kind"], count(table["rows"]), count(table["columns"])])
        for table in tables
    ]
    listing = Listing(["Table", "Kind", "Rows", "Columns"], rows, (2, 3))
    yield Section("tables", "", [listing if rows else Paragraph("There are no tables.")])


def model_sections(models: Sequence[Record]) -> Iterator[Section]:
    """The list of stored results. Those for one question stand together, the most accurate first."""
    questions = defaultdict(list)
    for model in models:
        question = f"{model['target']} in {model['source']}" if model["target"] else model["source"]
        questions[question].append(model)
    for question, rivals in questions.items():
        ranked = sorted(rivals, key=lambda model: -(model["accuracy"] or model["r2"] or 0))
        rows = list(map(_model_row, ranked))
        parts: list[SectionPart] = [
            Listing(["Model", "Rows", "Size", "Score", "Baseline", "AUC", "Verdict"], rows, range(1, 6))
        ]
        if len({model["validation"] for model in rivals} - {None}) > 1:
            parts.append(
                aside("These were not all tested in the same way; `sqlmine show` says how each was.")
            )
        yield Section("models", question, parts)
    if not models:
        yield Section("models", "No models are stored yet.", [])


def _model_row(model: Record) -> ListingRow:
    if model["r2"] is None:
        scores = [percent(model["accuracy"]), percent(model["majority"])]
    else:
        scores = [f"R² {model['r2']:z.2f}", "0.00"]
    scores.append(NO_FIGURE if model["auc"] is None else f"{model['auc']:.2f}")
    cells = [
        model["model"],
        count(model["row_count"]),
        count(model["leaves"]),
        *scores,
        model["verdict"] or "not tested",
    ]
    return ListingRow(cells, note=f"{model['kind']} ({model['algorithm']}), {model['created_at'][:16]} UTC")
