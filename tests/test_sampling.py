"""Large tables: the search runs on a sample, and all rows give the thresholds and the counts."""

import random
from collections import Counter
from datetime import date, timedelta
from decimal import Decimal

import duckdb
import pytest

import sqlmine
from tests.support import Statements, assert_consistent, roles, rule_texts

SAMPLE, ROWS = 500, 4000


@pytest.fixture
def small_samples(monkeypatch):
    monkeypatch.setattr("sqlmine.source.sampling.MOST_ROWS", SAMPLE)


def table(seed=0, noise=0.0, rows=ROWS):
    """The class is 'yes' above an amount, for one kind of three."""
    draw = random.Random(seed)
    columns = {
        "x": [None if draw.random() < 0.02 else round(draw.uniform(0, 1000), 3) for _ in range(rows)],
        "kind": [draw.choice("abc") for _ in range(rows)],
        "other": [draw.randrange(50) for _ in range(rows)],
    }
    truth = [x is not None and x > 400 and kind == "a" for x, kind, _ in zip(*columns.values(), strict=True)]
    return columns | {"y": ["yes" if one != (draw.random() < noise) else "no" for one in truth]}


def searched(result):
    return result.model.settings.get("searched_rows")


@pytest.mark.parametrize("verb", ["tree", "rules"])
@pytest.mark.only_reads
def test_all_rows_give_the_thresholds_and_the_counts(site, small_samples, verb, request):
    if "in place" in request.node.name:
        pytest.skip("a search in place draws no sample")
    columns = table()
    columns["y"][:40] = [None] * 40
    with site.holding(columns) as db:
        result = getattr(db, verb)("t", target="y")
        assert_consistent(db, result)
        assert result.evaluate("t").accuracy == 1
    model = result.model
    assert 0.8 * SAMPLE < searched(result) < 1.2 * SAMPLE
    assert (model.row_count, model.skipped_rows) == (ROWS - 40, 40)
    assert model.columns[0].missing == columns["x"][40:].count(None)
    assert f"{searched(result)} of the 3,960 rows were searched" in model.notes[0]


@pytest.mark.parametrize("engine", ["duck", "postgresql", "mysql"])
@pytest.mark.parametrize(
    "value",
    [lambda n: n, lambda n: Decimal(n) / 8, lambda n: date(2000, 1, 1) + timedelta(n)],
    ids=["integer", "decimal", "date"],
)
def test_a_threshold_is_exact_in_each_type(request, engine, small_samples, value):
    draw = random.Random(1)
    numbers = [draw.randrange(9000) for _ in range(ROWS)]
    columns = {"amount": list(map(value, numbers)), "y": [one > 3456 for one in numbers]}
    with request.getfixturevalue(engine).holding(columns) as db:
        result = db.tree("t", target="y", numeric="amount", no_derive=True)
        assert (bool(searched(result)), result.model.leaves, result.evaluate("t").accuracy) == (True, 2, 1)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "options", [{}, {"algorithm": "c45"}, {"min_leaf": 300}, {"class_weight": "balanced"}]
)
@pytest.mark.slow
def test_the_counts_are_those_of_the_stored_sql_whatever_the_noise(duck, small_samples, seed, options):
    with duck.holding(table(seed, noise=0.15)) as db:
        result = db.tree("t", target="y", **options)
        assert_consistent(db, result)
    assert min(rule.outcome.support for rule in result.model.rules) >= options.get("min_leaf", 0)


def test_row_order_does_not_change_the_model_but_the_seed_changes_the_sample(duck, small_samples):
    duck.load("t", table(noise=0.1))
    duck.run("CREATE TABLE sorted AS FROM t ORDER BY y, x")
    with duck.connect() as db:
        first, second = (db.tree(name, target="y") for name in ("t", "sorted"))
        assert (first.model.rules, first.model.validation) == (second.model.rules, second.model.validation)
        assert db.tree("t", target="y", seed=1).model.validation != first.model.validation


def test_exact_weights_and_dependencies_search_all_rows(duck, small_samples):
    with duck.holding(table() | {"w": [1.5] * ROWS}) as db:
        results = db.tree("t", target="y", exact=True), db.tree("t", target="y", weight="w"), db.fds("t")
        assert [searched(one) for one in results] == [None] * 3
        for result in (db.profile("t", "y"), db.select("t", target="y", method="g3", wrapper="none")):
            assert any("Other figures are the sample's" in note for note in result.model.notes)


@pytest.mark.parametrize("engine", ["duck", "postgresql", "mysql"])
def test_equal_rows_are_drawn_in_proportion(request, engine, small_samples):
    cells = {("a", "yes"): 2000, ("a", "no"): 500, ("b", "yes"): 300, ("b", "no"): 1200}
    kinds, labels = zip(*Counter(cells).elements(), strict=True)
    with request.getfixturevalue(engine).holding({"kind": kinds, "y": labels}) as db:
        result = db.tree("t", target="y")
    assert sorted(rule_texts(result)) == [("kind <> 'b'", "yes", 2500), ("kind = 'b'", "no", 1500)]
    assert searched(result) == pytest.approx(SAMPLE, abs=4)
    assert result.model.validation.accuracy == pytest.approx(0.8, abs=0.005)


@pytest.mark.parametrize("engine", ["duck", "postgresql", "mysql"])
def test_a_dependency_that_one_row_breaks_is_not_reported(request, engine, small_samples):
    site, columns = request.getfixturevalue(engine), table()
    columns |= {"tens": [one // 10 for one in columns["other"]], "odd": [one % 2 for one in columns["other"]]}
    for at in range(3):  # a sample has one of three such rows with a chance of a third
        broken = columns | {"odd": [1 - one if row == at else one for row, one in enumerate(columns["odd"])]}
        with site.holding(broken) as db:
            assert [(one.lhs, one.rhs) for one in db.profile("t").model.dependencies] == [
                (("other",), "tens")
            ]


def test_a_row_number_of_a_table_sorted_by_class_is_still_a_key(duck, small_samples):
    columns = table(noise=0.5)
    with duck.holding(columns | {"y": sorted(columns["y"]), "n": list(range(ROWS))}) as db:
        result = db.tree("t", target="y")
    assert (roles(result)["n"], result.model.validation.verdict) == ("key", "no better than guessing")


def test_under_time_the_stored_model_learns_from_the_latest_rows(duck, small_samples):
    columns = table() | {"day": [date(2020, 1, 1) + timedelta(at // 10) for at in range(ROWS)]}
    for at in range(ROWS - 600, ROWS):
        columns["kind"][at], columns["y"][at] = "new", "yes"
    with duck.holding(columns) as db:
        result = db.tree("t", target="y", time="day")
        assert result.model.validation.accuracy < 0.5
        assert result.evaluate("t").accuracy > 0.99


@pytest.mark.parametrize(
    ("engine", "setup", "source"),
    [
        ("postgresql", "SELECT 1", "SELECT *, random() AS luck FROM t"),
        ("postgresql", "CREATE VIEW v AS SELECT *, random() AS luck FROM t", "SELECT * FROM v"),
        ("postgresql", "SELECT 1", "SELECT * FROM t LIMIT 4000"),
    ],
)
def test_a_source_that_may_change_is_read_once(request, small_samples, engine, setup, source):
    site = request.getfixturevalue(engine)
    site.load("t", table())
    site.run(setup)
    with site.connect() as db:
        result = db.tree(source, target="y")
    assert result.model.notes[-1].startswith("4,000 rows left the server")
    assert (bool(searched(result)), sum(one.outcome.support for one in result.model.rules)) == (True, ROWS)


@pytest.mark.parametrize("engine", ["postgresql", "mysql"])
def test_a_view_is_sampled_at_the_server(request, small_samples, engine):
    site = request.getfixturevalue(engine)
    site.load("t", table())
    site.run("CREATE VIEW v AS SELECT DISTINCT * FROM t")
    with site.connect() as db:
        result = db.tree("v", target="y")
        assert_consistent(db, result)
    assert result.model.notes[-2].startswith("The server ran 5 scans")
    assert result.model.notes[-1].startswith(f"{searched(result)} rows left the server")


@pytest.mark.parametrize(
    ("engine", "setup"), [("mysql", "ALTER TABLE t ENGINE = MyISAM"), ("sqlite", "SELECT 1")]
)
def test_rows_that_change_between_scans_are_then_copied_once(request, small_samples, engine, setup):
    site = request.getfixturevalue(engine)

    class Writing(Statements):
        def progress(self, activity):
            if activity.startswith("Coding"):
                site.run("DELETE FROM t WHERE other < 25")

    site.load("t", columns := table())
    site.run(setup)
    with site.connect(observer=Writing(), store=duckdb.connect()) as db:
        model = db.tree("t", target="y").model
    left = sum(other >= 25 for other in columns["other"])
    assert (model.row_count, sum(rule.outcome.support for rule in model.rules)) == (left, left)


@pytest.mark.parametrize("engine", ["postgresql", "mysql"])
def test_only_the_sample_leaves_a_server_whose_writes_meanwhile_are_not_seen(request, engine, small_samples):
    site = request.getfixturevalue(engine)

    class Writing(Statements):
        def progress(self, activity):
            if activity.startswith("Coding"):
                site.run("DELETE FROM t WHERE other < 25")

    site.load("t", table())
    with site.connect(observer=(observer := Writing()), store=duckdb.connect()) as db:
        result = db.tree("SELECT x, kind, y FROM t WHERE other >= 0", target="y = 'yes'")
    assert result.model.notes[-1].startswith(f"{searched(result)} rows left the server")
    assert sum(one.outcome.support for one in result.model.rules) == ROWS
    assert not any("TEMPORARY" in sql and "FROM t " in sql for sql in observer.seen)


@pytest.mark.parametrize(("kinds", "least"), [(50, 983.3), pytest.param(1000, 666.6, marks=pytest.mark.slow)])
def test_a_needle_of_a_thousand_rows_in_three_million(kinds, least):
    connection = duckdb.connect()
    connection.execute(
        "CREATE MACRO unit(i, k) AS (hash(i * 7919 + k) >> 20) % 100000007 / 100000007;"
        f"CREATE TABLE t AS SELECT *, x > {least} AND kind = 'k7' AS y FROM (SELECT unit(i, 0) * 1000 AS x,"
        f" unit(i, 1) AS z, 'k' || floor(unit(i, 2) * {kinds})::INT AS kind FROM range(3000000) AS r(i))"
    )
    with sqlmine.connect(connection) as db:
        result = db.tree("t", target="y")
    [(wrong, needle)] = connection.execute(
        f"SELECT count_if({result.show('sql')} <> y), count_if(y) FROM t"
    ).fetchall()
    assert (wrong <= 5, 900 < needle < 1100, searched(result) < 300_000) == (True, True, True)
    assert sum(rule.outcome.support for rule in result.model.rules) == 3_000_000
    assert result.model.validation.verdict == "predicts"


@pytest.mark.parametrize("engine", ["duck", "postgresql"])
def test_nan_is_counted_as_missing_on_all_rows(request, engine, small_samples):
    columns = table()
    nulls = columns["x"][3:].count(None)
    columns["x"][:3] = [float("nan")] * 3
    with request.getfixturevalue(engine).holding(columns) as db:
        assert db.profile("t", "y").model.columns[0].missing == nulls + 3


def test_text_that_cannot_be_placed_is_counted_as_missing_on_all_rows(duck, small_samples):
    columns = table()
    columns["x"] = [
        None if x is None else "n/a" if x < 30 else "high" if x > 900 else str(x) for x in columns["x"]
    ]
    with duck.holding(columns) as db:
        model = db.profile("t", "y").model
    assert model.columns[0].missing == columns["x"].count(None) + columns["x"].count("n/a")
    assert any("of the sampled rows): 'n/a'" in note for note in model.notes)


def test_classes_that_the_sample_lacks_count_towards_the_limit(duck, small_samples):
    labels = [f"once {at}" if at < 1200 else "ab"[at % 2] for at in range(ROWS)]
    with (
        duck.holding(table() | {"y": labels}) as db,
        pytest.raises(sqlmine.SqlmineError, match="over 1,000 classes"),
    ):
        db.tree("t", target="y")
