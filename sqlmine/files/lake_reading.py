"""The current rows of a Delta or Iceberg table, which its library streams into DuckDB through Arrow."""

from pathlib import Path

from sqlmine.base.errors import SqlmineError, first_line
from sqlmine.engines.duckdb import EmbeddedDuckDB
from sqlmine.files.lakes import Lake

STREAM = "sqlmine_stream"


def load_lake(engine: EmbeddedDuckDB, table: str, path: Path, lake: Lake) -> list[str]:
    """Create `table`, and give any notes on the version that was read."""
    stream, notes = _open(path.resolve(), lake)
    with engine.running(f"-- Stream the {lake.value} table into DuckDB"):
        engine.connection.register(STREAM, stream)
    try:
        engine.execute(f"CREATE TABLE {table} AS FROM {STREAM}")
    finally:
        engine.connection.unregister(STREAM)
    return notes


def _open(path: Path, lake: Lake) -> tuple[object, list[str]]:
    if lake is Lake.HUDI:
        raise SqlmineError("It is a Hudi table, which sqlmine reads only through Spark. Or export its rows.")
    try:
        if lake is Lake.DELTA:
            from deltalake import DeltaTable

            # Unlike the library's pyarrow dataset, this applies deletion vectors and column mapping.
            return DeltaTable(path).scan(), []
        from sqlmine.files.iceberg import scan_iceberg

        return scan_iceberg(path)
    except ImportError as error:
        raise SqlmineError(
            f"{lake.value} tables need a library. In sqlmine's folder, run:"
            f" pip install '.[{lake.name.lower()}]'"
        ) from error
    except SqlmineError:
        raise
    except Exception as error:  # the libraries' errors have no base of their own
        raise SqlmineError(f"Its {lake.value} library refuses it: {first_line(error)}") from error
