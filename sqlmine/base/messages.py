"""Text that names options, which the command line spells as flags and Python as keywords."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, LiteralString, Self, TypeVar

Fact = TypeVar("Fact")
OptionWriter = Callable[[str, str], str]
"""Writes an option, given its keyword and its value. The value may be empty."""


class Message(str):
    """A template, filled with named facts. As text it has flags, and `with_keywords` is Python's spelling.

    A template names an option by its keyword: `{option.max_leaves}`. With a number, it is `{option.folds:0}`
    or `{option.folds:{fact}}`, which Python spells as `folds=0`.

    A template is a literal. Users' text enters only as a fact, in which braces and dashes mean nothing.
    A fact that is a Message keeps both its spellings, whereas an f-string or `+` keeps only the flags.
    """

    with_keywords: str

    def __new__(cls, template: LiteralString, /, **facts: object) -> Self:
        keyword_facts = {name: _with_keywords(fact) for name, fact in facts.items()}
        return cls._spelt(_filled(template, _as_flag, facts), _filled(template, _as_keyword, keyword_facts))

    @classmethod
    def option(cls, keyword: str) -> Self:
        """The name of an option that is chosen at run time, for use as a fact."""
        return cls._spelt(_as_flag(keyword, ""), _as_keyword(keyword, ""))

    @classmethod
    def joined(cls, separator: str, parts: Iterable[str]) -> Self:
        """Join texts, of which any may be a Message."""
        parts = list(parts)
        return cls._spelt(separator.join(parts), separator.join(map(_with_keywords, parts)))

    def replacing(self, old: str, new: str) -> Self:
        """The message with a piece of text replaced in both its spellings."""
        return self._spelt(self.replace(old, new), self.with_keywords.replace(old, new))

    @classmethod
    def _spelt(cls, with_flags: str, with_keywords: str) -> Self:
        message = super().__new__(cls, with_flags)
        message.with_keywords = with_keywords
        return message

    def __reduce__(self) -> tuple[Any, ...]:
        # By default, a copy or a pickle would read the filled text as a template.
        return self._spelt, (str(self), self.with_keywords)


def flag(name: str) -> str:
    """An option as the command line spells it."""
    return "--" + name.replace("_", "-")


def _with_keywords(fact: Fact) -> Fact | str:
    """Python's spelling of a Message. Anything else stays as it is."""
    return fact.with_keywords if isinstance(fact, Message) else fact


def _as_flag(keyword: str, value: str) -> str:
    return f"{flag(keyword)} {value}" if value else flag(keyword)


def _as_keyword(keyword: str, value: str) -> str:
    return f"`{keyword}={value}`" if value else f"`{keyword}`"


def _filled(template: str, write: OptionWriter, facts: Mapping[str, object]) -> str:
    return template.format(option=_OptionNamespace(write), **facts)


@dataclass(frozen=True)
class _OptionNamespace:
    """What `option` stands for in a template. Each of its attributes is the option with that keyword."""

    _write: OptionWriter

    def __getattr__(self, keyword: str) -> "_OptionPlaceholder":
        return _OptionPlaceholder(keyword, self._write)


@dataclass(frozen=True)
class _OptionPlaceholder:
    """An option in a template, whose format specification is its value."""

    keyword: str
    write: OptionWriter

    def __format__(self, value: str) -> str:
        return self.write(self.keyword, value)
