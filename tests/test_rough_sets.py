import random
from collections import Counter
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sqlmine.data.sums import Rows
from sqlmine.reducts.rough import decision_table
from tests.support import assert_consistent, read_data, rule_texts, training
from tests.test_dependencies import groups_of
from tests.test_mixed_columns import salaries
from tests.test_properties import random_table


def positive_region(table, columns):
    return sum(group.total() for group in groups_of(table, columns, "y") if len(group) == 1)


def core(result):
    return {step.column for step in result.model.steps if step.is_core}


def small_table(seed, rows):
    draw = random.Random(seed)
    table = {
        name: [draw.choice([None, "p", "q", "r"][: 2 + at % 3]) for _ in range(rows)]
        for at, name in enumerate("abcdef")
    }
    labels = [
        draw.randrange(3) if draw.random() < 0.15 else (a == "p") + (b == c)
        for a, b, c in zip(*list(table.values())[:3], strict=True)
    ]
    return table | {"y": [0, 1, *labels[2:]]}


def test_weather_round_by_round(duck):
    with duck.holding(read_data("examples/weather.csv")) as db:
        with db.engine.workspace():
            decisions = decision_table(training(db, "play", folds=0).dataset, Rows.ALL)
            rounds = []
            for chosen, candidates in (([], [0, 1, 2, 3]), ([0], [1, 2, 3]), ([0, 2], [1, 3])):
                decisions.remove_positive_region(chosen)
                rounds.append(list(decisions.roughness(chosen, candidates).values()))
        assert rounds == [[10 / 7, 2, 2, 2], [7 / 5, 1, 1], [8 / 5, 0]]
        assert db.select("t", target="play", method="rough").selected == ["outlook", "humidity", "windy"]
        rules = rule_texts(db.rules("t", target="play", method="rough", folds=0))
    assert sorted(rules[:-1]) == [
        ("outlook = 'overcast'", "P", 4),
        ("outlook = 'rain' and windy = 'false'", "P", 3),
        ("outlook = 'rain' and windy = 'true'", "N", 2),
        ("outlook = 'sunny' and humidity = 'high'", "N", 3),
        ("outlook = 'sunny' and humidity = 'normal'", "P", 2),
    ]


@pytest.mark.parametrize(
    ("name", "greedy", "smallest", "in_core"),
    [
        ("balloons", 2, 2, {"act", "age"}),
        ("lenses", 4, 4, 4),
        ("mushroom", 5, 4, 0),
        ("tic_tac_toe", 8, 8, 0),
        ("zoo", 5, 5, {"aquatic", "legs"}),
        ("solar_flare_2", 9, 9, 9),
        ("postoperative", 8, 8, 8),
    ],
)
def test_worked_reducts(duck, name, greedy, smallest, in_core):
    with duck.holding(read_data(f"uci/{name}.csv")) as db:
        plain, minimal = (
            db.select("t", target="class", method="rough", minimal=flag) for flag in (False, True)
        )
    assert (len(plain.selected), len(minimal.selected)) == (greedy, smallest)
    assert core(plain) == core(minimal)
    assert in_core in (core(plain), len(core(plain)))
    assert (plain.model.gamma == 1) == (name not in ("solar_flare_2", "postoperative"))


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.integers(12, 80), st.booleans())
@pytest.mark.slow
def test_a_reduct_keeps_the_positive_region_and_has_no_spare_column(duck, seed, rows, minimal):
    table = small_table(seed, rows)
    columns = list(table)[:-1]
    whole = positive_region(table, columns)
    with duck.holding(table) as db:
        result = db.select("t", target="y", method="rough", minimal=minimal, selection="none")
    reduct = result.selected
    assert positive_region(table, reduct) == whole == round(result.model.gamma * rows)
    assert all(positive_region(table, set(reduct) - {one}) < whole for one in reduct)
    assert core(result) == {one for one in columns if positive_region(table, set(columns) - {one}) < whole}
    if minimal and reduct:
        assert all(positive_region(table, fewer) < whole for fewer in combinations(columns, len(reduct) - 1))
    for found in result.model.approximations:
        holding = [group for group in groups_of(table, reduct, "y") if int(found.label) in group]
        assert found.upper == sum(map(Counter.total, holding))
        assert found.lower == sum(group.total() for group in holding if len(group) == 1)


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(12, 80))
@pytest.mark.slow
def test_certain_rules_make_no_training_error_and_need_all_their_tests(duck, seed, rows):
    table = small_table(seed, rows)
    with duck.holding(table) as db:
        result = db.rules("t", target="y", method="rough", selection="none", folds=0)
        assert_consistent(db, result)

        def errors(rule, conditions):
            where = "".join(f" AND {condition.sql(db.engine.dialect)}" for condition in conditions)
            predicted = result.model.objective.prediction_text(rule.outcome)
            return db.engine.row(f"SELECT COUNT(*) FROM t WHERE y <> {predicted}{where}")[0]

        certain = [rule for rule in result.model.rules[:-1] if not errors(rule, rule.conditions)]
        assert sum(rule.outcome.support for rule in certain) == positive_region(table, list(table)[:-1])
        for rule in certain:
            assert all(
                errors(rule, fewer) for fewer in combinations(rule.conditions, len(rule.conditions) - 1)
            )


def test_rules_on_numbers_words_and_odd_values_are_stored_and_applied(site):
    table = random_table(3, 120)
    table["salary"] = salaries(120)["salary"]
    table["y"] = [
        label if rich == "poor" else "rich"
        for label, rich in zip(table["y"], salaries(120)["y"], strict=True)
    ]
    with site.holding(table) as db:
        result = db.rules("t", target="y", method="rough", folds=0)
        assert_consistent(db, result)
    assert "salary" in result.model.tested_columns


@pytest.mark.spark_in_ci(in_place=True)
def test_a_smallest_reduct_on_every_engine(site):
    with site.holding(small_table(5, 40)) as db:
        result = db.select("t", target="y", method="rough", minimal=True)
    assert [note for note in result.model.notes if "server" not in note] == ["No reduct has fewer columns."]
    assert positive_region(small_table(5, 40), result.selected) == positive_region(
        small_table(5, 40), "abcdef"
    )


def parity(noise, values):
    draw = random.Random(0)
    table = {f"n{at}": [draw.randrange(values) for _ in range(600)] for at in range(noise)}
    table |= {name: [draw.randrange(2) for _ in range(600)] for name in "abc"}
    return table | {"y": [sum(bits) % 2 for bits in zip(table["a"], table["b"], table["c"], strict=True)]}


@pytest.mark.parametrize(("noise", "values"), [(5, 2), (40, 2), (20, 8)])
@pytest.mark.slow
def test_parity_among_noise(duck, noise, values):
    with duck.holding(parity(noise, values)) as db:
        assert sorted(db.select(target="y", method="rough").selected) == ["a", "b", "c"]


def test_a_search_that_stops_early_says_why(duck):
    with duck.holding(parity(20, 2)) as db:
        [note] = db.select(target="y", method="rough", minimal=True, budget=500).model.notes
    assert "stopped at its budget of 500 steps" in note


@pytest.mark.parametrize("selection", ["characteristic", "published", "none"])
def test_an_identifier_is_never_the_reduct(duck, selection):
    table = small_table(1, 60)
    with duck.holding(
        {"name": ["same", *(f"n{at}" for at in range(58)), "same"], "id": list(range(60))} | table
    ) as db:
        assert not {"id", "name"} & set(db.select(target="y", method="rough", selection=selection).selected)


def test_noisy_classes_give_uncertain_rules_and_an_empty_reduct_says_why(duck):
    with duck.holding(
        {"x": ["a", "b"] * 100, "y": [(at % 2 == 0) != (at % 21 == 0) for at in range(200)]}
    ) as db:
        assert "settle any row" in db.select("t", target="y", method="rough").show()
        assert db.rules("t", target="y", method="rough").validation.accuracy == 0.95


@pytest.mark.parametrize("seed", range(2))
def test_numbers_that_matter_only_together_make_the_reduct(duck, seed):
    draw = random.Random(seed)
    table = {name: [round(draw.random(), 3) for _ in range(600)] for name in "abcde"}
    y = [(b > 0.5) != (d > 0.5) for b, d in zip(table["b"], table["d"], strict=True)]
    with duck.holding(table | {"y": y}) as db:
        assert sorted(db.select("t", target="y", method="rough").selected) == ["b", "d"]
        assert db.rules("t", target="y", method="rough", folds=3).validation.accuracy > 0.95
