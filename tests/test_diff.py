"""Why a metric changed, against plain arithmetic and the worked example of mix and rate."""

import json
import math
import random
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

import sqlmine
from sqlmine import SqlmineError
from sqlmine.objectives.change.objective import SAMPLE_SIZE

PERIODS = {"before": "period = 0", "after": "period = 1"}


def orders(change=lambda row: 1, rows=1200, seed=1):
    """`change` gives the factor on a later row's amount, or None to drop the row."""
    draw, kept = random.Random(seed), []
    for at in range(rows):
        row = {
            "period": at % 2,
            "region": draw.choice(["north", "south", "east", "west"]),
            "channel": draw.choice(["web", "shop"]),
            "kg": draw.randrange(50),
            "units": draw.randint(4, 5),
        }
        if (factor := change(row) if row["period"] else 1) is not None:
            kept.append(row | {"amount": round(factor * draw.gauss(100, 15), 2)})
    return pd.DataFrame(kept)


def north_web(row):
    return 0.4 if (row["region"], row["channel"]) == ("north", "web") else 1


def explain(frame, metric="sum(amount)", **options):
    with sqlmine.connect(frame) as db:
        return db.diff(metric=metric, **PERIODS | options)


def texts(result):
    return list(result.segments["condition_text"])


@pytest.mark.parametrize(
    ("metric", "sql"),
    [
        ("sum(amount)", "SUM(amount)"),
        ("AVG( amount )", "AVG(amount)"),
        ("sum(amount * 2) / sum(units)", "SUM(amount * 2) / SUM(units)"),
    ],
    ids=["sum", "mean", "ratio"],
)
def test_the_segments_are_disjoint_exact_and_add_up(site, metric, sql):
    frame = orders(north_web, rows=800)
    columns = {name: frame[name].tolist() for name in frame}
    columns["amount"][:4] = [None] * 4
    with site.holding(columns) as db:
        result = db.diff("t", metric=metric, **PERIODS, name="d")
        segments, change = result.model.segments, result.model.change

        def measured(condition):
            query = f"SELECT {sql}, COUNT(*) FROM t WHERE {condition} GROUP BY period ORDER BY period"
            return [float(one) for cells in zip(*db.engine.rows(query), strict=True) for one in cells]

        assert texts(result)[0] in (
            "region = 'north' and channel = 'web'",
            "channel = 'web' and region = 'north'",
        )
        assert [change.before, change.after, 400, 400] == pytest.approx(measured("1 = 1"))
        for one in segments:
            assert [one.before, one.after, one.before_rows, one.after_rows] == pytest.approx(
                measured(one.condition_sql)
            )
        assert sum(one.before_rows + one.after_rows for one in segments) == 800
        assert sum(one.contribution for one in segments) == pytest.approx(change.difference, rel=1e-12)
        assert [one.is_real for one in segments] == [True, False]
        assert db.model("d").model == result.model
        assert "sqlmine_" not in result.show()


def two_groups(*cells):
    """Each cell is a period, a group, its rows and their mean."""
    rows = [(period, group, mean + (-1) ** at) for period, group, count, mean in cells for at in range(count)]
    return pd.DataFrame(rows, columns=["period", "kind", "amount"])


def test_the_worked_example_of_mix_and_rate():
    frame = two_groups((0, "a", 200, 10), (0, "b", 200, 20), (1, "a", 300, 11), (1, "b", 100, 21))
    result = explain(frame, "avg(amount)")
    assert (result.model.change.before, result.model.change.after) == (15, 13.5)
    assert (result.segments["mix"].sum(), result.segments["rate"].sum()) == pytest.approx((-2.5, 1))


def test_simpsons_paradox_is_told_as_mix():
    frame = two_groups((0, "a", 100, 10), (0, "b", 900, 50), (1, "a", 800, 14), (1, "b", 200, 54))
    result = explain(frame, "avg(amount)")
    assert result.model.change.difference == -24
    assert list(result.segments["after"] - result.segments["before"]) == [4, 4]
    assert "Every segment rose, and yet the whole fell." in " ".join(str(result).split())
    assert "make -28 of the change (mix), and changes within them +4 (rate)" in " ".join(str(result).split())


def test_a_threshold_in_a_combination_is_found():
    def change(row):
        return 1.6 if row["kg"] > 30 and row["region"] in ("east", "west") and row["channel"] == "web" else 1

    top, _ = texts(explain(orders(change, rows=4000)))
    assert sorted(top.split(" and "))[:2] == ["channel = 'web'", "kg > 30"]
    assert top.count(" and ") == 2


def test_two_changes_that_cancel_are_both_found():
    result = explain(orders(lambda row: {"north": 0.5, "south": 1.5}.get(row["region"], 1), rows=3000))
    assert {"region = 'north'", "region = 'south'"} == set(texts(result)[:-1])


def test_values_that_are_new_or_gone():
    gone = orders(lambda row: None if row["region"] == "east" else 1)
    assert "region = 'east' (gone)" in str(explain(gone, "count(*)"))
    assert "region = 'east' (new)" in str(explain(gone.assign(period=1 - gone["period"])))


def test_a_joined_column_explains(duck):
    frame = orders(rows=3000).assign(shop_id=np.random.default_rng(0).integers(0, 300, 3000))
    frame["amount"] *= np.where((frame["shop_id"] % 5 == 0) & (frame["period"] == 1), 0.6, 1)
    duck.load("t", frame.to_dict("list"))
    duck.load("shops", {"shop_id": list(range(300)), "owner": [f"chain {at % 5}" for at in range(300)]})
    with duck.connect() as db:
        result = db.diff("t", metric="sum(amount)", **PERIODS, key="t.shop_id=shops.shop_id")
        [top, _] = result.model.segments
        counted = f"SELECT COUNT(*) FROM ({result.model.source_sql}) WHERE {top.condition_sql}"
        assert db.engine.row(counted) == (top.before_rows + top.after_rows,)
    assert top.condition_text == "shop.owner = 'chain 0'"


@pytest.mark.parametrize(("factor", "finding"), [(1, "within chance"), (1.2, "spread evenly")])
@pytest.mark.parametrize("metric", ["sum(amount)", "avg(amount)"])
def test_no_segment_stands_out(factor, finding, metric):
    result = explain(orders(lambda row: factor), metric)
    assert (result.model.change.finding, result.segments["is_real"].any()) == (finding, False)


def test_a_few_huge_rows_are_named():
    frame = orders()
    frame.loc[1, "amount"] = 250_000
    result = explain(frame)
    assert result.model.change.finding == "a few huge rows"
    assert result.model.warnings[0].startswith("Without one row, of 250,000, the change would be")


def test_periods_of_different_lengths_are_a_factor_of_totals():
    frame = orders(rows=1180).assign(day=[date(2025, 1, 1) + timedelta(at // 20) for at in range(1180)])
    months = {"before": "month(day) = 1", "after": "month(day) = 2"}
    model = explain(frame, **months).model
    assert (model.factors[0].name, model.factors[0].before, model.factors[0].after) == ("active days", 31, 28)
    assert model.change.finding == "the calendar"
    assert "active days" not in str(explain(frame, "avg(amount)", **months))


def test_columns_that_follow_the_periods_or_restate_the_metric_explain_nothing():
    frame = orders(north_web)
    frame = frame.assign(season=frame["period"].map({0: "spring", 1: "summer"}), gross=frame["amount"] * 1.2)
    result = explain(frame)
    assert {one.name: one.reason for one in result.model.columns if not one.used} == {
        "period": "defines the periods",
        "units": "a factor of the metric",
        "amount": "the metric is computed from it",
        "season": "follows the periods",
        "gross": "restates the metric",
    }
    assert "north" in texts(result)[0]


def test_a_column_that_is_not_yet_filled_in_explains_nothing(site):
    frame = orders(north_web, rows=800).sort_values("period", kind="stable")
    days = [date(2025, 1, 1) + timedelta(at // 2) for at in range(800)]
    columns = frame.to_dict("list") | {"day": days, "shipped": ["yes"] * 700 + [None] * 100}
    with site.holding(columns) as db:
        result = db.diff("t", metric="sum(amount)", **PERIODS)
    assert result.model.column("shipped").reason == "follows the periods"
    assert "north" in texts(result)[0]


@pytest.mark.parametrize("factor", [-1, 1e-8, 1e30])
def test_the_scale_of_the_amounts_changes_no_segment(factor):
    frame = orders(north_web)
    plain, scaled = explain(frame), explain(frame.assign(amount=frame["amount"] * factor))
    assert texts(scaled) == texts(plain)
    assert list(scaled.segments["contribution"] / factor) == pytest.approx(
        list(plain.segments["contribution"])
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"after": "period = 2"}, "No row meets `after` period = 2, so that period is empty"),
        ({"after": "kg >= 0"}, "The periods overlap: 600 of the rows"),
        ({"after": "region"}, "takes a condition"),
        ({"metric": "sum(amount) / sum(period)"}, "rows of `before`: its denominator is zero"),
        ({"metric": "avg(nullif(period, 1))"}, "rows of `after`: its denominator is zero"),
        ({"metric": "sum(huge)"}, "infinite, or have over 60 digits"),
        ({"metric": "sum(region)"}, "region is text, so it cannot be summed"),
        ({"metric": "median(amount)"}, r"takes sum\(X\), count"),
        ({"metric": "sum(amount) - sum(kg)"}, r"takes sum\(X\), count"),
        ({"metric": "sum(distinct amount)"}, "Only count takes DISTINCT"),
        ({"by": "colour"}, "no column 'colour'"),
        ({"group_by": "colour"}, "no column 'colour'"),
    ],
)
def test_what_cannot_be_explained_is_named(options, message):
    with pytest.raises(SqlmineError, match=message):
        explain(orders().assign(huge=[math.inf] + [1.0] * 1199), **options)


def test_every_form_of_output(cli, duck):
    duck.load("t", orders(north_web).to_dict("list"))
    periods = ["--before", "period = 0", "--after", "period = 1"]
    found = json.loads(
        cli("diff", duck.address, "--metric", "sum(amount)", *periods, "--name", "d", "--json").stdout
    )
    assert {"condition_text", "condition_sql", "before", "after", "contribution"} <= set(found["segments"][0])
    assert sum(one["contribution"] for one in found["segments"]) == pytest.approx(
        found["after"] - found["before"]
    )
    page = cli("show", duck.address, "d", "--format", "html").stdout
    assert page.split('id="waterfall"')[1].split("</table>")[0].count("<svg") == 4
    assert len(cli("show", duck.address, "d", "--csv").stdout.splitlines()) == 3
    assert "d" in cli("models", duck.address).stdout.split()
    assert "diff" in cli("predict", duck.address, "d", status=2).stderr


@pytest.mark.parametrize("seed", range(3))
def test_a_few_skewed_rows_of_some_customers_prove_nothing(seed):
    draw = np.random.default_rng(seed)
    columns = {"period": draw.integers(0, 2, 20_000), "customer_id": draw.integers(0, 2000, 20_000)}
    result = explain(pd.DataFrame(columns).assign(amount=draw.lognormal(5, 0.9, 20_000).round(2)))
    assert not result.segments["is_real"].any()


def test_one_value_of_an_integer_is_found():
    assert texts(explain(orders(lambda row: 0.3 if row["kg"] == 17 else 1, rows=6000)))[0] == "kg = 17"


def test_a_price_that_rose_is_told_by_its_product():
    frame = orders(rows=3000)
    price = frame["region"].map({"north": 20, "south": 40, "east": 80, "west": 60})
    price = price.mask((frame["region"] == "east") & (frame["period"] == 1), 100)
    result = explain(frame.assign(price=price, amount=price * frame["units"]), "avg(amount)")
    assert texts(result) == ["region = 'east'", "all other rows"]


def test_amounts_that_went_missing_are_named():
    frame = orders()
    frame["amount"] = frame["amount"].mask((frame["region"] == "west") & (frame["period"] == 1))
    assert (
        f"NULL in 0 rows before and {frame['amount'].isna().sum()} after" in explain(frame).model.warnings[0]
    )


# Extreme amounts, and samples


def plans(rows=20_000, dear=16, seed=0):
    """Amounts near 80, but near 50,000 in the first few rows, which have a plan of their own."""
    draw = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "period": np.arange(rows) % 2,
            "plan": [*["enterprise"] * dear, *draw.choice(["basic", "plus"], rows - dear)],
            "region": draw.choice(["north", "south", "east", "west"], rows),
            "amount": np.append(draw.normal(50_000, 1000, dear), draw.normal(80, 15, rows - dear)).round(2),
        }
    )


def scaled(frame, rows, factor):
    return frame.assign(amount=frame["amount"].mask(rows & (frame["period"] == 1), frame["amount"] * factor))


def real_texts(result):
    return [segment.condition_text for segment in result.model.segments if segment.is_real]


@pytest.fixture
def small_samples(monkeypatch):
    monkeypatch.setattr("sqlmine.source.sampling.MOST_ROWS", round(4000 / SAMPLE_SIZE))


@pytest.mark.parametrize("metric", ["sum(amount)", "avg(amount)"])
@pytest.mark.parametrize(("rows", "dear"), [(20_000, 16), (100_000, 90)])
def test_a_rare_dear_plan_that_doubles_its_price_is_named(metric, rows, dear):
    frame = plans(rows, dear)
    result = explain(scaled(frame, frame["plan"] == "enterprise", 2), metric)
    assert (result.model.change.finding, real_texts(result)) == ("in segments", ["plan = 'enterprise'"])


def test_a_dear_plan_neither_hides_another_change_nor_stands_out_from_an_even_one():
    frame = plans()
    assert real_texts(explain(scaled(frame, (frame["region"] == "west") & (frame.index >= 16), 0.9))) == [
        "region = 'west'"
    ]
    assert explain(scaled(frame, frame.index >= 0, 1.5)).model.change.finding == "spread evenly"


def with_rising_flags(frame, count, before=0.004, after=0.03):
    draw, rates = np.random.default_rng(1), np.where(frame["period"] == 1, after, before)
    return frame.assign(**{f"flag{at}": (draw.random(len(frame)) < rates).astype(int) for at in range(count)})


@pytest.mark.parametrize("metric", ["sum(amount)", "avg(amount)"])
@pytest.mark.parametrize(("dear", "flags"), [(16, 1), (60, 1), (60, 4)])
def test_rare_flags_that_rise_do_not_take_the_credit_for_a_dear_plan(metric, dear, flags):
    frame = with_rising_flags(plans(dear=dear), flags)
    texts = real_texts(explain(scaled(frame, frame["plan"] == "enterprise", 2), metric))
    assert texts[0] == "plan = 'enterprise'"


def test_a_cheap_plan_that_grows_does_not_hide_a_dear_one_in_its_column():
    frame = with_rising_flags(plans(dear=60), 1)
    frame.loc[(frame.pop("flag0") == 1) & (frame.index >= 60), "plan"] = "trial"
    assert real_texts(explain(scaled(frame, frame["plan"] == "enterprise", 2)))[0] == "plan = 'enterprise'"


def test_an_even_change_is_not_credited_to_the_rows_without_a_rare_flag():
    frame = with_rising_flags(plans(dear=0), 1, before=0.012, after=0.003)
    assert explain(scaled(frame, frame.index >= 0, 2)).model.change.finding == "spread evenly"


def test_the_side_whose_rows_moved_is_named_though_its_total_stood_still():
    frame = with_rising_flags(plans(dear=0), 1, before=0.2, after=0.1)
    [segment, _] = explain(scaled(frame, frame.index >= 0, 2)).model.segments
    assert segment.after_rows == frame.query("period == 1")["flag0"].sum()


def test_a_dear_plan_is_found_in_a_sample_on_every_engine(site, small_samples):
    frame = plans()
    with site.holding(scaled(frame, frame["plan"] == "enterprise", 2).to_dict("list")) as db:
        assert real_texts(db.diff("t", metric="sum(amount)", **PERIODS)) == ["plan = 'enterprise'"]


def attempts(rows, usual, raised, seed=0):
    """Rows fail at the usual rate, but later in the north at the raised one."""
    draw = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "period": draw.integers(0, 2, rows),
            "region": pd.Categorical.from_codes(
                draw.integers(0, 4, rows), ["north", "south", "east", "west"]
            ),
            "kg": draw.integers(0, 100_000, rows),
        }
    )
    rates = np.where((frame["period"] == 1) & (frame["region"] == "north"), raised, usual)
    return frame.assign(failed=(draw.random(rows) < rates).astype(int))


@pytest.mark.parametrize("metric", ["avg(failed)", "sum(failed)", "avg(1 - failed)"])
def test_a_sample_is_drawn_by_the_metric(small_samples, metric):
    result = explain(attempts(100_000, 0.002, 0.012), metric)
    assert result.model.settings["searched_rows"] < 5000
    assert real_texts(result) == ["region = 'north'"]


@pytest.mark.slow
def test_rare_failures_that_rise_in_one_region_of_two_million_rows_are_found():
    assert real_texts(explain(attempts(2_000_000, 0.0003, 0.0008), "avg(failed)")) == ["region = 'north'"]


def test_all_rows_prove_what_a_sample_only_suggests(small_samples):
    assert real_texts(explain(attempts(100_000, 0.3, 0.41), "avg(failed)")) == ["region = 'north'"]
    frame = plans(100_000, dear=0)
    assert (
        explain(scaled(frame, frame.index >= 0, 1.008), "avg(amount)").model.change.finding == "spread evenly"
    )


@pytest.mark.parametrize("seed", range(3))
def test_rows_that_were_drawn_more_heavily_are_no_change(small_samples, seed):
    frame = plans(60_000, dear=120, seed=seed)
    short_period = frame[(frame["period"] == 0) | (frame.index % 300 == 1) | (frame.index == 3)]
    assert not real_texts(explain(short_period))
    assert not real_texts(explain(attempts(100_000, 0.002, 0.002, seed), "avg(failed)"))
