"""Accuracy and size on the 22 tables, beside C5.0 on the same folds. It needs R with the package C50.

python -m benchmarks.accuracy [tree] [rules] [none]
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import fmean, geometric_mean
from tempfile import TemporaryDirectory

import pandas as pd

import sqlmine
from benchmarks.harness import SHARED, print_table, run

PEERS = pd.read_csv(SHARED / "baselines" / "trees.csv", index_col="table")
VARIANTS = {"tree": ("tree", {}), "rules": ("rules", {}), "none": ("tree", {"selection": "none"})}


def folded(name: str) -> pd.DataFrame:
    """In file order, the k-th row of each class is in fold k mod 10."""
    frame = pd.read_csv(SHARED / "data" / "uci" / f"{name}.csv", keep_default_na=False, na_values=[""])
    return frame.assign(fold=frame.groupby("class").cumcount() % 10)


def measure(name: str, variant: str) -> tuple[float, float]:
    verb, options = VARIANTS[variant]
    with sqlmine.connect(folded(name)) as db:
        validation = getattr(db, verb)(target="class", fold_column="fold", **options).validation
    return validation.accuracy, validation.mean_leaves


def measure_c50(name: str) -> list[tuple[float, ...]]:
    with TemporaryDirectory() as folder:
        folded(name).to_csv(path := Path(folder) / "rows.csv", index=False)
        output = run(["Rscript", Path(__file__).with_name("c50.R"), path]).output
    return [tuple(map(float, line.split())) for line in output.splitlines()]


def print_comparison(columns: dict[str, list[tuple[float, float]]]) -> None:
    """Each column has an accuracy and a size for each table."""
    means = {
        name: (fmean(one for one, _ in own), geometric_mean(max(size, 1) for _, size in own))
        for name, own in columns.items()
    }
    rows = zip([*PEERS.index, "mean"], *([*own, means[name]] for name, own in columns.items()), strict=True)
    print_table(
        ["table", *columns],
        [[name, *(f"{one:.2%} ({size:.1f})" for one, size in cells)] for name, *cells in rows],
    )


def main(variants: list[str]) -> None:
    with ProcessPoolExecutor() as pool:
        columns = {
            f"sqlmine {variant}": list(pool.map(measure, PEERS.index, [variant] * len(PEERS)))
            for variant in variants
        }
        c50 = list(pool.map(measure_c50, PEERS.index))
    columns |= {"C5.0 tree": [tree for tree, _ in c50], "C5.0 rules": [rules for _, rules in c50]}
    print_comparison(columns)


if __name__ == "__main__":
    main(sys.argv[1:] or list(VARIANTS))
