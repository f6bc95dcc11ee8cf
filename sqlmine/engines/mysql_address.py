"""Where and how to connect to MariaDB or MySQL: as the URL states, and else as ~/.my.cnf does."""

import os
import re
from configparser import RawConfigParser
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from sqlmine.base.addresses import CONNECT_SECONDS, SCHEME, local_path
from sqlmine.base.errors import SqlmineError, find_name

URL_OPTIONS = (
    *("unix_socket", "password", "connect_timeout", "charset"),
    *("ssl_ca", "ssl_cert", "ssl_key", "ssl_mode", "ssl_verify_identity"),
)
"""The options of a URL. `charset` has no effect: the server converts all text to and from UTF-8."""
TLS_MODES = ("disabled", "preferred", "required", "verify_ca", "verify_identity")
TLS_REQUESTS = ("ssl_ca", "ssl_cert", "ssl_key", "ssl_verify_identity")
TLS_OPTIONS = ("ca", "capath", "cert", "key", "password", "cipher")
OVERRIDDEN = {
    "host": ("socket",),
    "port": ("socket",),
    "ssl_ca": ("ssl_capath", "ssl_mode", "ssl_verify_server_cert"),
    "ssl_cert": ("ssl_key",),
    "ssl_mode": ("ssl_verify_server_cert",),
}
"""For what a URL states, the file's options of other names that would undo it."""
OPTION_LINE = re.compile(r"""(?m)^\s*([\[\w](?:"[^"\n]*"|'[^'\n]*'|(?![ \t]#).)*)""")
"""The part of a line that PyMySQL can parse: no !include, indentation, or comment after a value."""
NAME_CHECKS = {"verify_identity": "on", "verify_ca": "off"}
RAW = "surrogateescape"  # a password is bytes, which need not be UTF-8


def url_arguments(url: str) -> dict[str, Any]:
    """The settings that a URL states, checked and unescaped, without any that are empty."""
    try:
        parts = urlsplit(SCHEME.sub("//", url, count=1), allow_fragments=False)
        stated: dict[str, Any] = {"host": parts.hostname, "port": parts.port}
    except ValueError:
        raise SqlmineError(
            "Its host or port is malformed. In a password, write / ? # [ ] as %2F %3F %23 %5B %5D."
        ) from None
    escaped = {"user": parts.username, "password": parts.password, "database": parts.path.strip("/")}
    stated |= {name: unquote(text or "", errors=RAW) for name, text in escaped.items()}
    if not stated["database"]:
        raise SqlmineError("The URL must name a database, as in mysql://user@host/shop.")
    for typed, value in parse_qsl(parts.query, keep_blank_values=True, errors=RAW):
        name = find_name("URL option", typed.replace("-", "_"), URL_OPTIONS)
        _check_option(name, value)
        stated[name] = value or stated.get(name)
    stated = {name: value for name, value in stated.items() if value}
    if stated.get("ssl_mode", "").lower() == "disabled" and any(map(stated.get, TLS_REQUESTS)):
        raise SqlmineError("ssl_mode=DISABLED cannot go with other ssl_ options.")
    return stated


def _check_option(name: str, value: str) -> None:
    if name == "ssl_verify_identity" and value.lower() not in RawConfigParser.BOOLEAN_STATES:
        raise SqlmineError(f"{name} must be true or false.")
    if name == "ssl_mode" and value.lower() not in TLS_MODES:
        raise SqlmineError(f"{name} must be one of {', '.join(TLS_MODES).upper()}.")
    if name == "connect_timeout" and not (value.isdecimal() and int(value)):
        raise SqlmineError(f"{name} must be a whole number of seconds, from 1.")
    if name.startswith("ssl") and not value:
        raise SqlmineError(f"{name} needs a file's path.")


def driver_arguments(stated: dict[str, Any]) -> dict[str, Any]:
    """The arguments for `pymysql.connect`: those that a URL states, and the others from ~/.my.cnf."""
    overridden = {other for name in stated for other in OVERRIDDEN.get(name, ())}
    given = {name: value for name, value in _client_group().items() if name not in overridden} | stated
    password = stated.get("password") or os.environ.get("MYSQL_PWD") or given.get("password", "")
    socket = stated.get("unix_socket") or given.get("socket")
    return {name: given.get(name) for name in ("host", "user", "database", "bind_address")} | {
        "port": int(given.get("port", 0)),
        "unix_socket": socket,
        "password": password.encode(errors=RAW),
        "charset": "utf8mb4",
        "connect_timeout": int(given.get("connect_timeout", 0)) or CONNECT_SECONDS,
        "ssl_disabled": stated.get("ssl_mode", "").lower() == "disabled",
        "ssl": _tls_arguments(stated, given, is_socket=bool(socket)),
    }


def _tls_arguments(stated: dict[str, Any], given: dict[str, Any], *, is_socket: bool) -> dict[str, Any]:
    """PyMySQL's `ssl` argument. `stated` has the URL's settings, and `given` has the file's as well."""
    tls: dict[str, Any] = {name: given[f"ssl_{name}"] for name in TLS_OPTIONS if f"ssl_{name}" in given}
    mode = given.get("ssl_mode", "").lower()
    implied = given.get("ssl_verify_server_cert", NAME_CHECKS.get(mode, ""))
    checks_name = RawConfigParser.BOOLEAN_STATES.get(stated.get("ssl_verify_identity", implied).lower())
    if checks_name or mode in ("required", "verify_ca"):
        # "" stands for the system's authorities. With None, PyMySQL encrypts and checks nothing.
        tls.setdefault("ca", "" if checks_name or mode == "verify_ca" else None)
    if not tls:
        return {}
    if checks_name is None:
        checks_name = not is_socket  # a socket has no name for the certificate to match
    return tls | {"check_hostname": checks_name}


def _client_group() -> dict[str, Any]:
    """The options under [client] in ~/.my.cnf, with underscores in their names."""
    from pymysql.optionfile import Parser

    parser = Parser(strict=False)
    with suppress(OSError):
        lines = OPTION_LINE.findall(local_path("~/.my.cnf").read_text("utf-8-sig", RAW))
        parser.read_file(["[none]", *lines])
    options = parser.items("client") if "client" in parser else []
    values = {name.replace("-", "_"): value and parser.get("client", name) for name, value in options}
    # Of the options that count, only this one means something without a value.
    return {name: text or "on" for name, text in values.items() if text or name == "ssl_verify_server_cert"}
