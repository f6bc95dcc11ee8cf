"""A model's SQL gives the same rows for every client and on every engine, whatever their zones."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from sqlmine import SqlmineError
from sqlmine.source.derived import Computed, Formula
from sqlmine.source.recipe import Recipe
from sqlmine.source.tables import open_source

SLOW, SPARK = pytest.mark.slow, pytest.mark.spark
ENGINES = ["duck", "sqlite", pytest.param("postgresql", marks=SLOW), pytest.param("mysql", marks=SLOW)]
WITH_SPARK = [*ENGINES, pytest.param("spark", marks=SPARK)]
MOMENTS = [datetime(2024, 1, 1, tzinfo=UTC) + timedelta(minutes=611 * at) for at in range(600)]
SET_ZONE = {"mysql": "SET time_zone = '{}'", "spark": "SET TIME ZONE '{}'"}
OFFSETS = {"UTC": "+00:00", "Etc/GMT-12": "+12:00", "Etc/GMT+12": "-12:00", "Asia/Tokyo": "+09:00"}


def set_zone(site, zone):
    if site.name == "sqlite":
        return "SELECT 1"
    return SET_ZONE.get(site.name, "SET TimeZone = '{}'").format(
        OFFSETS[zone] if site.name == "mysql" else zone
    )


@pytest.fixture
def on(request):
    """The site of an engine, whose session is in UTC again afterwards."""
    site = request.getfixturevalue(request.param)
    yield site
    site.run(set_zone(site, "UTC"))


def load_moments(site, label, zone):
    """A zoned column, and a class by the clocks of one zone."""
    kind = "TIMESTAMPTZ" if site.name in ("duckdb", "postgresql") else "TIMESTAMP"
    rows = (f"{moment:%Y-%m-%d %H:%M:%S}" for moment in MOMENTS)
    labels = (int(label(moment.astimezone(ZoneInfo(zone)))) for moment in MOMENTS)
    typed = "" if site.name == "sqlite" else kind
    values = ", ".join(f"({typed} '{text}', {y})" for text, y in zip(rows, labels, strict=True))
    site.run(
        set_zone(site, "UTC"),
        "DROP TABLE IF EXISTS t",
        f"CREATE TABLE t (seen {kind}, y INT)",
        f"INSERT INTO t VALUES {values}",
    )


def wrong_rows(site, zone, prediction):
    return site.run(set_zone(site, zone), f"SELECT COUNT(*) FROM t WHERE COALESCE({prediction}, -1) <> y")[0][
        0
    ]


LEARNED_FROM = {
    "weekday": (lambda local: local.weekday() == 5, {"include": "seen.weekday"}),
    "threshold": (lambda local: local.date() > date(2024, 5, 9), {"include": "seen", "no_derive": True}),
}


def learn(site, setting, zone, kind):
    label, options = LEARNED_FROM[kind]
    load_moments(site, label, zone)
    with site.connect() as db:
        db.engine.execute(setting)
        return db.tree("t", target="y", folds=0, **options)


@pytest.mark.parametrize("on", WITH_SPARK, indirect=True)
@pytest.mark.parametrize("kind", LEARNED_FROM)
@pytest.mark.parametrize(
    ("origin", "setting"),
    [
        pytest.param("postgresql", "SET TIME ZONE 9", marks=SLOW),
        pytest.param("mysql", "SET time_zone = '+09:00'", marks=SLOW),
    ],
)
def test_a_zoned_models_sql_for_another_engine(request, on, kind, origin, setting):
    result = learn(request.getfixturevalue(origin), setting, "Asia/Tokyo", kind)
    load_moments(on, LEARNED_FROM[kind][0], "Asia/Tokyo")
    assert wrong_rows(on, "Etc/GMT+12", result.show("sql", on.name)) == 0


@pytest.mark.parametrize("kind", LEARNED_FROM)
def test_sqlite_follows_a_zones_summer_time(duck, sqlite, kind):
    result = learn(duck, "SET TimeZone = 'America/New_York'", "America/New_York", kind)
    load_moments(sqlite, LEARNED_FROM[kind][0], "America/New_York")
    assert wrong_rows(sqlite, "UTC", result.show("sql", "sqlite")) == 0


@SLOW
def test_a_zone_that_mariadb_lacks_is_an_error_and_no_wrong_answer(duck, mysql):
    import pymysql

    result = learn(duck, "SET TimeZone = 'America/New_York'", "America/New_York", "weekday")
    load_moments(mysql, LEARNED_FROM["weekday"][0], "America/New_York")
    with pytest.raises(pymysql.MySQLError):
        wrong_rows(mysql, "UTC", result.show("sql", "mysql"))
    mysql.run(
        "INSERT IGNORE INTO mysql.time_zone VALUES (99, 'N')",
        "INSERT IGNORE INTO mysql.time_zone_name VALUES ('Asia/Tokyo', 99)",
        "INSERT IGNORE INTO mysql.time_zone_transition_type VALUES (99, 0, 32400, 0, 'JST')",
    )
    result = learn(duck, "SET TimeZone = 'Asia/Tokyo'", "Asia/Tokyo", "weekday")
    load_moments(mysql, LEARNED_FROM["weekday"][0], "Asia/Tokyo")
    assert wrong_rows(mysql, "UTC", result.show("sql", "mysql")) == 0


@SLOW
def test_cet_has_summer_time_on_postgresql(postgresql):
    result = learn(postgresql, "SET TimeZone = 'CET'", "CET", "weekday")
    assert wrong_rows(postgresql, "UTC", result.show("sql")) == 0


@pytest.mark.parametrize(
    "on", [*ENGINES[:1], *ENGINES[2:], pytest.param("spark", marks=SPARK(in_ci=False))], indirect=True
)
@pytest.mark.parametrize("zones", [("Etc/GMT-12", "Etc/GMT+12"), ("Etc/GMT+12", "Etc/GMT-12")])
def test_today_is_the_models_in_any_clients_zone(on, zones):
    """The two zones are a day apart at all times."""
    (own, clients), ids = zones, range(240)
    today = datetime.now(ZoneInfo(own)).date()
    days = [today - timedelta(at % 12) for at in ids]
    on.load("people", {"person_id": list(ids), "joined": days, "y": [int(at % 12 > 5) for at in ids]})
    on.load("visits", {"person_id": [*ids, *ids], "day": [*days, *[today - timedelta(400)] * len(ids)]})
    age = "CURRENT_DATE - joined" if on.name in ("duckdb", "postgresql") else "DATEDIFF(CURRENT_DATE, joined)"
    ways = {
        "stated": {"derive": f"age={age}", "include": "age"},
        "recency": {
            "join": True,
            "key": "visits.person_id=people.person_id",
            "as_of": str(today),
            "include": "visits.days_since_last",
        },
    }
    with on.connect() as db:
        for name, options in ways.items():
            db.engine.execute(set_zone(on, own))
            db.tree("people", target="y", folds=0, name=name, **options)
            db.engine.execute(set_zone(on, clients))
            db.predict(name, "people", view=name)
            if datetime.now(ZoneInfo(own)).date() == today:  # midnight has not passed meanwhile
                assert db.engine.row(f"SELECT COUNT(*) FROM {name} WHERE prediction <> y") == (0,)


@pytest.mark.parametrize("on", WITH_SPARK, indirect=True)
def test_days_between_are_the_same_on_every_engine(on):
    start = datetime(2024, 3, 10, 1)  # New York's clocks change an hour later
    hundredths = {10_800: 13, 12_528: 15, 24_624: 29, 49_248: 57, 86_400: 100, -10_800: -13, 12_527: 14}
    kind = {"spark": "TIMESTAMP_NTZ", "mysql": "DATETIME"}.get(on.name, "TIMESTAMP")
    typed = "" if on.name in ("sqlite", "mysql") else kind
    values = ", ".join(
        f"({typed} '{start}', {typed} '{start + timedelta(seconds=seconds)}', {seconds})"
        for seconds in hundredths
    )
    on.run(f"CREATE TABLE t (sent {kind}, paid {kind}, seconds INT)", f"INSERT INTO t VALUES {values}")
    with on.connect() as db:
        db.engine.execute(set_zone(on, "UTC" if on.name == "mysql" else "America/New_York"))
        table = open_source(db.engine, "t")
        _, derived = Recipe((Computed("days", Formula.DAYS, ("sent", "paid")),)).fitted(table)
        days = db.engine.rows(f"SELECT seconds, days FROM ({derived.sql}) AS derived")
    assert dict(days) == {seconds: rounded / 100 for seconds, rounded in hundredths.items()}


@SLOW
def test_an_event_at_infinity_is_a_stray(duck, postgresql):
    rules = []
    for site in (duck, postgresql):
        site.run(
            "CREATE TABLE customers AS SELECT r AS customer_id FROM generate_series(1, 200) AS q(r)",
            "CREATE TABLE orders AS"
            " SELECT customer_id, DATE '2024-01-01' + CAST(n * 9 + customer_id % 9 AS INT) AS day"
            " FROM customers, generate_series(0, 39) AS q(n) WHERE n < 5 + customer_id % 70",
            "INSERT INTO orders VALUES (1, 'infinity'), (2, '-infinity')",
        )
        with site.connect() as db:
            result = db.tree("customers", target="next.orders.count = 0", horizon=30)
            assert result.model.backtest.cutoffs[-1] == "2024-11-25"
            assert len(result.predict("customers", as_of="2024-12-25")) == 200
            rules.append([(rule.conditions, rule.outcome.rows) for rule in result.model.rules])
    assert rules[0] == rules[1]


@SLOW
def test_a_zone_without_a_name_is_refused_for_another_engine(mysql):
    result = learn(mysql, "SET time_zone = '+09:00'", "Asia/Tokyo", "weekday")
    mysql.run("UPDATE sqlmine_models SET time_zone = 'SYSTEM'")
    with mysql.connect() as db, pytest.raises(SqlmineError, match="has no name"):
        db.show(result.name, "sql", "postgresql")


@pytest.mark.parametrize("on", ENGINES, indirect=True)
@pytest.mark.parametrize(("as_of", "counts"), [("signed_up", [1, 0, 0]), ("2024-06-30", [1, 1, 2])])
def test_a_cutoff_minds_the_parts_of_a_second(on, as_of, counts):
    signed_up = datetime(2024, 6, 30, 10, 0, 0, 100_000)
    calls = [signed_up, signed_up.replace(microsecond=900_000), datetime(2024, 6, 30, 23, 59, 59, 500_000)]
    on.load("people", {"person_id": [0, 1, 2], "signed_up": [signed_up] * 3, "y": ["a", "b", "a"]})
    on.load("calls", {"person_id": [0, 1, 2, 2, 2], "made": [*calls, calls[1], datetime(2024, 7, 1)]})
    with on.connect() as db:
        options = {"key": "calls.person_id=people.person_id", "as_of": as_of, "numeric": "calls.count"}
        rows = db.profile("people", "y", join=True, **options).model.source_sql
        counted = db.engine.rows(f"SELECT {on.quote('calls.count')} FROM ({rows}) AS t ORDER BY person_id")
    assert counted == [(count,) for count in counts]
