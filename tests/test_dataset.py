"""The boundary between rows and learners: sums, targets, criteria, and the engine that holds the rows."""

import random
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from sqlmine.api.options import RulesOptions, SelectOptions, TreeOptions
from sqlmine.api.pipeline import mine
from sqlmine.api.predicting import rules_method, tree_method
from sqlmine.api.selecting import selection_method
from sqlmine.data.building import build_dataset
from sqlmine.data.encodings import Encoding
from sqlmine.data.folds import FoldSplit
from sqlmine.data.sums import Rows, Target
from sqlmine.data.trials import Job
from sqlmine.objectives.amounts.criteria import SquaredError
from sqlmine.objectives.criteria import Criterion
from sqlmine.observer import unreported
from sqlmine.search.tree.algorithms import Algorithm
from sqlmine.search.tree.grower import TreeLearner, TreeLimits, grow_trees
from sqlmine.search.tree.splitters import SplitSettings, two_sets
from sqlmine.source.tables import open_source
from sqlmine.source.working_set import WorkingSet
from tests.naive_tree import cart_leaves
from tests.support import Statements, training
from tests.test_mixed_columns import salaries
from tests.test_trees import noisy_table
from tests.test_validation import order_lines


class Amount(Encoding):
    """A small whole number, as itself."""

    largest = 2**20

    def sql(self, dialect):
        return self.field.sql


class PlainSquaredError(SquaredError):
    """CART's own criterion: a split gains the squares that it removes."""

    fewest_rows = 1
    gain = Criterion.gain
    worth = Criterion.worth

    def cut_scores(self, sides, flanks, scale):
        below, above = sides[:, 1] / sides[:, 0]
        # (y - above)² - (y - below)², in thousandths
        return np.round(1000 * np.array([above**2 - below**2, 2 * (below - above), 0])).astype(np.int64)


CART = Algorithm(two_sets, two_sets, settings=SplitSettings(min_side_cap=0, cut_penalty=0))


def with_amount(db, **options):
    """A dataset of the table `t`, and a target for its column `amount`."""
    given = training(db, "amount > 0", **options).dataset
    encodings = replace(given.encodings, extra_codes=[Amount(given.snapshot.fields["amount"])])
    dataset = build_dataset(given.snapshot, encodings, given.folds, None)
    amount = dataset.extra_code(0)
    return dataset, Target(terms=((), (amount,), (amount, amount)))


def regression_tree(db, **limits):
    dataset, target = with_amount(db, folds=0)
    learner = TreeLearner(CART, target, PlainSquaredError(), TreeLimits(many_values=2, **limits))
    [root] = grow_trees(dataset, [Job(FoldSplit.ALL, tuple(range(len(dataset.features))))], learner)
    return root


def priced_table(seed):
    draw, table = random.Random(seed), noisy_table(seed)
    del table["y"]
    table["amount"] = [
        round(20 * size + 300 * (colour < "grey") * grade + draw.gauss(-1200, 150))
        for size, grade, colour, _ in zip(*table.values(), strict=True)
    ]
    return table


@pytest.mark.parametrize("seed", range(2))
def test_a_squared_error_criterion_grows_the_tree_of_a_naive_cart(site, seed):
    table = priced_table(seed)
    with site.holding(table) as db, db.engine.workspace():
        root = regression_tree(db, min_leaf=8, max_depth=4)
    expected = cart_leaves(table, min_leaf=8, depth=4)
    assert len(expected) > 10
    assert sorted((leaf.rows, round(leaf.prediction, 6)) for leaf in root.leaves()) == sorted(expected)


def test_a_criterion_moves_a_cut_between_bins_to_the_exact_value(duck):
    table = {"x": [at / 7 for at in range(6000)], "amount": [-3 if at < 2345 else 40 for at in range(6000)]}
    with duck.holding(table) as db, db.engine.workspace():
        root = regression_tree(db)
    assert [(leaf.rows, leaf.prediction) for leaf in root.leaves()] == [(2345, -3), (3655, 40)]


def test_words_are_placed_for_a_regression_tree_too(duck):
    table = salaries()
    table["amount"] = [30 if label == "rich" else -10 for label in table.pop("y")]
    with duck.holding(table) as db, db.engine.workspace():
        root = regression_tree(db)
    assert [leaf.prediction for leaf in root.leaves()] == [-10, 30]


@pytest.mark.spark_in_ci(in_place=True)
def test_sums_agree_with_counting_in_python(site):
    table = priced_table(2) | {"part": [at % 3 for at in range(300)], "w": [at % 4 for at in range(300)]}
    rows = [dict(zip(table, values, strict=True)) for values in zip(*table.values(), strict=True)]
    rows = [row for row in rows if row["part"] != 1]
    with site.holding(table) as db, db.engine.workspace():
        dataset, amounts = with_amount(db, fold_column="part", weight="w", weight_kind="count")
        colour, side = (dataset.names.index(name) for name in ("colour", "side"))
        keys, some = [dataset.code(colour), dataset.code(side)], Rows.in_folds([0, 2])
        classes, each = dataset.sums(keys, some), dataset.sums(keys[:1], some, amounts, each=keys[::-1])
        found = [
            dict(zip(map(tuple, one.keys.tolist()), one.values.tolist(), strict=True))
            for one in (classes, each)
        ]
        assert dataset.sums(keys, some, limit=3).exceeds_limit

    weights, moments = Counter(), Counter()
    for row in rows:
        first, second = (sorted(set(table[name])).index(row[name]) + 1 for name in ("colour", "side"))
        weights[first, second] += row["w"] * np.array([row["amount"] <= 0, row["amount"] > 0])
        for place, code in enumerate((second, first)):
            moments[first, place, code] += row["amount"] ** np.arange(3)
    assert found == [{cell: sums.tolist() for cell, sums in one.items()} for one in (weights, moments)]
    assert all(before < after for one in found for before, after in pairwise(one))


@pytest.mark.parametrize(
    ("table", "method"),
    [
        (noisy_table(0) | salaries(300), tree_method(TreeOptions(), None)),
        (noisy_table(1, 6000), tree_method(TreeOptions(folds=2, max_depth=4), None)),
        (order_lines(), tree_method(TreeOptions(algorithm="c45", folds=2, max_depth=3), None)),
        (order_lines(), rules_method(RulesOptions(weight="quantity", folds=2), None)),
        (noisy_table(2), selection_method(SelectOptions(method="fuzzy-distance", folds=2))),
    ],
    ids=["words", "three classes", "grouped", "rules", "selection"],
)
def test_an_sqlite_table_searched_in_an_embedded_duckdb_gives_the_same_result(sqlite, table, method):
    observer = Statements()
    sqlite.load("t", table)
    with sqlite.connect(observer=observer) as db, WorkingSet(db.engine, observer) as working_set:
        in_place = mine(
            open_source(db.engine, "t"),
            "y",
            method.overriding({"in_place": True}),
            WorkingSet(db.engine, observer),
            unreported,
        )
        assert any("sqlmine_keyed AS" in sql for sql in observer.seen)
        run = db.engine._stream
        db.engine._stream = lambda sql: run(sql) if "sqlmine_keyed AS" not in sql else pytest.fail(sql)
        elsewhere = mine(open_source(db.engine, "t"), "y", method, working_set, unreported)
    assert in_place.validation is not None
    assert replace(elsewhere, created_at="") == replace(in_place, created_at="")
