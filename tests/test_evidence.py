"""Roles and groups from counts: labels, parents, dimensions, sequences, repeated rows and time."""

import random
from collections import Counter, defaultdict
from datetime import date, datetime, timedelta
from itertools import permutations

import numpy as np
import pytest

from sqlmine.base.stats import intraclass
from sqlmine.columns.class_counts import ClassCounts
from tests.support import assert_consistent, roles, rule_texts, training
from tests.test_verdicts import noise

pytestmark = pytest.mark.thorough

NAMES = ["months_at_address", "week_number", "yearID", "store_id", "turnover", "zip_code", "rank"]


def driven(values, tends, seed=0, right=0.85):
    draw = random.Random(seed)
    return noise(draw, len(values), 2) | {
        "x": values,
        "y": [tends(one) == (draw.random() < right) for one in values],
    }


def stores(rows=900, count=30, seed=0):
    draw = random.Random(seed)
    good = set(draw.sample(range(count), count // 2))
    return driven([draw.randrange(count) for _ in range(rows)], good.__contains__)


def visits(seed=0, patients=120):
    """Five nearly equal rows for each patient, and a coin toss for each."""
    draw = random.Random(seed)
    heads = [(at, draw.gauss(80, 9), draw.gauss(170, 9), draw.random() < 0.5) for at in range(patients)]
    rows = [
        (at, round(kg + draw.gauss(0, 0.1), 2), round(cm + draw.gauss(0, 0.1), 2), y)
        for at, kg, cm, y in heads * 5
    ]
    return dict(zip(["nummer", "kg", "cm", "y"], map(list, zip(*rows, strict=True)), strict=True))


@pytest.mark.parametrize("seed", range(4))
def test_the_intraclass_correlation_agrees_with_a_sum_over_pairs_of_rows(seed):
    draw = np.random.default_rng(seed)
    counts = np.array([draw.multinomial(draw.integers(1, 9), draw.dirichlet([0.5] * 3)) for _ in range(30)])
    rates, total = counts.sum(axis=0) / counts.sum(), 0
    for group in counts:
        residuals = np.eye(3)[np.repeat(range(3), group)] - rates
        total += sum(first @ second for first, second in permutations(residuals, 2)) / len(residuals)
    expected = total / (1 - rates @ rates) / (counts.sum() - 30) + 1 / counts.sum()
    found = intraclass(np.concatenate([counts, counts[::-1]]).astype(float), np.array([0, 30]))
    assert found.correlation == pytest.approx([expected] * 2, abs=1e-6)


@pytest.mark.parametrize("values", [3, 5, 12, 40, 300])
def test_rates_that_only_rise_never_name_groups(values):
    for cut in {1, values // 2, values - 1}:
        counts = np.where(np.arange(values)[:, None] < cut, [40.0, 10], [10, 40])
        assert not ClassCounts(counts, np.arange(values)).names_groups
    zigzag = np.where(np.arange(values)[:, None] % 2, [40.0, 10], [10, 40])
    assert ClassCounts(zigzag * 4, np.arange(values)).names_groups


@pytest.mark.parametrize(
    "values",
    [
        lambda draw: [draw.randrange(120) for _ in range(600)],
        lambda draw: [draw.randrange(12) for _ in range(600)],
        lambda draw: [draw.randrange(10**8, 10**9) for _ in range(600)],
    ],
    ids=["months", "few", "nine digits"],
)
@pytest.mark.slow
def test_an_ordered_driver_gives_the_same_tree_under_any_name(duck, values):
    drawn = values(random.Random(1))
    duck.load("t", driven(drawn, sorted(drawn)[300].__lt__))
    with duck.connect() as db:
        expected = rule_texts(db.tree("t", target="y", folds=0))
        for name in NAMES:
            found = db.tree(f'SELECT * RENAME (x AS "{name}") FROM t', target="y", folds=0)
            assert [(text.replace(name, "x"), *rest) for text, *rest in rule_texts(found)] == expected
    assert [text[:3] for text, *_ in expected] == ["x <", "x >"]


def test_integers_whose_neighbours_differ_are_a_dimension(site):
    with site.holding(stores()) as db:
        result = db.tree("t", target="y", folds=3)
        assert_consistent(db, result)
    assert (roles(result)["x"], len(result.model.rules), result.validation.group_by) == ("distinct", 3, None)
    assert result.validation.accuracy > 0.8
    assert "This holds for known values of x" in result.show()


def test_a_parent_is_found_by_its_counts_and_named_beside_the_verdict(site):
    with site.holding(visits()) as db:
        result = db.tree("t", target="y", folds=3)
        brought_back = db.tree("t", target="y", folds=3, nominal="nummer")
    assert (roles(result)["nummer"], result.validation.group_by) == ("identifier", "nummer")
    assert result.validation.verdict == "no better than guessing"
    assert "nummer was left out, but by itself has an AUC of 1.00" in result.show()
    assert "add --nominal nummer" in " ".join(result.show().split())
    assert "nummer was left out" in result.show("html")
    assert (set(brought_back.model.tested_columns), brought_back.validation.accuracy) == (
        {"nummer"},
        pytest.approx(1, abs=0.03),
    )


def test_a_parent_that_no_column_names_is_found_by_its_nearly_equal_rows(site):
    rows = visits()
    patients = rows.pop("nummer")
    rows["pulse"] = [random.Random(at).gauss(70, 9) for at in range(len(patients))]
    with site.holding(rows) as db:
        validation = db.tree("t", target="y", folds=4).validation
    assert (validation.group_by, validation.verdict) == ("nearly equal rows", "no better than guessing")


def places(seed, count, rows):
    draw = np.random.default_rng(seed)
    place = draw.integers(0, count, rows)
    return draw, place, {name: draw.random(count)[place] + draw.normal(0, 0.001, rows) for name in "ab"}


@pytest.mark.parametrize(("count", "rows"), [(30, 3000), (100, 1500)])
def test_near_copies_are_found_despite_stray_values_nulls_and_noisy_classes(duck, count, rows):
    draw, place, measured = places(0, count, rows)
    table = {name: np.where(draw.random(rows) < 0.08, None, own).tolist() for name, own in measured.items()}
    table["a"][:2] = [1e300, -1e9]
    table["y"] = ((draw.random(count) < 0.5)[place] ^ (draw.random(rows) < 0.15)).tolist()
    with duck.holding(table) as db:
        validation = db.tree("t", target="y").validation
    assert (validation.group_by, validation.verdict) == ("nearly equal rows", "no better than guessing")


def test_an_exact_rule_over_forty_clusters_is_still_learned(duck):
    _, _, measured = places(1, 40, 2000)
    table = {name: own.tolist() for name, own in measured.items()}
    with duck.holding(table | {"y": ((measured["a"] > 0.5) & (measured["b"] > 0.4)).tolist()}) as db:
        result = db.tree("t", target="y")
    assert (len(result.model.rules), result.validation.verdict) == (3, "predicts")


def test_whole_numbers_that_go_together_make_no_near_copies(duck):
    draw = random.Random(0)
    ages = [draw.randrange(22, 65) for _ in range(1500)]
    rows = {
        "age": ages,
        "served": [age - 22 - draw.randrange(4) for age in ages],
        "y": [age > 40 for age in ages],
    }
    with duck.holding(rows | {"pay": [draw.random() for _ in ages]}) as db:
        assert db.tree("t", target="y", folds=2).validation.group_by != "nearly equal rows"


@pytest.mark.parametrize("seed", range(3))
def test_columns_that_go_together_or_are_skewed_make_no_near_copies(duck, seed):
    draw = random.Random(seed)
    sizes = [draw.lognormvariate(0, 1.5) for _ in range(600)]
    rows = {"size": sizes, "y": [size > 1 for size in sizes]}
    rows["other"] = [
        [size * draw.gauss(2, 0.01), draw.randrange(25), draw.expovariate(1)][seed] for size in sizes
    ]
    with duck.holding(rows) as db:
        assert db.tree("t", target="y", folds=2).validation.group_by is None


def test_repeated_rows_share_a_fold_but_few_combinations_do_not(site):
    draw = random.Random(0)
    table = {name: [draw.choice(["a", "b", "c", "d", None]) for _ in range(100)] * 5 for name in "pqrstu"}
    labels = [draw.random() < 0.5 for _ in range(100)] * 5
    site.load("few", {name: [draw.choice("abc") for _ in range(500)] for name in "pqr"} | {"y": labels})
    site.load("by_row", table | {"y": labels, "part": [row % 3 for row in range(500)]})
    with site.holding(table | {"y": labels}) as db:
        by_row = db.tree("by_row", target="y", fold_column="part", algorithm="c45").validation
        repeated, few = (
            db.tree(name, target="y", folds=3, algorithm="c45").validation for name in ("t", "few")
        )
    assert (repeated.group_by, few.group_by) == ("repeated rows", None)
    assert repeated.accuracy < 0.65 < by_row.accuracy


def test_a_sequence_is_a_rank_only_if_the_class_rate_rises_along_it(duck):
    ranks = random.Random(0).sample(range(1, 601), 600)
    duck.load("sorted", driven(ranks, (300).__lt__, right=1))
    duck.load("unrelated", driven(ranks, lambda _: True, right=0.5))
    with duck.holding(driven(ranks, (300).__lt__)) as db:
        found = [roles(db.profile(table, "y"))["x"] for table in ("t", "sorted", "unrelated")]
    assert found == ["ordered", "key", "key"]


@pytest.mark.parametrize("name", ["rank", "platz", "thu_hang"])
def test_a_rank_is_learned_in_the_first_column_too(duck, name):
    with duck.holding(driven(random.Random(0).sample(range(1, 601), 600), (300).__lt__)) as db:
        result = db.tree(f'SELECT x AS "{name}", n0, y FROM t', target="y", folds=0)
    assert list(result.model.tested_columns) == [name]


def test_a_first_sequence_is_a_key_where_the_class_only_drifts_or_the_rows_were_sorted(site):
    site.load("drifting", driven(range(1, 2001), (1000).__lt__, right=0.6))
    by_region = driven(range(1, 601), (300).__lt__) | {"region": ["north"] * 300 + ["south"] * 300}
    with site.holding(by_region) as db:
        for query in ("SELECT x, n0, y FROM drifting", "SELECT x, region, y FROM t"):
            assert roles(db.profile(query, "y"))["x"] == "key"


def test_a_rank_and_a_row_number_are_a_tie_that_the_name_breaks(duck):
    with duck.holding(driven(random.Random(0).sample(range(1, 601), 600), (300).__lt__)) as db:
        report = " ".join(db.tree("SELECT x AS row_id, n0, y FROM t", target="y", folds=2).show().split())
    assert ("row_id was left out" in report, "add --numeric row_id" in report) == (True, True)


def test_a_driver_that_happens_to_have_no_ties_is_no_key(duck):
    values = random.Random(0).sample(range(100), 40)
    with duck.holding({"x": values, "y": [value > 50 for value in values]}) as db:
        assert list(db.tree("t", target="y").model.tested_columns) == ["x"]


def test_each_of_many_values_is_told_apart_as_a_lookup_would(site):
    table = stores(3000, 400)
    table["x"] = [None if code == 7 else f"{'é' * (code % 2)}P{code}" for code in table["x"]]
    with site.holding(table) as db:
        result = db.tree("t", target="y", folds=2, include="x")
        assert_consistent(db, result)
    votes = defaultdict(Counter)
    for code, label in zip(table["x"], table["y"], strict=True):
        votes[code][label] += 1
    assert sum(rule.outcome.rows[rule.outcome.prediction] for rule in result.model.rules) == pytest.approx(
        sum(max(own.values()) for own in votes.values()), rel=0.01
    )
    *listed, new_values = (rule.outcome for rule in result.model.rules)
    assert all(0.75 < max(outcome.probabilities) < outcome.confidence for outcome in listed)
    assert new_values.support == 0


def test_the_commonest_values_are_chosen_without_the_test_rows(duck):
    """One fold's 300 values are the commonest overall, and the other's 255 must not lose to them."""
    codes = [*(f"a{at}" for at in range(255))] * 3 + [*(f"b{at}" for at in range(300))] * 6 + ["a0", "a1"]
    table = {"x": codes, "part": [0] * 765 + [1] * 1802, "y": [int(code[1:]) % 2 for code in codes]}
    with duck.holding(table) as db:
        result = db.tree(target="y", algorithm="c45", fold_column="part", nominal="x")
    assert result.validation.mean_leaves == pytest.approx((255 + 256) / 2)
    assert len(result.model.rules) == 256


def test_time_and_groups_keep_both_apart(site):
    table = visits()
    draw = random.Random(3)
    table["day"] = [date(2024, 1, 1) + timedelta(draw.randrange(200)) for _ in table["y"]]
    with site.holding(table) as db:
        options = {"time": "day", "group_by": "nummer", "algorithm": "c45"}
        validation = db.tree("t", target="y", **options).validation
        with db.engine.workspace():
            splits = training(db, "y", **options).plan.splits
    assert validation.method.endswith("learned from those before, grouped by nummer")
    assert validation.confusion.total == pytest.approx(120, abs=5)
    assert validation.verdict == "no better than guessing"
    assert [(len(split.train_folds), split.test_folds) for split in splits] == [
        (12, (fold,)) for fold in range(16, 20)
    ]


def test_a_class_that_wanders_is_tested_on_later_rows(site):
    draw = np.random.default_rng(0)
    table = {name: draw.normal(size=400).cumsum().round(2).tolist() for name in ("a", "b")}
    table |= {
        "day": [date(2024, 1, 1) + timedelta(at) for at in range(400)],
        "y": [at // 45 % 2 for at in range(400)],
    }
    with site.holding(table) as db:
        result = db.tree("t", target="y", no_derive=True)
        stated = db.tree("t", target="y", no_derive=True, numeric="day", folds=2)
    assert result.validation.method.startswith("4 periods with day after")
    assert result.validation.verdict == "no better than guessing"
    assert stated.validation.method == "2-fold cross-validation"


@pytest.mark.parametrize("verb", ["tree", "rules"])
def test_one_busy_day_does_not_erase_an_exact_rule(site, verb):
    prices = [(750, 138, 2400, 300, 1200)[at % 5] + at for at in range(40)]
    days = [0] * 400 + [*range(1, 40)] * 5
    table = {"day": [date(2023, 1, 1) + timedelta(at) for at in days], "price": [prices[at] for at in days]}
    with site.holding(table | {"y": [price > 1000 for price in table["price"]]}) as db:
        result = getattr(db, verb)("t", target="y", folds=4, no_derive=True)
        assert_consistent(db, result)
    assert sorted(rule.outcome.weights for rule in result.model.rules) == [(0, 80), (515, 0)]
    assert (result.validation.verdict, result.validation.group_by) == ("predicts", "day")


@pytest.mark.parametrize("options", [{}, {"exclude": "copy_no"}])
def test_copies_that_differ_in_a_stamp_or_an_excluded_column_are_still_copies(duck, options):
    draw = random.Random(1)
    table = {name: [draw.randrange(6) for _ in range(100)] * 5 for name in "pqrstuy"}
    table |= (
        {"copy_no": sorted([*range(5)] * 100)} if options else {"stamp": [draw.random() for _ in range(500)]}
    )
    with duck.holding(table) as db:
        assert db.tree(target="y > 2", folds=2, **options).validation.group_by == "repeated rows"


def test_a_day_stays_whole_where_the_time_has_hours(duck):
    days = [at // 20 for at in range(600)] + [24] * 400
    moments = [datetime(2024, 1, 1 + day) + timedelta(minutes=at) for at, day in enumerate(days)]
    with duck.holding(
        {"at": moments, "x": days, "y": [random.Random(day).random() < 0.5 for day in days]}
    ) as db:
        assert db.tree(target="y", time="at", exclude="x").validation.group_by == "day of at"


def test_a_dimension_with_attributes_of_its_own_is_still_learned_from(duck):
    table = stores(1500)
    table |= {
        "currency": [f"c{code % 7}" for code in table["x"]],
        "tax": [code % 5 + 0.5 for code in table["x"]],
    }
    with duck.holding(table) as db:
        result = db.tree(target="y", include="x,currency,tax,n0", folds=2)
    assert (result.validation.group_by, result.validation.verdict) == (None, "predicts")


def test_values_that_are_seen_once_are_not_learned_by_heart(duck):
    draw = random.Random(0)
    table = noise(draw, 1500, 1)
    codes = [draw.randrange(6) if draw.random() < 0.3 else 6 + at for at in range(1500)]
    tends = [
        code % 2 == 1 if code < 6 else value > 0.5 for code, value in zip(codes, table["n0"], strict=True)
    ]
    table |= {"x": [f"z{code}" for code in codes], "y": [one == (draw.random() < 0.9) for one in tends]}
    with duck.holding(table) as db:
        result = db.tree(target="y", folds=3)
    assert result.validation.accuracy > 0.85
    assert len(result.show("sql")) < 500
