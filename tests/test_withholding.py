"""The values of the columns that a user leaves out stay at the source, and still keep the test honest."""

import random
from datetime import date, datetime, timedelta

import pytest

SECRETS = {
    "name": [f"secret {at}" for at in range(300)],
    "body": [f"secret {at} " * 18 for at in range(300)],
    "ssn": [987_650_000 + 7 * at for at in range(300)],
    "salary": [98_765.25 + at for at in range(300)],
    "born": [date(1961, 1, 1) + timedelta(at) for at in range(300)],
    "seen": [datetime(1961, 1, 1, 9) + timedelta(hours=at) for at in range(300)],
}
TABLE = {"x": [at * 7 % 60 for at in range(300)], "y": [at * 7 % 60 > 30 for at in range(300)], **SECRETS}


@pytest.fixture(
    params=[
        "sqlite",
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("postgresql", "mysql")),
        pytest.param("spark", marks=pytest.mark.spark(in_ci=False)),
    ]
)
def copied(request):
    """Each engine whose rows are copied for the search."""
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("options", [{"exclude": list(SECRETS)}, {"include": "x"}])
@pytest.mark.parametrize("is_sampled", [False, True])
def test_no_value_of_a_column_that_is_left_out_reaches_the_disk(copied, monkeypatch, options, is_sampled):
    if is_sampled:
        monkeypatch.setattr("sqlmine.source.sampling.MOST_ROWS", 200)
    with copied.holding(TABLE) as db:
        export, files = db.engine.export, []

        def export_and_read(query, path):
            export(query, path)
            files.append(path.read_text())

        monkeypatch.setattr(db.engine, "export", export_and_read)
        result = db.tree("t", target="y", folds=0, **options)
        assert result.evaluate("t").accuracy == 1
    assert files
    assert not any(part in text for part in ("secret", "9876", "1961") for text in files)


@pytest.mark.parametrize("spelt", [int, "P{:04}".format])
def test_an_excluded_id_still_keeps_its_rows_in_one_fold(copied, duck, spelt):
    draw = random.Random(0)
    patients = [
        (spelt(500 + at), draw.randrange(99), draw.randrange(99), draw.choice("ab")) for at in range(80)
    ]
    table = dict(
        zip(["patient", "age", "weight", "y"], map(list, zip(*patients * 6, strict=True)), strict=True)
    )
    table["pulse"] = [draw.randrange(99) for _ in table["y"]]
    validations = []
    for site in (copied, duck):
        with site.holding(table) as db:
            validations.append(db.tree("t", target="y", exclude="patient").validation)
    assert validations[0].group_by == "patient"
    assert validations[0] == validations[1]


def test_an_excluded_date_still_orders_the_test(copied):
    days = range(400)
    table = {
        "day": [date(1961, 1, 1) + timedelta(day) for day in days],
        "level": [day // 40 * 7 % 10 for day in days],
        "y": ["ab"[day // 40 % 2] for day in days],
    }
    with copied.holding(table) as db:
        report = db.tree("t", target="y", exclude="day").show()
    assert "with the latest day" in " ".join(report.split())
    assert "1970" not in report


def test_an_excluded_column_that_is_summed_or_compared_is_read(copied):
    with copied.holding(TABLE) as db:
        rules = db.tree("t", target="y", exclude="salary", sum="salary", folds=0).rules
        assert rules["total"].sum() == pytest.approx(sum(SECRETS["salary"]))
        change = db.diff(
            "t", metric="sum(salary)", before="x < 30", after="x >= 30", include="y"
        ).model.change
        assert change.before + change.after == pytest.approx(sum(SECRETS["salary"]))


def test_the_start_of_an_excluded_key_still_names_its_parent(copied):
    draw = random.Random(0)
    orders = [(10_000 + number, draw.randrange(500), draw.choice("ab")) for number in range(150)]
    lines = [(f"{number}-{line}", fee + draw.random(), y) for number, fee, y in orders for line in range(6)]
    table = dict(zip(["line_id", "fee", "y"], map(list, zip(*lines, strict=True)), strict=True))
    with copied.holding(table) as db:
        validation = db.tree("t", target="y", exclude="line_id").validation
    assert (validation.group_by, validation.verdict) == ("start of line_id", "no better than guessing")
