"""The stored rows of an overview: its segments, the effects of its columns, and the figures of all rows."""

from collections.abc import Iterator
from enum import StrEnum
from itertools import groupby

from sqlmine.engines import dialect_named
from sqlmine.model.segments import Effect, Overview, Segment, Segmentation, Segmented, Statistic
from sqlmine.store.schema.conditions import TEST_COLUMNS, condition_records, read_conditions
from sqlmine.store.schema.head import COMMON_FIELDS
from sqlmine.store.schema.storage import Layout, Storage, StoredRows
from sqlmine.store.schema.summaries import COLUMN_SUMMARIES
from sqlmine.store.schema.tables import FLAG, INTEGER, NUMBER, TEXT, Decoded, Record, Table, choice
from sqlmine.wording.conditions import Wording


class Part(StrEnum):
    """Which rows a row of the table of effects is about."""

    ALL_ROWS = "all rows"
    NO_SEGMENT = "in no segment"
    VALUES = "values"
    OTHER_VALUES = "other values"
    ONLY_TOGETHER = "only together"
    """None: the column says nothing by itself."""


_FIGURES = {
    "class": TEXT.of("class_name"),
    "support": INTEGER,
    "rate": NUMBER,
    "mean": NUMBER,
    "total": NUMBER,
    "numerator": NUMBER,
    "denominator": NUMBER,
    "summed": NUMBER,
}
_CONDITION = {"condition_text": TEXT, "condition_sql": TEXT}
SEGMENTS = Table(
    "sqlmine_segments",
    ordinal=INTEGER,
    **_CONDITION,
    **_FIGURES,
    held_out=NUMBER,
    is_real=FLAG,
    only_names_groups=FLAG,
    excess=NUMBER,
    share=NUMBER,
    total_share=NUMBER,
)
"""A change's segments share the table, with other figures."""
EFFECTS = Table(
    "sqlmine_effects",
    ordinal=INTEGER,
    part=choice(Part),
    column_name=TEXT,
    **_CONDITION,
    statistic=choice(Statistic),
    **_FIGURES,
)
SEGMENT_CONDITIONS = Table("sqlmine_segment_conditions", **TEST_COLUMNS, segment=INTEGER, effect=INTEGER)


def segment_records(overview: Overview | None, model: Segmented) -> list[Record]:
    """A record for each segment of an overview."""
    if overview is None:
        return []
    records = []
    for segment in overview.segments:
        whole = overview.whole(segment)
        cells = {
            "excess": segment.excess(whole),
            "share": overview.share(segment),
            "total_share": model.summed_share(segment.summed),
        }
        records.append(SEGMENTS.record(segment, **_described(segment, overview, model), **cells))
    return SEGMENTS.numbered(records)


def effect_records(overview: Overview | None, model: Segmented) -> list[Record]:
    """A record for all the rows, for those in no segment, and for each side of each effect."""
    if overview is None:
        return []
    return EFFECTS.numbered(
        EFFECTS.record(
            segment,
            part=part,
            column_name=column,
            statistic=overview.statistic,
            **(_described(segment, overview, model) if segment else {}),
        )
        for part, column, segment in _parts(overview)
    )


def _parts(overview: Overview) -> Iterator[tuple[Part, str | None, Segment | None]]:
    yield from ((Part.ALL_ROWS, None, whole) for whole in overview.wholes)
    if overview.rest:
        yield Part.NO_SEGMENT, None, overview.rest
    for effect in overview.effects:
        if not effect.sides:
            yield Part.ONLY_TOGETHER, effect.column, None
        for side in effect.sides:
            yield Part.VALUES if side.conditions else Part.OTHER_VALUES, effect.column, side


def _described(segment: Segment, overview: Overview, model: Segmented) -> Record:
    """The cells that follow from a segment's conditions and sums."""
    is_rate = overview.statistic in (Statistic.RATE, Statistic.RATIO)
    own_total = None if is_rate else segment.numerator
    cells: Record = {
        "rate": segment.level if is_rate else None,
        "mean": None if is_rate else segment.level,
        "total": own_total if segment.summed is None else segment.summed,
    }
    if segment.conditions:
        cells["condition_text"] = Wording.of_result(model).exact(segment.conditions)
        cells["condition_sql"] = model.segment_sql(segment, dialect_named(model.dialect))
    return cells


def _condition_records(overview: Overview | None, _: object) -> Iterator[Record]:
    if overview is None:
        return
    for number, segment in enumerate(overview.segments, 1):
        yield from condition_records(SEGMENT_CONDITIONS, segment.conditions, segment=number)
    for number, (_, _, side) in enumerate(_parts(overview), 1):
        yield from condition_records(SEGMENT_CONDITIONS, side.conditions if side else (), effect=number)


def _read(stored_rows: StoredRows) -> Overview | None:
    parts = stored_rows.groups(EFFECTS, "part")
    if not parts:
        return None
    tests = {owner: stored_rows.groups(SEGMENT_CONDITIONS, owner) for owner in ("segment", "effect")}

    def segment(row: Decoded, owner: str = "effect") -> Segment:
        conditions = read_conditions(tests[owner][row["ordinal"]], stored_rows.value("scales"))
        return row.build(Segment, conditions=tuple(conditions))

    of_columns = (row for row in stored_rows.rows(EFFECTS) if row["column_name"] is not None)
    effects = (
        Effect(column, tuple(segment(row) for row in rows if row["part"] is not Part.ONLY_TOGETHER))
        for column, rows in groupby(of_columns, lambda row: row["column_name"])
    )
    return Overview(
        parts[Part.ALL_ROWS][0]["statistic"],
        tuple(map(segment, parts[Part.ALL_ROWS])),
        tuple(effects),
        tuple(segment(row, "segment") for row in stored_rows.rows(SEGMENTS)),
        next(map(segment, parts[Part.NO_SEGMENT]), None),
    )


OVERVIEW_FIELDS = {
    "found_overview": Storage(
        _read, {SEGMENTS: segment_records, EFFECTS: effect_records, SEGMENT_CONDITIONS: _condition_records}
    ),
    "summaries": COLUMN_SUMMARIES,
}
SEGMENTATION = Layout(Segmentation, SEGMENTS, {**COMMON_FIELDS, **OVERVIEW_FIELDS})
