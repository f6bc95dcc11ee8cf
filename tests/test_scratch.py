"""Rows that pass through the disk are private, and do not stay there."""

import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

TABLE = {"x": list(range(60)), "y": [x > 30 for x in range(60)]}
SIGNALLED_COMMAND = """
import os, sys
from sqlmine.cli import main
from sqlmine.cli.progress import TerminalObserver

def statement(self, sql):
    if "read_csv" in sql:
        os.kill(os.getpid(), int(sys.argv[1]))

TerminalObserver.statement = statement
main(sys.argv[2:])
"""


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


def signalled_while_copying(site, number, **options):
    arguments = [str(int(number)), "tree", site.address, "t", "--target", "y", "--folds", "0"]
    return subprocess.run([sys.executable, "-c", SIGNALLED_COMMAND, *arguments], **options).returncode


def run_another_command(site):
    subprocess.run([sys.executable, "-m", "sqlmine", "profile", site.address, "t"], check=True)


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGQUIT, signal.SIGTERM])
def test_a_signal_leaves_no_rows_behind(sqlite, temporary, number):
    sqlite.load("t", TABLE)
    assert (
        signalled_while_copying(sqlite, number, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) == 1
    )
    assert not list(temporary.iterdir())


@pytest.mark.slow
def test_under_nohup_a_hangup_is_still_ignored(sqlite, temporary):
    sqlite.load("t", TABLE)
    ignoring = {"preexec_fn": lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)}
    assert signalled_while_copying(sqlite, signal.SIGHUP, **ignoring) == 0


@pytest.mark.slow
def test_the_next_run_removes_what_a_killed_one_left_and_nothing_else(sqlite, temporary, monkeypatch):
    from sqlmine.engines.scratch import ScratchFolder

    sqlite.load("t", TABLE)
    (users := temporary / "sqlmine-notes").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    in_use = ScratchFolder()
    assert signalled_while_copying(sqlite, signal.SIGKILL) == -signal.SIGKILL
    [rows] = temporary.glob("*/rows.csv")
    assert stat.S_IMODE(rows.parent.stat().st_mode) == 0o700
    run_another_command(sqlite)
    assert set(temporary.iterdir()) == {users, in_use.path}
    in_use.close()


def test_a_duckdb_file_spills_where_only_its_user_can_read(duck):
    with duck.connect(memory_limit="30MB") as db:
        db.engine.execute("CREATE TEMPORARY TABLE large AS SELECT hash(r) FROM range(6000000) AS q(r)")
        spilled = [Path(path) for path, _ in db.engine.rows("FROM duckdb_temporary_files()")]
        assert spilled
        for path in spilled:
            assert not path.is_relative_to(Path(duck.address).parent)
            private = [folder for folder in path.parents if not folder.stat().st_mode & 0o077]
            assert private[0].stat().st_uid == os.getuid()
    assert not any(path.exists() for path in spilled)
