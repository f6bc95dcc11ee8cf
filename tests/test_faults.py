"""Killed processes, rivals, lost connections and full disks: none may leave a part of a model behind."""

import multiprocessing
import os
import random
import resource
import signal
import subprocess
import sys
import time
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import pytest

import sqlmine
from sqlmine.cli import main
from sqlmine.observer import Observer
from sqlmine.store.schema.kinds import TABLES
from tests.servers import wait_until

pytestmark = pytest.mark.slow

TABLE = {"x": [1, 2, 3, 4] * 10, "y": list("aabb") * 10}
LONGEST_STRIDE = 36
PATIENCE_SECONDS = 60

# Children are forked from a clean process that has done the slow imports.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    ["pytest", "sqlmine.api.database", "sqlmine.cli", "duckdb", "psycopg", "pymysql"]
)


def on_engines(*names):
    engines = [pytest.param(name, marks=getattr(pytest.mark, name)) for name in names]
    return pytest.mark.parametrize("site", engines, indirect=True)


on_files = on_engines("duckdb", "sqlite")
on_servers = on_engines("postgresql", "mysql")
on_files_and_servers = on_engines("duckdb", "sqlite", "postgresql", "mysql")


def started(work, *arguments):
    child = PROCESSES.Process(target=work, args=arguments, daemon=True)
    child.start()
    return child


def status_of(child):
    child.join(PATIENCE_SECONDS)
    return child.exitcode


def two_models(site, folder):
    """Two versions of the model `m`, neither of them stored in the site."""
    site.load("t", TABLE)
    with site.connect(store=folder / "aside.duckdb") as db:
        trees = [db.tree("t", target="y", folds=0, max_leaves=leaves).model for leaves in (2, 1)]
    return [replace(tree, name="m") for tree in trees]


def stored_model(site):
    """The model `m` as a reading command finds it, or None if no row of it is left."""
    with site.connect(read_only=True) as db:
        if db.store.names():
            return db.model("m").model
        ours = [table.name for table in db.engine.tables() if table.name in TABLES]
        assert not any(db.engine.rows(f"SELECT 1 FROM {table}") for table in ours)
        return None


def put(db, model):
    """Store the model as `m`; for None, drop `m`."""
    if model:
        db.store.save(model, "m", overwrite=True)
    else:
        db.drop("m")


# kill -9


class Killer(Observer):
    def __init__(self, statements):
        self.left = statements

    def statement(self, sql):
        self.left -= 1
        if self.left == 0:
            os.kill(os.getpid(), signal.SIGKILL)


def put_until_killed(address, model, statements):
    with sqlmine.connect(address, observer=Killer(statements)) as db:
        if db.engine.dialect.name == "sqlite":
            # As with a large model, pages then reach the file before the commit.
            db.engine.execute("PRAGMA cache_size = 1")
        put(db, model)


def put_for_ever(address, models, begun):
    with sqlmine.connect(address) as db:
        for model in cycle(models):
            put(db, model)
            begun.set()


@on_files_and_servers
def test_a_kill_at_any_statement_leaves_the_old_model_or_the_new(site, tmp_path):
    first, second = two_models(site, tmp_path)
    strides = random.Random(site.name)
    # The first step also makes the stored tables.
    for old, new in [(None, first), (first, second), (second, None)]:
        statements = strides.randint(1, LONGEST_STRIDE)
        while status := status_of(started(put_until_killed, site.address, new, statements)):
            assert status == -signal.SIGKILL
            found = stored_model(site)
            assert found in (old, new)
            if found == new:
                break
            statements += strides.randint(1, LONGEST_STRIDE)
        assert stored_model(site) == new


@on_files_and_servers
def test_a_kill_at_any_time_leaves_a_whole_model_or_none(site, tmp_path):
    models, delays = [*two_models(site, tmp_path), None], random.Random(site.name)
    for _ in range(2):
        begun = PROCESSES.Event()
        child = started(put_for_ever, site.address, models, begun)
        assert begun.wait(PATIENCE_SECONDS)
        time.sleep(delays.uniform(0, 0.3))
        child.kill()
        assert status_of(child) == -signal.SIGKILL
        assert stored_model(site) in models
    with site.connect() as db:
        assert db.evaluate(db.tree("t", target="y", folds=0).name, "t").accuracy == 1


# Two processes


def store_on_cue(address, model, cue, outcomes):
    cue.wait()
    try:
        with sqlmine.connect(address) as db:
            outcomes.put(db.store.save(model, None, overwrite=False).name)
    except sqlmine.SqlmineError as error:
        outcomes.put(str(error))


@on_files_and_servers
def test_two_processes_store_at_once(site, tmp_path):
    model, _ = two_models(site, tmp_path)
    cue, outcomes = PROCESSES.Barrier(2), PROCESSES.SimpleQueue()
    rivals = [started(store_on_cue, site.address, model, cue, outcomes) for _ in range(2)]
    assert [status_of(rival) for rival in rivals] == [0, 0]

    names = sorted(outcomes.get() for _ in rivals)
    if site.name == "duckdb" and "Another process holds the database" in names[0]:
        assert names[1:] == ["t_y_1"]
        del names[0]
    else:
        assert names == ["t_y_1", "t_y_2"]
    with site.connect() as db:
        assert [db.model(name).model for name in db.store.names()] == [
            replace(model, name=name) for name in names
        ]


# A lost connection

SESSIONS_ASLEEP = {
    "postgresql": "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'",
    "mysql": "SELECT id FROM information_schema.processlist WHERE state = 'User sleep'",
}
SLOW_SOURCE = {
    "postgresql": "SELECT * FROM t WHERE CAST(pg_sleep(x) AS TEXT) = ''",
    "mysql": "SELECT * FROM t WHERE SLEEP(x) = 0",
}
END_SESSION = {"postgresql": "SELECT pg_terminate_backend({}, 5000)", "mysql": "KILL CONNECTION {}"}
OWN_SESSION = {"postgresql": "SELECT pg_backend_pid()", "mysql": "SELECT CONNECTION_ID()"}


def run_command(arguments, errors, largest_file=None):
    """The command line, with its standard error sent down a pipe."""
    if largest_file is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    os.dup2(errors.fileno(), sys.stderr.fileno())
    main([str(argument) for argument in arguments])


def failure_of(*arguments, largest_file=None, meanwhile=lambda: None):
    """The one line with which a command fails."""
    reader, writer = PROCESSES.Pipe(duplex=False)
    with reader, writer:
        child = started(run_command, [*arguments, "--quiet"], writer, largest_file)
        meanwhile()
        assert status_of(child) == 2
        [line] = os.read(reader.fileno(), 2**16).decode().splitlines()
    return line


@on_servers
def test_a_connection_lost_during_training(site):
    def end_the_session():
        wait_until(lambda: site.run(SESSIONS_ASLEEP[site.name]))
        [(session,)] = site.run(SESSIONS_ASLEEP[site.name])
        site.run(END_SESSION[site.name].format(session))

    site.load("t", TABLE)
    command = ["tree", site.address, SLOW_SOURCE[site.name], "--target", "y"]
    assert "The connection was lost" in failure_of(*command, meanwhile=end_the_session)
    assert stored_model(site) is None


@on_servers
@pytest.mark.parametrize("moment", ["DROP", "INSERT INTO sqlmine_classes", "INSERT INTO sqlmine_models"])
def test_a_connection_lost_between_statements_keeps_the_old_model(site, moment):
    class Cutter(Observer):
        session = None

        def statement(self, sql):
            if self.session and moment in sql:
                site.run(END_SESSION[site.name].format(self.session))
                self.session = None

    with site.holding(TABLE) as db:
        old = db.tree("t", target="y", name="m", folds=0).model
    with site.connect(observer=(cutter := Cutter())) as db:
        [cutter.session] = db.engine.row(OWN_SESSION[site.name])
        with pytest.raises(sqlmine.SqlmineError, match="The connection was lost"):
            db.tree("t", target="y", name="m", replace=True, max_leaves=1, folds=0)
    assert stored_model(site) == old


# A full disk


@on_files
@pytest.mark.parametrize("room", [0, 1000])
def test_a_full_disk_keeps_the_old_model(site, room):
    with site.holding(TABLE) as db:
        old = db.tree("t", target="y", name="m", folds=0).model
    replacing = ["tree", site.address, "t", "--target", "y", "--max-leaves", 1, "--name", "m", "--replace"]
    assert "The disk is full" in failure_of(*replacing, largest_file=room)
    assert stored_model(site) == old


@pytest.mark.parametrize("name", ["new.duckdb", "new.sqlite"])
def test_a_store_that_a_full_disk_cut_short_can_be_made_later(duck, cli, tmp_path, name):
    duck.load("t", TABLE)
    command = ["tree", duck.address, "--target", "y", "--folds", 0, "--store", tmp_path / name]
    assert "The disk is full" in failure_of(*command, largest_file=5000)
    cli("models", duck.address, "--store", tmp_path / name)
    cli(*command)


def predicting(site, rows, **streams):
    with site.holding({name: values * (rows // len(values)) for name, values in TABLE.items()}) as db:
        db.tree("t", target="y", name="m", folds=0)
    command = [sys.executable, "-m", "sqlmine", "predict", site.address, "m", "t"]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False, **streams)
    return done.returncode, done.stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@on_files
@pytest.mark.parametrize("rows", [40, 2000], ids=["within the buffer", "beyond it"])
def test_predictions_to_a_full_disk(site, rows):
    with Path("/dev/full").open("w") as full:
        outcome = predicting(site, rows, stdout=full)
    assert outcome == (2, "Error: The disk is full, so the output is incomplete. Free some space.\n")


@on_files_and_servers
def test_predictions_to_a_reader_that_has_left(site):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        assert predicting(site, 2000, stdout=pipe) == (1, "")


def test_predictions_to_a_closed_output(duck):
    status, message = predicting(duck, 40, preexec_fn=lambda: os.close(1))
    assert status == 2
    assert "Standard output is closed" in message
