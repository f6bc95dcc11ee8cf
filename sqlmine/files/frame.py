"""A pandas DataFrame as the table `data`, copied as it is when the connection opens."""

from typing import Any

import pandas as pd

from sqlmine.base.errors import SqlmineError
from sqlmine.base.options import ConnectOptions
from sqlmine.engines.duckdb import DuckDB, EmbeddedDuckDB
from sqlmine.files.cells import distinct_names
from sqlmine.observer import Observer

TEXT_DTYPES = (pd.IntervalDtype, pd.PeriodDtype)
"""The dtypes that become text, since DuckDB has no type for them."""


class Frame(EmbeddedDuckDB, DuckDB):
    """The engine over a DataFrame, whose copy is the table `data`."""

    def __init__(self, frame: pd.DataFrame, observer: Observer, options: ConnectOptions) -> None:
        plain = _plain_frame(frame)
        super().__init__("the DataFrame", observer, options)
        self.index = frame.index
        self.index_columns = list(plain.columns[: plain.shape[1] - frame.shape[1]])
        """The names under which the table has the index's named levels."""
        try:
            # A column of objects gets its type from a sample, which could miss a late word or fraction.
            self.execute(f"SET pandas_analyze_sample = {max(len(plain), 1)}")
            with self.running("-- Copy the DataFrame into DuckDB"):
                self.connection.from_df(plain).create("data")
        except BaseException:
            self.close()
            raise


def _plain_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """A DataFrame of the frame's named index levels and its columns, under distinct names of text."""
    levels = [
        (name, frame.index.get_level_values(place).to_series())
        for place, name in enumerate(frame.index.names)
        if name is not None and name not in frame.columns
    ]
    labelled = [*levels, *frame.items()]
    if not labelled:
        raise SqlmineError("The DataFrame has no columns.")
    names = distinct_names(_name(label) or f"column{place}" for place, (label, _) in enumerate(labelled, 1))
    return pd.DataFrame({name: _plain(column) for name, (_, column) in zip(names, labelled, strict=True)})


def _name(label: object) -> str:
    return "_".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)


def _plain(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """The values in a type that DuckDB knows."""
    column = column.reset_index(drop=True)
    if isinstance(column.dtype, pd.CategoricalDtype):
        if isinstance(column.dtype.categories.dtype, TEXT_DTYPES):
            column = column.cat.rename_categories(str)
        if column.cat.ordered and column.cat.categories.inferred_type == "string":
            return column  # an ENUM, which keeps the order
        # As objects, the categories keep their own type, even beside a missing one.
        return column.astype(object)
    if isinstance(column.dtype, pd.SparseDtype):
        return column.astype(column.dtype.subtype)
    return column.astype("string") if isinstance(column.dtype, TEXT_DTYPES) else column
