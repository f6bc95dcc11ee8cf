"""sqlmine reads the scores that it has written only where the user names them."""

import random

import pytest

import sqlmine
from benchmarks.events import CHURN, stored
from benchmarks.known.events import DAYS, day, shop
from sqlmine import SqlmineError
from tests.file_support import read, saved, workbook
from tests.support import Statements, heard

QUERY = "SELECT DISTINCT customer_id FROM orders"


@pytest.fixture(
    params=[
        "duck",
        "sqlite",
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("postgresql", "mysql")),
    ]
)
def site(request):
    """Each engine that can append to a table."""
    return request.getfixturevalue(request.param)


def tables():
    """Each customer has several orders, and `rule` is a name that predict also gives to a column."""
    draw = random.Random(0)
    buyers = [draw.randrange(40) for _ in range(400)]
    return {
        "customers": {
            "customer_id": list(range(40)),
            "size": [at % 2 for at in range(40)],
            "rule": ["a"] * 40,
        },
        "orders": {"customer_id": buyers, "late": ["yes" if buyer % 2 else "no" for buyer in buyers]},
    }


def with_scores(site, **output):
    for name, columns in tables().items():
        site.load(name, columns)
    db = site.connect()
    db.tree(
        "SELECT customer_id, size, size AS y FROM customers",
        target="y",
        name="m",
        folds=0,
        algorithm="c45",
        include="size",
        selection="none",
    )
    db.predict("m", "customers", keep="customer_id,rule", **output)
    return db


def joined(db, table="orders", **options):
    """The tables and their columns that --join offers."""
    model = db.profile(table, **{"join": True} | options).model
    return {join.parent_name for join in model.recipe.additions}, " ".join(model.notes)


@pytest.mark.slow
def test_learning_again_after_predict_gives_the_same_model():
    orders = shop("plan", 400, seed=0)["orders"]
    with stored({"orders": orders}) as connection, sqlmine.connect(connection) as db:
        first = db.tree(QUERY, target=CHURN, horizon=90, name="first")
        offered = [column.name for column in db.profile(QUERY, CHURN, horizon=90).model.columns]
        heard(first.predict, QUERY, as_of=day(DAYS - 1), into="calls")
        heard(first.predict, QUERY, as_of=day(DAYS - 1), into="history", append=True)
        again = db.tree(QUERY, target=CHURN, horizon=90)
        assert [column.name for column in db.profile(QUERY, CHURN, horizon=90).model.columns] == offered
    assert (again.model.rules, again.validation.auc) == (first.model.rules, first.validation.auc)


@pytest.mark.slow
@pytest.mark.parametrize("output", [{}, {"append": True}], ids=["table", "history"])
def test_scores_are_no_parent_unless_they_are_named(site, output):
    with with_scores(site, into="calls", **output) as db:
        assert joined(db)[0] == {"customers"}
        assert joined(db, "customers")[0] == set()
        db.engine.execute("DROP TABLE customers")
        assert joined(db)[0] == set()
        assert "calls" in joined(db, key="customer_id=calls.customer_id")[0]
        assert db.profile("calls").model.row_count == 40
        assert "calls" in set(db.tables()["table"])


def test_scores_are_known_by_their_mark_after_a_change_of_names(duck):
    with_scores(duck, into="calls").close()
    duck.run(
        "DROP TABLE customers",
        "ALTER TABLE calls RENAME prediction TO risk",
        "ALTER TABLE calls RENAME TO customers",
    )
    with duck.connect() as db:
        parents, notes = joined(db)
    assert parents == set()
    assert "is not joined to customers: it holds a model's predictions" in notes


def test_a_declared_key_does_not_lead_to_scores(sqlite):
    with_scores(sqlite, into="calls").close()
    sqlite.run(
        "CREATE TABLE visits (customer_id INTEGER REFERENCES calls (customer_id), late TEXT)",
        "INSERT INTO visits SELECT * FROM orders",
    )
    with sqlite.connect() as db:
        assert joined(db, "visits")[0] == set()


def test_scores_are_joined_one_to_one_if_the_key_is_stated(duck):
    with with_scores(duck, into="calls") as db:
        assert joined(db, "customers", key="calls.customer_id=customers.customer_id")[0] == {"calls"}


def test_a_saved_file_of_predictions_is_not_joined(duck, tmp_path):
    folder = tmp_path / "files"
    folder.mkdir()
    with with_scores(duck, into="calls") as db:
        for name in ("calls", "orders"):
            db.engine.execute(f"COPY {name} TO '{folder / name}.csv'")
    with sqlmine.connect(folder, store=tmp_path / "store.duckdb") as db:
        assert joined(db)[0] == set()
        assert joined(db, key="customer_id=calls.customer_id")[0] == {"calls"}


def test_scores_do_not_count_as_the_only_table(site):
    with site.holding({"x": [1, 2] * 20, "y": ["a", "b"] * 20}) as db:
        db.tree(target="y", name="m", folds=0, algorithm="c45", selection="none")
        for output in ({"into": "a_table"}, {"into": "a_history", "append": True}, {"view": "a_view"}):
            db.predict("m", **output)
        assert db.profile().model.source == "t"
        db.engine.execute("DROP VIEW a_view")
        db.engine.execute("DROP TABLE t")
        with pytest.raises(SqlmineError, match="has only tables of scores"):
            db.profile()


def test_nor_does_a_copy_of_scores(duck):
    with_scores(duck, into="calls").close()
    duck.run("CREATE TABLE copied AS FROM calls", "DROP TABLE customers")
    with duck.connect() as db:
        assert db.profile().model.source == "orders"


def test_nor_do_saved_files_of_scores_which_are_not_even_loaded(duck, tmp_path):
    folder = saved(tmp_path, "x,y\n" + "1,a\n2,b\n" * 20, "files/t.csv").parent
    with with_scores(duck, into="calls") as db:
        for ending in ("csv", "tsv", "csv.gz", "parquet", "json"):
            db.engine.execute(f"COPY calls TO '{folder}/calls.{ending}'")
    workbook(folder / "sheet.xlsx", Data=[["prediction", "low", "high"], [2, 1, 3]])
    with sqlmine.connect(folder, read_only=True, observer=(statements := Statements())) as db:
        assert db.profile().model.source == "t"
    assert not any(sql.startswith('CREATE TABLE "calls') for sql in statements.seen)
    assert any(sql.startswith('CREATE TABLE "t"') for sql in statements.seen)
    assert len(read(folder / "calls.csv")["prediction"]) == 40


@pytest.mark.slow
def test_a_model_whose_parent_now_holds_scores_says_so(duck):
    with with_scores(duck, into="calls") as db:
        result = db.tree("orders", target="late", join=True, include="customer.size", folds=0)
        assert heard(result.predict, "orders")[1] == ""
        db.predict("m", "customers", into="scored")
        db.engine.execute("DROP TABLE customers; ALTER TABLE scored RENAME TO customers")
        assert "reads customers, which holds a model's predictions" in heard(result.predict, "orders")[1]


def test_marks_are_not_read_for_every_table(duck):
    with_scores(duck, into="calls").close()
    duck.run(*(f"CREATE TABLE other_{number} (a{number} INT)" for number in range(30)))
    with duck.connect(observer=(statements := Statements())) as db:
        joined(db)
    assert 0 < sum("SELECT comment" in sql for sql in statements.seen) <= 3
