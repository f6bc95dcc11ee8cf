"""Held-out rows choose the size of the default tree and of a rule set."""

import itertools
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import sqlmine
from sqlmine.base.limits import MOST_TERMS
from sqlmine.objectives.classes.criteria import GainRatio
from sqlmine.search.shrinkage import STRENGTHS, shrunk
from sqlmine.search.sizing import Ladder, SizeLimit, choices
from sqlmine.search.tree.subtrees import Subtrees
from tests.support import rule_texts

RATES = GainRatio(np.ones_like)
GUESSING = "no better than guessing"
STILL_IMPROVING = "still improving"


def noise(draw, rows):
    return pd.DataFrame(
        {
            "a": draw.normal(size=rows).round(2),
            "b": draw.integers(0, 50, rows),
            "c": draw.choice(list("pqrst"), rows),
        }
    )


def learned(table, verb="tree", **options):
    with sqlmine.connect(table) as db:
        return getattr(db, verb)(target="y", **options)


@pytest.mark.parametrize("verb", ["tree", "rules"])
@pytest.mark.parametrize(("share", "inside", "outside"), [(0.5, 0.13, 0.10), (0.01, 0.70, 0.15)])
def test_a_weak_or_small_effect_is_found_and_called_real(verb, share, inside, outside):
    draw = np.random.default_rng(1)
    table = noise(draw, 20_000).assign(plan=draw.choice(["x", "z"], 20_000, p=[share, 1 - share]))
    result = learned(
        table.assign(y=draw.random(20_000) < np.where(table["plan"] == "x", inside, outside)), verb
    )
    assert result.model.rules[0].conditions[0].column == "plan"
    assert result.model.leaves <= 3
    assert result.validation.verdict != GUESSING


def test_a_weak_amount_gets_a_small_tree():
    draw = np.random.default_rng(2)
    table = noise(draw, 5000)
    result = learned(table.assign(y=(table["a"] + 2 * draw.standard_t(4, 5000)).round(2)))
    assert list(result.model.tested_columns) == ["a"]
    assert 2 < result.model.structure.terms <= 8


@pytest.mark.parametrize("verb", ["tree", "rules"])
def test_without_folds_the_model_is_the_same(verb):
    draw = np.random.default_rng(3)
    table = noise(draw, 1000)
    table["y"] = table["a"] + table["b"] / 25 + draw.normal(size=1000) > 1
    tested, untested = learned(table, verb), learned(table, verb, folds=0)
    assert untested.validation is None
    assert rule_texts(untested) == rule_texts(tested)
    assert tested.model.leaves > 2


def test_the_order_of_the_rows_changes_nothing():
    draw = np.random.default_rng(4)
    table = noise(draw, 1000)
    table["y"] = (table["a"] * (table["c"] < "r") + draw.normal(size=1000)).round(2)
    assert (
        learned(table).model.rules
        == learned(table.sample(frac=1, random_state=0).reset_index(drop=True)).model.rules
    )


def test_the_limit_is_told_and_max_leaves_lifts_it():
    draw = np.random.default_rng(5)
    table = pd.DataFrame({name: draw.integers(0, 2, 4000) for name in "abcdefg"})
    cell = sum(table[name] * 2**place for place, name in enumerate(table))
    table["y"] = 10.0 * table.sum(axis=1) + draw.normal(0, 10, 128).round(1)[cell]
    # The same rows recur, and are no copies of one another.
    table["fold"] = np.arange(4000) % 3
    limited, lifted = learned(table, fold_column="fold"), learned(table, fold_column="fold", max_leaves=200)
    assert limited.model.structure.terms <= MOST_TERMS < lifted.model.leaves
    assert lifted.validation.r2 > limited.validation.r2
    [note] = [note for note in limited.model.notes if STILL_IMPROVING in note]
    assert "--max-leaves" in note
    assert STILL_IMPROVING not in lifted.show()


@pytest.mark.parametrize("verb", ["tree", "rules", "scorecard"])
def test_a_model_that_tests_nothing_is_guessing(verb):
    for seed in range(3):
        draw = np.random.default_rng(seed)
        result = learned(noise(draw, 300).assign(y=draw.random(300) < 0.3), verb, folds=4)
        assert not result.model.tested_columns
        assert (result.validation.verdict, result.validation.auc.value) == (GUESSING, 0.5)


def ladder(losses):
    by_strength = np.array(losses, float)[:, None].repeat(len(STRENGTHS), axis=1)
    return Ladder(np.arange(1, len(losses) + 1), np.zeros(len(losses)), by_strength, 100.0, 1.0)


def test_a_ladders_own_test_rows_have_no_say_in_its_size():
    flat, falling = ladder([70, 70, 70]), ladder([70, 50, 10])
    sizes = [choice.size for choice in choices([falling, flat], RATES, SizeLimit(64))]
    assert sizes == [1, 3]


@pytest.mark.parametrize(
    ("losses", "limit", "size"),
    [
        ([100, 90, 80.05, 80, 85], SizeLimit(64), 3),
        ([100, 90, 80.05, 80, 85], SizeLimit(64, counts_terms=False), 4),
        ([100, 90, 80.5, 80, 85], SizeLimit(64), 4),  # one term wins back most of what may be given up
        ([100, 98, 95, 96], SizeLimit(64), 1),  # too little evidence
    ],
)
def test_the_smallest_size_with_nearly_all_the_skill_wins(losses, limit, size):
    assert {choice.size for choice in choices([ladder(losses), ladder(losses)], RATES, limit)} == {size}


def test_min_leaf_holds_where_a_cut_is_rounded():
    draw = np.random.default_rng(0)
    table = pd.DataFrame(draw.normal(size=(6000, 3)), columns=list("abc"))
    table["y"] = table.sum(axis=1) + draw.normal(size=6000) > 0
    assert learned(table, min_leaf=300, max_leaves=30, folds=3).rules["support"].min() >= 300


def test_a_rare_class_is_cross_validated_also_in_a_large_table():
    draw = np.random.default_rng(6)
    table = noise(draw, 21_000)
    result = learned(table.assign(y=draw.random(21_000) < np.where(table["c"] == "p", 0.012, 0.003)))
    assert result.validation.method == "5-fold cross-validation"
    assert (list(result.model.tested_columns), result.validation.verdict) == (["c"], "only ranks risk")


class Split(SimpleNamespace):
    __hash__ = object.__hash__
    __eq__ = object.__eq__

    def nodes(self):
        yield self
        for child in self.children:
            yield from child.nodes()


def random_tree(draw, depth):
    branches = draw.choice([0, 2, 2, 3]) if depth else 0
    children = [random_tree(draw, depth - 1) for _ in range(branches)]
    return Split(children=children, worth=int(draw.integers(-2, 20)), cost=int(draw.integers(1, 4)))


def every_subtree(node):
    """The cost and worth of each."""
    yield 0, 0
    if node.children:
        for below in itertools.product(*(set(every_subtree(child)) for child in node.children)):
            costs, worths = zip(*below, strict=True)
            yield node.cost + sum(costs), node.worth + sum(worths)


@pytest.mark.parametrize("seed", range(20))
def test_subtrees_agree_with_trying_them_all(seed):
    root = random_tree(np.random.default_rng(seed), 3)
    expected = []
    for cost, worth in sorted(set(every_subtree(root)), key=lambda pair: (pair[0], -pair[1])):
        if cost < 12 and (not expected or worth > expected[-1][1]):
            expected.append((cost + 1, worth))
    subtrees = Subtrees(root, 12, lambda node: node.worth, lambda node: node.cost)
    assert list(zip(subtrees.sizes, subtrees.worths, strict=True)) == expected
    for is_leaf, (size, worth) in zip(subtrees.is_leaf, expected, strict=True):
        leaves = set(itertools.compress(subtrees.nodes, is_leaf))
        splits = [node for node in root.nodes() if node not in leaves and leaves.intersection(node.nodes())]
        assert (1 + sum(node.cost for node in splits), sum(node.worth for node in splits)) == (size, worth)


@pytest.mark.parametrize("seed", range(5))
def test_shrunk_rates_keep_the_total_and_near_the_prior_as_the_strength_grows(seed):
    rows = np.random.default_rng(seed).integers(5, 200, (4, 3)).astype(float)
    prior = rows.sum(axis=0) / rows.sum()
    rates = shrunk(RATES, prior[None], rows, rows.sum(axis=1), np.array([0, 10, 1e12]))
    assert rates[:, 0] == pytest.approx(rows / rows.sum(axis=1, keepdims=True))
    assert rows.sum(axis=1) @ rates[:, 1] == pytest.approx(rows.sum(axis=0))
    assert rates[:, 2] == pytest.approx(np.tile(prior, (4, 1)))
