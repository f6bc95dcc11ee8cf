"""Scores that are replaced or appended every night."""

import os
import signal
import subprocess
import sys
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import pandas as pd
import pytest

import sqlmine
from sqlmine import SqlmineError
from tests.manual import FENCE, section
from tests.support import Statements, missing

pytestmark = pytest.mark.slow

TABLE = {"id": list(range(120)), "x": [at * 7 % 60 for at in range(120)]}
TABLE["y"] = ["yes" if x > 30 else "no" for x in TABLE["x"]]
DBT = Path(__file__).resolve().parents[1] / ".venv/dbt/bin/dbt"


@pytest.fixture(params=["duck", "sqlite", "postgresql", "mysql"])
def db(request):
    with request.getfixturevalue(request.param).holding(TABLE) as connection:
        connection.tree("t", target="y", name="m", folds=0)
        yield connection


def count(db, table="scores"):
    return db.engine.row(f"SELECT COUNT(*) FROM {table}")[0]


def test_replacing_keeps_the_views_on_the_table_and_never_leaves_it_empty(db):
    db.predict("m", "t", into="scores", replace=True, keep="id")
    db.engine.execute("CREATE VIEW flagged AS SELECT id FROM scores WHERE prediction = 'yes'")
    assert db.engine.column_names("SELECT * FROM scores") == [
        "id",
        "prediction",
        "confidence",
        "rule",
        "probability",
    ]
    with pytest.raises(SqlmineError, match="Add `replace` or `append`"):
        db.predict("m", "t", into="SCORES")
    db.predict("m", "SELECT * FROM t WHERE id < 60", into="scores", replace=True, keep="id", explain=True)
    assert (count(db), count(db, "flagged")) == (60, 29)
    with pytest.raises(SqlmineError, match="keeps its earlier scores"):
        db.predict("m", "SELECT * FROM t WHERE id < 0", into="scores", replace=True, keep="id")
    assert count(db, "scores WHERE reason IS NOT NULL") == 60


def test_appended_rows_carry_the_model_and_the_time_and_are_never_replaced(db):
    before = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}"
    db.tree(
        "t",
        target="CASE WHEN x > 9 THEN 'a far longer label' ELSE 'b' END",
        derive="z=x",
        name="a longer name",
        folds=0,
    )
    db.predict("m", "t", into="scores")
    for name in ("m", "m", "a longer name"):
        db.predict(name, "t", into="scores", append=True)
    runs = db.engine.rows("SELECT model, scored_at, COUNT(*) FROM scores GROUP BY model, scored_at")
    assert Counter((name, rows) for name, _, rows in runs) == {
        (None, 120): 1,
        ("m", 120): 2,
        ("a longer name", 120): 1,
    }
    assert all(str(at) >= before for name, at, _ in runs if name)
    with pytest.raises(SqlmineError, match="would erase"):
        db.predict("m", "t", into="scores", replace=True)


def test_a_run_that_overlaps_another_appends_nothing_twice(db):
    started = datetime.now(UTC)
    db.predict("m", "t", into="scores", append=True)
    with pytest.raises(SqlmineError, match="Another run"):
        db.predict("m", "t", into="scores", append=True, started=started)
    db.predict("m", "SELECT * FROM t WHERE id < 5", into="scores", append=True, started=started)
    assert count(db) == 125


@pytest.mark.parametrize(
    "options",
    [
        {"into": "scores", "replace": True},
        {"into": "scores", "append": True},
        {"view": "scores", "replace": True},
    ],
)
def test_a_users_own_table_is_never_touched_even_under_a_name_that_was_ours(db, options):
    kind = "VIEW" if "view" in options else "TABLE"
    db.predict("m", "t", **options)
    if kind == "TABLE":
        db.engine.execute("ALTER TABLE scores RENAME TO archive")
        with pytest.raises(SqlmineError, match="never changes your tables"):
            db.predict("m", "t", **options | {"into": "archive"})
    else:
        db.engine.execute("DROP VIEW scores")
    db.engine.execute(f"CREATE {kind} scores AS SELECT * FROM ({db.show('m', 'query')}) AS q WHERE id < 3")
    for name in ("scores", "t"):
        with pytest.raises(SqlmineError, match="never changes your tables"):
            db.predict(
                "m", "t", **{key: name if value == "scores" else value for key, value in options.items()}
            )
    assert (count(db), count(db, "t")) == (3, 120)


@pytest.mark.spark_in_ci
def test_a_view_is_replaced(site):
    with site.holding(TABLE) as db:
        db.tree("t", target="y", name="m", folds=0).predict("t", view="scores")
        db.tree("t", target="y", name="stump", folds=0, max_leaves=1).predict(
            "t", view="scores", replace=True
        )
        assert count(db, "scores WHERE prediction = 'no'") == 120


def test_a_view_is_not_replaced_by_scores_of_itself(db):
    db.predict("m", "t", view="scores", keep="x")
    with pytest.raises(SqlmineError):
        db.predict("m", "scores", view="scores", replace=True, keep="x")
    assert count(db) == 120


@pytest.mark.parametrize("engine", ["postgresql", "mysql"])
def test_replacing_neither_rounds_nor_cascades_into_a_users_table(request, engine):
    with request.getfixturevalue(engine).holding(TABLE) as db:
        result, rows = (
            db.tree("t", target="y", folds=0),
            "SELECT id, x, CAST(x / 7.0 AS DECIMAL(9, {})) AS n FROM t",
        )
        result.predict(rows.format(2), into="scores")
        if engine == "mysql":  # it widens the column
            result.predict(rows.format(4), into="scores", replace=True)
            assert count(db, "scores WHERE n = ROUND(x / 7.0, 4)") == 120
        else:
            with pytest.raises(SqlmineError, match="n is now"):
                result.predict(rows.format(4), into="scores", replace=True)
        db.engine.execute("ALTER TABLE scores ADD PRIMARY KEY (id)")
        db.engine.execute(
            "CREATE TABLE calls (id BIGINT, FOREIGN KEY (id) REFERENCES scores (id) ON DELETE CASCADE)"
        )
        db.engine.execute("INSERT INTO calls VALUES (1)")
        with pytest.raises(SqlmineError, match="would change another table"):
            result.predict(rows.format(2), into="scores", replace=True)
        assert count(db, "calls") == 1
        db.engine.execute("DROP TABLE calls")


def test_a_value_is_never_rounded_to_fit(db):
    db.predict("m", "SELECT x, 1 AS n FROM t", into="scores")
    if not db.engine.dialect.has_column_types:
        db.predict("m", "SELECT x, 1.5 AS n FROM t", into="scores", replace=True)
        assert count(db, "scores WHERE n = 1.5") == 120
        return
    with pytest.raises(SqlmineError, match=r"^n is now"):
        db.predict("m", "SELECT x, 1.5 AS n FROM t", into="scores", replace=True)
    assert count(db, "scores WHERE n = 1") == 120


def test_a_source_may_read_the_scores_that_it_replaces(db):
    db.predict("m", "SELECT * FROM t WHERE id < 20", into="scores")
    db.predict("m", "SELECT * FROM t WHERE id NOT IN (SELECT id FROM scores)", into="scores", replace=True)
    assert (count(db), count(db, "scores WHERE id >= 20")) == (100, 100)


def test_a_users_column_is_never_mixed_with_an_added_one_of_its_name(db):
    for _ in range(2):
        db.predict("m", "SELECT x, 'coupe' AS model FROM t", into="cars", append=True)
    assert count(db, "cars WHERE model = 'coupe' AND sqlmine_model = 'm'") == 240
    for rows in ("SELECT x FROM t", "SELECT x, 'coupe' AS model, 1 AS confidence FROM t"):
        with pytest.raises(SqlmineError, match="of their own"):
            db.predict("m", rows, into="cars", append=True)


def test_nightly_files_may_differ_in_their_types(cli, tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{x},{x > 30}\n" for x in TABLE["x"]))
    cli("tree", "t.csv", "--target", "y", "--name", "m", "--folds", 0)
    for rows in ("5,\n50,", "7.5,7", "9,word"):
        (tmp_path / "night.csv").write_text(f"x,note\n{rows}\n")
        cli("predict", "night.csv", "m", "--into", "scores", "--append")
    with duckdb.connect(tmp_path / "sqlmine.duckdb") as store:
        found = store.execute("SELECT x, note FROM scores").fetchall()
    assert found == [(5, None), (50, None), (7.5, "7"), (9, "word")]


@pytest.mark.parametrize("ids", [(2**53 + 1, 0.5), (0.5, 2**53 + 1)])
def test_widening_rounds_no_long_id(duck, ids):
    with duck.holding(TABLE) as db:
        db.tree("t", target="y", name="m", folds=0)
        for one in ids:
            db.predict("m", pd.DataFrame({"id": [one], "x": [1]}), into="scores", append=True)
        assert db.engine.rows("SELECT id FROM scores") == [(str(one),) for one in ids]


def test_grants_stay_a_reader_sees_old_or_new_rows_and_a_view_applies_the_readers_rights(postgresql):
    seen = []

    class Reading(Statements):
        def statement(self, sql):
            if sql.startswith(('INSERT INTO "scores"', 'SELECT 1 FROM "scores"')):
                seen.extend(postgresql.run("SET ROLE analyst", "SELECT COUNT(*) FROM scores"))

    postgresql.load("t", TABLE)
    with postgresql.connect(observer=Reading()) as db:
        result = db.tree("t", target="y", folds=0)
        result.predict("t", into="scores")
        result.predict("t", view="live")
        postgresql.run(
            "DROP ROLE IF EXISTS analyst",
            "CREATE ROLE analyst",
            "GRANT USAGE ON SCHEMA public TO analyst",
            "GRANT SELECT ON t, scores, live TO analyst",
            "ALTER TABLE t ENABLE ROW LEVEL SECURITY",
            "CREATE POLICY few ON t USING (id < 7)",
        )
        result.predict("SELECT * FROM t WHERE id < 50", into="public.scores", replace=True)
        result.predict("t", view="live", replace=True)
    assert set(seen) == {(120,)}
    counts = "SELECT (SELECT COUNT(*) FROM scores), (SELECT COUNT(*) FROM live)"
    assert postgresql.run("SET ROLE analyst", counts) == [(50, 7)]


KILLED_WRITER = """
import os, signal, sys, sqlmine
from sqlmine.observer import Observer

class Killing(Observer):
    has_inserted = False

    def statement(self, sql):
        if self.has_inserted:
            os.kill(os.getpid(), signal.SIGKILL)
        self.has_inserted = sql.startswith("INSERT")

address, table, mode = sys.argv[1:]
sqlmine.connect(address, observer=Killing()).predict("m", "tonight", into=table, **{mode: True})
"""


@pytest.mark.parametrize("engine", ["duck", "postgresql"])
def test_a_month_of_nights_with_a_kill_a_broken_feed_and_two_runs_at_once(request, engine, cli):
    site = request.getfixturevalue(engine)
    site.load("t", TABLE)
    cli("tree", site.address, "t", "--target", "y", "--name", "m")
    outputs, history = {"scores": "replace", "history": "append"}, {}
    for night in range(1, 31):
        rows, x = 2000 + night, "NULL::INT" if night in (12, 13) else "(r * 7 + 3) % 60"
        feed = f"SELECT {night} AS night, r AS id, {x} AS x FROM generate_series(1, {rows}) AS q(r)"
        site.run("DROP TABLE IF EXISTS tonight", f"CREATE TABLE tonight AS {feed}")
        for table, mode in outputs.items():
            arguments = ["predict", site.address, "m", "tonight", "--into", table, f"--{mode}", "--quiet"]
            if night in (12, 13):
                assert "x is missing in 100%" in cli(*arguments, status=2).stderr
            elif night in (7, 21):
                killed = subprocess.run(
                    [sys.executable, "-c", KILLED_WRITER, site.address, table, mode], check=False
                )
                assert killed.returncode == -signal.SIGKILL
            elif night in (1, 17, 26):
                both = [subprocess.Popen([sys.executable, "-m", "sqlmine", *arguments]) for _ in range(2)]
                assert sorted(one.wait() for one in both) in ([0, 0], [0, 2])
            else:
                cli(*arguments)
        history |= {} if night in (7, 12, 13, 21) else {night: rows}
        counted = "SELECT night, COUNT(*) FROM {} WHERE (prediction = 'yes') = (x > 30) GROUP BY night"
        assert dict(site.run(counted.format("history"))) == history
        assert site.run(counted.format("scores")) == [max(history.items())]


def test_the_manuals_dbt_model_runs(cli, tmp_path):
    if not DBT.exists():
        missing("dbt-duckdb, which `make .venv/dbt/bin/dbt` installs")
    cli("demo")
    (tmp_path / "models").mkdir()
    (tmp_path / "dbt_project.yml").write_text("name: shop\nprofile: shop\n")
    profile = "shop: {target: dev, outputs: {dev: {type: duckdb, path: shop.duckdb}}}\n"
    (tmp_path / "profiles.yml").write_text(profile)
    [(_, script)] = FENCE.findall(section("docs/reference/production.md", "dbt"))
    path = os.pathsep.join([str(Path(sys.executable).parent), str(DBT.parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}
    subprocess.run(["bash", "-ec", script], env=environment, check=True)
    with sqlmine.connect("shop.duckdb") as shop:
        shop.predict("late_orders", "orders", into="direct")
        assert count(shop, "late_order_scores") == count(shop, "orders")
        assert shop.engine.rows("FROM late_order_scores EXCEPT ALL FROM direct") == []
