"""Empty databases for tests to fill. A site is the tests' own way in, through the engine's driver."""

import math
import sqlite3
from contextlib import closing, contextmanager
from datetime import date, datetime
from decimal import Decimal
from types import MappingProxyType

import duckdb
import pytest

import sqlmine

KINDS = {
    bool: "boolean",
    int: "integer",
    float: "double",
    Decimal: "decimal",
    date: "date",
    datetime: "timestamp",
}


class Site:
    mark = '"'
    placeholder = "?"
    types = MappingProxyType(
        {
            "boolean": "BOOLEAN",
            "integer": "BIGINT",
            "real": "REAL",
            "double": "DOUBLE PRECISION",
            "decimal": "DECIMAL(38, 10)",
            "date": "DATE",
            "timestamp": "TIMESTAMP",
            "text": "TEXT",
        }
    )

    def run(self, *statements):
        """Run statements, and give the rows of the last."""
        with closing(self.open()) as connection:
            cursor = connection.cursor()
            for sql in statements:
                cursor.execute(sql)
            rows = list(cursor.fetchall()) if cursor.description else []
            connection.commit()
            return rows

    def insert(self, table, rows):
        places = ", ".join([self.placeholder] * len(rows[0]))
        with closing(self.open()) as connection:
            connection.cursor().executemany(f"INSERT INTO {self.quote(table)} VALUES ({places})", rows)
            connection.commit()

    def quote(self, name):
        return self.mark + name.replace(self.mark, self.mark * 2) + self.mark

    def load(self, table, columns, **kinds):
        """Make a table from columns of Python values. `kinds` overrides a column's type."""
        declared = []
        for name, values in columns.items():
            first = next((value for value in values if value is not None), "")
            kind = kinds.get(name) or KINDS.get(type(first), "text")
            declared.append(f"{self.quote(name)} {self.types[kind]}")
        self.run(
            f"DROP TABLE IF EXISTS {self.quote(table)}",
            f"CREATE TABLE {self.quote(table)} ({', '.join(declared)})",
        )
        if rows := list(zip(*columns.values(), strict=True)):
            self.insert(table, rows)

    def connect(self, **options):
        return sqlmine.connect(self.address, **options)

    @contextmanager
    def holding(self, columns, **kinds):
        """A connection to the site with these columns as its table `t`."""
        self.load("t", columns, **kinds)
        with self.connect() as db:
            yield db


class DuckDBSite(Site):
    name = "duckdb"

    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self.address = str(folder / "site.duckdb")
        self.run()

    def run(self, *statements):
        with duckdb.connect(self.address) as connection:
            return [[], *(connection.execute(sql).fetchall() for sql in statements)][-1]

    def insert(self, table, rows):
        with duckdb.connect(self.address) as connection:
            appender = connection.appender(table)
            appender.append_rows(rows)
            appender.flush()


class SQLiteSite(Site):
    name = "sqlite"

    def __init__(self, folder):
        self.address = str(folder / "site.db")
        self.run("VACUUM")

    def open(self):
        return sqlite3.connect(self.address)

    def insert(self, table, rows):
        if any(isinstance(cell, Decimal) and cell > 2**63 for row in rows for cell in row):
            pytest.skip("SQLite has no exact decimals")
        as_text = Decimal | date
        super().insert(
            table, [[str(cell) if isinstance(cell, as_text) else cell for cell in row] for row in rows]
        )


class PostgreSQLSite(Site):
    name = "postgresql"
    placeholder = "%s"

    def __init__(self, folder):
        self.folder, self.address = folder, f"postgresql://postgres@/postgres?host={folder}"
        self.run("DROP SCHEMA public CASCADE", "CREATE SCHEMA public")

    def open(self):
        import psycopg

        return psycopg.connect(self.address)


class MySQLSite(Site):
    name = "mysql"
    mark = "`"
    placeholder = "%s"
    types = Site.types | {"real": "FLOAT", "timestamp": "DATETIME(6)", "text": "VARCHAR(200)"}

    def __init__(self, folder):
        self.folder, self.address = folder, f"mysql://root@/site?unix_socket={folder}/socket"
        with closing(self.open(None)) as connection:
            connection.query("SET foreign_key_checks = 0")  # or an earlier test's keys can block the drop
            connection.query("DROP DATABASE IF EXISTS site")
            connection.query("CREATE DATABASE site CHARACTER SET utf8mb4")

    def open(self, database="site"):
        import pymysql

        return pymysql.connect(user="root", unix_socket=f"{self.folder}/socket", database=database)

    def insert(self, table, rows):
        if any(cell == math.inf for row in rows for cell in row):
            pytest.skip("MariaDB has no infinities")
        super().insert(
            table, [[None if cell != cell else cell for cell in row] for row in rows]
        )  # it has no NaN


class WarehouseSite(Site):
    """sqlmine only reads it, and keeps its results in the current folder."""

    def run(self, *statements):
        cursor = self.connection.cursor()
        for sql in statements:
            cursor.execute(sql)
            rows = list(map(tuple, cursor.fetchall()))
        return rows

    def insert(self, table, rows):
        for start in range(0, len(rows), 5000):
            values = ", ".join(f"({', '.join(map(self.literal, row))})" for row in rows[start : start + 5000])
            self.run(f"INSERT INTO {self.quote(table)} VALUES {values}")


class ClickHouseSite(WarehouseSite):
    name = "clickhouse"
    types = MappingProxyType(
        {
            kind: f"Nullable({name})"
            for kind, name in {
                "boolean": "Bool",
                "integer": "Int64",
                "real": "Float32",
                "double": "Float64",
                "decimal": "Decimal(38, 10)",
                "date": "Date32",
                "timestamp": "DateTime64(6)",
                "text": "String",
            }.items()
        }
    )

    def __init__(self):
        from chdb import dbapi

        self.connection = dbapi.connect()
        settings = "SET default_table_engine = 'Memory', precise_float_parsing = 1"
        self.run("DROP DATABASE IF EXISTS site", "CREATE DATABASE site", "USE site", settings)

    def quote(self, name):
        return super().quote(name.replace("\\", "\\\\"))

    def literal(self, value):
        if value is None or isinstance(value, bool):
            return str(value).upper().replace("NONE", "NULL")
        text = "'" + str(value).replace("\\", "\\\\").replace("'", "\\'") + "'"
        return f"toFloat64({text})" if isinstance(value, float) else text

    def connect(self, **options):
        return sqlmine.connect(self.connection, dialect="clickhouse", **options)


class TrinoSite(WarehouseSite):
    name = "trino"
    types = Site.types | {"timestamp": "TIMESTAMP(6)", "text": "VARCHAR"}

    def __init__(self, port):
        from trino import dbapi

        self.address = f"trino://tester@127.0.0.1:{port}/memory/site"
        self.connection = dbapi.connect("127.0.0.1", port, "tester", catalog="memory", schema="site")
        self.run("CREATE SCHEMA IF NOT EXISTS site")
        listed = "SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = 'site'"
        for name, kind in self.run(listed):
            self.run(f"DROP {kind.removeprefix('BASE ')} {self.quote(name)}")

    def literal(self, value):
        if value is None or isinstance(value, bool | int):
            return str(value).upper().replace("NONE", "NULL")
        text = str(value).replace("'", "''")
        if isinstance(value, float):
            return f"DOUBLE '{text.replace('nan', 'NaN').replace('inf', 'Infinity')}'"
        kind = {Decimal: "DECIMAL", date: "DATE", datetime: "TIMESTAMP"}.get(type(value), "VARCHAR")
        return f"{kind} '{format(value, 'f') if kind == 'DECIMAL' else text}'"


class SparkSite(Site):
    name = "spark"
    mark = "`"
    types = Site.types | {"double": "DOUBLE", "text": "STRING"}

    def __init__(self, session, address="spark://local"):
        self.session, self.address = session, address
        self.run("DROP SCHEMA IF EXISTS site CASCADE", "CREATE SCHEMA site", "USE site")

    def run(self, *statements):
        return [[tuple(row) for row in self.session.sql(sql).collect()] for sql in statements][-1]

    def insert(self, table, rows):
        self.session.createDataFrame(rows, self.session.table(table).schema).write.insertInto(table)
