"""How time and memory grow with columns, classes and joins under default options, and what starting costs."""

import csv
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

import sqlmine
from benchmarks.harness import SHARED, SQLMINE, execute, medians, mixed_table, print_table
from benchmarks.speed import tree_command

SAKILA = SHARED / "data" / "sakila.sqlite"
SAKILA_TARGET = "amount > 5"


def shaped(folder: Path, rows: int, columns: int, classes: int) -> list[object]:
    """The command for a tree on numbers, of which two give the class."""
    path = folder / f"{rows}_{columns}_{classes}.duckdb"
    numbers = ", ".join(
        f"(hash(r * 1009 + {at}) >> 20) % 1000003 / 1000003 AS n{at}" for at in range(columns)
    )
    label = f"'k' || floor((n0 + n1) / 2 * {classes})"
    execute(path, f"CREATE TABLE mixed AS SELECT {numbers}, {label} AS y FROM range({rows}) AS q(r)")
    return tree_command(path, "--name", "m", "--replace")


def weighted_scorecard(folder: Path, rows: int) -> list[object]:
    """The command for a scorecard that must search all rows, since they have weights."""
    path = mixed_table(folder / f"weighted_{rows}.duckdb", rows)
    execute(path, "CREATE TABLE t AS SELECT *, 1 + rowid % 7 / 3 AS w FROM mixed; DROP TABLE mixed")
    return [*SQLMINE, "scorecard", path, "t", "--target", "y", "--weight", "w", "--quiet"]


def already_joined(folder: Path) -> Path:
    """A DuckDB file with the rows that `payment --join` gives in Sakila."""
    with sqlmine.connect(SAKILA, store=duckdb.connect()) as db:
        query = db.profile("payment", join=True).model.source_sql
    with closing(sqlite3.connect(f"{SAKILA.as_uri()}?mode=ro", uri=True)) as source:
        rows = source.execute(query)
        with (folder / "joined.csv").open("w", newline="") as file:
            csv.writer(file).writerows([[name for name, *_ in rows.description], *rows])
    execute(folder / "joined.duckdb", f"CREATE TABLE payment AS FROM '{folder}/joined.csv'")
    return folder / "joined.duckdb"


def main() -> None:
    lines = []

    def compare(commands: dict[str, list[object]]) -> None:
        """Each against the first."""
        (base_name, base), *others = zip(commands, medians(list(commands.values())), strict=True)
        for name, one in others:
            figures = (f"{one.seconds:.2f} / {base.seconds:.2f}", f"{one.seconds / base.seconds:.1f}")
            lines.append([name, base_name, *figures, f"{one.megabytes:.0f} / {base.megabytes:.0f}"])

    with TemporaryDirectory() as name:
        folder = Path(name)
        store = ["--store", folder / "models.duckdb", "--quiet"]
        weather = [*SQLMINE, "tree", SHARED / "data/examples/weather.csv", "--target", "play", *store]
        importing = [sys.executable, "-c", "import duckdb"]
        compare(
            {
                "`import duckdb`": importing,
                "`sqlmine --help`": [*SQLMINE, "--help"],
                "a tree on weather.csv": weather,
            }
        )
        compare({f"{count} columns, 200,000 rows": shaped(folder, 200_000, count, 2) for count in (20, 200)})
        compare(
            {
                f"{count:,} classes, 10,000 rows": shaped(folder, 10_000, 20, count)
                for count in (10, 100, 1000)
            }
        )
        compare(
            {
                f"`scorecard --weight`, {rows:,} rows": weighted_scorecard(folder, rows)
                for rows in (150_000, 1_500_000)
            }
        )
        payments = ["payment", "--target", SAKILA_TARGET, *store]
        compare(
            {
                "the joined rows in DuckDB": [*SQLMINE, "tree", already_joined(folder), *payments],
                "Sakila's `payment --join` in SQLite": [*SQLMINE, "tree", SAKILA, *payments, "--join"],
            }
        )
    print_table(["work", "against", "seconds", "times as long", "peak MB"], lines)


if __name__ == "__main__":
    main()
