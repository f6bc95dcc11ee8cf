"""A JSON file whose rows are objects, in an array or one to a line."""

from sqlmine.base.errors import SqlmineError
from sqlmine.engines.duckdb import EmbeddedDuckDB
from sqlmine.engines.duckdb_dialect import DIALECT
from sqlmine.files.cells import CELLS, Cells, column_names, exact_number, keep_cells, path_literal
from sqlmine.files.decoding import TextFile, save_as_utf_8
from sqlmine.files.listing import FileTable


def read_json(engine: EmbeddedDuckDB, table: FileTable) -> Cells:
    """Fill CELLS with a JSON file's objects, as text, since DuckDB would guess at 01/02/2024 in silence."""
    file = TextFile(table.path, engine.options.encoding)
    copy = path_literal(save_as_utf_8(engine.scratch, file.blocks()))
    objects = f"read_json_objects({copy}, hive_partitioning = false) WITH ORDINALITY"
    object_keys = "if(json_type(json) = 'OBJECT', json_keys(json), error('Each row must be a JSON object.'))"
    shapes = engine.rows(f"SELECT {object_keys} FROM {objects} GROUP BY ALL ORDER BY min(ordinality)")
    keys = list(dict.fromkeys(key for [shape] in shapes for key in shape))
    if not keys:
        raise SqlmineError("It is empty, or has no object with a key.")
    pointers = ", ".join(DIALECT.string("/" + key.replace("~", "~0").replace("/", "~1")) for key in keys)
    rows = f"(SELECT ordinality, json_extract(json, [{pointers}]) AS cells FROM {objects})"
    json_cells = (f"cells[{place + 1}]" for place in range(len(keys)))
    texts = [f"if(json_type({cell}) = 'DOUBLE', {exact_number(cell)}, {cell} ->> '$')" for cell in json_cells]
    columns = keep_cells(engine, texts, rows, has_nulls="true")
    is_nested = r"""count(*) = 1 AND bool_or(regexp_matches(concat(*COLUMNS('^c')), '\{"'))"""
    if table.format == "json" and engine.row(f"SELECT {is_nested} FROM {CELLS}")[0]:
        raise SqlmineError("It is one object with others inside. Save the rows as an array of objects.")
    return Cells(columns, names=column_names(keys), notes=file.notes())
