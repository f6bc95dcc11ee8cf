"""What a database's errors mean for the user, and the way out of each."""

import re

from sqlmine.base.messages import Message

CAUSES = {
    r"Could not set lock|database is locked|Another instance of Derby": Message(
        "Another process holds the database. Try again once it is done; if it only reads,"
        " add {option.store} OTHER.duckdb and sqlmine will only read too."
    ),
    r"No space left|File too large|disk is full|table .* is full|Disk full|Disk quota": Message(
        "The disk is full, and nothing was stored. Free some space, or use {option.store} on another disk."
    ),
    r"disk I/O error": Message(
        "The disk is full or failing, and nothing was stored. Use {option.store} on another disk."
    ),
    r"permission denied to create temporary|Access denied .* to database": (
        "This role needs the right to read the database and, to search it in place, to make temporary tables."
    ),
    r"cannot execute CREATE TABLE AS in a read-only": Message(
        "A standby or a read-only session can make no table. It cannot be searched in place or written to:"
        " keep results elsewhere with {option.store} models.duckdb."
    ),
    r"Cannot modify .* setting in readonly mode": (
        "sqlmine's queries carry settings. Give this user readonly = 2, which still allows no writes."
    ),
    r"Access Denied|Not enough privileges|Insufficient privileges|INSUFFICIENT_PERMISSIONS|not authorized"
    r"|permission denied for relation": "This user lacks the right to read that, and nothing was stored.",
    r"statement timeout|max_statement_time|maximum statement execution time|Timeout exceeded"
    r"|exceeded (the )?maximum .*time limit|statement or warehouse timeout|Job timed out": (
        "A statement ran into the server's time limit. Raise that, or mine fewer rows."
    ),
    r"read-?only|Permission denied|permission denied for schema|(CREATE|INSERT|DELETE).* command denied"
    r"|permission denied for table sqlmine_": Message(
        "The database cannot be written to. Keep results elsewhere: {option.store} models.duckdb."
    ),
    r"closed the connection|terminating connection|connection is (closed|lost)|Lost connection|has gone away"
    r"|Connection was killed|Connection (aborted|reset|broken)|Remote end closed": (
        "The connection was lost, and nothing was stored. Run the command again."
    ),
    r"Connection refused": "No server answers at that address, and nothing was stored.",
    r"Invalid unicode": Message(
        "A column holds bytes that are no UTF-8 text, such as a hash. Leave it out with {option.exclude}"
        " or in a SELECT, or select it as hex."
    ),
    r"Checkpoint block": "An executor was lost, and nothing was stored. Run the command again.",
    r"out of shared memory": "The server has run out of locks. Raise its max_locks_per_transaction.",
    r"(?i)out of memory|memory limit": "The database ran out of memory. Give it more, or use fewer columns.",
}
"""The advice for a message, by a pattern in it. The first that matches is given."""


def explained(message: str) -> str:
    """A database's error, with what it means for the user where we can tell."""
    for pattern, advice in CAUSES.items():
        if re.search(pattern, message):
            return Message("{advice} (The database said: {message})", advice=advice, message=message)
    return f"The database said: {message}"
