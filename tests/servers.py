"""Throwaway database servers, each in a folder of its own and reachable only from this machine."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

START_SECONDS = 60
MYSQLD = Path(__file__).parents[1] / ".venv/mysql/bin/mysqld"
# Most servers refuse to run as root.
OWNER = "nobody" if os.geteuid() == 0 else None


def program(name):
    folders = [*map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)), "/usr/sbin"]
    return shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *folders]))


@contextmanager
def server(commands, answers, owner=OWNER):
    """`commands` gives, for a folder, the command that sets it up and the one that serves it."""
    with TemporaryDirectory(prefix="sqlmine") as folder:
        if owner:
            shutil.chown(folder, owner)
        set_up, serve = commands(folder)
        quietly = {"user": owner, "cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run(set_up, check=True, **quietly)
        with subprocess.Popen(serve, **quietly) as process:
            try:
                wait_until(lambda: answers(folder))
                yield folder
            finally:
                process.send_signal(signal.SIGQUIT)


def wait_until(condition, seconds=START_SECONDS):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"still waiting after {seconds} seconds")
        time.sleep(0.05)


def postgresql():
    """It listens on a unix socket alone."""

    def commands(folder):
        data = ["-D", f"{folder}/data"]
        set_up = [
            program("initdb"),
            *data,
            "-U",
            "postgres",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-locale",
            "-N",
        ]
        return set_up, [program("postgres"), *data, "-k", folder, "-c", "listen_addresses=", "-F"]

    return server(commands, lambda folder: not subprocess.call([program("pg_isready"), "-q", "-h", folder]))


def mariadb(*options):
    """It listens on a unix socket, and on no port unless `options` say so."""

    def commands(folder):
        # On starting, a server clears its temporary folder of any other server's files too.
        data = ["--no-defaults", f"--datadir={folder}/data", f"--tmpdir={folder}"]
        set_up = [
            program("mariadb-install-db"),
            *data,
            "--auth-root-authentication-method=normal",
            "--skip-test-db",
        ]
        return set_up, [
            program("mariadbd"),
            *data,
            f"--socket={folder}/socket",
            "--skip-networking",
            *options,
        ]

    return server(commands, lambda folder: Path(folder, "socket").exists())


def standby(primary):
    """A hot standby of the PostgreSQL in the folder `primary`, as that is now."""

    def commands(folder):
        data = ["-D", f"{folder}/data"]
        set_up = [program("pg_basebackup"), *data, "-h", primary, "-U", "postgres", "-R", "-N", "-c", "fast"]
        return set_up, [program("postgres"), *data, "-k", folder, "-c", "listen_addresses=", "-F"]

    return server(commands, lambda folder: not subprocess.call([program("pg_isready"), "-q", "-h", folder]))


def pgbouncer(primary):
    """In transaction mode, with one connection to the server that all clients share."""

    def commands(folder):
        Path(folder, "users").write_text('"postgres" ""\n')
        Path(folder, "pool.ini").write_text(
            f"[databases]\n* = host={primary}\n[pgbouncer]\nunix_socket_dir = {folder}\nlisten_port = 5432\n"
            "auth_type = trust\nauth_file = users\npool_mode = transaction\ndefault_pool_size = 1\n"
        )
        return ["true"], [program("pgbouncer"), "pool.ini"]

    return server(commands, lambda folder: Path(folder, ".s.PGSQL.5432").exists())


def mysql(*options):
    """MySQL itself. It listens on a unix socket alone."""

    def commands(folder):
        own = [MYSQLD, "--no-defaults", f"--datadir={folder}/data", *(["--user=root"] if OWNER else [])]
        quiet = [f"--socket={folder}/socket", f"--tmpdir={folder}", "--skip-networking", "--mysqlx=OFF"]
        return [*own, "--initialize-insecure"], [*own, *quiet, *options]

    return server(commands, lambda folder: Path(folder, "socket").exists(), owner=None)
