"""`diff` on real tables: changes planted in a segment, no change at all, and speed beside a tree for classes.

python -m benchmarks.changes [planted] [speed]
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pandas as pd

import sqlmine
from benchmarks.harness import SHARED, SQLMINE, execute, medians, mixed_table, print_table
from benchmarks.speed import tree_command

TABLES = {
    "uci/adult_train": "hours_per_week",
    "uci/magic04": "f_length",
    "amounts/power_plant": "amount",
    "amounts/wine_alcohol": "amount",
}
KINDS = {
    "sum, amounts up by half": "sum(amount)",
    "mean, amounts down by a third": "avg(amount)",
    "sum, 60% of the rows lost": "sum(amount)",
}
DRAWS, FIRST_SEED = 10, 1000
LEAST_SHARE, MOST_SHARE = 0.04, 0.3
SAME = 0.8
"""A segment is the planted one if the rows that are in both are this share of those that are in either."""


@cache
def table(name: str) -> pd.DataFrame:
    return pd.read_csv(SHARED / f"data/{name}.csv").rename(columns={TABLES[name]: "amount"})


def segment(rows: pd.DataFrame, draw: np.random.Generator, conditions: int) -> np.ndarray:
    """Each of its conditions leaves out at least a quarter of the rows that meet the others."""

    def condition(column: pd.Series) -> np.ndarray:
        if not pd.api.types.is_numeric_dtype(column):
            return (column == draw.choice(column.dropna())).to_numpy()
        return ((column > column.quantile(draw.uniform(0.1, 0.9))) == (draw.random() < 0.5)).to_numpy()

    while True:
        names = draw.choice(rows.columns.drop("amount"), conditions, replace=False)
        tests = np.array([condition(rows[name]) for name in names])
        inside, wider = tests.all(axis=0), (np.delete(tests, at, 0).all(axis=0) for at in range(conditions))
        if LEAST_SHARE <= inside.mean() <= MOST_SHARE and all(
            inside.sum() <= 0.75 * one.sum() for one in wider
        ):
            return inside


def outcome(name: str, kind: str, conditions: int, seed: int) -> bool:
    """Whether the planted segment is the top one; with no conditions, whether any is marked as real."""
    draw, rows = np.random.default_rng([seed, conditions, *kind.encode()]), table(name)
    after = draw.random(len(rows)) < 0.5
    inside = segment(rows, draw, conditions) if conditions else np.zeros(len(rows), bool)
    factor = 1.5 if "up" in kind else 2 / 3 if "down" in kind else 1
    kept = ~(inside & after & ("lost" in kind) & (draw.random(len(rows)) < 0.6))
    changed = rows.assign(amount=rows["amount"] * np.where(inside & after, factor, 1), later=after)[kept]
    with sqlmine.connect(changed) as db:
        found = db.diff(metric=KINDS[kind], before="NOT later", after="later").model.segments
    if not conditions:
        return any(one.is_real for one in found)
    with duckdb.connect() as connection:
        top = connection.from_df(rows).select(f"COALESCE({found[0].condition_sql}, false)").df().iloc[:, 0]
    return bool(found[0].is_real and (top & inside).sum() >= SAME * (top | inside).sum())


def planted() -> None:
    seeds, counts = range(FIRST_SEED, FIRST_SEED + DRAWS), (1, 2, 3, 0)
    with ProcessPoolExecutor() as pool:
        found = np.array(
            [
                [
                    [list(pool.map(partial(outcome, name, kind, size), seeds)) for size in counts]
                    for kind in KINDS
                ]
                for name in TABLES
            ]
        )
    groups = {
        **dict(zip(TABLES, found, strict=True)),
        **dict(zip(KINDS, found.swapaxes(0, 1), strict=True)),
        "all": np.concatenate(found),
    }
    cells = (
        [name, *(f"{one.sum()} of {one.size}" for one in own.swapaxes(0, 1))] for name, own in groups.items()
    )
    print_table(["", "1 condition", "2 conditions", "3 conditions", "none: marked as real"], cells)


def speed() -> None:
    with TemporaryDirectory() as folder:
        path = mixed_table(Path(folder, "mixed.duckdb"), 2_000_000)
        execute(
            path,
            "CREATE TABLE sales AS SELECT * EXCLUDE (y), hash(rowid) % 2 = 0 AS later,"
            " n9 / 10 + 50 * (y = 'yes')::INT + 20 * (later AND c1 = 'v0' AND n2 > 500)::INT AS amount"
            " FROM mixed; CREATE TABLE amounts AS SELECT * EXCLUDE (later, n9) FROM sales",
        )
        periods = ["--metric", "sum(amount)", "--before", "NOT later", "--after", "later"]
        commands = {
            "a tree for classes": tree_command(path),
            "a tree for an amount": [*SQLMINE, "tree", path, "amounts", "--target", "amount", "--json"],
            "`diff`": [*SQLMINE, "diff", path, "sales", *periods, "--json"],
        }
        runs = medians(list(commands.values()))
    cells = (
        [name, f"{one.seconds:.1f}", f"{one.seconds / runs[0].seconds:.2f}", f"{one.megabytes:.0f}"]
        for name, one in zip(commands, runs, strict=True)
    )
    print_table(["2,000,000 rows", "seconds", "times the first", "peak MB"], cells)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["planted", "speed"]:
        {"planted": planted, "speed": speed}[part]()
