import random

import pytest

from sqlmine import SqlmineError
from tests.support import roles, rule_texts, training


def fold_sizes(db, **options):
    """Rows by fold and class."""
    with db.engine.workspace():
        dataset = training(db, "y", **options).dataset
        return dataset.engine.rows(f"SELECT fold, class, COUNT(*) FROM {dataset.table} GROUP BY fold, class")


def order_lines(seed=0, orders=300):
    """The class is a coin flip per order, and freight tells the orders apart."""
    draw = random.Random(seed)
    heads = [(order, round(draw.uniform(1, 500), 2), draw.random() < 0.5) for order in range(orders)]
    lines = [(*head, draw.randrange(9)) for head in heads for _ in range(6)]
    return dict(
        zip(["order_id", "freight", "y", "quantity"], map(list, zip(*lines, strict=True)), strict=True)
    )


@pytest.mark.spark_in_ci(in_place=True)
def test_folds_are_stratified_for_rows_sorted_by_class(site):
    table = {"id": list(range(100)), "x": [0, 1] * 50, "y": ["a"] * 70 + ["b"] * 30}
    with site.holding(table) as db:
        assert sorted(fold_sizes(db)) == [
            (fold, label, (7, 3)[label]) for fold in range(10) for label in (0, 1)
        ]
        assert roles(db.profile("t", "y"))["id"] == "key"


def test_a_large_table_of_few_different_rows_is_held_out_evenly(duck):
    duck.run("CREATE TABLE t AS SELECT r % 3 AS x, r % 3 = 0 OR r % 10 = 0 AS y FROM range(240000) AS q(r)")
    with duck.connect() as db:
        validation = db.tree("t", target="y").validation
    assert validation.method == "a held-out fifth of the rows"
    assert validation.confusion.total == pytest.approx(48_000, abs=5)
    # Equal rows are dealt out by chance, so this is three standard errors.
    assert validation.accuracy == pytest.approx(14 / 15, abs=0.003)


def test_order_lines_are_grouped_by_order_unasked(site):
    with site.holding(order_lines()) as db:
        result = db.tree("t", target="y", folds=5)
    assert result.validation.group_by == "order_id"
    assert result.validation.accuracy == pytest.approx(0.5, abs=0.08)
    assert "same order_id" in result.show()


def test_an_identifier_without_clustering_groups_nothing(duck):
    table = order_lines()
    random.Random(1).shuffle(table["y"])
    with duck.holding(table) as db:
        assert db.tree(target="y").validation.group_by is None


def test_a_stated_group_stays_whole_and_rows_without_one_are_spread(site):
    table = {
        "g": [f"g{at // 10}" for at in range(100)] + [None] * 40,
        "x": list(range(140)),
        "y": [0] * 100 + [1] * 40,
    }
    with site.holding(table) as db:
        sizes = fold_sizes(db, group_by="g", numeric="x", folds=5)
    assert all(rows % 10 == 0 for _, label, rows in sizes if label == 0)
    assert sum(label for _, label, _ in sizes) == 5


def test_noise_scores_about_chance(duck):
    draw = random.Random(0)
    table = {f"n{at}": [draw.random() for _ in range(100)] for at in range(200)}
    with duck.holding(table | {"y": [0, 1] * 50}) as db:
        assert db.tree(target="y").validation.accuracy == pytest.approx(0.5, abs=0.13)


def test_the_seed_draws_other_folds_and_leaves_the_model(duck):
    with duck.holding(order_lines()) as db:
        first, second = (
            db.tree(target="y", exclude="order_id", algorithm="c45", seed=seed) for seed in (0, 1)
        )
    assert first.validation.confusion != second.validation.confusion
    assert rule_texts(first) == rule_texts(second)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "leaves nothing to test on"),
        ({"folds": 20}, "12 rows are too few"),
        ({"fold_column": "gap"}, "no NULLs"),
        ({"weight": "gap"}, "must be present"),
        ({"class_weight": "c=2"}, "no class 'c'"),
        ({"class_weight": "a=0"}, "above zero"),
        ({"class_weight": "heavy"}, "LABEL=WEIGHT"),
        ({"max_dept": 2}, "Did you mean 'max_depth'"),
    ],
)
def test_impossible_options_are_refused(duck, options, message):
    table = {"x": [1, 2] * 6, "gap": [1, 2, None] * 4, "y": ["a", "b"] * 6}
    with duck.holding(table) as db, pytest.raises(SqlmineError, match=message):
        db.tree(target="y", **options)


def test_a_column_with_gaps_is_not_preferred_as_the_group(duck):
    table = order_lines()
    table["fax"] = [f"(555) 010-{order:04}" if order % 2 else None for order in table["order_id"]]
    with duck.holding(dict(reversed(table.items()))) as db:
        assert db.tree(target="y", folds=2).validation.group_by == "order_id"
