"""Trees for amounts: R² and size beside a tuned CART, how often `low` to `high` holds, and noise.

python -m benchmarks.amounts [unseen] [tuned] [business] [ranges] [noise] [rehearsal]

All but the last are the default. `rehearsal` is the test of `unseen` on the tuning tables.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial, wraps
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd

import sqlmine
from benchmarks import tables
from benchmarks.comparison import Measured, print_comparison
from benchmarks.harness import SHARED, print_table
from benchmarks.known import later, noise
from benchmarks.known.draws import TARGET, learned

FOLDS, DRAWS, FIRST_SEED = 5, 20, 1000
SKEWS = {
    "normal": lambda draw, mean: draw.normal(mean, 20),
    "log-normal": lambda draw, mean: mean * draw.lognormal(0, 1, len(mean)),
    "Pareto": lambda draw, mean: mean * (1 + draw.pareto(1.5, len(mean))),
    "mostly zero": lambda draw, mean: mean * draw.exponential(1, len(mean)) * (draw.random(len(mean)) < 0.4),
}


def folded(path: Path) -> pd.DataFrame:
    """Row i is in fold i mod 5."""
    frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
    return frame.assign(fold=np.arange(len(frame)) % FOLDS)


def own_r2(path: Path) -> Measured:
    with sqlmine.connect(folded(path)) as db:
        model = db.tree(target="amount", numeric="amount", fold_column="fold").model
    return Measured(model.validation.r2, model.structure.terms)


def outer_r2(path: Path) -> Measured:
    """Learn without each fold in turn, with default options, and score that fold through `predict`."""
    from sklearn.metrics import r2_score

    frame = folded(path)
    folds, predictions, sizes, reported = frame.pop("fold"), np.zeros(len(frame)), [], []
    for held in (folds == fold for fold in range(FOLDS)):
        with sqlmine.connect(frame[~held].reset_index(drop=True)) as db:
            # A count with few values would be taken for classes.
            result = db.tree(target="amount", numeric="amount")
            scored = result.predict(frame[held].drop(columns="amount"), allow_drift=True)
        predictions[held] = scored["prediction"]
        sizes.append(result.model.structure.terms)
        reported.append(result.validation.r2)
    return Measured(r2_score(frame["amount"], predictions), fmean(sizes), fmean(reported))


def tuned_cart(path: Path) -> Measured:
    """At least 5 rows a leaf, and its size chosen by three inner folds."""
    from sklearn.metrics import r2_score
    from sklearn.model_selection import GridSearchCV, KFold
    from sklearn.tree import DecisionTreeRegressor

    frame = folded(path)
    folds, amounts, columns = frame.pop("fold"), frame.pop("amount"), pd.get_dummies(frame, dtype=float)
    columns, predictions, sizes = columns.fillna(columns.median()), np.zeros(len(frame)), []
    for held in (folds == fold for fold in range(FOLDS)):
        tree, grid = DecisionTreeRegressor(min_samples_leaf=5, random_state=0), [2**n for n in range(1, 10)]
        search = GridSearchCV(tree, {"max_leaf_nodes": grid}, cv=KFold(3, shuffle=True, random_state=0))
        tree = search.fit(columns[~held], amounts[~held]).best_estimator_
        predictions[held] = tree.predict(columns[held])
        sizes.append(tree.get_n_leaves())
    return Measured(r2_score(amounts, predictions), fmean(sizes))


def compare(pool, use: tables.Use, own) -> None:
    with tables.files(use, "amount") as paths:
        learners = {"sqlmine R²": own, "tuned CART R²": tuned_cart}
        print_comparison(paths, {name: list(pool.map(learner, paths)) for name, learner in learners.items()})


def tuned(pool) -> None:
    baseline = pd.read_csv(SHARED / "baselines/amounts.csv")
    paths = [SHARED / f"data/amounts/{name}.csv" for name in baseline["table"]]
    recorded = list(map(Measured, baseline["cart_score"], baseline["cart_size"]))
    print_comparison(paths, {"sqlmine R²": list(pool.map(own_r2, paths)), "tuned CART R²": recorded})


def coverage(skew: str, rows: int, seed: int) -> float:
    draw = np.random.default_rng(seed)
    table = noise.columns(draw, rows + 20_000)
    mean = 20 + table["m0"].clip(0) * np.where(table["kind"] == "a", 3, 1) + 10 * table["few"]
    table = table.assign(y=SKEWS[skew](draw, mean.to_numpy()))
    with sqlmine.connect(table[:rows]) as db:
        scored = db.tree(target="y").predict(table[rows:])
    return scored["y"].between(scored["low"], scored["high"]).mean()


def ranges(pool) -> None:
    sizes, seeds = (300, 3000, 30_000), range(FIRST_SEED, FIRST_SEED + 5)

    def spread(skew: str, rows: int) -> str:
        found = list(pool.map(partial(coverage, skew, rows), seeds))
        return f"{fmean(found):.1%} ({min(found):.0%} to {max(found):.0%})"

    cells = ([skew, *(spread(skew, rows) for rows in sizes)] for skew in SKEWS)
    print_table(["amounts", *(f"{rows:,} rows" for rows in sizes)], cells)


def is_fooled(shape, seed: int) -> bool:
    """Each class becomes a range of skewed amounts, so that rows of one class have like amounts."""

    @wraps(shape)
    def with_amounts(random):
        draw = shape(random)
        labels = pd.factorize(draw.rows[TARGET], sort=True)[0]
        amounts = 100 * np.exp(labels + random.normal(0, 0.3, len(labels)))
        return replace(draw, rows=draw.rows.assign(**{TARGET: amounts.round(2)}))

    with learned(with_amounts, seed) as (_, result, _):
        return result.validation.verdict != "no better than guessing"


def fooled(pool) -> None:
    seeds = range(FIRST_SEED, FIRST_SEED + DRAWS)
    counts = {
        one.__name__: sum(pool.map(partial(is_fooled, one), seeds)) for one in (*noise.SHAPES, *later.NOISE)
    }
    cells = [[name, f"{found} of {DRAWS}"] for name, found in counts.items() if found]
    print_table(
        ["noise", "positive verdicts"], [*cells, ["all", f"{sum(counts.values())} of {DRAWS * len(counts)}"]]
    )


if __name__ == "__main__":
    parts = {
        "unseen": partial(compare, use="unseen", own=outer_r2),
        "tuned": tuned,
        "business": partial(compare, use="tuning", own=own_r2),
        "ranges": ranges,
        "noise": fooled,
        "rehearsal": partial(compare, use="tuning", own=outer_r2),
    }
    with ProcessPoolExecutor() as processes:
        for part in sys.argv[1:] or ["unseen", "tuned", "business", "ranges", "noise"]:
            parts[part](processes)
