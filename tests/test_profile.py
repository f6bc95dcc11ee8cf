import random
from datetime import date
from itertools import permutations

import pytest

from sqlmine import SqlmineError
from tests.support import kept, read_data, roles


def customers(rows=300):
    draw = random.Random(0)
    cities = [draw.randrange(12) for _ in range(rows)]
    celsius = [draw.randrange(30) for _ in range(rows)]
    labels = [draw.choice(["kept", "lost"]) for _ in range(rows)]
    return {
        "serial": list(range(1000, 1000 + rows)),
        "mail": [f"user{at}@example.com" for at in range(rows)],
        "line": [draw.randrange(2 * 10**9, 9 * 10**9) for _ in range(rows)],
        "remark": [f"Asked on day {at % 90} about the delivery of it" for at in range(rows)],
        "brand": ["ours"] * rows,
        "city": [f"city {city}" for city in cities],
        "town": [f"town {11 - city}" for city in cities],
        "country": [f"country {city % 3}" for city in cities],
        "celsius": celsius,
        "fahrenheit": [degrees * 1.8 + 32 for degrees in celsius],
        "scrambled": [degrees * 7 % 30 for degrees in celsius],
        "shipper_id": [draw.randrange(3) for _ in range(rows)],
        "order_id": [at // 3 for at in range(rows)],
        "voucher": [f"v{at // 3}" for at in range(rows)],
        "weight": [draw.random() for _ in range(rows)],
        "is_lost": [label == "lost" for label in labels],
        "stage": [f"{label} {draw.randrange(2)}" for label in labels],
        "y": labels,
    }


@pytest.mark.spark_in_ci
def test_each_column_gets_its_role_and_a_reason(site):
    with site.holding(customers()) as db:
        result = db.profile("t", "y")
    assert roles(result) == {
        **dict.fromkeys(["serial", "mail"], "key"),
        **dict.fromkeys(["city", "country", "shipper_id", "stage"], "nominal"),
        **dict.fromkeys(["line", "celsius", "scrambled", "weight"], "ordered"),
        **dict.fromkeys(["town", "fahrenheit"], "duplicate"),
        **dict.fromkeys(["order_id", "voucher"], "identifier"),
        "remark": "memo",
        "brand": "constant",
        "is_lost": "target copy",
        "y": "target",
    }
    assert all(column.reason for column in result.model.columns)
    assert {(("city",), "country"), (("stage",), "y")} <= {
        (one.lhs, one.rhs) for one in result.model.dependencies
    }
    assert result.model.notes[0].startswith("stage alone determines the target")
    assert result.name is None


@pytest.mark.spark_in_ci(in_place=True)
def test_counts_agree_with_python(site):
    table = customers(6000)
    table["city"][:50] = [None] * 50
    with site.holding(table) as db:
        columns = db.profile("t").model.columns
    assert {column.name: (column.distinct, column.missing) for column in columns} == {
        name: (len(set(values) - {None}), values.count(None)) for name, values in table.items()
    }


@pytest.mark.parametrize("seed", range(5))
def test_the_published_rule_agrees_with_brute_force(duck, seed):
    draw = random.Random(seed)
    table = {
        name: [draw.choice([None, 0, 1, 2][: draw.randrange(2, 5)]) for _ in range(5)] for name in "abcdef"
    }
    groups = {name: len(set(values)) for name, values in table.items()}
    holds = {
        (a, b)
        for a, b in permutations(table, 2)
        if len(set(zip(table[a], table[b], strict=True))) == groups[a]
    }
    expected = [name for name in table if 1 < groups[name] < 5]
    for first in list(expected):
        for second in [name for name in expected if name > first]:
            if first in expected and {(first, second), (second, first)} & holds:
                expected.remove(second if (first, second) in holds else first)
    with duck.holding(table) as db:
        assert kept(db.profile(selection="published")) == expected


def test_the_guard_saves_zoo_from_the_published_rule(duck):
    with duck.holding(read_data("uci/zoo.csv")) as db:
        assert len(kept(db.profile(target="class", selection="published"))) == 2
        guarded = db.tree(target="class")
    assert roles(guarded)["animal_name"] == "key"
    assert len(kept(guarded)) == 16
    assert guarded.validation.accuracy >= 0.9


def test_distinct_measurements_are_all_kept(duck):
    draw = random.Random(0)
    table = {f"m{at}": [draw.random() for _ in range(60)] for at in range(5)}
    with duck.holding(table | {"y": [value > 0.5 for value in table["m0"]]}) as db:
        result = db.profile(target="y")
    assert kept(result) == list(table)
    assert not result.model.dependencies
    assert not result.model.notes


def test_declared_keys_count(duck):
    duck.run(
        "CREATE TABLE carriers (n INT PRIMARY KEY)",
        "INSERT INTO carriers FROM range(3)",
        "CREATE TABLE t (sparse INT PRIMARY KEY, via INT REFERENCES carriers (n), y BOOLEAN)",
        "INSERT INTO t SELECT r * r, r % 3, r % 2 FROM range(40) AS q(r)",
    )
    with duck.connect() as db:
        assert roles(db.profile("t", "y")) == {"sparse": "key", "via": "nominal", "y": "target"}


def test_options_overrule_the_profile(duck):
    with duck.holding(customers()) as db:
        assert kept(db.profile(target="y", include="serial, TOWN,city")) == ["serial", "city", "town"]
        assert "city" not in kept(db.profile(target="y", exclude=["city"]))
        stated = roles(db.profile(target="y", numeric="order_id", nominal="celsius"))
        assert (stated["order_id"], stated["celsius"]) == ("ordered", "nominal")
        assert len(kept(db.profile(target="y", selection="none"))) == 16
        with pytest.raises(SqlmineError, match="Did you mean 'city'"):
            db.profile(exclude="citty")


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([], "has no rows"),
        (["a"] * 30, "one class only"),
        ([None] * 30, "NULL in every row"),
        ([f"k{at}" for at in range(30)], "is a key"),
        ([date(2024, 1, 1 + at) for at in range(30)] * 2, "is a measurement.*`target` .y > '2024-01-16'"),
        ([f"k{at // 2}" for at in range(2002)], "over 1,000 classes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_target_without_classes_is_refused(site, labels, message):
    with site.holding({"x": list(range(len(labels))), "y": labels}) as db:
        with pytest.raises(SqlmineError, match=message):
            db.tree("t", target="y")
        assert [table.name for table in db.engine.tables()] == ["t"]
