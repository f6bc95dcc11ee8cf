"""The stored rows of the summaries of training columns."""

from collections.abc import Iterator, Mapping

from sqlmine.model.summaries import ColumnSummary
from sqlmine.store.schema.storage import Storage, StoredRows
from sqlmine.store.schema.tables import INTEGER, NUMBER, TEXT, Record, Table, grouped

SUMMARIES = Table("sqlmine_summaries", ordinal=INTEGER, column_name=TEXT, kind=TEXT, value=TEXT, share=NUMBER)
MISSING, VALUE, BLOCK = "missing", "value", "block"


def _records(summaries: Mapping[str, ColumnSummary], _: object) -> list[Record]:
    def parts(summary: ColumnSummary) -> Iterator[tuple[str, str | None, float]]:
        yield MISSING, None, summary.missing
        yield from ((VALUE, value, share) for value, share in summary.values.items())
        yield from ((BLOCK, repr(top), share) for top, share in summary.blocks.items())

    return SUMMARIES.numbered(
        SUMMARIES.record(column_name=name, kind=kind, value=value, share=share)
        for name, summary in summaries.items()
        for kind, value, share in parts(summary)
    )


def _read(stored_rows: StoredRows) -> dict[str, ColumnSummary]:
    summaries = {}
    for name, rows in stored_rows.groups(SUMMARIES, "column_name").items():
        parts = grouped(rows, "kind")
        values = {row["value"]: row["share"] for row in parts[VALUE]}
        blocks = {float(row["value"]): row["share"] for row in parts[BLOCK]}
        summaries[name] = ColumnSummary(parts[MISSING][0]["share"], values, blocks)
    return summaries


COLUMN_SUMMARIES = Storage(_read, {SUMMARIES: _records})
