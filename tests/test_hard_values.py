"""Values and types that break similar tools."""

import math
import random
from datetime import date, datetime, timedelta
from decimal import Decimal

import pandas as pd
import pytest

from sqlmine import SqlmineError
from sqlmine.columns import mixed
from tests.support import assert_consistent, kept, roles, rows_right, rule_texts
from tests.test_properties import NAMES, TEXTS

pytestmark = [pytest.mark.thorough, pytest.mark.only_reads]


def assert_flawless(db, **options):
    result = db.tree("t", target="y", folds=0, **options)
    assert rows_right(result) == result.model.row_count
    assert_consistent(db, result)
    return result


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("real", [0.0, 0.1, 0.2, 0.3]),
        ("double", [1.0, 526225.988222, 526226.0, 6e5]),
        ("double", [0.1, 0.3, 0.1 + 0.2, 1e300]),
        ("double", [-1e308, 1e-300, 2e-300, 1e308]),
        ("decimal", [Decimal(0), *(Decimal(f"12345678901234567890.000000000{at}") for at in (1, 2, 3))]),
        ("integer", [-(2**63), 2**53, 2**53 + 1, 2**63 - 1]),
        ("double", [-math.inf, 0.0, 1.0, math.inf]),
        ("double", [-math.inf, -math.inf, math.inf, math.inf]),
    ],
    ids=str,
)
def test_a_split_between_close_or_extreme_numbers(site, kind, values):
    with site.holding({"x": values * 8, "y": ["low", "low", "high", "high"] * 8}, x=kind) as db:
        assert len(assert_flawless(db, numeric="x").model.rules) == 2


@pytest.mark.parametrize(
    "value",
    [
        lambda at: at / 7,
        lambda at: math.exp(at / 200),
        lambda at: 0.0 if at < 3000 else 1e12 if at == 7999 else at + 0.5,
        lambda at: 2**60 + at,
        lambda at: Decimal(10**20) + Decimal(at) / 1000,
        lambda at: datetime(2020, 1, 1) + timedelta(minutes=37 * at, microseconds=at),
        lambda at: -math.inf if at < 5 else math.inf if at > 7990 else at / 3,
    ],
    ids=["even", "skewed", "spike", "huge", "decimal", "timestamp", "infinite"],
)
def test_bins_do_not_blur_a_sharp_rule(site, value):
    table = {"x": [*map(value, range(8000)), None], "y": [at > 4321 for at in range(8001)]}
    with site.holding(table) as db:
        assert [support for *_, support in rule_texts(assert_flawless(db))] == [4322, 3679]


@pytest.mark.parametrize("nan_class", ["low", "high", "own"])
def test_nan_counts_as_missing(site, nan_class):
    table = {
        "x": [1.0, 2.0, 3.0, 4.0, math.nan, None] * 6,
        "y": ["low", "low", "high", "high", nan_class, nan_class] * 6,
    }
    with site.holding(table) as db:
        assert assert_flawless(db).model.columns[0].missing == 12


@pytest.mark.parametrize("algorithm", ["auto", "c45"])
def test_null_and_unseen_values_take_the_largest_branch(site, algorithm):
    site.load("fresh", {"colour": [None, "mauve", "red"], "x": [1, 1, None]})
    table = {
        "colour": ["red"] * 30 + ["blue"] * 10,
        "x": [1, 1, 2] * 10 + [1, 2] * 5,
        "y": list("aab") * 10 + ["c"] * 10,
    }
    with site.holding(table) as db:
        result = assert_flawless(db, algorithm=algorithm)
        assert list(result.predict("fresh")["prediction"]) == ["a"] * 3
        matches = " + ".join(f"CASE WHEN {sql} THEN 1 ELSE 0 END" for sql in result.rules["condition_sql"])
        assert db.engine.rows(f"SELECT {matches} FROM fresh") == [(1,)] * 3


@pytest.mark.spark_in_ci(in_place=True)
def test_odd_text_values_stay_apart(site):
    with site.holding({"x": TEXTS * 4, "y": TEXTS[::-1] * 4}) as db:
        result = assert_flawless(db, algorithm="c45", include="x")
        assert sorted(result.model.objective.names) == sorted(TEXTS)
        scored = result.predict("t")
    assert list(scored["prediction"]) == list(scored["y"])


def test_odd_column_names_do_not_collide(site):
    table = {name: [at % 13 == place for at in range(130)] for place, name in enumerate(NAMES)}
    with site.holding(table | {"y": [at % 13 for at in range(130)]}) as db:
        scored = assert_flawless(db).predict("t")
    assert list(scored)[-4:] == ["sqlmine_prediction", "confidence", "sqlmine_rule", "probability"]
    assert list(scored["sqlmine_prediction"]) == list(scored["y"])


@pytest.mark.parametrize(
    "labels",
    [
        ["NULL", "None"],
        ["01", "1"],
        ["yes", "no"],
        [True, False],
        [-3, 10],
        [date(2020, 1, 1), date(2021, 2, 3)],
    ],
    ids=str,
)
def test_labels_come_back_as_they_were(site, labels):
    with site.holding({"x": [1, 2, 3, 4] * 5, "y": labels * 10}) as db:
        scored = assert_flawless(db).predict("t")
    assert list(scored["prediction"]) == list(scored["y"])


def test_a_class_that_changes_on_a_date(site):
    moments = [datetime(2024, 1, 1) + timedelta(hours=5 * at) for at in range(400)]
    with site.holding({"at": moments, "y": [moment < datetime(2024, 2, 1) for moment in moments]}) as db:
        # The month would be just as exact here, and is the smaller search.
        assert rule_texts(assert_flawless(db, no_derive=True))[0][0] == "at <= 2024-01-31 20:00:00"


def test_only_constant_columns_give_one_leaf(site):
    with site.holding({"c": [1] * 9, "gap": [None] * 9, "y": list("aab") * 3}) as db:
        result = db.tree("t", target="y")
        assert_consistent(db, result)
    assert rule_texts(result) == [("any row", "a", 9)]
    assert roles(result) == {"c": "constant", "gap": "constant", "y": "target"}


def test_rows_without_a_target_are_skipped_and_counted(site):
    with site.holding({"x": [1, 2, 3] * 8, "y": ["a", "b", None] * 8}) as db:
        result = assert_flawless(db, numeric="x")
        assert (result.model.row_count, result.model.skipped_rows, result.evaluate("t").skipped_rows) == (
            16,
            8,
            8,
        )
    assert "Another 8 have no target" in result.show()


def test_a_tree_sixty_levels_deep(site):
    steps = [step for step in range(62) for _ in range(30)]
    with site.holding({"x": steps, "y": [step % 2 for step in steps]}) as db:
        assert assert_flawless(db, algorithm="c45", numeric="x").nodes["depth"].max() >= 60


def test_types_that_can_and_cannot_be_compared(duck):
    duck.run(
        "CREATE TYPE mood AS ENUM ('sad', 'ok', 'glad')",
        """CREATE TABLE t (
            l INT[], s STRUCT(a INT), j JSON, b BLOB, u UUID, e mood, i INTERVAL, c TEXT COLLATE NOCASE,
            clock TIME, zoned TIMESTAMPTZ, nano TIMESTAMP_NS, day DATE, y BOOLEAN)""",
        """INSERT INTO t SELECT
            [k], {'a': k}, to_json(k), encode(k::TEXT), md5(k::TEXT)::UUID, ['sad', 'ok', 'glad'][k + 1],
            [INTERVAL 1 DAY, INTERVAL 1 YEAR, INTERVAL 362 DAY][k + 1], ['b', 'a', 'A'][k + 1],
            TIME '10:00' + to_minutes(k), TIMESTAMPTZ '2020-01-01 00:00+02' + to_hours(k),
            ('2020-01-01 00:00:00.00000000' || k)::TIMESTAMP_NS,
            ['-infinity', '2020-01-01', 'infinity'][k + 1], k = 2
        FROM (SELECT r % 3 AS k FROM range(30) AS q(r))""",
    )
    with duck.connect() as db:
        usable = kept(db.profile("t", "y", selection="none", no_derive=True))
        assert usable == ["u", "e", "i", "c", "clock", "zoned", "nano", "day"]
        assert db.profile("t").model.columns[0].reason == "values of type INTEGER[] cannot be compared"
        for name in usable:
            assert len(assert_flawless(db, include=name).model.rules) == 2


def test_many_postcodes_are_bounded_and_not_learned_by_heart(duck):
    draw = random.Random(0)
    ages = [draw.randrange(18, 80) for _ in range(50_000)]
    table = {
        "postcode": [f"{draw.randrange(5000):05}" for _ in ages],
        "age": ages,
        "y": [(age > 50) != (draw.random() < 0.2) for age in ages],
    }
    with duck.holding(table) as db:
        result = db.tree(target="y")
        assert [text for text, *_ in rule_texts(result)] == ["age <= 50", "age > 50"]
        assert len(db.tree("t", target="y", algorithm="c45", folds=0).show("sql")) < 20_000
    assert result.validation.accuracy == pytest.approx(0.8, abs=0.015)


def test_scoring_names_a_column_that_is_absent_or_of_another_type(site):
    site.load("absent", {"other": [1]})
    site.load("retyped", {"x": [date(2020, 1, 1)]})
    site.load("empty", {"x": [None]})
    with site.holding({"x": [1, 2, 3, 4] * 5, "y": list("aaab") * 5}) as db:
        result = assert_flawless(db)
        with pytest.raises(SqlmineError, match="has no column x"):
            result.predict("absent")
        with pytest.raises(SqlmineError, match=r"column x is .* learned it as integer"):
            result.predict("retyped")
        assert list(result.predict("empty")["prediction"]) == ["a"]


def test_one_overlong_value_does_not_cost_its_column(site):
    site.types = site.types | {"text": "STRING" if site.name == "spark" else "TEXT"}
    plans = [*["a", "b", "c"] * 40, "x" * 1001]
    with site.holding({"plan": plans, "y": ["yes" if plan == "b" else "no" for plan in plans]}) as db:
        result = db.tree("t", target="y", folds=0)
        assert result.evaluate("t").accuracy == 1
        assert "xxx" not in result.show("sql")


@pytest.mark.parametrize("verb", ["tree", "scorecard"])
def test_amounts_as_text_may_have_commas_for_thousands(site, verb):
    amounts = [600 + 10 * (at % 100) for at in range(300)]
    spelt = [f"{amount:,}" for amount in amounts]
    with site.holding({"spend": spelt, "y": ["yes" if amount > 1250 else "no" for amount in amounts]}) as db:
        loaded = db.model(getattr(db, verb)("t", target="y", folds=0).name)
        evaluation = loaded.evaluate("t")
        assert (evaluation.accuracy, evaluation.holds) == (1, True)
        assert len(loaded.predict("t")) == 300
        assert db.engine.row(f"SELECT COUNT(*) FROM t WHERE {loaded.show('sql')} = y") == (300,)
        from_a_frame = loaded.predict(pd.DataFrame({"spend": ["1,100", "1,400"]}))
        assert list(from_a_frame["prediction"]) == ["no", "yes"]


def test_only_commas_before_three_digits_part_thousands(site):
    numbers = {"950": 950, "1,200": 1200, " -12,000,500.5": -12_000_500.5}
    numbers |= dict.fromkeys(["1,5", "3,1415", "1,50", "0,950", "1234,567", ",500", "1.200,500", "1,200,5"])
    with site.holding({"v": list(numbers)}) as db:
        number = mixed.number_sql(db.engine.dialect, "v", has_thousands=True)
        assert dict(db.engine.rows(f"SELECT v, {number} FROM t")) == numbers


def test_a_decimal_comma_is_never_read_as_one_for_thousands(duck):
    spelt = [*map(str, range(100)), "1,250", "1,5"]
    with duck.holding({"spend": spelt * 3}) as db:
        assert db.profile("t").model.columns[0].missing == 6
