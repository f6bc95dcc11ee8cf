"""What fastexcel does not tell of an xlsx sheet, read from the workbook's XML."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

from sqlmine.base.errors import SqlmineError
from sqlmine.base.options import column_index

MERGED = re.compile(rb"mergeCell\s+ref=.([A-Z]+)(\d+):[A-Z]+(\d+)")
FORMULA = re.compile(
    rb"\br=.(?P<letters>[A-Z]+)(?P<line>\d+)(?P<attributes>[^<>]*)>\s*<(?:\w+:)?f\b[^<>]*>"
    rb"(?:[^<]*</(?:\w+:)?f>)?\s*(?:<(?:\w+:)?v\b[^<>]*>(?P<value>[^<]*))?"
)


@dataclass(frozen=True)
class SheetDetails:
    """What a sheet's values do not show, but its reading depends on."""

    merged: list[tuple[int, int, int]]
    """The column, top and bottom of each merged range."""
    is_1904: bool
    """Whether days count from 1904."""
    unsaved: dict[str, list[int]]
    """By a column's letters, the lines of the formulas whose values were never computed."""


def read_details(path: Path, sheet: str) -> SheetDetails:
    """Find a sheet's merged ranges, its first day, and its formulas without values."""
    with ZipFile(path) as parts:
        if "xl/workbook.xml" not in parts.namelist():
            raise SqlmineError("It is another kind of workbook. Save it as xlsx.")
        book = fromstring(parts.read("xl/workbook.xml"))
        links = fromstring(parts.read("xl/_rels/workbook.xml.rels"))
        [entry] = (entry for entry in book.iterfind("{*}sheets/*") if entry.get("name") == sheet)
        [link_id] = (value for key, value in entry.items() if key.endswith("}id"))
        [target] = (link.attrib["Target"] for link in links if link.get("Id") == link_id)
        xml = parts.read(target[1:] if target.startswith("/") else f"xl/{target}")

    def is_set(element: str, attribute: str) -> bool:
        return any(node.get(attribute) in ("1", "true") for node in book.iterfind("{*}" + element))

    merged = [
        (column_index(letters.decode()), int(top), int(bottom))
        for letters, top, bottom in MERGED.findall(xml)
    ]
    unsaved = _unsaved(xml, awaits_computing=is_set("calcPr", "fullCalcOnLoad"))
    return SheetDetails(merged, is_set("workbookPr", "date1904"), unsaved)


def _unsaved(xml: bytes, *, awaits_computing: bool) -> dict[str, list[int]]:
    formulas = list(FORMULA.finditer(xml)) if re.search(rb"[<:]f[ >/]", xml) else []
    # Some libraries save 0 for every formula, and ask whoever opens the workbook to compute them.
    are_zeros = awaits_computing and all(formula["value"] in (None, b"", b"0") for formula in formulas)
    lines = defaultdict(list)
    for formula in formulas:
        is_empty_text = formula["value"] == b"" and b"str" in formula["attributes"]
        if not is_empty_text and (are_zeros or not formula["value"]):
            lines[formula["letters"].decode()].append(int(formula["line"]))
    return dict(lines)
