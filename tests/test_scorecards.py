"""Scorecards: what is printed is the model, on every engine."""

import json
import math
import re

import numpy as np
import pandas as pd
import pytest

import sqlmine
from benchmarks.events import CHURN, stored
from benchmarks.known import noise
from benchmarks.known.events import shop
from benchmarks.scorecards import is_fooled
from sqlmine import DriftError, SqlmineError
from sqlmine.data.building import build_dataset
from sqlmine.data.slopes import with_slopes
from sqlmine.data.sums import Key
from tests.support import training


def loans(rows=1500, seed=0):
    """The log odds of `bad`, and `cost`, add up from two slopes, a category and a conjunction."""
    draw = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": draw.integers(18, 80, rows),
            "debt": draw.uniform(0, 1000, rows).round(2),
            "home": draw.choice(["own", "rent", "other"], rows),
            "calls": draw.integers(0, 10, rows),
            "colour": draw.choice(["red", "green"], rows),
        }
    )
    score = 1 - 0.05 * table["age"] + 0.002 * table["debt"] - (table["home"] == "own")
    score += 2 * ((table["calls"] > 6) & (table["home"] == "rent"))
    table["debt"] = table["debt"].mask(draw.random(rows) < 0.05)
    return table.assign(
        bad=draw.random(rows) < 1 / (1 + np.exp(-score)), cost=(100 * draw.normal(score, 0.5)).round(2)
    )


def table_for(target, **sizes):
    return loans(**sizes).drop(columns="cost" if target == "bad" else "bad")


def columns_for(target, **sizes):
    table = table_for(target, **sizes)
    return table.astype(object).where(table.notna(), None).to_dict("list")


def learn(table, target="bad", **options):
    return sqlmine.connect(table).scorecard(target=target, **options)


def by_hand(result, rows):
    """Shape (rows, lines): what each line gives, from the stored rows alone."""
    tests, given = result.table("sqlmine_line_conditions"), []
    for line in result.lines.itertuples():
        units = np.ones(len(rows))
        for name, own in tests[tests["line"] == line.line].groupby("column_name"):
            values, passes = rows[name], np.ones(len(rows), bool)
            for operator, operands in own.groupby("operator")["value"]:
                if operator in (">", "<="):
                    passes &= (values.astype(float) > float(operands.iloc[0])) == (operator == ">")
                elif operator in ("in", "not in", "is null"):
                    passes &= values.isin(operands) == (operator != "not in")
            units *= np.where(values.isna(), own["matches_null"].iloc[0], passes)
        if pd.notna(line.slope_column):
            distances = (
                rows[line.slope_column].astype(float).clip(line.low, line.high) - line.anchor
            ).fillna(0)
            units *= -distances if line.anchor == line.high else distances
        given.append(units * line.points)
    return np.column_stack(given)


@pytest.mark.parametrize("target", [pytest.param("bad", marks=pytest.mark.spark_in_ci), "cost"])
def test_adding_the_points_by_hand_gives_the_prediction_and_the_sql(site, target):
    with site.holding(columns_for(target, rows=400)) as db:
        result = db.scorecard("t", target=target, max_lines=3, folds=2, name="m")
        loaded, scored = db.model("m"), db.predict("m", "t", explain=True)
        assert (loaded.model.structure.lines, loaded.show()) == (result.model.structure.lines, result.show())
        parts = by_hand(loaded, scored)
        points = parts.sum(axis=1)
        assert list(result.lines["support"]) == [400, *np.count_nonzero(parts[:, 1:], axis=0)]
        if target == "cost":
            assert list(scored["prediction"]) == pytest.approx(points, abs=1e-9)
            assert db.evaluate("m", "t").mae == pytest.approx(abs(scored["cost"] - points).mean())
        else:
            assert list(scored["probability"]) == pytest.approx(1 / (1 + 2 ** (-points / 20)), abs=1e-9)
            assert list(scored["prediction"] == 1) == list(points > 0)
            assert db.evaluate("m", "t").accuracy == pytest.approx((scored["bad"] == (points > 0)).mean())
        exported = [float(one) for (one,) in db.engine.rows(f"SELECT {loaded.show('sql')} FROM t")]
        assert sorted(exported) == pytest.approx(sorted(scored["prediction"].astype(float)), abs=1e-9)
        for band in result.rules.itertuples():
            assert db.engine.row(f"SELECT COUNT(*) FROM t WHERE {band.condition_sql}") == (band.support,)
    names = [" and ".join(line.columns) for line in result.model.structure.lines]
    by_block = pd.DataFrame(parts, columns=names).T.groupby(level=0).sum().T.drop(columns="")
    for reason, (_, own) in zip(scored["reason"], (by_block - by_block.mean()).iterrows(), strict=True):
        said = {name: float(points) for name, points in re.findall(r"(\w[\w ]*) \(([-+][\d.]+)\)", reason)}
        assert said == pytest.approx(own[list(said)].to_dict(), abs=0.501)
        assert list(said) == [name for name in own.abs().sort_values(ascending=False).index if name in said]
        assert (own.drop(list(said)).abs() < 0.501).all()


@pytest.mark.parametrize("target", ["bad", "cost"])
@pytest.mark.slow
def test_sums_in_the_engine_give_the_same_scorecard_in_any_row_order(duck, target):
    table = table_for(target, rows=600)
    with duck.holding({name: one[::-1] for name, one in columns_for(target, rows=600).items()}) as db:
        queried = db.scorecard("t", target=target, max_lines=3, folds=2, in_place=True)
    assert queried.model.structure.lines == learn(table, target, max_lines=3, folds=2).model.structure.lines


def test_planted_effects_get_their_points_and_honest_probabilities():
    result, fresh = learn(table_for("bad", rows=8000), folds=2), table_for("bad", rows=20_000, seed=1)
    lines = {tuple(sorted(one.columns)): one.points for one in result.model.structure.lines}
    per_logit = 20 / math.log(2)
    assert lines["age",] == pytest.approx(-0.05 * per_logit, rel=0.2)
    assert lines["calls", "home"] == pytest.approx(2 * per_logit, rel=0.2)
    assert "colour" not in result.model.tested_columns
    scored = result.predict(fresh)
    rates = scored.groupby(pd.qcut(scored["probability"], 5))[["probability", "bad"]].mean()
    assert list(rates["bad"]) == pytest.approx(list(rates["probability"]), abs=0.03)


@pytest.mark.slow
def test_an_amount_is_explained_and_its_ranges_hold():
    result, fresh = learn(table_for("cost"), "cost", folds=3), table_for("cost", rows=10_000, seed=1)
    evaluation = result.evaluate(fresh)
    assert (evaluation.holds, result.validation.verdict) == (True, "predicts")
    assert evaluation.r2 == pytest.approx(result.validation.r2, abs=0.03)
    assert evaluation.scores.coverage == pytest.approx(0.8, abs=0.04)
    with pytest.raises(DriftError, match="age"):
        result.predict(fresh.assign(age=None))


def test_counts_as_weights_give_the_points_of_the_repeated_rows():
    table = table_for("bad", rows=3000)[["home", "colour", "bad"]]
    counted = table.value_counts().reset_index()
    weighted = learn(counted, weight="count", weight_kind="count", folds=0).lines
    assert list(weighted["points"]) == list(learn(table, folds=0).lines["points"])


def test_separable_classes_and_collinear_columns_give_finite_points():
    x = np.random.default_rng(0).normal(size=500).round(3)
    near = (x + np.random.default_rng(1).normal(0, 1e-3, 500)).round(4)
    result = learn(pd.DataFrame({"x": x, "near": near, "bad": x > 0.5}), folds=3)
    assert (result.validation.accuracy > 0.98, result.model.leaves <= 2) == (True, True)
    far = result.predict(pd.DataFrame({"x": [1e300, -math.inf, None], "near": [1e300, -math.inf, None]}))
    assert list(far["prediction"][:2]) == [True, False]
    assert (far["points"].abs() < 500).all()


def applicants(rows=1000):
    """Few of the best scores, and few owners, are bad."""
    draw = np.random.default_rng(0)
    score, home = draw.integers(550, 850, rows), draw.choice(["own", "rent", "other"], rows)
    odds = np.exp((680 - score) / 45 - 2 * (home == "own"))
    return pd.DataFrame({"score": score, "home": home, "bad": draw.random(rows) < odds / (1 + odds)})


@pytest.mark.slow
def test_a_null_where_training_had_none_passes_no_test():
    result = learn(table_for("bad"), folds=0)
    lines = [one for one in result.model.structure.lines if "calls" in one.columns or "home" in one.columns]
    assert lines
    assert not any(test.matches_null for one in lines for test in one.conditions if test.column != "debt")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_unknown_value_gets_the_points_of_an_average_row_in_every_way_of_scoring(site):
    table = applicants()
    unknown = {"score": [None, None, 700, 700], "home": [None, "own", None, "boat"]}
    batch = {name: [*unknown[name], *table[name][:200].tolist()] for name in unknown} | {
        "id": list(range(204))
    }
    with site.holding(table.to_dict("list")) as db:
        learned = db.scorecard("t", target="bad", folds=2, name="m").model
    site.load("batch", batch)
    with site.connect() as db:
        result, scored = db.model("m"), db.predict("m", "batch", explain=True).sort_values("id")
        assert result.model.structure.lines == learned.structure.lines
        summed = " + ".join(result.lines["points_sql"])
        stored = db.engine.rows(f"SELECT {summed}, {result.show('sql')} FROM batch ORDER BY id")
        assert [points for points, _ in stored] == pytest.approx(list(scored["points"]))
        assert [bool(predicted) for _, predicted in stored] == list(map(bool, scored["prediction"]))
        every = result.predict(table)["points"].mean()
        owners = result.predict(table.assign(home="own"))["points"].mean()
        at_700 = result.predict(table.assign(score=700))["points"].mean()
    assert list(scored["points"][:4]) == pytest.approx([every, owners, at_700, at_700], abs=1.5)
    assert [reason.split(" (")[0] for reason in scored["reason"][:2]] == ["", "home"]


def test_sql_can_read_the_averages_of_the_lines(site):
    table = applicants()
    table["home"] = table["home"].replace({"own": 'own, "outright"', "other": ""})
    with site.holding(table.to_dict("list")) as db:
        learned = db.scorecard("t", target="bad", folds=2, name="m").model
        assert db.model("m").model.structure.lines == learned.structure.lines
    stored = site.run("SELECT line, column_name, known_value, factor FROM sqlmine_line_averages")
    assert {(name, value) for _, name, value, _ in stored} == {
        ("score", None),
        *(("home", value) for value in table["home"]),
    }
    lines = site.run("SELECT line, condition_sql FROM sqlmine_lines WHERE line > 0 AND slope_column IS NULL")
    of_home = {line: sql for line, sql in lines if "score" not in sql}
    assert of_home
    for line, condition in of_home.items():
        [(passing,)] = site.run(f"SELECT COUNT(*) FROM t WHERE {condition}")
        factors = [factor for number, _, _, factor in stored if number == line]
        assert factors == pytest.approx([passing / len(table)] * 3, abs=1e-4)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_one_null_in_training_does_not_decide_what_null_means():
    table = applicants()[["score", "bad"]]
    table["score"] = table["score"].mask(table.index == 0)
    points = learn(table, folds=0).predict(table)["points"]
    assert points[0] == pytest.approx(points[1:].mean(), abs=1)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_tree_does_not_lead_an_unknown_value_to_the_best_rows():
    score = np.repeat([600, 700, 800], [400, 250, 350])
    table = pd.DataFrame(
        {
            "score": score,
            "bad": np.random.default_rng(0).random(1000) < np.repeat([0.9, 0.3, 0.02], [400, 250, 350]),
        }
    )
    result = sqlmine.connect(table).tree(target="bad", numeric="score", folds=0)
    unknown, *known = result.predict(pd.DataFrame({"score": [None, 600, 700, 800]}))["probability"]
    assert unknown == min(known, key=lambda rate: abs(rate - table["bad"].mean()))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_scorecard_that_was_stored_without_averages_predicts_as_it_did(duck):
    with duck.holding(applicants()[["score", "bad"]].to_dict("list")) as db:
        db.scorecard("t", target="bad", folds=2, name="m")
    duck.run("DROP TABLE sqlmine_line_averages")
    with duck.connect() as db:
        result = db.model("m")
        scored = result.predict(pd.DataFrame({"score": [None, *range(560, 840, 10)]}))
    assert scored["points"][0] == result.model.structure.lines[0].points


def test_an_amount_that_is_never_negative_is_not_predicted_so():
    draw = np.random.default_rng(0)
    table = pd.DataFrame(draw.normal(size=(1000, 2)).round(2), columns=["x", "z"])
    table["price"] = (10 + 4 * table["x"] + 4 * table["z"] + draw.normal(size=1000)).clip(0).round(2)
    result = learn(table, "price", folds=2, max_lines=2)
    scored = result.predict(table)
    points = by_hand(result, table).sum(axis=1)
    assert points.min() < 0 == scored["low"].min()
    assert list(scored["prediction"]) == pytest.approx(points.clip(0), abs=1e-9)


def test_words_in_new_rows_are_placed_on_a_slope():
    result = learn(table_for("cost")[["age", "cost"]], "cost", folds=0)
    low, middle, high = result.predict(pd.DataFrame({"age": ["very low", "45-55", "very high"]}))[
        "prediction"
    ]
    assert low > middle > high
    assert middle == result.predict(pd.DataFrame({"age": [50]}))["prediction"][0]


def test_many_classes_need_one_of_interest():
    table = table_for("bad")
    with pytest.raises(SqlmineError, match="tells one class from the rest, and home has 3"):
        learn(table, "home")
    result = learn(table.rename(columns={"home": "group"}), "group", positive="OWN", folds=2)
    assert (result.model.target, result.model.whole.rate(result.model.positive)) == (
        "\"group\" = 'own'",
        pytest.approx((table["home"] == "own").mean()),
    )


@pytest.mark.slow
def test_another_class_of_interest_and_class_weights_change_no_points():
    table = table_for("bad")
    plain, wary = learn(table, folds=2), learn(table, folds=2, class_weight="true=4")
    assert (wary.model.structure.lines, wary.model.structure.link.threshold) == (
        plain.model.structure.lines,
        -40,
    )
    both = plain.predict(table)["probability"] + plain.predict(table, positive=False)["probability"]
    assert list(both) == pytest.approx([1] * len(table))


def test_it_has_the_folds_of_a_tree(duck):
    with duck.holding(columns_for("bad")) as db, db.engine.workspace():
        own = training(db, "bad").dataset
        sloped = build_dataset(own.snapshot, with_slopes(own.encodings), own.folds, None)
        keys = [Key("fold", range(10)), own.code(0), own.code(1)]
        assert sloped.encodings.extra_codes
        assert np.array_equal(own.sums(keys).keys, sloped.sums(keys).keys)


@pytest.mark.parametrize(
    "shape", [noise.SHAPES[0], *(pytest.param(one, marks=pytest.mark.slow) for one in noise.SHAPES[1:8])]
)
def test_noise_is_no_better_than_guessing(shape):
    assert not is_fooled(shape, seed=0)


@pytest.mark.slow
def test_it_learns_from_events():
    with sqlmine.connect(stored(shop("recency", 500, seed=1))) as db:
        result = db.scorecard("customers", target=CHURN, horizon=90, max_lines=4, name="m")
        assert (result.validation.verdict, db.evaluate("m", "customers").holds) == ("predicts", True)


@pytest.mark.parametrize("target", ["bad", "cost"])
@pytest.mark.slow
def test_every_form_of_output(cli, duck, target):
    duck.load("t", columns_for(target, rows=600))
    assert "sqlmine scorecard" in cli("tree", duck.address, "--target", target, "--folds", 2).stdout
    found = json.loads(
        cli("scorecard", duck.address, "--target", target, "--folds", 2, "--name", "m", "--json").stdout
    )
    assert found["leaves"] == len(found["lines"]) - 1 > 2
    assert "The scorecard (" in cli("show", duck.address, "m").stdout
    page = cli("show", duck.address, "m", "--format", "html").stdout
    assert re.findall(r'aria-label="(Points, against: age|Actual \w+, against: Predicted)"', page)[1:]
    listed = cli("models", duck.address).stdout
    assert ("scorecard (auto)" in listed, "tree (auto)" in listed, "same way" in listed) == (
        True,
        True,
        False,
    )
    assert "draws trees and rule sets" in cli("show", duck.address, "m", "--format", "dot", status=2).stderr


def test_a_line_on_unplaced_text_is_stored_as_it_was_tested():
    spend = [str(at) if at % 4 else "n/a" for at in range(300)]
    table = pd.DataFrame({"spend": spend, "y": [one == "n/a" for one in spend]})
    result = sqlmine.connect(table).scorecard(target="y", folds=2)
    assert result.evaluate(table).accuracy == result.validation.accuracy == 1


def test_the_page_of_a_scorecard_that_tests_a_time(duck):
    duck.run(
        "CREATE TABLE t AS SELECT make_time(i % 24, 15, 0) AS hour, i % 24 > 11 AS y FROM range(300) r(i)"
    )
    with duck.connect() as db:
        assert "11:15:00" in db.scorecard("t", target="y", folds=0).show("html")
