"""A scorecard's blocks: their shapes, their directions, and that a reader can apply them as printed."""

import math
import re
from datetime import date, time, timedelta

import numpy as np
import pandas as pd
import pytest

import sqlmine
from sqlmine import SqlmineError
from sqlmine.base.values import ValueType
from sqlmine.columns.summaries import Value
from sqlmine.data import grouped_rows
from sqlmine.data.encodings import ExactEncoding
from sqlmine.data.sentinels import sentinels_of
from sqlmine.display.kinds import view_of
from sqlmine.source.snapshot import Field
from tests.support import heard

STATES = ["very poor", "poor", "average", "good", "very good"]
DAYS = {"day": 1, "week": 7, "30 days": 30, "365 days": 365}


def houses(rows=600, seed=0, *, multiplies=False):
    """Prices with a slope on a number, a date and words; a step; a group; a code; and NULL."""
    draw = np.random.default_rng(seed)
    area, age, days = draw.integers(40, 200, rows), draw.integers(1, 60, rows), draw.integers(0, 2000, rows)
    state, floor = draw.integers(0, 5, rows), draw.integers(0, 9, rows)
    town = draw.choice(["bay", "hill", "mill"], rows, p=[0.2, 0.5, 0.3])
    is_coded, is_missing = draw.random((2, rows)) < 0.1
    effect = np.where(is_missing, 0.2, 0.01 * area) + np.where(is_coded, -0.9, -0.01 * age) + days / 4000
    effect += 0.15 * state + 0.4 * (town == "bay") + 0.4 * (floor > 5) + draw.normal(0, 0.08, rows)
    columns = {
        "area": np.where(is_missing, None, area),
        "age": np.where(is_coded, -999, age),
        "built": [date(2015, 1, 1) + timedelta(int(day)) for day in days],
        "state": np.array(STATES)[state],
        "floor": floor,
        "town": town,
        "price": (1000 * np.exp(effect) if multiplies else 1000 + 1000 * effect).round(),
    }
    return pd.DataFrame(columns).astype({"area": "Int64"})


def learn(table, target="y", **options):
    return sqlmine.connect(table).scorecard(target=target, **{"folds": 3} | options)


def lines_on(result, *columns):
    return [line for line in result.model.structure.lines if sorted(line.columns) == sorted(columns)]


def printed_rows(result):
    """The column, the words and the figure of each row of the card, as the first screen has them."""
    [card] = [part for part in view_of(result.model).answer().parts if "scorecard (" in str(part)]
    name = ""
    for row in card.rows:
        name = row.cells[0] or name
        yield name, row.cells[1], row.cells[2].replace(",", "")


def as_number(value):
    text = str(value).strip("'")
    if text in STATES:
        return STATES.index(text)
    return date.fromisoformat(text[:10]).toordinal() if re.match(r"\d{4}-", text) else float(text)


def times_it_holds(words, value):
    """How often a reader would count a printed line for a value."""
    words, _, codes = words.removesuffix(")").partition(" (not ")
    if pd.isna(value) or words == "missing":
        return pd.isna(value) and words.endswith("missing")
    if str(value) in codes.split(", "):
        return 0
    if slope := re.fullmatch(r"each (.+) (above|after|below|before) (.+), (within|up to|\w+ to) (.+)", words):
        each, side, start, kind, ends = slope.groups()
        ends = ends.split(" to ") if kind == "within" else [start, ends]
        held = np.clip(as_number(value), *sorted(map(as_number, ends))) - as_number(start)
        size = 1 if each in ("unit", "step") else DAYS.get(each) or float(each)
        return held / size * (1 if side in ("above", "after") else -1)
    if bounds := re.findall(r"(>|<=) (\S+)", words):
        return all((as_number(value) > as_number(bound)) == (sign == ">") for sign, bound in bounds)
    return str(value) in [listed.strip("'") for listed in words.split(", ")]


def as_printed(card, row):
    (_, _, base), *lines = card
    counted = [(figure, times_it_holds(words, row[name])) for name, words, figure in lines]
    if lines[0][2].endswith("%"):
        return float(base) * math.prod((1 + float(figure[:-1]) / 100) ** times for figure, times in counted)
    return float(base) + sum(float(figure) * times for figure, times in counted)


@pytest.mark.parametrize("multiplies", [False, pytest.param(True, marks=pytest.mark.spark_in_ci)])
def test_the_printed_card_gives_the_stored_prediction(site, multiplies):
    table = houses(400, multiplies=multiplies)
    columns = table.astype(object).where(table.notna(), None).to_dict("list") | {"id": list(range(400))}
    with site.holding(columns) as db:
        options = {"numeric": "built", "max_pairs": 0, "max_lines": 8, "folds": 2}
        learned = db.scorecard("t", target="price", name="m", **options)
        result, scored = db.model("m"), db.predict("m", "t", explain=True).sort_values("id")
        exported = db.engine.rows(f"SELECT {result.show('sql')} FROM t ORDER BY id")
        for band in result.rules.itertuples():
            assert db.engine.row(f"SELECT COUNT(*) FROM t WHERE {band.condition_sql}") == (band.support,)
    assert result.model.structure == learned.model.structure
    assert set(result.lines["slope_column"].dropna()) >= {"area", "age", "built", "state"}
    assert list(result.lines["multiplier"].notna().unique()) == [multiplies]
    card = list(printed_rows(result))
    by_hand = [as_printed(card, row) for row in table.to_dict("records")]
    assert list(scored["prediction"]) == pytest.approx(by_hand, rel=1e-8)
    assert [float(prediction) for (prediction,) in exported] == pytest.approx(by_hand, rel=1e-8)
    assert sum(by_hand) == pytest.approx(table["price"].sum(), rel=0.002)
    in_bay = table["town"] == "bay"
    [bay] = (float(figure.rstrip("%")) for name, _, figure in card if name == "town")
    said = (
        scored["reason"]
        .str.extract(r"town \(([-+][\d.]+)%?\)")[0]
        .astype(float)
        .set_axis(table.index)
        .dropna()
    )
    beyond_the_mean = (in_bay - in_bay.mean())[said.index]
    against = 100 * ((1 + bay / 100) ** beyond_the_mean - 1) if multiplies else bay * beyond_the_mean
    assert (said.nunique(), list(said)) == (2, pytest.approx(list(against), abs=0.501))


def test_each_column_gets_the_shape_that_it_has():
    result = learn(houses(3000), "price", numeric="built")
    card = {(name, words.split(" ")[0]): float(figure) for name, words, figure in printed_rows(result)}
    assert list(dict.fromkeys(name for name, _ in card))[:2] == ["base", "area"]
    per_unit = {line.slope.column: line.points for line in result.model.structure.lines if line.slope}
    assert per_unit == pytest.approx({"area": 10, "age": -10, "built": 0.25, "state": 150}, rel=0.06)
    assert [card["town", "'bay'"], card["floor", ">"]] == pytest.approx([400, 400], rel=0.04)
    assert {("age", "-999"), ("area", "missing")} < card.keys()
    assert len(card) == 9


def test_the_base_is_the_commonest_case_and_bands_do_not_overlap():
    draw = np.random.default_rng(0)
    table = pd.DataFrame({"x": draw.integers(0, 90, 3000), "kind": draw.choice([*"aaaaaabbcd"], 3000)})
    steps = 30 * (table["x"] > 20) + 30 * (table["x"] > 60) + 25 * (table["x"] > 75)
    table["y"] = steps + 50 * (table["kind"] == "a") + 20 * (table["kind"] == "b") + draw.normal(0, 3, 3000)
    rows = [(name, words, round(float(figure))) for name, words, figure in printed_rows(learn(table))]
    assert rows == [
        ("base", "", 80),
        ("x", "<= 20", -30),
        ("x", "> 60 and <= 75", 30),
        ("x", "> 75", 55),
        ("kind", "'b'", -30),
        ("kind", "'c', 'd'", -50),
    ]


@pytest.mark.parametrize(
    ("effect", "jumps"),
    [
        (lambda x: 8 * np.log1p(x), []),
        (lambda x: 25 / (1 + np.exp((60 - x) / 6)), []),
        (lambda x: 0.2 * x + 15 * (x > 70), ["70"]),
    ],
)
@pytest.mark.slow
def test_it_jumps_only_where_the_data_does(effect, jumps):
    draw = np.random.default_rng(0)
    x = draw.uniform(0, 100, 20_000).round(3)
    result = learn(pd.DataFrame({"x": x, "y": effect(x) + draw.normal(0, 4, len(x))}))
    assert [test.above for test in result.model.structure.conditions] == jumps


@pytest.mark.slow
def test_one_odd_row_does_not_end_the_search():
    draw = np.random.default_rng(0)
    table = pd.DataFrame(draw.uniform(1, 9, (300, 12)).round(2)).add_prefix("x")
    table["y"] = table["x0"] + 0.5 * table["x1"] + 0.5 * table["x2"] + draw.normal(size=300)
    table.iloc[0] = [*[0.0] * 12, 22.0]
    assert set(learn(table, folds=5).model.tested_columns) >= {"x0", "x1", "x2"}


def u_shaped(seed, rows=800):
    """A column that turns, two that wander, and a pair."""
    draw = np.random.default_rng(seed)
    table = pd.DataFrame(draw.uniform(-3, 3, (rows, 3)).round(2), columns=["u", "v", "w"])
    table["few"] = draw.choice([1, 2, 3, 4], rows)
    score = (table["u"] - draw.uniform(-1, 1)) ** 2 + 2 * np.sin(2 * table["v"]) + 3 * (table["few"] == 2)
    return table.assign(y=score + 3 * (table["v"] > 0) * (table["w"] > 0) + draw.normal(size=rows))


def swept(result, table, column):
    """Shape (rows, values): the predictions of some rows as one column rises."""
    values = np.linspace(-4, 5, 46)
    rows = table.head(15).merge(pd.DataFrame({"swept": values}), how="cross")
    scored, _ = heard(result.predict, rows.assign(**{column: rows["swept"]}), allow_drift=True)
    return scored["points" if "points" in scored else "prediction"].to_numpy(float).reshape(-1, len(values))


@pytest.mark.parametrize(
    "seed", [0, 1, 2, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 9))]
)
def test_raising_an_increasing_column_never_lowers_the_prediction(seed):
    table = u_shaped(seed)
    table["y"] += table.eval("u - v + few")
    extreme = np.exp(table["y"] / 8) * np.where(table.index < 2, 30, 1)
    table["y"] = [table["y"], table["y"] > table["y"].median(), extreme][seed % 3]
    result = learn(table, increasing=["u", "few"], decreasing="v", derive="square=u * u")
    assert len({"u", "v", "few"} & set(result.model.tested_columns)) >= 2
    assert "square" not in result.model.tested_columns
    for column, direction in {"u": 1, "few": 1, "v": -1}.items():
        assert (direction * np.diff(swept(result, table, column)) >= -1e-9).all()


@pytest.mark.slow
def test_a_direction_holds_for_a_flag_for_words_for_dates_and_for_a_far_nine():
    table = houses(1000).assign(
        is_bay=lambda rows: rows["town"] == "bay", floor=lambda rows: rows["floor"] // 2
    )
    table["floor"] = table["floor"].replace(4, 9)
    free = learn(table.drop(columns="town"), "price", numeric="built", increasing=["floor", "is_bay"])
    assert "is_bay" in free.model.tested_columns
    rows = table.head(1).drop(columns="floor").merge(pd.DataFrame({"floor": range(12)}), how="cross")
    assert heard(free.predict, rows, allow_drift=True)[0]["prediction"].is_monotonic_increasing
    against = learn(
        table.drop(columns="town"), "price", numeric="built", decreasing=["is_bay", "state", "built"]
    )
    assert set(against.model.tested_columns) == {"area", "age", "floor"}


@pytest.mark.slow
def test_a_column_turns_only_if_held_out_rows_insist():
    table = u_shaped(0, 2000)
    table["y"] += table["w"] + np.random.default_rng(0).normal(0, 2, 2000)
    result = learn(table, max_pairs=0)
    rises = {column: np.diff(swept(result, table, column)[0]) for column in "uw"}
    assert rises["u"].min() < 0 < rises["u"].max()
    assert rises["w"].min() >= 0


@pytest.mark.slow
def test_pairs_are_few_and_must_be_more_than_their_parts():
    draw = np.random.default_rng(0)
    table = pd.DataFrame(draw.integers(0, 2, (3000, 8)), columns=[*"abcdefgh"])
    noise = draw.normal(size=3000)

    def pairs(score, **options):
        lines = learn(table.assign(y=score + noise), **options).model.structure.lines
        return ["".join(line.columns) for line in lines if len(line.columns) > 1]

    joint = table.eval("5 * a * b + 4 * c * d + 3 * e * f + 2 * g * h")
    assert (pairs(joint), pairs(joint, max_pairs=1)) == (["ab", "cd", "ef"], ["ab"])
    assert pairs(table.sum(axis=1), max_lines=5) == []
    assert pairs(2 * (table["a"] ^ table["b"])) == ["ab", "ab"]


@pytest.mark.slow
def test_columns_offset_each_other_only_where_their_difference_is_the_cause():
    draw = np.random.default_rng(0)
    price = draw.normal(100, 20, 2000).round(1)
    table = pd.DataFrame({"price": price, "cost": (price + draw.normal(0, 5, 2000)).round(1)})
    alike = learn(table.assign(y=price + draw.normal(0, 10, 2000)))
    assert {np.sign(line.points) for line in alike.model.structure.lines[1:]} == {1}
    table["y"] = price - table["cost"] + draw.normal(0, 1, 2000)
    assert {*learn(table).model.tested_columns} == {"price - cost"}
    margin = learn(table, no_derive=True)
    assert margin.validation.r2 > 0.9
    assert "cost and price move together, and their points partly cancel" in " ".join(margin.model.notes)


def test_a_skewed_amount_multiplies_and_keeps_its_total():
    draw = np.random.default_rng(0)
    table = pd.DataFrame(draw.normal(size=(3000, 2)).round(2), columns=["x", "z"])
    table["y"] = draw.poisson(np.exp(1 + table["x"] + 0.5 * table["z"] + draw.normal(0, 0.3, 3000)))
    multiplied, added = learn(table), learn(table, effects="add")
    assert multiplied.lines["multiplier"][1] == pytest.approx(math.e, rel=0.1)
    assert added.lines["multiplier"].isna().all()
    for result in (multiplied, added):
        assert result.predict(table)["prediction"].sum() == pytest.approx(table["y"].sum(), rel=0.01)


@pytest.mark.parametrize("effects", ["add", "multiply"])
def test_the_effects_on_a_sparse_amount_are_not_rounded_away(effects):
    cases = pd.DataFrame({"a": [0, 0, 1, 1], "y": [0, 1000, 0, 1000], "n": [59_400, 600, 39_780, 220]})
    result = learn(cases, numeric="y", weight="n", weight_kind="count", effects=effects)
    assert list(result.predict(cases)["prediction"]) == pytest.approx([10, 10, 5.5, 5.5], rel=0.03)


@pytest.mark.slow
def test_rows_that_are_held_in_chunks_give_the_same_card(monkeypatch):
    table = houses()
    whole = learn(table, "price", max_lines=6).model.structure.lines
    monkeypatch.setattr(grouped_rows, "CACHED_ROWS", 0)
    monkeypatch.setattr(grouped_rows, "CHUNK_ROWS", 250)
    assert learn(table, "price", max_lines=6).model.structure.lines == whole


def test_a_chart_has_the_points_of_the_card():
    draw = np.random.default_rng(0)
    days = pd.Timestamp("2019-01-01") + pd.to_timedelta(draw.integers(0, 900, 2000), "D")
    table = pd.DataFrame({"day": days.date, "x": draw.integers(0, 101, 2000)})
    table["y"] = 10 * (days >= "2020-01-01") + table["x"] / 10 + draw.normal(size=2000)
    view = view_of(learn(table, numeric="day").model)
    day, x = view.effect_charts
    assert [x.line[0], x.line[-1]] == [pytest.approx(end, abs=0.2) for end in ((0, -5), (100, 5))]
    assert [points for _, points in day.line] == pytest.approx([-10, -10, -10, 0, 0, 0], abs=0.2)
    assert list(day.across.labels.values()) == ["2019-10-02", "2020-03-30"]
    assert view.form.fields[0].start > "2020"


def test_effects_that_multiply_give_a_rare_dear_plan_its_mean():
    draw = np.random.default_rng(0)
    table = pd.DataFrame({"seats": draw.integers(1, 9, 8000), "plan": ["dear"] * 7 + ["basic"] * 7993})
    table["y"] = np.exp(table["seats"] / 4 + draw.normal(0, 0.1, 8000)) * np.where(table.index < 7, 500, 1)
    means = learn(table, effects="multiply").predict(table).groupby("plan")[["y", "prediction"]].mean()
    assert list(means["prediction"]) == pytest.approx(list(means["y"]), rel=0.02)


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([-999, *range(18, 80)], (-999,)),
        ([*range(1, 6), 97, 98, 99], (97, 98, 99)),
        ([-9, -8, -7, *range(100), 9999], (-9, -8, -7, 9999)),
        ([0, *range(1930, 2000)], (0,)),
        ([*range(-3, 30)], ()),
        ([*range(100)], ()),
        ([1, 2, 3, 24, 36, 60], ()),
        ([1, 2, 3, 5, 10, 25, 100], ()),
    ],
)
def test_codes_for_unknown_stand_apart(values, codes):
    listed = [Value(str(value), float(value), 10) for value in values]
    assert sentinels_of(ExactEncoding(Field("x", ValueType.INTEGER, "x"), listed)) == codes


@pytest.mark.slow
def test_a_code_beside_many_values_is_in_no_band():
    draw = np.random.default_rng(0)
    income = np.where(draw.random(30_000) < 0.1, 999_999_999, draw.integers(10_000, 90_000, 30_000))
    effect = np.select([income > 1e8, income > 70_000], [-5, 10], 0)
    table = pd.DataFrame({"income": income, "y": effect + draw.normal(size=30_000)})
    result = learn(table)
    assert [words for _, words, _ in printed_rows(result)] == ["", "> 70000 (not 999999999)", "999999999"]
    assert list(result.predict(table)["prediction"]) == pytest.approx(list(effect), abs=0.11)


@pytest.mark.slow
def test_the_bands_and_segments_get_the_total_of_a_summed_column():
    table = houses().assign(dear=lambda rows: rows["price"] > 2500)
    with sqlmine.connect(table) as db:
        result = db.scorecard(target="dear", include=["area", "state"], sum="price", folds=2)
    points = result.predict(table)["points"]
    ends = [float(band.conditions[0].at_most) for band in result.model.rules[:-1]]
    totals = table["price"].groupby(np.searchsorted(ends, points)).sum()
    assert list(result.rules["total"]) == pytest.approx(list(totals))
    assert result.show().count("Total price") == 2


@pytest.mark.parametrize(
    ("verb", "answers"), [("scorecard", ["probability", "points"]), ("tree", ["probability"])]
)
@pytest.mark.slow
def test_sql_gives_the_probability_or_the_points(cli, duck, verb, answers):
    table = houses().assign(dear=lambda rows: rows["price"] > 2500)[["age", "town", "dear"]]
    with duck.holding(table.to_dict("list")) as db:
        scored = getattr(db, verb)("t", target="dear", folds=2, name="m").predict("t")
    for answer in answers:
        sql = cli("show", duck.address, "m", "--format", "sql", "--answer", answer).stdout
        assert [given for (given,) in duck.run(f"SELECT {sql} FROM t")] == pytest.approx(list(scored[answer]))
    assert "goes with --format sql" in cli("show", duck.address, "m", "--answer", "points", status=2).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"increasing": "town"}, "town: it does not hold numbers"),
        ({"increasing": "age", "decreasing": "AGE"}, "age is in both"),
        ({"decreasing": "floor", "nominal": "floor"}, "floor is in both"),
        ({"increasing": "aera"}, "area"),
        ({"increasing": "price"}, "price is the target"),
        ({"max_pairs": -1}, "max_pairs"),
        ({"target": "age", "effects": "multiply"}, "never negative, and age goes down to -999"),
        ({"target": "floor > 3", "effects": "multiply"}, "is for amounts"),
    ],
)
def test_options_that_cannot_apply_are_refused(options, message):
    with pytest.raises(SqlmineError, match=message):
        learn(houses(100), **{"target": "price"} | options)


@pytest.mark.parametrize(
    "values",
    [
        20_200_101 + np.arange(5),
        np.arange(5) * 1e-8,
        np.array([0.1, 0.2, 0.3, 0.4, 0.5], np.float32),
        pd.to_datetime("2024-03-01 08:00") + pd.to_timedelta(np.arange(5), "h"),
        [time(hour) for hour in range(8, 13)],
    ],
)
@pytest.mark.slow
def test_a_column_of_narrow_values_has_a_card_and_a_page(values):
    draw = np.random.default_rng(0)
    places = draw.integers(0, 5, 500)
    table = pd.DataFrame({"x": pd.Series(values)[places].to_numpy()})
    table["y"] = np.exp(places / 2 + draw.normal(0, 0.05, 500))
    result = learn(table, numeric="x", effects="multiply")
    assert list(result.predict(table)["prediction"]) == pytest.approx(list(np.exp(places / 2)), rel=0.05)
    [chart] = view_of(result.model).effect_charts
    assert np.ptp([chart.across.place(x) for x, _ in chart.line]) > 0.5
    assert max(x for x, _ in chart.line) < 1 or not isinstance(values, list)
    assert "Score a case" in result.show("html")
