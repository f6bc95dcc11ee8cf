"""Reading the pages of the manual."""

import re
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
PAGES = [
    "README.md",
    *sorted(path.relative_to(PROJECT).as_posix() for path in (PROJECT / "docs").rglob("*.md")),
]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def read(page):
    return (PROJECT / page).read_text(encoding="utf-8")


def section(page, title):
    """The text under a heading, up to the next one."""
    found = re.search(rf"^#+ {re.escape(title)}\n(.*?)(?=^#+ |\Z)", read(page), re.MULTILINE | re.DOTALL)
    assert found, f"{page} has no heading {title}"
    return found[1]
