"""DataFrames for the API. pandas loads only here, and only when one is asked for."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from pandas import DataFrame

Scorable: TypeAlias = "str | DataFrame | None"
"""A table of the database, as for every verb, or else a DataFrame."""


def frame(rows: Iterable[Any], names: Sequence[str]) -> "DataFrame":
    import pandas

    return pandas.DataFrame(list(rows), columns=list(names))


def records(table: "DataFrame") -> list[dict[str, Any]]:
    """The rows of a frame of nullable types, with None for what is missing."""
    return [{str(name): value for name, value in row.items()} for row in table.to_dict("records")]
