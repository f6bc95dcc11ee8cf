"""`check`: planted faults are found exactly, sound tables are left alone, and each finding's SQL is right."""

import json
import os
import random
import subprocess
from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import sqlmine
from sqlmine.api import checking
from sqlmine.engines.transactions import Transactional
from sqlmine.source import sampling
from tests.support import missing, read_data
from tests.test_nightly import DBT

pytestmark = pytest.mark.never_in_place

CITIES = ["Oslo", "Bergen", "Malmö", "Lund", "Aarhus", "Odense", "Turku", "Espoo", "L'Aquila", "Torino"]
COUNTRIES = ["Norway", "Sweden", "Denmark", "Finland", "Italy"]


def sound_orders(rows=600, seed=0):
    draw = random.Random(seed)
    shops = [draw.randrange(40) for _ in range(rows)]
    days = [date(2024, 1, 1) + timedelta(draw.randrange(300)) for _ in range(rows)]
    return {
        "id": list(range(rows)),
        "shop_id": shops,
        "city": [CITIES[shop % 10] for shop in shops],
        "country": [COUNTRIES[shop % 10 // 2] for shop in shops],
        "payment": [draw.choice(["credit card", "transfer", "cash on delivery"]) for _ in shops],
        "phone": [f"555-{draw.randrange(100, 1000)}-{draw.randrange(1000, 10000)}" for _ in shops],
        "price": [round(draw.lognormvariate(3, 0.4), 2) for _ in shops],
        "weight": [Decimal(draw.randrange(500, 900)) / 10 for _ in shops],
        "ordered": days,
        "shipped": [day + timedelta(draw.randrange(1, 9)) for day in days],
    }


def faulty_orders():
    """A table, and by kind and column the ids of the rows that have each fault."""
    table = sound_orders()
    changes = {
        ("outvoted", "country"): lambda row: COUNTRIES[COUNTRIES.index(table["country"][row]) - 1],
        ("gap", "city"): lambda row: None,
        ("blank", "payment"): lambda row: ["n/a", ""][row % 2],
        ("blank", "weight"): lambda row: Decimal(-999),
        ("blank", "ordered"): lambda row: date(1900, 1, 1),
        ("spelling", "payment"): lambda row: ["Transfer", "cash on delivrey", "credit card "][row % 3],
        ("format", "phone"): lambda row: table["phone"][row].replace("-", " "),
        ("sign", "price"): lambda row: -table["price"][row],
        ("zero", "weight"): lambda row: Decimal(0),
        ("unit", "weight"): lambda row: table["weight"][row] * 1000,
        ("extreme", "price"): lambda row: 632_000.0,
        ("order", "shipped"): lambda row: table["ordered"][row] - timedelta(9),
    }
    faults = {}
    for place, ((kind, column), change) in enumerate(changes.items()):
        faults[kind, column] = list(range(10 * place, 10 * place + (1 if kind == "extreme" else 5)))
        for row in faults[kind, column]:
            table[column][row] = change(row)
    table["id"][200] = 201
    for values in table.values():
        values += values[300:303]
    return table, faults | {("key", "id"): [201, 201], ("repeat", None): [300, 300, 301, 301, 302, 302]}


def flagged(db, table="t", **options):
    """By kind and column, the ids that each finding's SQL gives."""
    ids = {}
    for finding in db.check(table, **options).model.findings:
        rows = db.engine.rows(f"SELECT id FROM {table} WHERE {finding.condition_sql}")
        assert len(rows) == finding.rows
        ids[finding.kind, finding.column] = sorted(row for [row] in rows)
    return ids


def kinds(columns):
    with sqlmine.connect(pd.DataFrame(columns)) as db:
        return {(finding.kind, finding.column) for finding in db.check().model.findings}


@pytest.mark.only_reads
@pytest.mark.spark_in_ci
def test_each_finding_has_just_the_planted_rows(site):
    table, faults = faulty_orders()
    with site.holding(table) as db:
        assert flagged(db) == faults


def test_mending_restores_what_is_nearly_certain_and_nothing_else(site):
    table, faults = faulty_orders()
    sound = sound_orders()
    query = "SELECT city, country, payment FROM t WHERE id < 200 ORDER BY id"
    with site.holding(table) as db:
        before = db.engine.rows(query)
        updates = db.check("t").model.updates
        assert db.engine.rows(query) == before
        if not isinstance(db.engine, Transactional):
            return
        for statement in updates:
            db.engine.execute(statement)
        cities, countries, payments = map(list, zip(*db.engine.rows(query), strict=True))
        assert (cities, countries) == (sound["city"][:200], sound["country"][:200])
        assert [payments[row] for row in faults["blank", "payment"]] == [None] * 5
        assert {*payments} == {None, "cash on delivrey", *sound["payment"]}  # one such could be a real word
        assert {kind for kind, _ in flagged(db)} >= {"sign", "unit", "repeat", "order"}


def test_what_may_be_true_is_never_mended(duck):
    draw = random.Random(0)
    plans = [draw.randrange(8) for _ in range(600)]
    table = {
        "plan_id": plans,
        "plan": [f"plan {'abcdefgh'[plan]}" for plan in plans],
        "fee": [19.0 + 7 * plan for plan in plans],
        "valid_to": [date(2024, 1 + plan, 6) for plan in plans],
        "first_name": [draw.choice(["Nat", "Nan", "Ann", "Null"]) for _ in plans],
        "amount": [draw.choice([19, 49, 199, 499, 999]) * draw.choice([1, 1, 1, -1]) for _ in plans],
    }
    table["fee"][0] *= -1
    table["valid_to"][1] = date(9999, 12, 31)
    with duck.holding(table) as db:
        check = db.check("t").model
    assert ({finding.column for finding in check.findings}, check.updates) == ({"fee", "valid_to"}, [])


@pytest.mark.parametrize("seed", range(5))
def test_long_tails_rare_categories_and_exceptions_with_a_cause_are_no_faults(seed):
    draw = np.random.default_rng(seed)
    rows = 3000
    product, day = draw.integers(100, size=rows), draw.integers(365, size=rows)
    is_express = draw.random(rows) < 0.03
    start = pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")
    columns = {
        "income": draw.lognormal(10, 1.5, rows).round(),
        "followers": (draw.pareto(1.1, rows) * 10).astype(int),
        "visits": draw.poisson(6, rows),
        "celsius": draw.normal(15, 7, rows).round(1),
        "result": (30 + 2 * draw.standard_t(1.5, rows)).round(2).clip(-200, 200),
        "region": draw.choice(["EU", "NA", "AS", "OC"], rows, p=[0.6, 0.3, 0.097, 0.003]),
        "land": draw.choice(["Iraq", "Iran", "Australia", "Austria"], rows, p=[0.5, 0.002, 0.496, 0.002]),
        "grade": draw.choice(["Class A", "Class B", "none"], rows, p=[0.99, 0.002, 0.008]),
        "product_id": product,
        "list_price": 5.0 + product + ((product < 30) & (day > 330)),
        "state": np.where(draw.random(rows) < 0.01, "returned", np.array(["boxed", "digital"])[product % 2]),
        "priority": np.where(is_express, "express", "standard"),
        "start": start,
        "due_date": start + pd.to_timedelta(np.where(is_express, 4, 14), "D"),
        "done": start + pd.to_timedelta(draw.geometric(0.3, rows), "D"),
    }
    assert kinds(columns) == set()


def test_far_dates_ages_infinities_and_impossible_dates_are_found(duck):
    table = sound_orders()
    table |= {"age": [18 + row % 65 for row in range(600)], "day": list(map(str, table["ordered"]))}
    table["ordered"][:2] = [date(2121, 3, 1), date(21, 3, 1)]
    table["age"][2], table["price"][3], table["day"][4:6] = 250, float("inf"), ["2024-13-45", "07/01/2024"]
    table["payment"][6] = "TBD"
    with duck.holding(table) as db:
        found = [(finding.column, finding.rows) for finding in db.check("t").model.findings]
    assert sorted(found) == [
        ("age", 1),
        ("day", 2),
        ("ordered", 1),
        ("ordered", 1),
        ("payment", 1),
        ("price", 1),
    ]


def test_rows_of_a_few_categories_repeat_by_chance():
    draw = np.random.default_rng(0)
    assert kinds({name: draw.integers(6, size=2000) for name in "abcdef"}) == set()


def test_the_cell_that_breaks_most_dependencies_is_blamed(duck):
    table = sound_orders()
    table["shop_id"][:3] = [(shop + 5) % 40 for shop in table["shop_id"][:3]]
    table["city"][3:6] = [CITIES[CITIES.index(city) - 4] for city in table["city"][3:6]]
    with duck.holding(table) as db:
        assert flagged(db) == {("outvoted", "shop_id"): [0, 1, 2], ("outvoted", "city"): [3, 4, 5]}
        corrections = db.check("t").corrections
    assert sorted(corrections.likely) == sorted(sound_orders()["city"][3:6])


def test_two_columns_together_outvote_a_cell(duck):
    draw = random.Random(0)
    routes = [(draw.randrange(6), draw.randrange(8)) for _ in range(1500)]
    table = {
        "id": list(range(1500)),
        "origin": [f"o{a}" for a, _ in routes],
        "goal": [f"g{b}" for _, b in routes],
    }
    table["miles"] = [100 + 37 * a + 211 * b + 7 * (row < 4) for row, (a, b) in enumerate(routes)]
    with duck.holding(table) as db:
        assert flagged(db) == {("outvoted", "miles"): [0, 1, 2, 3]}


@pytest.mark.thorough
def test_small_groups_of_a_large_table_are_sampled_whole(duck):
    duck.run(
        "CREATE TABLE t AS SELECT range AS id, 'o' || range // 3 AS order_no,"
        " hash(range // 3 + (range % 100_000 = 7)::INT * 9) % 50_000 AS customer_id FROM range(900_000)"
    )
    with duck.connect() as db:
        assert flagged(db) == {("outvoted", "customer_id"): list(range(7, 900_000, 100_000))}


@pytest.mark.only_reads
def test_keys_that_lead_nowhere_are_found_with_join(site):
    table = sound_orders(200)
    table["shop_id"][:2] = [77, None]
    site.load("shops", {"shop_id": [None, *range(40)]})
    site.load("rates", {"city": CITIES[1:], "country": [COUNTRIES[place // 2] for place in range(1, 10)]})
    with site.holding(table) as db:
        assert flagged(db) == {}
        found = flagged(db, key="city,country=rates.city,country")
    in_oslo = [row for row, city in enumerate(table["city"]) if city == "Oslo"]
    assert found == {("orphan", "shop_id"): [0], ("orphan", "city"): in_oslo}


ODD_TEXTS = ["it's {{ x }} {% endraw %}", '<script>"\\', "a\r\nb\x1b[31m", "50% ${x} %% ?"]


def odd_table():
    names = [ODD_TEXTS[row % 4] for row in range(200)]
    names[:4] = [f"{name} " for name in names[:4]]
    return {"id": list(range(200)), "<b>'name": names, "n": [float("nan"), *map(float, range(199))]}


@pytest.mark.only_reads
def test_users_text_stays_text_in_the_sql_and_on_the_page(site):
    table = odd_table()
    if site.name == "mysql":
        table["n"][0] = None
    with site.holding(table) as db:
        assert flagged(db) == {("spelling", "<b>'name"): [0, 1, 2, 3]}
        result = db.check("t")
    page = result.show("html")
    assert (page.count("<script>"), "<b>" in page, "\x1b" in result.show(full=True) + page) == (
        1,
        False,
        False,
    )


@pytest.mark.slow
def test_values_that_no_copy_can_hold_are_checked_as_text(mysql):
    days = ", ".join(
        f"({row}, '{'0000-00-00' if row < 3 else date(2024, 1, 1) + timedelta(row)}')" for row in range(99)
    )
    mysql.run("SET sql_mode = ''", "CREATE TABLE t (id INT, day DATE)", f"INSERT INTO t VALUES {days}")
    with mysql.connect() as db:
        assert flagged(db) == {("blank", "day"): [0, 1, 2]}


@pytest.mark.slow
def test_a_servers_large_table_is_sampled_and_counted_in_full(postgresql, monkeypatch):
    monkeypatch.setattr(checking, "MOST_ROWS_FROM_A_SERVER", 2000)
    monkeypatch.setattr(sampling, "MOST_ROWS", 1500)
    table = sound_orders(5000)
    table["price"][::100] = [-price for price in table["price"][::100]]
    with postgresql.holding(table) as db:
        assert flagged(db) == {("sign", "price"): list(range(0, 5000, 100))}
        assert "a sample" in db.check("t").show()
        assert "a sample" not in db.check("t", exact=True).show()


def test_the_command_ranks_stores_and_sets_the_status(duck, cli):
    duck.load("sound", sound_orders())
    assert "Nothing found in 600 rows" in cli("check", duck.address, "sound", "--strict").stdout
    duck.load("t", faulty_orders()[0])
    found = json.loads(cli("check", duck.address, "t", "--json", "--strict", "--name", "c", status=3).stdout)
    ranked = [finding["kind"] for finding in found["findings"]]
    assert (ranked[0], ranked.index("repeat") < ranked.index("spelling")) == ("extreme", True)
    assert "3 of them repeat another" in cli("show", duck.address, "c").stdout
    assert json.loads(cli("show", duck.address, "c", "--json").stdout) == found
    updates = [correction["update_sql"] for correction in found["corrections"] if correction["update_sql"]]
    assert cli("check", duck.address, "t", "--mend").stdout.splitlines() == updates
    assert cli("check", duck.address, "FROM t", "--mend").stdout == ""
    assert "price" not in cli("check", duck.address, "t", "--exclude", "price", "--csv").stdout


@pytest.mark.parametrize(
    "columns",
    [
        {"a": [1]},
        {"a": [None, None], "b": ["x", "x"]},
        {"a": [float("nan"), -0.0, 0.0] * 20},
        {"a": [[1], [2]], "b": [1, 2]},
    ],
)
def test_tiny_and_empty_columns_give_nothing(columns):
    assert kinds(columns) == set()


@pytest.mark.slow
def test_dbt_runs_a_stored_check(duck, cli, tmp_path):
    if not DBT.exists():
        missing("dbt-duckdb, which `make .venv/dbt/bin/dbt` installs")
    duck.load("t", odd_table())
    cli("check", duck.address, "--name", "c")
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/c.sql").write_text(cli("show", duck.address, "c", "--format", "dbt").stdout)
    (tmp_path / "dbt_project.yml").write_text("name: shop\nprofile: shop\n")
    (tmp_path / "profiles.yml").write_text(
        "shop: {target: dev, outputs: {dev: {type: duckdb, path: site.duckdb}}}\n"
    )
    environment = os.environ | {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}
    assert (
        "Got 4 results"
        in subprocess.run([DBT, "test"], env=environment, capture_output=True, text=True, check=False).stdout
    )


@pytest.mark.thorough
@pytest.mark.parametrize(("name", "least"), [("hospital", 0.85), ("flights", 0.6)])
def test_the_cells_of_the_dirty_tables_are_found(duck, name, least):
    dirty, clean = (read_data(f"cases/dirty/{name}_{state}.csv") for state in ("dirty", "clean"))
    _, *names = dirty
    errors = {
        (row, column)
        for column, sound in zip(names, [*clean.values()][1:], strict=True)
        for row, pair in enumerate(zip(dirty[column], sound, strict=True))
        if len({*map(str, pair)}) > 1
    }
    with duck.holding(
        {"id": list(range(len(dirty[names[0]])))} | {name: dirty[name] for name in names}
    ) as db:
        found = {(row, column) for (_, column), rows in flagged(db).items() for row in rows}
    assert 2 * len(found & errors) / (len(found) + len(errors)) >= least
