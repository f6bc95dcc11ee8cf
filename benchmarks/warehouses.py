"""A tree on a large ClickHouse table and on a PostgreSQL view, beside fetching them; and storing scores.

python -m benchmarks.warehouses [clickhouse] [view] [scores]
"""

import json
import multiprocessing
import re
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg

from benchmarks.harness import SQLMINE, mixed_table, print_table, run
from benchmarks.postgresql import load
from benchmarks.speed import tree_command
from tests import servers

HEADER = ["", "scans", "rows moved", "MB", "seconds", "seconds to fetch it"]
SIZES = (2, 3, 4, 5, 7, 10, 15, 25, 40, 80)
LABELS = [f"concat('v', cityHash64(number, {100 + at}) % {size}) AS c{at}" for at, size in enumerate(SIZES)]
MIXED = f"""
CREATE TABLE mixed ENGINE = MergeTree ORDER BY () AS
SELECT * EXCEPT flipped,
  if(flipped <> ((n0 + n1 > 1000 AND c1 <> 'v0') OR (n2 < 200 AND c3 IN ('v1', 'v2')) OR n3 * n4 > 600000),
    'yes', 'no') AS y
FROM (
  SELECT {", ".join(f"cityHash64(number, {at}) % 100000 / 100 AS n{at}" for at in range(10))},
    {", ".join(LABELS)},
    cityHash64(number, 999) % 100 < 8 AS flipped
  FROM numbers(50000000)
)"""
"""The table of the speed benchmark, in ClickHouse's SQL."""


def row(name: str, address: str, folder: str, fetch_seconds: float) -> list[str]:
    mined = run(tree_command(address, "--store", Path(folder, "models.duckdb")))
    said = " ".join(json.loads(mined.output)["notes"])
    scans, rows = re.findall(r"ran (\d+) scans in all, which returned ([\d,]+)", said)[0]
    return [name, scans, rows, f"{mined.megabytes:.0f}", f"{mined.seconds:.1f}", f"{fetch_seconds:.1f}"]


def serve_clickhouse(folder: str, ready: multiprocessing.Queue) -> None:
    """Fill the table, time reading it as Arrow batches with no network between, and serve it."""
    from chdb import dbapi, session

    with session.Session(f"{folder}/data") as direct:
        direct.query(MIXED)
        started = time.perf_counter()
        for _ in direct.send_query("SELECT * FROM mixed", "Arrow"):
            pass
        fetch_seconds = time.perf_counter() - started
    with servers.clickhouse(dbapi.connect(f"{folder}/data")) as server:
        ready.put((server.server_port, fetch_seconds))
        time.sleep(3600)


def clickhouse() -> list[str]:
    with TemporaryDirectory() as folder:
        ready = multiprocessing.Queue()
        server = multiprocessing.Process(target=serve_clickhouse, args=(folder, ready), daemon=True)
        server.start()
        port, fetch_seconds = ready.get()
        cells = row("50M rows in ClickHouse", f"clickhouse://127.0.0.1:{port}/default", folder, fetch_seconds)
        server.kill()
    return cells


def view() -> list[str]:
    with servers.postgresql() as server, TemporaryDirectory() as folder:
        url = f"postgresql://postgres@/postgres?host={server}"
        loader = multiprocessing.Process(target=load, args=(url, 5_000_000, Path(folder)))
        loader.start()
        loader.join()
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("ALTER TABLE mixed RENAME TO base; CREATE VIEW mixed AS SELECT * FROM base")
            started = time.perf_counter()
            with connection.cursor().copy("COPY (SELECT * FROM mixed) TO STDOUT (FORMAT csv)") as rows:
                for _ in rows:
                    pass
        return row("a view of 5M rows in PostgreSQL", url, folder, time.perf_counter() - started)


def scores() -> None:
    with TemporaryDirectory() as folder, servers.postgresql() as server:
        source = mixed_table(Path(folder, "mixed.duckdb"), 400_000)
        stores = {"DuckDB": f"{folder}/store.duckdb", "SQLite": f"{folder}/store.sqlite"}
        stores["PostgreSQL"] = f"postgresql://postgres@/postgres?host={server}"
        cells = []
        for name, store in stores.items():
            run(tree_command(source, "--store", store, "--name", "m"))
            stored = run([*SQLMINE, "predict", source, "m", "--store", store, "--into", "scores", "--quiet"])
            cells.append([name, f"{stored.seconds:.1f}"])
    print_table(["400,000 scores into", "seconds"], cells)


if __name__ == "__main__":
    parts = sys.argv[1:] or ["clickhouse", "view", "scores"]
    print_table(HEADER, [measure() for measure in (clickhouse, view) if measure.__name__ in parts])
    if "scores" in parts:
        scores()
