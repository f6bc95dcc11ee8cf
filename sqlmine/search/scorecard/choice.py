"""Letting held-out rows choose a scorecard: its size, its exceptions, and whether its effects multiply.

Each job's size and exceptions are chosen by the test rows of the others, so its own do not flatter it.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.significance import EVIDENT_BITS, EXCEPTION_NATS, OVERTURNED_NATS, PRODUCT_NATS
from sqlmine.data.gradients import AdditiveRows
from sqlmine.data.trials import Job
from sqlmine.observer import Progress
from sqlmine.search.scorecard.growth import Card, Grower, Limits
from sqlmine.search.scorecard.losses import Loss
from sqlmine.search.scorecard.proposals import FeatureLevels
from sqlmine.search.sizing import Ladder, SizeLimit, choices

CHI_SQUARE_PER_BIT = 2 * math.log(2)
MOST_TURNS = 6
"""Besides the pairs, at most so many exceptions are tried."""
LEAST_SKILL = 0.01
"""An exception, or multiplying, must add this share of the skill, times the share of the loss left."""


@dataclass(frozen=True)
class _Path:
    """One job's plain cards, ever larger, with their errors on its test rows."""

    cards: Sequence[Card]
    ladder: Ladder

    def errors_by_lines(self, most: int) -> Floats:
        """For each number of lines from 0, the error of the last card that has no more."""
        errors = np.zeros(most + 1)
        for card, [error] in zip(self.cards, self.ladder.losses, strict=True):
            errors[len(card.fit.terms) - 1 :] = error
        return errors


@dataclass(frozen=True)
class CardChooser:
    """Grows the cards of some jobs under one loss, and chooses one for each."""

    rows: AdditiveRows
    loss: Loss
    feature_levels: FeatureLevels
    jobs: Sequence[Job]
    limits: Limits
    progress: Progress
    _paths: dict[int, _Path] = field(default_factory=dict, init=False)

    def chosen(self) -> list[Card]:
        """A card for each job, roughly fitted."""
        paths = list(map(self.path, range(len(self.jobs))))
        ladders = [path.ladder for path in paths]
        cards = []
        for path, choice in zip(
            paths, choices(ladders, self.loss, SizeLimit(self.limits.lines)), strict=True
        ):
            cards.append(path.cards[choice.step_of(path.ladder) if choice else _last_evident(path.cards)])
        return self._with_exceptions(cards, np.array([ladder.losses[0, 0] for ladder in ladders]))

    def grower(self, job: Job) -> Grower:
        """What grows a job's cards. It holds a copy of the job's rows, and so is not kept."""
        rows = self.rows.in_folds(job.fold_split.train_folds)
        return Grower(rows, self.loss, self.feature_levels, job.features, self.limits)

    def path(self, number: int) -> _Path:
        """The path of the job at this place."""
        if number not in self._paths:
            self.progress(f"Learning scorecard {number + 1} of {len(self.jobs)}")
            self._paths[number] = self._grown(self.jobs[number])
        return self._paths[number]

    def _grown(self, job: Job) -> _Path:
        grower = self.grower(job)
        grown = list(grower.plain_cards())
        by_size: dict[int, Card] = {}
        for card in grown:
            size = 1 + sum(map(self.feature_levels.shapes.reading_cost, card.fit.terms[1:]))
            by_size = {smaller: earlier for smaller, earlier in by_size.items() if smaller < size}
            by_size[size] = card
        cards = list(by_size.values())
        training_errors, _ = grower.rows.errors(self.loss, [card.model for card in cards])
        errors, test_rows = self._test_errors(job, cards)
        first_move = grown[min(1, len(grown) - 1)]
        ladder = Ladder(
            np.array(list(by_size)),
            (1 - training_errors / (training_errors[0] or 1)).round(9),
            errors[:, None],
            test_rows,
            first_move.design_effect,
            first_move.gain / first_move.design_effect / CHI_SQUARE_PER_BIT,
        )
        return _Path(cards, ladder)

    def _test_errors(self, job: Job, cards: Sequence[Card]) -> tuple[Floats, float]:
        if not job.is_tested:
            return np.zeros(len(cards)), 0.0
        return self.rows.in_folds(job.fold_split.test_folds).errors(self.loss, [card.model for card in cards])

    def _with_exceptions(self, plain: Sequence[Card], constant_errors: Floats) -> list[Card]:
        """Give each job further moves of any kind, as long as each wins clearly in the other jobs."""
        chosen = list(plain)
        cards = list(plain)
        is_winning = [True] * len(cards)
        for _ in range(MOST_TURNS + self.limits.pairs):
            self.progress("Trying turns, and lines on two columns")
            moves = [
                self.grower(job).moved(card, is_plain=False)
                for job, card in zip(self.jobs, cards, strict=True)
            ]
            wins = list(self._clear_wins(cards, moves, constant_errors))
            cards = [move or card for move, card in zip(moves, cards, strict=True)]
            is_winning = [was and wins_now for was, wins_now in zip(is_winning, wins, strict=True)]
            chosen = [
                new if is_new else old for new, old, is_new in zip(cards, chosen, is_winning, strict=True)
            ]
            if not any(is_winning):
                break
        return chosen

    def _clear_wins(
        self, cards: Sequence[Card], moves: Sequence[Card | None], constant_errors: Floats
    ) -> Iterator[bool]:
        """For each job, whether it has a move, and the others' moves do clearly better on their test rows."""
        tests = [
            self._test_errors(job, [card, move or card])
            for job, card, move in zip(self.jobs, cards, moves, strict=True)
        ]
        sums = np.column_stack(
            [constant_errors, [errors for errors, _ in tests], [rows for _, rows in tests]]
        )
        for move, (constant, before, after, rows) in zip(
            moves, (sums.sum(axis=0) - sums).tolist(), strict=True
        ):
            if move is None or min(rows, constant) <= 0:
                yield False
                continue
            evidence = self.loss.log_likelihood_ratio(before, after, rows) / move.design_effect
            yield evidence > EXCEPTION_NATS and _matters(constant, before, after)


def _matters(constant: float, before: float, after: float) -> bool:
    """Whether an error falls by enough to be worth a harder reading, given that of a constant."""
    skill = 1 - after / constant
    return before - after > LEAST_SKILL * skill * (1 - skill) * constant


def _last_evident(cards: Sequence[Card]) -> int:
    """Where no rows can be held out: the place of the last card whose move is evident in training."""
    return max(
        place
        for place, card in enumerate(cards)
        if not place or card.gain / card.design_effect > EVIDENT_BITS * CHI_SQUARE_PER_BIT
    )


def adding_or_multiplying(adding: CardChooser, multiplying: CardChooser) -> CardChooser:
    """Of two choosers for an amount, the one that multiplies if held-out rows prefer its plain cards.

    The jobs are asked in turn, until their rows leave no doubt.
    """
    errors = np.zeros((2, 1 + adding.limits.lines))
    rows = evidence = 0.0
    for number, job in enumerate(adding.jobs):
        if not job.is_tested:
            continue
        paths = [chooser.path(number) for chooser in (adding, multiplying)]
        errors += [path.errors_by_lines(adding.limits.lines) for path in paths]
        rows += paths[0].ladder.test_rows
        if rows:
            added, multiplied = errors.min(axis=1).tolist()
            evidence = (
                adding.loss.log_likelihood_ratio(added, multiplied, rows) / paths[1].ladder.design_effect
            )
        if abs(evidence) > 2 * OVERTURNED_NATS:
            break
    is_preferred = evidence > PRODUCT_NATS and _matters(errors[0, 0], *errors.min(axis=1))
    return multiplying if is_preferred else adding
