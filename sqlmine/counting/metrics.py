"""A metric as an amount of each row, so that it can be mined as any other target."""

from sqlmine.base.errors import SqlmineError
from sqlmine.base.values import ValueType
from sqlmine.columns.amounts import require_usable
from sqlmine.engines.steps import Steps, select_lines
from sqlmine.objectives.change.metrics import Aggregate, Metric
from sqlmine.source.tables import Expression, Source


def metric_target(source: Source, metric: Metric, weight: str | None) -> tuple[Expression, list[str]]:
    """What each row adds to a sum; or to a ratio's numerator, beyond what its denominator would give it.

    The metric must be over columns of the source. It is an error if it is the same in all rows.
    The notes say if it reads any NULL.
    """
    dialect = source.engine.dialect

    def part_sql(aggregate: Aggregate) -> str:
        if aggregate.argument is None:
            return dialect.double(1)
        column = source.column(aggregate.argument)
        return aggregate.sql(dialect, dialect.value(dialect.quote(column.name), column.type), column.type)

    numerator, denominator = map(part_sql, metric.aggregates)
    is_weighted = weight and source.column(weight).type.is_number
    weight_sql = part_sql(Aggregate(is_count=False, argument=weight if is_weighted else None))
    steps = Steps()
    summed = [part.argument for part in metric.aggregates if part.argument and not part.is_count]
    has_all = " * ".join(part_sql(Aggregate(is_count=True, argument=name)) for name in summed) or "1"
    columns = {"n": numerator, "d": denominator, "w": weight_sql, "has_all": has_all}
    parts = steps.add("parts", *select_lines(columns, f"({source.sql}) AS source"))
    rows, total, size, least, greatest, without_size, complete_rows = source.engine.row(
        steps.query(
            "SELECT COUNT(*), SUM(w * n), SUM(w * d), MIN(n / NULLIF(d, 0)), MAX(n / NULLIF(d, 0)),",
            "  COUNT(CASE WHEN d = 0 AND n <> 0 THEN 1 END), SUM(has_all)",
            f"FROM {parts}",
        )
    )
    reads = metric.arguments
    if not rows:  # the snapshot says so
        return Expression(metric.text, numerator, ValueType.DOUBLE, reads), []
    if not complete_rows:
        raise SqlmineError(f"What {metric.text} sums is NULL in every row.")
    require_usable(metric.text, total, size)
    if not size:
        raise SqlmineError(f"{metric.text} has no value: its denominator is zero.")
    if size < 0:
        raise SqlmineError(
            f"{metric.text} has a negative denominator, so high and low would change places. Negate it."
        )
    if f"{least:.12g}" == f"{greatest:.12g}" and not without_size:
        raise SqlmineError(
            f"{metric.text} has no spread: it is {least:g} in every row, so no rows are higher than others."
        )
    # The further digits of a sum depend on the order of the rows.
    ratio = dialect.double(float(f"{total / size:.10g}"))
    sql = f"({numerator} - {ratio} * {denominator})" if metric.denominator else numerator
    note = (
        f"What {metric.text} sums is NULL in {rows - complete_rows:,.0f} rows. As in SQL it adds nothing,"
        " while its row still counts among a segment's rows and in any other sum."
    )
    return Expression(metric.text, sql, ValueType.DOUBLE, reads), [note] if complete_rows < rows else []
