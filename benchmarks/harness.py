"""What the benchmarks share: the large table, and whole processes timed side by side."""

import compileall
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

SHARED = Path(__file__).resolve().parents[2] / "shared"
SQLMINE = [sys.executable, "-m", "sqlmine"]

# As pip does on installing. Where Python may not write bytecode, every run would compile it again.
compileall.compile_dir(Path(__file__).resolve().parents[1] / "sqlmine", quiet=1)


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    output: str


def run(command: Sequence[object]) -> Run:
    started = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {command}")
    return Run(time.perf_counter() - started, usage.ru_maxrss / 1024, output)


def best_of(repeats: int, command: Sequence[object]) -> Run:
    return min((run(command) for _ in range(repeats)), key=lambda one: one.seconds)


def medians(commands: Sequence[Sequence[object]]) -> list[Run]:
    """Each command's median of three runs. They take turns, so that a slow spell costs them all alike."""
    rounds = [list(map(run, commands)) for _ in range(3)]
    return [sorted(runs, key=lambda one: one.seconds)[1] for runs in zip(*rounds, strict=True)]


def execute(database: Path, sql: str) -> None:
    """In a process of its own, since a child's peak memory starts from its parent's."""
    run([sys.executable, "-m", "benchmarks.harness", database, f"SET enable_progress_bar = false; {sql}"])


def mixed_table(path: Path, rows: int) -> Path:
    """Make a database with the table `mixed`: 10 numeric and 10 nominal columns, and the class `y`."""
    execute(
        path, f"SET VARIABLE row_count = {rows}; {(SHARED / 'baselines' / 'mixed_table.sql').read_text()}"
    )
    return path


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


if __name__ == "__main__":
    import duckdb

    with duckdb.connect(sys.argv[1]) as connection:
        connection.execute(sys.argv[2])
