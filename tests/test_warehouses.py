"""ClickHouse and Trino give DuckDB's results, and are asked for nothing but a few SELECTs."""

import math
import random
import re
from datetime import date, datetime, timedelta
from decimal import Decimal

import duckdb
import pandas as pd
import pytest
import sqlglot
from sqlglot import exp

import sqlmine
from sqlmine import DryRun, SqlmineError
from sqlmine.base.options import WAREHOUSES
from sqlmine.base.values import ValueType
from sqlmine.engines import dialect_named
from sqlmine.engines.warehouses import redshift
from sqlmine.engines.warehouses.check import _of_numbers, check_dialect
from sqlmine.engines.warehouses.reader import Warehouse
from sqlmine.observer import Observer
from tests.support import Statements, assert_consistent, heard
from tests.test_sampling import ROWS, SAMPLE, searched, small_samples, table

__all__ = ["small_samples"]

pytestmark = pytest.mark.slow
ODD_TEXTS = ["a", "A", "a ", "á", "a\\b", "100%%", "it's", "漢\n", "", None]
NOT_ALIASES = {
    *sqlglot.Dialect.get_or_raise("bigquery").generator_class.RESERVED_KEYWORDS,
    *sqlglot.Dialect.get_or_raise("redshift").generator_class.RESERVED_KEYWORDS,
    *("increment", "minus", "qualify", "regexp", "row", "rows", "sample", "start", "values"),
}
"""The words that BigQuery, Redshift and Snowflake reserve."""


@pytest.fixture(
    params=[pytest.param(name, marks=getattr(pytest.mark, name)) for name in ("clickhouse", "trino")]
)
def warehouse(request):
    return request.getfixturevalue(request.param)


class Recording:
    """A DB-API connection that notes each statement, and can do nothing else."""

    def __init__(self, connection):
        self._connection = connection
        self.statements = []

    def cursor(self):
        recording, cursor = self, self._connection.cursor()

        class Cursor:
            fetchall, fetchmany, close = cursor.fetchall, cursor.fetchmany, cursor.close
            description = property(lambda _: cursor.description)

            def execute(self, sql):
                recording.statements.append(sql)
                cursor.execute(sql)

        return Cursor()

    def scans(self, name):
        return [sql for sql in self.statements if f'FROM "{name}"' in sql and "LIMIT 0" not in sql]


def shop():
    """Orders with the values that engines get wrong, and their customers."""
    draw = random.Random(0)
    rows = range(600)
    orders = {
        "order_id": list(rows),
        "customer_id": [draw.randrange(60) for _ in rows],
        "placed": [datetime(1969, 3, 1) + timedelta(seconds=draw.uniform(0, 5e7)) for _ in rows],
        "born": [date(1925, 1, 1) + timedelta(draw.randrange(9000)) for _ in rows],
        "note": [draw.choice(ODD_TEXTS) for _ in rows],
        "weight": [draw.choice([None, math.nan, *[draw.lognormvariate(0, 2)] * 18]) for _ in rows],
        "serial": [2**53 + draw.randrange(8) for _ in rows],
        "price": [Decimal(draw.randrange(1, 9000)) / 100 for _ in rows],
        "size": [draw.choice(["low", "high", "very high", str(draw.randrange(100))]) for _ in rows],
        "arm": [draw.choice(["old", "new"]) for _ in rows],
    }
    orders["shelf"] = [f"shelf {serial % 4 + (at % 97 == 0)}" for at, serial in enumerate(orders["serial"])]
    orders["late"] = [
        (note in ("a", "it's") or (weight or 0) > 3 or (serial > 2**53 + 4 and price > 50))
        != (draw.random() < 0.05)
        for note, weight, serial, price in zip(
            *map(orders.get, ["note", "weight", "serial", "price"]), strict=True
        )
    ]
    return {
        "orders": orders,
        "customers": {"customer_id": list(range(60)), "plan": ["free", "pro", None] * 20},
    }


PERIODS = {"before": "placed < DATE '1970-01-01'", "after": "placed >= DATE '1970-01-01'"}
VERBS = {
    "profile": lambda db: db.profile("orders", "late"),
    "tree": lambda db: db.tree("orders", target="late", folds=2),
    "amount": lambda db: db.tree("orders", target="price", folds=2),
    "rules": lambda db: db.rules("orders", target="late", folds=0),
    "scorecard": lambda db: db.scorecard("orders", target="late", folds=0),
    "segments": lambda db: db.segments("orders", metric="sum(price)", folds=2),
    "select": lambda db: db.select("orders", target="late", method="g3", folds=0),
    "fds": lambda db: db.fds("orders", include=["serial", "shelf", "arm"]),
    "check": lambda db: db.check("orders"),
    "terms": lambda db: db.terms("orders", "size"),
    "diff": lambda db: db.diff("orders", metric="avg(price)", **PERIODS),
    "experiment": lambda db: db.experiment("orders", arm="arm", control="old", metric="avg(price)"),
    "join": lambda db: db.tree("orders", target="late", join=True, time="placed"),
    "events": lambda db: db.tree("customers", target="next.orders.count > 1", horizon=90, folds=0),
}


def findings(result):
    """A report up to its notes, which tell what left the server."""
    return result.show(full=True).partition("\nNotes\n")[0].strip()


def answers(db, result):
    scored, _ = heard(db.predict, result, "orders", keep="order_id", explain=True)
    return scored.sort_values("order_id").round(9).to_numpy().tolist()


def unportable(statement, dialect):
    """The names in one SELECT that are reserved elsewhere, or both quoted and not (two, to Snowflake)."""
    [parsed] = sqlglot.parse(statement, dialect)
    assert isinstance(parsed, exp.Query)
    aliases = [node.args["alias"] for node in parsed.find_all(exp.Alias)]
    aliases += [node.this for node in parsed.find_all(exp.TableAlias)]
    named = [node for node in parsed.find_all(exp.Identifier) if node.name.startswith("sqlmine_")]
    quoted, bare = ({node.name for node in named if node.quoted is side} for side in (True, False))
    return ({alias.name for alias in aliases if not alias.quoted} & NOT_ALIASES) | (quoted & bare)


def test_every_verb_gives_duckdbs_result_by_selects_alone(warehouse, duck):
    for name, columns in shop().items():
        for site in (duck, warehouse):
            site.load(name, columns)
    recording = Recording(warehouse.connection)
    with duck.connect() as reference, sqlmine.connect(recording, dialect=warehouse.name) as db:
        for name, verb in VERBS.items():
            expected, result = verb(reference), verb(db)
            assert findings(result) == findings(expected), name
            if name in ("tree", "amount", "scorecard", "join"):
                assert answers(db, result) == answers(reference, expected), name
                assert str(db.evaluate(result, "orders")) == str(reference.evaluate(expected, "orders")), name
                query = expected.show("query", warehouse.name)
                exported = warehouse.run(f"SELECT order_id, prediction FROM ({query}) AS scored ORDER BY 1")
                assert list(map(list, exported)) == [row[:2] for row in answers(db, result)], name
        broken, expected = (one.violations("orders", "serial->shelf") for one in (db, reference))
        assert list(broken.groups()) == list(expected.groups()) != []
        assert db.tables()["rows"].tolist() == [60, 600]
    assert {flaw for sql in recording.statements for flaw in unportable(sql, warehouse.name)} == set()


def test_a_large_view_is_sampled_at_the_source_in_six_scans(warehouse, small_samples):
    columns = table() | {"essay": ["long"] * ROWS}
    warehouse.load("t", columns | {"tens": [number // 10 for number in columns["other"]]})
    warehouse.run("CREATE VIEW v AS SELECT * FROM t")
    recording = Recording(warehouse.connection)
    with sqlmine.connect(recording, dialect=warehouse.name) as db:
        result = db.tree("v", target="y", exclude="essay")
        scans = recording.scans("v")
        assert_consistent(db, result)
        assert result.evaluate("t").accuracy == 1
    assert len({*scans}) == len(scans) == 6
    assert not [sql for sql in scans if "essay" in sql or unportable(sql, warehouse.name)]
    assert (result.model.row_count, result.model.columns[0].missing) == (ROWS, columns["x"].count(None))
    totals, cost, left = result.model.notes[-3:]
    assert "may have seen different rows. Their totals agree" in totals
    assert cost.startswith("The server ran 6 scans in all")
    assert left == f"{searched(result)} rows left the server."
    assert 0.8 * SAMPLE < searched(result) < 1.2 * SAMPLE


def test_instants_are_read_in_the_sessions_zone_whatever_their_own(warehouse, duck):
    moments = [datetime(2024, 3, 28) + timedelta(minutes=37 * step) for step in range(400)]
    columns = {
        "id": list(range(400)),
        "seen": moments,
        "y": [one > moments[150] or one.hour > 20 for one in moments],
    }
    zoned = {
        "duckdb": "seen AT TIME ZONE 'UTC'",
        "clickhouse": "toTimeZone(toDateTime64(toString(seen), 6, 'UTC'), 'Asia/Tokyo')",
        "trino": "at_timezone(with_timezone(seen, 'UTC'), 'Asia/Tokyo')",
    }
    found = []
    for site in (duck, warehouse):
        site.load("plain", columns)
        site.run(f"CREATE VIEW t AS SELECT id, {zoned[site.name]} AS seen, y FROM plain")
        with site.connect() as db:
            result = db.tree("t", target="y", numeric="seen", folds=0)
            assert_consistent(db, result)
            db.predict(result, "t", into="scores")
            stored = db.store.engine.rows("SELECT id, epoch(seen), prediction FROM scores ORDER BY id")
            found.append((findings(result), stored))
    assert found[0] == found[1]
    assert "seen.hour" in result.model.tested_columns


@pytest.mark.parametrize(("added", "said"), [(20, "counted 4,000, and a later one 4,020"), (400, None)])
def test_rows_that_arrive_between_scans_are_never_passed_over_in_silence(
    clickhouse, small_samples, added, said
):
    class Writing(Observer):
        def progress(self, activity):
            if activity.startswith("Coding"):
                clickhouse.run(f"INSERT INTO t SELECT * FROM t LIMIT {added}")

    clickhouse.load("t", table())
    with clickhouse.connect(observer=Writing()) as db:
        if said:
            assert said in " ".join(db.tree("t", target="y").model.notes)
            return
        with pytest.raises(SqlmineError, match="changed while they were read, from 4,000 to 4,400"):
            db.tree("t", target="y")
        assert db.store.names() == []


@pytest.mark.parametrize(
    ("query", "is_random"),
    [
        ('SELECT * FROM "t" WHERE randBernoulli(0.9) = 1', True),
        ('SELECT * FROM "t" LIMIT 3000', True),
        ("SELECT * FROM \"t\" WHERE kind <> 'Top 10 rand()'", False),
    ],
)
def test_a_query_or_view_is_read_once_only_if_it_is_random(clickhouse, small_samples, query, is_random):
    clickhouse.load("t", table())
    clickhouse.run(f"CREATE VIEW v AS {query}")
    with clickhouse.connect() as db:
        for source in (query, "v"):
            said = " ".join(db.profile(source, "y").model.notes)
            assert ("a random draw or a LIMIT" in said, db.engine.meter.scans == 1) == (is_random, is_random)


@pytest.mark.parametrize(
    ("template", "broken", "named"),
    [
        ("weekday_sql", "toDayOfWeek({}, 2)", "the weekday gives 0, not 7"),
        ("length_sql", "length({})", "the length of a text gives 5, not 2"),
        ("is_nan_sql", "({} = nan)", "NaN as missing gives nan"),
        ("settings_sql", "", "a row without a partner gives 3, not 2"),
        ("seconds_sql", "TIME_TO_UNIX({})", "a timestamp in seconds fails.*TIME_TO_UNIX"),
        ("remainder_sql", "({}) % 4 + 0 * {}", "the hash that draws samples"),
    ],
)
def test_a_broken_dialect_is_refused_on_connecting(clickhouse, monkeypatch, template, broken, named):
    monkeypatch.setattr(type(dialect_named("clickhouse")), template, broken)
    with pytest.raises(SqlmineError, match=f"its counts could be wrong: .*{named}"):
        clickhouse.connect()


@pytest.mark.parametrize("dialect", ["trino", "snowflake", "bigquery", "databricks", "redshift"])
def test_a_connection_under_another_dialect_is_refused(clickhouse, dialect):
    with pytest.raises(SqlmineError, match=f"does not read SQL as sqlmine's {dialect} dialect expects"):
        sqlmine.connect(clickhouse.connection, dialect=dialect)


@pytest.mark.postgresql
def test_the_types_catalogue_and_numbers_of_redshift_hold_on_postgresql(postgresql):
    """Redshift's own functions for dates and text are beyond it."""
    postgresql.load("t", {name: values[:5] for name, values in shop()["orders"].items()})
    with postgresql.connect() as db, postgresql.open() as connection:
        expected = [column.type for column in db.engine.describe("SELECT * FROM t")]
        reader = Warehouse(connection, redshift.PRODUCT, Observer())
        found = [column.type for column in reader.describe("SELECT * FROM t")]
        assert [entry.name for entry in reader.tables()] == ["t"]
        checks = [check for check in _of_numbers(reader.dialect) if not isinstance(check.expected, str)]
        assert {check.finding(*reader.row(f"SELECT {check.sql}")) for check in checks} == {None}
    assert found == [ValueType.LABEL if kind is ValueType.TEXT else kind for kind in expected]


@pytest.mark.spark
def test_the_sql_of_databricks_passes_the_check_on_spark(spark):
    with spark.connect() as db:
        db.engine.dialect = dialect_named("databricks")
        check_dialect(db.engine)
        assert db.engine.meter.scans == 1


@pytest.mark.parametrize("dialect", WAREHOUSES)
def test_a_model_is_written_in_each_dialect(dialect):
    tables = {name: pd.DataFrame(columns) for name, columns in shop().items()}
    with duckdb.connect() as connection:
        for name, rows in tables.items():
            connection.from_df(rows).create(name)
        with sqlmine.connect(connection) as db:
            result = db.scorecard("orders", target="late", join=True, folds=0)
    assert not unportable(result.show("query", dialect), dialect)
    assert not unportable(f"SELECT {result.show('sql', dialect)} AS answer FROM orders", dialect)


def test_a_dry_run_shows_the_scans_and_sends_none(clickhouse, small_samples, tmp_path):
    clickhouse.load("t", table())
    recording = Recording(clickhouse.connection)
    with (
        sqlmine.connect(recording, dialect="clickhouse", dry_run=True) as db,
        pytest.raises(DryRun) as raised,
    ):
        db.tree("t", target="y")
    assert (recording.scans("t"), list(tmp_path.iterdir())) == ([], [])
    with sqlmine.connect(recording, dialect="clickhouse") as db:
        db.tree("t", target="y")
    assert raised.value.scans[0].sql == recording.scans("t")[0]


def test_the_same_count_is_not_asked_twice(clickhouse):
    for name, columns in shop().items():
        clickhouse.load(name, columns)
    with clickhouse.connect(observer=(observer := Statements())) as db:
        db.profile("orders", "late", join=True)
    at_source = [
        sql for sql in observer.seen if re.search('"(orders|customers)"', sql) and "LIMIT 0" not in sql
    ]
    assert len({*at_source}) == len(at_source) == db.engine.meter.scans
