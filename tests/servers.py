"""Throwaway database servers, each in a folder of its own and reachable only from this machine."""

import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import parse_qsl, urlsplit
from urllib.request import urlopen

START_SECONDS = 60
MYSQLD = Path(__file__).parents[1] / ".venv/mysql/bin/mysqld"
TRINO = Path(__file__).parents[1] / ".venv/trino"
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


@contextmanager
def clickhouse(connection):
    """A connection of chdb's behind ClickHouse's HTTP interface, on loopback.

    It hangs up on a query that holds its text `cut_at`.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            sql = dict(parse_qsl(urlsplit(self.path).query)).get("query", "") + body
            query, _, form = sql.partition("\n FORMAT ")
            if server.cut_at and server.cut_at in sql:
                return
            try:
                status, answer = 200, connection.query(query, form or "TabSeparated").bytes()
            except Exception as error:
                status, answer = 500, str(error).encode()
            self.send_response(status)
            if status != 200:
                self.send_header("X-ClickHouse-Exception-Code", "1")
            self.send_header("Content-Length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.cut_at = None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def trino():
    """One node on loopback, with only the catalogue `memory`. It gives its port."""
    port, home = free_port(), TRINO / "opt/trino-server"
    properties = {
        "node.environment": "test",
        "node.bind-ip": "127.0.0.1",
        "node.internal-address": "127.0.0.1",
        "http-server.http.port": port,
        "http-server.log.enabled": "false",
        "discovery.uri": f"http://127.0.0.1:{port}",
        "web-ui.enabled": "false",
        # On tables this small, the time goes to scheduling.
        "task.concurrency": 1,
        "task.max-writer-count": 1,
        "query.max-length": 100_000_000,
    }
    with TemporaryDirectory(prefix="sqlmine") as name:
        folder = Path(name)
        (folder / "etc/catalog").mkdir(parents=True)
        (folder / "etc/catalog/memory.properties").write_text("connector.name=memory")
        (folder / "etc/config").write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
        (folder / "plugin").mkdir()
        (folder / "plugin/memory").symlink_to(home / "plugin/memory")
        java = [
            TRINO / "bin/java",
            "-Xmx2g",
            "-XX:+UseG1GC",
            "-XX:TieredStopAtLevel=1",
            "-Dconfig=etc/config",
        ]
        serve = [
            *java,
            "-Djdk.attach.allowAttachSelf=true",
            "-cp",
            f"{home}/lib/*",
            "io.trino.server.TrinoServer",
        ]
        with subprocess.Popen(
            serve, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process:
            try:
                wait_until(lambda: _has_started(port), 3 * START_SECONDS)
                yield port
            finally:
                process.kill()


def _has_started(port):
    with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/v1/info") as response:
        return b'"starting":false' in response.read()
    return False
