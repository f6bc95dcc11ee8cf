"""predict --top: whom to call, from a table of customers or from a flat table of their orders."""

import pandas as pd
import pytest

import sqlmine
from benchmarks.events import CHURN, stored
from benchmarks.known.events import DAYS, HORIZON, day, shop
from sqlmine import SqlmineError
from tests.support import heard

LAST = day(DAYS - 1)
CUSTOMERS = {
    "id": list(range(120)),
    "calls": [at % 6 for at in range(120)],
    "revenue": [None if at == 5 else float(at * 37 % 101) for at in range(120)],
    "y": [at % 6 > 3 or at % 11 == 0 for at in range(120)],
}


@pytest.mark.only_reads
def test_rows_are_ranked_by_probability_times_value(site):
    with site.holding(CUSTOMERS) as db:
        result = db.tree("t", target="y", include="calls", max_leaves=2, folds=0)
        scored = result.predict("t", explain=True)
        listed = result.predict("t", top=10, value="revenue")
    expected = scored.assign(at_stake=scored["probability"] * scored["revenue"])
    expected = expected.sort_values(["at_stake", "id"], ascending=[False, True])[:10]
    assert listed["rank"].tolist() == list(range(1, 11))
    assert listed[["id", "reason"]].to_numpy().tolist() == expected[["id", "reason"]].to_numpy().tolist()
    assert listed["at_stake"].tolist() == pytest.approx(expected["at_stake"].tolist(), abs=1e-4)


def test_a_tie_at_the_end_of_the_list_is_told_and_a_frame_keeps_its_index(duck):
    frame = pd.DataFrame(CUSTOMERS).rename(index=lambda at: f"row {at}")
    with duck.holding(CUSTOMERS) as db:
        result = db.tree("t", target="y", include="calls", max_leaves=2, folds=0)
        listed, said = heard(result.predict, frame, top=3)
    assert "40 rows tie from place 1, and only 3 of them are listed" in said
    assert listed.index.tolist() == ["row 4", "row 5", "row 10"]


def test_a_list_goes_into_a_table(duck, cli):
    duck.load("t", CUSTOMERS)
    cli("tree", duck.address, "t", "--target", "y", "--include", "calls", "--folds", 0, "--name", "m")
    cli("predict", duck.address, "m", "t", "--top", 2, "--value", "revenue", "--into", "calls")
    richest = duck.run("SELECT id FROM t WHERE calls > 3 ORDER BY revenue DESC, id LIMIT 2")
    assert duck.run("SELECT id FROM calls ORDER BY rank") == richest


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"value": "revenue"}, "`value` goes with `top`"),
        ({"top": 0}, "`top` takes a whole number of at least 1"),
        ({"top": 5, "value": "revnue"}, "Did you mean 'revenue'"),
        ({"top": 5, "value": "y"}, "does not hold only numbers"),
    ],
)
def test_a_mistaken_list_is_explained(duck, options, message):
    with duck.holding(CUSTOMERS) as db, pytest.raises(SqlmineError, match=message):
        db.tree("t", target="y", folds=0).predict("t", **options)


@pytest.fixture(scope="module")
def orders():
    return shop("recency", 300, seed=1)["orders"]


def test_a_flat_table_needs_only_the_column_of_its_customers(orders, cli):
    stored({"orders": orders}, "shop.duckdb").close()
    with sqlmine.connect("shop.duckdb") as db:
        result = db.tree("orders", entity="customer_id", target=CHURN, horizon=HORIZON, name="m")
        value = result.model.backtest.value_column
        listed, _ = heard(db.predict, "m", "orders", top=20, value=value, as_of=LAST)
    learn = ["--entity", "customer_id", "--target", CHURN, "--horizon", HORIZON, "--name", "n"]
    report = cli("tree", "shop.duckdb", "orders", *learn).stdout
    last_year = orders[orders["placed"] > day(DAYS - 361)].groupby("customer_id")["amount"].sum()
    assert listed[value].tolist() == pytest.approx(last_year[listed["customer_id"]].tolist())
    assert {*result.model.tested_columns} <= {*listed}
    assert report.startswith("Which customers will have no order in the next 90 days?")
    assert f"n orders --top 100 --value orders.total_amount_last_360d --as-of {LAST}" in report


def test_only_some_events_may_count_for_the_label(orders):
    with sqlmine.connect(stored({"orders": orders})) as db:
        options = {"entity": "customer_id", "horizon": HORIZON, "next_where": "amount > 50", "folds": 0}
        model = db.tree("orders", target="next.orders.count > 0", **options).model
        at_last = f"SELECT customer_id FROM ({model.source_sql}) WHERE as_of = '{day(DAYS - 91)}'"
        found = db.engine.rows(f'{at_last} AND "next.orders.count" > 0')
    is_later = orders["placed"] > day(DAYS - 91)
    expected = {*orders[is_later].query("amount > 50")["customer_id"]} & {*orders[~is_later]["customer_id"]}
    assert {customer for [customer] in found} == expected


def test_the_events_that_count_for_the_label_have_a_history_of_their_own(orders):
    matching = "orders.count_matching"
    with sqlmine.connect(stored({"orders": orders})) as db:
        options = {"entity": "customer_id", "horizon": HORIZON, "next_where": "amount > 50", "folds": 0}
        target = "next.orders.distinct_product > 0"
        model = db.select("orders", target=target, method="g3", include=matching, **options).model
        at_last = f"FROM ({model.source_sql}) WHERE as_of = '{day(DAYS - 91)}' AND \"{matching}\" > 0"
        found = db.engine.rows(f'SELECT customer_id, "{matching}" {at_last}')
    earlier = orders[orders["placed"] <= day(DAYS - 91)].query("amount > 50")
    assert dict(found) == earlier.groupby("customer_id").size().to_dict()
