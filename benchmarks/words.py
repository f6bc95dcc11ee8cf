"""Numeric tables with cells replaced by words: how much of the accuracy that this costs is won back."""

import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from statistics import fmean

import numpy as np
import pandas as pd

import sqlmine
from benchmarks.harness import SHARED, print_table

TABLES = ["adult_train", "diabetes", "wine", "wdbc", "magic04"]
SHARES = [0.1, 0.3, 0.6]
WORDS = np.array(["very low", "low", "medium", "high", "very high"], object)
USEFUL_IMPORTANCE = 0.02
FOLDS = 5
MOST_ROWS = 4000
"""Each table is learned from 73 times, so the large ones are sampled."""


def equal_width(values, draw):
    return WORDS[np.digitize(values, np.linspace(values.min(), values.max(), 6)[1:-1], right=True)]


def quantiles(values, draw):
    return WORDS[np.digitize(values, np.quantile(values, [0.2, 0.4, 0.6, 0.8]), right=True)]


def noisy_edges(values, draw):
    """Each writer has quantile bands of their own, off by 7% of the rows or so."""
    ranks = pd.Series(values).rank(pct=True).to_numpy() + draw.normal(0, 0.07, len(values))
    return WORDS[np.digitize(ranks, [0.2, 0.4, 0.6, 0.8])]


SCHEMES = {"equal-width bands": equal_width, "quantile bands": quantiles, "noisy band edges": noisy_edges}
EXTREMES = "only the extremes"


def in_words(values, scheme, share, draw):
    """The column with about `share` of its cells in words, and which those are."""
    if scheme == EXTREMES:
        low, high = np.quantile(values, [share / 2, 1 - share / 2])
        words, replaced = np.where(values < low, WORDS[0], WORDS[-1]), (values < low) | (values > high)
    else:
        words, replaced = SCHEMES[scheme](values, draw), draw.random(len(values)) < share
    return np.where(replaced, words, values.astype(str)), replaced


def validated(frame, **options):
    with sqlmine.connect(frame) as db:
        return db.tree(target="class", fold_column="fold", **options)


def trial(frame, useful, scheme, share, seed):
    draw = np.random.default_rng(seed)
    worded, emptied, told = frame.copy(), frame.copy(), frame.copy()
    for name in useful:
        worded[name], replaced = in_words(frame[name].to_numpy(), scheme, share, draw)
        emptied[name] = frame[name].mask(replaced)
        told[name] = frame[name].groupby(worded[name]).transform("median")
    results = {
        "null": validated(emptied),
        "told": validated(told),
        "nominal": validated(worded, nominal=useful),
        **{name: validated(worded, algorithm=name) for name in ("auto", "hac45", "hac45-star")},
    }
    nodes = {f"{name} nodes": len(results[name].nodes) for name in ("hac45", "hac45-star")}
    return {name: result.validation.accuracy for name, result in results.items()} | nodes


def sampled(name):
    """The table with its folds, its tree, and the numeric columns on which that rests."""
    frame = pd.read_csv(SHARED / "data" / "uci" / f"{name}.csv")
    frame = frame.sample(min(len(frame), MOST_ROWS), random_state=0).sort_index()
    frame["fold"] = frame.groupby("class").cumcount() % FOLDS
    clean = validated(frame)
    useful = [
        one.name
        for one in clean.model.columns
        if one.type.is_number and (one.importance or 0) >= USEFUL_IMPORTANCE
    ]
    return frame, clean, useful


def trials(name):
    frame, clean, useful = sampled(name)
    for seed, (scheme, share) in enumerate(product([*SCHEMES, EXTREMES], SHARES)):
        labels = {"table": name, "words": scheme, "share": f"{share:.0%}"}
        yield labels | {"clean": clean.validation.accuracy} | trial(frame, useful, scheme, share, seed)


def all_trials(name):
    return list(trials(name))


def summary(label, rows):
    mean = rows.mean(numeric_only=True)
    won_back = [
        f"{(mean[name] - mean['null']) / (mean['clean'] - mean['null']):.0%}" for name in ("auto", "told")
    ]
    fewer = 1 - fmean(rows["hac45-star nodes"] / rows["hac45 nodes"])
    accuracies = [f"{mean[name]:.1%}" for name in ("clean", "null", "nominal", "auto")]
    return [
        label,
        *accuracies,
        *won_back,
        f"{mean['hac45']:.1%}",
        f"{mean['hac45-star']:.1%}",
        f"{fewer:.0%}",
    ]


def main(tables):
    with ProcessPoolExecutor() as pool:
        found = pd.DataFrame(row for rows in pool.map(all_trials, tables) for row in rows)
    groups = [group for column in ("table", "words", "share") for group in found.groupby(column, sort=False)]
    print_table(
        [
            "",
            "clean",
            "words as NULL",
            "as nominal",
            "auto",
            "won back",
            "with true medians",
            "hac45",
            "hac45-star",
            "fewer nodes",
        ],
        [summary(*group) for group in [*groups, ("all", found)]],
    )


if __name__ == "__main__":
    main(sys.argv[1:] or TABLES)
