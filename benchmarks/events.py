"""--horizon: planted churn, and accuracy and speed beside Featuretools.

python -m benchmarks.events [planted] [public] [speed]
"""

import json
import shutil
import sqlite3
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import duckdb
import pandas as pd

import sqlmine
from benchmarks.harness import SHARED, SQLMINE, print_table, run
from benchmarks.known.events import CAUSES, DAYS, HORIZON, day, shop

PEER = [Path(sys.prefix, "featuretools/bin/python"), Path(__file__).with_name("events_peer.py")]
CHURN = "next.orders.count = 0"
TELLING = {"recency": "since_last", "trend": "trend", "category": "wine", "plan": "plan", "coin toss": None}
SEEDS = range(1000, 1005)


def stored(tables: dict[str, pd.DataFrame], path: Path | str = ":memory:") -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(path)
    for name, rows in tables.items():
        connection.from_df(rows).create(name)
    return connection


def draw(cause: str, seed: int) -> tuple[bool, bool, float, float]:
    """Whether the truth is told; whether today's columns are left out; the accuracy reported, and later."""
    with stored(shop(cause, 10_000, seed)) as connection, sqlmine.connect(connection) as db:
        as_of = day(DAYS - 1 - 2 * HORIZON)
        result = db.tree("customers", target=CHURN, horizon=HORIZON, as_of=as_of, active_within=HORIZON)
        later, model = result.evaluate("customers").accuracy, result.model
    guesses, top = result.validation.verdict == "no better than guessing", list(model.importances)[:1]
    is_told = guesses if TELLING[cause] is None else not guesses and TELLING[cause] in top[0]
    left_out = {one.name for one in model.columns if one.role == "later"}
    return is_told, left_out == {"flag", "points"}, result.validation.accuracy, later


def planted() -> None:
    cells = []
    with ProcessPoolExecutor() as pool:
        for cause in CAUSES:
            told, hidden, reported, later = zip(*pool.map(partial(draw, cause), SEEDS), strict=True)
            gap = max(abs(one - other) for one, other in zip(reported, later, strict=True))
            counts = (f"{sum(one)} of {len(one)}" for one in (told, hidden))
            cells.append(
                [cause, *counts, f"{fmean(reported):.1%}", f"{fmean(later):.1%}", f"{100 * gap:.1f}"]
            )
    header = ["cause", "told", "today's columns left out", "reported", "a horizon later", "largest gap"]
    print_table(header, cells)


def compared(path: Path, table: str, target: str, horizon: int, schema: dict) -> list[float]:
    """Both learn at the same cutoffs and rows. The peer's tree has as many leaves, and at least two."""
    learn = ["tree", path, table, "--horizon", horizon, "--target", target, "--name", "m", "--replace"]
    ours = run([*SQLMINE, *learn, "--quiet"])
    with sqlmine.connect(path) as db:
        model = db.model("m").model
    with duckdb.connect(path) as connection:
        labels = f"SELECT {model.backtest.key}, as_of, {quoted(target)} AS y FROM ({model.source_sql})"
        connection.execute(f"CREATE OR REPLACE TABLE labels AS {labels}")
    leaves = round(model.validation.mean_leaves)
    theirs = run([*PEER, path, json.dumps(schema | {"leaves": max(leaves, 2)})])
    with duckdb.connect(path) as connection:
        connection.execute("DROP TABLE labels")
    areas = [model.validation.auc.value, float(theirs.output)]
    return [leaves, *areas, ours.seconds, theirs.seconds, ours.megabytes, theirs.megabytes]


def row(name: str, runs: list[list[float]]) -> list[str]:
    leaves, own, peer, seconds, peer_seconds, memory, peer_memory = map(fmean, zip(*runs, strict=True))
    costs = [f"{seconds:.1f} / {peer_seconds:.1f}", f"{memory:,.0f} / {peer_memory:,.0f}"]
    return [name, f"{leaves:.1f}", f"{own:.3f} / {peer:.3f}", *costs]


def quoted(target: str) -> str:
    name, _, test = target.partition(" ")
    return f'"{name}" {test}'


def schema(*tables: tuple[str, str | None, str | None], keys: list[tuple[str, str, str]]) -> dict:
    """Each table has its key and date, and each foreign key its table, column and parent."""
    return {"tables": tables, "keys": keys}


HEADER = ["", "leaves", "AUC, ours / Featuretools", "seconds", "MB"]


def public() -> None:
    with TemporaryDirectory() as folder:
        paths = {name: Path(folder, f"{name}.duckdb") for name in ("shop", "northwind", "sakila")}
        run([*SQLMINE, "demo", paths["shop"]])
        with duckdb.connect(paths["northwind"]) as connection:
            for name in ("customers", "orders", "order_details", "products"):
                connection.read_csv(SHARED / f"data/northwind/{name}.csv").create(name)
        with closing(sqlite3.connect(shutil.copy(SHARED / "data/sakila.sqlite", folder))) as sakila:
            dates = ["rental_date", "return_date", "payment_date", "create_date", "last_update"]
            names = ("customer", "rental", "payment", "inventory", "film")
            stored(
                {one: pd.read_sql(f"SELECT * FROM {one}", sakila, parse_dates=dates) for one in names},
                paths["sakila"],
            ).close()

        def orders(lines: str) -> dict:
            return schema(
                ("customers", "customer_id", None),
                ("orders", "order_id", "order_date"),
                (lines, None, None),
                keys=[("orders", "customer_id", "customers"), (lines, "order_id", "orders")],
            )

        rentals = schema(
            ("customer", "customer_id", None),
            ("rental", "rental_id", "rental_date"),
            ("payment", "payment_id", "payment_date"),
            keys=[("rental", "customer_id", "customer"), ("payment", "customer_id", "customer")],
        )
        cells = [
            row(
                name,
                [compared(paths[name], "customers", CHURN, days, orders(lines)) for days in (60, 90, 120)],
            )
            for name, lines in (("shop", "order_lines"), ("northwind", "order_details"))
        ]
        # Sakila's rentals come in bursts, and at random.
        targets = {14: "next.rental.count < 7", 21: "next.rental.count < 7", 28: "next.rental.count < 9"}
        cells.append(
            row(
                "sakila",
                [compared(paths["sakila"], "customer", one, days, rentals) for days, one in targets.items()],
            )
        )
    print_table(HEADER, cells)


def store_large_shop(path: Path) -> int:
    tables = shop("recency", 100_000, SEEDS[0], orders_per_period=10.25)
    stored(tables, path).close()
    return len(tables["orders"])


def speed() -> None:
    keys = [("orders", "customer_id", "customers"), ("orders", "product_id", "products")]
    known = schema(
        ("customers", "customer_id", None),
        ("orders", "order_id", "placed"),
        ("products", "product_id", None),
        keys=keys,
    )
    # In a process of its own, since a child's peak memory starts from its parent's.
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1) as pool:
        path = Path(folder, "events.duckdb")
        name = f"100,000 customers, {pool.submit(store_large_shop, path).result():,} orders"
        print_table(HEADER, [row(name, [compared(path, "customers", CHURN, HORIZON, known)])])


if __name__ == "__main__":
    for part in sys.argv[1:] or ["planted", "public", "speed"]:
        {"planted": planted, "public": public, "speed": speed}[part]()
