"""The words and ranges of a mixed column, and how SQL recognises them in its raw text."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from sqlmine.engines import Dialect
from sqlmine.values import ValueType


@dataclass(frozen=True)
class Term:
    text: str
    is_word: bool
    """If not, it is a written range."""
    spellings: tuple[str, ...] = ()
    """As the table has it; none for a word that it might have had."""
    rows: int = 0

    @cached_property
    def keys(self) -> list[str]:
        """What `key_sql` may give for this term, on any engine."""
        if not self.is_word:
            return list(self.spellings)
        cases = (self.text, self.text.upper(), self.text.title())
        forms = [unicodedata.normalize(form, text) for text in cases for form in ("NFC", "NFD")]
        # Some engines lower only ASCII letters.
        lowered = (lower(text) for text in (*forms, *self.spellings) for lower in (str.lower, _lower_ascii))
        return list(dict.fromkeys(re.sub("[ _-]", "", text) for text in lowered))


def key_sql(dialect: Dialect, column: str, *, words: bool) -> str:
    """A range keeps its spelling, since its dashes matter."""
    return dialect.squeezed(column) if words else dialect.exact_text(column)


def among_terms(dialect: Dialect, column: str, terms: Iterable[Term]) -> list[str]:
    """Tests of which one holds if the column has one of the terms."""
    terms = list(terms)
    tests = []
    for words in (True, False):
        if keys := [key for term in terms if term.is_word == words for key in term.keys]:
            listed = ", ".join(dialect.literal(key, ValueType.TEXT) for key in keys)
            tests.append(f"{key_sql(dialect, column, words=words)} IN ({listed})")
    return tests


def _lower_ascii(text: str) -> str:
    return text.encode().lower().decode()
