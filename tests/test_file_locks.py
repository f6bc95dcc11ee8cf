"""Opening a database file must not let a second writer in on a connection that the process already has."""

import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path, PureWindowsPath

import duckdb

import sqlmine
from sqlmine import SqlmineError
from sqlmine.engines import sqlite as sqlite_engine

WRITERS = {
    "duckdb": "import duckdb, sys; duckdb.connect(sys.argv[1]).execute('CREATE TABLE other (x INT)')",
    "sqlite": "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('CREATE TABLE o (x)')",
}


def is_locked(site):
    writer = subprocess.run([sys.executable, "-c", WRITERS[site.name], site.address], capture_output=True)
    return b"lock" in writer.stderr


def test_a_duckdb_file_stays_locked(duck, tmp_path):
    duck.load("t", {"x": [1, 2]})
    (link := tmp_path / "link.db").symlink_to(duck.address)
    with duckdb.connect(duck.address):
        for database in (duck.address, link, Path(duck.address).name):
            sqlmine.connect(database).close()
        with suppress(SqlmineError):  # DuckDB refuses to open it in two modes at once
            sqlmine.connect(duck.address, read_only=True).close()
        sqlmine.connect(duckdb.connect(), store=duck.address).close()
        assert is_locked(duck)
    assert not is_locked(duck)


def test_connecting_twice_keeps_the_first_lock(duck):
    with duck.connect():
        duck.connect().close()
        assert is_locked(duck)


def test_an_sqlite_file_stays_locked(sqlite):
    sqlite.load("t", {"x": [1, 2]})
    with closing(sqlite3.connect(sqlite.address, isolation_level=None)) as own:
        own.execute("BEGIN IMMEDIATE")
        own.execute("INSERT INTO t VALUES (3)")
        for read_only in (False, True):
            with sqlite.connect(read_only=read_only) as db:
                assert list(db.tables()["rows"]) == [2]
        assert is_locked(sqlite)


def test_a_path_that_starts_with_a_server_opens(sqlite):
    uri = sqlite_engine.file_uri(PureWindowsPath(r"\\server\share\my data.db"), "ro")
    assert uri == "file:////server/share/my%20data.db?mode=ro"
    # Read as a UNC path, the first folder of this one is the server.
    sqlite.load("t", {"x": [1, 2]})
    uri = sqlite_engine.file_uri(PureWindowsPath(f"/{sqlite.address}"), "ro")
    with closing(sqlite3.connect(uri, uri=True)) as connection:
        assert connection.execute("SELECT COUNT(*) FROM t").fetchall() == [(2,)]
