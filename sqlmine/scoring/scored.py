"""The query that gives a batch's rows with a model's answers."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlmine.engines.base import Row
from sqlmine.options import Names
from sqlmine.results.model_sql import answer_names, answers_of, scoring_sql
from sqlmine.scoring.batch import Batch
from sqlmine.source.tables import Source


@dataclass(frozen=True, repr=False)
class Scored:
    source: Source
    sql: str
    names: list[str]
    answers: tuple[str, ...]
    """The names that the answers have unless a given column has them too."""

    def __repr__(self) -> str:
        return f"<scores of {self.source.name!r}, with {len(self.names)} columns>"

    def rows(self) -> Iterator[Row]:
        return self.source.engine.stream(self.sql)


def score(batch: Batch, keep: Names | None = None, *, explain: bool = False) -> Scored:
    """With the given columns as they were: all, or those in `keep`."""
    model, given = batch.model, batch.given
    kept = given.names if keep is None else list(dict.fromkeys(given.named(keep)))
    own = {name: batch.originals.get(name, name) for name in kept}
    rows = batch.source
    sql = scoring_sql(model, rows.engine.dialect, rows.sql, own, batch.columns, explain=explain)
    sql += f"\nORDER BY {batch.order}" if batch.order else ""
    return Scored(given, sql, [*kept, *answer_names(model, kept, explain=explain)], answers_of(model))
