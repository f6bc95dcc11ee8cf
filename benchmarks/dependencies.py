"""`fds` against Desbordante's TANE: the same dependencies, and the time and memory that they take."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import SHARED, SQLMINE, execute, medians, mixed_table, print_table

ERROR = 0.01
NOMINAL = ", ".join([*(f"c{at}" for at in range(10)), "y"])


def desbordante(path: str, max_lhs: int) -> None:
    import desbordante

    search = desbordante.afd.algorithms.Tane()
    search.load_data(table=(path, ",", True))
    search.execute(error=ERROR, max_lhs=max_lhs, afd_error_measure="g3")
    print(json.dumps([found.to_name_tuple() for found in search.get_fds()]))


def compare(label: str, source: list[object], csv: Path, max_lhs: int) -> list[object]:
    command = [*SQLMINE, "fds", *source, "--max-error", ERROR, "--max-lhs", max_lhs, "--json", "--quiet"]
    ours, peer = medians([command, [sys.executable, "-m", "benchmarks.dependencies", csv, max_lhs]])
    found = json.loads(ours.output)
    own = {(frozenset(one["lhs"]), one["rhs"]) for one in found["dependencies"]}
    own |= {(frozenset(), name) for name in found["constants"]}
    keys = set(map(frozenset, found["keys"]))
    theirs = {(frozenset(lhs), rhs) for lhs, rhs in json.loads(peer.output) if frozenset(lhs) not in keys}
    for one in own ^ theirs:
        print(
            "only", "sqlmine" if one in own else "Desbordante", sorted(one[0]), "->", one[1], file=sys.stderr
        )
    speed = (f"{ours.seconds:.1f} / {peer.seconds:.1f}", f"{peer.seconds / ours.seconds:.1f}")
    return [
        label,
        max_lhs,
        len(own),
        len(theirs),
        len(own ^ theirs),
        *speed,
        f"{ours.megabytes:.0f} / {peer.megabytes:.0f}",
    ]


def main() -> None:
    rows = []
    for name, max_lhs in (("adult_train", 3), ("mushroom", 3)):
        path = SHARED / "data" / "uci" / f"{name}.csv"
        rows.append(compare(name, [path], path, max_lhs))
    with TemporaryDirectory() as folder:
        database, csv = mixed_table(Path(folder) / "mixed.duckdb", 2_000_000), Path(folder) / "mixed.csv"
        execute(database, f"COPY (SELECT {NOMINAL} FROM mixed) TO '{csv}'")
        rows.append(compare("2M rows, 11 columns", [database, "mixed", "--include", NOMINAL], csv, 2))
    print_table(
        [
            "table",
            "max lhs",
            "sqlmine finds",
            "Desbordante finds",
            "differ",
            "seconds, ours / theirs",
            "times as fast",
            "peak MB",
        ],
        rows,
    )


if __name__ == "__main__":
    desbordante(sys.argv[1], int(sys.argv[2])) if sys.argv[1:] else main()
