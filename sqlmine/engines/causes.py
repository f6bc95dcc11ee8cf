"""What a database's error means for the user, where we can tell."""

import re

CAUSES = {
    r"Could not set lock|database is locked|Another instance of Derby": (
        "Another process holds the database. Try again once it is done; if it only reads, "
        "add --store OTHER.duckdb and sqlmine will only read too."
    ),
    r"No space left|File too large|disk is full|table .* is full|Disk full|Disk quota": (
        "The disk is full, and nothing was stored. Free some space, or use --store on another disk."
    ),
    r"disk I/O error": "The disk is full or failing, and nothing was stored. Use --store on another disk.",
    r"permission denied to create temporary|cannot execute CREATE TABLE AS|Access denied .* to database": (
        "This role needs the right to read the database and to make temporary tables in it."
    ),
    r"read-?only|Permission denied|permission denied for schema|(CREATE|INSERT|DELETE).* command denied"
    r"|permission denied for table sqlmine_": (
        "The database cannot be written to. Keep results elsewhere: --store models.duckdb."
    ),
    r"closed the connection|terminating connection|connection is (closed|lost)|Lost connection|has gone away"
    r"|Connection was killed": "The connection was lost, and nothing was stored. Run the command again.",
    r"Out of Memory": "The database ran out of memory. Give it more, or use fewer columns.",
}


def explained(message: str) -> str:
    advice = next((advice for pattern, advice in CAUSES.items() if re.search(pattern, message)), None)
    return f"{advice} (The database said: {message})" if advice else f"The database said: {message}"
