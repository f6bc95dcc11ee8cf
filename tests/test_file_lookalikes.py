"""Files as programs really write them, and cells that only look like numbers or dates."""

import re
import zipfile
from datetime import date, datetime, timedelta

import pytest
import xlsxwriter
import xlwt

import sqlmine
from sqlmine.base.errors import SqlmineError
from tests.file_support import assert_same, read, read_with_remarks, saved, table_names, workbook

pytestmark = pytest.mark.thorough


def column(cells, name="x"):
    return f"{name},y\n" + "".join(f'"{cell}",a\n' for cell in cells)


# Quotes and headers


@pytest.mark.parametrize(
    "content",
    [
        'n,city\n1,"Lyon"\n2,"Graz"',
        '"n";"city"\r\n"1";"Lyon"\r\n"2";"Graz"',
        'n,city\n"1"\t,"Lyon"\t\n"2"\t,"Graz"\t\n',
        '"n"\t,"city"\t\n"1"\t,"Lyon"\t\n"2"\t,"Graz"\t',
        'n;city\n\t"1";  "Lyon"\n\t"2";\t"Graz"\n',
        "n\t,city\t\n1\t,Lyon\t\n2\t,Graz\t\n",
        'n\tcity\n"1"\t"Lyon"\n"2"\t"Graz"',
    ],
)
def test_what_stands_after_a_quote_or_is_missing_there(tmp_path, content):
    assert_same(read(saved(tmp_path, content)), {"n": [1, 2], "city": ["Lyon", "Graz"]})


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (",Residents\nNorth,28\nSouth,18\n", {"column1": ["North", "South"], "Residents": [28, 18]}),
        (",name\n0,Ann\n1,Bob\n", {"column1": [0, 1], "name": ["Ann", "Bob"]}),
        (
            ",capital\nPeru,Lima\nChile,Santiago\n",
            {"column1": ["Peru", "Chile"], "capital": ["Lima", "Santiago"]},
        ),
        ("Towns\n\n,n\na,7\nb,9\nc,8\n", {"column1": ["a", "b", "c"], "n": [7, 9, 8]}),
        (",Title\ntown,n\na,7\nb,9\n", {"town": ["a", "b"], "n": [7, 9]}),
        (",Sales\ntown,2023,2024\na,7,1\nb,9,2\n", {"town": ["a", "b"], "2023": [7, 9], "2024": [1, 2]}),
    ],
)
def test_a_first_column_may_have_no_name(tmp_path, content, expected):
    assert_same(read(saved(tmp_path, content)), expected)


# Code pages

CZECH = "Příliš žluťoučký kůň úpěl ďábelské ódy"


@pytest.mark.parametrize(
    ("encoding", "cells"),
    [
        ("cp1250", [CZECH]),
        ("cp1252", ["Málaga", "A Coruña", "España"]),
        ("cp1252", ["Århus", "Tromsø", "Næstved"]),
        ("cp1252", ["Besançon", "Nîmes", "Sète"]),
        ("cp1252", ["São Paulo", "AÇÃO"]),
        ("cp1252", ["Reykjavík", "Þórshöfn"]),
        ("cp1252", ["from £5", "5 m³", "™"]),
    ],
)
def test_a_code_page_is_read_and_named(tmp_path, encoding, cells):
    found, remarks = read_with_remarks(saved(tmp_path, column(cells * 9).encode(encoding)))
    assert found["x"] == cells * 9
    assert f"read as Windows-{encoding[2:]}" in remarks.notes[0]


@pytest.mark.parametrize(
    ("encoding", "cells"),
    [("cp1250", ["Łódź", "Gdańsk"]), ("cp1254", ["Muğla", "İzmir"]), ("cp1251", ["Москва", "Казань"])],
)
def test_the_user_names_a_code_page_that_the_library_cannot_tell(tmp_path, encoding, cells):
    path = saved(tmp_path, column(cells).encode(encoding))
    found, remarks = read_with_remarks(path)
    assert (
        f"gives '{found['x'][0]}'. If that is wrong, name its code page with --encoding" in remarks.notes[0]
    )
    found, remarks = read_with_remarks(path, encoding=encoding)
    assert (found["x"], remarks.notes) == (cells, [])


@pytest.mark.parametrize(("encoding", "cells"), [("cp932", ["東京、大阪"])])
def test_text_that_fits_no_usual_encoding_asks_for_its_own(tmp_path, encoding, cells):
    path = saved(tmp_path, column(cells).encode(encoding))
    with pytest.raises(SqlmineError, match="name its encoding"):
        read(path)
    assert read_with_remarks(path, encoding=encoding)[0]["x"] == cells


def test_the_note_shows_a_word_that_a_wrong_code_page_would_spoil(tmp_path):
    _, remarks = read_with_remarks(saved(tmp_path, column(["Kraków", "Łódź"]).encode("cp1250")))
    assert "gives '£ódŸ'" in remarks.notes[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_unicode_needs_no_notice_whatever_its_text_declares(tmp_path, encoding):
    cells = ["charset=windows-1252", "Łódź"]
    found, remarks = read_with_remarks(saved(tmp_path, column(cells).encode(encoding)))
    assert (found["x"], remarks.notes) == (cells, [])


@pytest.mark.parametrize(
    ("encoding", "message"),
    [("polish", "takes a name"), ("hex", "takes a name"), ("utf-8", "not all text in utf-8")],
)
def test_a_wrong_encoding_is_refused(tmp_path, encoding, message):
    with pytest.raises(SqlmineError, match=message):
        read(saved(tmp_path, column(["Köln"]).encode("cp1252")), encoding=encoding)


# Dates


@pytest.mark.parametrize("mark", "-/.")
@pytest.mark.parametrize(
    "days",
    [[date(2024, 10, 15), date(2023, 1, 28), date(2024, 4, 1)], [date(2019, 3, 1), date(2024, 10, 1)]],
    ids=["days", "months"],
)
def test_a_short_year_that_may_be_first_is_a_question(tmp_path, mark, days):
    path = saved(tmp_path, column(day.strftime(mark.join(["%y", "%m", "%d"])) for day in days))
    assert "--dates ymd or --dates dmy" in read_with_remarks(path)[1].doubts["x"]
    assert read(path, dates="ymd")["x"] == days
    assert read(path, dates="dmy")["x"] == [date(2000 + day.day, day.month, day.year - 2000) for day in days]


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        (column(["15-10-24", "28-01-23", "01-04-24"]), {}, date(2024, 10, 15)),
        ("x,y\n24-10-15,31-01-15\n24-10-15,17-02-15\n", {}, date(2015, 10, 24)),
        (column(["24-10-15", "2024-10-16"]), {"dates": "ymd"}, date(2024, 10, 15)),
        (column(["98-10-15 13:05", "NA", "02-01-03 9:00"]), {"dates": "ymd"}, datetime(1998, 10, 15, 13, 5)),
        (column(["31/01/2024"]), {"dates": "ymd"}, date(2024, 1, 31)),
        (column(["40-11-18", "20-45-77"]), {}, "40-11-18"),
    ],
)
def test_what_settles_the_place_of_the_year(tmp_path, content, options, expected):
    assert_same(read(saved(tmp_path, content), **options)["x"][0], expected)


def monthly(years, day):
    return [date(year, month, day) for year in years for month in range(1, 13)]


SERIES = {
    "monthly": monthly([2022, 2023, 2024], 15),
    "two years": monthly([2023, 2024], 25),
    "twenty years": monthly(range(2005, 2025), 15),
    "month ends": [day - timedelta(1) for day in monthly(range(2015, 2025), 1)],
    "two days a month": monthly([2022, 2023, 2024], 15) + monthly([2022, 2023, 2024], 16),
    "daily": [date(2024, 10, day) for day in range(1, 29)],
    "28 days a month": [day for number in range(1, 29) for day in monthly([2023], number)],
    "some of those": [date(2023, 1 + at % 12, 1 + at * 5 % 28) for at in range(40)],
    "three days": [date(2024, 10, day) for day in (15, 16, 17)],
    "weekly": [date(2021, 3, 1) + timedelta(7 * week) for week in range(150)],
}


@pytest.mark.parametrize("mark", "-/")
@pytest.mark.parametrize("days", SERIES.values(), ids=SERIES)
def test_a_series_is_read_with_the_day_first_and_questioned_with_the_year_first(tmp_path, days, mark):
    forms = [mark.join(fields) for fields in (["%d", "%m", "%y"], ["%y", "%m", "%d"])]
    day_first, year_first = (column(day.strftime(form) for day in days) for form in forms)
    assert read(saved(tmp_path, day_first))["x"] == days
    assert "--dates ymd" in read_with_remarks(saved(tmp_path, year_first))[1].doubts["x"]


@pytest.mark.parametrize("other", ["31/01/2024", "31-01-2024", "31/01/24", "01/31/2024"])
@pytest.mark.parametrize("year", [24, 11])
def test_dates_that_are_spelt_otherwise_do_not_place_the_year(tmp_path, other, year):
    path = saved(tmp_path, "a,x\n" + "".join(f"{other},{year}-10-{day:02}\n" for day in range(1, 29)))
    assert list(read_with_remarks(path)[1].doubts) == ["x"]
    assert read(path, dates="ymd")["x"][1] == date(2000 + year, 10, 2)


@pytest.mark.parametrize("options", [{}, {"dates": "ymd"}])
def test_nor_do_they_in_the_same_column(tmp_path, options):
    path = saved(tmp_path, column(["31/01/2024", "24-10-15", "24-10-16"]))
    assert "has 24-10-15" in read_with_remarks(path, **options)[1].doubts["x"]


def test_a_model_reads_new_dates_with_the_year_first_too(tmp_path):
    rows = "".join(
        f"{year}-{month:02}-{day},{year}\n" for year in (23, 24) for month in range(1, 13) for day in (11, 25)
    )
    with sqlmine.connect(saved(tmp_path, "x,y\n" + rows), dates="ymd") as db:
        result = db.tree(target="y", folds=0, no_derive=True, include="x")
        assert list(result.predict(saved(tmp_path, "x,n\n24/10/15,1\n", "new.csv"))["prediction"]) == [24]


def test_nobody_is_born_in_the_future(tmp_path):
    found = read(saved(tmp_path, "birth_date,due\n31/01/62,31/01/62\n31/01/05,31/01/05\n"))
    assert [[day.year for day in days] for days in found.values()] == [[1962, 2005], [2062, 2005]]


# Codes and lists


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("x", ["12E3", "120E2", "3E5"]),
        ("x", ["1E2", "104"]),
        ("x", ["553e12", "123456"]),
        ("x", ["1", "2,3", "3", "1,2"]),
        ("x", ["3,1", "2", "10,12"]),
        ("x", ["1,2", "2,4"]),
        ("x", ["3.9", "3.10", "3.1", "3.11"]),
        ("app_version", ["3.10", "3.45"]),
    ],
)
def test_codes_and_lists_stay_text(tmp_path, name, cells):
    found, remarks = read_with_remarks(saved(tmp_path, column(cells, name)))
    assert found[name] == cells
    assert "If they are numbers" in remarks.notes[0]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1E+05", "2e3", "1E-2"], [100000.0, 2000.0, 0.01]),
        (["1.5", "12E3"], [1.5, 12000.0]),
        (["1,2", "0,4", "3"], [1.2, 0.4, 3.0]),
        (["1,2", "2,2", "3"], [1.2, 2.2, 3.0]),
        (["1,5", "2,5", "3"], [1.5, 2.5, 3.0]),
        (["1,25", "2,75", "3"], [1.25, 2.75, 3.0]),
        (["21,3", "22,4", "23"], [21.3, 22.4, 23.0]),
        (["1.10", "1.20", "3.15"], [1.1, 1.2, 3.15]),
        (["1.10", "1.5", "2.99"], [1.1, 1.5, 2.99]),
        (["0.10", "0.15", "0.2", "0.5", "0"], [0.1, 0.15, 0.2, 0.5, 0.0]),
        (["1.5", "2.10", "0.5"], [1.5, 2.1, 0.5]),
        (["0.9", "0.10", "0.11", "0.1"], [0.9, 0.1, 0.11, 0.1]),
    ],
)
def test_their_numeric_neighbours_stay_numbers(tmp_path, cells, expected):
    assert_same(read(saved(tmp_path, column(cells)))["x"], expected)


def test_a_list_says_nothing_of_the_decimal_mark(tmp_path):
    path = saved(tmp_path, 'x,ratio\n"1,2",1.234\n3,2.125\n"2,3",1.125\n')
    found, remarks = read_with_remarks(path)
    assert found == {"x": ["1,2", "3", "2,3"], "ratio": [1.234, 2.125, 1.125]}
    assert "--decimal comma" in remarks.notes[0]
    assert read(path, decimal="comma")["x"] == [1.2, 3, 2.3]


def test_codes_that_are_equal_as_numbers_are_learned_apart(tmp_path):
    with sqlmine.connect(saved(tmp_path, "x,y\n" + "12E3,a\n120E2,b\n3E5,a\n" * 20)) as db:
        assert db.tree(target="y", folds=0).evaluate().accuracy == 1


# Workbooks


def with_formulas(path, value):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["qty", "twice"])
        for at in (1, 2, 3):
            sheet.write(at, 0, at + 4)
            sheet.write_formula(at, 1, f"=2*A{at + 1}", None, value(at))
    return path


def rewritten(path, pattern, replacement):
    with zipfile.ZipFile(path) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    with zipfile.ZipFile(path, "w") as book:
        for name, xml in parts.items():
            book.writestr(name, re.sub(pattern, replacement, xml))


@pytest.mark.parametrize("value", [b"<v>0</v>", b"<v />", b"<v></v>", b""])
def test_formulas_without_saved_values_are_named(tmp_path, value):
    rewritten(path := with_formulas(tmp_path / "book.xlsx", lambda _: 0), b"(?<=</f>)<v>0</v>", value)
    found, remarks = read_with_remarks(path)
    assert found == {"qty": [5, 6, 7], "twice": [None] * 3}
    assert "formulas have no saved value, and are read as NULL (3 of the cells, from B2)" in remarks.notes[0]


def test_formulas_with_saved_values_are_read(tmp_path):
    found, remarks = read_with_remarks(with_formulas(tmp_path / "some.xlsx", lambda at: at - 1))
    assert (found["twice"], remarks.notes) == ([0, 1, 2], [])
    rewritten(path := with_formulas(tmp_path / "zeros.xlsx", lambda _: 0), b' fullCalcOnLoad="1"', b"")
    assert read(path)["twice"] == [0, 0, 0]


def old_workbook(path, rows, merged=None):
    book, day = xlwt.Workbook(), xlwt.easyxf(num_format_str="yyyy-mm-dd")
    sheet = book.add_sheet("Data", cell_overwrite_ok=True)
    for line, row in enumerate(rows):
        for at, cell in enumerate(row):
            sheet.write(line, at, cell, day if isinstance(cell, date) else xlwt.Style.default_style)
    if merged:
        sheet.merge(*merged)
    book.save(path)
    return path


def test_an_xls_workbook_reads_as_its_xlsx_twin(tmp_path):
    columns = {
        "code": ["01", "02"],
        "town": ["Łódź", "Köln"],
        "share": [1 / 3, 1.234],
        "day": [date(2024, 1, 31)] * 2,
    }
    rows = [["Report"], [], list(columns), *zip(*columns.values(), strict=True)]
    assert_same(read(old_workbook(tmp_path / "book.xls", rows)), columns)
    assert_same(read(workbook(tmp_path / "book.xlsx", Data=rows)), columns)
    assert table_names(tmp_path) == ["book_xls", "book"]


def test_cells_that_may_be_merged_in_xls_are_named(tmp_path):
    path = old_workbook(
        tmp_path / "book.xls", [["region", "n"], ["North", 1], [None, 2], ["South", 3]], (1, 2, 0, 0)
    )
    assert "merged cell" in read_with_remarks(path)[1].notes[0]


def test_a_target_of_unsaved_formulas_says_so(cli, tmp_path):
    path = with_formulas(tmp_path / "book.xlsx", lambda _: 0)
    assert "no saved value" in cli("tree", path, "--target", "twice", status=2).stderr


def test_the_encoding_option_holds_in_the_advised_commands(cli, tmp_path):
    path = saved(tmp_path, ("x,y\n" + "Łódź,a\nGdańsk,b\n" * 20).encode("cp1250"))
    output = cli("tree", path, "--target", "x", "--folds", 0, "--encoding", "cp1250").stdout
    assert "Łódź" in output
    assert "--encoding cp1250" in output
