"""New rows are read as the training rows were: in the model's zone, types and scales."""

import csv
import io
import json
import random
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import duckdb
import pandas as pd
import pytest

import sqlmine
from tests.file_support import workbook
from tests.support import heard, opened

# Time zones

MOMENTS = [datetime(2024, 1, 1, tzinfo=UTC) + timedelta(minutes=211 * at) for at in range(600)]
ZONES = {
    "duckdb": "SET TimeZone = '{}'",
    "postgresql": "SET TimeZone = '{}'",
    "mysql": "SET time_zone = '{}'",
}
ZONES["spark"] = "SET TIME ZONE '{}'"


def load_moments(site, label, zone="Asia/Tokyo"):
    """A zoned column, and a class by the clocks of one zone."""
    kind = "TIMESTAMPTZ" if site.name in ("duckdb", "postgresql") else "TIMESTAMP"
    rows = ", ".join(
        f"({kind} '{one:%Y-%m-%d %H:%M:%S}', {at % 7}, {int(label(one.astimezone(ZoneInfo(zone))))})"
        for at, one in enumerate(MOMENTS)
    )
    create = f"CREATE TABLE t (seen {kind}, other INT, y INT)"
    site.run(set_zone(site, "UTC"), create, f"INSERT INTO t VALUES {rows}")


def set_zone(site, zone):
    offsets = {"UTC": "+00:00", "Asia/Tokyo": "+09:00", "America/Lima": "-05:00"}
    return ZONES[site.name].format(offsets[zone] if site.name == "mysql" else zone)


@pytest.mark.parametrize(
    "engine", ["duck", "postgresql", "mysql", pytest.param("spark", marks=pytest.mark.spark)]
)
@pytest.mark.parametrize(
    ("label", "options"),
    [
        (lambda local: local.weekday() == 5, {"include": "seen.weekday"}),
        (lambda local: local.date() > date(2024, 2, 9), {"include": "seen", "no_derive": True}),
        (lambda local: local.hour > 17, {"derive": "h=EXTRACT(HOUR FROM seen)", "include": "h"}),
    ],
    ids=["weekday", "threshold", "stated"],
)
def test_every_clients_zone_gives_the_same_rows(request, engine, label, options):
    site = request.getfixturevalue(engine)
    load_moments(site, label)
    with site.connect() as db:
        db.engine.execute(set_zone(site, "Asia/Tokyo"))
        result = db.tree("t", target="y", folds=0, name="m", **options)
        assert result.model.time_zone in ("Asia/Tokyo", "+09:00")
        result.predict("t", view="scored")
        [(condition, support)] = db.engine.rows(
            "SELECT condition_sql, support FROM sqlmine_rules WHERE prediction = '1'"
        )
        db.engine.execute(set_zone(site, "America/Lima"))
        loaded = db.model("m")
        assert loaded.evaluate("t").accuracy == 1
        for wrong in (
            "scored WHERE prediction <> y",
            f"t WHERE {loaded.show('sql')} <> y",
            f"({loaded.show('query')}) AS q WHERE prediction <> y",
        ):
            assert db.engine.row(f"SELECT COUNT(*) FROM {wrong}") == (0,)
        matched = f"SELECT COUNT(*) FROM ({loaded.model.source_sql}) AS s WHERE {condition}"
        assert db.engine.row(matched) == (support,)
        db.engine.execute(set_zone(site, "UTC"))


def test_children_are_counted_up_to_the_same_instant_in_every_zone(postgresql):
    postgresql.run(
        "CREATE TABLE customers AS SELECT r AS customer_id, DATE '2024-03-01' AS day, r % 2 = 0 AS y"
        " FROM generate_series(1, 200) AS r",
        "CREATE TABLE calls AS SELECT customer_id, TIMESTAMPTZ '2024-03-01 00:00+00'"
        " + CASE WHEN y THEN -n ELSE n END * INTERVAL '1 hour' AS made"
        " FROM customers, generate_series(1, 1 + customer_id % 3) AS n",
    )
    with postgresql.connect() as db:
        db.engine.execute("SET TimeZone = 'UTC'")
        db.tree("customers", target="y", join=True, as_of="day", folds=0, name="m")
        db.engine.execute("SET TimeZone = 'Asia/Tokyo'")
        assert db.evaluate("m", "customers").accuracy == 1
        assert db.engine.row(f"SELECT bool_and(prediction = y) FROM ({db.show('m', 'query')}) AS q") == (
            True,
        )


def test_a_file_is_read_in_the_models_zone_unless_it_names_one(duck, tmp_path):
    load_moments(duck, lambda local: local.weekday() == 5)
    with duck.connect() as db:
        db.engine.execute("SET TimeZone = 'Asia/Tokyo'")
        db.tree("t", target="y", folds=0, name="m", include="seen.weekday")
    (tmp_path / "new.csv").write_text(
        "seen,n\n2024-06-08 02:00,1\n2024-06-07T17:00:00Z,2\n2024-06-07 17:00,3\n"
    )
    with sqlmine.connect(tmp_path / "new.csv", store=duck.address) as db:
        assert list(db.predict("m")["prediction"]) == [1, 1, 0]


@pytest.mark.parametrize(
    "mode", ["DEFAULT", "'TRADITIONAL'", "'ANSI,NO_BACKSLASH_ESCAPES,EMPTY_STRING_IS_NULL'"]
)
def test_zero_dates_and_backslashes_score_alike_in_every_sql_mode(mysql, mode):
    days, texts = ("0000-00-00", "2020-00-00", "2021-05-05", "2022-05-05"), ("a\\\\b", "", "c")
    rows = ", ".join(
        f"('{day}', '{text}', {int(day < '2021' or text != 'c')})"
        for day in days
        for text in texts
        for _ in range(20)
    )
    create = "CREATE TABLE t (day DATE NOT NULL, kind TEXT, y INT)"
    mysql.run("SET sql_mode = ''", create, f"INSERT INTO t VALUES {rows}")
    with mysql.connect() as db:
        result = db.tree("t", target="y", folds=0, no_derive=True)
        assert set(result.model.tested_columns) == {"day", "kind"}
        result.predict("t", view="scored")
    for wrong in ("scored WHERE NOT prediction <=> y", f"t WHERE NOT ({result.show('sql')}) <=> y"):
        assert mysql.run(f"SET sql_mode = {mode}", f"SELECT COUNT(*) FROM {wrong}") == [(0,)]


# Types


def scored_file(cli, tmp_path, training, scored, *options):
    """The predictions for one CSV file of a model of another, and the notices."""
    (tmp_path / "train.csv").write_text(training, encoding="utf-8")
    (tmp_path / "new.csv").write_text(scored, encoding="utf-8")
    cli("tree", "train.csv", "--target", "y", "--folds", 0, "--name", "m", *options)
    result = cli("predict", "new.csv", "m")
    return "".join(row["prediction"] for row in csv.DictReader(io.StringIO(result.stdout))), result


def lines(header, *rows, times=15):
    return "\n".join([header, *rows * times, ""])


AMOUNTS = lines("x;y", *(f"{at},5;{'ab'[at > 20]}" for at in range(41)), times=2)
DAYS = lines(
    "x,y", *(f"{date(2024, 1, 1) + timedelta(3 * at):%d/%m/%Y},{'ab'[at > 20]}" for at in range(41)), times=2
)


@pytest.mark.parametrize(
    ("training", "scored", "expected"),
    [
        (lines("x,y", "True,a", "False,b"), "x,n\nTRUE,1\nFALSE,2\nfalse,3\n", "abb"),
        (lines("x,y", "01581,a", "90210,b", "60601,a"), "x,n\n90210,1\n60601,2\n", "ba"),
        (lines("x,y", "01581,b", "90210,a", "60601,a"), "x,n\n1581,1\n60601,2\n", "ba"),
        (lines("x,y", "1.10,b", "1.1,a", "beta,a", "rc,a"), "x,n\n1.10,1\n1.1,2\n", "ba"),
        (lines("x,y", "00501,b", "90210,a", "60601,a"), "x,n\n501.0,1\n60601.0,2\n", "ba"),
        (lines("x,y", "US,b", "DE,a", "FR,a"), "x,n\nus,1\nde,2\n", "ba"),
        (AMOUNTS, "x;n\n1,250;1\n30,125;2\n", "ab"),
        (lines("x,y", *(f"{at},{'ab'[at > 5]}" for at in range(20)), times=3), "x,n\nNA,1\n", "b"),
        (DAYS, "x,n\n01/04/2024,1\n04/01/2024,2\n", "ba"),
    ],
    ids=[
        "case",
        "postcodes",
        "lost zero",
        "versions",
        "floats",
        "codes",
        "decimal mark",
        "only NA",
        "order of dates",
    ],
)
@pytest.mark.slow
def test_a_file_is_typed_as_the_models_columns_were(cli, tmp_path, training, scored, expected):
    assert scored_file(cli, tmp_path, training, scored, "--no-derive", "--include", "x")[0] == expected


def test_keys_that_are_equal_as_numbers_stay_apart(cli, tmp_path):
    result = scored_file(
        cli, tmp_path, lines("x,y", "p,a", "q,b"), "x,ref\np,1.10\nq,1.1\n", "--include", "x"
    )[1]
    assert [line.split(",")[1] for line in result.stdout.splitlines()] == ["ref", "1.10", "1.1"]


WRITTEN = {
    "account": ["000001", "000250", "031337"],
    "rate": ["1.10", "2.50", "3.99"],
    "fee": ["$700.50", "$1,200.00", "$3.00"],
    "opened": ["31/01/2024", "1/2/2024", "15/03/2024"],
    "seen": ["2024-01-31T13:05:00+02:00", "2024-01-31T14:05:00Z", "2024-02-01T09:00:00Z"],
    "answer": ["yes", "YES", "yes"],
    "visits": ["3", "NA", "12"],
    "remark": ["NA", "fine", "late"],
    "order_date": ["45352", "45353", "45354"],
}
"""Cells that typing would change."""
TYPED = {
    "n": [1, 2, 30],
    "share": [0.5, 1.0, 2.25],
    "whole": [12.0, 13.0, 7.0],
    "day": [date(2024, 1, 31)] * 3,
}
NEW = {"x": ["2.50", "30.00", "7.25"], **WRITTEN, **TYPED, "share": ["0.5", "1", "2.25"]}
ANSWERED = {"x": [2.5, 30.0, 7.25], **WRITTEN, **TYPED, "prediction": ["a", "b", "a"]}


@pytest.fixture
def new_rows(cli, tmp_path):
    """A file for the model `m`, which reads only `x`."""
    (tmp_path / "train.csv").write_text(AMOUNTS)
    cli("tree", "train.csv", "--target", "y", "--folds", 0, "--name", "m", "--include", "x")
    with (path := tmp_path / "new.csv").open("w", newline="") as file:
        csv.writer(file).writerows([list(NEW), *zip(*NEW.values(), strict=True)])
    return path


def picked(rows, names):
    return {name: [row[name] for row in rows] for name in names}


@pytest.mark.parametrize("large_bytes", [pytest.param(0, marks=pytest.mark.slow), 2**24])
def test_columns_pass_through_as_written_and_keep_a_type_that_loses_nothing(
    cli, new_rows, monkeypatch, large_bytes
):
    monkeypatch.setattr("sqlmine.files.loading.LARGE_BYTES", large_bytes)
    printed = list(csv.DictReader(io.StringIO(cli("predict", new_rows, "m").stdout)))
    assert (picked(printed, WRITTEN), list(printed[0])[: len(NEW) + 1]) == (WRITTEN, [*NEW, "prediction"])
    assert (
        picked(json.loads(cli("predict", new_rows, "m", "--json").stdout)["predictions"], WRITTEN) == WRITTEN
    )
    cli("predict", new_rows, "m", "--into", "scores")
    with duckdb.connect("sqlmine.duckdb") as store:
        stored = store.execute(f"SELECT {', '.join(ANSWERED)} FROM scores").fetchall()
    assert repr(stored) == repr(list(zip(*ANSWERED.values(), strict=True)))
    with sqlmine.connect(new_rows) as db:
        assert picked(db.predict("m").to_dict("records"), ANSWERED) == ANSWERED
        assert list(db.predict("m", keep="account").columns[:2]) == ["account", "prediction"]
    written = [list(row.values())[: len(NEW)] for row in printed]
    assert written == list(csv.reader(io.StringIO(new_rows.read_text())))[1:]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT * FROM new WHERE fee > 500", {"account": ["000001", "000250"], "x": [2.5, 30]}),
        (
            "SELECT x, t.account AS id, fee + 1 AS fee FROM new AS t ORDER BY 1 LIMIT 2",
            {"id": ["000001", "031337"], "fee": [701.5, 4]},
        ),
        ("SELECT * REPLACE (2 * rate AS rate) FROM new WHERE n = 1", {"account": ["000001"], "rate": [2.2]}),
        ("SELECT DISTINCT 1 AS x, answer FROM new", {"answer": ["yes"]}),
        ("SELECT max(x) AS x, max(fee) AS fee FROM new", {"fee": [1200]}),
    ],
)
@pytest.mark.filterwarnings("ignore:In new.csv")
@pytest.mark.slow
def test_a_query_passes_on_as_written_what_it_does_not_compute(new_rows, query, expected):
    with sqlmine.connect(new_rows) as db:
        scored = db.predict("m", query)
    assert picked(scored.to_dict("records"), expected) == expected
    assert not any(name.startswith("sqlmine") for name in scored)


def test_a_column_that_the_model_reads_is_given_back_as_written_too(cli, tmp_path):
    predictions, result = scored_file(
        cli, tmp_path, AMOUNTS, "x;n\n1,50 €;1\n1.030,00 €;2\n", "--include", "x"
    )
    assert (predictions, [row[0] for row in csv.reader(io.StringIO(result.stdout))]) == (
        "ab",
        ["x", "1,50 €", "1.030,00 €"],
    )


def test_a_sheets_text_stays_text_and_its_numbers_stay_numbers(new_rows, tmp_path):
    columns = {
        "x": [2.125, 30, 7],
        "account": WRITTEN["account"],
        "ratio": [1.234, 1 / 3, 2],
        "day": TYPED["day"],
    }
    path = workbook(tmp_path / "new.xlsx", Data=[list(columns), *zip(*columns.values(), strict=True)])
    with sqlmine.connect(path) as db:
        assert picked(db.predict("m").to_dict("records"), columns) == columns


def test_money_as_text_is_read_in_a_dataframe():
    with sqlmine.connect(pd.DataFrame({"x": [100.5, 900.5] * 20, "y": ["a", "b"] * 20})) as db:
        scored = db.tree(target="y", include="x", folds=0).predict(
            pd.DataFrame({"x": ["$96.34", "$1,896.00"]})
        )
    assert list(scored["prediction"]) == ["a", "b"]


def test_what_cannot_be_read_is_counted_named_and_given_back(cli, tmp_path):
    scored = "x,n\n31/02/2024,1\nsoon,2\nsoon,3\n20/04/2024,4\n,5\n"
    predictions, result = scored_file(cli, tmp_path, DAYS, scored, "--no-derive", "--include", "x")
    assert "count as missing (3 of the rows): 'soon' (2), '31/02/2024' (1)." in result.stderr
    assert (predictions[3], result.stdout.splitlines()[2][:7]) == ("b", "soon,2,")


def test_a_parquet_model_scores_a_csv_file(cli, tmp_path):
    rows = "SELECT r % 2 = 0 AS member, CAST(r % 10 / 10 AS REAL) AS share FROM range(200) AS q(r)"
    duckdb.execute(
        f"COPY (SELECT *, member AND share > 0.6::REAL AS y FROM ({rows})) TO '{tmp_path}/t.parquet'"
    )
    (tmp_path / "new.csv").write_text("member,share\nTRUE,0.6\nyes,0.8\nFalse,0.8\n")
    cli("tree", "t.parquet", "--target", "y", "--folds", 0, "--name", "m")
    assert [line.split(",")[2] for line in cli("predict", "new.csv", "m").stdout.split()[1:]] == [
        "false",
        "true",
        "false",
    ]


@pytest.mark.parametrize("index", [None, "id"])
def test_a_data_frame_keeps_its_index_and_order(index):
    frame = pd.DataFrame({"id": range(100, 300), "x": range(200), "code": ["7", "8"] * 100})
    frame["y"] = (frame["x"] > 80) & (frame["code"] == "7")
    frame = frame.set_index(index) if index else frame
    some = frame.sample(30, random_state=0).astype({"code": float, "x": str})
    with sqlmine.connect(frame) as db:
        result = db.tree(target="y", folds=0, numeric="x", exclude="id", nominal="code")
        assert result.predict().index.equals(frame.index)
        some["predicted"] = result.predict(some)["prediction"]
    assert list(some["predicted"]) == list(some["y"])


# Words

NEW_TEXTS = {"850-950": "b", "over 900": "b", "rất cao": "b", "Very very very high": "b", "700": "b"}
NEW_TEXTS |= {"100 to 200": "a", "<300": "a", "rất thấp": "a", "extremely small": "a", "12": "a"}


def pay(with_words):
    draw = random.Random(0)
    amounts = [draw.randrange(1000) for _ in range(400)]
    words = ["very low", "low", "medium", "high", "very high"]
    spelt = [words[one // 200] if at % 4 == 0 else str(one) for at, one in enumerate(amounts)]
    return {"pay": spelt if with_words else amounts, "y": ["ab"[one > 599] for one in amounts]}


@pytest.mark.parametrize("with_words", [True, False])
def test_new_words_and_ranges_are_placed(site, with_words):
    site.load("fresh", {"pay": [*NEW_TEXTS, "banana", "banana", None]})
    with site.holding(pay(with_words)) as db:
        db.tree("t", target="y", folds=0, name="m")
        scored, notices = heard(db.predict, "m", "fresh")
    predicted = dict(zip(scored["pay"].fillna("NULL"), scored["prediction"], strict=True))
    assert predicted == NEW_TEXTS | {"banana": predicted["NULL"], "NULL": predicted["NULL"]}
    assert "count as missing (2 of the rows): 'banana' (2)." in notices


def test_a_file_may_have_words_among_amounts_with_units(cli, tmp_path):
    training = lines(
        "pay,y", *(f"${one},{label}" for one, label in zip(*pay(False).values(), strict=True)), times=1
    )
    assert scored_file(cli, tmp_path, training, 'pay,n\n"$1,200",1\nvery low,2\n>900,3\n$5,4\n')[0] == "baba"


def test_a_format_1_model_places_words_and_compares_no_columns(duck):
    with opened(duck, 1) as db:
        rows = "SELECT 1 AS region_id, {} AS income, {} AS debt FROM range(100)"
        rules = [set(db.predict("tree", rows.format(text, 0))["rule"]) for text in ("'rất cao'", "'5-15'")]
        assert rules == [{2}, {1}]
        assert len(db.predict("tree", rows.format("NULL", "NULL"))) == 100
        with pytest.raises(sqlmine.SqlmineError, match="too old to place words"):
            db.predict("tree", rows.format("'low'", "'high'"))


def test_the_bare_na_of_r_comes_back_as_null_and_a_quoted_one_as_text(cli, tmp_path):
    scored = '"x","land"\n1.5,"NA"\n2.5,NA\n3.5,"DE"\n'
    printed = scored_file(cli, tmp_path, AMOUNTS, scored, "--include", "x")[1].stdout
    assert [row["land"] for row in csv.DictReader(io.StringIO(printed))] == ["NA", "", "DE"]
