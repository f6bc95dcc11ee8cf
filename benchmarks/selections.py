"""The columns that each method keeps, and a tree's accuracy on rows that the selection did not see."""

import sys
from concurrent.futures import ProcessPoolExecutor
from statistics import fmean

import pandas as pd

import sqlmine
from benchmarks.harness import SHARED, print_table

TABLES = [
    "ecoli",
    "glass",
    "wine",
    "wpbc",
    "wdbc",
    "ionosphere",
    "libras",
    "heart_statlog",
    "horse_colic",
    "credit_approval",
    "german_credit",
    "page_blocks",
    "magic04",
]
UNTUNED = ["diabetes", "heart_cleveland", "lymphography", "solar_flare_2", "zoo", "mushroom"]
METHODS = ["g3", "rough", "fuzzy-dependency", "fuzzy-distance"]
FOLDS = 5


def measure(name: str) -> list[tuple[float, float]]:
    """The columns and accuracy with all columns, and then with each method. All share the same folds."""
    frame = pd.read_csv(SHARED / "data" / "uci" / f"{name}.csv")
    frame["fold"] = frame.groupby("class").cumcount() % FOLDS
    given = {"target": "class", "fold_column": "fold"}
    with sqlmine.connect(frame) as db:
        whole = db.tree(**given)
        found = [(int(whole.columns["used"].sum()), whole.validation.accuracy)]
        for method in METHODS:
            selection = db.select("data", method=method, exclude="fold", **given)
            tested = selection if selection.validation else db.tree("data", using=selection.name, **given)
            found.append((len(selection.selected), tested.validation.accuracy))
    return found


def main(tables: list[str]) -> None:
    with ProcessPoolExecutor() as pool:
        found = dict(zip(tables, pool.map(measure, tables), strict=True))
    rows = [
        [name, *(f"{columns}: {accuracy:.1%}" for columns, accuracy in own)] for name, own in found.items()
    ]
    shares = zip(
        *([(columns / own[0][0], accuracy) for columns, accuracy in own] for own in found.values()),
        strict=True,
    )
    means = ("{:.0%}: {:.1%}".format(*map(fmean, zip(*method, strict=True))) for method in shares)
    print_table(["columns: accuracy", "all columns", *METHODS], [*rows, ["mean", *means]])


if __name__ == "__main__":
    for names in [sys.argv[1:]] if sys.argv[1:] else [TABLES, UNTUNED]:
        main(names)
