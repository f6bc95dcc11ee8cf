"""What each column's cells are like: their spellings, units and padding, and what marks a missing one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlmine.base.text import is_currency, same_unit
from sqlmine.engines import Reader
from sqlmine.engines.steps import Steps
from sqlmine.files.cells import CELLS
from sqlmine.files.spellings import NUMBERS, PADDING, UNIT, Spelling, SpellingExamples, bare, spelling_name

NUMBER_NAMES = sorted(spelling.name for spelling in NUMBERS)
NO_UNITS = {"st", "nd", "rd", "th", "am", "pm", *"ABDEH"}
"""Letters beside a number that are no unit, as in `1st`, `5pm` and `12B`."""


@dataclass
class ColumnStats:
    """What one column's cells are like. Missing ones are only in `na_values`."""

    examples: SpellingExamples = field(default_factory=dict)
    rows: Counter[Spelling] = field(default_factory=Counter)
    units: Counter[str] = field(default_factory=Counter)
    padded: int = 0
    """How many of the numbers have leading zeros."""
    na_values: set[str] = field(default_factory=set)

    @property
    def number_rows(self) -> int:
        """How many of the cells are numbers."""
        return sum(self.rows[spelling] for spelling in NUMBERS)

    @property
    def unit(self) -> str | None:
        """The one unit of the numbers. Some may lack it, unless it scales them, as % does."""
        if not self.units or not all(same_unit(unit, min(self.units)) for unit in self.units):
            return None
        [(commonest, _)] = self.units.most_common(1)
        least_rows: float
        if is_currency(commonest):
            least_rows = 0
        elif len(commonest) == 1:
            least_rows = self.number_rows
        else:
            least_rows = self.number_rows / 2
        return commonest if self.units.total() >= least_rows and commonest not in NO_UNITS else None


def count_spellings(engine: Reader, columns: Sequence[str]) -> dict[str, ColumnStats]:
    """Count the spellings, units and marks of missing values in these columns of CELLS, in one query."""
    by_column = {column: ColumnStats() for column in columns}
    unit, zeros = (f"NULLIF({bare('cell', groups)}, cell)" for groups in (UNIT, PADDING))
    # Plain numbers are most cells. One of them stands for all that have a point, and one for the others.
    is_plain = r"regexp_full_match(cell, '-?(0|[1-9]\d{0,17})(\.(\d\d?|\d{4,}))?')"
    steps = Steps()
    stacked = steps.add(
        "stacked", f"UNPIVOT (SELECT {', '.join(columns)} FROM {CELLS}) ON * INTO NAME c VALUE cell"
    )
    counted = steps.add(
        "counted",
        "SELECT c, min(cell) AS cell, count(*) AS n",
        f"FROM {stacked}",
        f"GROUP BY c, if({is_plain}, NULL, cell), contains(cell, '.')",
    )
    spelt = steps.add(
        "spelt",
        f"SELECT *, {spelling_name('cell')} AS spelt, spelt IN {NUMBER_NAMES} AS is_number",
        f"FROM {counted}",
    )
    # The tag is the cell itself if it marks a missing value, and else a number's unit.
    query = steps.query(
        f"SELECT c, spelt, if(spelt = 'MISSING', cell, if(is_number, {unit}, NULL)),",
        f"  is_number AND {zeros} <> '', min(cell), sum(n)",
        f"FROM {spelt}",
        "GROUP BY ALL ORDER BY ALL",
    )
    for column, spelling_named, tag, is_padded, example, rows in engine.rows(query):
        stats, spelling = by_column[column], Spelling[spelling_named]
        if spelling is Spelling.MISSING:
            stats.na_values.add(tag)
            continue
        stats.examples.setdefault(spelling, example)
        stats.rows[spelling] += rows
        if tag:
            stats.units[tag] += rows
        if is_padded:
            stats.padded += rows
    return by_column
