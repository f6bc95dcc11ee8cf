"""Text for a reader who has no sqlmine, to whom an option means nothing."""

import re

REWORDINGS = {
    r"; keep it with --numeric$": "",
    r"(not in --include|left out by --exclude)$": "left out on request",
    r" --vocabulary can add words\.": "",
    r"; --exact (uses all|searches all rows)\.": ".",
    r", which --max-leaves lifts\.": ".",
    r" Raise --budget to go on\.": "",
    r", try --method rough\.": ", rough sets may do better.",
    r" If it (is a survey weight|counts rows), add --weight-kind \w+\.": "",
    r" If one was known at the time, keep it with --nominal or --numeric\.": "",
    r": then leave it out with --exclude\.": ".",
    r"Leave a column out with --exclude if": "A column should be left out if",
    r"(?<=after the outcome), add --exclude .+?\.(?= Also suspect: |$)": ", it should be left out.",
    r" To find what holds for new ones, add --group-by .+$": "",
    r" If new rows will have known values, add --(nominal|numeric) .+$": "",
    r"^For the report on one class, add --positive CLASS\.$": "",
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
