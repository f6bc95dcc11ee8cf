"""Parents, their traits and the time axis. `benchmarks.sweeps` measures the rates."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import sqlmine
from benchmarks.known import related
from benchmarks.known.draws import learned
from benchmarks.known.related import Clients
from benchmarks.sweeps import is_credited
from tests.support import read_data
from tests.test_mixed_columns import salaries

pytestmark = [pytest.mark.duckdb, pytest.mark.thorough]

SIZES = [Clients(100, 2), Clients(60, 20), Clients(60, 21), Clients(8, 100), Clients(19, 60)]


def tree_of(rows, **options):
    with sqlmine.connect(rows) as db:
        return db.tree(target="y", **options)


def roles_of(rows):
    with sqlmine.connect(rows) as db:
        return {column.name: (column.role, column.used) for column in db.profile(target="y").model.columns}


def words_of(result):
    return " ".join(result.show().split())


@pytest.mark.parametrize("chances", ["toss", "rate"])
@pytest.mark.parametrize("clients", SIZES, ids=lambda clients: clients.__name__)
def test_noise_is_not_credited_to_the_traits_of_a_parent(clients, chances):
    assert not is_credited(replace(clients, chances=chances), seed=clients.rows_each)


@pytest.mark.parametrize("driver", ["age", "amount"])
@pytest.mark.parametrize("rows_each", [3, 40])
def test_a_true_driver_is_found_among_parents(rows_each, driver):
    assert is_credited(Clients(100, rows_each, "rate", driver), seed=rows_each)


def test_a_model_that_leans_on_an_id_gives_its_scores_on_known_and_new_values():
    random = np.random.default_rng(0)
    stores = random.integers(0, 40, 4000)
    chances = random.choice([0.15, 0.85], 40)[stores]
    rows = pd.DataFrame({"store": [f"S{store}" for store in stores], "size": random.normal(size=4000)})
    result = tree_of(rows.assign(y=random.random(4000) < chances))
    validation = result.validation
    assert validation.known_columns == ("store",)
    assert (validation.auc.value, validation.auc_on_new_values) == pytest.approx((0.85, 0.5), abs=0.03)
    assert (
        f"known values of store: its AUC is {validation.auc.value:.2f} on those, and about 0.50"
        in words_of(result)
    )


def test_amounts_mixed_with_words_are_no_labels_that_new_rows_would_lack():
    result = tree_of(pd.DataFrame(salaries()))
    assert (list(result.model.tested_columns), result.validation.known_columns) == (["salary"], None)


def test_a_few_numbered_grades_are_no_labels_that_new_rows_would_lack():
    random = np.random.default_rng(0)
    grades = random.integers(0, 7, 2000)
    rows = pd.DataFrame({"grade": grades, "y": random.random(2000) < np.where(grades % 2, 0.9, 0.1)})
    result = tree_of(rows, nominal="grade")
    assert (list(result.model.tested_columns), result.validation.known_columns) == (["grade"], None)


def test_the_traits_of_sellers_and_buyers_get_no_credit():
    rows = related.crossed_ids(np.random.default_rng(0)).rows
    result = tree_of(rows.astype({"seller_id": str, "buyer_id": str}))
    assert not [name for name in result.model.tested_columns if name.endswith(related.TRAITS)]
    assert result.validation.known_columns == ("seller_id",)


def test_two_crossed_parents_are_both_kept_out_of_their_own_test():
    random = np.random.default_rng(0)
    sides = [
        related.traits(random, 300).assign(id=range(300), odds=random.normal(0, 3, 300)).add_prefix(side)
        for side in ("seller_", "buyer_")
    ]
    rows = pd.concat(
        [side.iloc[random.integers(0, 300, 3000)].reset_index(drop=True) for side in sides], axis=1
    )
    odds = rows.pop("seller_odds") + rows.pop("buyer_odds")
    validation = tree_of(rows.assign(y=odds + random.logistic(size=3000) > 0)).validation
    assert sorted(validation.group_by.split(" and by ")) == ["buyer_id", "seller_id"]
    assert validation.verdict == "no better than guessing"


def test_the_columns_of_unnamed_clusters_are_not_called_leaks():
    result = tree_of(related.unnamed_clusters(np.random.default_rng(0), rows=6000).rows)
    assert (result.validation.verdict, result.validation.group_by) == (
        "no better than guessing",
        "nearly equal rows",
    )
    assert not any(column.warning for column in result.model.columns)


@pytest.mark.parametrize(
    "shape",
    [
        related.walks_by_iso_text,
        related.walks_by_month_text,
        related.walks_by_parts,
        related.walks_in_row_order,
    ],
)
def test_time_is_seen_however_it_is_written(shape):
    with learned(shape, 1, keeps_names=True) as (_, result, _):
        assert result.validation.is_forward


def test_a_steady_trend_reports_its_forward_score_and_a_range_that_holds_later():
    rows = related.steady_trend(np.random.default_rng(0), months=280).rows
    with sqlmine.connect(rows[:240]) as db:
        result = db.tree(target="y")
        later = result.evaluate(rows[240:])
    low, high = result.validation.r2_interval
    assert result.validation.is_forward
    assert result.validation.r2 < 0
    assert low < later.r2 < high
    assert later.scores.coverage >= 0.8


def test_a_panel_is_tested_forward_if_only_its_measurements_move():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"year": np.repeat(np.arange(70, 90), 30), "size": random.normal(size=600)})
    rows["price"], rows["wage"] = (rows["year"] + random.normal(size=600) for _ in range(2))
    result = tree_of(rows.assign(y=rows["size"] + random.normal(size=600)))
    assert (result.validation.is_forward, result.validation.verdict) == (True, "predicts")
    assert "Several columns move with year, so it is tested on later rows" in words_of(result)


@pytest.mark.parametrize("lean", [0, 0.3, 3])
def test_a_sequence_has_the_same_role_in_any_place(lean):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"n": np.arange(1000), "x": random.normal(size=1000)})
    rows["y"] = lean * (rows["n"] / 500 - 1) + random.logistic(size=1000) > 0
    assert roles_of(rows) == roles_of(rows[["x", "n", "y"]])


def test_a_year_stays_beside_its_url():
    random = np.random.default_rng(0)
    years = random.integers(1950, 2020, 2000)
    rows = pd.DataFrame({"url": [f"https://example.org/season/{year}" for year in years], "year": years})
    roles = roles_of(rows.assign(y=random.random(2000) < np.where(years > 1990, 0.7, 0.3)))
    assert (roles["year"], roles["url"][1]) == (("ordered", True), False)


def test_an_id_that_is_left_out_still_groups_the_rows():
    rows = Clients(60, 40, "rate")(np.random.default_rng(0)).rows
    validation = tree_of(rows, exclude="client_id").validation
    assert (validation.verdict, validation.group_by) == ("no better than guessing", "client_id")


def test_another_column_of_1_to_12_is_not_the_month_of_a_named_year():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"year": random.integers(1990, 2020, 900), "grade": random.integers(1, 13, 900)})
    assert (
        "periods with year after"
        in tree_of(rows.assign(y=rows["year"] + random.normal(0, 5, 900))).validation.method
    )


def test_the_advice_against_a_time_in_text_works():
    rows = related.walks_by_month_text(np.random.default_rng(0)).rows
    assert "If day is no order in time, add --nominal day." in words_of(tree_of(rows))
    assert not tree_of(rows, nominal="day").validation.is_forward


def test_the_score_on_new_values_minds_the_counts():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"store": [f"S{store}" for store in range(40)], "n": random.choice([15, 85], 40)})
    counted = pd.concat([rows.assign(y=True), rows.assign(y=False, n=100 - rows["n"])], ignore_index=True)
    validation = tree_of(counted, weight="n", weight_kind="count").validation
    assert (validation.known_columns, validation.auc_on_new_values) == (("store",), 0.5)


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y %H:%M"])
@pytest.mark.parametrize("step", ["D", "MS"])
def test_a_date_with_its_year_last_orders_the_rows_as_a_typed_one_does(spelling, step):
    rows = related.steady_trend(np.random.default_rng(0)).rows
    rows["month"] = pd.date_range("2000-01-01", periods=len(rows), freq=step)
    typed, written = (
        tree_of(one).validation for one in (rows, rows.assign(month=rows["month"].dt.strftime(spelling)))
    )
    assert written.is_forward
    assert written.method == typed.method.replace(" 00:00:00", "")


def test_a_named_measure_is_no_list_of_patients():
    random = np.random.default_rng(0)
    ages = np.repeat(np.arange(20, 60), 20)
    rows = pd.DataFrame({"age": ages, "y": random.random(800) < random.choice([0.1, 0.9], 60)[ages]})
    assert roles_of(rows)["age"] == ("ordered", True)


def test_a_second_numbering_of_a_few_stores_does_not_make_them_parents():
    random = np.random.default_rng(0)
    stores = random.integers(0, 5, 1000)
    rows = pd.DataFrame({"store": stores, "outlet": (stores + 1) % 5})
    validation = tree_of(rows.assign(y=random.random(1000) < (stores + 1) / 6)).validation
    assert (validation.verdict, validation.group_by) == ("predicts", None)


@pytest.mark.parametrize("name", ["ionosphere", "wdbc", "zoo"])
def test_strong_causes_among_their_like_get_no_warning_of_a_leak(name):
    with sqlmine.connect(pd.DataFrame(read_data(f"uci/{name}.csv"))) as db:
        assert not any(column.warning for column in db.profile(target="class").model.columns)
