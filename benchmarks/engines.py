"""A tree with default options on the same 15,000 rows of Adult, in each engine but Spark."""

from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.harness import SQLMINE, print_table, run
from tests import servers
from tests.sites import DuckDBSite, MySQLSite, PostgreSQLSite, SQLiteSite
from tests.support import read_data

ROWS = 15_000


def main() -> None:
    table = {name: values[:ROWS] for name, values in read_data("uci/adult_train.csv").items()}
    seconds = {}
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        sites = {
            "DuckDB": DuckDBSite(folder),
            "SQLite": SQLiteSite(folder),
            "PostgreSQL": PostgreSQLSite(stack.enter_context(servers.postgresql())),
            "MariaDB": MySQLSite(stack.enter_context(servers.mariadb())),
        }
        for name, site in sites.items():
            site.load("adult", table)
            command = [*SQLMINE, "tree", site.address, "adult", "--target", "class", "--quiet"]
            seconds[name] = median(run(command).seconds for _ in range(3))
    print_table(
        [f"{ROWS:,} rows", "seconds", "times DuckDB's"],
        [(name, f"{took:.1f}", f"{took / seconds['DuckDB']:.2f}") for name, took in seconds.items()],
    )


if __name__ == "__main__":
    main()
