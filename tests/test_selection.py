import json
import math
import random
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import sqlmine
from sqlmine import SqlmineError
from tests.support import assert_consistent, kept, read_data, rule_texts
from tests.test_dependencies import g3
from tests.test_trees import noisy_table

pytestmark = pytest.mark.thorough


def scores(result):
    return {step.column: step.score for step in result.model.steps}


def test_worked_g3_values(duck):
    with duck.holding(read_data("uci/zoo.csv")) as db:
        result = db.select("t", target="class", method="g3", wrapper="none", tolerance=0.5)
    assert [round(scores(result)[name], 3) for name in ("legs", "feathers", "milk")] == [0.257, 0.396, 0.396]
    assert len(result.selected) == 9


def test_raw_values_flatter_a_near_key_and_bins_do_not(duck):
    table = read_data("uci/diabetes.csv")
    with duck.holding(table) as db:
        raw, binned = (
            scores(db.select("t", target="class", method="g3", wrapper="none", published=flag))
            for flag in (True, False)
        )
    assert raw == pytest.approx({name: g3(table, [name], "class") for name in raw})
    assert next(iter(raw.items())) == ("diabetes_pedigree_function", 0.125)
    assert round(raw["glucose"], 3) == 0.223
    assert next(iter(binned)) == "glucose"


@pytest.mark.parametrize("wrapper", ["tree", "bayes"])
def test_the_wrapper_takes_the_smallest_of_the_most_accurate(site, wrapper):
    with site.holding(noisy_table(0)) as db:
        result = db.select("t", target="y", method="g3", wrapper=wrapper, folds=3)
        assert db.model(result.name).model == result.model
    accuracies = [step.accuracy or 0 for step in result.model.steps]
    assert len(result.selected) == accuracies.index(max(accuracies)) + 1
    assert result.selected[0] == "size"
    assert result.validation.confusion.total == 300


def test_each_size_scores_as_a_c45_tree_on_those_columns_does(duck):
    with duck.holding(noisy_table(1) | {"part": [at % 4 for at in range(300)]}) as db:
        given = {"target": "y", "algorithm": "c45", "fold_column": "part"}
        steps = db.select("t", method="g3", **given).model.steps
        for size, step in enumerate(steps, 1):
            alone = db.tree("t", include=[one.column for one in steps[:size]], **given)
            assert step.accuracy == pytest.approx(alone.validation.accuracy)


def test_bayes_agrees_with_a_naive_one(duck):
    table = noisy_table(2) | {"part": [at % 3 for at in range(300)]}
    del table["size"]
    table["side"][::7] = [None] * 43
    rows = [dict(zip(table, values, strict=True)) for values in zip(*table.values(), strict=True)]

    def guess(row, names):
        training = [other for other in rows if other["part"] != row["part"]]
        sizes = Counter(other["y"] for other in training)

        def likelihood(label, name):
            alike = sum(other["y"] == label and other[name] == row[name] for other in training)
            return (alike + 1 / len({other[name] for other in training})) / (sizes[label] + 1)

        return max(
            sorted(sizes),
            key=lambda label: (sizes[label] + 1) * math.prod(likelihood(label, name) for name in names),
        )

    with duck.holding(table) as db:
        steps = db.select("t", target="y", method="g3", wrapper="bayes", fold_column="part").model.steps
    for size, step in enumerate(steps, 1):
        names = [one.column for one in steps[:size]]
        assert step.accuracy == pytest.approx(sum(guess(row, names) == row["y"] for row in rows) / 300)


@pytest.mark.parametrize("wrapper", [{"wrapper": "tree", "algorithm": "c45"}, {"wrapper": "bayes"}], ids=str)
@pytest.mark.slow
def test_noise_scores_about_chance_also_after_a_wrapper(duck, wrapper):
    """The default tree prunes most noise away by itself, so C4.5 is the harder test of the nesting."""
    draw = random.Random(0)
    table = {f"n{at}": [draw.randrange(3) for _ in range(100)] for at in range(200)}
    with duck.holding(table | {"y": [0, 1] * 50}) as db:
        result = db.select("t", target="y", method="g3", **wrapper)
    assert max(step.accuracy or 0 for step in result.model.steps) > 0.65
    assert result.validation.accuracy == pytest.approx(0.5, abs=0.13)


@pytest.mark.slow
def test_using_learns_from_the_selected_columns_and_selects_anew_in_each_fold(duck):
    """With C4.5, since on noise the default tree is one leaf, whose score nothing could flatter."""
    draw = random.Random(1)
    table = {f"n{at}": [draw.randrange(3) for _ in range(100)] for at in range(200)}
    with duck.holding(table | {"y": [0, 1] * 50}) as db:
        selection = db.select("t", target="y", method="g3", wrapper="none", tolerance=0.39)
        honest = db.tree("t", target="y", algorithm="c45", using=selection.name)
        flattered = db.tree("t", target="y", algorithm="c45", include=selection.selected)
        assert set(kept(honest)) == set(selection.selected)
        assert rule_texts(honest) == rule_texts(flattered)
        assert len(honest.model.rules) > 10
        assert honest.validation.accuracy < flattered.validation.accuracy - 0.05


def test_using_inherits_how_columns_were_read_and_checks_what_it_is_given(duck):
    with duck.holding(noisy_table(3)) as db:
        selection = db.select("t", target="y", method="g3", nominal="grade", exclude="side", folds=3)
        for verb in (db.tree, db.rules):
            result = verb("t", target="y", using=selection.name, folds=3)
            assert_consistent(db, result)
            assert result.columns.set_index("column_name")["role"]["grade"] == "nominal"
        for options, message in (
            ({"target": "side", "using": selection.name}, "was made for the target y"),
            ({"target": "y", "using": result.name}, "takes a selection"),
            ({"target": "y", "using": selection.name, "exclude": "size"}, "has size"),
        ):
            with pytest.raises(SqlmineError, match=message):
                db.tree("t", **options)


def test_rows_that_weigh_nothing_do_not_count_for_g3(site):
    table = {"x": list("aabbc") * 8, "y": list("ppqqp") * 8, "w": [1, 1, 1, 1, 0] * 8}
    with site.holding(table) as db:
        result = db.select("t", target="y", method="g3", weight="w", wrapper="none")
    assert (result.selected, scores(result)) == (["x"], {"x": 0})


def test_select_prints_the_documented_json(duck, cli):
    duck.load("t", noisy_table(4))
    found = json.loads(cli("select", duck.address, "--target", "y", "--method", "g3", "--json").stdout)
    assert (found["model"], found["selected"][0], found["steps"][0]["column"]) == ("t_y_1", "size", "size")
    assert (
        "goes with --method rough"
        in cli("select", duck.address, "--target", "y", "--method", "g3", "--minimal", status=2).stderr
    )


def test_uneven_classes_are_ranked_and_few_columns_are_kept(duck):
    draw = random.Random(0)
    table = {f"x{at}": [draw.choice("abc") for _ in range(2500)] for at in range(12)}
    rows = zip(table["x7"], table["x4"], table["x9"], strict=True)
    y = [draw.random() < 0.1 + 0.2 * (weak == "a") + 0.6 * (one == other == "b") for weak, one, other in rows]
    with duck.holding(table | {"y": y}) as db:
        result = db.select("t", target="y", method="g3", folds=3)
    assert len({step.score for step in result.model.steps}) == 1
    assert {step.column for step in result.model.steps[:3]} == {"x4", "x7", "x9"} >= {*result.selected}


@pytest.mark.parametrize("algorithm", ["c45", "mixc45", "auto"])
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.slow
def test_using_and_include_give_the_same_tree(duck, algorithm, seed):
    with duck.holding(noisy_table(seed)) as db:
        few = db.select("t", target="y", method="g3", wrapper="none")
        given = {"target": "y", "algorithm": algorithm, "folds": 0}
        using, including = db.tree("t", using=few.name, **given), db.tree("t", include=few.selected, **given)
    assert rule_texts(using) == rule_texts(including)


def test_using_outlives_the_vocabulary_file(duck, tmp_path):
    (path := tmp_path / "words.toml").write_text('[scales]\nheat = { low = ["mild"], high = ["spicy"] }')
    heat = ["very mild", "mild", "spicy", "very spicy"] * 20
    with duck.holding({"heat": heat, "y": ["spicy" in one for one in heat]}) as db:
        db.select("t", target="y", method="g3", vocabulary=path, name="few", folds=2)
        path.unlink()
        assert "heat is spicy or above" in db.tree("t", target="y", using="few", folds=2).show()


def test_a_wrapper_that_cannot_beat_the_commonest_class_keeps_the_filters_choice():
    draw = np.random.default_rng(3)
    table = pd.DataFrame({name: draw.choice(list("pqrs"), 2000) for name in "abcd"})
    table["y"] = draw.random(2000) < 0.01 + 0.15 * (table["a"] == "p") + 0.15 * (table["c"] == "q")
    assert sorted(sqlmine.connect(table).select(target="y", method="g3").selected) == ["a", "c"]


@pytest.mark.parametrize("options", [{"exclude": "a,w"}, {"weight": "w"}])
def test_using_tests_the_columns_that_the_selection_could_choose(options):
    draw = np.random.default_rng(5)
    table, is_heavy = pd.DataFrame(draw.random((600, 3)), columns=list("abc")), draw.random(600) < 0.3
    table = table.assign(y=np.where(is_heavy, table["b"], table["a"]) > 0.5, w=np.where(is_heavy, 20.5, 0.2))
    db = sqlmine.connect(table)
    tree = db.tree(target="y", using=db.select(target="y", method="g3", **options).name, exclude="c", folds=3)
    assert tree.validation.accuracy == pytest.approx(tree.evaluate(table).accuracy, abs=0.05)
