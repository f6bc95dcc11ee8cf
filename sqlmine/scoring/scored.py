"""The query that gives a batch's rows with a model's answers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from sqlmine.base.options import Names
from sqlmine.base.values import ValueType
from sqlmine.engines.reader import Row
from sqlmine.model.sql import answer_names, scoring_sql
from sqlmine.scoring.batch import Batch, is_frame
from sqlmine.scoring.ranking import Ranking, require_numbers
from sqlmine.scoring.written import WrittenSource
from sqlmine.source.tables import OWN_PREFIX, Source
from sqlmine.wording.models import ModelWording, reason_texts

BY = f"{OWN_PREFIX}by_"
"""What the columns are called by which rows are ranked, since those that are kept may be a file's text."""
MOST_TIE_BREAKERS = 3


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
    place: str | None = None
    """For some rows of a DataFrame, the column that has each one's place in it, from 1."""
    notes: Sequence[str] = ()

    def __repr__(self) -> str:
        return f"<scores of {self.source.name!r}, with {len(self.names)} columns>"

    def rows(self) -> Iterator[Row]:
        """Stream the scored rows, with a value for each of `names`."""
        return self.source.engine.stream(self.sql)

    def written_rows(self) -> Iterator[Row]:
        """The rows for output that has no types, such as CSV."""
        return self.source.engine.stream(self.written_sql)


def score(
    batch: Batch,
    keep: Names | None = None,
    *,
    explain: bool = False,
    top: int | None = None,
    value: str | None = None,
) -> Scored:
    """Build the query that scores a batch. It keeps the given columns as they were: all, or `keep`.

    With `top` it gives only so many rows, ranked by their score times any `value` column of the batch.
    """
    model = batch.model
    given = batch.given
    rows = batch.source
    dialect = rows.engine.dialect
    writings = given.writings if isinstance(given, WrittenSource) else {}
    hidden = given.hidden if isinstance(given, WrittenSource) else frozenset()
    shown = replace(given, columns=[column for column in given.columns if column.name not in hidden])
    # A reason names derived columns, whose values the reader of a list could not look up.
    derived = [name for name in model.tested_columns if top and name in model.recipe.adds]
    wanted = [*shown.names, *derived] if keep is None else shown.named(keep)
    kept = list(dict.fromkeys([*wanted, *filter(None, [value])]))
    explain = explain or bool(top)
    reasons = reason_texts(model.structure, ModelWording(model)) if explain else None
    names = [*kept, *answer_names(model, kept, explain=explain)]
    answers = model.structure.answer_names(model.objective)
    ranking = _ranking(batch, kept, top, value) if top else None
    place = batch.order if top and is_frame(given) else None

    def unordered(stand_ins: Mapping[str, str], reasons: Sequence[str] | None) -> str:
        """The scoring query, with the columns that `stand_ins` has in place of the given ones."""
        held = {name: stand_ins.get(name, name) for name in kept}
        as_given = {name: batch.originals.get(column, column) for name, column in held.items()}
        if ranking:
            as_given |= {
                f"{BY}{number}": name
                for number, name in enumerate([*_tie_breakers(batch), *filter(None, [value])])
            }
            as_given |= {place: place} if place else {}
        return scoring_sql(model, dialect, rows.sql, as_given, batch.columns, reasons)

    def query(stand_ins: Mapping[str, str]) -> str:
        sql = unordered(stand_ins, reasons)
        if ranking:
            return ranking.sql(dialect, sql, [*filter(None, [place]), *names])
        return f"{sql}\nORDER BY {batch.order}" if batch.order else sql

    sql = query({name: writing.value for name, writing in writings.items()})
    written_sql = query({name: writing.text for name, writing in writings.items()}) if writings else sql
    if ranking is None:
        return Scored(given, sql, names, answers, written_sql)
    rank, *stake = ranking.added_names(names)
    notes = tuple(ranking.tie_notes(rows.engine, unordered({}, None)))
    return Scored(
        given, sql, [rank, *filter(None, [place]), *names, *stake], answers, written_sql, place, notes
    )


def _ranking(batch: Batch, kept: Sequence[str], top: int, value: str | None) -> Ranking:
    model = batch.model
    if value:
        require_numbers(batch.source, value)
    answers = dict(
        zip(
            model.structure.answer_names(model.objective),
            answer_names(model, kept, explain=False),
            strict=True,
        )
    )
    ties = [
        (f"{BY}{number}", batch.source.column(name).type) for number, name in enumerate(_tie_breakers(batch))
    ]
    return Ranking(top, answers.get("probability", answers["prediction"]), value and f"{BY}{len(ties)}", ties)


def _tie_breakers(batch: Batch) -> list[str]:
    """The columns that order rows of equal score, so that a list is the same each time."""
    given = batch.given
    columns = [column.name for column in given.columns if column.type is not ValueType.OPAQUE]
    return [*(given.keys.primary or columns[:MOST_TIE_BREAKERS]), *filter(None, [batch.order])]
