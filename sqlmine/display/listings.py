"""Lists of tables and of models in the terminal."""

from collections.abc import Iterator, Sequence

from sqlmine.display.terminal import Block, count, grid, heading, percent, text
from sqlmine.results.tables import Record


def table_blocks(tables: Sequence[Record]) -> Iterator[Block]:
    rows = [(one["table"], one["kind"], count(one["rows"]), count(one["columns"])) for one in tables]
    header = ["table", "kind", "rows", "columns"]
    yield grid(header, rows, numbers=(2, 3)) if rows else text("There are no tables.")


def model_blocks(models: Sequence[Record]) -> Iterator[Block]:
    """Results for one question stand together, the most accurate first."""
    questions: dict[str, list[Record]] = {}
    for one in models:
        questions.setdefault(
            f"{one['target']} in {one['source']}" if one["target"] else one["source"], []
        ).append(one)
    for question, own in questions.items():
        yield heading(question)
        header = ["model", "kind", "rows", "rules", "accuracy", "majority", "AUC", "verdict", "created (UTC)"]
        yield grid(
            header, map(_model_cells, sorted(own, key=lambda one: -(one["accuracy"] or 0))), range(2, 7)
        )
        if len({one["validation"] for one in own} - {None}) > 1:
            yield text(
                "  These were not all tested in the same way; `sqlmine show` says how each was.", "dim"
            )
    if not models:
        yield text("No models are stored yet.")


def _model_cells(one: Record) -> list[str]:
    return [
        one["model"],
        f"{one['kind']} ({one['algorithm']})",
        count(one["row_count"]),
        count(one["leaves"]),
        percent(one["accuracy"]),
        percent(one["majority"]),
        "" if one["auc"] is None else f"{one['auc']:.2f}",
        one["verdict"] or "",
        one["created_at"][:16],
    ]
