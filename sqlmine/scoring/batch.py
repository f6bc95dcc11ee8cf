"""A batch: new rows with the columns that a model needs, read as they were in training."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlmine.base.errors import SqlmineError, match_name
from sqlmine.base.limits import MAX_NEW_TERMS
from sqlmine.base.text import commonest_listed, same_unit
from sqlmine.base.values import ValueType
from sqlmine.columns.mixed import THOUSANDS
from sqlmine.columns.roles import ColumnRole, Role
from sqlmine.columns.scales import Scale
from sqlmine.engines import Dialect, Reader
from sqlmine.engines.catalog import Column
from sqlmine.engines.duckdb import EmbeddedDuckDB
from sqlmine.files.conforming import ColumnConverter, Expected
from sqlmine.files.engine import Files
from sqlmine.model.conditions import Columns
from sqlmine.model.predictors import Predictor
from sqlmine.scoring.words import TermPlacer
from sqlmine.scoring.written import query_with_writings, table_with_writings
from sqlmine.search.tree.algorithms import ALGORITHMS
from sqlmine.source.derived import Computed
from sqlmine.source.tables import OWN_PREFIX, Source, Tables, free_name, open_source
from sqlmine.source.texts import commonest_texts


@dataclass(frozen=True)
class Batch:
    """New rows as they were given, and as a model reads them."""

    model: Predictor
    """The model, whose scales also have the batch's new words and ranges."""
    given: Source
    source: Source
    """The same rows with the model's joined and derived columns, each in the model's type."""
    originals: Mapping[str, str] = field(default_factory=dict)
    """For each given column that was converted, the column of `source` that has it as it was."""
    columns: Columns = field(default_factory=dict)
    """The SQL and the type of each column that the model tests."""
    placers: Mapping[str, TermPlacer] = field(default_factory=dict)
    """A placer for each tested column that holds amounts as text."""
    order: str | None = None
    """The column of `source` that restores the order of the given rows."""
    notes: Sequence[str] = ()


def open_for(model: Predictor, engine: Reader, typed: str | None) -> Source:
    """The table or query to score. In a file, cells that the model needs as text are not typed."""
    if not isinstance(engine, Files) or (model.backtest and model.backtest.flat_table):
        return open_source(engine, typed)
    tables = Tables(engine)
    table = tables.only() if typed is None else tables.named(typed)
    if not table:
        return query_with_writings(engine, open_source(engine, typed), _needs_text(model))
    return table_with_writings(engine, table, _needs_text(model))


def is_frame(source: Source) -> bool:
    """Whether the rows are a DataFrame's own. Asking by its class would load pandas."""
    engine = source.engine
    return source.table is not None and isinstance(engine, EmbeddedDuckDB) and not isinstance(engine, Files)


def _needs_text(model: Predictor) -> dict[str, bool]:
    """For each column that the model reads, whether it needs the cells as text."""
    inputs = {
        *model.tested_columns,
        *model.target_columns,
        *(name for derived in model.derived for name in derived.reads),
    }
    return {
        column.name: _expected(model, column).needs_text for column in model.columns if column.name in inputs
    }


def read_batch(model: Predictor, given: Source, also: Iterable[str] = (), *, reorders: bool = False) -> Batch:
    """Read new rows as the model's training rows were read, with its joined and derived columns.

    `also` names the columns that are needed besides the tested ones. If the caller `reorders` the rows,
    those of a file or a DataFrame are numbered.
    """
    needed = [*model.tested_columns, *also]
    recipe = model.in_own_zone().recipe.leading_to(needed, given.names)
    inputs = [name for addition in recipe.additions for name in addition.reads]
    batch = Batch(model, given, given)
    may_join = not all(isinstance(addition, Computed) for addition in recipe.additions)
    if isinstance(given.engine, EmbeddedDuckDB) and (may_join or reorders):
        # A join may give the rows in any order, and those of a file or a DataFrame have one.
        order = free_name(f"{OWN_PREFIX}row", given.names)
        sql = f"SELECT *, row_number() OVER () AS {order} FROM ({given.sql})"
        numbered = replace(
            given, sql=sql, columns=[*given.columns, Column(order, ValueType.INTEGER, "BIGINT")]
        )
        batch = replace(batch, source=numbered, order=order)
    batch = _conformed(batch, [*needed, *inputs], inputs)
    _, extended = recipe.fitted(batch.source)
    batch = _conformed(replace(batch, source=extended), recipe.adds, ())
    columns = {name: _matched(batch, name, kind) for name, kind in model.tested_columns.items()}
    batch = replace(batch, columns=columns, notes=[*batch.given.remarks.notes, *batch.notes])
    for name, (_, kind) in columns.items():
        if kind.is_text and _is_measure(model, name):
            batch = _with_terms_placed(batch, name)
    return batch


def effective_type(actual: ValueType, learned: ValueType, dialect: Dialect) -> ValueType:
    """The type to read a column as, given its actual type and the one that the model learned.

    In an engine without booleans, an integer may be the boolean that was learned, and the reverse.
    """
    stands_in = not dialect.has_booleans and {actual, learned} == {ValueType.BOOLEAN, ValueType.INTEGER}
    return learned if stands_in else actual


def _is_measure(model: Predictor, name: str) -> bool:
    column = model.column(name)
    return name in model.scales or (column.type.is_number and column.role is Role.ORDERED)


def _expected(model: Predictor, column: ColumnRole) -> Expected:
    name = column.name
    summary = model.summaries.get(column.name)
    tests = [condition for condition in model.structure.conditions if condition.column == name]
    values = {value for test in tests for value in (*(test.among or ()), *test.excluded, *test.remaining)}
    if summary:
        values.update(summary.values)
    if name == model.target:
        values.update(model.objective.labels)
    takes_words = name in model.tested_columns and _is_measure(model, name)
    kind = ValueType.DOUBLE if name in model.scales else column.type
    zone = model.time_zone or "UTC"
    convention = "point" if column.convention == THOUSANDS else column.convention
    return Expected(kind, frozenset(values), bool(column.missing), column.unit, convention, zone, takes_words)


def _conformed(batch: Batch, names: Sequence[str], inputs: Sequence[str]) -> Batch:
    """The batch with these columns in the model's types, if they are of a file or a DataFrame.

    Other columns are derived from the `inputs`, so those can keep no words.
    """
    source = batch.source
    engine = source.engine
    if not isinstance(engine, EmbeddedDuckDB):
        return batch
    converter = ColumnConverter(engine, source.sql, engine.options)
    quote = engine.dialect.quote
    sql_by_name = {name: quote(name) for name in source.names}
    columns = {column.name: column for column in source.columns}
    originals = dict(batch.originals)
    notes = list(batch.notes)
    for learned in (column for column in batch.model.columns if column.name in names):
        expected = _expected(batch.model, learned)
        name = match_name(learned.name, source.names)
        if learned.name in inputs:
            expected = replace(expected, type=learned.type, takes_words=False)
        if name and (conversion := converter.conversion(columns[name], expected)):
            kept = free_name(f"{OWN_PREFIX}given_{len(originals)}", source.names)
            originals[name] = kept
            sql_by_name[name] = conversion.sql
            sql_by_name[kept] = quote(name)
            columns[kept] = replace(columns[name], name=kept)
            columns[name] = Column(name, conversion.type, conversion.type.value)
            if conversion.unread and (unread := _texts(source, conversion.unread)):
                notes.append(_missing_note(name, f"cannot be read as {expected.type}", unread))
    selected = ", ".join(f"{sql} AS {quote(name)}" for name, sql in sql_by_name.items())
    converted = replace(
        source, sql=f"SELECT {selected} FROM ({source.sql}) AS given", columns=[*columns.values()]
    )
    return replace(batch, source=converted, originals=originals, notes=notes) if originals else batch


def _matched(batch: Batch, name: str, learned: ValueType) -> tuple[str, ValueType]:
    """The SQL and type of the batch's column for one that the model tests, if it allows the same tests."""
    model = batch.model
    source = batch.source
    dialect = source.engine.dialect
    if match_name(name, source.names) is None:
        raise SqlmineError(f"{source.name} has no column {name}, which the model '{model.name}' needs.")
    column = source.column(name)
    quoted = dialect.quote(column.name)
    unit = source.remarks.units.get(column.name)
    if unit and not same_unit(unit, model.units.get(name, unit)):
        raise SqlmineError(
            f"{name} is in {unit} in {source.name}, but the model learned it in {model.units[name]}."
        )
    if learned.is_moment and column.type.is_moment:
        return _in_models_zone(batch, column, learned)
    is_measure = _is_measure(model, name) and (column.type.is_number or column.type.is_text)
    if is_measure or learned.compares_with(effective_type(column.type, learned, dialect)):
        return quoted, column.type
    if learned is ValueType.LABEL and column.type is ValueType.INTEGER:
        return quoted, learned  # a column of any values may happen to hold only numbers
    if source.has_values(column.name):
        raise SqlmineError(
            f"The column {name} is {column.declared_type} in {source.name}, but the model learned it "
            f"as {learned}. Cast it in a SELECT."
        )
    return dialect.retyped(quoted, learned), learned


def _in_models_zone(batch: Batch, column: Column, learned: ValueType) -> tuple[str, ValueType]:
    engine = batch.source.engine
    zone = batch.model.time_zone
    quoted = engine.dialect.quote(column.name)
    zoned = ValueType.TIMESTAMPTZ
    if zone and learned is zoned and column.type is not zoned and engine.dialect.has_zoned_type:
        return engine.dialect.instant(quoted, zone), zoned
    if zone and column.is_zoned and not (learned is column.type is zoned):
        return engine.dialect.local_time(quoted, engine.checked_zone(zone)), ValueType.TIMESTAMP
    return quoted, column.type


def _with_terms_placed(batch: Batch, name: str) -> Batch:
    model = batch.model
    column, _ = batch.columns[name]
    dialect = batch.source.engine.dialect
    ignores_terms = name in model.scales and ALGORITHMS[model.settings.get("algorithm", "auto")].words is None
    placer = TermPlacer(
        model.scales.get(name, Scale((), has_numbers=True)), model.summaries.get(name), ignores_terms
    )
    no_number = f"{placer.scale.number_sql(dialect, 'v')} IS NULL" if placer.scale.has_numbers else "1 = 1"
    texts = _texts(batch.source, dialect.exact_text(column), no_number)
    if len(texts) > MAX_NEW_TERMS:
        raise SqlmineError(
            f"{name} has over {MAX_NEW_TERMS:,} different texts in {batch.source.name}, where the model"
            " learned amounts. Turn them into numbers in a SELECT."
        )
    points = {text: point for text in texts if (point := placer.point(text)) is not None}
    answers = {*model.column(name).off_scale, *filter(placer.is_off_scale, texts)}
    unplaced = {text: rows for text, rows in texts.items() if text not in points and text not in answers}
    if name not in model.scales and (word := next(filter(placer.is_word, unplaced), None)):
        raise SqlmineError(
            f"{name} has '{word}', and '{model.name}' is too old to place words. Learn it anew."
        )
    problem = "are no number" if ignores_terms else "are no number, range or known word"
    notes = [_missing_note(name, problem, unplaced)] if unplaced else []
    return replace(
        batch,
        model=model.with_scale(name, placer.with_terms(points)),
        placers={**batch.placers, name: placer},
        notes=[*batch.notes, *notes],
    )


def _texts(source: Source, sql: str, condition: str = "1 = 1") -> dict[str, int]:
    return commonest_texts(source.engine, sql, f"({source.sql}) AS source", condition)


def _missing_note(name: str, problem: str, texts: Mapping[str, int]) -> str:
    total = f"{sum(texts.values()):,}"
    if len(texts) > MAX_NEW_TERMS:
        total = f"over {total}"
    listed = commonest_listed(list(texts.items()))
    return f"In {name}, values that {problem} count as missing ({total} of the rows): {listed}."
