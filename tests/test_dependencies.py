import json
import random
from collections import Counter, defaultdict
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sqlmine import SqlmineError
from sqlmine.reducts.dependencies import measuring
from tests.support import read_data


def groups_of(table, lhs, rhs):
    groups = defaultdict(Counter)
    for row, value in enumerate(table[rhs]):
        groups[tuple(table[name][row] for name in lhs)][value] += 1
    return list(groups.values())


def g3(table, lhs, rhs):
    return 1 - sum(max(group.values()) for group in groups_of(table, lhs, rhs)) / len(table[rhs])


def mu_plus(table, lhs, rhs):
    def pdep(side):
        return (
            sum(count**2 / group.total() for group in groups_of(table, side, rhs) for count in group.values())
            / rows
        )

    rows, groups = len(table[rhs]), len(groups_of(table, lhs, rhs))
    return max(0, 1 - (1 - pdep(lhs)) / (1 - pdep(())) * (rows - 1) / (rows - groups))


def broken_rows(table, lhs, rhs):
    kept = [row for row in range(len(table[rhs])) if all(table[name][row] is not None for name in lhs)]
    known = {name: [values[row] for row in kept] for name, values in table.items()}
    counts = [[*sorted(group.values(), reverse=True), 0] for group in groups_of(known, lhs, rhs)]
    return sum(sum(others) + (most if most == others[0] else 0) for most, *others in counts)


def brute_force(table, max_error, max_lhs):
    """All minimal dependencies, apart from those of no column and those of a key."""
    holding = set()
    for size in range(max_lhs + 1):
        for lhs in combinations(table, size):
            for rhs in set(table) - set(lhs):
                minimal = not any(other == rhs and set(part) < set(lhs) for part, other in holding)
                if minimal and g3(table, lhs, rhs) <= max_error + 1e-12:
                    holding.add((lhs, rhs))
    return {(lhs, rhs) for lhs, rhs in holding if lhs and len(groups_of(table, lhs, rhs)) < len(table[rhs])}


def related_columns(seed, rows):
    draw = random.Random(seed)
    table = {name: [draw.choice([None, *range(draw.randrange(1, 6))]) for _ in range(rows)] for name in "abc"}
    table["d"] = [
        draw.choice("pq") if draw.random() < 0.04 else f"v{a}{(b or 0) % 2}"
        for a, b in zip(table["a"], table["b"], strict=True)
    ]
    table["e"] = [draw.randrange(rows * 2) / 4 for _ in range(rows)]
    return table


def assert_as_brute_force(db, table, max_error, max_lhs):
    found = db.fds("t", max_error=max_error, max_lhs=max_lhs).model.dependencies
    assert {(one.lhs, one.rhs) for one in found} == brute_force(table, max_error, max_lhs)
    for one in found:
        assert (one.g3, one.mu_plus) == pytest.approx(
            (g3(table, one.lhs, one.rhs), mu_plus(table, one.lhs, one.rhs))
        )
        assert one.broken_rows == broken_rows(table, one.lhs, one.rhs)
    return found


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(4, 60), st.sampled_from([0, 0.05, 0.2]), st.integers(1, 4))
def test_the_search_agrees_with_brute_force(duck, seed, rows, max_error, max_lhs):
    table = related_columns(seed, rows)
    with duck.holding(table) as db:
        assert_as_brute_force(db, table, max_error, max_lhs)


@pytest.mark.spark_in_ci(in_place=True)
def test_samples_refute_nothing_that_holds(site):
    table = related_columns(1, 2500)
    table["d"][:60] = [f"odd{at}" for at in range(60)]  # where a sample of the first rows sees them all
    with site.holding(table) as db:
        found = assert_as_brute_force(db, table, 0.07, 2)
    assert (("a", "b"), "d") in [(one.lhs, one.rhs) for one in found if not one.is_accident]
    assert [one.is_accident for one in found] == sorted(one.is_accident for one in found)
    assert all(one.is_accident for one in found if "e" in one.lhs)


def test_a_table_too_large_to_fetch_is_counted_by_the_engine(duck, monkeypatch):
    monkeypatch.setattr(measuring, "FETCHED_CELLS", 2000)
    table = related_columns(2, 1500)
    with duck.holding(table) as db:
        for one in assert_as_brute_force(db, table, 0.2, 2)[:5]:
            assert len([*db.violations("t", f"{','.join(one.lhs)}->{one.rhs}").rows()]) == one.broken_rows


def test_a_near_key_whose_few_tests_often_fail_is_an_accident(duck):
    draw = random.Random(0)
    days = [draw.randrange(700) for _ in range(4000)]
    table = {"day": days, "city": [draw.randrange(20) for _ in days]}
    with duck.holding(table | {"due": [day + draw.choice([14] * 6 + [4]) for day in days]}) as db:
        found = {(one.lhs, one.rhs): one for one in db.fds("t").model.dependencies}
    assert found[("day", "city"), "due"].mu_plus > 0.5
    assert all(one.is_accident for one in found.values())


def test_worked_values(duck):
    with duck.holding(read_data("examples/g3.csv")) as db:
        found = db.fds("t", "Class", max_error=0.4).model.dependencies
    assert {one.lhs: one.g3 for one in found} == {("A1",): 0.375, ("A2",): 0.25}
    with duck.holding(read_data("examples/abcde.csv")) as db:
        assert {one.g3 for one in db.fds("t", "D", max_error=0.13, max_lhs=4).model.dependencies} == {0.125}
        assert sorted(row[:5] for row in db.violations("t", "A,B,C,E->D").rows()) == [
            (2, 2, 1, 1, 2),
            (2, 2, 1, 3, 2),
        ]


def test_keys_and_constants_are_reported_once(duck, cli):
    duck.load(
        "t",
        {
            "id": list(range(200)),
            "a": [0, 1] * 100,
            "b": [at // 2 for at in range(200)],
            "c": [1] + [0] * 199,
        },
    )
    found = json.loads(cli("fds", duck.address, "--json", "--name", "d").stdout)
    assert (found["keys"], found["constants"], found["dependencies"]) == ([["id"], ["a", "b"]], ["c"], [])
    assert json.loads(cli("show", duck.address, "d", "--json").stdout) == found


def test_violations_stand_beside_the_usual_value(site):
    table = {
        "city": ["Oslo"] * 4 + [None] * 3 + ["oslo"],
        "usual_land": list(range(8)),
        "land": ["NO", "NO", "no", None, "?", None, None, "SE"],
    }
    with site.holding(table) as db:
        found = db.violations("t", "city -> land")
        assert sorted(found.rows(), key=lambda row: row[1]) == [
            ("Oslo", 2, "no", "NO", 2),
            ("Oslo", 3, None, "NO", 2),
        ]
        with pytest.raises(SqlmineError, match="Write a dependency"):
            db.violations("t", "city")
    assert len(site.run(found.sql)) == 2


def test_a_wide_search_says_where_its_budget_ended(duck):
    draw = random.Random(0)
    with duck.holding({f"c{at}": [draw.randrange(3) for _ in range(200)] for at in range(60)}) as db:
        heard = []
        db.observer.progress = heard.append
        [note] = db.fds(max_lhs=5, budget=500).model.notes
    assert "complete only for left sides of up to 1 columns" in note
    assert "budget of 500" in note
    assert any("of 60" in activity for activity in heard)


def test_a_composite_key_is_listed_even_with_nothing_left_to_determine(duck):
    pairs = [(student, course) for student in range(30) for course in range(8) if (student + course) % 5]
    table = {"student": [one for one, _ in pairs], "course": [one for _, one in pairs]}
    with duck.holding(table | {"room": [course // 2 for _, course in pairs]}) as db:
        assert db.fds("t").model.keys == (("student", "course"),)
