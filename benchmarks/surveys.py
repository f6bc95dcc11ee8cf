"""Generated surveys: trees on ordered answers, against trees on the same columns as categories."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

import sqlmine
from benchmarks.harness import print_table
from benchmarks.known.surveys import CAUSES, survey

SEEDS, FRESH_ROWS = range(1000, 1030), 5000
ALGORITHMS = ("auto", "fmixc45")


def draw(cause: str, seed: int) -> list[float]:
    """For each algorithm, the nodes and the accuracy on fresh rows: with the order, and then without."""
    rows = 200 + 100 * (seed % 4)
    table, found = survey(cause, rows + FRESH_ROWS, seed), []
    with sqlmine.connect(table[:rows]) as db:
        for algorithm in ALGORITHMS:
            for nominal in ([], list(table.columns[:-1])):
                result = db.tree(target="y", algorithm=algorithm, nominal=nominal, folds=0)
                scored = result.predict(table[rows:], allow_drift=True)
                found += [len(result.nodes), (scored["prediction"] == scored["y"]).mean()]
    return found


def main() -> None:
    with ProcessPoolExecutor() as pool:
        means = {cause: np.mean(list(pool.map(partial(draw, cause), SEEDS)), axis=0) for cause in CAUSES}
    means["all"] = np.mean(list(means.values()), axis=0)
    header = [f"{algorithm}, {kind}" for algorithm in ALGORITHMS for kind in ("ordered", "as categories")]
    cells = (
        [cause, *(f"{nodes:.1f}: {right:.1%}" for nodes, right in own.reshape(-1, 2))]
        for cause, own in means.items()
    )
    print_table(["nodes: accuracy", *header], cells)


if __name__ == "__main__":
    main()
