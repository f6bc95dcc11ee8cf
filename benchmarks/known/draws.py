"""One draw of a shape, and running sqlmine on it under random column names."""

from collections.abc import Callable, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from string import ascii_lowercase

import duckdb
import numpy as np
import pandas as pd

import sqlmine

TARGET, CELL = "y", "cell"


@dataclass(frozen=True)
class Draw:
    rows: pd.DataFrame
    """The table to learn from, with the target `y`."""
    fresh: pd.DataFrame | None = None
    """For a signal: new rows, with the same columns.

    Both tables then have a column `cell`, which sqlmine does not see. Rows of one cell have the same chances.
    The learner that is told the true shape answers with each cell's commonest class in training.
    """
    options: Mapping[str, str] = field(default_factory=dict)
    """Options that name a column, such as `time`, `group_by` or `weight`."""
    children: pd.DataFrame | None = None
    """Rows whose first column refers to the first column of `rows`. They bring --join with them."""


Shape = Callable[[np.random.Generator], Draw]


@contextmanager
def learned(shape: Shape, seed: int, verb: str = "tree", keeps_names: bool = False, **options):
    """The draw, sqlmine's result, and a function that renames a table's columns as sqlmine saw them."""
    draw = shape(np.random.default_rng([seed, *shape.__name__.encode()]))
    letters = np.random.default_rng(seed)
    columns = [*draw.rows, *(() if draw.children is None else draw.children)]
    names = {name: "".join(letters.choice(list(ascii_lowercase), 9)) for name in dict.fromkeys(columns)}
    if keeps_names:
        names = {name: name for name in names}

    def renamed(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.drop(columns=CELL, errors="ignore").rename(columns=names)

    with duckdb.connect(config={"threads": 1}) as connection:
        _load(connection, "t", renamed(draw.rows), "" if draw.children is None else "PRIMARY KEY ({})")
        if draw.children is not None:
            _load(connection, "events", renamed(draw.children), "FOREIGN KEY ({}) REFERENCES t")
        options |= {option: names[name] for option, name in draw.options.items()}
        with sqlmine.connect(connection) as db:
            yield (
                draw,
                getattr(db, verb)("t", target=names[TARGET], join=draw.children is not None, **options),
                renamed,
            )


def told_accuracy(draw: Draw) -> float:
    """On the fresh rows, of the learner that is told the true shape."""
    weights = draw.rows[draw.options["weight"]] if "weight" in draw.options else 1
    counts = draw.rows.assign(n=weights).pivot_table("n", CELL, TARGET, "sum", fill_value=0)
    answers = draw.fresh[CELL].map(counts.idxmax(axis=1))
    return float((answers.where(answers.notna(), counts.sum().idxmax()) == draw.fresh[TARGET]).mean())


def _load(connection, table: str, rows: pd.DataFrame, key: str) -> None:
    relation = connection.from_df(rows)
    columns = [f"{name} {kind}" for name, kind in zip(relation.columns, relation.types, strict=True)]
    connection.execute(f"CREATE TABLE {table} ({', '.join([*columns, key.format(rows.columns[0])])})")
    relation.insert_into(table)
