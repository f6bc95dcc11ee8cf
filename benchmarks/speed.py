"""A tree on the 2M-row table, as whole processes: sqlmine against fetching the table for a peer."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import SQLMINE, best_of, mixed_table, print_table, run
from benchmarks.peers import LEAVES

ROWS = 2_000_000


def tree_command(database: Path | str, *options: object) -> list[object]:
    return [*SQLMINE, "tree", database, "mixed", "--target", "y", "--folds", 0, "--json", "--quiet", *options]


def training_error(output: str) -> float:
    model = json.loads(output)
    return 1 - sum(rule["support"] * rule["confidence"] for rule in model["rules"]) / model["rows"]


def main() -> None:
    with TemporaryDirectory() as folder:
        database = mixed_table(Path(folder) / "mixed.duckdb", ROWS)
        ours = best_of(3, tree_command(database, "--max-leaves", LEAVES))
        usual = run([*SQLMINE, "tree", database, "mixed", "--target", "y", "--json", "--quiet"])
        peer = [sys.executable, "-m", "benchmarks.peers"]
        runs = {
            "sqlmine, default options": (usual, training_error(usual.output)),
            f"sqlmine, `--folds 0 --max-leaves {LEAVES}`": (ours, training_error(ours.output)),
            "fetch, then LightGBM": (found := best_of(3, [*peer, "lightgbm", database]), float(found.output)),
            "fetch, then scikit-learn": (
                found := run([*peer, "scikit-learn", database]),
                float(found.output),
            ),
        }
    print_table(
        [f"{ROWS:,} rows", "seconds", "times LightGBM's", "peak MB", "training error"],
        [
            (
                name,
                f"{one.seconds:.1f}",
                f"{one.seconds / runs['fetch, then LightGBM'][0].seconds:.1f}",
                f"{one.megabytes:.0f}",
                f"{error:.2%}",
            )
            for name, (one, error) in runs.items()
        ],
    )


if __name__ == "__main__":
    main()
