"""What is particular to engines: that they agree, and their connections, roles and cancelling."""

import os
import random
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing

import pytest

from sqlmine import SqlmineError
from sqlmine.engines.catalog import ForeignKey, Keys
from tests.servers import wait_until
from tests.support import assert_consistent, read_data, rule_texts
from tests.test_sources import TABLE

TWINS = ["a", "A", "a ", "á", "a\\b", "a\\\\b", "${x}", "it's", "", None]


def hard_values(rows=6000):
    draw = random.Random(0)
    table = {
        "twin": [draw.choice(TWINS) for _ in range(rows)],
        "single": [draw.choice([0.1, 0.2, 0.3, 0.7, None]) for _ in range(rows)],
        "amount": [None if draw.random() < 0.05 else draw.lognormvariate(0, 2) for _ in range(rows)],
    }
    table["y"] = [
        draw.choice(TWINS[:4])
        if draw.random() < 0.1
        else TWINS[(TWINS.index(twin) + (single == 0.1)) % 3 + ((amount or 9) > 3)]
        for twin, single, amount in zip(*table.values(), strict=True)
    ]
    return table


def assert_same_as_duckdb(site, duck, table, target, **kinds):
    results = []
    for one in (duck, site):
        with one.holding(table, **kinds) as db:
            results.append(db.tree("t", target=target, name="m", replace=True))
            assert_consistent(db, results[-1])
    expected, found = results
    assert len(expected.model.rules) > 10
    assert rule_texts(found) == rule_texts(expected)
    assert found.validation == expected.validation
    exported = expected.show("sql", site.name)
    right = site.run(
        f"SELECT COUNT(*) FROM t WHERE {db.engine.dialect.exact_text(exported)} = {site.quote(target)}"
    )
    assert right == [(sum(rule.outcome.rows[rule.outcome.prediction] for rule in expected.model.rules),)]


def test_hard_values_give_the_same_rules_and_folds_everywhere(site, duck):
    assert_same_as_duckdb(site, duck, hard_values(), "y", single="real")


@pytest.mark.slow
@pytest.mark.spark_in_ci
def test_adult_gives_the_same_rules_and_folds_everywhere(site, duck):
    assert_same_as_duckdb(site, duck, read_data("uci/adult_train.csv"), "class")


@pytest.mark.spark_in_ci
def test_a_model_can_be_stored_and_scored_into_another_engine(site, duck, tmp_path):
    origin = type(duck)(tmp_path / "origin")
    origin.load("t", hard_values(300), single="real")
    with origin.connect(store=site.address) as db:
        result = db.tree("t", target="y", folds=0)
        assert db.model(result.name).model.rules == result.model.rules
        result.predict("t", into="scored")
        with pytest.raises(SqlmineError, match="Use `into`"):
            result.predict("t", view="live")
    copied = "SELECT twin, amount, y FROM "
    assert sorted(site.run(copied + "scored"), key=repr) == sorted(origin.run(copied + "t"), key=repr)


@pytest.mark.spark_in_ci(in_place=True)
def test_no_work_table_outlives_a_failure(site):
    with site.holding(TABLE) as db:
        made = []
        db.engine.observer.statement = lambda sql: made.extend(re.findall(r"sqlmine_work_\w+", sql))
        with pytest.raises(SqlmineError, match="too few"):
            db.tree("SELECT * FROM t", target="y", folds=50)
        with pytest.raises(SqlmineError, match="The database said"):
            db.engine.rows(f"SELECT * FROM {made[0]}")


@pytest.mark.parametrize("engine", ["duck", "sqlite", "postgresql", "mysql"])
def test_declared_keys_are_read(request, engine):
    site = request.getfixturevalue(engine)
    site.run(
        "CREATE TABLE parent (a INT, b INT, PRIMARY KEY (b, a))",
        "CREATE TABLE child (id INT PRIMARY KEY, x INT, y INT, FOREIGN KEY (y, x) REFERENCES parent (b, a))",
    )
    with site.connect() as db:
        assert {table.name: db.engine.keys(table) for table in db.engine.tables()} == {
            "parent": Keys(("b", "a")),
            "child": Keys(("id",), (ForeignKey(("y", "x"), ("parent",), ("b", "a")),)),
        }


def test_sqlite_types_come_from_the_values(sqlite):
    sqlite.run(
        "CREATE TABLE t (n TEXT COLLATE NOCASE, mixed INT, moment, raw, number INT, y)",
        *(
            f"INSERT INTO t VALUES ('{letter}', {mixed}, '2020-01-0{moment}', x'00', {number}, '{label}')"
            for letter, mixed, moment, number, label in [
                ("a", 1, "1T10:00", 1, "p"),
                ("A", "'one'", "1 11:00:00", 1.5, "q"),
            ]
            * 9
        ),
    )
    with sqlite.connect() as db:
        types = [column.type.value for column in db.profile().model.columns]
        assert types == ["label", "label", "timestamp", "opaque", "double", "text"]
        for name in ("n", "mixed", "moment"):
            result = db.tree("t", target="y", include=name)
            assert result.validation.accuracy == 1
            assert_consistent(db, result)


def test_a_missing_driver_gets_its_install_command(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert "pip install '.[postgresql]'" in cli("tables", "postgresql:///db?host=/absent", status=2).stderr


ENDLESS = "SELECT a.x, a.y FROM t AS a, t AS b, t AS c, t AS d WHERE a.x * b.x + c.x * d.x = 17988001"
RUNNING = {
    "postgresql": "SELECT COUNT(*) FROM pg_stat_activity WHERE state = 'active' AND query LIKE 'WITH%'",
    "mysql": "SELECT COUNT(*) FROM information_schema.processlist WHERE info LIKE 'WITH%'",
}


@pytest.mark.parametrize("engine", ["duck", "sqlite", "postgresql", "mysql"])
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_ctrl_c_or_a_request_to_end_cancels_the_running_query(request, engine, ending):
    site = request.getfixturevalue(engine)
    site.load("t", {"x": list(range(3000)), "y": ["a", "b"] * 1500})
    command = [sys.executable, "-m", "sqlmine", "tree", site.address, ENDLESS, "--target", "y", "--show-sql"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=_heed_ctrl_c) as process:
        next(
            line
            for line in process.stderr
            if re.search("TEMPORARY TABLE|group_concat|AS few|sqlmine_read", line)
        )
        if engine in RUNNING:
            wait_until(lambda: site.run(RUNNING[engine]) == [(1,)], 10)
        time.sleep(0.5)
        process.send_signal(ending)
        try:
            errors = process.communicate(timeout=30)[1]
        finally:
            process.kill()
    assert errors.endswith("Aborted!\n")
    assert "Traceback" not in errors
    if engine in RUNNING:
        wait_until(lambda: site.run(RUNNING[engine]) == [(0,)], 10)


def _heed_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a test run in the background passes on that it ignores it


@pytest.fixture
def spark_environment(spark_wanted, tmp_path, monkeypatch):
    """For Spark in a process of its own, with its files in the test's folder and its ports on loopback."""
    import pyspark

    monkeypatch.chdir(tmp_path)
    home = pyspark.__path__[0]
    return os.environ | {
        "SPARK_HOME": home,
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_SCALA_VERSION": "2.13",
        "SPARK_WORKER_DIR": str(tmp_path),
    }


def learn_and_show(address, environment):
    """Two commands, so that the model must outlive the first one's session."""
    query = "SELECT id % 100 AS x, id % 7 AS other, id % 100 > 41 AS y FROM range(0, 20000, 1, 4)"
    for arguments in (
        ["tree", address, query, "--target", "y", "--name", "m", "--folds", "2"],
        ["show", address, "m"],
    ):
        output = subprocess.check_output(
            [sys.executable, "-m", "sqlmine", *arguments], env=environment, text=True
        )
        assert "x <= 41" in output
        assert "Accuracy 100.0%" in output


@pytest.mark.spark(in_ci=False)
def test_spark_with_two_executor_processes(spark_environment):
    learn_and_show("spark://local-cluster[2,1,1024]", spark_environment)


SPARK_JOB = """
import os, re, signal, sqlmine
from pathlib import Path
from contextlib import suppress
from sqlmine.observer import Observer

def executors(parent=os.getpid()):
    for thread in Path(f"/proc/{parent}/task").glob("*"):
        with suppress(OSError):
            for child in map(int, thread.joinpath("children").read_text().split()):
                is_one = b"CoarseGrainedExecutorBackend" in Path(f"/proc/{child}/cmdline").read_bytes()
                yield from [child] if is_one else executors(child)

class Killing(Observer):
    armed = False

    def progress(self, activity):
        if self.armed and activity == "Counting all rows":
            for executor in executors():
                os.kill(executor, signal.SIGKILL)

rows = "SELECT id % 9973 AS x, id % 3001 AS shop, id % 9973 > 4100 AS y FROM range(0, 300000, 1, 4)"
observer = Killing()
with sqlmine.connect("spark://local-cluster[2,1,1024]", store="m.duckdb", observer=observer) as db:
    sent, sql = [], db.engine._session.sql
    db.engine._session.sql = lambda text: sent.append(text) or sql(text)
    model = db.tree(rows, target="y", group_by="shop", name="first").model
    print("supports", [rule.outcome.support for rule in model.rules], "executors", len(list(executors())))
    print("dependencies", [(one.lhs, one.rhs) for one in db.fds(rows, max_lhs=1).model.dependencies])
    exact = db.tree(rows, target="y", group_by="shop", exact=True, max_depth=1, folds=2, name="exact")
    print("exact", exact.model.whole.support, exact.validation.group_by)
    of_rows = (text for text in sent if "sqlmine_ranked_cells AS" not in text)
    print("one partition", [text for text in of_rows if re.search(r"OVER \\((?!PARTITION)", text)])
    observer.armed = True
    try:
        db.tree(rows, target="y", name="second")
    except sqlmine.SqlmineError as error:
        print(error)
    print("stored", sorted(db.models()["model"]))
"""


@pytest.mark.spark(in_ci=False)
def test_a_large_table_passes_through_no_single_partition_and_a_killed_executor_stores_nothing(
    spark_environment,
):
    output = subprocess.check_output([sys.executable, "-c", SPARK_JOB], env=spark_environment, text=True)
    below = sum(at % 9973 <= 4100 for at in range(300_000))
    assert f"supports {[below, 300_000 - below]} executors 2" in output
    assert "dependencies [(('x',), 'y')]" in output
    assert "one partition []" in output
    assert "An executor was lost" in output
    assert "exact 300000 shop" in output
    assert "stored ['exact', 'first']" in output


@pytest.mark.spark
def test_spark_connect(spark_environment):
    with closing(socket.create_server(("127.0.0.1", 0))) as free:
        port = free.getsockname()[1]
    command = [
        f"{spark_environment['SPARK_HOME']}/bin/spark-submit",
        "--class=org.apache.spark.sql.connect.service.SparkConnectServer",
        "--master=local[2]",
        "--conf=spark.ui.enabled=false",
        "--conf=spark.connect.grpc.binding.address=127.0.0.1",
        f"--conf=spark.connect.grpc.binding.port={port}",
        "spark-internal",
    ]

    def listening():
        with closing(socket.socket()) as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(
        command, env=spark_environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            wait_until(listening, 120)
            learn_and_show(f"sc://127.0.0.1:{port}", spark_environment)
        finally:
            server.terminate()


def test_times_learned_in_one_form_score_another_on_sqlite(duck, sqlite):
    duck.run(
        "CREATE TABLE t AS SELECT DATE '2024-01-01' + CAST(r AS INT) AS day, r > 9 AS y,"
        " TIMESTAMPTZ '2024-01-01 00:00+00' + to_days(r) AS zoned FROM range(20) AS q(r)"
    )
    moments = [f"2024-01-{day:02} 00:00:00" for day in range(1, 21)]
    sqlite.load("t", {"day": moments, "zoned": moments, "y": [day > 9 for day in range(20)]})
    for name in ("day", "zoned"):
        with duck.connect(store=sqlite.address) as db:
            db.tree("t", target="y", include=name, name=name, folds=0)
        with sqlite.connect() as db:
            assert db.evaluate(name, "t").accuracy == 1


def test_wide_numbers_and_endless_dates_survive_scoring(postgresql, duck):
    postgresql.load("t", TABLE)
    rows = "SELECT x, 0.123456789012345 AS exact, DATE 'infinity' AS until FROM t"
    with postgresql.connect(store=duck.address) as db:
        result = db.tree("t", target="y", folds=0)
        assert set(result.predict(rows)["until"]) == {"infinity"}
        result.predict(rows, into="scored")
    assert duck.run("SELECT DISTINCT exact FROM scored") == [("0.123456789012345",)]


def test_mysql_bits_and_a_latin1_client(mysql):
    mysql.load("t", {"x": ["ü", "u", "u"] * 9})
    mysql.run("ALTER TABLE t ADD y BIT(1)", "UPDATE t SET y = HEX(x) <> '75'")
    with mysql.connect() as db:
        result = db.tree("t", target="y", folds=0, include="x")
    assert rule_texts(result)[0] == ("x = 'ü'", "true", 9)
    with closing(mysql.open()) as client, client.cursor() as cursor:
        client.set_character_set("latin1")
        assert cursor.execute(f"SELECT * FROM t WHERE {result.rules['condition_sql'][0]}") == 9


def test_a_misplaced_url_keeps_its_password(cli, duck):
    for arguments in (
        ["profile", duck.address, "mysql://me:s3cret@host/db"],
        ["tables", "postgresql:/me:s3cret@/db"],
    ):
        assert "s3cret" not in cli(*arguments, status=2).output
