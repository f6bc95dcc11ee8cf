"""A check that no file's cells change their meaning when a column of several files is read in one way."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message
from sqlmine.engines import Reader
from sqlmine.engines.steps import Steps
from sqlmine.files.cells import CELLS, Cells, StackedFile
from sqlmine.files.readings import DECIMAL_MARK, Convention
from sqlmine.files.spellings import SpellingExamples, spelling_name

Default = Callable[[StackedFile, SpellingExamples], str | None]
"""The way in which a file's column is read if nothing shows one. None if that is a doubt."""


@dataclass
class ConventionAgreement:
    """Checks that several files agree on one convention, such as the decimal mark."""

    engine: Reader
    cells: Cells
    convention: Convention
    option: str | None
    examples: Mapping[str, SpellingExamples]
    """By column, the examples of all files together."""
    witnesses: Collection[str]
    """The columns that may prove a way for the others."""

    def require(self, column: str, way: str, default: Default) -> None:
        """Refuse to read a column in this way if one of the files means another, or may."""
        parts, convention = self.cells.parts, self.convention
        if len(parts) < 2 or convention.ambiguous.isdisjoint(self.examples[column]):
            return
        hints = {self.option, *self._proven, *map(self._in_totals, parts.values())}
        hints |= {default(part, self.examples[column]) for part in parts.values()}
        if len(self._in_kin) == 1 and hints <= {way, None}:
            return
        for place, part in parts.items():
            examples = self._in_file[place].get(column, {})
            doubtful = [cell for spelling, cell in examples.items() if spelling in convention.ambiguous]
            if not doubtful:
                continue
            meant = (
                self._shown(self._in_file[place], column)
                or self._in_totals(part)
                or default(part, examples)
                or self._shown(self._in_kin[part.separator], column)
            )
            if meant != way:
                raise SqlmineError(
                    Message(
                        "has {cell} in {part}, which could have {doubt},"
                        " and the files are not written alike."
                        " Save them alike, or add {stating} {way} if that holds for all.",
                        cell=doubtful[0],
                        part=part.name,
                        doubt=convention.doubt,
                        stating=convention.option,
                        way=way,
                    )
                )

    def _shown(self, columns: Mapping[str, SpellingExamples], column: str) -> str | None:
        """The way by the column's cells, or else by the option, or else by the other columns."""
        others = (examples for other, examples in columns.items() if other in self.witnesses)
        return self.convention.shown([columns[column]]) or self.option or self.convention.shown(others)

    def _in_totals(self, part: StackedFile) -> str | None:
        """The way that a file's first rows show, among which may be totals that were left out."""
        return part.decimal_mark if self.convention is DECIMAL_MARK else None

    @cached_property
    def _proven(self) -> set[str]:
        """The ways that some witness proves, in any of the files."""
        proofs = self.convention.proofs.items()
        return {way for proof, way in proofs for column in self.witnesses if proof in self.examples[column]}

    @cached_property
    def _in_kin(self) -> dict[str | None, dict[str, SpellingExamples]]:
        """By separator and column, the examples of the files that may come from one program."""
        separators = {part.separator for part in self.cells.parts.values()}
        if len(separators) == 1:
            return {separators.pop(): dict(self.examples)}
        kin: dict[str | None, dict[str, SpellingExamples]] = {separator: {} for separator in separators}
        for place, part in self.cells.parts.items():
            for column, examples in self._in_file[place].items():
                kin[part.separator].setdefault(column, {}).update(examples)
        return kin

    @cached_property
    def _in_file(self) -> dict[int, dict[str, SpellingExamples]]:
        """By file and column, the examples that bear on the convention."""
        telling = {
            spelling.name: spelling for spelling in (*self.convention.ambiguous, *self.convention.proofs)
        }
        columns = [column for column, examples in self.examples.items() if examples.keys() & telling.values()]
        in_file: dict[int, dict[str, SpellingExamples]] = defaultdict(dict)
        steps = Steps()
        stacked = steps.add(
            "stacked",
            f"UNPIVOT (SELECT part, {', '.join(columns)} FROM {CELLS})",
            "ON * EXCLUDE (part) INTO NAME c VALUE cell",
        )
        different = steps.add("different", f"SELECT DISTINCT * FROM {stacked}")
        query = steps.query(
            f"SELECT part, c, {spelling_name('cell')}, min(cell)",
            f"FROM {different}",
            "GROUP BY ALL ORDER BY ALL",
        )
        for place, column, name, example in self.engine.rows(query):
            if name in telling:
                in_file[place].setdefault(column, {})[telling[name]] = example
        return in_file
