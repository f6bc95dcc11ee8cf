"""`diff` on changes as real tables have them: totals, clusters, calendars and renamed values."""

import json

import duckdb
import numpy as np
import pandas as pd
import pytest

import sqlmine
from benchmarks import change_kinds as kinds
from benchmarks.changes import cube_causes, incident, is_right
from tests.support import data_file
from tests.test_diff import explain, orders, real_texts


def diff(rows, **options):
    with sqlmine.connect(rows) as db:
        return db.diff(**kinds.SUM | options)


def words(result):
    return " ".join(str(result).split())


@pytest.mark.parametrize(
    "name", [*kinds.CHANGES, *(pytest.param(name, marks=pytest.mark.thorough) for name in kinds.NO_CHANGE)]
)
def test_each_kind_of_change_is_told_rightly(name):
    assert is_right(name, seed=1)


def test_the_ups_and_downs_of_one_large_customer_are_no_cause():
    assert is_right("customers of all sizes", seed=1010)


def test_three_causes_in_a_cube_are_named():
    assert all(cube_causes(0))


@pytest.mark.slow
def test_most_real_incidents_are_named():
    causes = pd.read_csv(data_file("cases/incident_causes.csv"))
    assert sum(incident(*cause)[0] for cause in causes.itertuples(index=False)) >= 42


@pytest.mark.thorough
def test_a_month_of_real_revenue():
    with sqlmine.connect(pd.read_parquet(data_file("cases/retail.parquet"))) as db:
        months = {
            "before": "strftime(InvoiceDate, '%Y%m') = '201103'",
            "after": "strftime(InvoiceDate, '%Y%m') = '201104'",
        }
        result = db.diff(metric="sum(Quantity * UnitPrice)", **months)
    assert result.model.change.finding == "the calendar"
    assert "Days: 27 → 21 (-22.2%). The metric per day: 25,306 → 23,486 (-7.2%)." in words(result)
    assert "Every Country but United Kingdom: 123,560 → 50,953" in words(result)


def sales(seed, rows=400):
    """Order lines of two months, with NULLs and returns."""
    draw = np.random.default_rng(seed)
    order = np.sort(draw.integers(0, rows // 3, rows))
    day = pd.Timestamp("2025-01-01") + pd.to_timedelta(order * 59 // (rows // 3), "D")
    return pd.DataFrame(
        {
            "order_id": order,
            "day": day.date,
            "period": day.month,
            "region": draw.choice(["north", "south", "it's", None], rows // 3)[order],
            "item": draw.choice([f"item {number}" for number in range(15)], rows),
            "quantity": draw.choice([-1, 1, 2, 3, 5, 8], rows),
            "unit_price": np.where(draw.random(rows) < 0.02, np.nan, draw.lognormal(2, 1, rows).round(2)),
        }
    )


METRICS = [
    "sum(quantity * unit_price)",
    "avg(quantity * unit_price)",
    "count(*)",
    "sum(unit_price) / sum(quantity)",
    "count(DISTINCT order_id)",
    "sum(quantity * unit_price) / count(DISTINCT order_id)",
]


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.thorough) for seed in (1, 2))])
@pytest.mark.parametrize("metric", METRICS)
def test_factors_lines_and_segments_add_up_exactly(metric, seed):
    rows = sales(seed)
    model = diff(rows, metric=metric, by="region,item").model
    change = model.change
    by_period = duckdb.sql(f"SELECT {metric} FROM rows GROUP BY period ORDER BY period").fetchall()
    assert [change.before, change.after] == pytest.approx([value for (value,) in by_period], rel=1e-10)
    assert change.low < change.difference < change.high
    by_column = [[line for line in model.breakdown if line.column == name] for name in ("region", "item")]
    for parts in filter(None, [model.factors, model.segments, *by_column]):
        assert sum(part.contribution for part in parts) == pytest.approx(
            change.difference, rel=1e-9, abs=1e-9
        )
    if model.factors:
        products = np.prod([(factor.before, factor.after) for factor in model.factors], axis=0)
        assert products == pytest.approx([change.before, change.after], rel=1e-9)
    assert model.factors or metric not in METRICS[:2]
    for line in by_column[0]:
        where = f"FROM rows WHERE {line.condition_sql}"
        counted = duckdb.sql(f"SELECT count(*), {metric} {where} GROUP BY period ORDER BY period").fetchall()
        assert [line.before_rows, line.before, line.after_rows, line.after] == pytest.approx(
            np.ravel(counted)
        )


def test_the_worked_example_of_factors():
    """Two orders of one unit at 10 become four orders of two units at 5."""
    rows = pd.DataFrame(
        {"period": [1] * 2 + [2] * 4, "quantity": [1] * 2 + [2] * 4, "price": [10] * 2 + [5] * 4}
    )
    factors = diff(rows, metric="sum(quantity * price)").model.factors
    assert [(factor.name, factor.before, factor.after) for factor in factors] == [
        ("rows", 2, 4),
        ("units per row", 1, 2),
        ("price", 10, 5),
    ]
    assert [factor.contribution for factor in factors] == pytest.approx([20, 20, -20])


def test_a_distinct_value_is_shared_among_its_rows():
    rows = pd.DataFrame(
        {"period": [1, 1, 1, 1, 2, 2], "basket": [7, 7, 7, 7, 7, 8], "kind": [*"tbbb", *"tt"]}
    )
    result = diff(rows, metric="count(DISTINCT basket)", by="kind")
    assert {line.value: (line.before, line.after) for line in result.model.breakdown} == {
        "t": (0.25, 2),
        "b": (0.75, 0),
    }
    assert "shared equally among its rows" in words(result)


def test_every_engine_gives_the_same_arithmetic(site):
    rows = sales(3)
    question = {"metric": METRICS[-1], **kinds.PERIODS, "by": "region"}
    expected = diff(rows, **question).model
    with site.holding(rows.astype(object).where(rows.notna(), None).to_dict("list")) as db:
        model = db.diff("t", **question, name="d").model
        assert db.model("d").model == model
    assert (model.change.low, model.change.high) == pytest.approx(
        (expected.change.low, expected.change.high), rel=1e-5
    )
    for part in ("factors", "breakdown"):
        contributions = ([each.contribution for each in getattr(one, part)] for one in (model, expected))
        assert next(contributions) == pytest.approx(next(contributions))


def test_the_interval_by_orders_is_that_of_their_totals():
    rows = kinds.lines(np.random.default_rng(0), 600, 4)
    change = diff(rows).model.change
    error = np.sqrt((rows.groupby("order_id")["amount"].sum() ** 2).sum())
    assert change.cases == "order_id"
    assert (change.high - change.low) / 2 == pytest.approx(1.96 * error, rel=0.01)


def test_a_stated_unit_is_compared_with_itself():
    draw = np.random.default_rng(0)
    sizes = draw.lognormal(5, 1, 300)
    rows = pd.DataFrame({"shop": np.tile(np.arange(300), 2), "period": np.repeat([1, 2], 300)})
    rows["amount"] = np.append(sizes, sizes * draw.normal(1.03, 0.05, 300))
    change = diff(rows, group_by="shop").model.change
    assert (change.finding, change.cases) == ("spread evenly", "shop")
    assert 0.015 < change.low / change.before < 0.03 < change.high / change.before < 0.045


def test_earlier_periods_show_what_is_usual_for_a_segment():
    def monthly(usual_swing):
        draw = np.random.default_rng(0)
        rows = pd.MultiIndex.from_product([range(1, 15), range(30)], names=["period", "store"]).to_frame(
            False
        )
        swings = np.append(1 + usual_swing * np.resize([1, -1], 13), 0.7)[rows["period"] - 1]
        rows["region"] = np.where(rows["store"] < 8, "coast", "inland")
        rows["amount"] = 1000 * draw.lognormal(0, 0.03, len(rows)) * np.where(rows["store"] < 8, swings, 1)
        return diff(rows.assign(store=rows["store"] * 7 % 30), before="period = 13", after="period = 14")

    steady, swinging = monthly(0), monthly(0.3)
    assert (real_texts(steady), real_texts(swinging)) == (["region = 'coast'"], [])
    assert swinging.model.change.earlier_count == 12
    assert "which could be chance, is region = 'coast'" in words(swinging)


@pytest.mark.thorough
@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%Y%m%d", "parts"])
def test_the_calendar_is_seen_however_the_days_are_written(spelling):
    rows, *_ = kinds.CHANGES["a month with one more weekend"](np.random.default_rng(0))
    expected = diff(rows, **kinds.MONTHS).model.factors[0]
    days = rows.pop("day").dt
    rows["period"] = 1 + (days.month > 4)
    if spelling == "parts":
        rows = rows.assign(year=days.year, month=days.month, day=days.day)
    else:
        rows["day"] = days.strftime(spelling).astype(int if spelling == "%Y%m%d" else str)
    assert expected.name == "mix of weekdays"
    assert diff(rows).model.factors[0] == expected


def test_the_first_screen_has_the_arithmetic_before_the_segments(cli, duck):
    duck.load("t", orders(lambda row: 0.4 if row["region"] == "north" else 1).to_dict("list"))
    question = [
        "diff",
        duck.address,
        "--metric",
        "sum(amount)",
        "--before",
        "period = 0",
        "--after",
        "period = 1",
    ]
    text = cli(*question).stdout
    places = [
        text.index(part) for part in ("with period = 0", "95% interval", "Factors", "Gains and", "Segment ")
    ]
    assert places == sorted(places)
    found = json.loads(cli(*question, "--by", "channel", "--json").stdout)
    assert found["interval"][0] < found["after"] - found["before"] < found["interval"][1] < 0
    assert {line["value"] for line in found["breakdown"]} == {"web", "shop"}
    assert [factor["name"] for factor in found["factors"]] == ["rows", "units per row", "amount per unit"]


@pytest.mark.parametrize("metric", ["sum(amount)", "avg(amount)", "count(*)", "sum(amount) / sum(amount)"])
@pytest.mark.parametrize(
    "columns",
    [
        {"amount": [1.0, 2.0]},
        {"amount": [0.0] * 4 + [1.0] * 2, "kind": [*"aabbab"]},
        {"amount": [5.0] * 60, "kind": [*"abc"] * 20},
        {"amount": [-3.0, 4.0, None, 2.0, -1.0, -9.0] * 10, "kind": [*"abcde"] * 12},
    ],
    ids=["two rows", "zeros", "constant", "signs"],
)
def test_tiny_and_flat_tables_add_up(columns, metric):
    rows = pd.DataFrame(columns).assign(period=lambda rows: rows.index % 2)
    model = explain(rows, metric).model
    assert sum(segment.contribution for segment in model.segments) == pytest.approx(model.change.difference)
    assert "nan" not in str(explain(rows, metric)).lower().split()
