import json
import random
from datetime import date, timedelta
from itertools import product

import numpy as np
import pytest

from sqlmine.base.stats import auc, in_top
from tests.support import assert_consistent, kept, roles, rule_texts
from tests.test_validation import order_lines


def noise(draw, rows, columns=5):
    table = {f"n{at}": [round(draw.random(), 3) for _ in range(rows)] for at in range(columns)}
    return table | {"kind": [draw.choice("abcdef") for _ in range(rows)]}


def daily(draw, days=120, rows=25):
    """Each day has a rate of its own, and the hour matters on all of them."""
    rates = [draw.uniform(0, 0.5) for _ in range(days)]
    cells = [(day, draw.randrange(24)) for day in range(days) for _ in range(rows)]
    return {
        "on": [date(2024, 1, 1) + timedelta(day) for day, _ in cells],
        "rain": [round(random.Random(day).random(), 3) for day, _ in cells],
        "hour": [hour for _, hour in cells],
        "y": [draw.random() < rates[day] + 0.4 * (hour > 15) for day, hour in cells],
    }


@pytest.mark.parametrize("seed", range(3))
def test_auc_and_the_top_tenth_agree_with_counting_rows(seed):
    draw = np.random.default_rng(seed)
    rows, rates = draw.integers(0, 9, (7, 2)).astype(float), draw.integers(0, 4, 7) / 4
    scores = np.stack([1 - rates, rates], axis=1)
    negatives, positives = (np.repeat(rates, rows[:, label].astype(int)) for label in (0, 1))
    assert auc(scores, rows) == pytest.approx(
        np.mean([(p > n) + (p == n) / 2 for p, n in product(positives, negatives)])
    )
    top = rows[rates == rates.max()].sum(axis=0)
    assert in_top(top.sum() / rows.sum() / 2, scores, rows, 1) == pytest.approx(top[1] / 2)


def test_a_rare_subgroup_is_shown_with_its_lift(site):
    table = noise(random.Random(0), 1000) | {
        "plan": ["trial"] * 50 + ["paid"] * 950,
        "y": ["lost"] * 10 + ["kept"] * 990,
    }
    with site.holding(table) as db:
        result = db.tree("t", target="y", folds=5)
        assert db.model(result.name).model == result.model
    assert rule_texts(result) == [("plan = 'trial'", "kept", 50), ("plan <> 'trial'", "kept", 950)]
    assert result.validation.verdict == "only ranks risk"
    assert result.model.rules[0].outcome.held_out_lifts[1] == pytest.approx(20, rel=0.2)
    assert all(part in result.show() for part in ('share of "lost"', "20.0%  20.00", "only ranks risk"))


@pytest.mark.parametrize(("seed", "rate"), list(product(range(3), [0.02, 0.5])))
def test_pure_noise_stays_one_leaf(duck, seed, rate):
    draw = random.Random(seed)
    with duck.holding(noise(draw, 1500) | {"y": [draw.random() < rate for _ in range(1500)]}) as db:
        result = db.tree(target="y", folds=3)
    assert (len(result.model.rules), result.validation.verdict) == (1, "no better than guessing")


def test_balanced_weights_do_not_make_noise_significant(duck):
    draw = random.Random(0)
    table = noise(draw, 6000)
    table["y"] = [draw.random() < (0.2 if kind == "a" else 0.01) for kind in table["kind"]]
    with duck.holding(table) as db:
        assert [rule[:2] for rule in rule_texts(db.tree(target="y", class_weight="balanced", folds=0))] == [
            ("kind = 'a'", "true"),
            ("kind <> 'a'", "false"),
        ]


def test_the_held_out_lift_of_an_accident_is_near_one(duck):
    draw = random.Random(1)
    table = {name: [draw.choice("abc") for _ in range(600)] for name in "pqrstuy"}
    with duck.holding(table) as db:
        rules = db.tree(target="y", algorithm="c45", folds=3).rules
    assert np.average(rules["lift"], weights=rules["support"]) > 1.6
    tested = rules.dropna(subset="held_out_lift")
    assert np.average(tested["held_out_lift"], weights=tested["support"]) < 1.35


def test_held_out_rows_choose_how_far_rates_are_shrunk(duck):
    draw = random.Random(0)
    table = noise(draw, 1200) | {"plan": ["rare"] * 12 + ["usual", "other"] * 594}
    duck.load("clean", table | {"y": [True] * 12 + [False] * 1188})
    with duck.holding(table | {"y": [draw.random() < 0.3 + 0.4 * x for x in table["n0"]]}) as db:
        clean, noisy = (db.tree(name, target="y", folds=0).model for name in ("clean", "t"))

    def share_kept(model):
        outcome, average = model.rules[0].outcome, model.whole.rate(1)
        return (outcome.probabilities[1] - average) / (outcome.rate(1) - average)

    assert share_kept(clean) == pytest.approx(12 / 12.25, abs=1e-3)
    assert 0.5 < share_kept(noisy) < share_kept(clean)


def test_small_branches_of_many_columns_are_not_kept(duck):
    draw = random.Random(3)
    table = {f"c{at}": [draw.random() < 0.005 for _ in range(600)] for at in range(100)}
    table |= {name: [draw.random() < 0.5 for _ in range(600)] for name in "pq"}
    table["y"] = [
        draw.random() < 0.1 + 0.4 * p + 0.4 * q for p, q in zip(table["p"], table["q"], strict=True)
    ]
    with duck.holding(table) as db:
        assert set(db.tree(target="y", folds=0).model.tested_columns) == {"p", "q"}


def test_an_unseen_lift_is_shown_only_where_the_test_contradicts_the_training_rates(duck):
    draw = random.Random(0)
    table = {name: [draw.choice("abc") for _ in range(2000)] for name in "pqrstu"}
    table["y"] = [draw.random() < (0.9 if one == "a" else 0.1) for one in table["p"]]
    with duck.holding(table) as db:
        sound, overgrown = db.tree(target="y", folds=3), db.tree(target="u", algorithm="c45", folds=3)
    assert ("Unseen lift" in sound.show(), "Unseen lift" in overgrown.show()) == (False, True)


def test_recall_precision_and_intervals(duck, cli):
    duck.load("t", {"x": ["a"] * 100 + ["b"] * 100, "y": ["p"] * 90 + ["q"] * 10 + ["p"] * 30 + ["q"] * 70})
    found = json.loads(cli("tree", duck.address, "--target", "y", "--json").stdout)["validation"]
    assert (found["verdict"], found["recall"], found["precision"]) == ("predicts", [0.75, 0.875], [0.9, 0.7])
    # Wilson's for 80 of 100, since cross-validated rows count half.
    assert found["accuracy_interval"] == pytest.approx([0.7112, 0.8666], abs=1e-4)
    assert found["auc_interval"][0] < found["auc"] == pytest.approx(0.8125)


def test_days_are_noticed_and_not_learned_by_heart(site):
    with site.holding(daily(random.Random(0))) as db:
        result = db.tree("t", target="y", folds=3)
    assert (result.validation.group_by, set(result.model.tested_columns)) == ("on", {"hour"})
    assert "grouped by on" in result.show()


def test_folds_by_row_would_have_flattered_a_tree_that_counts_rows(duck):
    with duck.holding(order_lines()) as db:
        plain, default = (db.tree("t", target="y", algorithm=name, folds=5) for name in ("c45", "auto"))
        dealt = "SELECT *, ROW_NUMBER() OVER (ORDER BY order_id) % 5 AS part FROM t"
        by_row = db.tree(dealt, target="y", algorithm="c45", fold_column="part")
    assert by_row.validation.accuracy > plain.validation.accuracy + 0.05
    assert len(default.model.rules) == 1
    assert plain.validation.accuracy_interval[1] - plain.validation.accuracy_interval[0] > 0.1


def test_time_tests_on_what_follows(site):
    days = [date(2024, 1, 1) + timedelta(at // 4) for at in range(400)]
    table = {"day": days, "x": [0, 0, 1, 1] * 100, "y": [(at % 4 > 1) == (at < 320) for at in range(400)]}
    with site.holding(table) as db:
        result = db.tree("t", target="y", time="day")
        assert db.tree("t", target="y", time="day", folds=4).validation.accuracy == 0.75
    assert (result.validation.accuracy, result.validation.confusion.total, roles(result)["day"]) == (
        0,
        80,
        "time",
    )
    assert result.validation.method.startswith("the rows with day after 2024-03-20")


def test_a_record_of_the_outcome_is_a_suspect_but_a_steep_grade_is_not(duck):
    draw, rates = random.Random(0), dict(zip("abcdef", [0, 0.04, 0.15, 0.6, 0.9, 1], strict=True))
    grades = draw.choices(list(rates), [8, 8, 6, 2, 1, 1], k=2000)
    labels = [draw.random() < rates[grade] for grade in grades]
    status = ["sold" if label and draw.random() < 0.1 else draw.choice(["new", "old"]) for label in labels]
    with duck.holding({"grade": grades, "status": status, "y": labels}) as db:
        warnings = {one.name: one.warning or "" for one in db.profile("t", "y").model.columns}
    assert ["unlike the rows beside them" in warnings[name] for name in ("status", "grade")] == [True, False]


def test_the_audit_names_each_kind_of_leak(site):
    draw = random.Random(2)
    placed = [date(2024, 1, 1) + timedelta(at % 200) for at in range(400)]
    labels = [None if at % 20 == 0 else draw.random() < 0.4 for at in range(400)]
    table = noise(draw, 400) | {
        "placed": placed,
        "due_date": [day + timedelta(draw.choice([7, 14])) for day in placed],
        "closed": [day + timedelta(draw.randrange(1, 30)) for day in placed],
        "refund": [draw.gauss(3 * bool(label), 1) for label in labels],
        "agent": [None if label is None else draw.choice("uv") for label in labels],
        "y": labels,
    }
    with site.holding(table) as db:
        profile, tree = db.profile("t", "y", time="placed"), db.tree("t", target="y", time="placed")
        assert_consistent(db, tree)
    warnings = {column.name: column.warning for column in profile.model.columns if column.warning}
    assert warnings.keys() == {"closed", "refund", "agent"}
    assert all(
        part in warnings[name]
        for name, part in (
            ("closed", "later than placed"),
            ("refund", "AUC 0.9"),
            ("agent", "NULL just where"),
        )
    )
    assert max(column.auc_alone for column in profile.model.columns[:6]) < 0.6
    assert "placed.days_to_due_date" in kept(profile)
    assert not any("closed" in name for name in kept(profile))
    assert "Possible leaks" in tree.show()


def test_the_score_of_a_flag_alone_is_the_mean_of_its_two_recalls(duck):
    cells = {("on", "yes"): 70, ("on", "no"): 40, ("off", "yes"): 80, ("off", "no"): 410}
    rows = [cell for cell, count in cells.items() for _ in range(count)]
    with duck.holding(dict(zip(("flag", "y"), map(list, zip(*rows, strict=True)), strict=True))) as db:
        flag = db.profile("t", "y").model.columns[0]
    assert flag.auc_alone == pytest.approx((70 / 150 + 410 / 450) / 2, abs=1e-6)


def test_a_column_that_records_the_outcome_is_a_suspect_and_a_strong_driver_is_not(duck):
    draw = random.Random(0)
    scores = [draw.gauss(0, 1) for _ in range(4000)]
    labels = ["lost" if score + draw.gauss(0, 0.6) > 1.7 else "paid" for score in scores]
    recovered = [draw.uniform(1, 900) * (label == "lost" and draw.random() < 0.15) for label in labels]
    with duck.holding(noise(draw, 4000) | {"score": scores, "recovered": recovered, "y": labels}) as db:
        columns = {column.name: column for column in db.profile("t", "y").model.columns}
    assert columns["score"].auc_alone > 0.9 > columns["recovered"].auc_alone
    assert [name for name, column in columns.items() if column.warning] == ["recovered"]
    assert (
        f"marks {sum(map(bool, recovered))} rows that are nearly all 'lost'" in columns["recovered"].warning
    )


@pytest.mark.parametrize("classes", [5, 20])
def test_many_classes_grow_no_leaves_of_noise(duck, classes):
    draw = random.Random(0)
    table = noise(draw, 800)
    table["y"] = [f"{value > 0.5} {draw.randrange(classes)}" for value in table["n0"]]
    with duck.holding(table) as db:
        assert len(db.tree(target="y", folds=0).model.rules) <= 3
