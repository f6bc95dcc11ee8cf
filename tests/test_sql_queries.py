"""The ready-made queries in sql/, run on the sample shop. Each NAME.sql has a test_NAME here."""

import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import pytest

import sqlmine
from sqlmine.api.demo import build_shop
from sqlmine.observer import Observer

pytestmark = pytest.mark.slow

QUERIES = {path.stem: path for path in sorted((Path(__file__).resolve().parents[1] / "sql").glob("*.sql"))}
HEAVY = "SELECT * FROM orders WHERE weight_kg > 10 -- a closing comment"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    path = tmp_path_factory.mktemp("queries") / "shop.duckdb"
    build_shop(path, Observer())
    with duckdb.connect(path) as connection:
        db = sqlmine.connect(connection)
        db.tree("orders", target="late", name="late_orders")
        db.tree("orders", target="late", name="late_c45", algorithm="c45")
        db.tree(HEAVY, target="late", name="heavy", folds=0)
        typo = (
            "SELECT ship_city, CASE WHEN order_id <= 3 THEN 'typo' ELSE ship_country END AS land FROM orders"
        )
        db.fds(typo, name="dirty")
        for method in ("g3", "rough"):
            db.select("orders", target="late", method=method, wrapper="none")
        yield connection


def query(name, changes=None):
    """A query's text, with the literals changed that its header says to change."""
    sql = QUERIES[name].read_text(encoding="utf-8")
    for old, new in (changes or {}).items():
        assert old in sql
        sql = sql.replace(old, new)
    return sql


def records(connection, sql):
    cursor = connection.execute(sql)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


def test_dependencies_to_clean(shop):
    [found] = records(shop, query("dependencies_to_clean"))
    assert (found["model"], found["lhs"], found["rhs"], found["rows_to_mend"]) == (
        "dirty",
        "ship_city",
        "land",
        3,
    )


def test_columns_selected(shop):
    by_both = {
        row["column_name"] for row in records(shop, query("columns_selected")) if row["selections"] == 2
    }
    assert {"weight_kg", "shipper_id"} <= by_both


def test_strongest_rules(shop):
    found = records(shop, query("strongest_rules"))
    rules = records(shop, "SELECT * FROM sqlmine_rules WHERE model = 'late_orders'")
    lifts = sorted((rule["lift"] for rule in rules if rule["support"] >= 20), reverse=True)
    assert [rule["lift"] for rule in found] == lifts[:10]
    assert [rule["prediction"] for rule in found[:3]] == ["true"] * 3
    assert "shipper_id = 3 and weight_kg > 20" in [rule["condition_text"] for rule in found[:3]]

    of_a_large_tree = records(shop, query("strongest_rules", {"late_orders": "late_c45"}))
    assert len(of_a_large_tree) == 10
    assert min(rule["support"] for rule in of_a_large_tree) >= 20


def test_rules_using_column(shop):
    for column in ("weight_kg", "ship_country"):
        found = records(shop, query("rules_using_column", {"weight_kg": column}))
        expected = shop.execute(
            "SELECT model, rule FROM sqlmine_rules WHERE contains(condition_sql, ?)", [f'"{column}"']
        ).fetchall()
        assert sorted((rule["model"], rule["rule"]) for rule in found) == sorted(expected)
        assert {rule["model"] for rule in found} == {"late_orders", "late_c45", "heavy"}
    assert records(shop, query("rules_using_column", {"weight_kg": "tracking_code"})) == []


def test_rows_behind_rule(shop):
    rules = records(shop, "SELECT * FROM sqlmine_rules WHERE model IN ('late_orders', 'heavy')")
    assert {rule["model"] for rule in rules} == {"late_orders", "heavy"}
    for rule in rules:
        changes = {"late_orders": rule["model"], "r.rule = 4": f"r.rule = {rule['rule']}"}
        [built] = records(shop, query("rows_behind_rule", changes))
        labels = [str(row["late"]).lower() for row in records(shop, built["rows_sql"])]
        assert len(labels) - labels.count("none") == rule["support"]
        assert labels.count(rule["prediction"]) / rule["support"] == pytest.approx(rule["confidence"])


def test_compare_models(shop):
    found = records(shop, query("compare_models"))
    by_name = {model["model"]: model for model in found}
    assert set(by_name) == {"late_orders", "late_c45"}
    assert found[0]["accuracy"] >= found[1]["accuracy"]
    assert by_name["late_orders"]["leaves"] < by_name["late_c45"]["leaves"]
    assert by_name["late_orders"]["columns_tested"] == 5
    assert all(model["above_majority"] == pytest.approx(0.21, abs=0.02) for model in found)

    *_, untested = records(shop, query("compare_models", {"late_c45": "heavy"}))
    assert (untested["model"], untested["accuracy"]) == ("heavy", None)


@pytest.mark.parametrize("name", QUERIES)
def test_a_query_has_a_header_and_a_test(name):
    assert query(name).startswith("-- ")
    assert f"test_{name}" in globals()


@pytest.mark.parametrize("name", QUERIES)
def test_sqlite_gives_the_same_answer(shop, name):
    with closing(sqlite3.connect(":memory:")) as copy:
        for table in (
            f"sqlmine_{one}" for one in ("models", "rules", "conditions", "dependencies", "selections")
        ):
            rows = records(shop, f"SELECT * FROM {table}")
            copy.execute(f"CREATE TABLE {table} ({', '.join(rows[0])})")
            copy.executemany(f"INSERT INTO {table} VALUES ({', '.join(f':{one}' for one in rows[0])})", rows)
        assert records(copy, query(name)) == records(shop, query(name)) != []
