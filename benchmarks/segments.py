"""Segments: on fresh rows of real tables, against planted slices, in noise, and for speed.

python -m benchmarks.segments [screens] [slices] [noise] [speed] [--use unseen] [--against CHECKOUT]

`screens` learns a tree from two thirds of each table, and judges its first screen on the last third.
With --against, it does the same with another checkout of sqlmine.
"""

import argparse
import json
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import fmean, geometric_mean
from tempfile import TemporaryDirectory
from typing import NamedTuple

import duckdb
import numpy as np
import pandas as pd
import sqlglot
from sqlglot import expressions

import sqlmine
from benchmarks import tables
from benchmarks.harness import SHARED, SQLMINE, medians, mixed_table, print_table
from benchmarks.known.draws import learned
from benchmarks.known.slices import FOUND_OVERLAP, overlap, planted
from benchmarks.truth import NOISE

ROOT = Path(__file__).resolve().parents[1]
PEERS = [ROOT / ".venv/subgroups/bin/python", ROOT / "benchmarks/segment_peers.py"]
SIZES = [0, 30, 60, 120, 500, np.inf]
ADULT = SHARED / "data/uci/adult_train.csv"


class Screen(NamedTuple):
    """How a first screen's segments do on fresh rows."""

    informedness: float
    terms: int
    rates: list[tuple[int, float, float | None, float]]
    """Of each segment: its rows, its rate, its held-out rate, and its rate in the fresh rows."""


def terms_of(condition_sql: str) -> int:
    """The bounds and values that a condition names, and at least one for each column."""
    parsed = sqlglot.parse_one(condition_sql, "duckdb")
    columns = {column.name for column in parsed.find_all(expressions.Column)}
    values = [
        value for value in parsed.find_all(expressions.Literal, expressions.Boolean) if value.name != "NaN"
    ]
    return max(len(values), len(columns))


def screen(use: str, checkout: Path, table: tables.Table) -> Screen:
    rows = tables.load(table, use, "class").sample(frac=1, random_state=1)
    fresh, training = rows[: len(rows) // 3], rows[len(rows) // 3 :]
    with TemporaryDirectory() as folder:
        training.to_parquet(Path(folder, "t.parquet"), index=False)
        command = [*SQLMINE, "tree", "t.parquet", "--target", "class", "--json"]
        environment = os.environ | {"PYTHONPATH": str(checkout)}
        result = json.loads(subprocess.check_output(command, cwd=folder, env=environment))
    is_case = (fresh["class"].astype(str).str.lower() == result["positive"].lower()).to_numpy()
    in_any = np.zeros(len(fresh), bool)
    rates = []
    segments = [segment for segment in result["segments"] if segment["class"] == result["positive"]]
    for segment in segments:
        inside = matching(fresh, segment["condition_sql"])
        in_any |= inside
        if inside.any():
            rates.append(
                (segment["support"], segment["rate"], segment.get("held_out"), is_case[inside].mean())
            )
    terms = sum(terms_of(segment["condition_sql"]) for segment in segments)
    return Screen(in_any[is_case].mean() - in_any[~is_case].mean(), terms, rates)


def matching(rows: pd.DataFrame, condition_sql: str) -> np.ndarray:
    with duckdb.connect() as connection:
        connection.register("t", rows)
        return connection.sql(f"SELECT COALESCE({condition_sql}, FALSE) AS m FROM t").fetchnumpy()["m"]


def screens(pool, given) -> None:
    pairs = [(use, table) for use in given.use for table in tables.CATALOGUE[use, "class"]]
    checkouts = {"this checkout": ROOT} | {str(path): path for path in given.against}
    found = {
        name: list(pool.map(screen, *zip(*((use, path, table) for use, table in pairs), strict=True)))
        for name, path in checkouts.items()
    }
    rows = [
        [table.name, *(f"{own[place].informedness:.3f} ({own[place].terms})" for own in found.values())]
        for place, (_, table) in enumerate(pairs)
    ]
    means = (
        f"{fmean(one.informedness for one in own):.3f} ({fmean(one.terms for one in own):.1f};"
        f" geometric {geometric_mean(max(one.terms, 1) for one in own):.1f})"
        for own in found.values()
    )
    print_table(["informedness (terms)", *found], [*rows, ["mean", *means]])
    rates = pd.DataFrame(
        [rate for one in found["this checkout"] for rate in one.rates],
        columns=["rows", "rate", "unseen", "fresh"],
    )
    by_size = []
    for size, own in rates.groupby(pd.cut(rates["rows"], SIZES), observed=True):
        errors = [100 * (own[figure] - own["fresh"]) for figure in ("rate", "unseen")]
        by_size.append(
            [size, len(own), *(f"{error.mean():+.1f} ({error.abs().mean():.1f})" for error in errors)]
        )
    print_table(["rows", "segments", "rate less fresh, in points (absolute)", "unseen less fresh"], by_size)


def slice_tables(use: str) -> dict[str, pd.DataFrame]:
    """Real tables with enough rows for a slice of 1%, without their own targets."""
    listed = {
        table.name: tables.load(table, use, "class").drop(columns="class")
        for table in tables.CATALOGUE[use, "class"]
    }
    return {name: rows for name, rows in listed.items() if len(rows) >= 4000 and rows.shape[1] >= 6}


def slices_found(rows: pd.DataFrame, seed: int, *, with_peers: bool) -> list[int]:
    """Of three planted slices, how many sqlmine finds among five segments, and how many each peer does."""
    table, slices = planted(rows, np.random.default_rng(seed))
    with sqlmine.connect(table) as db:
        conditions = db.segments(target="y").segments["condition_sql"]
    answers = [[matching(table, condition) for condition in conditions]]
    if with_peers:
        with TemporaryDirectory() as folder:
            table.to_csv(path := Path(folder, "t.csv"), index=False)
            for peer in ("pysubgroup", "sliceline"):
                members = json.loads(subprocess.check_output([*PEERS, peer, path, "y", "True", "--rows"]))
                answers.append([np.isin(np.arange(len(table)), places) for places in members])
    return [
        sum(any(overlap(truth, answer) >= FOUND_OVERLAP for answer in found) for truth in slices)
        for found in answers
    ]


def slices(pool, given) -> None:
    seeds = range(given.first, given.first + (given.draws or 5))
    rows = []
    for use in given.use:
        for name, table in slice_tables(use).items():
            found = np.sum(
                list(pool.map(partial(slices_found, table, with_peers=not given.alone), seeds)), axis=0
            )
            rows.append([name, len(table), 3 * len(seeds), *found])
    totals = np.sum([row[2:] for row in rows], axis=0)
    peers = [] if given.alone else ["pysubgroup", "SliceLine"]
    print_table(["table", "rows", "planted", "sqlmine", *peers], [*rows, ["all", "", *totals]])


def finds_in_noise(shape, seed: int) -> bool:
    with learned(shape, seed, "segments") as (_, result, _):
        return any(segment.is_real for segment in result.model.overview.segments)


def noise(pool, given) -> None:
    seeds = range(given.first, given.first + (given.draws or 20))
    found = {shape.__name__: sum(pool.map(partial(finds_in_noise, shape), seeds)) for shape in NOISE}
    rows = [[name, f"{count} of {len(seeds)}"] for name, count in found.items() if count]
    print_table(
        ["noise", "draws with a real segment"],
        [*rows, ["all", f"{sum(found.values())} of {len(found) * len(seeds)}"]],
    )


def speed(pool, given) -> None:
    with TemporaryDirectory() as folder:
        large = mixed_table(Path(folder, "mixed.duckdb"), 2_000_000)
        store = ["--store", Path(folder, "models.duckdb")]
        pairs = {
            "2M x 20, against tree": [
                [*SQLMINE, verb, large, "mixed", "--target", "y"] for verb in ("segments", "tree")
            ],
            "Adult, against pysubgroup": [
                [*SQLMINE, "segments", ADULT, "--target", "class", *store],
                [*PEERS, "pysubgroup", ADULT, "class", ">50K"],
            ],
        }
        rows = []
        for name, commands in pairs.items():
            own, other = (run.seconds for run in medians(commands))
            rows.append([name, f"{own:.2f} s", f"{other:.2f} s", f"{own / other:.2f}"])
    print_table(["table", "segments", "the other", "ratio"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (screens, slices, noise, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--use", nargs="+", default=["unseen"], choices=["tuning", "rehearsal", "unseen"])
    parser.add_argument("--against", nargs="+", type=Path, default=[], metavar="CHECKOUT")
    parser.add_argument("--alone", action="store_true", help="Plant slices without running the peers.")
    parser.add_argument("--draws", type=int)
    parser.add_argument("--first", type=int, default=1000, help="The tests and all tuning use lower seeds.")
    given = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        for part in given.parts:
            parts[part](pool, given)


if __name__ == "__main__":
    sys.exit(main())
