"""Loading a clean CSV file of 1 GB, against DuckDB's own read_csv. Both may use 1 GB of memory."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import SQLMINE, best_of, execute, mixed_table, print_table

ROWS = 9_700_000
TABLES = {
    "10 measurements, 11 categories": "FROM mixed",
    "ids, counts, amounts, dates and text": (
        "SELECT rowid AS id, CAST(n0 AS INT) AS items, nullif(CAST(n1 AS INT), 5) AS stock, n2, n3,"
        " n4 / 7 AS rate, DATE '2020-01-01' + CAST(n5 AS INT) AS day,"
        " TIMESTAMP '2020-01-01' + to_seconds(rowid) AS seen,"
        " 'user ' || hash(rowid) % 10000000 AS name, c8, c9, y FROM mixed"
    ),
}
PEER = (
    "import duckdb, sys;"
    " duckdb.connect(config={'memory_limit': '1GB', 'temp_directory': sys.argv[1] + '.tmp'})"
    ".execute('CREATE TABLE t AS FROM read_csv(?)', sys.argv[1:])"
)


def main() -> None:
    lines = []
    with TemporaryDirectory() as folder:
        database, path = mixed_table(Path(folder, "mixed.duckdb"), ROWS), Path(folder, "large.csv")
        for name, query in TABLES.items():
            execute(database, f"COPY ({query}) TO '{path}'")
            peer = best_of(2, [sys.executable, "-c", PEER, path])
            store = Path(folder, "models.duckdb")
            ours = best_of(
                2, [*SQLMINE, "tables", path, "--store", store, "--memory-limit", "1GB", "--quiet"]
            )
            figures = (f"{ours.seconds:.1f} / {peer.seconds:.1f}", f"{ours.seconds / peer.seconds:.2f}")
            size = f"{path.stat().st_size / 1e9:.2f}"
            lines.append([name, size, *figures, f"{ours.megabytes:.0f} / {peer.megabytes:.0f}"])
    print_table(["columns", "GB", "seconds, ours / DuckDB's", "times as long", "peak MB"], lines)


if __name__ == "__main__":
    main()
