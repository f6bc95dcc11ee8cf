"""The effects of an experiment's arms, against plain arithmetic and planted truths."""

import json

import numpy as np
import pandas as pd
import pytest

import sqlmine
from benchmarks import experiments as trials
from sqlmine import SqlmineError
from tests.support import data_file


def mailing(rows=3000, seed=0, extra=20):
    """The letter adds 5 to what people spend, and `extra` more on the plan 'pro'. The call adds nothing."""
    draw = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "arm": draw.choice(["none", "letter", "call"], rows),
            "plan": draw.choice(["basic", "plus", "pro"], rows),
            "age": draw.integers(18, 80, rows),
        }
    )
    gains = (frame["arm"] == "letter") * (5 + extra * (frame["plan"] == "pro"))
    return frame.assign(spend=(draw.normal(50, 10, rows) + gains).round(2))


def measured(frame, **options):
    with sqlmine.connect(frame) as db:
        return db.experiment(**{"arm": "arm", "control": "none", "metric": "avg(spend)"} | options)


def real_segments(model):
    return [(segment.arm, segment.condition_text) for segment in model.segments if segment.is_real]


def test_effects_and_intervals_are_welchs(site):
    frame = mailing(900)
    with site.holding(frame.to_dict("list")) as db:
        model = db.experiment("t", arm="arm", control="none", metric="avg(spend)", name="e").model
        assert db.model("e").model == model
        [segment] = [segment for segment in model.segments if segment.is_real]
        counted = db.engine.row(f"SELECT COUNT(*) FROM t WHERE arm <> 'call' AND {segment.condition_sql}")
    assert (segment.condition_text, (segment.support,)) == ("plan = 'pro'", counted)
    assert segment.low < 25 < segment.high
    spend = frame.groupby("arm")["spend"]
    assert [arm.arm for arm in model.arms] == ["none", "call", "letter"]
    for arm in model.arms[1:]:
        assert arm.effect == pytest.approx(spend.mean()[arm.arm] - spend.mean()["none"])
        assert arm.high - arm.effect == pytest.approx(
            1.964 * np.hypot(*spend.sem()[[arm.arm, "none"]]), rel=1e-3
        )


def test_the_interval_by_cluster_is_that_of_the_clusters_means():
    draw = np.random.default_rng(0)
    village = np.repeat(np.arange(200), 10)
    frame = pd.DataFrame({"village": village, "arm": village % 2})
    frame["spend"] = draw.normal(0, 3, 200)[village] + draw.normal(50, 1, 2000)
    [_, by_row], [_, by_village] = (
        measured(frame, control=0, **options).model.arms
        for options in ({"exclude": "village"}, {"group_by": "village"})
    )
    errors = frame.groupby(["arm", "village"])["spend"].mean().groupby("arm").sem()
    assert by_village.high - by_village.effect == pytest.approx(1.972 * np.hypot(*errors), rel=0.01)
    assert (by_village.cases, by_village.effect) == ("village", by_row.effect)


def test_a_ratio_for_each_distinct_user():
    frame = mailing().assign(user=lambda rows: rows.index // 3)
    frame["arm"] = np.where(frame["user"] % 2, "letter", "none")
    control, arm = measured(frame, metric="sum(spend) / count(DISTINCT user)").model.arms
    by_user = frame.groupby(["arm", "user"])["spend"].sum().groupby("arm")
    assert (control.value, arm.value) == pytest.approx(tuple(by_user.mean()[["none", "letter"]]))
    assert arm.high - arm.effect == pytest.approx(1.962 * np.hypot(*by_user.sem()), rel=0.02)


@pytest.mark.thorough
@pytest.mark.parametrize("kind", trials.KINDS)
def test_an_even_effect_has_no_real_segment_and_an_uneven_one_has(kind):
    even, uneven = (trials.outcome(kind, extra, seed=3) for extra in (0, 2))
    assert (even.has_real_segment, uneven.has_real_segment) == (False, True)


def test_a_segment_that_one_half_chose_is_estimated_on_the_other():
    [segment] = measured(mailing(extra=0).query("arm != 'call'")).model.segments
    assert not segment.is_real
    assert segment.effect != pytest.approx(segment.all_rows_effect)


def test_columns_that_differ_between_the_arms_are_left_out_and_named():
    frame = mailing()
    frame["bought"] = frame["spend"] + frame["age"] / 10 > 70
    frame["opened"] = np.where(frame["arm"] == "none", None, np.resize(["yes", "no"], len(frame)))
    result = measured(frame)
    assert real_segments(result.model) == [("letter", "plan = 'pro'")]
    assert result.model.column("bought").reason == "differs between the arms"
    text = " ".join(str(result).split())
    assert "differing between the arms: bought." in text
    assert "opened is NULL throughout the arm 'none'" in text
    assert "causal only if the arms were dealt at random" in text


@pytest.mark.parametrize(
    ("values", "control"), [([False, True], "0"), ([0.0, 1.0], 0), ([0, 1], False), (["A", "b"], "a")]
)
def test_the_control_may_be_spelt_in_any_way(values, control):
    frame = pd.DataFrame({"arm": values * 10, "spend": [1, 3, 2, 4] * 5})
    assert measured(frame, control=control).model.arms[1].effect == 2


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (None, {"control": "nothing"}, "No row is in the arm 'nothing'.* 'call', 'letter', 'none'"),
        (lambda rows: rows.assign(arm=["visit", *rows["arm"][1:]]), {}, "'visit' has only one row"),
        (
            lambda rows: rows.assign(spend=rows["spend"].mask(rows["arm"] == "call")),
            {},
            "NULL in every row of the arm 'call'",
        ),
        (
            lambda rows: rows.assign(n=rows["arm"] != "call"),
            {"metric": "sum(spend) / sum(n)"},
            "arm 'call': its denominator",
        ),
        (
            lambda rows: rows.assign(town=rows["arm"]),
            {"group_by": "town"},
            "town: a period or arm has only one value",
        ),
        (lambda rows: rows.assign(arm="none"), {}, "only one value"),
        (None, {"arm": "spend"}, "over 50 values"),
        (None, {"metric": "sum(spend)"}, "grows with the size of an arm"),
    ],
)
def test_what_cannot_be_measured_is_named(change, options, message):
    frame = mailing(200)
    with pytest.raises(SqlmineError, match=message):
        measured(change(frame) if change else frame, **options)


def test_every_form_of_output(cli, duck):
    duck.load("t", mailing().replace({"letter": "<b>letter"}).to_dict("list"))
    question = ["--arm", "arm", "--control", "none", "--metric", "avg(spend)"]
    letter, call = json.loads(cli("experiment", duck.address, *question, "--name", "e", "--json").stdout)[
        "arms"
    ]
    assert call["low"] < 0 < call["high"] < letter["low"] < letter["effect"] < letter["high"]
    assert {"effect", "low", "high", "condition_sql", "is_real"} <= set(letter["segments"][0])
    page = cli("show", duck.address, "e", "--format", "html").stdout
    assert "<b>letter" not in page
    assert page.split('id="intervals"')[1].split("</table>")[0].count("<svg") == 3
    assert len(cli("show", duck.address, "e", "--csv").stdout.splitlines()) == 4


@pytest.mark.thorough
def test_a_real_mailing():
    frame = pd.read_parquet(data_file("cases/hillstrom.parquet"))
    model = measured(frame, arm="segment", control="No E-Mail", metric="avg(visit)").model
    assert [round(arm.effect, 3) for arm in model.arms[1:]] == [0.077, 0.045]
    assert real_segments(model) == [
        ("Mens E-Mail", "mens = 1 and womens = 1"),
        ("Womens E-Mail", "womens = 1"),
    ]
