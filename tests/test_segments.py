"""`segments`: short conditions under which a target stands out, against plain pandas and SQL."""

import json
import math
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import sqlmine
from benchmarks.known import blind, noise, related
from benchmarks.known.draws import learned
from benchmarks.known.slices import overlap
from sqlmine import SqlmineError
from sqlmine.data import subsets
from sqlmine.objectives.contrasts import AmountContrast, ClassContrast
from tests.support import data_file

POCKETS = ["region == 'north' and channel == 'phone' and plan == 'gold'", "age > 70 and channel == 'app'"]
LOSS = "discount > 0.2"


def orders(rows=4000, seed=0):
    """Orders that fail in two pockets, and lose money on deep discounts."""
    draw = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "region": draw.choice(["north", "south", "east", "west"], rows),
            "channel": draw.choice(["web", "app", "phone"], rows),
            "plan": draw.choice(["free", "basic", "gold"], rows),
            "age": draw.integers(18, 80, rows),
            "discount": draw.choice([0, 0.1, 0.2, 0.3, 0.6], rows, p=[0.4, 0.2, 0.25, 0.1, 0.05]),
            "sales": draw.lognormal(4, 0.8, rows).round(2),
        }
    )
    margin = np.where(table.eval(LOSS), -0.3, 0.2) + draw.normal(0, 0.1, rows)
    failed = draw.random(rows) < np.where(table.eval(f"({') or ('.join(POCKETS)})"), 0.6, 0.08)
    return table.assign(profit=(table["sales"] * margin).round(2), failed=failed.astype(int))


def mined(table, **options):
    with sqlmine.connect(table) as db:
        return db.segments(**options)


def rows_of(table, condition_sql):
    with sqlmine.connect(table.assign(place=range(len(table)))) as db:
        places = [place for (place,) in db.engine.rows(f"SELECT place FROM data WHERE {condition_sql}")]
    return np.isin(np.arange(len(table)), places)


@pytest.fixture(scope="module")
def failures():
    return mined(orders(), target="failed")


def test_small_pockets_are_found_exactly_and_ranked_by_their_excess(failures):
    table, found = orders(), failures.segments
    assert list(found["condition_text"]) == [
        "channel = 'app' and age > 70",
        "region = 'north' and channel = 'phone' and plan = 'gold'",
    ]
    for segment, pocket in zip(found.itertuples(), reversed(POCKETS), strict=True):
        inside = table.query(pocket)["failed"]
        assert (segment.support, segment.rate, segment.is_real) == (len(inside), inside.mean(), True)
        assert segment.excess == pytest.approx(inside.sum() - len(inside) * table["failed"].mean())
        assert segment.held_out == pytest.approx(0.6, abs=0.1)


def test_the_report_reads_from_the_top(failures):
    title, summary, verdict, *rest = str(failures).splitlines()
    cases = orders()["failed"].sum()
    assert title == 'Where in data is "failed = 1" most common?'
    assert summary == f"failed = 1: {cases} of 4,000 rows, {cases / 4000:.1%}."
    assert verdict.startswith("2 segments stand out by more than chance.")
    assert [line.split("  ")[0] for line in rest if line.startswith("Wh")] == [
        "What matters most",
        'Where "failed = 1" is most common',
    ]


@pytest.mark.spark_in_ci
def test_every_engine_finds_and_stores_the_same_loss(site):
    table = orders(600)
    lost = table.query(LOSS)
    with site.holding(table.to_dict("list")) as db:
        result = db.segments("t", metric="sum(profit)", lowest=True, name="lost")
        assert db.model("lost").model == result.model
    [(text, sql, support, total, held_out)] = site.run(
        "SELECT condition_text, condition_sql, support, total, held_out FROM sqlmine_segments"
    )
    assert (text, support, total) == (LOSS, len(lost), pytest.approx(lost["profit"].sum()))
    assert held_out == pytest.approx(total, rel=0.1)
    assert site.run(f"SELECT COUNT(*) FROM t WHERE {sql}") == [(support,)]


@pytest.mark.parametrize("options", [{"target": "failed"}, {"target": "profit", "weight": "age"}])
@pytest.mark.thorough
def test_the_engine_and_numpy_give_the_same_sums(monkeypatch, options):
    table = orders(1500).assign(plan=lambda rows: rows["plan"].mask(rows["age"] % 7 == 0))
    fetched = mined(table, folds=2, **options)
    monkeypatch.setattr(subsets, "MOST_CODES", 0)
    assert mined(table, folds=2, **options).model.overview == fetched.model.overview
    assert fetched.model.overview.segments


def test_the_order_of_the_rows_changes_nothing(failures):
    shuffled = orders().sample(frac=1, random_state=0, ignore_index=True)
    assert mined(shuffled, target="failed").model.overview == failures.model.overview


@pytest.mark.parametrize(
    ("metric", "field", "naive"),
    [
        ("sum(profit)", "total", lambda rows: rows["profit"].sum()),
        ("avg(profit)", "mean", lambda rows: rows["profit"].mean()),
        ("sum(profit) / sum(sales)", "rate", lambda rows: rows["profit"].sum() / rows["sales"].sum()),
        ("count(profit) / count(*)", "rate", lambda rows: rows["profit"].notna().mean()),
    ],
)
def test_a_metric_is_that_of_the_rows_which_the_sql_selects(metric, field, naive):
    table = orders(1200)
    table["profit"] = table["profit"].mask((table["plan"] == "free") & (table["age"] % 2 == 0))
    found = mined(table, metric=metric, lowest=True, folds=2).segments
    assert found["is_real"][0]
    for _, segment in found.iterrows():
        rows = table[rows_of(table, segment["condition_sql"])]
        assert (segment["support"], segment[field]) == (len(rows), pytest.approx(naive(rows)))
        assert naive(rows) < naive(table)
        assert "profit" not in segment["condition_text"]


def test_a_sum_that_is_nowhere_lost_is_lowest_where_its_rows_are_small():
    table = orders(1200).eval("fee = 5 + 20 * (plan != 'free') + age / 20")[["plan", "region", "fee"]]
    result = mined(table, metric="sum(fee)", lowest=True)
    [first, *_] = result.segments.itertuples()
    assert "What matters most Per row Against plan 'free' 7" in " ".join(str(result).split())
    assert (first.condition_text, first.excess < 0 < first.total) == ("plan = 'free'", True)


def test_a_loss_is_found_though_each_of_its_columns_alone_shows_a_gain():
    table = orders(3000).eval("profit = sales * (0.3 - 0.8 * (region == 'east') * (plan == 'gold'))")
    [first, *_] = mined(table, metric="sum(profit)", lowest=True, folds=2).segments.itertuples()
    assert min(table.groupby(name)["profit"].sum().min() for name in ("region", "plan")) > 0
    assert (first.condition_text, first.total < 0) == ("region = 'east' and plan = 'gold'", True)


def test_a_pocket_is_found_beside_a_cause_that_lifts_the_average_above_each_of_its_columns():
    table = orders(3000)
    table["failed"] = table.eval("age > 60 or (region == 'east' and plan == 'gold' and channel == 'web')")
    found = mined(table, target="failed", folds=2).segments["condition_text"]
    assert list(found) == ["age > 60", "region = 'east' and channel = 'web' and plan = 'gold'"]


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(4))
def test_segments_are_short_and_none_restates_another(seed):
    draw = np.random.default_rng(seed)
    table = pd.DataFrame(draw.normal(size=(3000, 4)).round(2), columns=list("abcd"))
    table["kind"] = draw.choice(list("pqrstuvw"), len(table))
    odds = table[list("abcd")] @ draw.normal(size=4) + table["kind"].map(dict.fromkeys("pqr", 1)).fillna(0)
    table["y"] = draw.logistic(size=len(table)) < odds - 2
    table["a"] = table["a"].mask(draw.random(len(table)) < 0.1)
    most_tests = 1 + seed % 3
    result = mined(table, target="y", top=4, max_tests=most_tests, folds=2)
    segments = result.model.overview.segments
    assert 1 < len(segments) <= 4
    assert all(len(own.conditions) <= most_tests for own in segments)
    assert all(sum(test.terms for test in own.conditions) <= 6 for own in segments)
    members = [rows_of(table, sql) for sql in result.segments["condition_sql"]]
    assert [inside.sum() for inside in members] == [own.support for own in segments]
    assert all(overlap(*pair) <= 0.5 for pair in combinations(members, 2))


def test_a_table_of_counts_gives_the_segments_of_its_rows():
    table = orders()[["region", "channel", "plan", "failed"]]
    counted = mined(table.value_counts().reset_index(), target="failed", weight="count").segments
    figures = ["condition_text", "rate", "excess", "is_real"]
    assert counted[figures][:1].equals(mined(table, target="failed").segments[figures][:1])


def test_words_and_numbers_lie_on_one_scale():
    draw = np.random.default_rng(0)
    spend = draw.uniform(0, 1000, 900).round()
    words = np.array(["very low", "low", "medium", "high", "very high"])[(spend // 201).astype(int)]
    table = pd.DataFrame({"spend": np.where(draw.random(900) < 0.4, words, spend.astype(int).astype(str))})
    table["y"] = draw.random(900) < np.where(spend > 800, 0.8, 0.1)
    [segment] = mined(table, target="y").segments.itertuples()
    assert "(very high or above)" in segment.condition_text
    assert overlap(rows_of(table, segment.condition_sql), spend > 800) > 0.9


def test_a_joined_column_makes_a_segment(duck):
    duck.load("shops", {"shop_id": list(range(200)), "format": ["mall", "street", "online", "kiosk"] * 50})
    shop = np.random.default_rng(0).integers(0, 200, 1500)
    late = np.random.default_rng(1).random(1500) < np.where(shop % 4 == 3, 0.6, 0.1)
    duck.load("sales", {"sale_id": list(range(1500)), "shop_id": shop.tolist(), "late": late.tolist()})
    with duck.connect() as db:
        result = db.segments("sales", target="late", join=True)
        segment = result.segments.iloc[0]
        counted = f"SELECT COUNT(*) FROM ({result.model.source_sql}) WHERE {segment['condition_sql']}"
        assert db.engine.row(counted) == (sum(shop % 4 == 3),)
    assert (segment["condition_text"], segment["is_real"]) == ("shop.format = 'kiosk'", True)


def test_each_of_several_classes_has_its_segment_unless_one_is_named():
    table = orders(900).eval("size = (age > 40) * 1 + (age > 60) * 1")
    table["size"] = table["size"].map(dict(enumerate(["s", "m", "l"])))
    found = mined(table, target="size", folds=2).segments.set_index("class")["condition_text"]
    assert found.to_dict() == {"s": "age <= 40", "m": "40 < age <= 60", "l": "age > 60"}
    assert list(mined(table, target="size", positive="m", folds=2).segments["class"]) == ["m"]


@pytest.mark.parametrize(
    "shape", [noise.independent, noise.many_columns, related.crossed_ids, blind.branch_invoices]
)
def test_noise_has_no_real_segment(shape):
    with learned(shape, 2, "segments") as (_, result, _):
        assert not result.segments["is_real"].any()
        assert "stand out by more than chance. " not in str(result)


def test_a_segment_of_noise_says_so_and_does_not_hold_on_unseen_rows():
    table = orders(1000).assign(failed=np.random.default_rng(3).random(1000) < 0.3)
    result = mined(table, target="failed")
    [segment] = result.segments.itertuples()
    assert segment.held_out - 0.3 < (segment.rate - 0.3) / 2
    assert all(said in " ".join(str(result).split()) for said in ("No segment stands out", "could be chance"))


@pytest.mark.thorough
def test_a_few_extreme_rows_make_no_segment():
    table = orders(2000).assign(claim=np.random.default_rng(0).pareto(1.1, 2000))
    assert not mined(table, metric="sum(claim)").segments["is_real"].any()


def test_a_segment_that_ended_does_not_hold_on_later_rows():
    table = orders(3000).assign(day=pd.date_range("2020-01-01", periods=3000, freq="8h"))
    was_high = (table["plan"] == "gold") & (table.index < 2400)
    table["failed"] = np.random.default_rng(0).random(3000) < np.where(was_high, 0.6, 0.1)
    [segment] = mined(table, target="failed", time="day", top=1).segments.itertuples()
    assert (segment.condition_text, segment.is_real) == ("plan = 'gold'", False)
    assert segment.held_out == pytest.approx(table[2400:].query("plan == 'gold'")["failed"].mean(), abs=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give either `target` or `metric`"),
        ({"target": "failed", "metric": "sum(sales)"}, "Give either `target` or `metric`"),
        ({"metric": "count(*)"}, r"count\(\*\) has no spread: it is 1 in every row"),
        ({"metric": "sum(0.1 * sales) / sum(sales)"}, "has no spread: it is 0.1 in every row"),
        ({"metric": "sum(sales) / sum(0 * age)"}, "its denominator is zero"),
        ({"metric": "avg(nullif(age, age))"}, "is NULL in every row"),
        ({"metric": "sum(sales) / sum(-age)"}, "has a negative denominator"),
        ({"metric": "sum(profit)", "include": ["profit"]}, "No column is left to make segments from"),
        ({"metric": "sum(profit)", "positive": 1}, "goes with `target`"),
        ({"target": "failed", "top": 21}, "from 1 to 20"),
    ],
)
def test_a_question_without_an_answer_says_why(options, message):
    with pytest.raises(SqlmineError, match=message):
        mined(orders(100), **options)


@pytest.mark.parametrize("verb", ["segments", "tree"])
@pytest.mark.thorough
def test_a_class_without_weight_is_left_out(verb):
    table = orders(600).assign(band=lambda rows: "b" + (rows["age"] // 20).astype(str))[["age", "band"]]
    with sqlmine.connect(table.assign(w=1.5 * (table["band"] != "b0"))) as db:
        result = getattr(db, verb)(target="band", weight="w", folds=2)
    assert set(result.segments["class"]) == {"b1", "b2", "b3"}
    assert "Where each class is most common" in str(result)


def test_too_few_rows_give_no_segment():
    result = mined(orders(15).assign(failed=[0, 1, 1] * 5), target="failed")
    assert (len(result.segments), "No segment stands out" in str(result)) == (0, True)


def test_the_command_has_json_csv_and_a_page(duck, cli):
    duck.load("t", orders(600).to_dict("list"))
    asked = ["segments", duck.address, "t", "--metric", "sum(profit)", "--lowest", "--name", "lost"]
    printed = json.loads(cli(*asked, "--json").stdout)
    [segment] = printed["segments"]
    assert {"condition_text", "condition_sql", "support", "is_real", "total", "held_out"} <= segment.keys()
    assert (printed["kind"], printed["target"]) == ("segments", "sum(profit)")
    assert printed["effects"][0]["total"] == segment["total"] < 0
    assert cli("show", duck.address, "lost", "--csv").stdout.startswith(
        "ordinal,condition_text,condition_sql,"
    )
    assert "discount &gt; 0.2" in cli("show", duck.address, "lost", "--format", "html").stdout
    assert "predicts nothing" in cli("predict", duck.address, "lost", "t", status=2).stderr


def test_the_evidence_of_a_class_is_half_the_g_statistic():
    table = np.array([[30, 20], [70, 880]])
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    contrast = ClassContrast(np.eye(2, dtype=int), label=0)
    sums, whole = np.array([50.0, 30]), np.array([1000.0, 100])
    assert contrast.nats(sums, whole) == pytest.approx((table * np.log(table / expected)).sum())
    assert contrast.opposite().nats(sums, whole) == 0


@pytest.mark.parametrize("share", [0.02, 0.5, 0.98])
@pytest.mark.parametrize("direction", [1, -1])
def test_the_evidence_of_a_skewed_amount_keeps_its_bound(share, direction):
    amounts = np.random.default_rng(0).lognormal(0, 2, (2000, 500))
    powers = np.stack([amounts**power for power in range(3)], axis=-1)
    contrast = AmountContrast(np.eye(3, dtype=int), 0, direction)
    nats = contrast.nats(powers[:, : int(500 * share)].sum(axis=1), powers.sum(axis=1))
    assert np.mean(nats > 0.1) > 0
    assert np.mean(nats > 3) < math.exp(-3)


@pytest.mark.thorough
def test_superstore_loses_its_money_on_deep_discounts():
    with sqlmine.connect(data_file("cases/superstore.csv")) as db:
        result = db.segments(metric="sum(Profit)", lowest=True)
    [segment] = result.segments.query("is_real").itertuples()
    assert (segment.condition_text, segment.support, segment.is_real) == ("Discount > 0.2", 1393, True)
    losses = result.effects.set_index("condition_text")["total"].round()
    named = ["Discount > 0.2", "State = 'Texas'", "Sub-Category = 'Tables'"]
    assert list(losses[named]) == [-135_376, -25_729, -17_725]


@pytest.mark.thorough
def test_a_loss_comes_first_however_its_rows_are_related():
    with sqlmine.connect(data_file("cases/superstore.csv")) as db:
        [first, *_] = db.segments(metric="sum(Profit)", lowest=True, exclude="Discount").segments.itertuples()
    assert ("'Texas'" in first.condition_text, first.total < -50_000, first.held_out < 0) == (True,) * 3
