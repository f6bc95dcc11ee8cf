"""What a predictor remembers of its training columns, so that new rows can be compared with them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from sqlmine.model.storage import Storage, StoredRows
from sqlmine.model.tables import INTEGER, NUMBER, TEXT, Record, Table, grouped

SUMMARIES = Table("sqlmine_summaries", ordinal=INTEGER, column_name=TEXT, kind=TEXT, value=TEXT, share=NUMBER)
MISSING, VALUE, BLOCK = "missing", "value", "block"


@dataclass(frozen=True)
class ColumnSummary:
    """How a column's values were spread in training. Each share is of all training rows."""

    missing: float
    values: Mapping[str, float] = field(default_factory=dict)
    """The commonest values of a nominal column, in descending order."""
    blocks: Mapping[float, float] = field(default_factory=dict)
    """An ordered column's ascending values, each with the share from above the one before up to it."""

    @property
    def unlisted(self) -> float:
        """The share of a nominal column's rarer values."""
        return max(round(1 - self.missing - sum(self.values.values()), 6), 0.0)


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
