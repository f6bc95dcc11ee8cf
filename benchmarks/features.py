"""Derived columns: RelBench's Formula 1 tasks, noise among hundreds of candidates, and planted formulas.

python -m benchmarks.features [f1] [noise] [formulas]
"""

import io
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import sqlmine
from benchmarks.events import stored
from benchmarks.harness import SHARED, SQLMINE, print_table, run
from benchmarks.known import within_rows
from benchmarks.truth import is_fooled

CASES = SHARED / "data/cases"
SEEDS = range(1000, 1100)
SHAPES = {
    "300 accounts, a row each": (300, 1, 0.0),
    "3,000 accounts, a row each": (3000, 1, 0.0),
    "200 accounts, 10 rows each": (200, 10, 0.0),
    "the same, and each has a rate of its own": (200, 10, 1.5),
}
"""The accounts, the labels of each, and the deviation of an account's log odds."""


def f1_folder(folder: str) -> Path:
    """A folder with the tables of Formula 1, and those of the labels beside them."""
    for part in ("f1", "f1_labels"):
        shutil.copytree(CASES / part, Path(folder, "f1"), dirs_exist_ok=True)
    return Path(folder, "f1")


def f1() -> None:
    cells = []
    with TemporaryDirectory() as folder:
        data, store = f1_folder(folder), ["--store", Path(folder, "models.duckdb")]
        for task in ("dnf", "top3"):
            options = ["--target", task, "--join", "--time", "cutoff", "--name", task, "--quiet"]
            learning = run([*SQLMINE, "scorecard", data, f"{task}_learn", *options, *store])
            scoring = run([*SQLMINE, "predict", data, task, f"{task}_test", "--positive", "true", *store])
            scored = pd.read_csv(io.StringIO(scoring.output))
            with sqlmine.connect(data, store=store[1]) as db:
                blocks = db.model(task).model.structure.blocks
            area = roc_auc_score(scored[task], scored["probability"])
            lines = sum(len(block.lines) for block in blocks)
            cells.append([task, f"{area:.3f}", str(lines), f"{learning.seconds:.1f}"])
    print_table(["task", "AUC on the test file", "lines", "seconds"], cells)


def unrelated(accounts: int, labels_each: int, spread: float, seed: int) -> dict[str, pd.DataFrame]:
    """Labels, and two tables of their accounts' events that have nothing to do with them."""
    draw = np.random.default_rng(seed)

    def days(count: int, first: int) -> pd.DatetimeIndex:
        return pd.Timestamp("2022-01-01") + pd.to_timedelta(draw.integers(first, 1000, count), "D")

    def events() -> pd.DataFrame:
        account = draw.integers(0, accounts, 30 * accounts)
        columns = {"account_id": account, "booked": days(len(account), 0)}
        for name in "abcdefgh":
            columns[name] = draw.normal(size=accounts)[account] + draw.normal(size=len(account))
        return pd.DataFrame(columns | {name: draw.choice(list("uvwxyz"), len(account)) for name in "kl"})

    account = np.arange(accounts).repeat(labels_each)
    chance = 1 / (1 + np.exp(1 - spread * draw.normal(size=accounts)[account]))
    labels = {
        "account_id": account,
        "cutoff": days(len(account), 300),
        "y": draw.random(len(account)) < chance,
    }
    return {
        "accounts": pd.DataFrame({"account_id": range(accounts)}),
        "labels": pd.DataFrame(labels),
        "entries": events(),
        "visits": events(),
    }


def on_noise(shape: tuple[int, int, float], seed: int) -> tuple[bool, int, int]:
    """Whether the verdict is positive, and how many features were tried and passed."""
    with stored(unrelated(*shape, seed)) as connection, sqlmine.connect(connection) as db:
        result = db.tree("labels", target="y", join=True, time="cutoff")
    words = next(note for note in result.model.notes if "further features" in note).split()
    passed = 0 if words[-3] == "none" else int(words[-3])
    return is_fooled(result.validation), int(words[0]), passed


def noise() -> None:
    cells = []
    with ProcessPoolExecutor() as pool:
        for name, shape in SHAPES.items():
            fooled, tried, passed = zip(*pool.map(partial(on_noise, shape), SEEDS), strict=True)
            cells.append([name, f"{fmean(tried):.0f}", str(np.count_nonzero(passed)), str(sum(fooled))])
    print_table(["labels", "features tried", "draws in which any passed", "positive verdicts"], cells)


def is_found(cause: str, seed: int) -> bool:
    with stored({"t": within_rows.offers(cause, seed)}) as connection, sqlmine.connect(connection) as db:
        return list(db.tree("t", target="y").model.importances)[:1] == [cause]


def formulas() -> None:
    seeds = SEEDS[:20]
    with ProcessPoolExecutor() as pool:
        found = {cause: sum(pool.map(partial(is_found, cause), seeds)) for cause in within_rows.CAUSES}
    print_table(["cause", "found"], [[f"`{cause}`", f"{n} of {len(seeds)}"] for cause, n in found.items()])


if __name__ == "__main__":
    for part in sys.argv[1:] or ["f1", "noise", "formulas"]:
        {"f1": f1, "noise": noise, "formulas": formulas}[part]()
