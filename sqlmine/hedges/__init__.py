"""Hedge algebra (Lan 1.2): words such as "very high" as intervals of a unit scale. Pure: no SQL.

>>> algebra = HedgeAlgebra(0.6, {"possibly": 0.2, "little": 0.3}, {"more": 0.2, "very": 0.3})
>>> round(algebra.interval(Word(HIGH, ("very",))).low, 2)
0.88
>>> str(algebra.word_at(0.75, level=2))
'possibly high'
"""

from sqlmine.hedges.algebra import HIGH, LOW, NEUTRAL, HedgeAlgebra, Word
from sqlmine.hedges.intervals import Interval
from sqlmine.hedges.vocabulary import Vocabulary, load_vocabulary

__all__ = ["HIGH", "LOW", "NEUTRAL", "HedgeAlgebra", "Interval", "Vocabulary", "Word", "load_vocabulary"]
