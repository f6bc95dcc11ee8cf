"""Every term pays: short lists, groups, round thresholds, and words that agree with the SQL."""

import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sqlmine
from sqlmine.data.cuts import roundest
from tests.support import assert_consistent, rule_texts

STORES = [f"s{number:02}" for number in range(40)]
RISKY = STORES[::2]


def stores():
    """Half of the stores are risky, and the first stores are the largest."""
    draw = np.random.default_rng(0)
    sizes = np.linspace(3, 1, len(STORES)) ** 2
    store = np.repeat(STORES, (30 * sizes).astype(int))
    y = draw.random(len(store)) < np.where(np.isin(store, RISKY), 0.6, 0.1)
    return {"store": store.tolist(), "x": draw.random(len(store)).round(3).tolist(), "y": y.tolist()}


def strings(text):
    return set(re.findall(r"'([^']*)'", text))


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        ("5060", "5178", "5100"),
        ("0.31", "0.72", "0.5"),
        ("-3", "2", "0"),
        ("19.99", "20", "19.99"),
        ("7", "8", "7"),
    ],
)
def test_the_roundest_number_of_a_gap(low, high, expected):
    assert roundest(Decimal(low), Decimal(high)) == Decimal(expected)


@given(st.integers(-3000, 3000), st.integers(1, 300))
def test_no_number_of_the_gap_ends_in_more_zeros(low, width):
    def zeros(number):
        return len(str(number)) - len(str(number).rstrip("0")) if number else 99

    threshold = int(roundest(Decimal(low), Decimal(low + width)))
    assert low <= threshold < low + width
    assert zeros(threshold) == max(map(zeros, range(low, low + width)))


def test_a_threshold_is_round(site):
    amounts = [*range(101, 930, 9), *range(1130, 2000, 9)]
    with site.holding({"amount": amounts * 2, "y": [amount > 1000 for amount in amounts * 2]}) as db:
        result = db.tree("t", target="y", numeric="amount", folds=3)
        assert_consistent(db, result)
    assert [text for text, *_ in rule_texts(result)] == ["amount <= 1000", "amount > 1000"]


def test_a_long_list_is_a_group_that_opens_in_full(duck):
    with duck.holding(stores()) as db:
        result = db.tree("t", target="y", folds=3)
        assert_consistent(db, result)
    report = result.show()
    assert "store in a group of 20 ('s00', 's02', 's04', …)" in report
    assert "any other store" in report
    assert "'s38'" not in report.partition("The tree")[2]
    assert "--full lists them all" in report
    assert strings(result.show(full=True)) >= set(STORES)
    assert all(store in result.show("html") for store in STORES)


def test_a_new_value_between_two_long_lists_gets_the_rate_of_its_node(site):
    table = stores()
    with site.holding(table) as db:
        result = db.tree("t", target="y", folds=3)
        scored = db.predict(result.name, "SELECT 'new' AS store, 0.5 AS x")
    assert scored["probability"].tolist() == pytest.approx([np.mean(table["y"])])


@pytest.mark.parametrize("verb", ["tree", "rules"])
def test_a_conditions_text_and_its_sql_name_the_same_values(verb):
    table = pd.DataFrame(stores())
    draw = np.random.default_rng(1)
    table["plan"] = draw.choice(["free", "basic", "plus", "team", "pro"], len(table))
    table["y"] |= table["plan"] == "free"
    with sqlmine.connect(table) as db:
        rules = getattr(db, verb)(target="y", folds=3).rules
    assert len(strings(" ".join(rules["condition_text"]))) > len(RISKY)
    for text, sql in zip(rules["condition_text"], rules["condition_sql"], strict=True):
        assert strings(text) == strings(sql)


def test_the_report_says_what_is_there():
    table = pd.DataFrame({"contract": ["month", "year", "two years"] * 40, "y": [True, False, False] * 40})
    with sqlmine.connect(table) as db:
        report = db.tree(target="y", folds=3).show()
    assert "contract in ('two years', 'year')" in report
    assert "<>" not in report


def test_the_sql_of_a_scale_names_only_the_words_that_it_held(duck):
    draw = np.random.default_rng(2)
    level = draw.integers(0, 4, 400)
    quality = np.array(["poor", "average", "good", "very good"])[level]
    with duck.holding(
        {"quality": quality.tolist(), "x": draw.random(400).tolist(), "y": (level < 2).tolist()}
    ) as db:
        result = db.tree("t", target="y", folds=3)
        assert_consistent(db, result)
        [[exported]] = db.engine.rows(f"SELECT {result.show('sql')} FROM (SELECT 'very poor' AS quality)")
    assert [text for text, *_ in rule_texts(result)] == [
        "quality is average or below",
        "quality is good or above",
    ]
    words = {word for sql in result.rules["condition_sql"] for word in strings(sql) if word.isalpha()}
    assert {"poor", "average"} <= words <= {"poor", "average", "good", "verygood"}
    assert exported is True


@pytest.mark.parametrize("verb", ["tree", "rules", "scorecard"])
def test_the_top_tenth_is_of_the_class_of_interest(duck, verb):
    draw = np.random.default_rng(3)
    x = draw.random(3000)
    table = {"x": x.round(3).tolist(), "y": np.where(draw.random(3000) < 0.4 * x, "left", "stayed").tolist()}
    with duck.holding(table) as db:
        result = getattr(db, verb)("t", target="y", positive="stayed", folds=3)
        assert db.model(result.name).show() == result.show()
    sentence = re.search(r'highest risk, (\d+)% are "(\w+)"', " ".join(result.show().split()))
    assert (int(sentence[1]) > 90, sentence[2]) == (True, "stayed")
    assert 1 < result.validation.top_tenth_lift < 1.3


def test_the_ids_and_names_of_a_parent_get_one_line():
    draw = np.random.default_rng(4)
    parent = draw.integers(0, 300, 1500)
    codes = draw.permutation(300)[parent]
    table = pd.DataFrame(
        {
            "driver_id": parent,
            "driver_name": [f"name {code}" for code in codes],
            "driver_url": [f"page/{code}" for code in codes],
            "x": draw.random(1500),
            "y": (draw.random(300) < 0.5)[parent],
        }
    )
    with sqlmine.connect(table) as db:
        report = db.tree(target="y", folds=3).show()
    assert report.count("was left out") == 1
    assert "driver_id was left out" in report


def test_two_leaves_are_enough_for_two_long_lists(duck):
    with duck.holding(stores()) as db:
        result = db.tree("t", target="y", folds=3, max_leaves=2)
    assert (result.model.leaves, list(result.model.tested_columns)) == (2, ["store"])


def test_no_leaf_is_for_new_values_that_cannot_reach_it():
    draw = np.random.default_rng(5)
    table = pd.DataFrame({"store": draw.choice(STORES, 2000), "x": draw.random(2000)})
    table["y"] = table["store"].map({store: 100 * (at % 4) for at, store in enumerate(STORES)}) + table["x"]
    with sqlmine.connect(table) as db:
        result = db.tree(target="y", folds=3, max_leaves=10)
    assert list(result.rules["support"]).count(0) == 1
    assert "any other store" in result.show("dot")


def test_a_weak_cut_is_round_and_not_sharpened_on_noise():
    draw = np.random.default_rng(6)
    table = pd.DataFrame({"history": draw.uniform(0, 1000, 30_000).round(2)})
    table["y"] = draw.random(30_000) < np.where(table["history"] > 245.62, 0.13, 0.10)
    with sqlmine.connect(table) as db:
        first, *_ = db.tree(target="y").rules["condition_text"]
    assert re.fullmatch(r"history <= \d+0", first)
