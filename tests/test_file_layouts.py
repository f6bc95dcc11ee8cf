"""Finding the table in a file: what is left out, what is kept, and the options that overrule both."""

import random

import pytest
import xlsxwriter

from sqlmine.base.errors import SqlmineError
from tests.file_support import assert_same, read, read_with_remarks, saved, workbook

pytestmark = pytest.mark.thorough

DRAW = random.Random(0)
HEADER = ["town", "sales", "kind", "y"]
ROWS = [
    [f"T{at}", DRAW.randrange(10, 99), DRAW.choice("abc"), DRAW.choice(["yes", "no"])] for at in range(30)
]


def total(rows, label="Total"):
    return [label, sum(row[1] for row in rows)]


def columns(header, rows):
    return {name: [[*row, *[None] * 9][at] for row in rows] for at, name in enumerate(header)}


@pytest.fixture(params=["csv", "xlsx"])
def page(request, tmp_path):
    def page(rows):
        if request.param == "xlsx":
            return workbook(tmp_path / "book.xlsx", Data=rows)
        lines = (",".join("" if cell is None else str(cell) for cell in row) for row in rows)
        return saved(tmp_path, "\n".join(lines) + "\n")

    return page


DRESSED = {
    "title": [["Sales report"], [], HEADER, *ROWS],
    "comment": [["# units: mm", "class", "flag", "more"], HEADER, *ROWS],
    "details": [["Year", 2024], ["Unit", "EUR", "net"], ["Rows", 30], HEADER, *ROWS],
    "block above": [["seller", "payout", "channel", "to"], ["shop", "P-1", "bank", "me"], [], HEADER, *ROWS],
    "groups": [["Place", None, "Facts"], HEADER, *ROWS],
    "units": [HEADER, [None, "EUR"], *ROWS],
    "rule": [HEADER, ["---"] * 4, *ROWS],
    "three headers": [HEADER, ["Town", "Sold", "Kind", "Answer"], ["{q0}", "{q1}", "{q2}", "{q3}"], *ROWS],
    "repeated header": [["Sales"], HEADER, *ROWS[:9], [], ["Sales"], HEADER, *ROWS[9:]],
    "total and note": [HEADER, *ROWS, total(ROWS), [], ["Figures are provisional"]],
    "total first": [HEADER, total(ROWS, "All towns"), *ROWS],
    "bare total": [HEADER, *ROWS, total(ROWS, None)],
    "full total": [HEADER, *ROWS, [*total(ROWS), "any", "both"]],
    "rounded total": [HEADER, *ROWS, ["Total", round(total(ROWS)[1], -2)]],
    "mean": [HEADER, *ROWS, ["Average", round(total(ROWS)[1] / 30, 1)]],
    "subtotals": [HEADER, *ROWS[:1], total(ROWS[:1], "East Total"), *ROWS[1:], total(ROWS[1:], "Subtotal"),
                  total(ROWS)],
    "footnotes": [HEADER, *ROWS, ["Source: own survey"], ["Figures are provisional"]],
    "numbered footnotes": [HEADER, *ROWS, ["1 Estimated."], ["2 Includes the islands."]],
    "footnotes in two cells": [HEADER, *ROWS, ["a)", "Counted anew since 2022"]],
    "a sentence": [HEADER, *ROWS, ["These figures are still provisional"]],
    "comment inside": [HEADER, *ROWS[:5], ["# checked up to here"], *ROWS[5:]],
    "numbered columns": [HEADER, ["(1)", "(2)", "(3)", "(4)"], *ROWS],
    "console": [HEADER, *ROWS, ["(30 rows)"]],
    "totals on top": [HEADER, [*total(ROWS[:2]), "a", "no"], *ROWS[:2], total(ROWS[2:]), *ROWS[2:]],
    "statistics": [HEADER, *ROWS, total(ROWS), ["Average", 50], ["Max", 98]],
    "legend": [HEADER, *ROWS, [], ["code", "meaning", "since", "by"], ["a", "first", 2020, "us"]],
}  # fmt: skip


@pytest.mark.parametrize("rows", DRESSED.values(), ids=DRESSED)
def test_the_table_alone_is_read_and_a_notice_says_what_is_not(page, rows):
    found, remarks = read_with_remarks(page(rows))
    assert_same(found, columns(HEADER, ROWS))
    assert remarks.notes[0].startswith("Left out of")


TRUE_ROWS = {
    "a customer called Total": [*ROWS[:2], ["Total", 55, "a", "no"], *ROWS[2:], ["Total", 98, "b", "yes"]],
    "the same in a sparse last row": [*ROWS, ["Total", 55]],
    "a large one": [*ROWS, ["Total Energies", 5000, "b", "yes"]],
    "a first row of NULLs": [["T99"], *ROWS],
    "a first row of one answer": [[None, None, None, "yes"], *ROWS],
    "a value that starts with #": [["#1", 5, "a", "no"], *ROWS, ["# 2", 6, "b", "yes"], ["#3"]],
    "a sparse last row": [*ROWS, ["Zed"]],
    "an address": [*ROWS, ["10 Downing Street"]],
    "a title with a colon": [*ROWS[:9], ["Alien: Covenant"], *ROWS[9:]],
    "a name like a label": [*ROWS[:5], ["All Saints", total(ROWS[:5])[1] - 30, None, "yes"], *ROWS[5:]],
    "a sparse row apart": [*ROWS, [], ["Ed", 33]],
    "a new category first": [["T99", None, "z", "no"], *ROWS],
}


@pytest.mark.parametrize("rows", TRUE_ROWS.values(), ids=TRUE_ROWS)
def test_no_true_row_is_lost(page, rows):
    found, remarks = read_with_remarks(page([HEADER, *rows]))
    assert_same((found, remarks.notes), (columns(HEADER, list(filter(None, rows))), []))


@pytest.mark.parametrize("responses", [1, 2, 3])
def test_a_survey_export_with_few_responses_has_three_headings(page, responses):
    names = ["StartDate", "Progress", "ResponseId", "Q1"]
    questions = ["Start Date", "Progress", "Response ID", "Do you like it?"]
    rows = [[f"2024-03-0{at + 1} 10:00:00", 100 - at, f"R_{'xyz'[at]}", "Yes"] for at in range(responses)]
    found, remarks = read_with_remarks(
        page([names, questions, [f"{{ImportId:{name}}}" for name in names], *rows])
    )
    assert (list(found), found["Progress"]) == (names, [row[1] for row in rows])
    assert remarks.notes[0].count("a further heading") == 2


def test_tables_side_by_side_need_a_range(page):
    beside = [["shop", "staff"], *([f"S{at}", 20 + at] for at in range(5)), *[[]] * 25]
    path = page([[*left, None, *right] for left, right in zip([HEADER, *ROWS], beside, strict=True)])
    with pytest.raises(SqlmineError, match=r"Another table .* column shop\. .* `range`"):
        read(path)
    assert_same(read(path, range="A:D"), columns(HEADER, ROWS))


def test_a_total_may_be_all_that_shows_the_decimal_mark(tmp_path):
    assert read(saved(tmp_path, "a;b\nx;600.000\ny;500.000\nTổng cộng;1.100.000\n"))["b"] == [
        600_000,
        500_000,
    ]


def test_a_first_row_of_missing_marks_is_kept(page):
    assert read(page([["a", "b"], ["NA", "NA"], *([at, at * 2] for at in range(9))]))["a"][:2] == [None, 0]


def test_a_name_over_several_columns_goes_before_each_of_theirs(page):
    draw = random.Random(1)
    rows = [
        [100 + at, draw.choice(["Bus"] * 9 + [None]), draw.choice(["Tram", None]), row[3]]
        for at, row in enumerate(ROWS)
    ]
    found = read(page([["id", "Uses", None, "Car?"], [None, "Bus", "Tram", "Response"], *rows]))
    assert_same(found, columns(["id", "Uses Bus", "Uses Tram", "Car?"], rows))


def test_repeated_names_get_those_of_their_groups(page):
    rows = [[row[0], at, at + 1, at * 2, 7 - at] for at, row in enumerate(ROWS)]
    found = read(page([[None, "Men", None, "Women"], ["town", "old", "young", "old", "young"], *rows]))
    assert list(found) == ["town", "Men old", "Men young", "Women old", "Women young"]


@pytest.mark.parametrize("kept", [slice(None), slice(2, None)], ids=["with numbers", "only words"])
def test_a_missing_header_is_named_and_the_option_reads_the_file(page, kept):
    rows = [row[kept] for row in ROWS]
    with pytest.raises(SqlmineError, match=r"line 1 .* `no_header`"):
        read(page(rows))
    assert_same(
        read(page(rows), no_header=True), columns([f"column{at + 1}" for at in range(len(rows[0]))], rows)
    )


def test_header_row_picks_the_names(page):
    path = page(DRESSED["three headers"])
    assert_same(read(path, header_row=2), columns(["Town", "Sold", "Kind", "Answer"], ROWS))
    with pytest.raises(SqlmineError, match="Line 99 is empty"):
        read(path, header_row=99)


def test_two_tables_need_a_range_and_a_range_keeps_every_row(page):
    other = [["shop", "staff", "size", "open"], *ROWS[:20], total(ROWS[:20])]
    path = page([HEADER, *ROWS, [], *other])
    with pytest.raises(SqlmineError, match=r"Another table .* line 33 .* `range`"):
        read(path)
    assert_same(read(path, range="B1:c31"), columns(HEADER[1:3], [row[1:3] for row in ROWS]))
    assert_same(read(path, range="A33"), columns(other[0], other[1:]))


@pytest.mark.parametrize(
    "options",
    [
        {"range": "3:9"},
        {"range": "C9:A1"},
        {"range": "ZZ1"},
        {"header_row": 0},
        {"header_row": 1, "no_header": True},
    ],
)
def test_options_that_name_no_table_are_refused(page, options):
    with pytest.raises(SqlmineError, match=r"range|`header_row`"):
        read(page([HEADER, *ROWS]), **options)


def test_merged_cells_give_their_value_to_each_row(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "Exported today")
        sheet = book.add_worksheet("Data")
        sheet.merge_range("B1:D1", "A title over all columns")
        sheet.write_row("B3", ["region", "x", "y"])
        for at in range(6):
            sheet.write_row(3 + at, 2, [at, "yes"])
        sheet.merge_range("B4:B6", "North")
        sheet.merge_range("B8:B9", "South")
    assert read(path)["region"] == ["North"] * 3 + [None, "South", "South"]


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("id,name,amount\n1,An,100\n2,Na,250\n3,Total,777\n4,Ba,150\n", ["id", "name", "amount"], 4),
        (
            "sample,lead,zinc\nS0,<0.5,<0.1\nS1,18,200\nS2,3,9\nS3,4,7\nS4,5,8\n",
            ["sample", "lead", "zinc"],
            5,
        ),
        ("who,place,time\nAl,1,9\nBo,2,8\nCy,DNS,\nDi,3,7\nEd,4,6\nFe,5,5\n", ["who", "place", "time"], 6),
        ("Account,12345\nName,Bob\nDate,Amount\n" + "2024-01-10,465\n" * 9, ["Date", "Amount"], 9),
        ("Source,Target\nann,bob\ncy,di\ned,fe\n", ["Source", "Target"], 3),
        ("name\nAnn B Lee\nBob C Stone\n", ["name"], 2),
        ("land,10,20,30\nPeru,5,1,7\nChad,6,2,8\n", ["land", "10", "20", "30"], 2),
        ('"x y"\t"z"\n"1"\t5\t"a"\n"2"\t6\t"b"\n', ["column1", "x y", "z"], 2),
    ],
)
def test_small_tables_that_only_look_dressed(tmp_path, content, names, rows):
    found = read(saved(tmp_path, content))
    assert (list(found), len(found[names[0]])) == (names, rows)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("63,145,233\n37,130,250\n41,130,204\n", "`no_header`"),
        ("Item,Sales\nEast,30\nPens,10\nInk,20\nWest,7\nInk,7\nGrand Total,37\n", "some are subtotals"),
        ("a,b,y\n1,2,u\n3,4,v\n5,6,u\nb,a,y\n7,8,v\n", "change their order in line 5"),
    ],
)
def test_doubt_about_the_layout_is_named(tmp_path, content, message):
    with pytest.raises(SqlmineError, match=message):
        read(saved(tmp_path, content))


@pytest.mark.parametrize("seed", range(12))
def test_a_clean_table_of_awkward_names_loses_no_row(tmp_path, seed):
    draw = random.Random(seed)
    names = [
        "Max",
        "Min",
        "Total",
        "Mean Girls",
        "All Saints",
        "Sum",
        "Note",
        "#5",
        "Source",
        "Dr. No: 2",
        "Ann",
    ]
    rows = [
        [
            draw.choice(names),
            draw.randrange(100, 140),
            draw.choice(["a", "b", None]),
            draw.choice(["yes", "no"]),
        ]
        for _ in range(40)
    ]
    assert_same(read(workbook(tmp_path / "book.xlsx", Data=[HEADER, *rows])), columns(HEADER, rows))
