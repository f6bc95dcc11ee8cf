import json
import random
import re
import unicodedata

import pytest

from sqlmine import SqlmineError
from sqlmine.data.trials import Job
from sqlmine.search.tree.grower import grow_trees
from sqlmine.search.tree.settings import TreeSettings
from tests.support import assert_consistent, read_data, roles, rows_right, rule_texts, training

WORDS = ["very low", "low", "medium", "high", "very high"]
PLACING = ["auto", "fmixc45", "hac45", "hac45-star"]


def salaries(rows=400, seed=0, noise=0.0):
    """Salaries up to 1000, a third of them in words. The class changes where "very high" begins."""
    draw = random.Random(seed)
    amounts = [round(draw.uniform(0, 1000), 2) for _ in range(rows)]
    return {
        "salary": [
            WORDS[int(amount // 200)] if at % 3 == 0 else f"{amount:g}" for at, amount in enumerate(amounts)
        ],
        "y": ["rich" if (amount > 800) != (draw.random() < noise) else "poor" for amount in amounts],
    }


def test_rules_read_both_ways_and_work_on_raw_text_that_training_never_saw(site):
    expected = {
        "rich": [
            "999.5",
            " 1e4 ",
            "+900",
            "Very_HIGH",
            "extremely  high",
            "very-very-high",
            "RẤT CAO",
            unicodedata.normalize("NFD", "cực kỳ cao"),
            ">900",
        ],
        "poor": [
            "-3",
            ".5",
            "slightly low",
            "a bit high",
            "hơi thấp",
            "30-40",
            "n/a",
            "vrey high",
            "nan",
            "1_000",
            "",
            None,
        ],
    }
    site.load(
        "fresh",
        {
            "salary": [text for texts in expected.values() for text in texts],
            "y": [y for y, texts in expected.items() for _ in texts],
        },
    )
    table = salaries()
    table["salary"] += ["rất cao", ">900", "30-40", "n/a", None]
    table["y"] += ["rich", "rich", "poor", "poor", "poor"]
    with site.holding(table) as db:
        result = db.tree("t", target="y", folds=0)
        assert_consistent(db, result)
        assert db.evaluate(result.name, "fresh").accuracy == 1
    assert rows_right(result) == 405
    [(below, *_), (above, *_)] = rule_texts(result)
    assert re.fullmatch(r"salary <= 79\d[.\d]* \(high or below\) or missing", below)
    assert re.fullmatch(r"salary > 79\d[.\d]* \((very high|rất cao) or above\)", above)
    assert "'n/a' (1)" in result.model.notes[0]


@pytest.mark.parametrize("rows", [300, 9000])
@pytest.mark.parametrize("algorithm", [*PLACING, "c45"])
@pytest.mark.slow
def test_training_and_sql_agree_on_noisy_tables(duck, algorithm, rows):
    table = salaries(rows, noise=0.15)
    table["salary"][::17] = [
        random.Random(at).choice([None, "?", "100-300", "<50"]) for at in range(0, rows, 17)
    ]
    table["y"] = [
        label if text not in ("?", None) else "unknown" for text, label in zip(*table.values(), strict=True)
    ]
    with duck.holding(table) as db:
        result = db.tree("t", target="y", algorithm=algorithm, folds=3)
        assert_consistent(db, result)
    assert result.validation.accuracy > result.validation.majority + 0.05


def test_many_numbers_and_then_a_word(site):
    table = {
        "x": [*(str(at * 3) for at in range(30_000)), "very high", "oops"],
        "y": [at > 12_345 for at in range(30_002)],
    }
    with site.holding(table) as db:
        result = db.tree("t", target="y", folds=0)
        assert_consistent(db, result)
    assert roles(result)["x"] == "mixed"
    assert (rule_texts(result)[0][0].split(" (")[0], rows_right(result)) == ("x <= 37035", 30_002)


def test_sqlite_numbers_and_words_in_one_column(sqlite):
    with sqlite.holding(salaries(), salary="double") as db:
        assert db.engine.rows("SELECT DISTINCT typeof(salary) FROM t ORDER BY 1") == [("real",), ("text",)]
        result = db.tree(target="y")
        assert_consistent(db, result)
    assert rows_right(result) == 400


def test_a_scored_table_may_hold_only_numbers(site):
    site.load("fresh", {"salary": [10, 950, None]})
    with site.holding(salaries()) as db:
        assert list(db.tree("t", target="y", folds=0).predict("fresh")["prediction"]) == [
            "poor",
            "rich",
            "poor",
        ]


@pytest.mark.slow
def test_what_is_and_is_not_a_mixed_column(duck):
    def cycled(*values):
        return [values[at % len(values)] for at in range(120)]

    columns = {
        "strays": ("mixed", [f"{at * 1.5}" if at % 20 else "see note" for at in range(120)]),
        "blanks": ("mixed", cycled("1", "n/a", "2", "", "3.5")),
        "bands": ("mixed", cycled("18-25", "26-40", "65+", "<18")),
        "degrees": ("words", cycled("Low", "medium", "very high")),
        "vietnamese": ("words", cycled("rất thấp", "trung bình", "cao")),
        "kinds": ("nominal", cycled("small", "old", "cheap")),
        "shades": ("nominal", cycled("light", "medium", "dark")),
        "two": ("nominal", cycled("low", "high")),
        "rooms": ("nominal", cycled("1", "2", "3", "studio")),
        "zeros": ("nominal", cycled("01", "02", "10", "11")),
        "scores": ("nominal", cycled("1-2", "2-1", "0-3", "3-3")),
        "serial": ("key", [str(at + 500) for at in range(120)]),
        "extension": ("key", [f"555-{1000 + 7 * at}" for at in range(120)]),
    }
    with duck.holding({name: values for name, (_, values) in columns.items()}) as db:
        found = {name: roles(db.profile(include=name))[name] for name in list(columns)[:-2]} | {
            name: roles(db.profile())[name] for name in list(columns)[-2:]
        }
        assert found == {name: role for name, (role, _) in columns.items()}
        assert roles(db.profile(nominal="degrees"))["degrees"] == "nominal"
        assert roles(db.profile(numeric="rooms"))["rooms"] == "mixed"


def test_the_nominal_columns_of_public_data_stay_nominal(duck):
    for name in ("mushroom", "credit_approval", "lenses", "tic_tac_toe"):
        with duck.holding(read_data(f"uci/{name}.csv")) as db:
            assert not {"mixed", "words"} & set(roles(db.profile("t", "class")).values())


def test_a_column_of_words_alone_is_ordered(site):
    site.load("fresh", {"mood": ["extremely poor", "quite good", "7"]})
    with site.holding(
        {"mood": ["very poor", "poor", "fair", "good", "excellent"] * 8, "y": list("aaabb") * 8}
    ) as db:
        result = db.tree("t", target="y", folds=0)
        assert list(result.predict("fresh")["prediction"]) == ["a", "b", "a"]
    assert rule_texts(result) == [("mood is fair or below", "a", 24), ("mood is good or above", "b", 16)]


@pytest.mark.parametrize("algorithm", PLACING)
def test_an_outlier_word_lands_beyond_the_numbers(duck, algorithm):
    table = {
        "x": [str(at) for at in range(100)] * 2 + ["very high"] * 30,
        "y": ["usual"] * 200 + ["top"] * 30,
    }
    with duck.holding(table) as db:
        result = db.tree(target="y", algorithm=algorithm, folds=0)
    assert result.terms.set_index("term")["point"]["very high"] > 99
    assert (len(result.model.rules), rows_right(result)) == (2, 230)


def test_auto_fits_words_that_mean_quantiles_of_a_skewed_column(duck):
    draw = random.Random(0)
    shares = [draw.random() for _ in range(900)]
    table = {
        "x": [WORDS[int(share * 5)] if at % 2 else f"{1000**share:.2f}" for at, share in enumerate(shares)],
        "y": [share > 0.4 for share in shares],
    }
    with duck.holding(table) as db:
        result = db.tree(target="y")
    points = result.terms.set_index("term")["point"]
    assert points["low"] < 1000**0.4 < points["medium"] < 1000**0.6
    assert (len(result.model.rules), rows_right(result)) == (2, 900)


def test_the_scale_is_fitted_inside_each_fold(duck):
    """The word is an outlier in one half of the table only."""
    table = {
        "x": [*map(str, range(60)), *["very high"] * 20] * 2,
        "part": [0] * 80 + [1] * 80,
        "y": ["a"] * 60 + ["b"] * 20 + ["a"] * 80,
    }
    with duck.holding(table) as db, db.engine.workspace():
        given = training(db, "y", fold_column="part", algorithm="fmixc45")
        without_first, without_second = grow_trees(
            given.dataset,
            [Job(split, (0,)) for split in given.plan.splits],
            TreeSettings(algorithm="fmixc45").learner(given, given.objective),
        )
    assert without_first.tree.placements[0].points[1] < 59 < without_second.tree.placements[0].points[1]


def test_hac45_star_cuts_at_the_end_of_a_short_word(duck):
    amounts = [amount for amount in range(0, 1001, 5) if not 440 < amount < 530]
    table = {
        "x": [*map(str, amounts), "very low", "very high"],
        "y": [*(amount > 500 for amount in amounts), False, True],
    }
    with duck.holding(table) as db:
        bounds = [
            db.tree("t", target="y", algorithm=name, folds=0).model.rules[0].conditions[0].at_most
            for name in ("hac45", "hac45-star")
        ]
    assert bounds == ["440", "500"]


def test_a_vocabulary_adds_words_and_fixes_a_scale(duck, cli, tmp_path):
    (tmp_path / "words.toml").write_text(
        "[scales]\nheat = { low = 'mild', high = 'spicy' }\n[hedges]\nawfully = 'very'\n"
        "[columns.x]\nrange = [0, 1000]\nw = 0.4\n"
        "mu = { little = 0.25, possibly = 0.15, more = 0.25, very = 0.35 }"
    )
    duck.load("t", {"x": ["mild", "Awfully mild", "spicy", "12"] * 5})
    shown = json.loads(cli("terms", duck.address, "t", "x", "--vocabulary", "words.toml", "--json").stdout)
    points = {term["term"]: term["point"] for term in shown["terms"]}
    assert [points[term] for term in ("mild", "awfully mild", "spicy", "very little spicy")] == [
        240,
        84,
        640,
        431.5,
    ]


def test_terms_needs_a_column_with_amounts(duck):
    with duck.holding({"x": ["red", "blue"] * 5, "n": [1, 2] * 5}) as db:
        for column, message in (("x", "holds no numbers"), ("n", "not a text column")):
            with pytest.raises(SqlmineError, match=message):
                db.terms("t", column)


def test_a_common_stray_or_one_padded_number_leaves_a_column_mixed(duck):
    table = {
        "pending": [f"{at * 7.31:.2f}" if at % 16 else "pending" for at in range(19_000)],
        "padded": ["05", *(str(at % 90) if at % 9 else "high" for at in range(1, 19_000))],
        "ranged": [str(at % 900) if at % 50 else f"{at}-{at + 50}" for at in range(19_000)],
        "plz": ["10115", "20095", "80331", "50667"] * 4750,
    }
    with duck.holding(table) as db:
        assert list(roles(db.profile(selection="none")).values()) == ["mixed", "mixed", "mixed", "nominal"]
