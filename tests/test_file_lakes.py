"""Delta and Iceberg folders give their current rows, and are never read as loose Parquet files."""

import json
import shutil
import struct
import sys
import zlib
from uuid import uuid4

import duckdb
import pytest

import sqlmine
from sqlmine.base.errors import SqlmineError
from tests.file_support import read, read_with_remarks, saved, table_names

pa = pytest.importorskip("pyarrow")
deltalake = pytest.importorskip("deltalake")
catalogs = pytest.importorskip("pyiceberg.catalog.sql")

CURRENT = [(n, "ab"[n % 2], None) for n in range(20, 40)] + [(n, "ab"[n % 2], "new") for n in (40, 41)]
"""What is left by the history that both fixtures go through."""


def batch(numbers, **more):
    return pa.table({"n": list(numbers), "kind": ["ab"[n % 2] for n in numbers], **more})


def rows(path, table=None):
    return sorted(zip(*read(path, table).values(), strict=True))


def write_delta(folder):
    deltalake.write_deltalake(folder, batch(range(100, 150)), partition_by=["kind"])
    deltalake.write_deltalake(folder, batch(range(40)), mode="overwrite")
    deltalake.DeltaTable(folder).delete("n < 20")
    deltalake.write_deltalake(folder, batch([40, 41], note=["new"] * 2), mode="append", schema_mode="merge")
    return folder


def new_iceberg(folder):
    catalog = catalogs.SqlCatalog("test", uri="sqlite:///:memory:", warehouse=folder.parent.as_uri())
    catalog.create_namespace("db")
    return catalog.create_table("db.t", batch([0]).schema, location=folder.as_uri())


def write_iceberg(folder):
    from pyiceberg.types import StringType

    table = new_iceberg(folder)
    table.append(batch(range(100, 150)))
    with table.update_spec() as spec:
        spec.add_identity("kind")
    table.overwrite(batch(range(40)))
    table.delete("n < 20")
    with table.update_schema() as schema:
        schema.add_column("note", StringType())
    table.append(batch([40, 41], note=["new"] * 2))
    return folder


@pytest.fixture(scope="module")
def lakes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lakes")
    write_delta(folder / "delta")
    write_iceberg(folder / "iceberg")
    return folder


@pytest.fixture
def iceberg(lakes, tmp_path):
    return shutil.copytree(lakes / "iceberg", tmp_path / "copy")


def metadata(folder):
    return sorted(folder.glob("metadata/*.metadata.json"))


@pytest.mark.parametrize("name", ["delta", "iceberg"])
def test_the_current_rows_are_read_by_any_way_to_the_folder(lakes, name):
    assert rows(lakes / name, name) == rows(lakes, name) == rows(lakes / f"{name[:3]}*") == CURRENT
    assert table_names(lakes) == ["delta", "iceberg"]


@pytest.mark.parametrize("name", ["delta", "iceberg"])
@pytest.mark.filterwarnings("ignore:The Iceberg table")
def test_a_model_learns_from_them_and_scores_them(lakes, name):
    with sqlmine.connect(lakes / name) as db:
        result = db.tree(target="n > 29", include="kind", folds=0)
        assert result.model.row_count == len(result.predict()) == len(CURRENT)


@pytest.mark.parametrize(
    "inside",
    [
        "delta/kind=a",
        "delta/*",
        "delta/*/*.parquet",
        "iceberg/data",
        "iceberg/data/kind=a",
        "iceberg/data/*.parquet",
        "**/*.parquet",
        "*",
    ],
)
def test_their_parquet_files_are_refused(lakes, inside):
    with pytest.raises(SqlmineError, match=r"may hold deleted rows\. Give that folder itself"):
        read(lakes / inside)


def test_nor_are_they_read_singly_through_a_link_or_as_a_partition(lakes, tmp_path):
    (tmp_path / "link").symlink_to(lakes / "delta" / "kind=a")
    shutil.copytree(lakes / "delta", tmp_path / "years" / "year=2024")
    for path in (next(lakes.glob("delta/*/*.parquet")), tmp_path / "link", tmp_path / "years"):
        with pytest.raises(SqlmineError, match="may hold deleted rows"):
            read(path)


@pytest.mark.parametrize(("name", "module"), [("delta", "deltalake"), ("iceberg", "pyiceberg.table")])
def test_a_missing_library_is_named_with_its_extra(lakes, monkeypatch, name, module):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules, "sqlmine.files.iceberg", raising=False)
    with pytest.raises(SqlmineError, match=rf"pip install '\.\[{name}\]'"):
        read(lakes / name)


@pytest.mark.parametrize("name", ["delta", "iceberg"])
def test_a_table_that_lacks_files_is_refused(lakes, tmp_path, name):
    copy = shutil.copytree(lakes / name, tmp_path / "copy")
    for file in copy.glob("**/kind=b/*.parquet"):
        file.unlink()
    with pytest.raises(SqlmineError, match="Cannot read copy"):
        read(copy)


def test_empty_tables_have_their_columns(tmp_path):
    new_iceberg(tmp_path / "iceberg")
    deltalake.DeltaTable(write_delta(tmp_path / "delta")).delete()
    assert read(tmp_path, "iceberg") == {"n": [], "kind": []}
    assert read(tmp_path, "delta") == {"n": [], "kind": [], "note": []}


def test_a_hudi_table_is_refused(tmp_path):
    saved(tmp_path, "", "t/.hoodie/hoodie.properties")
    duckdb.execute(f"COPY (SELECT 1 AS x) TO '{tmp_path}/t/part-0.parquet'")
    with pytest.raises(SqlmineError, match="Hudi"):
        read(tmp_path / "t")


@pytest.mark.parametrize(
    "unfinished", ["_temporary", "_temporary/0/year=2024", "year=2024/_temporary/0", "year=2024/.staging"]
)
def test_sparks_unfinished_output_is_not_read(tmp_path, unfinished):
    for x, folder in enumerate(["year=2024", unfinished]):
        (tmp_path / "t" / folder).mkdir(parents=True)
        duckdb.execute(f"COPY (SELECT {x} AS x) TO '{tmp_path}/t/{folder}/part-0.parquet'")
    assert read(tmp_path / "t") == read(tmp_path / "t/**/*.parquet") == {"x": [0], "year": [2024]}


# Delta's protocol


def commit(folder, *actions):
    version = deltalake.DeltaTable(folder).version() + 1
    (folder / "_delta_log" / f"{version:020}.json").write_text("\n".join(map(json.dumps, actions)))


def needing(feature):
    features = {"readerFeatures": [feature], "writerFeatures": [feature]}
    return {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}}


def test_rows_in_a_deletion_vector_are_gone(tmp_path):
    """As Spark deletes. The library does not write such vectors, so this follows the protocol by hand."""
    from pyroaring import BitMap

    deltalake.write_deltalake(folder := tmp_path / "t", batch(range(6)))
    log = map(json.loads, (folder / "_delta_log" / f"{0:020}.json").read_text().splitlines())
    [added] = (action["add"] for action in log if "add" in action)
    vector = struct.pack("<IQI", 1681511377, 1, 0) + BitMap([1, 4]).serialize()
    file = saved(
        folder,
        b"\1" + struct.pack(">I", len(vector)) + vector + struct.pack(">I", zlib.crc32(vector)),
        "v.bin",
    )
    place = {"storageType": "p", "pathOrInlineDv": file.as_uri(), "offset": 1}
    commit(
        folder,
        needing("deletionVectors"),
        {"remove": {"path": added["path"], "dataChange": True, "deletionTimestamp": 1}},
        {"add": {**added, "deletionVector": {**place, "sizeInBytes": len(vector), "cardinality": 2}}},
    )
    assert sorted(read(folder)["n"]) == [0, 2, 3, 5]


def test_a_feature_that_the_library_lacks_is_refused(lakes, tmp_path):
    commit(copy := shutil.copytree(lakes / "delta", tmp_path / "copy"), needing("notYetInvented"))
    with pytest.raises(SqlmineError, match=r"Cannot read copy.*notYetInvented"):
        read(copy)


# Which version of an Iceberg table is current


def test_a_moved_table_is_read_where_it_is(tmp_path):
    new_iceberg(tmp_path / "old").append(batch([1, 2]))
    assert read((tmp_path / "old").rename(tmp_path / "new #1"))["n"] == [1, 2]


def test_without_a_hint_the_newest_version_is_read_and_named(iceberg):
    assert f"as of metadata/{metadata(iceberg)[-1].name}" in read_with_remarks(iceberg)[1].notes[0]


def test_a_metadata_file_or_a_hint_chooses_the_version(iceberg):
    first = metadata(iceberg)[1]
    (iceberg / "metadata" / "version-hint.text").write_text(first.name.split(".")[0] + "\n")
    found, remarks = read_with_remarks(iceberg)
    assert found["n"] == read(first, "copy")["n"] == list(range(100, 150))
    assert "there are later ones" in remarks.notes[0]


def test_without_a_catalog_the_last_renamed_file_is_current(iceberg):
    files = metadata(iceberg)
    shutil.copy(files[1], files[1].with_name(f"{uuid4()}.metadata.json"))  # never committed
    for version, file in enumerate(files, 7):
        file.rename(file.with_name(f"v{version}.metadata.json"))
    (iceberg / "metadata" / "version-hint.text").write_text("8")
    assert (rows(iceberg), read_with_remarks(iceberg)[1].notes) == (CURRENT, [])


def test_a_commit_that_lost_a_race_is_a_question_until_another_follows(iceberg):
    files = metadata(iceberg)
    shutil.copy(files[1], files[1].with_name(f"00002-{uuid4()}.metadata.json"))
    assert rows(iceberg) == CURRENT
    shutil.copy(files[1], files[1].with_name(f"{files[-1].name[:5]}-{uuid4()}.metadata.json"))
    with pytest.raises(SqlmineError, match="give the path of the metadata file"):
        read(iceberg)
    assert rows(files[-1]) == CURRENT


def test_a_dropped_table_is_not_taken_for_the_new_one_in_its_folder(iceberg):
    new_iceberg(iceberg).append(batch([1]))
    with pytest.raises(SqlmineError, match="give the path of the metadata file"):
        read(iceberg)
