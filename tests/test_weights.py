import random
from collections import Counter
from itertools import product

import pandas as pd
import pytest

import sqlmine
from sqlmine import SqlmineError
from tests.support import assert_consistent, rule_texts, training
from tests.test_trees import noisy_table


def passengers():
    """One row for each combination, with its count."""
    draw = random.Random(0)
    cells = list(product("abcd", ["f", "m"], ["child", "adult"], ["no", "yes"]))
    counts = [
        draw.randrange(40, 120) if (sex == "f") == (y == "yes") else draw.randrange(25)
        for _, sex, _, y in cells
    ]
    return dict(zip(["deck", "sex", "age", "y"], map(list, zip(*cells, strict=True)), strict=True)) | {
        "n": counts
    }


def test_a_table_of_counts_is_tested_as_its_rows_would_be(site):
    table = passengers()
    right = sum(n for _, sex, _, y, n in zip(*table.values(), strict=True) if (sex == "f") == (y == "yes"))
    with site.holding(table) as db:
        result = db.tree("t", target="y", weight="n", folds=3)
        evaluation = db.evaluate(result.name, "t")
        unweighted = result.evaluate("SELECT deck, sex, age, y FROM t")
    counted = pd.DataFrame(table)
    rows = counted.loc[counted.index.repeat(counted.pop("n"))].sample(frac=1, random_state=0)
    with sqlmine.connect(rows.reset_index(drop=True)) as db:
        of_rows = db.tree(target="y", folds=3)
    assert f"n is read as a count of rows, {sum(table['n']):,} in all" in result.show()
    assert [conditions for conditions, *_ in rule_texts(result)] == [
        conditions for conditions, *_ in rule_texts(of_rows)
    ]
    assert sum(support for *_, support in rule_texts(result)) == 32
    assert (result.validation.confusion.total, result.validation.verdict) == (sum(table["n"]), "predicts")
    assert result.validation.accuracy == pytest.approx(right / sum(table["n"]), abs=0.01)
    assert (evaluation.accuracy, evaluation.rows) == (pytest.approx(right / sum(table["n"])), 32)
    assert not any(one.support_changed or one.level_changed for one in evaluation.drift)
    assert (unweighted.accuracy, unweighted.notes) == (0.5, ("query has no n, so each row counts once.",))


@pytest.mark.spark_in_ci(in_place=True)
def test_folds_split_each_count_whole_and_by_chance(site):
    table = passengers()
    with site.holding(table) as db, db.engine.workspace():
        dataset = training(db, "y", weight="n", folds=4).dataset
        found = dataset.engine.rows(
            f"SELECT f0, f1, f2, class, fold, SUM(weight) FROM {dataset.table}"
            " GROUP BY f0, f1, f2, class, fold"
        )
    totals = Counter()
    for *cell, _, weight in found:
        totals[tuple(cell)] += weight
    assert sorted(totals.values()) == sorted(table["n"])
    assert any(abs(weight - totals[tuple(cell)] / 4) > 3 for *cell, _, weight in found)


def test_survey_weights_add_no_evidence(duck):
    draw = random.Random(0)
    weights = [draw.choice([500, 3000]) for _ in range(300)]
    with duck.holding(noisy_table(0) | {"w": weights}) as db:
        plain, sampled = (db.tree(target="y", **options) for options in ({"exclude": "w"}, {"weight": "w"}))
        counted, by_size = (
            db.tree(source, target="y", weight="w", weight_kind="count")
            for source in ("SELECT * EXCLUDE (size) FROM t", "t")
        )
        assert sampled.evaluate("t").confusion.total == pytest.approx(300)
    effective = sum(weights) ** 2 / sum(weight**2 for weight in weights)
    assert (
        f"worth {effective:.0f} unweighted ones. If it counts rows, add --weight-kind count."
        in sampled.model.notes[0]
    )
    widths = [
        one.validation.accuracy_interval.high - one.validation.accuracy_interval.low
        for one in (plain, sampled, counted)
    ]
    assert widths[1] > widths[0] > 10 * widths[2]
    # Thousands of rows with the very same size and class are still one case.
    assert by_size.validation.group_by == "size"


@pytest.mark.parametrize("verb", ["tree", "rules"])
def test_counts_of_one_change_no_model(duck, verb):
    with duck.holding(noisy_table(1) | {"w": [1] * 300}) as db:
        counted = getattr(db, verb)("t", target="y", weight="w", weight_kind="count", folds=2)
        assert rule_texts(counted) == rule_texts(getattr(db, verb)("t", target="y", folds=0))
        assert_consistent(db, counted)


def test_weights_that_cannot_be_meant_are_refused(duck):
    with duck.holding(noisy_table(2) | {"w": [0.5, 2] * 150}) as db:
        with pytest.raises(SqlmineError, match="has fractions"):
            db.tree("t", target="y", weight="w", weight_kind="count")
        with pytest.raises(SqlmineError, match="goes with `weight`"):
            db.tree("t", target="y", weight_kind="count")
        result = db.tree("t", target="y", weight="w", folds=0)
        for weight in ("NULLIF(w, 2)", "w - 1", "0"):
            with pytest.raises(SqlmineError, match="must be present"):
                result.evaluate(f"SELECT * REPLACE ({weight} AS w) FROM t")


def test_the_default_tree_of_counts_is_that_of_their_rows(duck):
    with duck.holding(passengers()) as db:
        counted = db.tree("t", target="y", weight="n", folds=0)
        expanded = db.tree("SELECT deck, sex, age, y FROM t, range(n)", target="y", folds=0)
    assert len(counted.model.rules) > 1
    for rule, twin in zip(counted.model.rules, expanded.model.rules, strict=True):
        assert (rule.conditions, rule.outcome.weights) == (twin.conditions, twin.outcome.weights)
        # The two deal their rows into other folds, which choose the shrinkage.
        assert rule.outcome.probabilities == pytest.approx(twin.outcome.probabilities, abs=0.02)
