"""--horizon: labels and features from dated child rows, against pandas, and what may not be learned from."""

import random
from datetime import date, datetime, timedelta

import pandas as pd
import pytest

import sqlmine
from benchmarks.events import CHURN, TELLING, stored
from benchmarks.known.events import DAYS, HORIZON, day, shop
from sqlmine import DriftError, SqlmineError
from sqlmine.source.extension import SourceSettings, extend_source
from sqlmine.source.tables import open_source
from sqlmine.source.working_set import WorkingSet
from tests.naive_features import assert_same, feature, with_ages
from tests.support import data_file

START, CUTOFF, WINDOW = datetime(2024, 1, 1), date(2024, 7, 1), 30
LABELS = [
    *(f"next.orders.{name}" for name in ("count", "min_fee", "max_fee", "mean_fee")),
    "next.order_lines.total_value",
]


def schema(seed):
    """Customers, their orders, the orders' lines and their products. Many lie on a window's edge."""
    draw = random.Random(seed)
    edges = [datetime(2024, 7, 1) + timedelta(days) for days in (-60, -30, -10, 0, 1, 30, 31)]
    placed = [
        draw.choice(edges) + timedelta(seconds=draw.choice([0, 86_399]))
        if draw.random() < 0.3
        else START + timedelta(seconds=draw.randrange(240 * 86_400))
        for _ in range(300)
    ]
    returned = [one + timedelta(draw.randrange(40)) if draw.random() < 0.3 else None for one in placed]
    return {
        "customers": {"customer_id": list(range(1, 31)), "kind": draw.choices("ab", k=30)},
        "orders": {
            "order_id": list(range(300)),
            "customer_id": [draw.choice([None, *range(1, 28)]) for _ in range(300)],
            "placed": placed if seed % 2 else [one.date() for one in placed],
            "channel": draw.choices(["web", "shop", "it's", None], k=300),
            "fee": [draw.choice([None, draw.randrange(-500, 5000) / 100]) for _ in range(300)],
            "returned_on": returned,
            "refund": [one and draw.randrange(1, 50) for one in returned],
            "fate": ["back" if one else "kept" for one in returned],
        },
        "order_lines": {
            "order_id": [draw.randrange(300) for _ in range(500)],
            "product_id": [draw.randrange(9) for _ in range(500)],
            "quantity": [draw.randint(1, 5) for _ in range(500)],
            "price": [draw.randrange(100, 900) / 100 for _ in range(500)],
        },
        "products": {"product_id": list(range(9)), "category": ["tea", "cups", "pots"] * 3},
    }


def derived(site, tables, table="customers", **options):
    """Every column that is derived, by customer and cutoff."""
    for name, columns in tables.items():
        site.load(name, columns)
    settings = SourceSettings(**{"horizon": WINDOW, "as_of": str(CUTOFF), "selection": "none"} | options)
    with site.connect() as db, WorkingSet(db.engine, db.observer):
        target = " + ".join(LABELS)
        source = extend_source(open_source(db.engine, table), target, settings).source
        rows = pd.DataFrame(list(db.engine.rows(source.sql)), columns=source.names)
    rows = rows.assign(as_of=pd.to_datetime(rows["as_of"])).set_index(["as_of", "customer_id"]).sort_index()
    return rows[[name for name in rows if name.startswith(("order", "next."))]]


def events_by_table(tables, rows):
    """Each table's events of each of the rows, at any time. Those of an order are as they were known then."""
    orders, lines, products = (pd.DataFrame(tables[name]) for name in ("orders", "order_lines", "products"))
    orders = with_ages(rows.reset_index(names="row").merge(orders), "placed", "as_of")
    back = with_ages(orders, "returned_on", "as_of")["age"]
    orders = orders.assign(
        days_to_returned_on=(orders["age"] - back).where(back >= 0),
        returned_on=orders["returned_on"].where(back >= 0),
        refund=orders["refund"].where(back >= 0),
    )
    lines = lines.merge(orders[["row", "order_id", "age", "moment"]]).merge(products)
    lines = lines.rename(columns={"category": "product_category", "product_id": "product"})
    return {"orders": orders, "order_lines": lines.eval("value = quantity * price")}


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.only_reads
def test_every_feature_and_label_equals_pandas(site, seed):
    tables = schema(seed)
    found = derived(site, tables)
    rows = found.index.to_frame(index=False)
    events = events_by_table(tables, rows)
    for name in found:
        *is_label, table, measure = name.split(".")
        ages = events[table]["age"]
        counted = events[table][ages.between(-WINDOW, -1) if is_label else ages >= 0]
        assert_same(found[name], feature(measure, counted, rows.index), name)
    first_orders = pd.DataFrame(tables["orders"]).groupby("customer_id")["placed"].min()
    started = pd.to_datetime(first_orders).dt.normalize()
    cutoffs = found.index.levels[0]
    assert list(found.index) == [(when, who) for when in cutoffs for who in started.index[started <= when]]
    assert (cutoffs[-1].date(), len(found.columns) > 100) == (CUTOFF, True)


@pytest.mark.parametrize("seed", range(2))
def test_events_after_the_cutoff_change_no_feature(duck, seed):
    tables = schema(seed)
    before, orders, end = derived(duck, tables), [], str(CUTOFF + timedelta(1))
    for values in zip(*tables["orders"].values(), strict=True):
        row = dict(zip(tables["orders"], values, strict=True))
        if str(row["returned_on"]) >= end:
            row |= {"returned_on": None, "refund": None, "fate": "kept"}
        if str(row["placed"]) < end:
            orders.append(row)
        elif row["order_id"] % 3:
            orders += [
                row | {"channel": "new", "fee": 9999.0},
                row | {"order_id": -row["order_id"], "customer_id": 29},
            ]
    after = derived(duck, tables | {"orders": {name: [row[name] for row in orders] for name in orders[0]}})
    features = [name for name in before if not name.startswith("next.")]
    assert list(after) == list(before)
    pd.testing.assert_frame_equal(after[features], before[features])
    assert not after.equals(before)


@pytest.mark.parametrize(
    "table", ["some", "SELECT * FROM customers WHERE kind = 'a'", "SELECT DISTINCT customer_id FROM orders"]
)
def test_views_and_queries_have_children_too(duck, table):
    whole = derived(duck, schema(0))
    duck.run("CREATE VIEW some_view AS SELECT * FROM customers WHERE kind = 'b'")
    part = derived(duck, {}, "some_view" if table == "some" else table)
    assert len(part) > 20
    pd.testing.assert_frame_equal(part, whole.loc[part.index], check_dtype=False)


def test_a_stated_key_leads_to_a_child(duck):
    tables = schema(0)
    whole = derived(duck, tables)
    tables["orders"]["buyer"] = tables["orders"].pop("customer_id")
    pd.testing.assert_frame_equal(derived(duck, tables, key="orders.buyer=customers.customer_id"), whole)


def test_a_one_to_one_table_is_joined(duck):
    draw = random.Random(0)
    ids, xs = list(range(300)), [draw.randrange(10) for _ in range(300)]
    duck.load("customers", {"customer_id": ids, "kind": draw.choices("ab", k=300), "y": [x > 5 for x in xs]})
    duck.load("profiles", {"customer_id": ids, "x": xs})
    with duck.connect() as db:
        result = db.tree("customers", target="y", join=True)
        assert list(result.model.tested_columns) == ["profile.x"]
        assert db.evaluate(result.name, "customers").accuracy == 1


def learn(tables, **options):
    db = sqlmine.connect(stored(tables))
    return db.tree("customers", **{"target": CHURN, "horizon": HORIZON} | options)


@pytest.mark.parametrize(
    "cause", [pytest.param(one, marks=[pytest.mark.slow] * (one != "recency")) for one in TELLING]
)
def test_planted_churn_is_found_and_todays_columns_are_left_out(cause):
    result = learn(shop(cause, 3000, seed=0), as_of=day(DAYS - 1 - 2 * HORIZON), active_within=HORIZON)
    assert {one.name for one in result.model.columns if one.role == "later"} == {"flag", "points"}
    if TELLING[cause] is None:
        assert result.validation.verdict == "no better than guessing"
    else:
        assert TELLING[cause] in result.importance["column_name"][0]
    later = result.evaluate("customers")
    assert (later.holds, later.warning) == (True, None)
    assert later.accuracy == pytest.approx(result.validation.accuracy, abs=0.04)


@pytest.fixture(scope="module")
def small():
    return shop("recency", 300, seed=1)


def test_the_rows_are_those_that_existed_and_the_inactive_are_counted(small):
    customers, orders, as_of = small["customers"], small["orders"], pd.Timestamp(day(500))
    backtest = learn(small, as_of=day(500), folds=0).model.backtest
    active = orders[orders["placed"].between(as_of - pd.Timedelta(days=179), as_of)]["customer_id"].nunique()
    existing = (customers["joined"] <= as_of).sum()
    assert (backtest.start_column, backtest.new_rows, backtest.inactive_rows) == (
        "joined",
        300 - existing,
        existing - active,
    )
    assert backtest.cutoffs == tuple(map(day, range(140, 501, 90)))


@pytest.mark.thorough
def test_stray_dates_do_not_move_the_end_of_the_data(small):
    strays = small["orders"][:3].assign(placed=pd.to_datetime(["2099-01-01", day(DAYS + 40), "1970-01-01"]))
    tables, latest = (
        small | {"orders": pd.concat([small["orders"], strays.assign(order_id=[-1, -2, -3])])},
        day(DAYS - 91),
    )
    assert learn(tables, folds=0).model.backtest.cutoffs[-1] == latest
    with pytest.raises(
        SqlmineError, match=f"end of orders on {day(DAYS - 1)}. The latest possible `as_of` is {latest}"
    ):
        learn(tables, as_of=day(DAYS - 90))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": None}, "needs `horizon`"),
        ({"horizon": 2000}, "is longer than the rows of orders"),
        ({"target": "plan"}, "one of next.orders.count, next.orders.total_amount"),
        ({"as_of": "2020-01-01"}, "is before the rows of orders start"),
        ({"as_of": "2024-01-01 12:00"}, "counts whole days"),
        ({"time": "joined"}, "does not go with `horizon`"),
    ],
)
def test_what_cannot_be_learned_is_named(small, options, message):
    with pytest.raises(SqlmineError, match=message):
        learn(small, **options)


@pytest.mark.thorough
def test_a_label_alone_is_an_amount(small):
    result = learn(small, target="next.orders.total_amount")
    assert (result.validation.verdict, result.model.objective.name) == ("predicts", "amount")


def test_a_stored_model_scores_as_of_today_and_its_sql_needs_no_sqlmine(site):
    tables = shop("recency", 150, seed=1, orders_per_period=3)
    shift = pd.Timestamp.today().normalize() - pd.Timestamp(day(DAYS - 1))
    for name, rows in tables.items():
        dates = {one: (rows[one] + shift).dt.date for one in rows.select_dtypes("datetime")}
        site.load(name, rows.assign(**dates).to_dict("list"))
    with site.connect() as db:
        result = db.tree(
            "customers",
            target=CHURN,
            horizon=HORIZON,
            max_leaves=2,
            include="orders.days_since_last",
            name="m",
        )
        loaded, [threshold] = db.model("m"), result.table("sqlmine_branches")["value"].unique()
        assert (loaded.model.recipe, loaded.model.backtest) == (result.model.recipe, result.model.backtest)
        assert db.engine.row(f"SELECT COUNT(*) FROM ({loaded.model.source_sql}) AS s") == (
            result.model.row_count,
        )
        for back in (None, 100):
            cutoff = pd.Timestamp(day(DAYS - 1 - (back or 0)))
            as_of = back and str((cutoff + shift).date())
            last = tables["orders"].query("placed <= @cutoff").groupby("customer_id")["placed"].max()
            gone = set(last.index[(cutoff - last).dt.days > int(threshold)])
            scored = loaded.predict("customers", as_of=as_of).set_index("customer_id")["prediction"]
            assert set(scored[last.index][scored == 1].index) == gone
            exported = f"SELECT customer_id, prediction FROM ({loaded.show('query', as_of=as_of)}) AS q"
            assert dict(db.engine.rows(exported)) == scored.to_dict()


@pytest.mark.thorough
def test_other_forms_of_todays_state_are_left_out():
    tables = shop("coin toss", 2000, seed=2)
    customers, orders = tables["customers"].drop(columns=["flag", "points"]), tables["orders"]
    last = customers["customer_id"].map(orders.groupby("customer_id")["placed"].max())
    gone = tables["customers"].query("flag == 'x'")["customer_id"]
    tables["customers"] = customers.assign(
        age=(last - customers["joined"]).dt.days // 30, due=last + pd.Timedelta(days=30)
    )
    tables["orders"] = orders.assign(archived=orders["customer_id"].isin(gone))
    tables["profiles"] = customers[["customer_id"]].assign(seen=last, colour="red")
    result = learn(tables, active_within=HORIZON)
    left_out = {one.name for one in result.model.columns if one.role == "later"}
    assert {"age", "due", "profile.seen"} <= left_out
    assert result.validation.verdict == "no better than guessing"


@pytest.mark.thorough
def test_a_model_of_active_rows_scores_only_those(small):
    result, orders = learn(small, active_within=30, folds=0), small["orders"]
    active = set(orders[orders["placed"] > day(DAYS - 31)]["customer_id"])
    with pytest.warns(UserWarning, match=f"{300 - len(active)} rows had no event in 30 days"):
        assert set(result.predict("customers", as_of=day(DAYS - 1))["customer_id"]) == active
    query = result.show("query", as_of=day(DAYS - 1))
    assert {row[0] for row in result.database.engine.rows(query)} == active


@pytest.mark.thorough
def test_the_class_of_interest_is_the_one_that_the_target_states(small):
    model = learn(small, target="next.orders.count >= 0 + orders.count_last_30d", folds=0).model
    assert (model.whole.rate(model.positive) > 0.5, model.objective.names[model.positive]) == (True, "true")


def test_stale_events_stop_predict(small):
    result = learn(small, folds=0)
    with pytest.raises(DriftError, match="The rows of orders end 30 days before"):
        result.predict("customers", as_of=day(DAYS + 29))
    with pytest.raises(DriftError, match="days before today"):
        result.predict("customers")
    with pytest.warns(UserWarning, match="orders"):
        assert len(result.predict("customers", allow_drift=True)) == 300


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "table", "child", "horizon", "cutoff"),
    [
        ("sakila.sqlite", "customer", "rental", 14, "2005-08-09"),
        ("northwind", "customers", "orders", 90, "1998-02-05"),
    ],
)
def test_public_schemas_need_no_other_option(tmp_path, source, table, child, horizon, cutoff):
    with sqlmine.connect(data_file(source), store=tmp_path / "s.duckdb") as db:
        model = db.tree(table, target=f"next.{child}.count = 0", horizon=horizon).model
    assert model.validation.method == f"the cutoff {cutoff}, learned from those before"


@pytest.mark.slow
@pytest.mark.parametrize(("name", "horizon"), [("churned", 90), ("flag", 90), ("flag", 14)])
def test_the_shops_churned_is_left_out_at_the_latest_cutoff(cli, name, horizon):
    cli("demo", "shop.duckdb")
    customers = f"SELECT * EXCLUDE (churned), churned AS {name} FROM customers"
    with sqlmine.connect("shop.duckdb") as db:
        columns = db.tree(customers, target=CHURN, horizon=horizon).model.columns
    assert {column.name for column in columns if column.role == "later"} == {name}
    assert {"segment", "satisfaction", "support_tickets"} <= {
        column.name for column in columns if column.used
    }


@pytest.mark.slow
def test_todays_state_is_left_out_on_every_engine_with_a_short_horizon(site):
    tables = shop("coin toss", 400, seed=5, orders_per_period=2)
    for name in ("customers", "orders"):
        rows = tables[name].drop(columns=["product_id", "amount"], errors="ignore")
        dates = {column: rows[column].dt.date for column in rows.select_dtypes("datetime")}
        site.load(name, rows.assign(**dates).to_dict("list"))
    with site.connect() as db:
        columns = db.tree("customers", target=CHURN, horizon=30, max_leaves=2).model.columns
    assert {column.name for column in columns if column.role == "later"} == {"flag", "points"}


def test_few_rows_take_more_cutoffs_and_each_has_its_rate():
    tables = shop("recency", 40, seed=1)
    model = learn(tables, horizon=30).model
    customers, orders, last = tables["customers"], tables["orders"], model.by_cutoff[-1]
    existing = customers[customers["joined"] <= last.cutoff]["customer_id"]
    staying = existing.isin(orders[orders["placed"] > last.cutoff]["customer_id"])
    assert [result.cutoff for result in model.by_cutoff] == list(map(day, range(59, 870, 30)))
    assert (last.rows, last.actual) == (len(existing), pytest.approx(1 - staying.mean()))


def test_orphans_and_undated_events_are_counted(small):
    orders = small["orders"]
    undated = orders.assign(placed=orders["placed"].mask(orders["order_id"] <= 500))
    stayers = small["customers"].query("customer_id > 20")
    said = " ".join(learn(small | {"customers": stayers, "orders": undated}, folds=0).model.warnings)
    assert f"500 of the {len(orders):,} rows of orders have no date" in said
    assert (
        f"{(orders['customer_id'] <= 20).sum()} of the {len(orders):,} rows of orders belong to no row"
        in said
    )


def left_out(result):
    return {column.name for column in result.model.columns if column.role == "later"}


@pytest.mark.thorough
def test_a_childs_running_total_and_a_recomputed_tier_are_left_out():
    tables = shop("coin toss", 2000, seed=3)
    customers, orders = tables["customers"].drop(columns=["flag", "points"]), tables["orders"]
    last_year = orders[orders["placed"] >= day(DAYS - 365)].groupby("customer_id")["amount"].sum()
    spent = customers["customer_id"].map(last_year).fillna(0)
    tier = pd.cut(spent, [-1, 200, 500, 1e9], labels=["bronze", "silver", "gold"]).astype(str)
    lifetime = orders.groupby("customer_id")["amount"].transform("sum")
    tables |= {"customers": customers.assign(tier=tier), "orders": orders.assign(lifetime=lifetime)}
    result = learn(tables, active_within=HORIZON)
    assert left_out(result) == {"tier"}
    assert not [column for column in result.model.columns if "lifetime" in column.name and column.used]
    assert result.validation.verdict == "no better than guessing"


@pytest.mark.thorough
def test_schools_that_close_every_year_are_no_hindsight():
    tables = shop("coin toss", 2000, seed=3)
    customers, orders = tables["customers"].drop(columns=["flag", "points"]), tables["orders"]
    is_closed = (orders["customer_id"] % 4 == 0) & orders["placed"].dt.month.isin([5, 6])
    kind = (customers["customer_id"] % 4 == 0).map({True: "school", False: "firm"})
    result = learn(
        tables | {"customers": customers.assign(kind=kind), "orders": orders[~is_closed]}, horizon=30
    )
    assert left_out(result) == set()


def test_a_seasonal_shop_is_told_that_the_rate_depends_on_the_cutoff(small):
    orders = small["orders"]
    is_lost = (orders["placed"].dt.month == 8) & (orders["order_id"] % 5 > 0)
    assert "Warning: the rate depends on the cutoff" in str(
        learn(small | {"orders": orders[~is_lost]}, horizon=30)
    )


@pytest.mark.thorough
def test_a_cohort_from_a_promotion_is_no_hindsight():
    tables = shop("coin toss", 3000, seed=3)
    customers, orders = tables["customers"].drop(columns=["flag", "points"]), tables["orders"]
    is_promoted = customers["joined"].between(day(600), day(700)) & (customers["customer_id"] % 4 > 0)
    leaves = customers["joined"] + pd.to_timedelta(customers["customer_id"] * 7 % 200, "D")
    is_late = orders["placed"] > orders["customer_id"].map(
        leaves[is_promoted].set_axis(customers["customer_id"][is_promoted])
    )
    source = is_promoted.map({True: "promotion", False: "search"})
    assert (
        left_out(learn(tables | {"customers": customers.assign(source=source), "orders": orders[~is_late]}))
        == set()
    )
