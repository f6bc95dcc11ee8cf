"""A search makes and discards many work tables, and what they take must not add up."""

import random

import pytest

import sqlmine
from sqlmine import SqlmineError
from sqlmine.observer import Observer


def table(rows):
    draw = random.Random(0)
    columns = {f"x{at}": [draw.randrange(40) for _ in range(rows)] for at in range(5)}
    return columns | {
        "y": [sum(row) + draw.gauss(0, 15) > 100 for row in zip(*columns.values(), strict=True)]
    }


class Watching(Observer):
    """Takes a measurement before each statement that gives up a work table."""

    def __init__(self, measure):
        self.measure, self.measurements = measure, []

    def statement(self, sql):
        if sql.startswith(("DROP TABLE", "TRUNCATE")):
            self.measurements.append(self.measure())


@pytest.mark.parametrize(
    ("verb", "options"),
    [
        pytest.param("scorecard", {"in_place": True, "max_lines": 3, "folds": 2}, marks=pytest.mark.slow),
        pytest.param("rules", {"method": "rough", "exact": True}, marks=pytest.mark.slow),
    ],
)
def test_duckdb_frees_each_work_table(duck, verb, options):
    duck.load("t", table(3000))
    tables_memory = "SELECT SUM(memory_usage_bytes) FROM duckdb_memory() WHERE tag = 'IN_MEMORY_TABLE'"
    watching = Watching(lambda: other.execute(tables_memory).fetchall()[0][0])
    with duck.connect(observer=watching) as db, db.engine.connection.cursor() as other:
        getattr(db, verb)("t", target="y", **options)
    assert len(watching.measurements) > 10
    assert max(watching.measurements) < 3 * watching.measurements[0]


def test_the_search_runs_on_one_thread_and_in_its_owners_transaction(duck):
    duck.load("t", table(300))
    with duck.connect() as db:
        expected = db.tree("t", target="y").model.rules
        connection = db.engine.connection
        connection.execute("SET threads = 1; BEGIN; CREATE TABLE uncommitted AS FROM t")
        with sqlmine.connect(connection) as borrowed:
            assert borrowed.tree("uncommitted", target="y").model.rules == expected
        assert connection.execute("FROM duckdb_connection_count()").fetchall() == [(1,)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("verb", "options"),
    [("scorecard", {"max_lines": 4}), ("rules", {"method": "rough"}), ("select", {"method": "g3"})],
)
def test_postgresql_holds_few_locks(postgresql, verb, options):
    postgresql.load("t", table(400))
    with postgresql.open() as other:
        other.autocommit = True
        watching = Watching(lambda: other.execute("SELECT COUNT(*) FROM pg_locks").fetchone()[0])
        with postgresql.connect(observer=watching) as db:
            getattr(db, verb)("t", target="y", in_place=True, folds=5, **options)
    assert len(watching.measurements) > 20
    assert max(watching.measurements) < 64


@pytest.mark.parametrize("engine", ["duck", pytest.param("postgresql", marks=pytest.mark.slow)])
def test_the_error_that_aborted_a_transaction_is_the_one_reported(request, engine):
    site = request.getfixturevalue(engine)

    def write_on_after_an_error(db):
        with db.engine.transaction(writing=True):
            db.engine.execute("INSERT INTO t VALUES (2)")
            with pytest.raises(SqlmineError):
                db.engine.execute("SELECT CAST('the cause' AS INTEGER)")

    with site.holding({"x": [1]}) as db, pytest.raises(SqlmineError, match="the cause"):
        write_on_after_an_error(db)
    assert site.run("SELECT * FROM t") == [(1,)]
