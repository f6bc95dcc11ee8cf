"""Nightly scoring: what `predict --into` costs, and how often a feed is stopped rightly and wrongly."""

import sys
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import sqlmine
from benchmarks.harness import SHARED, SQLMINE, medians, mixed_table, print_table, run
from benchmarks.postgresql import load
from benchmarks.speed import tree_command
from tests import servers
from tests.feeds import BREAKS, SUBSETS, customers

ROWS, SAMPLES, BATCHES = 2_000_000, 200, 40
BARE = """
import sys
address, sql = sys.argv[1:]
if "://" in address:
    import psycopg
    psycopg.connect(address, autocommit=True).execute(sql)
else:
    import duckdb
    duckdb.connect(address).execute("SET enable_progress_bar = false; " + sql)
"""


def cost(name: str, address: object) -> list[object]:
    run(tree_command(address, "--name", "m"))
    case = run([*SQLMINE, "show", address, "m", "--format", "sql"]).output
    bare = [sys.executable, "-c", BARE, address]
    commands = [
        [*bare, "DROP TABLE IF EXISTS bare; DROP TABLE IF EXISTS scores"],
        [*bare, f"CREATE TABLE bare AS SELECT *, {case} AS prediction FROM mixed"],
        [*SQLMINE, "predict", address, "m", "mixed", "--into", "scores", "--quiet"],
    ]
    _, peer, ours = medians(commands)
    return [name, f"{ours.seconds:.1f} / {peer.seconds:.1f}", f"{ours.seconds / peer.seconds:.2f}"]


def stops(model: sqlmine.Result, rows) -> bool:
    try:
        model.predict(rows, keep=())
    except sqlmine.DriftError:
        return True
    return False


def honest(name: str, training, target: str, draw_rows) -> list[object]:
    """Samples of 1 to 20,000 rows, evenly spread in the logarithm."""
    with sqlmine.connect(training) as db:
        model, outcomes = db.tree(target=target), []
        for seed, size in enumerate(np.geomspace(1, 20_000, SAMPLES).round().astype(int), 1):
            rows = draw_rows(seed, size)
            failures = (not model.evaluate(one).holds for one in (rows, rows.drop(columns=target)))
            outcomes.append((stops(model, rows), *failures))
    return [name, *(f"{count} of {SAMPLES}" for count in np.sum(outcomes, axis=0))]


def main() -> None:
    import pandas as pd

    warnings.simplefilter("ignore")
    adult = pd.read_csv(SHARED / "data/uci/adult_train.csv").sample(frac=1, random_state=0)
    print_table(
        ["honest samples", "`predict` stops", "`--strict` fails", "without the target"],
        [
            honest("customers, 6,000 to learn from", customers(0, 6000), "churned", customers),
            honest("customers, 500 to learn from", customers(0, 500), "churned", customers),
            honest(
                "Adult, 10,000 to learn from",
                adult[:10_000],
                "class",
                lambda seed, size: adult[10_000:].sample(size, random_state=seed),
            ),
        ],
    )
    with sqlmine.connect(customers(0, 6000)) as db:
        model, batches = db.tree(target="churned"), [customers(seed, 500) for seed in range(1, BATCHES + 1)]
        caught = {
            name: [stops(model, change(one)) for one in batches] for name, (_, change) in BREAKS.items()
        }
        many = [customers(seed, 20_000) for seed in range(1, 6)]
        caught["honest subsets"] = [stops(model, one.query(subset)) for subset in SUBSETS for one in many]
    print_table(["batch", "stopped"], [(name, f"{sum(own)} of {len(own)}") for name, own in caught.items()])

    with TemporaryDirectory() as folder, servers.postgresql() as server:
        load(url := f"postgresql://postgres@/postgres?host={server}", ROWS, Path(folder))
        costs = [cost("DuckDB", mixed_table(Path(folder, "mixed.duckdb"), ROWS)), cost("PostgreSQL", url)]
    print_table([f"{ROWS:,} rows", "seconds, ours / bare", "times as long"], costs)


if __name__ == "__main__":
    main()
