"""g3 selection on the four tables of Phong et al., beside their figures."""

import time

import duckdb

import sqlmine
from benchmarks.harness import SHARED, print_table

PUBLISHED = {
    "ecoli": {"tree": 0.795, "bayes": 0.819},
    "diabetes": {"tree": 0.751, "bayes": 0.772},
    "heart_cleveland": {"tree": 0.812, "bayes": 0.808},
    "zoo": {"tree": 0.960, "bayes": 0.990},
}


def measure(name: str, wrapper: str) -> list[object]:
    started = time.perf_counter()
    with sqlmine.connect(SHARED / "data" / "uci" / f"{name}.csv", store=duckdb.connect()) as db:
        result = db.select(target="class", method="g3", wrapper=wrapper)
    steps = result.model.steps
    accuracies = (
        PUBLISHED[name][wrapper],
        max(step.accuracy or 0 for step in steps),
        result.validation.accuracy,
    )
    kept = f"{len(result.selected)} of {len(steps)}"
    return [
        name,
        wrapper,
        kept,
        *(f"{one:.1%}" for one in accuracies),
        f"{time.perf_counter() - started:.1f}",
    ]


if __name__ == "__main__":
    print_table(
        ["table", "classifier", "columns", "published", "best candidate", "unseen by the choice", "seconds"],
        [measure(name, wrapper) for name, wrappers in PUBLISHED.items() for wrapper in wrappers],
    )
