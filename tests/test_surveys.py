"""Ordered answers as surveys write them."""

import math

import numpy as np
import pandas as pd
import pytest

import sqlmine
from benchmarks.known.surveys import ANSWERS
from sqlmine.hedges.ranges import RangeReader
from tests.support import assert_consistent, rule_texts

pytestmark = pytest.mark.thorough

TIERS = ["bronze", "silver", "gold", "platinum", "diamond"]


def role(values, name="q"):
    table = pd.DataFrame({name: list(values) * 20})
    return sqlmine.connect(table).profile().model.column(name).role


@pytest.mark.parametrize("name", ANSWERS)
def test_each_scale_is_placed_in_order(name):
    answers = list(ANSWERS[name])
    table = pd.DataFrame({"q": [*sorted(answers), "Prefer not to say"] * 10})
    terms = sqlmine.connect(table).terms("data", "q").model.scales["q"].terms
    seen = [one for one in terms if one.term.rows]
    assert [one.term.spellings[0] for one in seen] == answers
    assert len({one.point for one in seen}) == len(answers)


@pytest.mark.parametrize(
    "texts",
    [
        {"$25k-$50k": (25e3, 50e3), "10-20k": (10e3, 20e3), "500-1k": (500, 1e3), "1m+": (1e6, math.inf)},
        {"under 500m": (-math.inf, 0.5), "1-2 km": (1, 2), "2-5 km": (2, 5), "3-4 kg": None},
        {"< 1 year": (-math.inf, 1), "2 years": (2, 2), "6 months to 1 year": (0.5, 1)},
        {
            "từ 10 đến dưới 20 triệu": (1e7, 2e7),
            "500k - 1,5 triệu": (5e5, 1.5e6),
            "20tr trở lên": (2e7, math.inf),
        },
        {"5.000.000đ - 10.000.000 VND": (5e6, 1e7), "750-1.250": (750, 1250)},
        {"1.125-1.250": (1.125, 1.25), "1.000-1.100": (1, 1.1), "(10.0, 20.0]": (10, 20)},
        {"1.000-1.250": (1000, 1250), "1.250-1.500": (1250, 1500), "over 1.500": (1500, math.inf)},
        {"$1-2": (1, 2), "2-3 USD": (2, 3), "€3-4": None, "$5": None, "1,200": None},
    ],
)
def test_bands_are_read_in_their_columns_unit(texts):
    reader = RangeReader.of((text, 1) for text in texts)
    assert {text: (one := reader.read(text)) and (one.low, one.high) for text in texts} == texts


@pytest.mark.parametrize(
    "values",
    [
        ["10-20", "10-35", "11-20", "12-40"],
        ["10-20", "30-40", "50-60", "70-80"],
        ["1 - North", "2 - South", "3 - East"],
        ["3G", "4G", "5G"],
        ["Agree", "Often", "Satisfied"],
    ],
)
def test_lookalikes_stay_nominal(values):
    assert role(values) in ("nominal", "distinct")


def test_bare_bands_and_labelled_ends_are_ordered():
    assert role(["10-19", "20-29", "30-39"]) == role(["1 - Not at all", "2", "3", "4 - A lot"]) == "mixed"


def test_an_unseen_top_or_bottom_answer_is_scored_with_its_neighbour(site):
    names = ["agreement", "numbered", "income", "thu nhập", "tenure", "hài lòng"]
    places = np.random.default_rng(0).integers(1, 4, (len(names), 600))
    columns = {f"q{at}": list(map(str, ANSWERS[name][places[at]])) for at, name in enumerate(names)}
    with site.holding(columns) as db:
        for at, name in enumerate(names):
            # Each answer is its own class, so every cut is tested.
            query = f"SELECT q{at} AS q, CASE WHEN 1 = 1 THEN q{at} END AS y FROM t"
            result = db.tree(query, target="y", include="q", folds=0)
            ends = [db.engine.dialect.string(one) for one in ANSWERS[name][[0, -1]]]
            scored = result.predict(" UNION ALL ".join(f"SELECT {one} AS q" for one in ends))
            assert dict(zip(scored["q"], scored["prediction"], strict=True)) == dict(
                zip(ANSWERS[name][[0, -1]], ANSWERS[name][[1, -2]], strict=True)
            )


@pytest.mark.parametrize(
    ("name", "said"), [("agreement", "agree or above"), ("income", "'$100,000 - $149,999' or above")]
)
def test_a_rule_reads_in_the_answers_own_words(tmp_path, name, said):
    places = np.arange(200) % 5
    pd.DataFrame({"q": ANSWERS[name][places], "y": places >= 3}).to_csv(
        path := tmp_path / "t.csv", index=False
    )
    with sqlmine.connect(path) as db:
        result = db.tree(target="y", folds=0)
        assert rule_texts(result)[1] == (f"q is {said}", "True", 80)
        assert result.evaluate("t").accuracy == 1


@pytest.mark.parametrize("verb", ["tree", "rules", "scorecard"])
def test_an_answer_off_the_scale_can_be_tested(site, verb):
    answers = [*map(str, ANSWERS["agreement"]), "Don't know", "Prefer not to say", None] * 40
    y = ["yes" if one in ("Agree", "Strongly agree", "Don't know") else "no" for one in answers]
    with site.holding({"q": answers, "y": y}) as db:
        result = getattr(db, verb)("t", target="y", folds=0, name="m")
        assert db.evaluate("m", "t").accuracy == 1
        assert db.model("m").show() == result.show()
        assert any(one.among or one.excluded for one in result.model.structure.conditions)
        if verb != "scorecard":
            assert_consistent(db, result)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_training_and_sql_agree_on_answers_off_the_scale(duck, seed):
    draw = np.random.default_rng(seed)
    answers = np.array([*ANSWERS["frequency"], "Not sure", "Refused", "n/a", None], object)
    places = draw.integers(0, len(answers), (2, 3000))
    rates = draw.random((len(answers), len(answers))).round()
    y = draw.random(3000) < 0.05 + 0.9 * rates[places[0], places[1]]
    with duck.holding({"a": list(answers[places[0]]), "b": list(answers[places[1]]), "y": y.tolist()}) as db:
        for verb in (db.tree, db.rules):
            result = verb("t", target="y", folds=0)
            assert_consistent(db, db.model(result.name))


@pytest.mark.parametrize(("chosen", "expected"), [(TIERS[2:], "words"), (TIERS[1::2], "distinct")])
def test_an_ordered_categorical_keeps_its_order_where_the_counts_bear_it_out(chosen, expected):
    tiers = pd.Categorical(TIERS[:-1] * 50, TIERS, ordered=True)
    result = sqlmine.connect(pd.DataFrame({"tier": tiers, "y": tiers.isin(chosen)})).tree(target="y")
    assert (result.model.column("tier").role, result.validation.accuracy) == (expected, 1)
    if expected == "words":
        assert rule_texts(result)[1][0] == "tier is 'gold' or above"
        assert list(result.predict(pd.DataFrame({"tier": ["diamond", "bronze"]}))["prediction"]) == [
            True,
            False,
        ]


def test_an_enum_keeps_its_order(site):
    with site.holding({"name": TIERS[1:] * 30, "y": ["no", "yes", "yes", "yes"] * 30}) as db:
        kind, engine = f"ENUM({', '.join(map(repr, TIERS))})", db.engine
        if engine.dialect.name in ("sqlite", "spark"):
            pytest.skip("it has no ENUM")
        tier = "name"
        if engine.dialect.name != "mysql":
            engine.execute(f"CREATE TYPE tiers AS {kind}")
            kind, tier = "tiers", "CAST(name AS tiers)"
        engine.execute(f"CREATE TABLE e (tier {kind}, y VARCHAR(3))")
        engine.execute(f"INSERT INTO e SELECT {tier}, y FROM t")
        result = db.tree("e", target="y", folds=0)
        assert [text for text, _, _ in rule_texts(result)] == ["tier is 'silver'", "tier is 'gold' or above"]
        assert_consistent(db, result)
        engine.execute("INSERT INTO e VALUES ('bronze', 'no')")
        assert result.evaluate("e").accuracy == 1


def test_a_numbered_blank_is_off_the_scale_and_a_numbered_none_is_on_it():
    answers = ["0 - None", "1 - Low", "2 - Medium", "3 - High", "9 - N/A", "99 - Unknown"]
    model = sqlmine.connect(pd.DataFrame({"q": answers * 20})).terms("data", "q").model
    assert [one.term.text for one in model.scales["q"].terms] == answers[:4]


def test_none_is_the_lowest_level_of_an_ordered_categorical():
    levels = ["none", *TIERS[:3]]
    tiers = pd.Categorical(levels * 50, levels, ordered=True)
    result = sqlmine.connect(pd.DataFrame({"tier": tiers, "y": tiers != "none"})).tree(target="y", folds=0)
    assert rule_texts(result)[0][0] == "tier is 'none'"


def test_an_enum_of_two_numbers_can_be_numeric():
    flags = pd.Categorical(["0", "1"] * 50, ordered=True)
    db = sqlmine.connect(pd.DataFrame({"flag": flags, "z": [1, 1, 2, 2] * 25, "y": flags == "1"}))
    assert rule_texts(db.tree(target="y", numeric=["flag"], folds=0))[0][0] == "flag <= 0"


def test_an_answer_is_no_size_of_an_amount():
    days = [*map(str, range(200)), *["never"] * 10]
    result = sqlmine.connect(pd.DataFrame({"days": days, "y": [at > 99 for at in range(210)]})).tree(
        target="y"
    )
    assert not result.model.scales["days"].terms
    with pytest.warns(UserWarning, match=r"count as missing \(2 of the rows\): 'agree' \(1\), 'never'"):
        result.predict(pd.DataFrame({"days": ["never", "agree", "very low", "5"]}))


@pytest.mark.parametrize(
    "answers",
    [
        "Never|Less than once a month|Once a month|2-3 times a month|Weekly|2-3 times a week|Every day",
        "1-2 times a year|1-2 times a month|Once or twice a week|More than 5 times a week",
        "Không bao giờ|1-2 lần/tháng|1-2 lần/tuần|Hàng ngày",
        "1-2 hours a month|1-2 hours a week|1-2 hours a day",
    ],
)
def test_rates_are_ordered_across_their_periods(answers):
    assert role(answers.split("|")) == "mixed"
    model = sqlmine.connect(pd.DataFrame({"q": sorted(answers.split("|")) * 9})).terms("data", "q").model
    assert "|".join(one.term.text for one in model.scales["q"].terms) == answers


@pytest.mark.parametrize("algorithm", ["auto", "hac45", "hac45-star"])
@pytest.mark.parametrize(
    ("no", "yes", "new_no", "new_yes"),
    [
        ("Strongly disagree|Disagree", "Agree|Strongly agree", "Somewhat disagree", "Somewhat agree"),
        ("Disagree|Somewhat agree", "Agree|Strongly agree", "2 - Disagree", "Strongly Agree (5)"),
        ("1 - Disagree|2 - Neutral", "3 - Agree|4 - Strongly agree", "neutral", "Agree"),
        ("Under $10|$10 - $50", "$50 - $55|$55+", "$45 - $50", "$50 - $51"),
    ],
)
def test_a_new_answer_beside_a_cut_is_on_its_own_side(algorithm, no, yes, new_no, new_yes):
    table = pd.DataFrame({"q": f"{no}|{yes}".split("|") * 40, "y": [False, False, True, True] * 40})
    result = sqlmine.connect(table).tree(target="y", algorithm=algorithm, folds=0)
    assert list(result.predict(pd.DataFrame({"q": [new_no, new_yes]}))["prediction"]) == [False, True]
