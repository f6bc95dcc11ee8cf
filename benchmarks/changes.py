"""`diff`: planted changes, the kinds of change that real tables have, real incidents, and speed.

python -m benchmarks.changes [planted] [kinds] [incidents] [speed]
"""

import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pandas as pd

import sqlmine
from benchmarks import change_kinds
from benchmarks.harness import SHARED, SQLMINE, execute, medians, mixed_table, print_table
from benchmarks.speed import tree_command
from sqlmine.model.diffs import Diff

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
KIND_DRAWS, NULL_DRAWS = 30, 100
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


def named_exactly(rows: pd.DataFrame, model: Diff, causes: Sequence[str]) -> list[bool]:
    """For each cause, whether a real segment has just its rows, apart from those of earlier segments."""
    with duckdb.connect() as connection:
        table = connection.from_df(rows)

        def meets(sql: str) -> np.ndarray:
            return table.select(f"COALESCE({sql}, false)").df().iloc[:, 0].to_numpy()

        real = [meets(segment.condition_sql) for segment in model.segments if segment.is_real]
        earlier = np.logical_or.accumulate([np.zeros(len(rows), bool), *real])
        return [
            any((inside == meets(cause) & ~taken).all() for inside, taken in zip(real, earlier, strict=False))
            for cause in causes
        ]


def explained(kind: change_kinds.Kind, seed: int) -> tuple[change_kinds.Draw, sqlmine.Result]:
    drawn = kind(np.random.default_rng(seed))
    with sqlmine.connect(drawn.rows) as db:
        return drawn, db.diff(**drawn.options)


def is_right(name: str, seed: int) -> bool:
    """Whether the real segments are just the causes, and the finding and the words are those expected."""
    drawn, result = explained((change_kinds.CHANGES | change_kinds.NO_CHANGE)[name], seed)
    model = result.model
    return (
        all(named_exactly(drawn.rows, model, drawn.causes))
        and sum(segment.is_real for segment in model.segments) == len(drawn.causes)
        and drawn.finding in (None, model.change.finding)
        and drawn.says in " ".join(result.show().split())
    )


def cube_causes(seed: int) -> list[bool]:
    drawn, result = explained(change_kinds.cube, seed)
    return named_exactly(drawn.rows, result.model, drawn.causes)


def kinds() -> None:
    with ProcessPoolExecutor() as pool:

        def right(name: str, draws: int) -> int:
            return sum(pool.map(partial(is_right, name), range(FIRST_SEED, FIRST_SEED + draws)))

        changes = ([name, f"{right(name, KIND_DRAWS)} of {KIND_DRAWS}"] for name in change_kinds.CHANGES)
        print_table(["change", "right"], changes)
        alarms = (
            [name, f"{NULL_DRAWS - right(name, NULL_DRAWS)} of {NULL_DRAWS}"]
            for name in change_kinds.NO_CHANGE
        )
        print_table(["no change", "a segment is called real"], alarms)
        named = np.array(list(pool.map(cube_causes, range(FIRST_SEED, FIRST_SEED + KIND_DRAWS))))
    print(f"Three causes in a cube: {named.sum()} of {named.size} are named exactly.\n")


def incident(name: str, minute: int, cause: str) -> tuple[bool, bool]:
    """Whether the first segment has just the rows of the listed cause, and whether it is real."""
    path = SHARED / f"data/cases/incidents/{name}.parquet"
    before, after = f"minute BETWEEN {minute - 240} AND {minute - 60}", f"minute = {minute}"
    with sqlmine.connect(pd.read_parquet(path)) as db:
        first = db.diff(metric="sum(stalled) / sum(viewers)", before=before, after=after).model.segments[0]
    differ = f"COALESCE({first.condition_sql}, false) <> COALESCE({cause}, false)"
    [(wrong,)] = duckdb.sql(
        f"SELECT count(*) FROM '{path}' WHERE ({before} OR {after}) AND {differ}"
    ).fetchall()
    return not wrong, first.is_real


def incidents() -> None:
    causes = pd.read_csv(SHARED / "data/cases/incident_causes.csv")
    with ProcessPoolExecutor() as pool:
        is_named, is_real = np.array(list(pool.map(incident, *(causes[name] for name in causes)))).T
    print(f"The first segment is the cause in {is_named.sum()} of {len(causes)} incidents,", end=" ")
    print(f"and is marked as real in {(is_named & is_real).sum()} of those.\n")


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
        arms = ["--metric", "avg(amount)", "--arm", "later", "--control", "false"]
        commands = {
            "a tree for classes": tree_command(path),
            "a tree for an amount": [*SQLMINE, "tree", path, "amounts", "--target", "amount", "--json"],
            "`diff`": [*SQLMINE, "diff", path, "sales", *periods, "--json"],
            "`experiment`": [*SQLMINE, "experiment", path, "sales", *arms, "--json"],
        }
        runs = medians(list(commands.values()))
    cells = (
        [name, f"{one.seconds:.1f}", f"{one.seconds / runs[0].seconds:.2f}", f"{one.megabytes:.0f}"]
        for name, one in zip(commands, runs, strict=True)
    )
    print_table(["2,000,000 rows", "seconds", "times the first", "peak MB"], cells)


if __name__ == "__main__":
    PARTS = {part.__name__: part for part in (planted, kinds, incidents, speed)}
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
