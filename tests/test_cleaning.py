"""`fds` as a cleaning tool: dirty dependencies first, their variants, and the SQL that mends them."""

import json
import random
import subprocess
from datetime import date

import pytest

from sqlmine.columns.roles import Dependency
from sqlmine.engines.transactions import Transactional
from sqlmine.reducts.dependencies.cover import cover
from tests.servers import program


def products(seed, rows=3000):
    """code → name has 2% typos. Among the 15 other columns are exact dependencies, near keys and noise."""
    draw = random.Random(seed)
    codes, towns = ([draw.randrange(values) for _ in range(rows)] for values in (80, 40))
    names = [f"item {code}" + (draw.choice(" .x") if draw.random() < 0.02 else "") for code in codes]
    table = {
        "id": list(range(rows)),
        "family": [f"f{code % 9}" for code in codes],
        "price": [code * 3 + 1 for code in codes],
    }
    table |= {
        "town": [f"t{one}" for one in towns],
        "zip": [7000 + one for one in towns],
        "region": [one % 5 for one in towns],
    }
    table |= {
        f"n{size}": [draw.randrange(size) for _ in range(rows)] for size in (2, 3, 7, 30, 200, 2000, 50_000)
    }
    table |= {
        "rare": [draw.random() < 0.03 for _ in range(rows)],
        "skewed": [draw.random() < 0.07 for _ in range(rows)],
    }
    return table | {"code": [f"C{code}" for code in codes], "name": names}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_planted_typos_are_among_the_first_five(duck, cli, seed):
    duck.load("t", table := products(seed))
    typos = sum(name != f"item {code[1:]}" for code, name in zip(table["code"], table["name"], strict=True))
    found = json.loads(cli("fds", duck.address, "--json").stdout)["dependencies"]
    assert (["code"], "name", typos) in [(one["lhs"], one["rhs"], one["broken_rows"]) for one in found[:5]]
    report = cli("fds", duck.address, "--name", "d").stdout
    assert any(
        line.split()[:5] == ["code", "→", "name", str(typos), "rows"] for line in report.splitlines()[:15]
    )
    # An example quotes rows, so it is in the terminal only.
    page = cli("show", duck.address, "d", "--format", "html").stdout
    assert ("but also 'item" in report, "but also" in page, f"{typos} rows" in page) == (True, False, True)


def test_a_cover_implies_all_and_has_none_to_spare():
    def closure(names, dependencies):
        for _ in dependencies:
            names = names | {one.rhs for one in dependencies if set(one.lhs) <= names}
        return names

    for draw in map(random.Random, range(100)):
        picks = (draw.sample("abcdef", draw.randint(2, 3)) for _ in range(12))
        found = list({Dependency(tuple(left), right, 0, 1): None for *left, right in picks})
        kept = cover(found)
        assert all(one.rhs in closure(set(one.lhs), kept) for one in found)
        assert not any(
            one.rhs in closure(set(one.lhs), [other for other in kept if other != one]) for one in kept
        )


DIRTY = [
    *[("a", "abc")] * 4, ("a", "abc "), ("a", "ABC"), ("a", None),
    ("tie", "x"), ("tie", "y"),
    *[("o'k", "it's\\")] * 2, ("o'k", "its"),
    *[("mostly empty", None)] * 2, ("mostly empty", "kept"),
    *[("split", "p")] * 2, ("split", "q"), ("split", "r"),
    *[(None, "u")] * 2, (None, "v"),
]  # fmt: skip


@pytest.mark.spark_in_ci
def test_mending_corrects_only_what_a_majority_vouches_for(site):
    table = {
        "id": list(range(len(DIRTY))),
        "code": [code for code, _ in DIRTY],
        "name": [name for _, name in DIRTY],
    }
    with site.holding(table) as db:
        found = db.violations("t", "code->name")
        statements = list(found.mending_sql())
        assert (len(statements), found.unjudged_rows()) == (4, 3)
        assert {row[1:] for row in found.rows() if row[1] == "tie"} == {
            ("tie", "x", None, 1),
            ("tie", "y", None, 1),
        }
        assert db.engine.rows("SELECT code, name FROM t ORDER BY id") == DIRTY
        if isinstance(db.engine, Transactional):
            for statement in statements:
                db.engine.execute(statement)
            mended = [(code, {"a": "abc", "o'k": "it's\\"}.get(code, name)) for code, name in DIRTY]
            assert db.engine.rows("SELECT code, name FROM t ORDER BY id") == mended


def test_variants_are_quoted_and_counted(duck, cli):
    duck.load("t", {"code": [code for code, _ in DIRTY], "name": [name for _, name in DIRTY]})
    report = cli("fds", duck.address, "--violations", "code->name").stdout
    for said in (
        "'abc' (4 rows)",
        "'abc ' (1 row)",
        "none: a tie",
        "Not counted: 3 rows without code",
        "9 rows, in 5 groups",
    ):
        assert said in report
    assert (
        "needs a table"
        in cli("fds", duck.address, "FROM t", "--violations", "code->name", "--mend", status=2).stderr
    )


def test_sqlite_gets_the_usual_value_as_it_is_stored(sqlite, cli):
    sqlite.run("CREATE TABLE t (k, v)", "INSERT INTO t VALUES ('a', 1), ('a', 1), ('a', 'one')")
    sqlite.run(cli("fds", sqlite.address, "--violations", "k->v", "--mend").stdout)
    assert sqlite.run("SELECT DISTINCT v FROM t") == [(1,)]
    assert (
        "does not apply"
        in cli("fds", sqlite.address, "--violations", "k->v", "--max-lhs", 1, status=2).stderr
    )


def test_numbers_and_dates_are_mended_exactly(duck, cli):
    duck.load("t", {"day": [date(2024, 1, 1)] * 3, "rate": [0.1 + 0.2, 0.1 + 0.2, 0.3]})
    duck.run(cli("fds", duck.address, "--violations", "day->rate", "--mend").stdout)
    assert duck.run("SELECT DISTINCT rate FROM t") == [(0.1 + 0.2,)]


TWO_LINES = {"code": ["a"] * 5, "address": ["High St\r\nLeeds"] * 4 + ["High St\rLeeds"]}


def test_mending_sql_has_no_carriage_return_for_a_client_to_drop(site):
    with site.holding(TWO_LINES) as db:
        [statement] = db.violations("t", "code->address").mending_sql()
        assert "\r" not in statement
        if isinstance(db.engine, Transactional):
            db.engine.execute(statement)
            assert db.engine.rows("SELECT address FROM t") == [("High St\r\nLeeds",)] * 5


@pytest.mark.slow
def test_mending_through_the_mariadb_client_keeps_a_line_break(mysql, cli):
    mysql.load("t", TWO_LINES)
    script = cli("fds", mysql.address, "t", "--violations", "code->address", "--mend").stdout_bytes
    client = [program("mariadb"), "--no-defaults", "--user=root", f"--socket={mysql.folder}/socket", "site"]
    subprocess.run(client, input=script, check=True)
    assert mysql.run("SELECT address FROM t") == [("High St\r\nLeeds",)] * 5
