import os
import sys
from contextlib import closing

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from sqlmine.cli import main
from sqlmine.display.terminal import DEFAULT_WIDTH
from sqlmine.source.snapshot import take_snapshot
from sqlmine.source.working_set import WorkingSet
from tests import servers
from tests.sites import (
    ClickHouseSite,
    DuckDBSite,
    MySQLSite,
    PostgreSQLSite,
    SparkSite,
    SQLiteSite,
    TrinoSite,
)
from tests.support import require

ENGINES = ("duckdb", "sqlite", "postgresql", "mysql", "spark")
WAREHOUSES = ("clickhouse", "trino")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    """A file's models go to the current folder, whose store two workers cannot open at once."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _output_width(monkeypatch):
    """That of a pipe, whatever terminal the tests run in."""
    monkeypatch.setenv("COLUMNS", str(DEFAULT_WIDTH))


@pytest.fixture
def duck(tmp_path):
    """An empty DuckDB database, for what does not depend on the engine."""
    return DuckDBSite(tmp_path)


@pytest.fixture(
    params=[
        pytest.param("duckdb", marks=pytest.mark.duckdb),
        pytest.param("sqlite", marks=[pytest.mark.sqlite, pytest.mark.thorough]),
        pytest.param("postgresql", marks=[pytest.mark.postgresql, pytest.mark.slow]),
        pytest.param("mysql", marks=[pytest.mark.mysql, pytest.mark.slow]),
        pytest.param("spark", marks=pytest.mark.spark),
        *(pytest.param(name, marks=[getattr(pytest.mark, name), pytest.mark.slow]) for name in WAREHOUSES),
        *(
            pytest.param(f"{name} in place", marks=[getattr(pytest.mark, name), pytest.mark.slow])
            for name in ENGINES[1:]
        ),
    ]
)
def site(request, monkeypatch):
    """An empty database on each engine in turn, and on all but DuckDB also with every search in place."""
    name, _, in_place = request.param.partition(" ")
    if in_place:
        monkeypatch.setattr(WorkingSet, "snapshot", lambda _, one, __: take_snapshot(one.source, one.target))
    return request.getfixturevalue("duck" if name == "duckdb" else name)


@pytest.fixture
def sqlite(tmp_path):
    return SQLiteSite(tmp_path)


@pytest.fixture
def postgresql(postgresql_server):
    return PostgreSQLSite(postgresql_server)


@pytest.fixture
def mysql(mariadb_server):
    return MySQLSite(mariadb_server)


@pytest.fixture
def spark(spark_session):
    return SparkSite(spark_session)


@pytest.fixture
def clickhouse():
    require("chdb", "chdb")
    site = ClickHouseSite()
    with closing(site.connection):
        yield site


@pytest.fixture
def trino(trino_server):
    return TrinoSite(trino_server)


@pytest.fixture(scope="session")
def trino_server():
    require("Trino and its driver", "trino", str(servers.TRINO / "bin/java"))
    with servers.trino() as port:
        yield port


@pytest.fixture(scope="session")
def postgresql_server():
    require("PostgreSQL and psycopg", "psycopg", "initdb")
    with servers.postgresql() as folder:
        yield folder


@pytest.fixture(scope="session")
def mariadb_server():
    require("MariaDB and PyMySQL", "pymysql", "mariadbd")
    with servers.mariadb() as folder:
        yield folder


def pytest_collection_modifyitems(config, items):
    """Leave out the slow and thorough tests and Spark's, unless this is CI or `-m` asks for them."""
    asked_for = config.getoption("markexpr")
    left_out = {item for item in items if not is_wanted(item, asked_for)}
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


def is_wanted(item, asked_for):
    site = item.callspec.params.get("site", "") if hasattr(item, "callspec") else ""
    if site.endswith("in place") and item.get_closest_marker("never_in_place"):
        return False
    if asked_for == "spark":
        return True
    is_ci = bool(os.environ.get("CI"))
    if site.startswith("spark"):
        # Each takes about 15 seconds, so all of them would take longer than CI may.
        chosen = item.get_closest_marker("spark_in_ci")
        return is_ci and bool(chosen) and chosen.kwargs.get("in_place", False) == site.endswith("in place")
    if site in WAREHOUSES:
        # On Trino each takes several seconds, so CI leaves it to the tests that are written for it.
        is_due = asked_for in (site, "slow") or (is_ci and site == "clickhouse")
        return is_due and bool(item.get_closest_marker("only_reads"))
    if site == "sqlite in place" and asked_for != "slow":
        return is_ci and bool(item.get_closest_marker("only_reads"))
    if (spark := item.get_closest_marker("spark")) or "spark_wanted" in item.fixturenames:
        return is_ci and (spark is None or spark.kwargs.get("in_ci", True))
    if item.get_closest_marker("slow"):
        return is_ci or asked_for in ("slow", *WAREHOUSES)
    return is_ci or bool(asked_for) or not item.get_closest_marker("thorough")


@pytest.fixture(scope="session")
def spark_wanted():
    require("Java and pyspark", "pyspark", "java")


@pytest.fixture(scope="session")
def spark_session(spark_wanted, tmp_path_factory):
    from pyspark.sql import SparkSession

    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    # On tables this small, Spark's time goes to compiling and scheduling.
    settings = {
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.driver.memory": "3g",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    }
    session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture
def cli():
    """Runs a command line, and checks its exit status."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
