import random

import numpy as np
import pytest

from sqlmine.search.rules.growth import insertion_gains
from tests.naive_tree import entropy
from tests.support import assert_consistent, read_data, rows_right, rule_texts
from tests.test_mixed_columns import salaries
from tests.test_properties import random_table
from tests.test_trees import noisy_table


def test_overlapping_causes_become_one_rule_each(site):
    draw = random.Random(0)
    table = {name: [draw.random() < 0.4 for _ in range(400)] for name in "abcd"}
    with site.holding(
        table | {"y": [(a and b) or (c and d) for a, b, c, d in zip(*table.values(), strict=True)]}
    ) as db:
        result = db.rules("t", target="y", folds=2)
        assert_consistent(db, result)
    assert [sorted(condition.column for condition in rule.conditions) for rule in result.model.rules] in (
        [["a", "b"], ["c", "d"], []],
        [["c", "d"], ["a", "b"], []],
    )
    assert (rows_right(result), result.validation.accuracy) == (400, 1)


TABLES = {
    "odd": random_table(5, 6000),
    "odd with grouped dates": random_table(4, 6000),
    "noisy": noisy_table(0, 800),
    "mixed": salaries(9000, noise=0.1),
}


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.slow
def test_training_the_stored_sql_and_predict_agree(duck, name):
    with duck.holding(TABLES[name]) as db:
        result, tree = db.rules("t", target="y", folds=0), db.tree("t", target="y", folds=0)
        assert_consistent(db, result)
        assert len(db.rules("t", target="y", folds=0, max_leaves=2).model.rules) <= 2
    assert 1 < len(result.model.rules) <= len(tree.model.rules)


@pytest.mark.parametrize(
    "name",
    [
        "odd",
        "noisy",
        "mixed",
        pytest.param(
            "odd with grouped dates",
            marks=pytest.mark.xfail(reason="one test of a group discounts a rule's whole gain", strict=True),
        ),
    ],
)
@pytest.mark.slow
def test_rules_are_as_often_right_as_a_tree_of_twice_their_size(duck, name):
    """A larger tree also keeps leaves that only rank."""
    with duck.holding(TABLES[name]) as db:
        result = db.rules("t", target="y", folds=0)
        capped = db.tree("t", target="y", folds=0, max_leaves=2 * len(result.model.rules))
    assert rows_right(result) >= 0.97 * rows_right(capped)


def test_rare_segments_stay_and_noise_does_not(duck):
    draw = random.Random(0)
    table = {"x": [draw.random() for _ in range(1000)], "plan": ["trial"] * 50 + ["paid"] * 950}
    with duck.holding(
        table | {"y": [1] * 10 + [0] * 990, "z": [draw.random() < 0.5 for _ in range(1000)]}
    ) as db:
        assert rule_texts(db.rules("t", target="y", folds=0)) == [
            ("plan = 'trial'", "0", 50),
            ("any other row", "0", 950),
        ]
        assert len(db.rules("t", target="z", folds=0).model.rules) == 1


@pytest.mark.parametrize("seed", range(5))
def test_the_gain_of_a_rule_at_each_place_agrees_with_recounting_the_list(seed):
    draw = np.random.default_rng(seed)
    rules, candidates = list(draw.random((3, 30)) < 0.3), draw.random((5, 30)) < 0.4
    rows = draw.integers(0, 9, (30, 3)).astype(float)

    def decided(rules, among=True):
        deciding = np.argmax([*rules, np.ones(30, bool)], axis=0)
        return np.array([rows[(deciding == place) & among].sum(axis=0) for place in range(len(rules) + 1)])

    def bits(rules):
        return sum(sum(counts) * entropy(counts) for counts in decided(rules))

    overlaps = np.array([decided(rules, candidate) for candidate in candidates])
    expected = [
        [bits(rules) - bits([*rules[:place], candidate, *rules[place:]]) for place in range(4)]
        for candidate in candidates
    ]
    assert insertion_gains(decided(rules), overlaps) == pytest.approx(np.array(expected))


def test_tic_tac_toe_is_learned_as_its_lines(duck):
    with duck.holding(read_data("uci/tic_tac_toe.csv")) as db:
        result = db.rules(target="class")
    assert result.validation.accuracy > 0.97
    assert len(result.model.rules) <= 14


def test_a_million_amounts_give_the_exact_threshold(duck):
    duck.run(
        "CREATE TABLE t AS SELECT r * 7919 % 1000000 / 100 AS amount, amount > 1234.56 AS y"
        " FROM range(1000000) AS q(r)"
    )
    with duck.connect() as db:
        assert rule_texts(db.tree("t", target="y", folds=0)) == [
            ("amount <= 1234.56", "false", 123_457),
            ("amount > 1234.56", "true", 876_543),
        ]
