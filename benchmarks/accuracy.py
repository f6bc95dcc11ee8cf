"""Accuracy, ranking and size beside C5.0 and CART on the same folds.

python -m benchmarks.accuracy [unseen] [business] [uci] [risk] [rehearsal] [trees]

The first four are the default. `business` and `uci` need R: see the Makefile. `trees` is `uci` with C5.0's
recorded figures, and `rehearsal` is the test of `unseen` on like tables, which may be tuned on.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import pandas as pd

import sqlmine
from benchmarks import tables
from benchmarks.comparison import Measured, print_comparison
from benchmarks.harness import SHARED, run

UCI = SHARED / "data" / "uci"
HERE = Path(__file__).parent


def folded(path: Path, folds: int) -> pd.DataFrame:
    """In file order, the k-th row of each class is in fold k mod `folds`."""
    frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
    return frame.assign(fold=frame.groupby("class").cumcount() % folds)


def learned(path: Path, folds: int, verb: str = "tree"):
    """The model of all the rows, which sqlmine has tested on the given folds."""
    with sqlmine.connect(folded(path, folds)) as db:
        return getattr(db, verb)(target="class", fold_column="fold").model


def own_accuracy(path: Path, verb: str) -> Measured:
    model = learned(path, 10, verb)
    return Measured(model.validation.accuracy, model.structure.terms)


def own_auc(path: Path) -> Measured:
    model = learned(path, 5)
    return Measured(model.validation.auc.value, model.structure.terms)


def outer_auc(path: Path, verb: str) -> Measured:
    """Learn without each fold in turn, with default options, and score that fold through `predict`."""
    from sklearn.metrics import roc_auc_score

    frame = folded(path, 5)
    folds, positive, trials = frame.pop("fold"), frame["class"].max(), []
    for held in (folds == fold for fold in range(5)):
        with sqlmine.connect(frame[~held].reset_index(drop=True)) as db:
            result = getattr(db, verb)(target="class")
            scored = result.predict(
                frame[held].drop(columns="class"), positive=str(positive), allow_drift=True
            )
        area = roc_auc_score(frame["class"][held] == positive, scored["probability"])
        trials.append((area, result.model.structure.terms, result.validation.auc.value))
    return Measured(*map(fmean, zip(*trials, strict=True)))


def peer_accuracy(path: Path, peer: str) -> Measured:
    with TemporaryDirectory() as folder:
        folded(path, 10).to_csv(rows := Path(folder) / "rows.csv", index=False)
        return Measured(*map(float, run(["Rscript", HERE / "peers.R", rows, peer]).output.split()))


def tuned_cart_auc(path: Path) -> Measured:
    """At least 5 rows a leaf, and its size chosen for AUC by three inner folds."""
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import GridSearchCV
    from sklearn.tree import DecisionTreeClassifier

    frame = folded(path, 5)
    folds, labels, columns = frame.pop("fold"), frame.pop("class"), pd.get_dummies(frame, dtype=float)
    columns, found = columns.fillna(columns.median()), []
    for held in (folds == fold for fold in range(5)):
        tree = DecisionTreeClassifier(min_samples_leaf=5, random_state=0)
        search = GridSearchCV(tree, {"max_leaf_nodes": [2, 4, 8, 16, 32, 64, 128]}, scoring="roc_auc", cv=3)
        tree = search.fit(columns[~held], labels[~held]).best_estimator_
        found.append(
            (roc_auc_score(labels[held], tree.predict_proba(columns[held])[:, 1]), tree.get_n_leaves())
        )
    return Measured(*map(fmean, zip(*found, strict=True)))


def compare(pool, paths: list[Path], learners: dict) -> None:
    print_comparison(paths, {name: list(pool.map(learner, paths)) for name, learner in learners.items()})


def listed(name: str) -> list[Path]:
    return [UCI / f"{table}.csv" for table in pd.read_csv(SHARED / "baselines" / name)["table"]]


TREES = {"sqlmine tree": partial(own_accuracy, verb="tree"), "C5.0 tree": partial(peer_accuracy, peer="c50")}
RULES = {
    "sqlmine rules": partial(own_accuracy, verb="rules"),
    "C5.0 rules": partial(peer_accuracy, peer="rules"),
}
RANKS = {"sqlmine AUC": own_auc, "tuned CART AUC": tuned_cart_auc}


def outer_test(pool, use: tables.Use) -> None:
    learners = {f"sqlmine {verb} AUC": partial(outer_auc, verb=verb) for verb in ("tree", "rules")}
    with tables.files(use, "class") as paths:
        compare(pool, paths, learners | {"tuned CART AUC": tuned_cart_auc})


def business(pool) -> None:
    with tables.files("tuning", "class") as paths:
        compare(pool, paths, TREES | {"pruned CART": partial(peer_accuracy, peer="cart")} | RANKS)


def uci(pool) -> None:
    compare(pool, listed("trees.csv"), TREES | RULES)


def risk(pool) -> None:
    compare(pool, listed("risk.csv"), RANKS)


def trees(pool) -> None:
    paths, recorded = listed("trees.csv"), pd.read_csv(SHARED / "baselines" / "trees.csv")
    learners = {
        "sqlmine tree": list(pool.map(partial(own_accuracy, verb="tree"), paths)),
        "C5.0 tree": list(map(Measured, recorded["c50_accuracy"], recorded["c50_leaves"])),
        "sqlmine rules": list(pool.map(partial(own_accuracy, verb="rules"), paths)),
        "C5.0 rules": list(map(Measured, recorded["c50_rules_accuracy"], recorded["c50_rules"])),
    }
    print_comparison(paths, learners)


if __name__ == "__main__":
    parts = {
        "unseen": partial(outer_test, use="unseen"),
        "business": business,
        "uci": uci,
        "risk": risk,
        "rehearsal": partial(outer_test, use="rehearsal"),
        "trees": trees,
    }
    with ProcessPoolExecutor() as processes:
        for part in sys.argv[1:] or ["unseen", "business", "uci", "risk"]:
            parts[part](processes)
