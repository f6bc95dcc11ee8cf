"""Names for tables and columns."""

import unicodedata
from collections.abc import Iterable


def column_names(headings: Iterable[str]) -> list[str]:
    """Headings without padding or line breaks. An empty one is named after its place."""
    tidy = (" ".join(unicodedata.normalize("NFC", heading).split()) for heading in headings)
    return distinct_names(name or f"column{place}" for place, name in enumerate(tidy, 1))


def distinct_names(wanted: Iterable[str]) -> list[str]:
    """The names, with a number after each repeat. To DuckDB, names that differ in case are the same."""
    wanted = list(wanted)
    reserved = {name.lower() for name in wanted}
    given: dict[str, str] = {}
    for stem in wanted:
        name, number = stem, 1
        while name.lower() in given or (number > 1 and name.lower() in reserved):
            number += 1
            name = f"{stem}_{number}"
        given[name.lower()] = name
    return list(given.values())
