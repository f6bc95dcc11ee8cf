"""A back end says by its type what it can do, and one that only answers SELECTs can be mined."""

from contextlib import closing

import duckdb
import pytest

import sqlmine
from sqlmine import SqlmineError
from sqlmine.base.options import ConnectOptions
from sqlmine.engines import Reader, Workspace, Writer
from sqlmine.engines.duckdb import DuckDB
from sqlmine.engines.executor import Executor
from sqlmine.engines.mysql import MySQL
from sqlmine.engines.postgresql import PostgreSQL
from sqlmine.engines.spark import Spark
from sqlmine.engines.sqlite import SQLite
from sqlmine.engines.transactions import RepeatableReads, SnapshotReads, Transactional
from sqlmine.files.engine import Files
from sqlmine.observer import Observer
from tests.support import rule_texts

ABILITIES = {Executor, Workspace, Writer, Transactional, RepeatableReads, SnapshotReads}
PARCELS = """
CREATE TABLE parcels AS
SELECT i % 41 AS kg, ['air', 'road', 'sea'][i % 3 + 1] AS route, DATE '2024-01-01' + (i % 7)::INT AS sent,
    (i % 41 > 30 OR i % 3 = 2) <> (i % 29 = 0) AS late
FROM range(900) t(i)
"""


class Warehouse(Reader):
    """The least that a `Reader` must supply, over a DuckDB that it lets run nothing but SELECTs."""

    dialect = DuckDB.dialect
    driver_errors = DuckDB.driver_errors
    is_server = True

    def __init__(self, path):
        super().__init__("the warehouse", Observer())
        self._engine = DuckDB.open(path, Observer(), ConnectOptions(read_only=True))

    def _run(self, sql):
        if [statement.type for statement in duckdb.extract_statements(sql)] != [duckdb.StatementType.SELECT]:
            pytest.fail(f"not a SELECT: {sql}")
        return self._engine.rows(sql)

    def describe(self, query):
        return self._engine.describe(query)

    def tables(self):
        return self._engine.tables()

    def close(self):
        self._engine.close()


@pytest.fixture
def path(tmp_path):
    with duckdb.connect(tmp_path / "parcels.duckdb") as connection:
        connection.execute(PARCELS)
    return tmp_path / "parcels.duckdb"


@pytest.fixture
def db(path):
    with sqlmine.connect(Warehouse(path), store="models.duckdb") as database:
        yield database


@pytest.mark.parametrize(
    ("back_end", "lacks"),
    [
        (DuckDB, set()),
        (PostgreSQL, set()),
        (MySQL, {SnapshotReads}),
        (SQLite, {SnapshotReads, RepeatableReads}),
        (Spark, {SnapshotReads, RepeatableReads, Transactional}),
        (Files, {Writer}),
        (Warehouse, ABILITIES),
    ],
)
def test_a_back_end_claims_only_what_it_can_do(back_end, lacks):
    assert {ability for ability in ABILITIES if not issubclass(back_end, ability)} == lacks


def test_a_reader_has_nothing_to_fake():
    assert Reader.__abstractmethods__ == {"_run", "describe", "tables"}
    for name in ("execute", "transaction", "workspace", "materialize", "create_table", "insert"):
        assert not hasattr(Warehouse, name)


def test_a_reader_gives_the_rules_and_scores_that_duckdb_does(db, path):
    model = db.tree("parcels", target="late")
    with sqlmine.connect(path, store="others.duckdb") as direct:
        expected = direct.tree("parcels", target="late")
        scores = direct.predict(expected, "parcels")
    assert len(rule_texts(model)) > 2
    assert rule_texts(db.model(model.name)) == rule_texts(expected)
    assert model.validation == expected.validation
    assert "All 900 rows left the server, and all were searched." in model.model.notes
    assert db.predict(model, "parcels").equals(scores)

    db.predict(model, "parcels", into="scores")
    stored = db.store.engine.rows("SELECT kg, route, prediction FROM scores")
    assert sorted(stored) == sorted(scores[["kg", "route", "prediction"]].itertuples(index=False, name=None))


def test_a_large_table_of_a_reader_is_sampled(db, monkeypatch):
    monkeypatch.setattr("sqlmine.source.working_set.sample_size", lambda _: 500)
    monkeypatch.setattr("sqlmine.source.sampling.sample_size", lambda _: 500)
    model = db.tree("parcels", target="late").model
    assert model.row_count == 900
    assert model.settings["searched_rows"] < 900


def test_the_other_verbs_need_only_a_reader(db):
    assert db.tables()["rows"].tolist() == [900]
    assert db.evaluate(db.rules("parcels", target="late", folds=0), "parcels")
    assert db.scorecard("parcels", target="late", folds=0).name
    assert db.fds("parcels").show()
    assert db.diff("parcels", metric="sum(kg)", before="late", after="NOT late").show()
    tracked = db.select("parcels", target="late", method="fuzzy-distance", track=True)
    assert db.refresh(tracked).selected == tracked.selected


def test_a_reader_is_not_searched_in_place(db):
    with pytest.raises(SqlmineError, match=r"the warehouse can only be read.*Leave out `in_place`"):
        db.tree("parcels", target="late", in_place=True)


def test_rows_of_a_reader_that_cannot_be_copied_are_refused(db):
    huge = "SELECT *, 340282366920938463463374607431768211455::UHUGEINT AS huge FROM parcels"
    with pytest.raises(SqlmineError, match=r"cannot be copied, since huge has values.*Cast it"):
        db.tree(huge, target="late")


def test_no_view_is_made_over_a_reader(db):
    model = db.tree("parcels", target="late", folds=0)
    with pytest.raises(SqlmineError, match=r"cannot read the warehouse\. Use `into`"):
        db.predict(model, "parcels", view="scores")


def test_nothing_is_stored_in_a_reader(path):
    refusal = r"Results cannot be stored in the warehouse\. Name .*`store`"
    with sqlmine.connect(Warehouse(path)) as db:
        assert db.store.engine.name == "sqlmine.duckdb"
    with closing(Warehouse(path)) as warehouse, pytest.raises(SqlmineError, match=refusal):
        sqlmine.connect(warehouse, store=warehouse)
    with pytest.raises(SqlmineError, match=refusal):
        sqlmine.connect(path, store=Warehouse(path))
