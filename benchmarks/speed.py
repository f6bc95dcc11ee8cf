"""A tree on large DuckDB tables, as whole processes: sqlmine against fetching the table for LightGBM."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import SQLMINE, execute, medians, mixed_table, print_table, run
from benchmarks.peers import LEAVES

FRESH_ROWS = 1_000_000
PEER = [sys.executable, "-m", "benchmarks.peers"]


def tree_command(database: Path | str, *options: object) -> list[object]:
    return [*SQLMINE, "tree", database, "mixed", "--target", "y", "--json", "--quiet", *options]


def fresh_accuracy(store: Path, output: str, fresh: Path) -> float:
    command = [*SQLMINE, "evaluate", fresh, json.loads(output)["model"], "mixed", "--store", store, "--json"]
    return json.loads(run(command).output)["accuracy"]


def compare(database: Path, fresh: Path, variants: dict[str, list[object]]) -> list[list[object]]:
    store = database.with_name("models.duckdb")
    commands = {name: tree_command(database, "--store", store, *own) for name, own in variants.items()}
    *ours, peer = medians([*commands.values(), [*PEER, database]])
    accuracies = [fresh_accuracy(store, one.output, fresh) for one in ours]
    accuracies.append(float(run([*PEER, database, fresh]).output))
    return [
        [
            name,
            f"{one.seconds:.1f}",
            f"{one.seconds / peer.seconds:.2f}",
            f"{one.megabytes:.0f}",
            f"{right:.2%}",
        ]
        for name, one, right in zip(
            [*commands, "fetch, then LightGBM"], [*ours, peer], accuracies, strict=True
        )
    ]


def main() -> None:
    default = {"sqlmine, default options": []}
    single = {f"`--folds 0 --max-leaves {LEAVES}`": ["--folds", 0, "--max-leaves", LEAVES]}
    with TemporaryDirectory() as name:
        folder, fresh = Path(name), Path(name, "fresh.duckdb")
        # A row follows from its number, so the rows after the 20,000,000th are new to both tables.
        longer = mixed_table(folder / "longer.duckdb", 20_000_000 + FRESH_ROWS)
        execute(fresh, f"ATTACH '{longer}' AS l; CREATE TABLE mixed AS FROM l.mixed OFFSET 20000000")
        for rows, variants in ((2_000_000, default | single), (20_000_000, default)):
            print_table(
                [f"{rows:,} rows", "seconds", "times LightGBM's", "peak MB", "right on fresh rows"],
                compare(mixed_table(folder / f"{rows}.duckdb", rows), fresh, variants),
            )


if __name__ == "__main__":
    main()
