import duckdb
import pandas
import pytest

import sqlmine
from sqlmine import SqlmineError
from sqlmine.observer import Observer
from tests.support import rows_right

TABLE = {"x": [1, 2, 3, 4] * 10, "y": list("aabb") * 10}


def test_a_table_a_view_and_a_query_are_alike(site):
    site.load("t", TABLE)
    site.run("CREATE VIEW v AS SELECT * FROM t")
    with site.connect() as db:
        sources = ["t", "T", "v", "WITH w AS (SELECT * FROM t) SELECT * FROM w; -- all of it"]
        assert len({db.tree(source, target="y", folds=0).model.rules for source in sources}) == 1
        assert list(db.tables()["kind"]) == ["table", "view"]


def test_a_table_in_another_schema(duck):
    duck.load("t", TABLE)
    duck.run("CREATE SCHEMA sales", 'CREATE TABLE sales."my t" AS FROM t')
    with duck.connect() as db:
        assert db.tree("sales.my t", target="y").model.source_sql == 'SELECT * FROM "sales"."my t"'
        assert db.tree("main.t", target="y").model.source == "t"
        with pytest.raises(SqlmineError, match="has 2 tables"):
            db.profile()


@pytest.mark.parametrize(
    "text",
    [
        "DELETE FROM t",
        "DROP TABLE t",
        "SELECT * FROM t; DELETE FROM t",
        "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone",
        "WITH w AS (SELECT 1) DELETE FROM t",
        "SELECT * INTO copied FROM t",
        "SELECT * FROM t) AS a; DELETE FROM t; SELECT * FROM (SELECT 1",
        "t; DELETE FROM t",
    ],
)
@pytest.mark.spark_in_ci
def test_anything_but_one_select_is_refused(site, text):
    with site.holding(TABLE) as db:
        with pytest.raises(SqlmineError, match=r"Nothing was run|Cannot read"):
            db.tree(text, target="y")
        with pytest.raises(SqlmineError):
            db.tree("t", target=text)
    assert site.run("SELECT COUNT(*) FROM t") == [(40,)]


def test_a_random_query_is_read_once(duck):
    with duck.connect() as db:
        result = db.tree("SELECT x, x > 0.5 AS y FROM (SELECT random() AS x FROM range(500))", target="y")
    assert (len(result.model.rules), rows_right(result)) == (2, 500)


def test_a_table_that_changes_is_read_as_it_was(site):
    class Meddler(Observer):
        def progress(self, activity):
            if activity == "Coding the table":
                site.run("INSERT INTO t VALUES (9, 'new')")

    site.load("t", TABLE)
    with site.connect(observer=Meddler()) as db:
        result = db.tree("t", target="y")
    assert site.run("SELECT COUNT(*) FROM t") == [(41,)]
    assert [rule.outcome.support for rule in result.model.rules] == [20, 20]


def test_an_open_connection_stays_open_with_its_transaction():
    connection = duckdb.connect()
    connection.execute(
        "BEGIN; CREATE TEMP TABLE t AS SELECT r % 4 AS x, r % 4 > 1 AS y FROM range(40) AS q(r)"
    )
    with sqlmine.connect(connection) as db:
        assert db.tree(target="y").validation.accuracy == 1
    assert not [name for (name,) in connection.execute("SHOW TABLES").fetchall() if "work" in name]
    connection.execute("ROLLBACK")
    assert connection.execute("SHOW TABLES").fetchall() == []


def test_a_data_frame_can_be_scored(duck):
    with duck.holding(TABLE) as db:
        result = db.tree(target="y")
        assert list(result.predict(pandas.DataFrame({"x": [1, 4]}))["prediction"]) == ["a", "b"]
        assert result.evaluate(pandas.DataFrame(TABLE)).accuracy == 1
