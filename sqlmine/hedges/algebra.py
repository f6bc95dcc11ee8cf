"""The algebra: signs, fuzziness measure, intervals, point values and their inverse."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from sqlmine.base.errors import SqlmineError
from sqlmine.hedges.intervals import Interval

LOW, NEUTRAL, HIGH = -1, 0, 1


@dataclass(frozen=True)
class Word:
    """A generator under any number of hedges, such as "very high"."""

    generator: int
    """LOW, NEUTRAL or HIGH."""
    hedges: tuple[str, ...] = ()
    """As spoken: the outermost first."""

    def under(self, *hedges: str) -> "Word":
        """This word with further hedges before it. The neutral word takes none."""
        return Word(self.generator, (*hedges, *self.hedges)) if self.generator else self

    def __str__(self) -> str:
        return " ".join([*self.hedges, {LOW: "low", NEUTRAL: "medium", HIGH: "high"}[self.generator]])


@dataclass(frozen=True)
class HedgeAlgebra:
    """The measures of fuzziness that place every word on the unit scale.

    `weakening` and `strengthening` give each hedge's share μ, from the mildest hedge to the strongest.
    """

    w: float = 0.5
    """The fuzziness measure of the low generator, and so the point of the neutral word."""
    weakening: Mapping[str, float] = field(default_factory=lambda: {"possibly": 0.25, "little": 0.25})
    strengthening: Mapping[str, float] = field(default_factory=lambda: {"more": 0.25, "very": 0.25})
    reversing: frozenset[str] = frozenset({"possibly"})
    """The sign table. Over these hedges a strengthening hedge flips the sign and a weakening one keeps it.
    Over the others, and over a generator, it is the other way round."""

    def __post_init__(self) -> None:
        if not 0 < self.w < 1:
            raise SqlmineError(f"W must lie between 0 and 1, and {self.w} does not.")
        if not self.weakening or not self.strengthening:
            raise SqlmineError("A hedge algebra needs a weakening hedge and a strengthening one.")
        if both := set(self.weakening) & set(self.strengthening):
            raise SqlmineError(f"The hedge '{min(both)}' cannot both weaken and strengthen.")
        if not all(share > 0 for share in self.shares.values()):
            raise SqlmineError("Every hedge's share must be above 0.")
        total = sum(self.shares.values())
        if not math.isclose(total, 1):
            raise SqlmineError(f"The hedges' shares must add up to 1, not {total:g}.")
        if unknown := self.reversing - set(self.shares):
            raise SqlmineError(f"The sign table names '{min(unknown)}', which is not a hedge.")

    @property
    def shares(self) -> dict[str, float]:
        """μ of every hedge, from the one that weakens most to the one that strengthens most."""
        return dict([*reversed(list(self.weakening.items())), *self.strengthening.items()])

    @property
    def alpha(self) -> float:
        """α: the sum of the weakening hedges' shares."""
        return sum(self.weakening.values())

    def sign(self, word: Word) -> int:
        """+1 if the outermost hedge raised the word, -1 if it lowered it."""
        if not word.hedges:
            return word.generator
        outer, inner = word.hedges[0], Word(word.generator, word.hedges[1:])
        self._require(outer)
        return self._direction(inner) * (1 if outer in self.strengthening else -1)

    def fuzziness(self, word: Word) -> float:
        """fm: the width of the word's interval. The neutral word is crisp."""
        of_generator = {LOW: self.w, NEUTRAL: 0.0, HIGH: 1 - self.w}[word.generator]
        return of_generator * math.prod(self.shares[self._require(hedge)] for hedge in word.hedges)

    def interval(self, word: Word) -> Interval:
        """I: the word's part of the unit scale. The neutral word spans both generators' weakest forms."""
        if word.generator == NEUTRAL:
            weakest = next(iter(self.shares))
            low, high = (self.interval(Word(side, (weakest,))) for side in (LOW, HIGH))
            return Interval(low.low, high.high)
        if not word.hedges:
            return Interval(0.0, self.w) if word.generator == LOW else Interval(self.w, 1.0)
        self._require(word.hedges[0])
        parent = Word(word.generator, word.hedges[1:])
        return dict(self._divide(parent, self.interval(parent)))[word]

    def point(self, word: Word) -> float:
        """v: where the word's weakened forms meet its strengthened ones."""
        if word.generator == NEUTRAL:
            return self.w
        interval = self.interval(word)
        share_below = self.alpha if self._direction(word) > 0 else 1 - self.alpha
        return interval.low + interval.width * share_below

    def level(self, level: int) -> list[tuple[Word, Interval]]:
        """The words of that length, in order; a generator is 1 long. Their intervals partition [0, 1]."""
        if level < 1:
            raise SqlmineError(f"A level is 1 or more, not {level}.")
        if level == 1:
            return [(Word(side), self.interval(Word(side))) for side in (LOW, HIGH)]
        return [child for parent in self.level(level - 1) for child in self._divide(*parent)]

    def word_at(self, number: float, level: int) -> Word:
        """The inverse: the word of that length whose interval holds a number of the unit scale."""
        if not 0 <= number <= 1 or level < 1:
            raise SqlmineError(
                f"The inverse takes a number from 0 to 1 and a level from 1, not {number} and {level}."
            )
        words = self.level(1)
        for _ in range(level):
            word, interval = next((pair for pair in words if number <= pair[1].high), words[-1])
            words = list(self._divide(word, interval))
        return word

    def _direction(self, word: Word) -> int:
        """The sign of the word once strengthened."""
        if word.hedges and word.hedges[0] in self.reversing:
            return -self.sign(word)
        return self.sign(word)

    def _divide(self, word: Word, interval: Interval) -> Iterator[tuple[Word, Interval]]:
        """The word under each hedge, from left to right."""
        shares = list(self.shares.items())[:: self._direction(word)]
        low = interval.low
        for hedge, share in shares:
            high = interval.high if hedge == shares[-1][0] else low + share * interval.width
            yield word.under(hedge), Interval(low, high)
            low = high

    def _require(self, hedge: str) -> str:
        if hedge not in self.weakening and hedge not in self.strengthening:
            raise SqlmineError(f"'{hedge}' is not one of the hedges {', '.join(self.shares)}.")
        return hedge
