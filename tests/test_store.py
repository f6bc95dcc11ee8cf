import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import sqlmine
from sqlmine import SqlmineError
from sqlmine.observer import Observer
from sqlmine.store.formats import CURRENT
from sqlmine.store.schema.kinds import TABLES
from sqlmine.store.store import Store
from tests.test_sources import TABLE


def stored_rows(db):
    return {table: sorted(db.store.engine.rows(f"SELECT * FROM {table}"), key=repr) for table in TABLES}


def test_names_are_numbered_and_never_replaced_unasked(site):
    with site.holding(TABLE) as db:
        assert [db.tree("t", target="y", folds=0).name for _ in range(2)] == ["t_y_1", "t_y_2"]
        with pytest.raises(SqlmineError, match="Add `replace`"):
            db.tree("t", target="y", name="t_y_1")
        db.tree("t", target="y", name="t_y_1", replace=True, max_leaves=1, folds=0)
        assert len(db.model("t_y_1").rules) == 1
        assert dict(db.models().set_index("model")["format_version"]) == dict.fromkeys(
            ["t_y_1", "t_y_2"], CURRENT.version
        )


@pytest.mark.spark_in_ci
def test_a_model_loads_whole_from_its_rows_and_drops_without_trace(site):
    with site.holding(TABLE) as db:
        tree, profile = db.tree("t", target="y", folds=2, name="it's 100% \\ mine"), db.profile("t", name="p")
    site.run("DROP TABLE t")
    with site.connect() as db:
        assert (db.model(tree.name).model, db.model("p").model) == (tree.model, profile.model)
        db.drop(tree.name)
        db.drop("p")
        assert not any(stored_rows(db).values())
        with pytest.raises(SqlmineError, match="no model 'p'"):
            db.drop("p")


def test_an_interrupted_replacement_leaves_the_old_model(site):
    class Interrupter(Observer):
        def statement(self, sql):
            if sql.startswith("INSERT INTO sqlmine_classes"):
                raise KeyboardInterrupt

    with site.holding(TABLE) as db:
        db.tree("t", target="y", name="m", folds=0)
        before = stored_rows(db)
    with site.connect(observer=Interrupter()) as db, pytest.raises(KeyboardInterrupt):
        db.tree("t", target="y", name="m", replace=True, max_leaves=1, folds=0)
    with site.connect() as db:
        assert len(db.model("m").rules) == 2
        assert stored_rows(db) == before


def test_a_newer_format_is_refused(site):
    with site.holding(TABLE) as db:
        db.store = Store(db.engine, replace(CURRENT, version=CURRENT.version + 1))
        db.tree("t", target="y", name="m", folds=0)
    with site.connect() as db:
        for action in (db.model, db.drop, lambda name: db.tree("t", target="y", name=name, replace=True)):
            with pytest.raises(SqlmineError, match="Upgrade sqlmine"):
                action("m")


def test_an_unknown_kind_of_result_is_refused(duck):
    with duck.holding(TABLE) as db:
        db.tree("t", target="y", name="m", folds=0)
        db.engine.execute("UPDATE sqlmine_models SET kind = 'forest'")
        with pytest.raises(SqlmineError, match="Upgrade sqlmine"):
            db.model("m")


def test_a_column_that_a_user_added_is_left_alone(duck):
    with duck.holding(TABLE) as db:
        db.tree("t", target="y", name="first", folds=0)
    duck.run("ALTER TABLE sqlmine_models ADD COLUMN owner TEXT", "UPDATE sqlmine_models SET owner = 'me'")
    with duck.connect() as db:
        db.tree("t", target="y", name="second", folds=0)
    assert dict(duck.run("SELECT model, owner FROM sqlmine_models")) == {"first": "me", "second": None}


@pytest.mark.spark_in_ci
def test_a_users_table_with_our_name_is_left_alone(site):
    site.load("sqlmine_rules", {"model": ["t_y_1"]})
    with site.holding(TABLE) as db, pytest.raises(SqlmineError, match="did not make"):
        db.tree("t", target="y")
    assert site.run("SELECT * FROM sqlmine_rules") == [("t_y_1",)]


@pytest.mark.spark_in_ci
def test_predictions_go_into_new_tables_only(site):
    with site.holding(TABLE) as db:
        result = db.tree("t", target="y", folds=0)
        result.predict("t", into="scored")
        result.predict("t", view="live", positive="a")
        with pytest.raises(SqlmineError, match="never changes your tables"):
            result.predict("t", into="T")
    site.run("INSERT INTO t VALUES (0, NULL)")
    assert site.run("SELECT COUNT(*) FROM scored WHERE prediction = y") == [(40,)]
    assert site.run("SELECT prediction, probability FROM live WHERE x = 0") == [
        ("a", pytest.approx(0.5 + 0.5 * 20 / 20.25))
    ]


def test_with_a_store_the_database_is_only_read(duck, tmp_path):
    duck.load("t", TABLE)
    before = Path(duck.address).read_bytes()
    with duck.connect(store=tmp_path / "models.duckdb") as db:
        assert db.evaluate(db.tree(target="y").name).accuracy == 1
    assert Path(duck.address).read_bytes() == before


def test_a_file_that_another_process_holds(duck):
    hold = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); sys.stdin.read()"
    with subprocess.Popen(
        [sys.executable, "-c", hold, duck.address], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        holder.stdout.readline()
        with pytest.raises(SqlmineError, match="Another process holds the database"):
            duck.connect()


def test_a_read_only_connection_points_to_the_store(duck):
    duck.load("t", TABLE)
    with duck.connect(read_only=True) as db, pytest.raises(SqlmineError, match="`store`"):
        db.tree(target="y")


def test_python_mistakes_get_a_message(duck):
    duck.run("CREATE TABLE t AS SELECT range % 2 AS y, range % 3 AS x FROM range(30)")
    with duck.connect() as db:
        with pytest.raises(SqlmineError, match="Name the target"):
            db.tree("t", target=None)
        with pytest.raises(SqlmineError, match="no stored table 'nope'"):
            db.profile("t").table("nope")


def test_a_store_in_memory_leaves_no_file(duck, tmp_path):
    duck.load("t", TABLE)
    with sqlmine.connect(duck.address, store=":memory:") as db:
        assert db.model(db.tree("t", target="y").name).model.leaves == 2
    assert not (tmp_path / ":memory:").exists()
