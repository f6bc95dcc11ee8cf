"""The fuzzy filters against fuzzy-rough-learn and plain NumPy, and a refresh against starting over."""

import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import SHARED, SQLMINE, mixed_table, print_table, run

UCI = SHARED / "data" / "uci"
BLOCK_ROWS = 16
"""Small enough for a block's pairs to stay in the processor's cache."""


def read(name: str):
    import pandas

    frame = pandas.read_csv(UCI / f"{name}.csv")
    return frame, frame.pop("class").astype("category").cat.codes.to_numpy()


def fuzzy_rough_learn() -> list[str]:
    from frlearn.feature_preprocessors import FRFS

    frame, labels = read("page_blocks")
    return list(frame.columns[FRFS()(frame.to_numpy(float), labels).selection])


def blocked_numpy() -> list[str]:
    """F_FDAR on magic04 as published: every round looks at every pair of rows of different classes."""
    import numpy as np

    frame, labels = read("magic04")
    scaled = (4 * (frame - frame.min()) / (frame.max() - frame.min())).to_numpy(np.float32).T
    first, second = (np.ascontiguousarray(scaled[:, labels == label]) for label in (0, 1))

    def distances(base, added):
        totals = np.zeros(len(added))
        for start in range(0, first.shape[1], BLOCK_ROWS):
            block = first[:, start : start + BLOCK_ROWS, None]
            farthest = np.zeros((block.shape[1], second.shape[1]), np.float32)
            for column in base:
                np.maximum(farthest, abs(block[column] - second[column]), out=farthest)
            for place, column in enumerate(added):
                gap = np.maximum(farthest, abs(block[column] - second[column]))
                totals[place] += np.maximum(1 - gap, 0).sum()
        return totals

    columns, chosen = list(range(len(scaled))), []
    [goal], reached = distances(columns, [0]), np.inf
    while reached > goal:
        others = [column for column in columns if column not in chosen]
        found = distances(chosen, others)
        chosen, reached = [*chosen, others[found.argmin()]], found.min()
    for column in chosen[:-1]:
        fewer = [other for other in chosen if other != column]
        chosen = fewer if distances(fewer, fewer[:1])[0] <= goal else chosen
    return list(frame.columns[chosen])


def refreshing(options: str) -> list[float]:
    """Seconds to start over and to refresh, after 1% new rows."""
    import duckdb

    import sqlmine

    connection = duckdb.connect()
    connection.execute(
        f"CREATE TABLE every AS SELECT row_number() OVER () % 100 = 0 AS new, * FROM '{UCI}/magic04.csv'"
    )
    connection.execute("CREATE TABLE t AS SELECT * EXCLUDE (new) FROM every WHERE NOT new")
    db = sqlmine.connect(connection)
    select = {"target": "class", "method": "fuzzy-distance", "track": True, **json.loads(options)}
    tracked = db.select("t", **select)
    connection.execute("INSERT INTO t SELECT * EXCLUDE (new) FROM every WHERE new")
    seconds = []
    for work in (lambda: db.select("t", **select), lambda: db.refresh(tracked)):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return seconds


def main() -> None:
    here = [sys.executable, "-m", "benchmarks.fuzzy_speed"]
    with TemporaryDirectory() as folder:

        def select(source, target, method, *options):
            store = Path(folder) / "models.duckdb"
            return run(
                [
                    *SQLMINE,
                    "select",
                    *source,
                    "--target",
                    target,
                    "--method",
                    f"fuzzy-{method}",
                    "--store",
                    store,
                    "--json",
                    "--quiet",
                    *options,
                ]
            )

        def line(name, ours, peer_name, peer):
            figures = (f"{ours.seconds:.1f} / {peer.seconds:.1f}", f"{peer.seconds / ours.seconds:.1f}")
            return [name, peer_name, *figures, f"{ours.megabytes:.0f} / {peer.megabytes:.0f}"]

        rows, peer = [], run([*here, "fuzzy_rough_learn"])
        for method in ("distance", "dependency"):
            for options in ([], ["--published", "--exact"]):
                ours = select([UCI / "page_blocks.csv"], "class", method, "--wrapper", "none", *options)
                rows.append(
                    line(f"page_blocks, {method} filter {' '.join(options)}", ours, "fuzzy-rough-learn", peer)
                )

        magic, peer = [UCI / "magic04.csv"], run([*here, "blocked_numpy"])
        ours = select(
            magic, "class", "distance", "--wrapper", "none", "--published", "--exact", "--tolerance", 0
        )
        assert json.loads(ours.output)["selected"] == json.loads(peer.output)
        rows.append(line("magic04, published exact distance filter", ours, "blocked NumPy", peer))

        large = select([mixed_table(Path(folder) / "mixed.duckdb", 1_000_000), "mixed"], "y", "distance")
        rows.append(
            line(
                "1M rows, distance with defaults",
                large,
                "the same on magic04",
                select(magic, "class", "distance"),
            )
        )
    print_table(["work", "against", "seconds, ours / theirs", "times as fast", "peak MB"], rows)

    variants = {"defaults": {}, "exact": {"exact": True}, "exact filter": {"exact": True, "wrapper": "none"}}
    variants["published exact filter"] = variants["exact filter"] | {"published": True}
    timed = {
        name: json.loads(run([*here, "refreshing", json.dumps(options)]).output)
        for name, options in variants.items()
    }
    print_table(
        ["magic04 after 1% new rows", "seconds to start over", "to refresh", "times as fast"],
        [
            (name, f"{over:.1f}", f"{refresh:.2f}", f"{over / refresh:.1f}")
            for name, (over, refresh) in timed.items()
        ],
    )


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:]))) if sys.argv[1:] else main()
