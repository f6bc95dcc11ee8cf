"""Which numbers are measures: as a target, as a column to learn from, and as a cause that is no leak."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import sqlmine
from sqlmine.source import sampling
from tests.support import data_file, roles

PRICES = np.array([5, 8, 10, 12, 15, 19, 20, 25, 29, 30, 35, 40, 49, 50, 60, 75, 80, 99, 120])


def profile(columns, target="y", **options):
    rows = len(next(iter(columns.values())))
    draw = np.random.default_rng(9)
    noise = {name: draw.random(rows) for name in ("n0", "n1")}
    with sqlmine.connect(pd.DataFrame(columns | noise)) as db:
        return db.profile(target=target, **options)


def kind(name, values, **options):
    table = pd.DataFrame({"x": np.random.default_rng(9).random(len(values)), name: values})
    with sqlmine.connect(table) as db:
        return db.tree(target=name, folds=0, max_leaves=2, **options).model.objective.name


def warned(result):
    return [column.name for column in result.model.columns if column.warning]


TARGETS = {
    "an even count": ("visits", lambda draw, rows: draw.integers(0, 25, rows), "amount"),
    "a small count": ("visits", lambda draw, rows: draw.poisson(1, rows), "amount"),
    "a quantity": ("quantity", lambda draw, rows: draw.integers(1, 5, rows), "amount"),
    "an unnamed count": ("y", lambda draw, rows: draw.poisson(12, rows), "amount"),
    "mostly none": ("y", lambda draw, rows: draw.poisson(20, rows) * (draw.random(rows) < 0.4), "amount"),
    "whole prices": ("y", lambda draw, rows: draw.choice(PRICES, rows), "amount"),
    "prices with cents": ("y", lambda draw, rows: draw.choice(PRICES[:4] - 0.01, rows), "amount"),
    "a flag": ("count", lambda draw, rows: draw.integers(0, 2, rows), "classes"),
    "a rating": ("score", lambda draw, rows: 1 + draw.binomial(4, 0.7, rows), "classes"),
    "stars": ("stars", lambda draw, rows: 1 + draw.binomial(4, 0.7, rows), "classes"),
    "digits": ("y", lambda draw, rows: draw.integers(0, 10, rows).astype(float), "classes"),
    "letters": ("y", lambda draw, rows: draw.integers(1, 27, rows), "classes"),
    "codes with a gap": ("y", lambda draw, rows: draw.choice([1, 1, 2, 2, 3, 5, 6, 7], rows), "classes"),
    "named codes": ("price_group", lambda draw, rows: draw.choice(PRICES, rows), "classes"),
}


@pytest.mark.parametrize(("name", "values", "expected"), TARGETS.values(), ids=TARGETS)
def test_the_kind_of_a_target_is_the_same_at_any_size(name, values, expected):
    draw = np.random.default_rng(0)
    assert [kind(name, values(draw, rows)) for rows in (200, 3000)] == [expected] * 2


def test_the_user_decides_the_kind_of_a_target():
    draw = np.random.default_rng(0)
    assert kind("price", draw.choice(PRICES, 200), nominal="price") == "classes"
    assert kind("label", draw.integers(0, 10, 200), numeric="label") == "amount"


def test_a_sample_rich_in_rare_classes_does_not_make_them_an_amount(monkeypatch):
    monkeypatch.setattr(sampling, "MOST_ROWS", 2000)
    rows = [16_000, 12_000, 8000, 4000, *[20] * 12]
    assert kind("y", np.repeat(np.arange(1, 17), rows)) == "classes"


def jumping(values, rates, rows=20_000, chances=None):
    """Each value has one of two rates, whatever its neighbours have."""
    draw = np.random.default_rng(0)
    place = draw.choice(len(values), rows, p=chances)
    return values[place], draw.random(rows) < draw.choice(rates, len(values))[place]


SPARSE = np.sort(np.random.default_rng(1).choice(5000, 60, replace=False))


@pytest.mark.parametrize(
    ("name", "values", "rates", "role"),
    [
        ("x", SPARSE, [0.2, 0.3], "ordered"),
        ("minute", np.arange(60), [0.2, 0.3], "ordered"),
        ("x", SPARSE, [0.3, 0.7], "distinct"),
        ("x", np.arange(60) + 101, [0.2, 0.3], "distinct"),
        ("store_number", SPARSE, [0.2, 0.3], "distinct"),
    ],
)
def test_a_measure_is_a_list_only_by_a_wide_margin(name, values, rates, role):
    column, labels = jumping(values, rates)
    assert roles(profile({name: column, "y": labels}))[name] == role


def test_jumps_among_the_rare_values_of_a_measure_make_no_list():
    column, labels = jumping(np.array([0, *SPARSE + 1]), [0.02, 0.98], chances=[0.97, *[0.0005] * 60])
    labels = np.where(column == 0, np.random.default_rng(2).random(len(column)) < 0.25, labels)
    assert roles(profile({"x": column, "y": labels}))["x"] == "ordered"


@pytest.mark.parametrize("spelling", ["%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M", "%Y-%m-%d"])
def test_times_as_text_are_never_a_list(duck, spelling):
    moments = np.array([(datetime(2024, 1, 1) + timedelta(at)).strftime(spelling) for at in range(50)])
    column, labels = jumping(moments, [0.3, 0.6], rows=2000)
    closed = np.where(labels ^ (np.arange(2000) % 5 == 0), column[::-1], None)
    with duck.holding({"opened": column.tolist(), "closed": closed.tolist(), "y": labels.tolist()}) as db:
        opened, closed, _ = db.profile("t", "y").model.columns
        assert db.profile("t", "y", nominal="opened").model.columns[0].used
    assert (opened.used, opened.reason) == (False, "dates or times as text; cast them in a SELECT")
    assert (closed.used, closed.reason) == (True, "only whether it is NULL")


def test_a_cause_that_nearly_fixes_an_amount_gets_a_note_and_no_warning():
    draw = np.random.default_rng(0)
    weight = draw.lognormal(0, 1, 4000)
    price = weight * draw.lognormal(0, 0.17, 4000)
    result = profile({"weight": weight, "y": price})
    assert warned(result) == []
    assert any("weight nearly tells the target" in note for note in result.model.notes)
    assert warned(profile({"gross": price * draw.uniform(1.15, 1.25, 4000), "y": price})) == ["gross"]


def test_a_pure_range_is_a_leak_only_if_a_default_parts_the_classes(site):
    draw = np.random.default_rng(0)
    gain = draw.uniform(1, 9000, 2000).round() * (draw.random(2000) < 0.15)
    labels = (gain > 6000) | (draw.random(2000) < 0.2)
    is_marked = labels & (draw.random(2000) < 0.3)
    table = {
        "gain": gain,
        "refund": draw.uniform(1, 900, 2000).round(2) * is_marked,
        "days": np.where(is_marked, -1, draw.integers(0, 900, 2000)),
        "y": labels,
    }
    with site.holding({name: values.tolist() for name, values in table.items()}) as db:
        result = db.profile("t", "y")
    assert set(warned(result)) == {"refund", "days"}


def test_adults_capital_is_measured_and_no_leak():
    with sqlmine.connect(data_file("uci/adult_train.csv")) as db:
        result = db.profile(target="class")
    assert [roles(result)[name] for name in ("capital_gain", "capital_loss")] == ["ordered"] * 2
    assert warned(result) == []
