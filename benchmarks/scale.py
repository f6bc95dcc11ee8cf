"""How time and memory grow with rows, columns, classes and folds, and what starting up costs."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import SHARED, SQLMINE, best_of, execute, mixed_table, print_table, run
from benchmarks.peers import LEAVES
from benchmarks.speed import tree_command

ROWS = 200_000
DEPTH = 6


def shaped(path: Path, columns: int, classes: int) -> list[object]:
    """The command for a tree of a fixed depth, on numbers of which two give the class."""
    numbers = ", ".join(f"hash(r, {at}) % 1000003 / 1000003 AS n{at}" for at in range(columns))
    label = f"'k' || floor((n0 + n1) / 2 * {classes})"
    execute(
        path, f"CREATE OR REPLACE TABLE mixed AS SELECT {numbers}, {label} AS y FROM range({ROWS}) AS q(r)"
    )
    return tree_command(path, "--max-depth", DEPTH)


def main() -> None:
    lines = []

    def compare(name, larger, base_name, base):
        figures = (f"{larger.seconds:.2f} / {base.seconds:.2f}", f"{larger.seconds / base.seconds:.1f}")
        lines.append([name, base_name, *figures, f"{larger.megabytes:.0f} / {base.megabytes:.0f}"])

    with TemporaryDirectory() as name:
        folder = Path(name)
        store = ["--store", folder / "models.duckdb", "--quiet"]
        importing = best_of(7, [sys.executable, "-c", "import duckdb"])
        compare("`sqlmine --help`", best_of(7, [*SQLMINE, "--help"]), "`import duckdb`", importing)
        weather = [*SQLMINE, "tree", SHARED / "data/examples/weather.csv", "--target", "play", *store]
        compare("a tree on weather.csv", best_of(7, weather), "`import duckdb`", importing)

        execute(folder / "adult.duckdb", f"CREATE TABLE adult AS FROM '{SHARED}/data/uci/adult_train.csv'")
        adult = [*SQLMINE, "tree", folder / "adult.duckdb", "--target", "class", "--quiet", "--folds"]
        compare("10 folds on adult_train", best_of(2, [*adult, 10]), "one tree", best_of(2, [*adult, 0]))

        base = run(shaped(folder / "shaped.duckdb", 20, 2))
        compare("200 columns", run(shaped(folder / "shaped.duckdb", 200, 2)), "20 columns", base)
        compare("100 classes", run(shaped(folder / "shaped.duckdb", 20, 100)), "2 classes", base)

        limited = ["--max-leaves", LEAVES]
        base = best_of(2, tree_command(mixed_table(folder / "2m.duckdb", 2_000_000), *limited))
        large = mixed_table(folder / "20m.duckdb", 20_000_000)
        compare("20M rows", run(tree_command(large, *limited)), "2M rows", base)
        compare(
            "20M rows, `--memory-limit 1GB`",
            run(tree_command(large, *limited, "--memory-limit", "1GB")),
            "2M rows",
            base,
        )
    print_table(["work", "against", "seconds", "times as long", "peak MB"], lines)


if __name__ == "__main__":
    main()
