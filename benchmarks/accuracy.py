"""Accuracy, ranking and size beside C5.0 and CART on the same folds. It needs R: see the Makefile.

python -m benchmarks.accuracy [business] [uci] [risk]
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import fmean, geometric_mean
from tempfile import TemporaryDirectory

import pandas as pd

import sqlmine
from benchmarks.harness import SHARED, print_table, run

UCI = SHARED / "data" / "uci"
HERE = Path(__file__).parent


def folded(path: Path, folds: int) -> pd.DataFrame:
    """In file order, the k-th row of each class is in fold k mod `folds`."""
    frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
    return frame.assign(fold=frame.groupby("class").cumcount() % folds)


def validated(path: Path, folds: int, verb: str = "tree"):
    with sqlmine.connect(folded(path, folds)) as db:
        return getattr(db, verb)(target="class", fold_column="fold").validation


def own_accuracy(path: Path, verb: str) -> tuple[float, float]:
    validation = validated(path, 10, verb)
    return validation.accuracy, validation.mean_leaves


def own_auc(path: Path) -> tuple[float, float]:
    validation = validated(path, 5)
    return validation.auc.value, validation.mean_leaves


def peer_accuracy(path: Path, peer: str) -> tuple[float, ...]:
    with TemporaryDirectory() as folder:
        folded(path, 10).to_csv(rows := Path(folder) / "rows.csv", index=False)
        return tuple(map(float, run(["Rscript", HERE / "peers.R", rows, peer]).output.split()))


def tuned_cart_auc(path: Path) -> tuple[float, float]:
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
    return fmean(area for area, _ in found), fmean(size for _, size in found)


def compare(pool, paths: list[Path], measures: dict) -> None:
    """Each measure gives a score and a size for a table."""
    columns = {name: list(pool.map(measure, paths)) for name, measure in measures.items()}
    for own in columns.values():
        own.append((fmean(one for one, _ in own), geometric_mean(max(size, 1) for _, size in own)))
    styles = [".3f" if "AUC" in name else ".2%" for name in columns]
    rows = zip([*(path.stem for path in paths), "mean"], *columns.values(), strict=True)
    print_table(
        ["table", *columns],
        [
            [name, *(f"{one:{style}} ({size:.1f})" for (one, size), style in zip(cells, styles, strict=True))]
            for name, *cells in rows
        ],
    )


def listed(name: str) -> list[Path]:
    return [UCI / f"{table}.csv" for table in pd.read_csv(SHARED / "baselines" / name)["table"]]


def main(parts: list[str]) -> None:
    trees = {
        "sqlmine tree": partial(own_accuracy, verb="tree"),
        "C5.0 tree": partial(peer_accuracy, peer="c50"),
    }
    rules = {
        "sqlmine rules": partial(own_accuracy, verb="rules"),
        "C5.0 rules": partial(peer_accuracy, peer="rules"),
    }
    ranks = {"sqlmine AUC": own_auc, "tuned CART AUC": tuned_cart_auc}
    with ProcessPoolExecutor() as pool, TemporaryDirectory() as folder:
        if "business" in parts:
            run(["Rscript", HERE / "business.R", folder])
            paths = sorted(Path(folder).iterdir(), key=lambda path: path.name.lower())
            compare(pool, paths, trees | {"pruned CART": partial(peer_accuracy, peer="cart")} | ranks)
        if "uci" in parts:
            compare(pool, listed("trees.csv"), trees | rules)
        if "risk" in parts:
            compare(pool, listed("risk.csv"), ranks)


if __name__ == "__main__":
    main(sys.argv[1:] or ["business", "uci", "risk"])
