"""A tree on PostgreSQL against copying the table out for LightGBM: seconds, and bytes sent to the client."""

import socket
import threading
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import psycopg

from benchmarks.harness import medians, mixed_table, print_table, run
from benchmarks.speed import PEER, tree_command
from tests import servers

SOCKET = ".s.PGSQL.5432"
ROWS = 1_000_000


class Meter:
    """A unix socket in front of the server's, which counts what the server sends through it."""

    def __init__(self, folder: str, server_folder: str) -> None:
        self.url = f"postgresql://postgres@/postgres?host={folder}"
        self.sent = 0
        listener = socket.create_server(f"{folder}/{SOCKET}", family=socket.AF_UNIX)
        threading.Thread(
            target=self._serve, args=(listener, f"{server_folder}/{SOCKET}"), daemon=True
        ).start()

    def bytes_sent(self, command: list[object]) -> int:
        self.sent = 0
        run(command)
        return self.sent

    def _serve(self, listener: socket.socket, server_path: str) -> None:
        while True:
            client, server = listener.accept()[0], socket.socket(socket.AF_UNIX)
            server.connect(server_path)
            for ends in ((client, server, False), (server, client, True)):
                threading.Thread(target=self._relay, args=ends, daemon=True).start()

    def _relay(self, source: socket.socket, sink: socket.socket, counted: bool) -> None:
        with suppress(OSError):
            while data := source.recv(1 << 20):
                self.sent += len(data) if counted else 0
                sink.sendall(data)


def load(url: str, rows: int, folder: Path) -> None:
    with duckdb.connect(mixed_table(folder / f"{rows}.duckdb", rows)) as source:
        columns = [
            f"{name} {'float8' if kind == 'DOUBLE' else 'text'}"
            for name, kind, *_ in source.execute("DESCRIBE mixed").fetchall()
        ]
        source.execute(f"SET enable_progress_bar = false; COPY mixed TO '{folder}/mixed.csv' (HEADER false)")
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"DROP TABLE IF EXISTS mixed; CREATE TABLE mixed ({', '.join(columns)})")
        with connection.cursor().copy("COPY mixed FROM STDIN (FORMAT csv)") as copy:
            copy.write((folder / "mixed.csv").read_bytes())
        connection.execute("VACUUM ANALYZE mixed")


def main() -> None:
    with servers.postgresql() as server, TemporaryDirectory() as folder:
        meter = Meter(folder, server)
        load(meter.url, ROWS, Path(folder))
        store = ["--store", Path(folder) / "models.duckdb"]
        read_only = f"{meter.url}&options=-cdefault_transaction_read_only%3Don"
        commands = {
            "`COPY`, then LightGBM": [*PEER, meter.url],
            "sqlmine, read-only": tree_command(read_only, *store),
        }
        sent = [meter.bytes_sent(command) for command in commands.values()]
        direct = [
            [str(one).replace(f"host={folder}", f"host={server}") for one in own] for own in commands.values()
        ]
        runs = medians(direct)
    print_table(
        [f"{ROWS:,} rows", "seconds", "times the peer's", "MB sent"],
        [
            (name, f"{one.seconds:.1f}", f"{one.seconds / runs[0].seconds:.2f}", f"{size / 1e6:.1f}")
            for name, one, size in zip(commands, runs, sent, strict=True)
        ],
    )


if __name__ == "__main__":
    main()
