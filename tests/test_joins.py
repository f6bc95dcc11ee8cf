"""--join: which keys are followed, what the joined rows hold, and how a model redoes its joins."""

import csv
import json
import sqlite3
from contextlib import closing

import pytest

import sqlmine
from sqlmine import SqlmineError
from sqlmine.source.joins.joining import MOST_JOINS, MOST_STEPS
from tests.support import assert_consistent, data_file, kept, roles

REGIONS = {"id": [1, 2], "climate": ["wet", "dry"]}
CUSTOMERS = {
    "id": list(range(1, 9)),
    "segment": ["retail", "trade", "trade", None] * 2,
    "regionId": [1, 1, 1, 1, 2, 2, 2, None],
}
BUYERS = [*range(1, 9), 99, None]
ORDERS = {"customer_id": BUYERS * 6, "late": ["yes" if one in (5, 6, 7) else "no" for one in BUYERS] * 6}


def load(site, **tables):
    for name, columns in tables.items():
        site.load(name, columns)


@pytest.fixture
def shop(duck):
    load(duck, regions=REGIONS, customers=CUSTOMERS, orders=ORDERS)
    return duck


def dicts(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def naive_join(rows, key, parents, parent_key, role):
    by_key = {parent[parent_key]: parent for parent in dicts(parents)}
    names = [name for name in parents if name != parent_key]
    return [row | {f"{role}.{name}": by_key.get(row[key], {}).get(name) for name in names} for row in rows]


def joined_rows(db, result):
    names = [column.name for column in result.model.columns]
    rows = db.engine.rows(result.model.source_sql)
    return sorted((dict(zip(names, row, strict=True)) for row in rows), key=repr)


def joins(result):
    return {join.name: (join.parent_name, join.known.value) for join in result.model.joins}


def names(result):
    return [column.name for column in result.model.columns]


def profile(site, table, **options):
    with site.connect() as db:
        return db.profile(table, join=True, **options)


# On every engine


def test_a_model_learns_through_two_found_keys_and_redoes_them(site):
    load(site, regions=REGIONS, customers=CUSTOMERS, orders=ORDERS, fresh={"customer_id": [5, 1, 42]})
    expected = naive_join(dicts(ORDERS), "customer_id", CUSTOMERS, "id", "customer")
    expected = naive_join(expected, "customer.regionId", REGIONS, "id", "region")
    with site.connect() as db:
        result = db.tree("orders", target="late", join=True, include="region.climate", folds=0)
        assert joined_rows(db, result) == sorted(expected, key=repr)
        assert [(join.name, join.matched) for join in result.model.joins] == [
            ("customer", 0.8),
            ("region", 0.7),
        ]
        assert db.model(result.name).model.recipe == result.model.recipe

        scored = db.scored(result.name, "fresh")
        assert scored.names == ["customer_id", "prediction", "confidence", "rule", "probability"]
        assert sorted(row[:2] for row in scored.rows()) == [(1, "no"), (5, "yes"), (42, "no")]
        exported = db.engine.rows(result.show("query"))
        assert [row[1] for row in exported] == [row[2] for row in exported]
        assert len(exported) == 60


@pytest.mark.spark_in_ci
def test_keys_match_exactly_whatever_their_types_and_names(site):
    long = "é" * 28
    zones = {"code": ["a", "A", "a "], "n": ["1", "1", "1"], f"x{long}": [1, 2, 3], f"y{long}": [4, 5, 6]}
    load(site, zones=zones, parcels={"to_code": ["a", "A", "a ", "á", "a"], "to_n": [1, 1, 1, 1, 2]})
    with site.connect() as db:
        result = db.profile("parcels", key="parcels.to_code,to_n=zones.code,n")
        rows = db.engine.rows(result.model.source_sql)
        assert [one.name for one in db.engine.describe(result.model.source_sql)] == names(result)
    assert joins(result) == {"to_zone": ("zones", "stated")}
    assert sorted(rows, key=repr) == sorted(
        [("a", 1, 1, 4), ("A", 1, 2, 5), ("a ", 1, 3, 6), ("á", 1, None, None), ("a", 2, None, None)],
        key=repr,
    )
    assert max(len(name.encode()) for name in names(result)) <= 63


def test_declared_keys_name_their_roles(site):
    if site.name == "spark":
        pytest.skip("Spark declares no keys")
    site.run(
        "CREATE TABLE places (n INTEGER PRIMARY KEY, city VARCHAR(9))",
        "CREATE TABLE staff (n INTEGER PRIMARY KEY, grade INTEGER, manager_id INTEGER,"
        " FOREIGN KEY (manager_id) REFERENCES staff (n))",
        "CREATE TABLE sales (billing_address_id INTEGER, shipping_address_id INTEGER, seller INTEGER,"
        " FOREIGN KEY (billing_address_id) REFERENCES places (n),"
        " FOREIGN KEY (shipping_address_id) REFERENCES places (n),"
        " FOREIGN KEY (seller) REFERENCES staff (n))",
        "INSERT INTO places VALUES (1, 'Lund'), (2, 'Kobe')",
        "INSERT INTO staff VALUES (1, 9, NULL)",
        "INSERT INTO staff VALUES (2, 5, 1)",
        "INSERT INTO sales VALUES (1, 2, 2)",
    )
    with site.connect() as db:
        result = db.profile("sales", join=True)
        [row] = joined_rows(db, result)
    assert {known for _, known in joins(result).values()} == {"declared"}
    assert {name: value for name, value in row.items() if "." in name} == {
        "billing_address.city": "Lund",
        "shipping_address.city": "Kobe",
        "seller.grade": 5,
        "seller.manager_id": 1,
        "manager.grade": 9,
        "manager.manager_id": None,
    }


# Finding keys


@pytest.mark.slow
def test_northwind_is_joined_by_itself_and_nothing_false_is(tmp_path):
    folder = data_file("northwind")
    with (folder / "keys.csv").open(encoding="utf-8") as file:
        true_keys = {
            (row["column"], row["references_table"], row["references_column"]) for row in csv.DictReader(file)
        }
    with sqlmine.connect(folder, store=tmp_path / "store.duckdb") as db:
        results = {table: db.profile(table, join=True) for table in db.tables()["table"]}
        stated = db.profile("order_details", key="orders.ship_via=shippers.shipper_id")

    lines = results["order_details"]
    assert list(joins(lines)) == ["order", "product", "customer", "employee", "supplier", "category"]
    assert lines.model.row_count == 2155
    assert {"customer.company_name", "supplier.phone", "order_id"}.isdisjoint(kept(lines))
    assert {"customer.country", "product.unit_price"} <= set(names(lines))
    for join in (join for result in results.values() for join in result.model.joins):
        key = (join.reads[0].rpartition(".")[2], join.parent_name, *join.parent_columns)
        assert key in true_keys | {("territory_id", "employee_territories", "territory_id")}  # one to one
    assert joins(stated) == joins(lines) | {"ship_via": ("shippers", "stated")}


@pytest.mark.parametrize(
    ("column", "table", "key", "role"),
    [
        ("CustomerID", "Customers", "CustomerID", "customer"),
        ("customerid", "customer", "id", "customer"),
        ("id_customer", "customers", "id", "customer"),
        ("billingAddressId", "addresses", "addressId", "billing_address"),
        ("category_key", "dim_categories", "category_key", "category"),
        ("status", "statuses", "code", "status"),
        ("tailnum", "planes", "tailnum", "tailnum"),
    ],
)
def test_spellings_of_a_key(duck, column, table, key, role):
    load(duck, facts={"x": [0, 0, 0], column: [1, 2, 2]}, **{table: {key: [1, 2], "kind": ["a", "b"]}})
    assert joins(profile(duck, "facts")) == {role: (table, "found")}


def test_a_key_of_several_columns_is_found(duck):
    lines = {"order_id": [1, 1, 2], "product_id": [1, 2, 1], "price": [5, 6, 7]}
    load(duck, order_lines=lines, claims={"id": [1, 2, 3], "order_id": [1, 1, 2], "product_id": [2, 2, 1]})
    with duck.connect() as db:
        rows = joined_rows(db, db.profile("claims", join=True))
    assert [row["order_line.price"] for row in rows] == [6, 6, 7]


@pytest.mark.parametrize(
    ("ids", "reason"),
    [
        ([1, 2, 2], "would multiply rows"),
        ([1, 7, 8], "only 25% of its rows match"),
        ([True, False, None], "compared"),
    ],
)
def test_a_name_alone_makes_no_key(duck, ids, reason):
    load(duck, orders={"customer_id": [1, 2, 2, 3]}, customers={"id": ids, "kind": ["a", "b", "c"]})
    result = profile(duck, "orders")
    assert joins(result) == {}
    assert reason in result.model.notes[0]


def test_tables_that_only_share_ids_are_not_parents(duck):
    ids = [1, 2, 3]
    load(
        duck,
        orders={"order_id": ids, "ticket": ids, "colours": [1, 1, 2], "items_per_colour": [1, 1, 2]},
        shipments={"order_id": ids, "days": [3, 9, 4]},
        outcomes={"ticket": ids, "late": [True, False, True]},
        colours={"id": ids, "name": ["red", "green", "blue"]},
    )
    assert joins(profile(duck, "orders")) == {"shipment": ("shipments", "found")}  # one to one
    assert list(joins(profile(duck, "shipments"))) == ["order"]


@pytest.mark.parametrize("source", ["recent", "SELECT * FROM recent"])
def test_a_view_of_a_table_gains_no_copy_of_its_columns(shop, source):
    shop.run("CREATE VIEW recent AS SELECT id AS customer_id, segment FROM customers")
    assert names(profile(shop, source)) == ["customer_id", "segment", "customer.regionId", "region.climate"]


# Following keys


def test_a_circle_is_not_closed(duck):
    load(duck, users={"id": [1, 2], "card_id": [2, 1]}, cards={"id": [1, 2], "user_id": [2, 1]})
    result = profile(duck, "users")
    assert list(joins(result)) == ["card"]
    assert "circle" in result.model.notes[0]


def test_paths_grow_only_where_roles_clash(shop):
    load(shop, depots={"id": [1], "region_id": [2]}, trips={"customer_id": [1], "depot_id": [1]})
    shop.run('ALTER TABLE trips ADD COLUMN "Customer.Segment" TEXT')
    result = profile(shop, "trips")
    assert list(joins(result)) == ["customer", "depot", "customer.region", "depot.region"]
    assert "customer_2.segment" in names(result)


def test_steps_and_joins_are_bounded(duck):
    chain = {f"t{n}": {"id": [1], f"t{n + 1}_id": [1]} for n in range(MOST_STEPS + 3)}
    load(duck, **chain, wide={f"role{n}_t6_id": [1] for n in range(MOST_JOINS + 1)})
    deep, wide = profile(duck, "t0"), profile(duck, "wide")
    assert (len(joins(deep)), len(joins(wide))) == (MOST_STEPS, MOST_JOINS)
    assert f"{MOST_STEPS} steps" in deep.model.notes[0]
    assert f"{MOST_JOINS} joins" in wide.model.notes[0]


def test_rounding_to_a_float_cannot_multiply_rows(duck):
    duck.run("CREATE TABLE cards (id BIGINT PRIMARY KEY, kind TEXT)")
    duck.insert("cards", [(2**53, "a"), (2**53 + 1, "b")])
    load(duck, payments={"card_id": [float(2**53)]})
    assert profile(duck, "payments").model.row_count == 1


def test_a_parents_name_is_not_learned_from_even_if_keys_match_in_part(duck):
    customers = {"id": list(range(60)), "company": [f"c{n}" for n in range(60)], "tier": ["a", "b"] * 30}
    load(duck, customers=customers, orders={"customer_id": list(range(100)) * 3})
    result = profile(duck, "orders")
    assert kept(result) == ["customer.tier"]
    assert roles(result)["customer.company"] == "identifier"


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("customer_id", "Write it as"),
        ("customer_id=custmers.id", "Did you mean 'customers'"),
        ("orders.custmer_id=customers.id", "Did you mean 'customer_id'"),
        ("customer_id,late=customers.id", "2 and 1 columns"),
        ("late=customers.segment", "would multiply rows"),
        ("spare.n=other.id", "no key leads from orders to spare"),
    ],
)
def test_a_mistaken_key_is_explained(shop, key, message):
    load(shop, spare={"n": [1]}, other={"id": [1]})
    with pytest.raises(SqlmineError, match=message):
        profile(shop, "orders", key=key)


def test_expressions_take_joined_names(shop):
    load(shop, groups={"id": [1, 2], "end": [5, 50]}, members={"group_id": [1, 2] * 3, "late": [1] * 6})
    result = profile(shop, "members", target="group.end > 9 AND 'group.end' <> '' AND members.late = 1")
    assert result.model.target_columns == ["late", "group.end"]
    with pytest.raises(SqlmineError, match=r"no column 'group\.late'"):
        profile(shop, "members", target="group.late = 1")


# Scoring


def climate_tree(db):
    return db.tree("orders", target="late", join=True, include="region.climate", folds=0)


def test_scoring_needs_only_what_leads_to_tested_columns(shop):
    load(shop, known={"region.climate": ["dry"]}, half={"customer.regionId": [2]}, bare={"x": [1]})
    with shop.connect() as db:
        result = climate_tree(db)
        assert_consistent(db, result)
        with pytest.raises(SqlmineError, match="bare has no column customer_id"):
            result.predict("bare")
        db.engine.execute("DROP TABLE customers")
        assert [result.predict(table)["prediction"][0] for table in ("known", "half")] == ["yes", "yes"]
        with pytest.raises(SqlmineError, match="no table customers"):
            result.predict("orders")


def test_scoring_fits_the_joins_to_the_new_table(shop):
    load(shop, fresh={"CUSTOMER_ID": ["5", "five"]})
    with shop.connect() as db:
        result = climate_tree(db)
        assert list(result.predict("fresh")["prediction"]) == ["yes", "no"]
        db.engine.execute("INSERT INTO regions VALUES (2, 'wet')")
        with pytest.raises(SqlmineError, match="would multiply rows"):
            result.predict("fresh")


def test_evaluate_joins_its_way_to_the_target(shop):
    with shop.connect() as db:
        result = db.tree("orders", target="region.climate = 'dry'", join=True, include="late", folds=0)
        evaluation = db.evaluate(result.name, "orders")
    assert (evaluation.rows, evaluation.skipped_rows, evaluation.accuracy) == (42, 18, 1)


def test_the_query_runs_on_another_engine(shop):
    with shop.connect() as db:
        query = db.show(climate_tree(db).name, "query", "sqlite")
        of_query = db.tree("SELECT * FROM orders", target="late", join=True, folds=0)
        assert len(db.engine.rows(of_query.show("query"))) == 60
    with pytest.raises(SqlmineError, match="a query written for duckdb"):
        of_query.show("query", "sqlite")
    with closing(sqlite3.connect(":memory:")) as other:
        for name, columns in {"regions": REGIONS, "customers": CUSTOMERS, "orders": ORDERS}.items():
            other.execute(f"CREATE TABLE {name} ({', '.join(columns)})")
            marks = ", ".join("?" * len(columns))
            other.executemany(f"INSERT INTO {name} VALUES ({marks})", zip(*columns.values(), strict=True))
        assert [row[2] for row in other.execute(query)] == ORDERS["late"]


@pytest.mark.slow
def test_the_shops_hidden_pattern_needs_the_join(cli):
    cli("demo")
    command = ("tree", "shop.duckdb", "orders", "--target", "late", "--json")
    plain, joined = (json.loads(cli(*command, *more).stdout) for more in ((), ("--join",)))
    assert any("customer.segment = 'wholesale'" in rule["condition_text"] for rule in joined["rules"])
    assert joined["validation"]["accuracy"] > plain["validation"]["accuracy"] + 0.02
    assert joined["joins"][0]["parent_table"] == "customers"
    header = cli("predict", "shop.duckdb", joined["model"], "new_orders").stdout.splitlines()[0]
    assert header.endswith("tracking_code,notes,prediction,confidence,rule,probability")
