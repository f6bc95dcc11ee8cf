"""Servers as they are run in production: standbys, pools, replication, strict settings and spare rights."""

import os
import random
import socket
import subprocess
import sys
from contextlib import closing

import duckdb
import pytest

import sqlmine
from sqlmine import SqlmineError
from tests import servers
from tests.sites import MySQLSite
from tests.support import Statements, missing, require, rule_texts
from tests.test_engines import assert_same_as_duckdb, hard_values

pytestmark = pytest.mark.slow

TABLE = {
    "x": [at * 7 % 60 for at in range(120)],
    "kind": ["a", "b", "c"] * 40,
    "y": ["yes" if at * 7 % 60 > 30 else "no" for at in range(120)],
}
RULES = ["x <= 30", "x > 30"]


def learned(db, table="t", **options):
    return sorted(text for text, _, _ in rule_texts(db.tree(table, target="y", folds=2, **options)))


def assert_every_verb_works(db):
    assert learned(db) == RULES
    assert len(db.rules("t", target="x > 30 AND kind = 'a'", folds=2).model.rules) > 1
    assert db.profile("t", "y").model.row_count == 120
    assert (("x",), "y") in [(one.lhs, one.rhs) for one in db.fds("t").model.dependencies]
    for method in ("g3", "fuzzy-distance"):
        assert "x" in db.select("t", target="y", method=method, folds=2).model.selected
    tracked = db.select("t", target="y", method="fuzzy-distance", folds=2, track=True)
    assert db.refresh(tracked).selected == tracked.selected


@pytest.mark.parametrize("engine", ["postgresql", "mysql"])
def test_a_role_needs_only_select_and_hears_that_rows_left(request, engine, tmp_path):
    site = request.getfixturevalue(engine)
    site.load("t", TABLE)
    if engine == "postgresql":
        site.run(
            "DROP ROLE IF EXISTS reader", "CREATE ROLE reader LOGIN", "GRANT USAGE ON SCHEMA public TO reader"
        )
        site.run("GRANT SELECT ON t TO reader", "ALTER ROLE reader SET default_transaction_read_only = on")
    else:
        site.run("CREATE OR REPLACE USER reader@localhost", "GRANT SELECT ON t TO reader@localhost")
    address = site.address.replace("postgres@", "reader@").replace("root@", "reader@")
    with sqlmine.connect(address, store=tmp_path / "models.duckdb", memory_limit="500MB") as db:
        assert_every_verb_works(db)
        assert "All 120 rows left the server" in db.tree("t", target="y", folds=0).show()
        with pytest.raises(SqlmineError, match="in place"):
            db.tree("t", target="y", in_place=True)


@pytest.mark.parametrize("engine", ["postgresql", "mysql"])
def test_in_place_keeps_the_rows_on_the_server(request, engine, monkeypatch):
    site = request.getfixturevalue(engine)
    with site.holding(TABLE) as db:
        monkeypatch.setattr(db.engine, "export", lambda *_: pytest.fail("rows were copied"))
        assert learned(db, in_place=True) == RULES
        assert "none left the server" in db.tree("t", target="y", folds=0, in_place=True).show()


def test_values_that_duckdb_cannot_hold_are_searched_in_place(postgresql):
    postgresql.run(
        "CREATE TABLE t AS SELECT r * 1.5 + 1e-45 AS x, CASE WHEN r > 30 THEN 'yes' ELSE 'no' END AS y"
        " FROM generate_series(1, 60) AS r"
    )
    with postgresql.connect() as db:
        result = db.tree("t", target="y", folds=0)
        assert ("x has values that only its own" in result.show(), result.evaluate("t").accuracy) == (True, 1)


def test_a_date_before_christ_is_not_copied_and_a_read_only_session_hears_why(postgresql, tmp_path):
    postgresql.run(
        "CREATE TABLE t AS SELECT DATE '0044-03-15 BC' + r AS day, r > 9 AS y FROM generate_series(1,20) AS r"
    )
    address = f"{postgresql.address}&options=-cdefault_transaction_read_only%3Don"
    with (
        sqlmine.connect(address, store=tmp_path / "m.duckdb") as db,
        pytest.raises(SqlmineError, match="since day has"),
    ):
        db.tree("t", target="y")


def test_days_are_those_of_the_servers_time_zone(postgresql):
    postgresql.run(
        "CREATE TABLE t AS SELECT TIMESTAMPTZ '2024-01-01 00:30+09' + r * INTERVAL '2 hours' AS seen,"
        " r * 7 % 11 AS x, abs(hashint4(r / 12)) % 2 = 0 AS y FROM generate_series(0, 479) AS r"
    )
    with sqlmine.connect(f"{postgresql.address}&options=-cTimeZone%3DAsia/Tokyo") as db:
        copied, in_place = (db.tree("t", target="y", folds=2, in_place=one) for one in (False, True))
    assert "the 40 groups" in copied.show()
    assert copied.validation == in_place.validation


@pytest.mark.parametrize("engine", ["sqlite", "postgresql", "mysql"])
def test_long_texts_that_start_alike_stay_apart(request, engine):
    site = request.getfixturevalue(engine)
    site.types = site.types | {"text": "TEXT"}
    with site.holding({"x": [1, 1, 2, 2], "body": ["é" * 1500 + end for end in "abcc"]}) as db:
        assert db.profile("t").model.columns[1].distinct == 3


@pytest.mark.parametrize(
    ("engine", "kind", "values"),
    [
        ("postgresql", "INTERVAL", ["'1 day'", "'2 days'", "'-1 days'"]),
        ("postgresql", "NUMERIC", ["1", "1.5", "2.125"]),
        ("mysql", "DATE", ["'0000-01-01'", "'0001-01-01'", "'9999-12-31'"]),
        ("mysql", "DATETIME(6)", ["'2020-01-01 10:00:00'", "'2020-01-01 10:00:00.50'", "'2021-01-01'"]),
        ("mysql", "TEXT", ["'1'", "'2\\n'", "'3'", "'4'", "'5'"]),
        ("sqlite", "", ["0.5", "1234567890123456789", "7"]),
        ("sqlite", "", ["'1'", "'2' || char(9)", "'3'", "'4'", "'5'"]),
        ("sqlite", "", ["'2020-01-01 24:00:00'", "'2020-01-02 00:00:00'", "'2020-01-01 01:00:00'"]),
    ],
)
def test_awkward_values_give_the_same_model_copied_or_in_place(request, engine, kind, values):
    site = request.getfixturevalue(engine)
    rows = ", ".join(
        f"({one}, 'k{at}', '{'ab'[at % 2]}')" for at, one in enumerate(values) for _ in range(12)
    )
    site.run(f"CREATE TABLE t (x {kind}, kind TEXT, y TEXT)", f"INSERT INTO t VALUES {rows}")
    with site.connect() as db:
        for target, driver in (("y", "x"), ("x", "kind")):
            copied, in_place = (
                db.tree("t", target=target, nominal=target, include=driver, folds=0, in_place=one)
                for one in (False, True)
            )
            assert (rule_texts(copied), copied.model.objective.names) == (
                rule_texts(in_place),
                in_place.model.objective.names,
            )
            assert all(one.support == one.rule.outcome.support for one in copied.evaluate("t").drift)


@pytest.mark.parametrize(
    ("engine", "kind", "value", "zone"),
    [
        ("mysql", "DECIMAL(65, 30)", "123456789 + at / 4", None),
        ("mysql", "TIME", "SEC_TO_TIME(3600 * (at - 9))", None),
        ("postgresql", "INTERVAL", "INTERVAL '-1 day' + at * INTERVAL '10 minutes'", None),
        (
            "postgresql",
            "TIMESTAMPTZ",
            "TIMESTAMPTZ '1930-01-01' + at * INTERVAL '9 days'",
            "Europe/Amsterdam",
        ),
        ("postgresql", "TIMESTAMPTZ", "TIMESTAMPTZ '2024-01-01' + at * INTERVAL '9 days'", "<+09>-09"),
    ],
)
def test_values_in_an_unusual_form_are_still_copied(request, engine, kind, value, zone):
    site = request.getfixturevalue(engine)
    site.load("numbers", {"at": [at % 60 for at in range(180)]})
    site.run(
        f"CREATE TABLE t (x {kind}, y INT)", f"INSERT INTO t SELECT {value}, SIGN(at - 40.5) FROM numbers"
    )
    with site.connect() as db:
        if zone:
            db.engine.execute(f"SET TimeZone = '{zone}'")
        result = db.tree("t", target="y", folds=0, no_derive=True)
        assert "in place" not in result.show()
        assert result.evaluate("t").accuracy == 1
        if kind.startswith("DECIMAL"):
            assert "in place" not in db.tree("t", target="x", folds=0).show()


def test_the_server_is_let_go_before_the_search(postgresql):
    open_transactions = []

    class Watching(Statements):
        def progress(self, activity):
            if activity.startswith("Coding"):
                idle = "SELECT COUNT(*) FROM pg_stat_activity WHERE state = 'idle in transaction'"
                open_transactions.extend(postgresql.run(idle))

    postgresql.load("t", TABLE)
    with postgresql.connect(observer=Watching()) as db:
        db.tree("t", target="y", folds=0)
    assert open_transactions == [(0,)]


def test_a_standby(postgresql, tmp_path):
    postgresql.load("t", TABLE)
    with servers.standby(postgresql.folder) as folder:
        address = postgresql.address.replace(postgresql.folder, folder)
        with sqlmine.connect(address, store=tmp_path / "models.duckdb") as db:
            assert db.engine.row("SELECT pg_is_in_recovery()") == (True,)
            assert_every_verb_works(db)


def test_a_pool_passes_no_setting_or_table_on_to_the_next_client(postgresql):
    import psycopg

    require("pgbouncer", "psycopg", "pgbouncer")
    postgresql.load("t", TABLE)
    state = (
        "SELECT (SELECT string_agg(name || setting, ',' ORDER BY name) FROM pg_settings),"
        " (SELECT COUNT(*) FROM pg_class WHERE relpersistence = 't'), pg_backend_pid()"
    )
    with servers.pgbouncer(postgresql.folder) as folder:
        address = postgresql.address.replace(postgresql.folder, folder)
        with (
            psycopg.connect(address, autocommit=True, application_name="other") as other,
            sqlmine.connect(address) as db,
        ):
            before = other.execute(state).fetchall()
            assert learned(db) == learned(db, in_place=True, name="m") == RULES
            assert len(db.predict("m", "t")) == 120
            assert other.execute(state).fetchall() == before


def test_a_publication_of_all_tables(postgresql):
    postgresql.load("t", TABLE)
    postgresql.run("CREATE PUBLICATION everything FOR ALL TABLES")
    try:
        with postgresql.connect() as db:
            assert learned(db, name="m") == learned(db, name="m", replace=True) == RULES
            db.drop("m")
    finally:
        postgresql.run("DROP PUBLICATION everything")


def test_a_time_limit_is_named_as_the_cause(postgresql):
    class Limiting(Statements):
        def statement(self, sql):
            if "sqlmine_keyed AS" in sql and not self.seen:
                self.seen.append(sql)
                db.engine.rows("SET LOCAL statement_timeout = 20")
                db.engine.rows("SELECT pg_sleep(1)")

    postgresql.load("t", TABLE)
    with postgresql.connect(observer=Limiting()) as db, pytest.raises(SqlmineError, match="time limit"):
        db.tree("t", target="y", in_place=True)


def test_a_join_passes_over_what_it_cannot_read_and_over_partitions(postgresql):
    postgresql.load("t", {"t_id": list(range(120)), **TABLE})
    postgresql.run(
        "ALTER TABLE t ADD PRIMARY KEY (t_id)",
        "CREATE MATERIALIZED VIEW unfilled AS SELECT t_id FROM t WITH NO DATA",
        "CREATE TABLE t_lines (t_id BIGINT REFERENCES t, n INT) PARTITION BY LIST (n)",
        *(f"CREATE TABLE t_lines_{n} PARTITION OF t_lines FOR VALUES IN ({n})" for n in (1, 2)),
        "INSERT INTO t_lines SELECT t_id, n FROM t, generate_series(1, 2) AS n"
        " WHERE n = 1 OR y = 'yes' OR x < 9",
    )
    with postgresql.connect() as db:
        model = db.profile("t", "y", join=True, exclude="x").model
    assert {one.name.split(".")[0] for one in model.columns if "." in one.name} == {"t_lines"}


def test_another_encoding_and_other_styles(postgresql):
    import psycopg

    with psycopg.connect(postgresql.address, autocommit=True) as admin:
        admin.execute("DROP DATABASE IF EXISTS cyrillic")
        admin.execute("CREATE DATABASE cyrillic ENCODING 'WIN1251' TEMPLATE template0")
        admin.execute("ALTER DATABASE cyrillic SET IntervalStyle = iso_8601")
        admin.execute("ALTER DATABASE cyrillic SET DateStyle = German")
    with sqlmine.connect(postgresql.address.replace("/postgres?", "/cyrillic?")) as db:
        db.engine.execute(
            "CREATE TABLE t AS SELECT r * INTERVAL '7 hours' AS waited, DATE '2024-01-01' + r % 7 AS day,"
            " (ARRAY['low', 'high', '5', '9'])[1 + r % 4] AS size,"
            " CASE WHEN r > 40 AND r % 4 IN (1, 3) THEN 'да' ELSE 'нет' END AS y"
            " FROM generate_series(1, 200) AS r"
        )
        for in_place in (False, True):
            result = db.tree("t", target="y", folds=0, in_place=in_place)
            assert (set(result.model.tested_columns), result.evaluate("t").accuracy) == (
                {"waited", "size"},
                1,
            )
            assert set(result.predict("t")["prediction"]) == {"да", "нет"}


@pytest.mark.parametrize(("engine", "count", "kind"), [("postgresql", 820, "double"), ("mysql", 180, "text")])
def test_a_wide_table(request, engine, count, kind):
    site = request.getfixturevalue(engine)
    draw, names = random.Random(0), [f"c{at}" for at in range(count)]
    noise = {
        name: [draw.random() if kind == "double" else draw.choice("abc") for _ in range(120)]
        for name in names
    }
    site.types = site.types | {"text": "VARCHAR(300)"}
    if engine == "mysql":
        site.run("ALTER DATABASE site CHARACTER SET latin1")  # or it could not hold such a table itself
    site.load("t", TABLE | noise)
    with site.connect() as db:
        assert learned(db) == RULES


def test_mariadb_with_strict_settings():
    require("MariaDB and PyMySQL", "pymysql", "mariadbd")
    with servers.mariadb("--log-bin=log", "--binlog-format=STATEMENT") as folder:
        site = MySQLSite(folder)
        site.load("t", TABLE)
        site.run("SET GLOBAL sql_safe_updates = 1, GLOBAL sql_select_limit = 5")
        with site.connect() as db:
            assert learned(db, name="m") == learned(db, name="m", replace=True, in_place=True) == RULES
            assert len(db.predict("m", "t")) == 120


def test_mysql_itself(duck):
    if not servers.MYSQLD.exists():
        missing("MySQL, which `make .venv/mysql/bin/mysqld` installs")
    with servers.mysql() as folder:
        site = MySQLSite(folder)
        assert_same_as_duckdb(site, duck, hard_values(), "y", single="real")
        site = MySQLSite(folder)
        site.load("t", TABLE)
        site.run("SET GLOBAL sql_require_primary_key = ON, GLOBAL sql_safe_updates = 1")
        with site.connect() as db:
            assert_every_verb_works(db)
            assert learned(db, name="m", in_place=True) == RULES
            fuzzy = db.select("t", target="y", method="fuzzy-dependency", folds=2, in_place=True)
            assert "x" in fuzzy.selected
            db.predict("m", "t", into="scored")
            assert db.engine.column_names("SELECT * FROM scored")[:3] == list(TABLE)
            db.drop("m")


@pytest.mark.parametrize(("engine", "key"), [("mysql", "C{}".format), ("mysql", int), ("sqlite", int)])
def test_a_join_on_text_does_not_compare_all_pairs_of_rows(request, engine, key):
    site = request.getfixturevalue(engine)
    site.load("customers", {"customer_id": list(map(key, range(300))), "tier": ["a", "b"] * 150})
    site.load("t", TABLE | {"customer_id": [str(key(at * 2)) for at in range(120)]})
    with site.connect() as db:
        model = db.profile("t", key="customer_id=customers.customer_id").model
        plan = str(db.engine.rows(f"EXPLAIN {'QUERY PLAN' * (engine == 'sqlite')} {model.source_sql}"))
    assert model.joins[0].matched == 1
    assert "AUTOMATIC" in plan or "'ref'" in plan or "hash_ALL" in plan


def test_an_expression_runs_as_it_is_written(sqlite):
    with sqlite.holding({"x": [at / 2 for at in range(40)], "n": [at % 4 for at in range(40)]}) as db:
        result = db.tree("t", target="mod(t.x, 2) > 1 -- a half over", derive="rest=mod(X, 2)", folds=0)
        assert (result.model.objective.names, result.evaluate("t").accuracy) == (("false", "true"), 1)
        assert "mod(source.`x`, 2)" in db.profile("t", derive="rest=mod(X, 2)").model.source_sql


def test_a_new_store_is_in_the_storage_version_that_duckdb_1_opens(duck, tmp_path):
    duck.load("t", TABLE)
    with duck.connect(store=tmp_path / "new.duckdb") as db:
        db.tree("t", target="y", folds=0)
    with duckdb.connect(tmp_path / "new.duckdb") as connection:
        [(tags,)] = connection.execute(
            "SELECT tags FROM duckdb_databases() WHERE database_name = 'new'"
        ).fetchall()
    assert tags["storage_version"].startswith("v1.2")


def test_a_pipe_gets_utf_8_under_any_code_page(duck):
    duck.load("t", TABLE | {"y": [{"yes": "có", "no": "không"}[one] for one in TABLE["y"]]})
    command = [sys.executable, "-m", "sqlmine", "tree", duck.address, "--target", "y", "--folds", "0"]
    assert "├".encode() in subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})


@pytest.mark.spark
def test_a_spark_server_that_is_not_there_is_named_at_once(spark_wanted):
    with closing(socket.socket()) as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(SqlmineError, match="refused"):
            sqlmine.connect(f"sc://127.0.0.1:{unused.getsockname()[1]}")
