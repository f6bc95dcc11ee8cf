"""A table of scores is where it was asked for, and holds every value as it was."""

import signal
import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal

import pandas as pd
import pytest

import sqlmine
from sqlmine import SqlmineError

pytestmark = pytest.mark.slow

TABLE = {"x": [at * 7 % 30 for at in range(60)]}
TABLE["y"] = ["yes" if x > 15 else "no" for x in TABLE["x"]]


@pytest.fixture
def learned(request):
    """Gives a connection to a site that has the model `m`."""

    def connect(site, **options):
        site.load("t", TABLE)
        db = site.connect(**options)
        request.addfinalizer(db.close)
        db.tree("t", target="y", name="m", folds=0)
        return db

    return connect


@pytest.mark.parametrize("engine", ["duck", "postgresql", "mysql"])
def test_scores_go_to_the_schema_that_is_named(request, learned, engine):
    db = learned(request.getfixturevalue(engine))
    drop = "DROP SCHEMA IF EXISTS restricted" + ("" if engine == "mysql" else " CASCADE")
    db.engine.execute(drop)
    with pytest.raises(SqlmineError, match="restricted"):
        db.predict("m", "t", into="restricted.scores")
    db.engine.execute("CREATE SCHEMA restricted")
    db.predict("m", "t", into="restricted.scores")
    db.predict("m", "SELECT * FROM t WHERE x < 7", into='"restricted".SCORES', replace=True, allow_drift=True)
    db.predict("m", "t", view="restricted.live")
    db.predict("m", "t", into='"scores.v2"')
    paths = {table.path for table in db.engine.tables() if "scores" in table.name or "live" in table.name}
    assert paths == {("restricted", "scores"), ("restricted", "live"), ("scores.v2",)}
    assert db.engine.row("SELECT COUNT(*) FROM restricted.scores") == (14,)
    db.engine.execute(drop)


def test_sqlite_takes_its_one_schema(sqlite, learned):
    db = learned(sqlite)
    for name in ("main.scores", "scores", "main.scores"):
        db.predict("m", "t", into=name, replace=True)
    for name in ("restricted.scores", "scores.", "a..b"):
        with pytest.raises(SqlmineError):
            db.predict("m", "t", into=name)
    assert list(db.tables()["table"]) == ["scores", "t"]


FIRST_NIGHT = (
    "n TINYINT NOT NULL, day DATE NOT NULL, code VARCHAR(3) CHARACTER SET latin1 NOT NULL,"
    " price DECIMAL(4, 1), seen DATETIME, size ENUM('s', 'm'), big BIGINT"
)
SECOND_NIGHT = (
    "n INT, day DATE, code VARCHAR(20), price DECIMAL(12, 4), seen DATETIME(6), size ENUM('l'),"
    " big BIGINT UNSIGNED, wide DECIMAL(50, 20), bytes BLOB"
)
HARD_ROWS = [
    (1, *[None] * 9),
    (
        *(50, 70_000, date(2024, 2, 29), "abcdef Łódź ", Decimal("123456.7891")),
        *(
            datetime(2024, 1, 1, 9, 0, 0, 123456),
            "l",
            2**64 - 1,
            Decimal(f"{'1' * 30}.{'7' * 20}"),
            b"\xff\0",
        ),
    ),
]


@pytest.mark.parametrize("mode", ["replace", "append"])
def test_mariadb_keeps_values_that_the_first_nights_types_would_cut(mysql, learned, mode):
    db = learned(mysql)
    mysql.run(
        f"CREATE TABLE first (x INT, {FIRST_NIGHT})",
        "INSERT INTO first VALUES (7, 1, '2024-01-01', 'abc', 1.5, '2024-01-01', 's', -1)",
        f"CREATE TABLE second (x INT, {SECOND_NIGHT})",
    )
    mysql.insert("second", HARD_ROWS)
    db.predict("m", "first", into="scores", **{mode: True})
    mysql.run("CREATE INDEX by_code ON scores (code)")
    for _ in range(2):
        db.predict("m", "second", into="scores", **{mode: True})
    names = ", ".join(db.engine.column_names("SELECT * FROM second"))
    assert mysql.run(f"SELECT DISTINCT {names} FROM scores WHERE x <> 7 ORDER BY x") == HARD_ROWS


def test_without_the_right_to_widen_mariadb_refuses_and_keeps_the_scores(mysql, learned):
    learned(mysql).predict("m", "SELECT x, 1 AS n FROM t", into="scores")
    mysql.run(
        "CREATE TABLE gaps AS SELECT x, NULLIF(x, 5) AS n FROM t",
        "CREATE OR REPLACE USER scorer@localhost",
        "GRANT SELECT, INSERT, DELETE ON site.* TO scorer@localhost",
    )
    with sqlmine.connect(mysql.address.replace("root@", "scorer@")) as db:
        with pytest.raises(SqlmineError, match=r"would have changed.*'n'"):
            db.predict("m", "gaps", into="scores", replace=True)
        assert mysql.run("SELECT COUNT(*), SUM(n) FROM scores") == [(60, 60)]


def test_a_value_from_a_file_that_mariadb_lacks_is_refused(mysql, learned, tmp_path):
    learned(mysql)
    source = sqlmine.connect(pd.DataFrame({"x": [1]}), store=mysql.address)
    with source, pytest.raises(SqlmineError, match="would have changed"):
        source.predict("m", "SELECT x, DATE 'infinity' AS day FROM data", into="scores")


def test_zoned_times_stay_the_same_instants_in_any_clients_zone(mysql, learned, duck):
    db, instant = learned(mysql), datetime(2024, 1, 1, tzinfo=UTC)
    mysql.run(
        "CREATE TABLE zoned (x INT, seen TIMESTAMP NULL)",
        "SET time_zone = '+00:00'",
        "INSERT INTO zoned VALUES (1, '2024-01-01')",
    )
    db.engine.execute("SET time_zone = '+09:00'")
    db.predict("m", "t", into="scores")
    db.predict("m", "zoned", into="scores", replace=True, allow_drift=True)
    assert mysql.run("SELECT UNIX_TIMESTAMP(seen) FROM scores") == [(instant.timestamp(),)]

    with learned(mysql, store=duck.address) as apart:
        apart.engine.execute("SET time_zone = '-05:00'")
        apart.predict("m", "zoned", into="scores")
    assert duck.run("SELECT epoch(seen) FROM scores") == [(instant.timestamp(),)]

    with duck.connect(store=mysql.address) as reverse:
        reverse.engine.execute("SET TimeZone = 'Asia/Tokyo'")
        for _ in range(2):
            reverse.predict("m", "SELECT x, seen FROM scores", into="copied", replace=True)
    assert mysql.run("SELECT seen FROM copied") == [(instant.replace(tzinfo=None),)]


KILLED_AFTER_CREATE = """
import os, signal, sys, sqlmine
from sqlmine.observer import Observer

class Killing(Observer):
    def statement(self, sql):
        if sql == "COMMIT" and self.has_created:
            os.kill(os.getpid(), signal.SIGKILL)
        self.has_created |= sql.startswith("CREATE TABLE")

Killing.has_created = False
sqlmine.connect(sys.argv[1], observer=Killing()).predict("m", "t", into="history", append=True)
"""


def test_a_killed_first_append_leaves_no_rows_for_the_rerun_to_double(mysql, learned):
    db = learned(mysql)
    killed = subprocess.run([sys.executable, "-c", KILLED_AFTER_CREATE, mysql.address])
    assert killed.returncode == -signal.SIGKILL
    db.predict("m", "t", into="history", append=True)
    assert mysql.run("SELECT COUNT(*) FROM history") == [(60,)]


def test_a_new_column_on_postgresql_holds_its_values(postgresql, learned):
    db = learned(postgresql)
    db.predict("m", "t", into="scores")
    added = "CAST('DE' AS CHAR(2)) AS country, B'101' AS bits, CAST(ARRAY['ab'] AS CHAR(2)[]) AS codes"
    db.predict("m", f"SELECT x, {added} FROM t", into="scores", replace=True)
    assert postgresql.run("SELECT DISTINCT country, bits, codes FROM scores") == [("DE", "101", ["ab"])]


@pytest.mark.parametrize(
    ("engine", "coarse", "fine"),
    [
        ("postgresql", "CAST('2024-01-01' AS TIMESTAMP(0))", "TIMESTAMP '2024-01-01 00:00:00.6'"),
        ("duck", "TIMESTAMP_S '2024-01-01'", "TIMESTAMP '2024-01-01 00:00:00.6'"),
        ("duck", "[1]", "[1.5]"),
    ],
)
def test_a_time_or_a_list_is_never_rounded_to_fit(request, learned, engine, coarse, fine):
    db = learned(request.getfixturevalue(engine))
    db.predict("m", f"SELECT x, {coarse} AS v FROM t", into="scores")
    with pytest.raises(SqlmineError, match=r"^v is now"):
        db.predict("m", f"SELECT x, {fine} AS v FROM t", into="scores", replace=True)


@pytest.mark.parametrize("parent", ["scores", "earlier"])
def test_a_model_may_join_the_scores_that_it_replaces(duck, parent):
    duck.load("t", {"id": list(range(60)), **TABLE})
    with duck.connect() as db:
        db.tree("t", target="y", folds=0).predict("t", into="scores", keep="id")
        db.engine.execute("CREATE VIEW earlier AS SELECT id, prediction FROM scores")
        joined = db.profile("t", key=f"t.id={parent}.id").model.columns
        [prediction] = (column.name for column in joined if column.name.endswith(".prediction"))
        again = db.tree("t", target="y", key=f"t.id={parent}.id", include=prediction, folds=0)
        assert list(again.model.tested_columns) == [prediction]
        again.predict("t", into="scores", keep="id", replace=True)
        assert db.engine.row("SELECT COUNT(*) FROM scores WHERE prediction = 'yes'") == (28,)


@pytest.mark.parametrize("engine", ["postgresql", "mysql"])
def test_a_server_widens_its_columns_for_a_nightly_file(request, engine, learned, tmp_path):
    site = request.getfixturevalue(engine)
    learned(site)
    for cells in ("5,10001,2024-01-01", "5.5,02134,2024-01-01 09:30:00"):
        (tmp_path / "night.csv").write_text(f"x,n,zip,seen\n1,{cells}\n")
        with sqlmine.connect(tmp_path / "night.csv", store=site.address) as db:
            db.predict("m", into="scores", append=True)
    assert site.run("SELECT n, zip, seen FROM scores ORDER BY n") == [
        (5, "10001", datetime(2024, 1, 1)),
        (5.5, "02134", datetime(2024, 1, 1, 9, 30)),
    ]
