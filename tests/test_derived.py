import random
from datetime import date, datetime, timedelta

import pytest

from sqlmine import SqlmineError
from tests.support import assert_consistent, kept, roles, rows_right, rule_texts


def derived_values(db, result, *names):
    columns = ", ".join(map(db.engine.dialect.quote, names))
    return db.engine.rows(f"SELECT {columns} FROM ({result.model.source_sql}) AS s ORDER BY id")


def dated(rows=200):
    draw = random.Random(0)
    start = [datetime(2023, 1, 1) + timedelta(hours=6 * draw.randrange(3000)) for _ in range(rows)]
    return {
        "id": list(range(rows)),
        "start": start,
        "end": [moment.date() + timedelta(draw.randrange(20)) for moment in start],
    }


def shop(site):
    draw = random.Random(1)
    orders = [
        (
            at,
            draw.randrange(50),
            date(2024, 1, 1) + timedelta(draw.randrange(300)),
            draw.randrange(1, 5),
            draw.randrange(100, 900) / 100,
        )
        for at in range(300)
    ]
    site.load(
        "orders",
        dict(
            zip(
                ["order_id", "customer_id", "placed", "quantity", "price"],
                map(list, zip(*orders, strict=True)),
                strict=True,
            )
        ),
    )
    customers = {"id": list(range(60)), "called": [date(2024, 3, 1) + timedelta(3 * at) for at in range(60)]}
    site.load(
        "customers", customers | {"y": [sum(order[1] == at for order in orders) > 5 for at in range(60)]}
    )
    site.load("complaints", {"customer_id": [1, 1, 2], "severity": [3, 1, 2]})
    return orders, customers


@pytest.mark.spark_in_ci
def test_parts_of_dates_agree_with_python(site):
    table = dated()
    with site.holding(table | {"y": [0, 1] * 100}) as db:
        found = derived_values(db, db.profile("t", "y"), "start.weekday", "start.month", "start.days_to_end")
    assert found == [
        (f"{start:%A}", f"{start:%b}", (datetime.combine(end, datetime.min.time()) - start) / timedelta(1))
        for start, end in zip(table["start"], table["end"], strict=True)
    ]


def test_a_model_remembers_the_derived_columns_that_it_uses_and_no_others(site):
    table = dated()
    site.load("fresh", {"start": [datetime(2030, 6, 1), datetime(2030, 6, 3), None]})
    with site.holding(table | {"y": [moment.weekday() > 4 for moment in table["start"]]}) as db:
        result = db.tree("t", target="y", folds=0)
        assert_consistent(db, result)
        assert [bool(label) for label in db.predict(result.name, "fresh")["prediction"]] == [
            True,
            False,
            False,
        ]
        assert len(db.tree("t", target="y", folds=0, no_derive=True).model.columns) == 4
    assert rule_texts(result)[0][0] == "start.weekday in ('Saturday', 'Sunday')"
    assert result.model.recipe.adds == ["start.weekday"]
    assert site.run(f"SELECT COUNT(*) FROM t WHERE {result.show('sql')} = y") == [(200,)]


def test_nothing_derived_gives_the_target_away(duck):
    table = dated()
    table["due"] = [moment.date() + timedelta(7 + at % 2 * 7) for at, moment in enumerate(table["start"])]
    with duck.holding(table) as db:
        late = db.profile("t", '"end" > due', derive='slack=due - "end"')
        assert kept(late) == [
            "start",
            "start.weekday",
            "start.month",
            "start.hour",
            "due.month",
            "start.days_to_due",
        ]
        assert roles(late)["slack"] == "target copy"
        by_name = db.profile("t", "slack < 0", derive='slack=due - "end"')
        assert kept(by_name) == kept(late)


def test_the_users_own_columns(site, duck):
    draw = random.Random(2)
    table = {name: [draw.randrange(1, 50) for _ in range(200)] for name in ("a", "b")}
    with site.holding(table | {"y": [a * b > 400 for a, b in zip(*table.values(), strict=True)]}) as db:
        result = db.tree("t", target="y", derive=["area=a * b", "twice = area + area"], folds=0)
        assert_consistent(db, result)
        assert len(site.run(db.show(result.name, "query"))) == 200
        for text, message in (
            ("a=b", "already a column"),
            ("a*b", "NAME=EXPRESSION"),
            ("c=a*z", "no column 'z'"),
        ):
            with pytest.raises(SqlmineError, match=message):
                db.profile("t", derive=text)
    assert (set(result.model.tested_columns), rows_right(result)) == ({"area"}, 200)


@pytest.mark.parametrize(
    "cutoff",
    [{"as_of": "2100-01-01"}, {"as_of": "2024-06-01"}, {"time": "called"}],
    ids=["all", "as_of", "time"],
)
@pytest.mark.spark_in_ci
def test_child_totals_agree_with_python(site, cutoff):
    orders, customers = shop(site)
    with site.connect() as db:
        result = db.profile("customers", "y", join=True, name="p", selection="none", **cutoff)
        found = derived_values(db, result, "orders.count", "orders.total_value")
        assert db.model("p").model == result.model
    expected = []
    for customer, called in zip(*customers.values(), strict=True):
        until = called if "time" in cutoff else date.fromisoformat(cutoff["as_of"])
        own = [
            quantity * price
            for _, whose, placed, quantity, price in orders
            if whose == customer and placed <= until
        ]
        expected.append((len(own), round(sum(own), 4)))
    assert found == expected
    assert "complaints.count" not in kept(result)
    assert any("complaints is not counted" in note for note in result.model.notes)


def test_scoring_counts_the_children_again_up_to_a_new_date(duck):
    shop(duck)
    with duck.connect() as db:
        result = db.tree("customers", target="y", join=True, as_of="2024-12-31", folds=0)
        assert_consistent(db, result)
        assert set(result.model.tested_columns) == {"orders.count"}
        assert db.evaluate(result.name, "customers").accuracy == 1
        assert not result.predict("customers", as_of="2024-01-15")["prediction"].any()
        duck.run("INSERT INTO orders SELECT 1000 + r, 59, DATE '2025-06-01', 1, 1 FROM range(9) AS q(r)")
        newest = result.predict("customers").set_index("id")["prediction"]
        assert newest[59]
        assert db.evaluate(result.name, "customers").accuracy == 1
        with pytest.raises(SqlmineError, match="a date such as"):
            result.predict("customers", as_of="soon")


def test_copies_of_the_source_are_not_counted_as_children(duck):
    shop(duck)
    duck.run("CREATE TABLE archive AS SELECT id AS customer_id, CAST(y AS INTEGER) AS flag FROM customers")
    duck.run("ALTER TABLE orders DROP placed")
    with duck.connect() as db:
        db.tree("orders", target="quantity > 2", folds=0).predict("orders", into="scored")
        found = kept(db.profile("customers", "y", join=True, selection="none"))
        queried = db.profile("SELECT * FROM customers", "y", join=True)
    assert {name.partition(".")[0] for name in found} == {"id", "called", "complaints", "orders", "archive"}
    assert (roles(queried)["archive.flag"], roles(queried)["orders.count"]) == ("target copy", "ordered")


def test_the_days_between_two_dates_that_the_target_reads_are_not_derived(duck):
    table = dated()
    table["due"] = [moment.date() + timedelta(7 + at % 2 * 7) for at, moment in enumerate(table["start"])]
    with duck.holding(table) as db:
        found = db.profile("t", "due > start + INTERVAL 10 DAY AND id > 5", time="start")
    assert "start.days_to_due" not in roles(found)


def test_a_view_over_dates_that_are_still_empty_scores_those_that_come_later(site):
    table = dated()
    site.load("fresh", {"start": [None]})
    with site.holding(table | {"y": [moment.weekday() > 4 for moment in table["start"]]}) as db:
        db.tree("t", target="y", folds=0).predict("fresh", view="scored")
    site.run("INSERT INTO fresh VALUES ('2030-06-01 00:00:00')")
    assert sorted(bool(label) for (label,) in site.run("SELECT prediction FROM scored")) == [False, True]


def test_without_a_cutoff_only_children_that_come_with_their_parent_are_counted(site, cli):
    _, customers = shop(site)
    site.load("forms", {"customer_id": customers["id"][:50] * 2, "signed": customers["called"][:50] * 2})
    with site.connect() as db:
        found = kept(db.profile("customers", "y", join=True, selection="none"))
    assert {name for name in found if name.endswith(".count")} == {"complaints.count", "forms.count"}
    said = " ".join(
        cli("tree", site.address, "customers", "--target", "y", "--join", "--folds", 0).stdout.split()
    )
    assert "orders is not counted: its rows may follow the outcome" in said
    assert "customers --target y --join --folds 0 --as-of DATE" in said


@pytest.mark.parametrize(
    ("spelt", "reason"),
    [
        ("strftime(placed, '%d/%m/%Y')", "placed looks like a date"),
        ("strftime(placed, '%Y%m%d')::INT", "its rows may follow the outcome"),
        ("epoch(placed)::BIGINT", "its rows may follow the outcome"),
    ],
)
def test_child_rows_with_a_date_of_another_type_do_not_pass_for_undated(duck, spelt, reason):
    shop(duck)
    duck.run(f"CREATE OR REPLACE TABLE orders AS SELECT * REPLACE ({spelt} AS placed) FROM orders")
    with duck.connect() as db:
        result = db.profile("customers", "y", join=True, selection="none")
    assert not any(name.startswith("orders.") for name in kept(result))
    assert any(f"orders is not counted: {reason}" in note for note in result.model.notes)
    assert any("complaints has no date, so all its rows count" in note for note in result.model.notes)
