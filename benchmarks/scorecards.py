"""Scorecards beside LightGBM, an explainable boosting machine and optbinning; calibration; noise; and speed.

python -m benchmarks.scorecards [unseen] [tuning] [calibration] [noise] [speed]
"""

import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pandas as pd

import sqlmine
from benchmarks import accuracy, amounts, tables
from benchmarks.harness import SQLMINE, medians, mixed_table, print_table, run
from benchmarks.known import later, noise
from benchmarks.known.draws import learned

FOLDS, SEEDS = 5, range(1000, 1005)
OPTBINNING = Path(sys.prefix, "optbinning/bin/python")


def folded(path: Path) -> tuple[pd.DataFrame, str]:
    is_amount = "amount" in pd.read_csv(path, nrows=0) and "class" not in pd.read_csv(path, nrows=0)
    return (amounts.folded(path), "amount") if is_amount else (accuracy.folded(path, FOLDS), "class")


def own_score(path: Path) -> tuple[float, float, int]:
    """The score and the mean lines of the folds, and the stored card's lines on two columns."""
    frame, target = folded(path)
    with sqlmine.connect(frame) as db:
        result = db.scorecard(target=target, fold_column="fold", numeric=[target] * (target == "amount"))
    validation = result.validation
    pairs = sum(len(line.columns) > 1 for line in result.model.structure.lines)
    return validation.r2 if target == "amount" else validation.auc.value, validation.mean_leaves, pairs


def peer(name: str, *, is_amount: bool):
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
    from lightgbm import LGBMClassifier, LGBMRegressor

    if name == "LightGBM":
        return (LGBMRegressor if is_amount else LGBMClassifier)(verbose=-1, n_jobs=1)
    # With its default bags and rate it takes hours here.
    boosting = ExplainableBoostingRegressor if is_amount else ExplainableBoostingClassifier
    return boosting(
        outer_bags=2, interactions=5, max_bins=64, learning_rate=0.05, smoothing_rounds=50, n_jobs=1
    )


def peer_score(name: str, path: Path) -> float:
    """On one-hot categories, with medians for NULLs."""
    from sklearn.metrics import r2_score, roc_auc_score

    warnings.simplefilter("ignore")
    frame, target = folded(path)
    folds, actual, columns = frame.pop("fold"), frame.pop(target), pd.get_dummies(frame, dtype=float)
    columns, scores = columns.fillna(columns.median()).to_numpy(), np.zeros(len(frame))
    actual = (actual if target == "amount" else actual == actual.min()).to_numpy(float)
    tests = [(folds == fold).to_numpy() for fold in range(FOLDS)]
    for held in tests:
        model = peer(name, is_amount=target == "amount").fit(columns[~held], actual[~held])
        scores[held] = (
            model.predict(columns[held]) if target == "amount" else model.predict_proba(columns[held])[:, 1]
        )
    return (
        r2_score(actual, scores)
        if target == "amount"
        else fmean(roc_auc_score(actual[one], scores[one]) for one in tests)
    )


def optbinning_score(path: Path) -> float:
    frame, _ = folded(path)
    with TemporaryDirectory() as folder:
        frame.to_csv(copy := Path(folder, path.name), index=False)
        return float(run([OPTBINNING, "-m", "benchmarks.scorecard_peers", copy]).output.split()[-1])


def compare(use: tables.Use, pool) -> None:
    for kind in ("class", "amount"):
        scorers = {name: partial(peer_score, name) for name in ("LightGBM", "EBM")}
        if kind == "class":
            scorers["optbinning"] = optbinning_score
        with tables.files(use, kind) as paths:
            own = zip(*pool.map(own_score, paths), strict=True)
            scores = np.array([*own, *(list(pool.map(scorer, paths)) for scorer in scorers.values())]).T
        rows = zip([*(path.stem for path in paths), "mean"], [*scores, scores.mean(axis=0)], strict=True)
        cells = (
            [name, f"{score:.3f}", f"{lines:.1f}", f"{pairs:.1f}", *(f"{peer:.3f}" for peer in peers)]
            for name, (score, lines, pairs, *peers) in rows
        )
        print_table(["table", "scorecard", "lines", "on two columns", *scorers], cells)


def calibration_slope(frame: pd.DataFrame) -> float:
    """Of a logistic regression of fresh rows' classes on their predicted log odds."""
    from sklearn.linear_model import LogisticRegression

    warnings.simplefilter("ignore")
    is_fresh = np.random.default_rng(SEEDS[0]).random(len(frame)) < 0.4
    with sqlmine.connect(frame[~is_fresh].reset_index(drop=True)) as db:
        result = db.scorecard(target="class", folds=0)
        scored = result.predict(frame[is_fresh], allow_drift=True)
    odds = np.log(scored[["probability"]] / (1 - scored[["probability"]]))
    actual = (
        scored["class"].astype(str).str.lower()
        == result.model.objective.names[result.model.scored_label].lower()
    )
    return LogisticRegression(C=1e6).fit(odds, actual).coef_[0, 0]


def calibration(pool) -> None:
    with tables.files("tuning", "class") as paths:
        frames = {path.stem: pd.read_csv(path) for path in (*accuracy.listed("risk.csv"), *paths)}
    large = {name: one for name, one in frames.items() if len(one) > 2000 and one["class"].nunique() == 2}
    print_table(list(large), [[f"{one:.2f}" for one in pool.map(calibration_slope, large.values())]])


def is_fooled(shape, seed: int) -> bool:
    with learned(shape, seed, verb="scorecard") as (_, result, _):
        return result.validation.verdict != "no better than guessing"


def fooled(pool) -> None:
    counts = {
        one.__name__: sum(pool.map(partial(is_fooled, one), SEEDS)) for one in (*noise.SHAPES, *later.NOISE)
    }
    cells = [[name, f"{found} of {len(SEEDS)}"] for name, found in counts.items() if found]
    print_table(
        ["noise", "positive verdicts"],
        [*cells, ["all", f"{sum(counts.values())} of {len(SEEDS) * len(counts)}"]],
    )


def speed(_) -> None:
    with TemporaryDirectory() as folder:
        path = mixed_table(Path(folder, "mixed.duckdb"), 2_000_000)
        own = [*SQLMINE, "scorecard", path, "mixed", "--target", "y", "--json"]
        runs = medians([own, [sys.executable, "-m", "benchmarks.scorecards", "boost", path]])
    cells = (
        [name, f"{one.seconds:.1f}", f"{one.megabytes:.0f}"]
        for name, one in zip(("scorecard", "fetch, then LightGBM"), runs, strict=True)
    )
    print_table(["2,000,000 rows", "seconds", "peak MB"], cells)


def boost(path: str) -> None:
    from lightgbm import LGBMClassifier

    with duckdb.connect(path, read_only=True) as connection:
        rows = connection.table("mixed").to_arrow_table().to_pandas(strings_to_categorical=True)
    LGBMClassifier(verbose=-1).fit(rows.drop(columns="y"), rows["y"])


if __name__ == "__main__":
    if sys.argv[1:2] == ["boost"]:
        boost(sys.argv[2])
    else:
        parts = {
            "unseen": partial(compare, "unseen"),
            "tuning": partial(compare, "tuning"),
            "calibration": calibration,
            "noise": fooled,
            "speed": speed,
        }
        with ProcessPoolExecutor() as processes:
            for part in sys.argv[1:] or parts:
                parts[part](processes)
