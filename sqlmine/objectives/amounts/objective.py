"""The objective of predicting an amount."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sqlmine.base import naming
from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message
from sqlmine.base.text import number_text
from sqlmine.columns.amounts import require_usable
from sqlmine.columns.clustering import Clustering
from sqlmine.columns.roles import ColumnRoles
from sqlmine.columns.summaries import Summary
from sqlmine.columns.targets import AmountProfile, TargetProfile, profile_amount
from sqlmine.data.alike import with_amount_correlations
from sqlmine.data.amounts import amount_sums, with_amounts, zero_code
from sqlmine.data.class_weights import ClassWeights
from sqlmine.data.dataset import Dataset, Encodings
from sqlmine.data.sums import Target
from sqlmine.data.tally import ROWS, WEIGHT, LabelledRows, Tally, rounded
from sqlmine.engines import Dialect
from sqlmine.objectives.amounts.criteria import SquaredError
from sqlmine.objectives.amounts.outcomes import AmountOutcome
from sqlmine.objectives.amounts.performance import AmountPerformance, error_terms
from sqlmine.objectives.contrasts import AmountContrast, Contrast
from sqlmine.objectives.criteria import Criterion
from sqlmine.objectives.objective import Predicted
from sqlmine.objectives.outcomes import Outcome
from sqlmine.objectives.scores import Validation
from sqlmine.source.sampling import Emphasis, sample_size
from sqlmine.source.snapshot import Snapshot

FAR_AMOUNTS = 125
FAR_SHARE = 0.004
"""At least so many far rows are drawn, and this share of the sample, or all. Fewer would leave their mean to
chance, and more would skew a learner, which counts each once."""
FOR_CLASSES = ("algorithm", "class_weight", "many_values", "positive")
"""The options that an amount has no use for."""
TOTAL = "total"
"""The term of a tally that is the weighted amount."""


@dataclass(frozen=True)
class Amount(Predicted[AmountOutcome]):
    """A target that is an amount. A part of a model predicts it, with a range that most rows lie in."""

    name = "amount"
    answer_names = naming.AMOUNT_ANSWERS
    is_two_sided = True
    performance = AmountPerformance
    numerator_term = TOTAL

    def emphasis(self, population: Snapshot) -> Emphasis:
        far_rows = max(FAR_AMOUNTS, FAR_SHARE * sample_size(population))
        return Emphasis(rare_classes=False, far_from=_mean_parts, far_rows=far_rows)

    def profiled(self, target: Summary, snapshot: Snapshot) -> tuple[Snapshot, TargetProfile]:
        return profile_amount(snapshot)

    def coded(self, roles: ColumnRoles, encodings: Encodings) -> Encodings:
        profile = roles.profile.target_profile
        assert isinstance(profile, AmountProfile)
        return with_amounts(roles, encodings, profile.spread)

    def terms(self, rows: LabelledRows) -> Mapping[str, str]:
        return {TOTAL: rows.weighted(_amount_sql(rows))}

    def require_applicable(self, options: Collection[str], target: str) -> None:
        for option in FOR_CLASSES:
            if option in options:
                raise SqlmineError(
                    Message(
                        "{refused} is for classes, and {target} is an amount."
                        " If its values are classes, add {option.nominal} {target}.",
                        refused=Message.option(option),
                        target=target,
                    )
                )

    def target(self, dataset: Dataset) -> Target:
        return amount_sums(dataset)

    def criterion(self, class_weights: ClassWeights) -> Criterion:
        return SquaredError()

    def contrasts(self, dataset: Dataset, labels: Sequence[int]) -> tuple[Target, list[Contrast]]:
        target = amount_sums(dataset)
        return target, [AmountContrast(np.eye(target.width, dtype=np.int64), 0, zero=zero_code(dataset))]

    def clusterings(self, dataset: Dataset, clusterings: Sequence[Clustering]) -> Sequence[Clustering]:
        return clusterings if dataset.encodings.weights else with_amount_correlations(dataset, clusterings)

    def recounted(self, outcomes: Sequence[AmountOutcome], tally: Tally, scale: float) -> list[AmountOutcome]:
        by_part = (tally.by_part(term).tolist() for term in (ROWS, WEIGHT, TOTAL))
        return [
            replace(
                outcome,
                rows=(int(rows),),
                weights=(rounded(weight * scale),),
                mean=rounded(total / weight) if weight else outcome.expected,
            )
            for outcome, rows, weight, total in zip(outcomes, *by_part, strict=True)
        ]

    def label_of_interest(self, outcomes: Sequence[AmountOutcome], validation: Validation | None) -> int:
        return 0

    def class_named(self, typed: object, model_name: str | None) -> str:
        raise SqlmineError(
            Message(
                "'{model_name}' predicts an amount, so {option.positive} has no class to name.",
                model_name=model_name,
            )
        )

    def prediction_text(self, outcome: AmountOutcome) -> str:
        return number_text(outcome.expected)

    def prediction_sql(self, outcome: AmountOutcome, dialect: Dialect) -> str:
        return dialect.double(outcome.expected)

    def answers(
        self, outcomes: Sequence[AmountOutcome], rule: str, label: int, dialect: Dialect
    ) -> list[str]:
        forecasts = [outcome.forecast for outcome in outcomes if outcome.forecast]
        columns = zip(*forecasts, strict=True)
        return [*(dialect.nth(list(map(dialect.double, numbers)), rule) for numbers in columns), rule]

    def error_terms(
        self, rows: LabelledRows, answers: Mapping[str, str], whole: Outcome
    ) -> Mapping[str, str]:
        """The errors' terms. Amounts whose squares could overflow are refused first."""
        amount = _amount_sql(rows)
        [largest] = rows.engine.row(f"SELECT MAX(ABS({amount})) FROM {rows.relation}")
        require_usable(rows.target.name, largest or 0)
        terms = error_terms(amount, answers, rows.engine.dialect.double(whole.rate(0)))
        return {name: rows.weighted(sql) for name, sql in terms.items()}


def _amount_sql(rows: LabelledRows) -> str:
    return rows.engine.dialect.position(rows.target.sql, rows.target.type)


def _mean_parts(rows: Snapshot) -> tuple[str, str]:
    """The mean as a ratio: each row adds its amount to the numerator, and 1 to the denominator."""
    assert rows.target is not None
    return rows.number_sql(rows.target), rows.engine.dialect.double(1)
