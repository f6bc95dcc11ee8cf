"""Lists of tables and of models in the terminal."""

from collections.abc import Iterator, Sequence

from sqlmine.display.terminal import Block, count, grid, percent, text
from sqlmine.store.records import Record


def table_blocks(tables: Sequence[Record]) -> Iterator[Block]:
    rows = [(one["table"], one["kind"], count(one["rows"]), count(one["columns"])) for one in tables]
    yield (
        grid(["table", "kind", "rows", "columns"], rows, numbers=(2, 3))
        if rows
        else text("There are no tables.")
    )


def model_blocks(models: Sequence[Record]) -> Iterator[Block]:
    rows = [
        (
            one["model"],
            f"{one['kind']} ({one['algorithm']})",
            one["source"],
            one["target"] or "",
            count(one["row_count"]),
            count(one["leaves"]),
            percent(one["accuracy"]),
            percent(one["majority"]),
            one["created_at"][:16],
        )
        for one in models
    ]
    header = ["model", "kind", "source", "target", "rows", "rules", "accuracy", "majority", "created (UTC)"]
    yield grid(header, rows, numbers=range(4, 8)) if rows else text("No models are stored yet.")
