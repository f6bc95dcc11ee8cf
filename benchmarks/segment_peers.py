"""The peers of `segments`, each with three tests and five answers. They run in an environment of their own.

python benchmarks/segment_peers.py pysubgroup|sliceline FILE TARGET CLASS [--rows]
"""

import json
import sys

import numpy as np
import pandas as pd

TESTS, ANSWERS, BINS = 3, 5, 5


def by_pysubgroup(table: pd.DataFrame, is_case: pd.Series) -> list[np.ndarray]:
    """Its beam search, with the binomial quality, which suits small slices better than WRAcc."""
    import pysubgroup

    selectors = pysubgroup.create_selectors(table, nbins=BINS, intervals_only=False)
    table = table.assign(is_case=is_case)
    target = pysubgroup.BinaryTarget("is_case", True)
    quality = pysubgroup.StandardQF(0.5)
    task = pysubgroup.SubgroupDiscoveryTask(table, target, selectors, quality, ANSWERS, TESTS)
    return [subgroup.covers(table) for _, subgroup in pysubgroup.BeamSearch().execute(task).to_descriptions()]


def by_sliceline(table: pd.DataFrame, is_case: pd.Series) -> list[np.ndarray]:
    """It takes only categories, so measurements are cut into quantiles."""
    from sliceline.slicefinder import Slicefinder

    def coded(column: pd.Series) -> np.ndarray:
        if pd.api.types.is_numeric_dtype(column) and column.nunique() > 12:
            column = pd.qcut(column, BINS, duplicates="drop")
        return pd.factorize(column)[0]

    codes = np.column_stack([coded(table[name]) for name in table])
    finder = Slicefinder(alpha=0.95, k=ANSWERS, max_l=TESTS, min_sup=20, verbose=False)
    finder.fit(codes, is_case.to_numpy(float))
    return list(finder.transform(codes).T.astype(bool)) if len(finder.top_slices_) else []


if __name__ == "__main__":
    peer, path, target, positive, *flags = sys.argv[1:]
    rows = pd.read_csv(path, dtype={target: str})
    rows = rows.astype(dict.fromkeys(rows.select_dtypes(exclude="number"), object))
    search = {"pysubgroup": by_pysubgroup, "sliceline": by_sliceline}[peer]
    found = search(rows.drop(columns=target), rows[target] == positive)
    print(json.dumps([np.flatnonzero(inside).tolist() if flags else int(inside.sum()) for inside in found]))
