"""Trees and rules for amounts, and --sum, against plain arithmetic on the same rows."""

import json
import math
import random
from collections import defaultdict
from datetime import date, timedelta
from statistics import fmean

import numpy as np
import pandas as pd
import pytest

import sqlmine
from benchmarks.amounts import SKEWS, coverage, is_fooled
from benchmarks.known import noise
from sqlmine import DriftError, SqlmineError
from tests.sites import DuckDBSite
from tests.support import data_file


def sales(rows=400, seed=1, factor=1):
    """Profit is 100 for large orders in the north, -20 for other large ones, and 10 otherwise."""
    draw = random.Random(seed)
    size = [draw.randrange(100) for _ in range(rows)]
    region = [draw.choice(["north", "south", "west", None]) for _ in range(rows)]
    means = (
        10 if one < 60 else 100 if own == "north" else -20 for one, own in zip(size, region, strict=True)
    )
    return {
        "size": size,
        "region": region,
        "other": [draw.randrange(7) for _ in range(rows)],
        "profit": [round(factor * draw.gauss(mean, 4), 2) for mean in means],
    }


def learn(columns, verb="tree", **options):
    with sqlmine.connect(pd.DataFrame(columns)) as db:
        return getattr(db, verb)(**{"target": "profit"} | options)


def by_rule(db, result, column):
    """The values of a column under the first stored condition that each row meets."""
    flags = (f"CASE WHEN {sql} THEN 1 ELSE 0 END" for sql in result.rules["condition_sql"])
    found = defaultdict(list)
    for value, *met in db.engine.rows(f"SELECT {column}, {', '.join(flags)} FROM t"):
        found[met.index(1) + 1] += [] if value is None else [float(value)]
    return [found[rule] for rule in result.rules["rule"]]


@pytest.mark.parametrize("verb", ["tree", "rules"])
def test_training_the_store_sql_and_scoring_agree_with_plain_arithmetic(site, verb):
    columns = sales()
    columns["profit"][:3] = [None] * 3
    with site.holding(columns) as db:
        result = getattr(db, verb)("t", target="profit", folds=2, name="m")
        rules, amounts = result.rules, by_rule(db, result, "profit")
        assert list(rules["support"]) == list(map(len, amounts))
        assert list(rules["mean"]) == pytest.approx(list(map(fmean, amounts)))
        assert set(rules["mean"].round(-1)) == {-20, 10, 100}
        assert (result.model.skipped_rows, result.validation.verdict) == (3, "predicts")
        loaded = db.model("m")
        assert (loaded.model.rules, loaded.show()) == (result.model.rules, result.show())

        scored = db.predict("m", "t")
        assert list(scored.columns[4:]) == ["prediction", "low", "high", "rule"]
        exported = [one for (one,) in db.engine.rows(f"SELECT {loaded.show('sql')} FROM t")]
        assert sorted(exported) == sorted(scored["prediction"])
        known, evaluation = scored.dropna(subset="profit"), loaded.evaluate("t")
        errors = known["profit"] - known["prediction"]
        assert evaluation.mae == pytest.approx(errors.abs().mean())
        assert evaluation.r2 == pytest.approx(1 - (errors**2).mean() / known["profit"].var(ddof=0))
        inside = known["profit"].between(known["low"], known["high"])
        assert evaluation.scores.coverage == pytest.approx(inside.mean())


@pytest.mark.spark_in_ci(in_place=True)
def test_every_engine_and_row_order_gives_one_model(site, tmp_path):
    columns = sales(200)
    with DuckDBSite(tmp_path / "other").holding({name: one[::-1] for name, one in columns.items()}) as db:
        expected = db.tree("t", target="profit", folds=0).rules.drop(columns="condition_sql")
    with site.holding(columns) as db:
        found = db.tree("t", target="profit", folds=0).rules.drop(columns="condition_sql")
    pd.testing.assert_frame_equal(found, expected)


@pytest.mark.parametrize("seed", range(5))
def test_the_first_cut_has_the_least_sum_of_squares(seed):
    draw = np.random.default_rng(seed)
    x = draw.integers(0, 30, 300)
    y = (np.sqrt(x) * 10 + draw.normal(0, 5, 300)).round(2)

    def squares(cut):
        return sum(((part - part.mean()) ** 2).sum() for part in (y[x <= cut], y[x > cut]))

    result = learn({"x": x, "profit": y}, max_depth=1, folds=0)
    assert result.rules["condition_text"][0].startswith(f"x <= {min(range(29), key=squares)}")


def test_the_scores_are_those_of_each_folds_own_tree():
    frame = pd.DataFrame(sales()).assign(fold=np.arange(400) % 2)
    errors, baselines = [], []
    for fold in (0, 1):
        train, test = (frame[held].drop(columns="fold") for held in (frame.fold != fold, frame.fold == fold))
        with sqlmine.connect(train) as db:
            errors += [*test.profit - db.tree(target="profit", folds=0).predict(test).prediction]
        baselines += [*test.profit - train.profit.mean()]
    found = learn(frame, fold_column="fold").validation
    assert found.mae == pytest.approx(np.abs(errors).mean(), rel=0.01)
    assert found.baseline_mae == pytest.approx(np.abs(baselines).mean(), rel=0.01)
    assert found.r2 == pytest.approx(1 - np.square(errors).mean() / frame.profit.var(ddof=0), abs=0.001)


def test_counts_as_weights_give_the_tree_of_the_repeated_rows():
    frame = pd.DataFrame(sales(150)).assign(n=np.arange(150) % 4 + 1, part=np.arange(150) % 5)
    weighted = learn(frame, weight="n", weight_kind="count", fold_column="part").rules
    rows = frame.loc[frame.index.repeat(frame.n)].drop(columns="n").reset_index(drop=True)
    repeated = learn(rows, fold_column="part")
    assert list(weighted["condition_text"]) == list(repeated.rules["condition_text"])
    assert list(weighted["mean"]) == pytest.approx(list(repeated.rules["mean"]))
    assert list(weighted["weight"]) == list(repeated.rules["support"])


def test_words_are_placed_for_an_amount():
    draw, words = random.Random(0), ["very low", "low", "medium", "high", "very high"]
    levels = [draw.randrange(5) for _ in range(300)]
    profit = [draw.gauss(50 * (level > 2), 3) for level in levels]
    with sqlmine.connect(pd.DataFrame({"demand": [words[at] for at in levels], "profit": profit})) as db:
        scored = db.tree(target="profit").predict(pd.DataFrame({"demand": ["very very high", "low"]}))
    assert list(scored["prediction"]) == pytest.approx([50, 0], abs=3)


def test_time_and_groups_set_the_folds():
    days = [date(2024, 1, 1) + timedelta(at) for at in range(400)]
    columns = sales() | {"day": days, "shop": [f"s{at % 40}" for at in range(400)]}
    assert learn(columns, group_by="shop").validation.group_by == "shop"
    timed = learn(columns, time="day").validation
    assert ("day" in timed.method, timed.verdict) == (True, "predicts")


def test_a_column_that_restates_the_amount_is_a_leak():
    columns = sales()
    result = learn(columns | {"tax": [round(one * 0.2, 1) for one in columns["profit"]]})
    assert [one.name for one in result.model.columns if one.warning] == ["tax"]


def test_few_values_stay_classes_unless_numeric_is_asked_for():
    columns = sales() | {"profit": [one // 20 for one in sales()["size"]]}
    assert learn(columns, folds=0).model.objective.names == ("0", "1", "2", "3", "4")
    assert list(learn(columns, numeric="profit", folds=0).rules["mean"]) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    "options",
    [{"algorithm": "c45"}, {"class_weight": "balanced"}, {"positive": "1"}],
    ids=lambda one: next(iter(one)),
)
def test_options_for_classes_are_refused(options):
    with pytest.raises(SqlmineError, match="is for classes, and profit is an amount"):
        learn(sales(), **options)


@pytest.mark.parametrize(("factor", "shift"), [(1e-9, 0), (1e40, 0), (-1, 0), (1, 1e9)])
def test_the_scale_of_the_amounts_changes_no_rule(factor, shift):
    columns = sales()
    columns["part"] = [row % 2 for row in range(len(columns["profit"]))]
    plain = learn(columns, fold_column="part")
    moved = learn(
        columns | {"profit": [one * factor + shift for one in columns["profit"]]}, fold_column="part"
    )
    assert sorted(moved.rules["support"]) == sorted(plain.rules["support"])
    assert sorted((moved.rules["mean"] - shift) / factor) == pytest.approx(
        sorted(plain.rules["mean"]), abs=0.01
    )
    assert moved.validation.r2 == pytest.approx(plain.validation.r2, abs=0.002)


@pytest.mark.parametrize("value", [math.inf, -math.inf, 1e200])
def test_an_amount_that_cannot_be_summed_is_named(value):
    columns = sales()
    columns["profit"][0] = value
    with pytest.raises(SqlmineError, match="profit has amounts that are infinite, or have over 60 digits"):
        learn(columns)


def test_one_huge_row_buys_no_leaf_and_is_named():
    columns = sales()
    columns["profit"][0] = 1e7
    result = learn(columns)
    assert (result.model.leaves, result.rules["prediction"].astype(float).max() < 110) == (4, True)
    assert "Extreme values such as 10,000,000, in 1 of the rows" in result.model.warnings[0]


def subscriptions(rows=10_000, dear=8, price=50_000, seed=0):
    """Amounts near 80, and 10 more in the north; but the first few rows are of a plan with that price."""
    draw = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "plan": [*["enterprise"] * dear, *draw.choice(["basic", "plus"], rows - dear)],
            "region": draw.choice(["north", "south", "west"], rows),
            "seats": draw.integers(1, 200, rows),
        }
    )
    amounts = draw.normal(80, 15, rows) + 10 * (table["region"] == "north").to_numpy()
    amounts[:dear] = draw.normal(price, 2000, dear)
    return table.assign(profit=amounts.round(2))


def assert_predicts_the_means(scored, by=("plan",), rel=0.02):
    means = scored.groupby(list(by))[["prediction", "profit"]].mean()
    assert list(means["prediction"]) == pytest.approx(list(means["profit"]), rel=rel)


def scored_by(verb, table, **options):
    with sqlmine.connect(table) as db:
        return getattr(db, verb)(**{"target": "profit", "folds": 0} | options).predict(table)


LEARNERS = ["tree", "rules", "scorecard"]


@pytest.mark.parametrize("verb", LEARNERS)
@pytest.mark.parametrize("price", [50_000, -50_000, 5e9])
def test_a_rare_dear_plan_gets_its_mean_and_the_other_rows_keep_theirs(verb, price):
    scored = scored_by(verb, subscriptions(price=price))
    usual, dear = scored[8:], scored[:8]
    assert_predicts_the_means(scored)
    assert_predicts_the_means(usual, by=["region"])
    assert usual["profit"].between(usual["low"], usual["high"]).mean() == pytest.approx(0.8, abs=0.03)
    assert dear["profit"].between(dear["low"], dear["high"]).mean() >= 0.75


@pytest.mark.slow
@pytest.mark.parametrize("verb", LEARNERS)
def test_ninety_dear_rows_in_100_000_are_predicted_and_tested_as_such(verb):
    table = subscriptions(100_000, dear=90)
    result = learn(table, verb)
    assert_predicts_the_means(result.predict(table))
    assert (result.validation.r2 > 0.99, result.validation.mae < 15) == (True, True)


@pytest.mark.slow
@pytest.mark.parametrize("verb", ["tree", "scorecard"])
def test_a_dear_plan_gets_its_mean_on_every_engine(site, verb):
    with site.holding(subscriptions(6000, dear=6).to_dict("list")) as db:
        getattr(db, verb)("t", target="profit", exclude="seats", folds=2, name="m")
        assert_predicts_the_means(db.predict("m", "t").astype({"profit": float}))


@pytest.mark.parametrize("verb", ["tree", "scorecard"])
def test_two_dear_plans_are_told_apart_beside_a_mistyped_row(verb):
    table = subscriptions(20_000, dear=16)
    table.loc[:7, "plan"], table.loc[:7, "profit"] = "team", table["profit"][:8] / 5
    table.loc[19_999, "profit"] = 1e9
    assert_predicts_the_means(scored_by(verb, table)[:-1], rel=0.1)


@pytest.mark.parametrize("verb", ["tree", "scorecard"])
def test_extreme_rows_that_no_column_explains_are_spread_over_all(verb):
    scored = scored_by(verb, subscriptions().assign(plan="basic"))
    assert scored["prediction"].sum() == pytest.approx(scored["profit"].sum(), rel=0.01)
    assert scored["prediction"].max() < 1.5 * scored["profit"].mean()


def test_steady_small_amounts_get_little_of_a_few_extreme_ones():
    draw = np.random.default_rng(0)
    small, large = draw.uniform(1, 3, 40), [*draw.uniform(100, 500, 18), 4000, 4500]
    scored = scored_by("tree", pd.DataFrame({"plan": ["a"] * 40 + ["b"] * 20, "profit": [*small, *large]}))
    assert scored["prediction"].sum() == pytest.approx(scored["profit"].sum(), rel=0.01)
    assert scored["prediction"][0] < 2 + 0.25 * scored["profit"].mean()


@pytest.mark.parametrize("verb", ["tree", "rules"])
def test_large_groups_count_in_full_in_the_total(verb):
    draw = np.random.default_rng(0)
    family = np.repeat(np.arange(600), [1000] + [4] * 599)
    plan = draw.choice(["basic", "plus"], len(family))
    profit = (
        np.where(family == 0, 20, draw.normal(100, 10, 600)[family])
        + 50 * (plan == "plus")
        + draw.normal(0, 5, len(family))
    )
    table = pd.DataFrame({"family": family, "plan": plan, "profit": profit})
    assert_predicts_the_means(scored_by(verb, table, group_by="family"))


def test_a_row_that_counts_for_many_does_not_stand_alone():
    table = subscriptions(500, dear=1).assign(n=[90, *[200] * 499])
    assert_predicts_the_means(scored_by("tree", table, weight="n", weight_kind="count"))


@pytest.mark.parametrize("verb", LEARNERS)
def test_a_sample_keeps_the_dear_rows_and_their_weight(monkeypatch, verb):
    monkeypatch.setattr("sqlmine.source.sampling.MOST_ROWS", 2000)
    table = subscriptions(60_000, dear=12)
    result = learn(table, verb, folds=0)
    assert "more than their share of the rows far from the mean" in " ".join(result.model.notes)
    assert_predicts_the_means(result.predict(table))


@pytest.mark.slow
@pytest.mark.parametrize("verb", ["tree", "scorecard"])
def test_hundreds_of_dear_rows_that_vary_get_their_mean_from_a_sample(verb):
    table = subscriptions(700_000, dear=600)
    table.loc[:599, "profit"] = np.random.default_rng(0).lognormal(10, 0.7, 600)
    assert_predicts_the_means(scored_by(verb, table), rel=0.005)


@pytest.mark.slow
def test_predictions_add_up_to_the_total_of_real_skewed_prices():
    table = pd.read_parquet(data_file("cases/retail.parquet"))[["StockCode", "Quantity", "UnitPrice"]]
    scored = scored_by("tree", table, target="UnitPrice")
    assert scored["prediction"].sum() == pytest.approx(table["UnitPrice"].sum(), rel=0.03)


@pytest.mark.parametrize("skew", SKEWS)
@pytest.mark.slow
def test_low_to_high_holds_four_fresh_rows_in_five(skew):
    assert coverage(skew, 3000, seed=0) == pytest.approx(0.8, abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("shape", noise.SHAPES, ids=lambda one: one.__name__)
def test_noise_is_no_better_than_guessing(shape):
    assert not is_fooled(shape, seed=0)


def test_a_public_table_is_learned_as_well_as_by_a_tuned_cart():
    frame = pd.read_csv(data_file("amounts/auto_mpg.csv"))
    found = learn(
        frame.assign(fold=np.arange(len(frame)) % 5), target="amount", fold_column="fold"
    ).validation
    assert found.r2 > 0.81
    assert found.mean_leaves < 30


def test_evaluate_and_predict_notice_what_has_changed():
    with sqlmine.connect(pd.DataFrame(sales())) as db:
        result = db.tree(target="profit")
        assert result.evaluate(pd.DataFrame(sales(seed=2))).holds
        doubled = result.evaluate(pd.DataFrame(sales(seed=2, factor=2)))
        assert "lie from low to high" in doubled.failures[0]
        moved = doubled.rules[doubled.rules["mean_changed"]]
        assert list(moved["mean_now"] / moved["mean_then"]) == pytest.approx([2, 2], rel=0.1)
        assert not result.evaluate(pd.DataFrame(sales(factor=2))).is_training_rows
        with pytest.raises(DriftError, match="size"):
            result.predict(pd.DataFrame(sales(seed=2)).assign(size=None))


def test_a_sampled_table_is_counted_on_all_its_rows(duck):
    duck.run(
        "CREATE TABLE t AS SELECT hash(i) % 100 AS x, hash(-i) % 5 AS z,"
        " 50 * (x > 70)::INT + hash(i, 1) % 1000 / 100 AS profit FROM range(400000) AS r(i)"
    )
    with duck.connect() as db:
        result = db.tree("t", target="profit")
        expected = db.engine.rows("SELECT COUNT(*), AVG(profit) FROM t GROUP BY x > 70 ORDER BY x > 70")
    assert "searched_rows" in result.model.settings
    assert result.rules[["support", "mean"]].to_numpy() == pytest.approx(np.array(expected, float))


def test_every_form_of_output(cli, duck):
    duck.load("t", sales())
    found = json.loads(cli("tree", duck.address, "--target", "profit", "--name", "m", "--json").stdout)
    assert (found["leaves"], found["validation"]["r2"] > 0.95) == (4, True)
    assert found["validation"]["mae"] < found["validation"]["baseline_mae"] / 4
    screen = " ".join(cli("show", duck.address, "m").stdout.split())
    assert "It predicts. On unseen rows it is off by 3." in screen
    assert "for always answering the mean" in screen
    for form in ("html", "dot"):
        assert "north" in cli("show", duck.address, "m", "--format", form).stdout
    assert "R²" in cli("models", duck.address).stdout
    assert cli("predict", duck.address, "m", "--explain").stdout.split()[0].endswith("low,high,rule,reason")


# --sum


@pytest.mark.parametrize("verb", ["tree", "rules"])
def test_each_rule_has_its_total_and_share(site, verb):
    columns = sales() | {"y": [int(one >= 60) for one in sales()["size"]]}
    columns["profit"][:3] = [None] * 3
    with site.holding(columns) as db:
        result = getattr(db, verb)("t", target="y", sum="PROFIT", exclude="profit", folds=0, name="m")
        totals = list(map(sum, by_rule(db, result, "profit")))
        assert list(result.rules["total"]) == pytest.approx(totals)
        assert list(result.rules["total_share"]) == pytest.approx([one / sum(totals) for one in totals])
        assert "Total profit" in db.show("m")


def test_only_numbers_are_summed():
    with pytest.raises(SqlmineError, match="region: it does not hold only numbers"):
        learn(sales(), sum="region")


@pytest.mark.parametrize(
    "blank", ["NULL", "CAST(NULL AS TEXT)", "CAST(NULL AS BOOLEAN)", "CAST(NULL AS DOUBLE)"]
)
def test_rows_whose_amount_is_not_known_yet_are_evaluated_by_their_drift(duck, blank):
    with duck.holding({"x": [0, 1] * 50, "y": [at % 2 * 40 + at / 7 for at in range(100)]}) as db:
        evaluation = db.tree(target="y", folds=2).evaluate(f"SELECT x, {blank} AS y FROM t")
    assert (evaluation.rows, evaluation.r2, evaluation.holds) == (100, None, True)
