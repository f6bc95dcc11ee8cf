"""The store's migrations, tried on a format that exists only here."""

import pytest

from sqlmine import SqlmineError
from sqlmine.base.values import ValueType
from sqlmine.observer import Observer
from sqlmine.store.formats import CURRENT, Format
from sqlmine.store.store import Store
from tests.test_sources import TABLE


def note_the_rules(records):
    """A new column, a new table, and a change that a reader of the result can see."""
    rules = [rule | {"doubled": 2 * rule["support"]} for rule in records["sqlmine_rules"]]
    notes = [{"ordinal": 1, "note": f"{len(rules)} RULES"}]
    return {**records, "sqlmine_rules": rules, "sqlmine_notes": notes, "sqlmine_extras": [{"extra": "x"}]}


TABLES = {"sqlmine_extras": {"extra": ValueType.TEXT}, **CURRENT.tables}
TABLES["sqlmine_rules"] = {**TABLES["sqlmine_rules"], "doubled": ValueType.INTEGER}
OLD = CURRENT.version
LATER = Format(OLD + 1, TABLES, note_the_rules)


class Statements(Observer):
    """Keeps the statements, and interrupts at the n-th that starts in a given way."""

    def __init__(self, start=None, count=1):
        self.seen, self.start, self.count = [], start, count

    def statement(self, sql):
        self.seen.append(sql)
        if self.start and sum(one.startswith(self.start) for one in self.seen) == self.count:
            self.start = None
            raise KeyboardInterrupt


@pytest.fixture
def old(site):
    """Two trees in today's format."""
    with site.holding(TABLE) as db:
        return {name: db.tree("t", target="y", name=name, folds=0) for name in ("a", "b")}


def later_release(site, **options):
    db = site.connect(**options)
    db.store = Store(db.store.engine, LATER)
    return db


def versions(site):
    return dict(site.run("SELECT model, format_version FROM sqlmine_models"))


def test_an_old_store_is_shown_and_scored_without_a_write(site, old):
    observer = Statements()
    with later_release(site, read_only=True, observer=observer) as db:
        assert db.model("a").model.notes == ("2 RULES",)
        assert db.model("a").model.structure.root == old["a"].model.structure.root
        assert "2 RULES" in db.show("a")
        assert db.evaluate("a", "t").accuracy == 1
        assert list(db.predict("b", "t")["prediction"]) == list(db.predict("b", "t")["y"])
        assert list(db.models()["format_version"]) == [OLD + 1] * 2
    assert not [sql for sql in observer.seen if sql.startswith(("ALTER", "INSERT", "DELETE", "CREATE TABLE"))]
    assert versions(site) == {"a": OLD, "b": OLD}


@pytest.mark.spark_in_ci
def test_saving_first_migrates_the_store(site, old):
    with later_release(site) as db:
        db.store.save(old["a"].model, "c", overwrite=False)
        assert (
            db.model("c").model.structure.root
            == db.model("b").model.structure.root
            == old["b"].model.structure.root
        )
    assert versions(site) == dict.fromkeys("abc", OLD + 1)
    assert site.run("SELECT support, doubled FROM sqlmine_rules WHERE model = 'a'") == [(20, 40)] * 2
    assert sorted(site.run("SELECT * FROM sqlmine_extras")) == [("a", "x"), ("b", "x")]
    assert site.run("SELECT note FROM sqlmine_notes WHERE model <> 'c'") == [("2 RULES",)] * 2
    with site.connect() as db, pytest.raises(SqlmineError, match="Upgrade sqlmine"):
        db.model("a")


def test_an_interrupted_migration_is_whole_or_absent_and_is_done_again(site, old):
    # It has converted one tree, and is half way through the other.
    with (
        later_release(site, observer=Statements("INSERT INTO sqlmine_notes", 2)) as db,
        pytest.raises(KeyboardInterrupt),
    ):
        db.store.save(old["a"].model, "c", overwrite=False)
    # Spark has no transactions, so there it is whole or absent for each result by itself.
    assert sorted(versions(site).values()) == ([OLD, OLD + 1] if site.name == "spark" else [OLD] * 2)
    converted = {
        name for name, note in site.run("SELECT model, note FROM sqlmine_notes") if note == "2 RULES"
    }
    assert converted == {name for name, version in versions(site).items() if version > OLD}
    with later_release(site) as db:
        assert [db.model(name).model.notes for name in "ab"] == [("2 RULES",)] * 2
        db.store.save(old["a"].model, "c", overwrite=False)
    assert versions(site) == dict.fromkeys("abc", OLD + 1)


def test_the_earlier_release_still_works_after_an_interrupted_migration(site, old):
    with (
        later_release(site, observer=Statements("INSERT INTO sqlmine_rules")) as db,
        pytest.raises(KeyboardInterrupt),
    ):
        db.store.save(old["a"].model, "c", overwrite=False)
    assert versions(site) == {"a": OLD, "b": OLD}
    with site.connect() as db:
        assert db.model("a").model == old["a"].model
        db.store.save(old["a"].model, "c", overwrite=False)
        assert db.model("c").model.rules == old["a"].model.rules
