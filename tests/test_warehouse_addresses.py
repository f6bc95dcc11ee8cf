"""clickhouse:// and trino:// on the command line: secrets, failures and Ctrl-C."""

import csv
import io
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import duckdb
import pytest

from tests import servers
from tests.servers import free_port, wait_until
from tests.test_sampling import table

pytestmark = pytest.mark.slow
SECRET = "s3cr3t-P4ss"


@pytest.fixture
def clickhouse_server(clickhouse):
    with servers.clickhouse(clickhouse.connection) as server:
        server.site, server.address = (
            clickhouse,
            f"clickhouse://ann:{SECRET}@127.0.0.1:{server.server_port}/site",
        )
        yield server


def stored_models():
    with closing(duckdb.connect("sqlmine.duckdb")) as store:
        has_models = store.execute("FROM duckdb_tables() WHERE table_name = 'sqlmine_models'").fetchall()
        return store.execute("SELECT model FROM sqlmine_models").fetchall() if has_models else []


@pytest.mark.parametrize("name", ["clickhouse_server", pytest.param("trino", marks=pytest.mark.trino)])
def test_an_address_is_mined_and_scored_into_a_local_store(request, cli, name):
    server = request.getfixturevalue(name)
    getattr(server, "site", server).load("t", columns := table(rows=500))
    learned = cli("tree", server.address, "t", "--target", "y", "--name", "m").output
    listed = cli("predict", server.address, "m", "t")
    written = cli("predict", server.address, "m", "t", "--into", "scores").output
    planned = cli("predict", server.address, "m", "t", "--into", "others", "--dry-run").stdout
    assert "The server ran 2 scans in all" in learned
    assert "Saved as m in sqlmine.duckdb" in learned
    assert [row["prediction"] for row in csv.DictReader(io.StringIO(listed.stdout))].count("yes") == columns[
        "y"
    ].count("yes")
    assert "The server ran" in listed.stderr
    assert "-- 2. Score the rows.\nSELECT" in planned
    with closing(duckdb.connect("sqlmine.duckdb")) as store:
        assert store.execute("SELECT COUNT(*) FROM scores WHERE prediction = y").fetchall() == [(500,)]
        assert store.execute("FROM duckdb_tables() WHERE table_name = 'others'").fetchall() == []
    assert SECRET not in learned + listed.output + written
    assert SECRET.encode() not in Path("sqlmine.duckdb").read_bytes()


def test_options_fixed_texts_and_bytes_on_clickhouse(clickhouse_server, cli):
    clickhouse_server.site.run(
        "CREATE TABLE t ENGINE = Memory AS SELECT toFixedString(['PBI', 'MKE'][number % 2 + 1], 3) AS goal,"
        " number % 2 AS y, unhex('ff00fe') AS raw FROM numbers(200)"
    )
    address = f"{clickhouse_server.address}?secure=false&password={SECRET}&session_timezone=Asia/Tokyo"
    assert "no UTF-8 text" in cli("tree", address, "t", "--target", "y", status=2).stderr
    cli("tree", address, "t", "--target", "y", "--exclude", "raw", "--name", "m")
    assert "\nPBI,0," in cli("predict", address, "m", "t", "--keep", "goal").stdout


@pytest.mark.parametrize(
    "form", ["clickhouse://ann:{}@{}/db", "trino://ann:{}@{}/c/s", "trino://{1}/c?access_token={0}"]
)
def test_a_server_that_does_not_answer_is_named_without_its_secret(cli, form):
    output = cli("tables", form.format(SECRET, f"127.0.0.1:{free_port()}"), status=2).output
    assert ("Cannot connect" in output, "***" in output, SECRET in output) == (True, True, False)


def test_a_lost_connection_gives_its_cause_and_stores_nothing(clickhouse_server, cli):
    clickhouse_server.site.load("t", table(rows=500))
    clickhouse_server.cut_at = "c0_out"
    output = cli("tree", clickhouse_server.address, "t", "--target", "y", status=2).output
    assert "The connection was lost, and nothing was stored" in output
    assert (SECRET in output, stored_models()) == (False, [])


@pytest.mark.parametrize(
    ("setting", "said"),
    [("max_execution_time = 0.2", "ran into the server's time limit"), ("readonly = 1", "readonly = 2")],
)
def test_a_limit_of_the_server_gives_its_cause(clickhouse_server, cli, setting, said):
    clickhouse_server.site.run(f"SET {setting}")
    endless = "SELECT number % 7 AS x, number % 2 AS y FROM system.numbers"
    output = cli("tree", clickhouse_server.address, endless, "--target", "y", status=2).output
    assert said in output
    assert stored_models() == []


@pytest.mark.trino
def test_ctrl_c_cancels_the_query_at_the_server(trino):
    numbers = ", ".join(f"UNNEST(sequence(1, 9999)) AS all_{name}({name})" for name in "abc")
    endless = f"SELECT a % 7 AS x, (a + b + c) % 2 AS y FROM {numbers}"
    command = [sys.executable, "-m", "sqlmine", "tree", trino.address, endless, "--target", "y"]

    def states():
        is_the_count = "source = 'sqlmine' AND query LIKE '%all_c(c)%GROUP BY%'"
        return trino.run(f"SELECT state, error_code FROM system.runtime.queries WHERE {is_the_count}")

    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: ("RUNNING", None) in states())
        process.send_signal(signal.SIGINT)
    wait_until(lambda: states() == [("FAILED", "USER_CANCELED")], seconds=20)
    assert (process.returncode, stored_models()) == (1, [])
