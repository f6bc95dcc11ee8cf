"""The four papers' own comparisons, as docs/papers.md has them. Times are within one process.

python -m benchmarks.papers [lan] [thien] [incremental] [phong] [qu]
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import duckdb
import numpy as np
import pandas as pd

import sqlmine
from benchmarks import words
from benchmarks.harness import SHARED, print_table

FOLDS = 5
TREES = ("c45", "mixc45", "fmixc45", "hac45", "hac45-star")
ORDER_LINES = """
SELECT company_name, contact_title, city, region, country, product_name, 's' || supplier_id AS supplier,
    'c' || category_id AS category, quantity * lines.unit_price > 500 AS class
FROM '{0}/order_details.csv' AS lines JOIN '{0}/orders.csv' USING (order_id)
JOIN '{0}/customers.csv' USING (customer_id) JOIN '{0}/products.csv' USING (product_id)
ORDER BY order_id, product_id
"""
THIEN = (
    "wine",
    "wpbc",
    "wdbc",
    "ionosphere",
    "heart_statlog",
    "horse_colic",
    "credit_approval",
    "german_credit",
)
AS_PUBLISHED = {"target": "class", "published": True, "tolerance": 0}
PHONG = {
    "ecoli": {"tree": (0.842, 0.795), "bayes": (0.854, 0.819)},
    "diabetes": {"tree": (0.738, 0.751), "bayes": (0.763, 0.772)},
    "heart_cleveland": {"tree": (0.785, 0.812), "bayes": (0.828, 0.808)},
    "zoo": {"tree": (0.921, 0.96), "bayes": (0.97, 0.99)},
}
"""The paper's tables 7 and 8: the accuracy with all columns, and with the selected ones."""
QU = {
    "balloons": 2,
    "lenses": 4,
    "mushroom": 4,
    "tic_tac_toe": 8,
    "zoo": 10,
    "solar_flare_2": 9,
    "postoperative": 6,
}


def uci(name: str) -> pd.DataFrame:
    return pd.read_csv(SHARED / f"data/uci/{name}.csv", keep_default_na=False, na_values=[""])


def with_folds(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(fold=frame.groupby("class").cumcount() % FOLDS)


def timed(work, *arguments, **options):
    started = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - started


def with_words(name: str) -> pd.DataFrame:
    frame, _, useful = words.sampled(name)
    draw = np.random.default_rng(0)
    return frame.assign(
        **{one: words.in_words(frame[one].to_numpy(), "quantile bands", 0.3, draw)[0] for one in useful}
    )


def lan() -> None:
    tables = {"northwind": with_folds(duckdb.sql(ORDER_LINES.format(SHARED / "data/northwind")).df())}
    tables |= {name: with_words(name) for name in words.TABLES}
    cells = []
    for name, frame in tables.items():
        runs = [timed(words.validated, frame, algorithm=one, selection="none") for one in TREES]
        cells.append(
            [name, *(f"{one.validation.accuracy:.1%}, {len(one.nodes)}, {took:.1f}" for one, took in runs)]
        )
    print_table(["accuracy, nodes, seconds", "C4.5", "MixC4.5", "FMixC4.5", "HAC4.5", "HAC4.5*"], cells)


def reducts(name: str) -> list[float]:
    """The columns and the accuracy: of all, and of each measure's filter and filter-wrapper."""
    with sqlmine.connect(with_folds(uci(name))) as db:
        given = {"fold_column": "fold", "algorithm": "c45"}
        whole = db.tree("data", target="class", **given)
        found = [whole.columns["used"].sum(), whole.validation.accuracy]
        for method, wrapper in product(("fuzzy-dependency", "fuzzy-distance"), ("none", "tree")):
            chosen = db.select(
                "data", method=method, wrapper=wrapper, exclude="fold", **given, **AS_PUBLISHED
            )
            tested = (
                chosen if chosen.validation else db.tree("data", target="class", using=chosen.name, **given)
            )
            found += [len(chosen.selected), tested.validation.accuracy]
    return found


def thien() -> None:
    with ProcessPoolExecutor() as pool:
        found = dict(zip(THIEN, np.array(list(pool.map(reducts, THIEN))), strict=True))
    found["mean"] = np.mean(list(found.values()), axis=0)
    cells = (
        [name, *(f"{size:.3g}: {right:.1%}" for size, right in own.reshape(-1, 2))]
        for name, own in found.items()
    )
    print_table(["columns: accuracy", "all", "F_FRSAR", "FW_FRSAR", "F_FDAR", "FW_FDAR"], cells)


def growing(name: str) -> list[str]:
    """From half of the rows, the others are added in five steps."""
    connection, seconds = duckdb.connect(), np.zeros(2)
    tenths = uci(name).sample(frac=1, random_state=0).assign(tenth=lambda rows: np.arange(len(rows)) % 10)
    connection.from_df(tenths).create("every")
    connection.execute("CREATE TABLE t AS SELECT * EXCLUDE (tenth) FROM every WHERE tenth < 5")
    given = {"method": "fuzzy-distance", "algorithm": "c45", "exact": True, **AS_PUBLISHED}
    with sqlmine.connect(connection) as db:
        db.select("t", track=True, name="tracked", **given)
        for tenth in range(5, 10):
            connection.execute(f"INSERT INTO t SELECT * EXCLUDE (tenth) FROM every WHERE tenth = {tenth}")
            results, took = zip(timed(db.refresh, "tracked"), timed(db.select, "t", **given), strict=True)
            seconds += took
        trees = [db.tree("t", target="class", algorithm="c45", include=one.selected) for one in results]
    figures = zip(results, trees, seconds, strict=True)
    cells = [
        f"{len(one.selected)}, {tree.validation.accuracy:.1%}, {took:.1f}" for one, tree, took in figures
    ]
    return [name, *cells, f"{seconds[1] / seconds[0]:.1f}"]


def incremental() -> None:
    header = ["columns, accuracy, seconds", "IFW_FDAR_AdObj", "FW_FDAR anew", "times as fast"]
    print_table(header, list(map(growing, ("wine", "wdbc", "german_credit", "page_blocks"))))


def phong() -> None:
    cells = []
    for name, wrapper in product(PHONG, ("tree", "bayes")):
        with sqlmine.connect(uci(name)) as db:
            own, default = (
                db.select("data", target="class", method="g3", wrapper=wrapper, **options)
                for options in ({"published": True, "algorithm": "c45"}, {})
            )
        tried = [step.accuracy for step in own.model.steps if step.accuracy is not None]
        gains = ("{:.1%} → {:.1%}".format(*pair) for pair in (PHONG[name][wrapper], (tried[-1], max(tried))))
        unseen = (f"{len(one.selected)}: {one.validation.accuracy:.1%}" for one in (own, default))
        cells.append([name, wrapper, *gains, *unseen])
    print_table(["table", "classifier", "the paper", "ours", "columns: unseen", "by default"], cells)


def qu() -> None:
    cells = []
    for name, size in QU.items():
        with sqlmine.connect(uci(name)) as db:
            found = (
                db.select("data", target="class", method="rough", minimal=flag) for flag in (False, True)
            )
            cells.append([name, size, *(len(one.selected) for one in found)])
    print_table(["columns in the reduct", "the paper", "by ξ", "`--minimal`"], cells)


if __name__ == "__main__":
    parts = {one.__name__: one for one in (lan, thien, incremental, phong, qu)}
    for part in sys.argv[1:] or parts:
        parts[part]()
