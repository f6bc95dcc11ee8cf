"""Small slices with a higher rate, planted in the columns of a real table."""

import numpy as np
import pandas as pd

USUAL_RATE, SLICE_RATE = 0.1, 0.5
SHARES = (0.01, 0.04)
FOUND_OVERLAP = 0.7
"""A slice is found if the rows in both it and an answer are this share of those in either."""
NEEDED = 0.7
"""Each test of a slice keeps at most this share of the rows that its other tests leave."""
FEW_VALUES = 12


def planted(rows: pd.DataFrame, random: np.random.Generator) -> tuple[pd.DataFrame, list[np.ndarray]]:
    """The table with a target `y` that follows three slices and nothing else, and the rows of each."""
    slices: list[np.ndarray] = []
    while len(slices) < 3:
        names = random.choice(rows.columns, random.integers(2, 4), replace=False)
        tests = np.array([_test(rows[name], random) for name in names])
        inside = tests.all(axis=0)
        loosened = (np.delete(tests, place, axis=0).all(axis=0) for place in range(len(tests)))
        is_small = SHARES[0] <= inside.mean() <= SHARES[1]
        is_apart = all(overlap(inside, earlier) < 0.1 for earlier in slices)
        if is_small and is_apart and all(inside.sum() <= NEEDED * wider.sum() for wider in loosened):
            slices.append(inside)
    rates = np.where(np.any(slices, axis=0), SLICE_RATE, USUAL_RATE)
    return rows.assign(y=random.random(len(rows)) < rates).reset_index(drop=True), slices


def _test(column: pd.Series, random: np.random.Generator) -> np.ndarray:
    """The rows that have one row's value or, for a measurement, that lie to one side of it."""
    value = column.dropna().iloc[random.integers(column.count())]
    if pd.api.types.is_numeric_dtype(column) and column.nunique() > FEW_VALUES:
        passes = column > value if random.random() < 0.5 else column <= value
    else:
        passes = column == value
    return passes.fillna(False).to_numpy(bool)


def overlap(first: np.ndarray, second: np.ndarray) -> float:
    """Jaccard's index of two sets of rows."""
    return (first & second).sum() / max((first | second).sum(), 1)
