import random

import pytest

from sqlmine.search.tree import grower
from sqlmine.search.tree.pruning import estimated_errors
from sqlmine.wording.models import ModelWording
from tests.naive_tree import c45_leaves
from tests.support import assert_consistent, kept, read_data, rows_right, rule_texts


def noisy_table(seed, rows=300):
    draw = random.Random(seed)
    table = {
        "size": [round(draw.gauss(50, 20), 1) for _ in range(rows)],
        "grade": [draw.randrange(8) for _ in range(rows)],
        "colour": [draw.choice(["red", "green", "blue", "grey"]) for _ in range(rows)],
        "side": [draw.choice("lr") for _ in range(rows)],
    }
    table["y"] = [
        draw.choice("abc") if draw.random() < 0.2 else "abc"[(size > 55) + (colour < "grey" and grade > 2)]
        for size, grade, colour, _ in zip(*table.values(), strict=True)
    ]
    return table


@pytest.mark.parametrize(
    ("name", "root", "leaves", "right"),
    [
        ("lenses", "tear_production_rate", 4, 22),
        ("wine", "flavanoids <= 1.57", 5, 176),
        ("diabetes", "glucose <= 127", 20, 646),
        ("wdbc", "area_worst <= 880.8", 13, 564),
    ],
)
def test_c45_gives_the_trees_of_j48(duck, name, root, leaves, right):
    with duck.holding(read_data(f"uci/{name}.csv")) as db:
        result = db.tree(target="class", algorithm="c45", folds=0)
    assert (
        ModelWording(result.model)
        .conditions([result.model.structure.root.children[0].condition])
        .startswith(root)
    )
    assert (len(result.model.rules), rows_right(result)) == (leaves, right)


def test_on_glass_j48_differs_only_by_not_cutting_between_close_values(duck):
    table = read_data("uci/glass.csv")
    table["y"] = table.pop("class")
    with duck.holding(table) as db:
        result = db.tree(target="y", algorithm="c45", folds=0)
    assert rule_texts(result)[-1][0].startswith("ba > 0.27")
    assert [rule.outcome.rows for rule in result.model.rules] == c45_leaves(table)
    like_j48 = c45_leaves(table, gap=1e-5)
    assert (len(like_j48), sum(map(max, like_j48))) == (30, 206)


def test_c45_gives_the_thesis_tree_for_the_survey(duck):
    with duck.holding(read_data("examples/survey.csv")) as db:
        result = db.tree(target="MáyTính", algorithm="c45", folds=0)
    assert kept(result) == ["NơiSống", "NgànhHọc", "KinhTếGĐ", "Lương"]
    assert rule_texts(result) == [
        ("NgànhHọc = 'CNTT'", "Có", 4),
        ("NgànhHọc = 'Luật' (or a new value) and Lương <= 550", "Không", 3),
        ("NgànhHọc = 'Luật' (or a new value) and Lương > 550", "Có", 2),
        ("NgànhHọc = 'LịchSử' and NơiSống = 'NôngThôn'", "Không", 2),
        ("NgànhHọc = 'LịchSử' and NơiSống <> 'NôngThôn'", "Có", 3),
    ]


@pytest.mark.parametrize("seed", range(8))
def test_c45_agrees_with_a_naive_one(duck, seed):
    table = noisy_table(seed)
    with duck.holding(table) as db:
        result = db.tree(target="y", algorithm="c45", folds=0)
    assert [rule.outcome.rows for rule in result.model.rules] == c45_leaves(table)


def test_estimated_errors_at_their_edges():
    assert estimated_errors(6, 0) == pytest.approx(6 * 0.206, abs=0.01)
    assert estimated_errors(6, 0.5) == pytest.approx((estimated_errors(6, 0) + estimated_errors(6, 1)) / 2)
    assert estimated_errors(2, 1.5) == 2


def test_mixc45_splits_a_column_of_many_values_in_two(duck):
    shop = [f"s{at % 12}" for at in range(240)]
    with duck.holding({"shop": shop, "y": [name == "s7" for name in shop], "z": [0, 1, 1, 0, 1] * 48}) as db:
        assert rule_texts(db.tree(target="y", algorithm="mixc45", folds=0)) == [
            ("shop = 's7'", "true", 20),
            ("shop <> 's7'", "false", 220),
        ]
        assert len(db.tree(target="y", algorithm="mixc45", many_values=13, folds=0).model.rules) == 12


def test_cross_validation_equals_separate_trees(site):
    table = noisy_table(1) | {"part": [at % 3 for at in range(300)]}
    with site.holding(table) as db:
        pooled = db.tree("t", target="y", fold_column="part", algorithm="c45").validation
        right = leaves = 0
        for part in range(3):
            # Thresholds may differ, since cross-validation draws them from all the values.
            one = db.tree(
                f"SELECT * FROM t WHERE part <> {part}", target="y", exclude="part", folds=0, algorithm="c45"
            )
            right += one.evaluate(f"SELECT * FROM t WHERE part = {part}").accuracy * 100
            leaves += len(one.model.rules)
    assert pooled.mean_leaves == pytest.approx(leaves / 3)
    assert pooled.accuracy == pytest.approx(right / 300, abs=0.02)
    assert pooled.confusion.total == 300


def test_small_batches_give_the_same_tree(duck, monkeypatch):
    with duck.holding(noisy_table(2)) as db:
        whole = db.tree(target="y", algorithm="c45", folds=3)
        monkeypatch.setattr(grower, "BATCH_SUMS", 1)
        monkeypatch.setattr(grower, "KEPT_SUMS", 0)
        batched = db.tree(target="y", algorithm="c45", folds=3)
    assert (batched.model.rules, batched.validation) == (whole.model.rules, whole.validation)


@pytest.mark.parametrize("algorithm", ["auto", "c45"])
def test_size_limits(duck, algorithm):
    with duck.holding(noisy_table(3, 600)) as db:

        def grown(**limit):
            return db.tree(target="y", folds=0, algorithm=algorithm, **limit)

        sizes = [grown(max_leaves=most) for most in (1, 2, 4, 8)]
        assert all(len(one.model.rules) <= most for one, most in zip(sizes, (1, 2, 4, 8), strict=True))
        assert [rows_right(one) for one in sizes] == sorted(map(rows_right, sizes))
        assert rows_right(sizes[-1]) > rows_right(sizes[1]) > rows_right(sizes[0])
        assert grown(max_depth=2).nodes["depth"].max() == 2
        assert_consistent(db, sizes[-1])


def test_min_leaf_holds_also_for_sharpened_cuts(duck):
    amounts = [at / 7 for at in range(20_000)]
    with duck.holding({"amount": amounts, "y": [at < 990 for at in range(20_000)]}) as db:
        assert min(support for *_, support in rule_texts(db.tree(target="y", folds=0, min_leaf=1000))) == 1000


def test_class_weights_change_predictions_and_not_counts(site):
    table = {"x": ["a"] * 100 + ["b"] * 100, "y": ["<=5"] * 70 + [">5"] * 30 + ["<=5"] * 98 + [">5"] * 2}
    with site.holding(table) as db:
        for weights in ("balanced", ">5=4, <=5=1", {">5": 4}):
            result = db.tree("t", target="y", class_weight=weights, folds=0)
            assert rule_texts(result) == [("x = 'b'", "<=5", 100), ("x <> 'b'", ">5", 100)]
            assert [rule.outcome.confidence for rule in result.model.rules] == [0.98, 0.3]
        assert_consistent(db, result)


def test_a_count_of_two_is_the_row_twice(site):
    """The default tree would see that the repeated rows are copies, and count each once."""
    table = noisy_table(4)
    weights = [at % 3 + 1 for at in range(300)]
    repeated = {
        name: [v for v, w in zip(values, weights, strict=True) for _ in range(w)]
        for name, values in table.items()
    }
    site.load("repeated", repeated)
    with site.holding(table | {"w": weights}) as db:
        weighted, plain = (
            db.tree("t", target="y", weight="w", weight_kind="count", folds=0, algorithm="c45"),
            db.tree("repeated", target="y", folds=0, algorithm="c45"),
        )
        assert len(weighted.predict("repeated")) == 600
    assert [(rule.conditions, rule.outcome.weights) for rule in weighted.model.rules] == [
        (rule.conditions, rule.outcome.weights) for rule in plain.model.rules
    ]
    assert sum(rule.outcome.support for rule in weighted.model.rules) == 300


def test_fractional_weights_are_relative(duck):
    with duck.holding(noisy_table(5) | {"w": [0.001] * 300}) as db:
        assert rule_texts(db.tree(target="y", weight="w", folds=0)) == rule_texts(
            db.tree(target="y", folds=0)
        )


def test_an_expression_target_hides_what_it_reads(site):
    with site.holding(noisy_table(6)) as db:
        result = db.tree("t", target="size > 55 AND grade >= 0", folds=0)
        assert (kept(result), result.model.objective.names) == (["colour", "side", "y"], ("false", "true"))
        assert result.evaluate("t").accuracy == pytest.approx(rows_right(result) / 300)


def test_importance_adds_up_to_one_and_ranks_the_signal_first(duck):
    with duck.holding(noisy_table(7, 2000)) as db:
        importance = db.tree(target="y", folds=0).columns.set_index("column_name")["importance"]
    assert importance.sum() == pytest.approx(1)
    assert importance.idxmax() == "size"
    assert importance["side"] == 0


def test_a_split_too_wide_for_the_leaves_gives_way_to_one_value(duck):
    x = list("abcdef") * 30
    with duck.holding({"x": x, "y": [one == "c" for one in x]}) as db:
        result = db.tree("t", target="y", algorithm="c45", max_leaves=3, folds=0)
        assert (result.model.leaves, result.evaluate("t").accuracy) == (2, 1)
