"""Writing files for tests, and reading them back as sqlmine does."""

import xlsxwriter

import sqlmine
from sqlmine.source.tables import open_source


def saved(folder, content, name="data.csv"):
    path = folder / name
    path.parent.mkdir(exist_ok=True, parents=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


def table_names(path):
    with sqlmine.connect(path, read_only=True) as db:
        return [table.name for table in db.engine.tables()]


def read_with_remarks(path, table=None, **options):
    with sqlmine.connect(path, read_only=True, **options) as db:
        source = open_source(db.engine, table)
        rows = db.engine.rows(source.sql)
        return {name: [row[at] for row in rows] for at, name in enumerate(source.names)}, source.remarks


def read(path, table=None, **options):
    return read_with_remarks(path, table, **options)[0]


def assert_same(found, expected):
    """Equal in order and type too, for 1 == 1.0."""
    assert repr(found) == repr(expected)
