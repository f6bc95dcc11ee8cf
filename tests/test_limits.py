"""Each stated limit: input at it is taken, and input past it is refused with the way out."""

import pytest

from sqlmine import SqlmineError
from sqlmine.base import limits
from sqlmine.hedges import load_vocabulary
from sqlmine.source.tables import open_source
from tests.support import kept

TABLE = {"x": [1, 2, 3, 4] * 10, "y": list("aabb") * 10}
NESTINGS = {
    "brackets": ("(", ")"),
    "functions": ("COALESCE(", ", 0)"),
    "cases": ("CASE WHEN x > 0 THEN ", " END"),
}


@pytest.fixture
def db(duck):
    with duck.holding(TABLE) as connected:
        yield connected


def nested(opening, closing, depth):
    return f"{opening * depth}x{closing * depth}"


def test_columns(db):
    def query(width):
        return f"SELECT {', '.join(f'x AS c{place}' for place in range(width))} FROM t"

    assert len(open_source(db.engine, query(limits.MAX_COLUMNS)).columns) == limits.MAX_COLUMNS
    with pytest.raises(SqlmineError, match=r"1,001 columns and the limit is 1,000\. Pass a SELECT of fewer"):
        db.profile(query(limits.MAX_COLUMNS + 1))


def test_classes(db):
    def query(classes):
        return f"SELECT range % 2 AS x, 'class ' || range % {classes} AS y FROM range({3 * classes})"

    assert (
        len(db.tree(query(limits.MAX_CLASSES), target="y", folds=0).model.objective.names)
        == limits.MAX_CLASSES
    )
    with pytest.raises(SqlmineError, match=r"over 1,000 classes.*Merge them with CASE"):
        db.tree(query(limits.MAX_CLASSES + 1), target="y")


@pytest.mark.parametrize(("opening", "closing"), NESTINGS.values(), ids=NESTINGS)
def test_nesting_of_an_expression(db, opening, closing):
    deepest, too_deep = (nested(opening, closing, limits.MAX_NESTING + more) for more in (0, 1))
    result = db.tree("t", target="y", derive=f"z={deepest}", include="z", folds=0)
    assert db.evaluate(result.name, "t").accuracy == 1
    for options in ({"target": f"{too_deep} > 2"}, {"target": "y", "derive": f"z={too_deep}"}):
        with pytest.raises(SqlmineError, match=r"nested 31 deep and the limit is 30\. Put it in a view"):
            db.tree("t", **options)


def test_nesting_of_a_query(db):
    def query(depth):
        return "SELECT * FROM (" * depth + "SELECT * FROM t" + ") AS inside" * depth

    assert kept(db.profile(query(limits.MAX_NESTING), "y")) == ["x"]
    for depth in (limits.MAX_NESTING + 1, 2000):
        with pytest.raises(SqlmineError, match=r"deep and the limit is 30\. Put it in a view"):
            db.profile(query(depth))


def test_brackets_in_text_do_not_nest(db):
    assert kept(db.profile(f"SELECT * FROM t WHERE y <> '{'(' * 100}'", "y")) == ["x"]


@pytest.mark.parametrize("chain", ["NOT " * 2000 + "x > 2", "x" + " + x - x" * 2000], ids=["not", "sum"])
def test_a_long_chain_of_operators(db, chain):
    with pytest.raises(SqlmineError, match=r"nested too deeply\. Put it in a view"):
        db.profile("t", chain)


def test_length_of_sql(db):
    assert kept(db.profile("SELECT * FROM t --".ljust(limits.MAX_SQL_LENGTH, "-"), "y")) == ["x"]
    too_long = limits.MAX_SQL_LENGTH + 1
    for table, target in [("SELECT * FROM t".ljust(too_long), "y"), ("t", "x > 2".ljust(too_long))]:
        with pytest.raises(SqlmineError, match=r"the limit is 1,000,000\. Put it in a view"):
            db.profile(table, target)


def test_length_of_a_value(db):
    def query(length):
        return f"SELECT x, repeat(y, {length}) AS long, y FROM t"

    longest = db.tree(query(limits.MAX_VALUE_LENGTH), target="long", folds=0)
    assert longest.model.objective.names[0] == "a" * limits.MAX_VALUE_LENGTH
    assert kept(db.profile(query(limits.MAX_VALUE_LENGTH + 1), exclude="y")) == ["x"]
    with pytest.raises(SqlmineError, match=r"too long\. Merge them with CASE"):
        db.tree(query(limits.MAX_VALUE_LENGTH + 1), target="long")


def test_length_of_a_word(tmp_path):
    path, longest = tmp_path / "words.toml", "w" * limits.MAX_WORD_LENGTH
    path.write_text(f"words.{longest} = 'high'")
    assert load_vocabulary(path).read(longest)
    assert load_vocabulary(path).read(f"{longest} ") is None
    path.write_text(f"words.{longest}w = 'high'")
    with pytest.raises(SqlmineError, match="at most 100 characters"):
        load_vocabulary(path)


def test_hedges_on_a_word(tmp_path):
    path, most = tmp_path / "words.toml", "very " * limits.MAX_HEDGES + "high"
    assert load_vocabulary().read(most)
    assert load_vocabulary().read(f"very {most}") is None
    path.write_text(f"[words]\ntop = '{most}'\nbeyond = 'very top'")
    with pytest.raises(SqlmineError, match="'beyond' comes to over 6 hedges"):
        load_vocabulary(path)


def test_length_of_a_name(site):
    longest = "ổ" * limits.MAX_NAME_LENGTH
    with site.holding(TABLE) as db:
        assert db.model(db.profile("t", name=longest).name).name == longest
        with pytest.raises(SqlmineError, match="1 to 128 printable characters"):
            db.profile("t", name=f"{longest}s")


@pytest.mark.parametrize(("option", "most"), [("max_depth", limits.MAX_DEPTH), ("folds", limits.MAX_FOLDS)])
def test_whole_options(db, option, most):
    assert db.tree("SELECT t.* FROM t, range(3)", target="y", **{option: most}).name
    with pytest.raises(SqlmineError, match=f"from 0 to {most}"):
        db.tree("t", target="y", **{option: most + 1})


def test_class_weights(db):
    assert db.tree("t", target="y", class_weight="a=1e9,b=1e-9", folds=0).name
    for weight in (2 * limits.MAX_CLASS_WEIGHT, 0.5 / limits.MAX_CLASS_WEIGHT):
        with pytest.raises(SqlmineError, match="scale the weights"):
            db.tree("t", target="y", class_weight={"a": weight})
