"""Empty databases for tests to fill. A site is the tests' own way in, through the engine's driver."""

from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal

import duckdb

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
        self.address = str(folder / "site.duckdb")
        self.types = {
            "boolean": "BOOLEAN",
            "integer": "BIGINT",
            "real": "FLOAT",
            "double": "DOUBLE",
            "decimal": "DECIMAL(38, 10)",
            "date": "DATE",
            "timestamp": "TIMESTAMP",
            "text": "VARCHAR",
        }
        self.run()

    def run(self, *statements):
        """Run statements, and give the rows of the last."""
        with duckdb.connect(self.address) as connection:
            return [[], *(connection.execute(sql).fetchall() for sql in statements)][-1]

    def insert(self, table, rows):
        with duckdb.connect(self.address) as connection:
            appender = connection.appender(table)
            appender.append_rows(rows)
            appender.flush()
