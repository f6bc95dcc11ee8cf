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
# Neither server runs as root.
OWNER = "nobody" if os.geteuid() == 0 else None


def program(name):
    folders = [*map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)), "/usr/sbin"]
    return shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *folders]))


@contextmanager
def server(commands, answers):
    """`commands` gives, for a folder, the command that sets it up and the one that serves it."""
    with TemporaryDirectory(prefix="sqlmine") as folder:
        if OWNER:
            shutil.chown(folder, OWNER)
        set_up, serve = commands(folder)
        quietly = {"user": OWNER, "cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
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
        data = ["--no-defaults", f"--datadir={folder}/data"]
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
