"""The query that gives a batch's rows with a model's answers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from sqlmine.base.options import Names
from sqlmine.engines.reader import Row
from sqlmine.model.sql import answer_names, scoring_sql
from sqlmine.scoring.batch import Batch
from sqlmine.scoring.written import WrittenSource
from sqlmine.source.tables import Source
from sqlmine.wording.models import ModelWording, reason_texts


@dataclass(frozen=True, repr=False)
class Scored:
    """New rows with a model's answers, as a query that is run when the rows are asked for."""

    source: Source
    sql: str
    names: list[str]
    answers: tuple[str, ...]
    """The names that the answers have unless a given column has them too."""
    written_sql: str
    """Like `sql`, but with every cell of a file as its text, even where a number would lose nothing."""

    def __repr__(self) -> str:
        return f"<scores of {self.source.name!r}, with {len(self.names)} columns>"

    def rows(self) -> Iterator[Row]:
        """Stream the scored rows, with a value for each of `names`."""
        return self.source.engine.stream(self.sql)

    def written_rows(self) -> Iterator[Row]:
        """The rows for output that has no types, such as CSV."""
        return self.source.engine.stream(self.written_sql)


def score(batch: Batch, keep: Names | None = None, *, explain: bool = False) -> Scored:
    """Build the query that scores a batch. It keeps the given columns as they were: all, or `keep`."""
    model = batch.model
    given = batch.given
    rows = batch.source
    writings = given.writings if isinstance(given, WrittenSource) else {}
    hidden = given.hidden if isinstance(given, WrittenSource) else frozenset()
    shown = replace(given, columns=[column for column in given.columns if column.name not in hidden])
    kept = shown.names if keep is None else list(dict.fromkeys(shown.named(keep)))

    reasons = reason_texts(model.structure, ModelWording(model)) if explain else None

    def query(stand_ins: Mapping[str, str]) -> str:
        """The scoring query, with the columns that `stand_ins` has in place of the given ones."""
        held = {name: stand_ins.get(name, name) for name in kept}
        as_given = {name: batch.originals.get(column, column) for name, column in held.items()}
        sql = scoring_sql(model, rows.engine.dialect, rows.sql, as_given, batch.columns, reasons)
        return f"{sql}\nORDER BY {batch.order}" if batch.order else sql

    sql = query({name: writing.value for name, writing in writings.items()})
    written_sql = query({name: writing.text for name, writing in writings.items()}) if writings else sql
    names = [*kept, *answer_names(model, kept, explain=explain)]
    return Scored(given, sql, names, model.structure.answer_names(model.objective), written_sql)
