"""Records what every verb prints and stores on ten tables, to show that a change alters no result.

Run `python -m benchmarks.recording FOLDER` before and after, and compare the folders with `diff -r`.
Names after the folder limit it to those tables.
"""

import contextlib
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
from click.testing import CliRunner

from benchmarks.harness import SHARED
from sqlmine.cli import main as command_line

STORE = "models.duckdb"
SHOP = "shop.duckdb"
VARYING = re.compile(r"sqlmine_copy_\w+|(?<=the result of )[-\d: ]+")
"""What differs from run to run."""
VIEWS = ("", "--json", "--csv", "--format html")
PREDICTOR_VIEWS = ("--format sql", "--format query", "--format sql --dialect mysql")


@dataclass(frozen=True)
class Case:
    """A table, and the commands to run on it, each without its DB and TABLE."""

    database: str
    """A file under the shared data, or the sample shop."""
    table: str
    commands: tuple[str, ...]
    predict_options: str = ""


CASES = {
    "credit": Case(
        "uci/credit_approval.csv",
        "credit_approval",
        (
            "profile --target class",
            "tree --target class",
            "tree --target class --algorithm c45 --folds 3 --class-weight balanced",
            "rules --target class --folds 3",
            "scorecard --target class --folds 2",
            "select --target class --method g3 --folds 3",
        ),
    ),
    "glass": Case(
        "uci/glass.csv",
        "glass",
        (
            "tree --target class --folds 3",
            "select --target class --method fuzzy-dependency --wrapper bayes --folds 3",
            "select --target class --method fuzzy-distance --wrapper none --track",
        ),
    ),
    "zoo": Case(
        "uci/zoo.csv",
        "zoo",
        (
            "rules --target class --method rough --folds 2",
            "select --target class --method rough --minimal --folds 0",
            "tree --target class --algorithm mixc45 --folds 0",
            "fds",
        ),
    ),
    "cars": Case(
        "amounts/auto_mpg.csv",
        "auto_mpg",
        (
            "tree --target amount --folds 3",
            "rules --target amount --folds 0",
            "scorecard --target amount --folds 2",
        ),
    ),
    "superstore": Case(
        "cases/superstore.csv",
        "superstore",
        (
            "tree --target Profit --folds 2 --max-leaves 12 --sum Sales",
            "diff --metric 'sum(Profit)/sum(Sales)'"
            """ --before "Region = 'West'" --after "Region = 'Central'" """,
        ),
    ),
    "retail": Case(
        "cases/retail.parquet",
        "retail",
        ("""tree --target "Country = 'France'" --include Quantity,UnitPrice --max-leaves 6""",),
        "--keep InvoiceNo",
    ),
    "northwind": Case(
        "northwind",
        "orders",
        (
            "tree --target 'shipped_date > required_date' --join --folds 3",
            "fds --violations 'ship_city->ship_country'",
        ),
    ),
    "sakila": Case("sakila.sqlite", "film", ("tree --target rating --join --exclude title --folds 2",)),
    "customers": Case(
        SHOP,
        "customers",
        (
            "tree --target churned",
            "tree --target churned --algorithm hac45-star --weight support_tickets --folds 2 --in-place",
            "scorecard --target churned --folds 0",
            "terms annual_spend --target churned",
            "tree --target 'next.orders.count = 0' --horizon 90",
        ),
    ),
    "orders": Case(
        SHOP,
        "orders",
        (
            "tree --target late --join --time order_date",
            "diff --metric 'avg(freight)'"
            " --before 'year(order_date) = 2024' --after 'year(order_date) = 2025'",
            "fds",
        ),
    ),
}


def run(*arguments: str) -> str:
    """A command, and all that it prints but its progress."""
    result = CliRunner().invoke(command_line, arguments, catch_exceptions=False, env={"COLUMNS": "100"})
    if result.exit_code:
        raise SystemExit(f"sqlmine {shlex.join(arguments)}: {result.stderr}")
    notices = [line for line in result.stderr.splitlines() if not line.endswith(" ...")]
    printed = result.stdout.splitlines()
    if arguments[0] == "predict":
        printed = sorted(printed)[:: len(printed) // 500 + 1]  # the order of a database's rows is free
    return "\n".join([f"$ sqlmine {shlex.join(arguments)}", *printed, *notices, ""])


def transcript(case: Case, database: str) -> Iterator[str]:
    """What each command prints, and then each way to show and apply its result."""
    store = ("--store", STORE)
    yield run("tables", database, *store)
    for number, command in enumerate(case.commands, 1):
        verb, *options = shlex.split(command)
        name = f"{verb}{number}"
        if verb == "terms" or "--violations" in options:
            yield run(verb, database, case.table, *options, *store)
            continue
        yield run(verb, database, case.table, *options, "--name", name, *store)
        predicts = verb in ("tree", "rules", "scorecard")
        for view in (
            *VIEWS,
            *(PREDICTOR_VIEWS if predicts else ()),
            *(["--format dot"] if verb == "tree" else ()),
        ):
            yield run("show", database, name, *view.split(), *store)
        if predicts:
            as_of = ["--as-of", "2025-09-01"] if "--horizon" in options else []
            applied = (database, name, case.table, *as_of, *store)
            yield run("predict", *applied, "--explain", *case.predict_options.split())
            yield run("evaluate", *applied)
        if "--track" in options:
            yield run("refresh", database, name, *store)


def stored_rows() -> Iterator[str]:
    """Every row of the stored tables, but for the time at which a result was made."""
    with duckdb.connect(STORE) as store:
        tables = store.execute("SELECT table_name FROM duckdb_tables() ORDER BY 1").fetchall()
        for [table] in tables:
            if not table.startswith("sqlmine_copy_"):
                columns = "COLUMNS(lambda name: name <> 'created_at')"
                yield table
                yield from map(repr, store.execute(f"SELECT {columns} FROM {table} ORDER BY ALL").fetchall())


def recording(case: Case) -> str:
    """In a folder of its own, so that no path of this machine shows."""
    with TemporaryDirectory() as folder, contextlib.chdir(folder):
        database = Path(case.database).name
        if case.database == SHOP:
            run("demo")
        else:
            source = SHARED / "data" / case.database
            (shutil.copytree if source.is_dir() else shutil.copyfile)(source, database)
        return VARYING.sub("...", "\n".join([*transcript(case, database), *stored_rows()]))


def main(folder: str, *names: str) -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    helps = (run(command, "--help") for command in command_line.commands)
    Path(folder, "help.txt").write_text("\n".join(helps), encoding="utf-8")
    for name in names or CASES:
        Path(folder, f"{name}.txt").write_text(recording(CASES[name]), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
