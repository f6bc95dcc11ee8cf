"""A file's cells as they were written, kept beside their typed values so that scoring can hand them back."""

from dataclasses import dataclass

from sqlmine.engines import Workspace
from sqlmine.engines.duckdb_dialect import DIALECT

SHORTEST_NUMBER = r"-?(0|[1-9]\d{0,14})(\.\d*[1-9])?|-?\d(\.\d*[1-9])?e[-+]\d+"
"""How programs write a double. Typing it changes nothing that a reader could miss."""
PLAIN_NUMBER = r"[-+]?(0|[1-9]\d{0,14})?(\.\d*)?([eE][-+]?\d+)?"


@dataclass(frozen=True)
class Writing:
    """Where the loaded table has a column whose cells its typed values do not spell."""

    text: str
    """The column with the cells as written."""
    value: str
    """The column for output that has types: the typed one if it loses nothing, and else the written one."""


def written_name(place: int) -> str:
    """The name of the column that keeps the cells of the file's column at this place."""
    return f"sqlmine_written_{place}"


def settle_writing(
    engine: Workspace, table: str, name: str, written: str, *, is_measure: bool
) -> Writing | None:
    """Compare a typed column with its cells. Drop these, and give None, if it spells them all.

    A column that `is_measure` to the model stays a number if its cells are plain ones, such as `12.50`.
    """
    typed = DIALECT.quote(name)

    def holds(test: str) -> bool:
        return not engine.rows(f"SELECT 1 FROM {table} WHERE ({test}) IS NOT TRUE LIMIT 1")

    if holds(f"CAST({typed} AS VARCHAR) IS NOT DISTINCT FROM {written}"):
        engine.execute(f"ALTER TABLE {table} DROP COLUMN {written}")
        return None
    if engine.row(f"SELECT typeof(any_value({typed})) FROM {table}")[0] not in ("BIGINT", "DOUBLE"):
        return Writing(written, written)
    if is_measure:
        is_plain = (
            f"regexp_full_match({written}, '{PLAIN_NUMBER}') AND TRY_CAST({written} AS DOUBLE) = {typed}"
        )
        return Writing(written, name if holds(f"{typed} IS NULL OR {is_plain}") else written)
    is_shortest = (
        f"regexp_full_match({written}, '{SHORTEST_NUMBER}') AND TRY_CAST({written} AS DOUBLE) = {typed}"
    )
    if holds(f"{written} IS NULL OR {is_shortest}"):
        return Writing(written, name)
    if holds(f"CAST(CAST({typed} AS DOUBLE) AS VARCHAR) IS NOT DISTINCT FROM {written}"):
        engine.execute(f"ALTER TABLE {table} ALTER {written} TYPE DOUBLE")  # 12.0 was typed as the integer 12
    return Writing(written, written)
