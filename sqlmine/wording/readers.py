"""Text for a reader who has no sqlmine, to whom an option means nothing."""

import re

from sqlmine.base.messages import Message

REWORDINGS = {
    Message(r"; keep it with {option.numeric}$"): "",
    Message(r"(not in {option.include}|left out by {option.exclude})$"): "left out on request",
    Message(r" {option.vocabulary} can add words\."): "",
    Message(r"; {option.exact} (uses all|searches all rows)\."): ".",
    Message(r", which {option.max_leaves} lifts\."): ".",
    Message(r" Raise {option.budget} to go on\."): "",
    Message(r", try {option.method} rough\."): ", rough sets may do better.",
    Message(r" If it (is a survey weight|counts rows), add {option.weight_kind} \w+\."): "",
    Message(r" If one was known at the time, keep it with {option.nominal} or {option.numeric}\."): "",
    Message(r" If one was known at the time, keep it with {option.numeric}\."): "",
    Message(r": {option.active_within} \d+ leaves them out\."): ".",
    Message(r" Learn from .+ itself, with {option.entity} .+, to have them all\."): "",
    Message(r": then leave it out with {option.exclude}\."): ".",
    Message(r"Leave a column out with {option.exclude} if"): "A column should be left out if",
    Message(r"(?<=outcome), add {option.exclude} .+?\.(?= Also suspect: |$)"): ", it should be left out.",
    Message(r" To find what holds for new ones, add {option.group_by} .+$"): "",
    Message(r" If new rows will have known values, add ({option.nominal}|{option.numeric}) .+$"): "",
    Message(r"^For the report on one class, add {option.positive} CLASS\.$"): "",
    r"^No reduct has fewer columns\.$": "No smaller set of columns settles as many rows.",
}
"""Notes and reasons are stored as finished text, so their advice is known only by its words.

Each is named in full: a pattern for any flag could cut out a fact, or a piece of a user's value.
"""


def without_options(text: str) -> str:
    """A paragraph, note or reason without its advice on options. Empty if it was all advice."""
    for pattern, replacement in REWORDINGS.items():
        text = re.sub(pattern, replacement, text)
    return text
