"""Queries written as named steps."""

import random
import re

import pytest

from sqlmine.engines.steps import Steps, select_lines
from sqlmine.observer import Observer
from sqlmine.source.texts import commonest_texts


def counting(table):
    """A query with steps, for each value of a table's column `v` and its rows."""
    steps = Steps()
    present = steps.add("present", f"SELECT v FROM {table}", "WHERE v IS NOT NULL")
    counted = steps.add("counted", f"SELECT v, COUNT(*) AS n FROM {present} GROUP BY v")
    return steps.query("SELECT v, n", f"FROM {counted}")


def test_steps_are_written_in_order_and_indented():
    assert counting("t").splitlines() == [
        "WITH sqlmine_present AS (",
        "  SELECT v FROM t",
        "  WHERE v IS NOT NULL",
        "),",
        "sqlmine_counted AS (",
        "  SELECT v, COUNT(*) AS n FROM sqlmine_present GROUP BY v",
        ")",
        "SELECT v, n",
        "FROM sqlmine_counted",
    ]


def test_a_query_without_steps_is_its_select():
    assert Steps().query("SELECT 1") == "SELECT 1"


def test_a_copy_goes_its_own_way():
    steps = Steps()
    first = steps.add("first", "SELECT 1 AS v")
    steps.copy().add("second", f"SELECT v FROM {first}")
    assert "second" not in steps.query(f"SELECT v FROM {first}")


def test_only_a_long_list_of_columns_has_one_on_each_line():
    assert select_lines({"a": "a", "b": "a + 1"}, "t") == ["SELECT a, a + 1 AS b", "FROM t"]
    long = " + ".join("a" * 30)
    assert select_lines({"a": "a", "b": long}, "t") == ["SELECT", "  a,", f"  {long} AS b", "FROM t"]


def test_line_breaks_in_a_literal_stay_as_they_are(site):
    text = "one\ntwo\n\n  three"
    with site.holding({"v": [text, "other"]}) as db:
        literal = db.engine.dialect.string(text)
        steps = Steps()
        matching = steps.add("matching", "SELECT v FROM t", f"WHERE v = {literal}")
        assert db.engine.rows(steps.query(f"SELECT v FROM {matching}")) == [(text,)]


@pytest.mark.spark_in_ci
def test_steps_work_wherever_a_select_does(site):
    expected = [(1, 2), (2, 1)]
    with site.holding({"v": [1, 1, 2, None]}) as db:
        engine = db.engine
        query = counting("t")
        assert sorted(engine.rows(f"SELECT v, n FROM ({query}) AS inner_query")) == expected
        assert sorted(engine.rows_of_all([query, "SELECT 3, 0", query])) == sorted([*expected * 2, (3, 0)])
        assert sorted(engine.rows(counting(f"({query}) AS inner_query"))) == [(1, 1), (2, 1)]
        with engine.workspace():
            assert sorted(engine.rows(f"SELECT v, n FROM {engine.materialize(query)}")) == expected
        with engine.transaction(writing=True):
            engine.create_table_as("kept", query)
            engine.insert_query("kept", query)
    assert sorted(site.run("SELECT v, n FROM kept")) == sorted(expected * 2)


@pytest.mark.parametrize("table", ["texts", "counted", "sqlmine_texts", "sqlmine_counted"])
def test_no_step_hides_the_table_that_is_read(site, table):
    site.load(table, {"word": ["a", "b", "a"]})
    with site.connect() as db:
        assert commonest_texts(db.engine, "word", table) == {"a": 2, "b": 1}


class StepNames(Observer):
    """Notes the names of the steps that run, without their prefix."""

    def __init__(self):
        self.seen = set()

    def statement(self, sql):
        self.seen.update(re.findall(r"sqlmine_(\w+) AS \(\n", sql))


def test_tables_named_like_steps_give_the_same_tree(site):
    draw = random.Random(0)
    sizes = [round(draw.uniform(0, 100), 2) for _ in range(300)]
    columns = {
        "size": sizes,
        "colour": [draw.choice(["red", "green", "blue"]) for _ in sizes],
        "y": ["large" if size > 60 else "small" for size in sizes],
    }

    def rules(table, observer):
        site.load(table, columns)
        with site.connect(observer=observer) as db:
            return db.tree(table, target="y", folds=2).rules.to_dict("records")

    names = StepNames()
    expected = rules("t", names)
    for table in ("commonest", "keyed"):
        assert table in names.seen
        assert rules(table, Observer()) == expected
