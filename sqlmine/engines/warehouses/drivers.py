"""Opening the addresses of ClickHouse and Trino, and the ways of their drivers that are not the DB-API's."""

import logging
import os
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from sqlmine.base.addresses import CONNECT_SECONDS
from sqlmine.engines.warehouses.product import DBAPIConnection, FetchArrow

LONGEST_QUERY_SECONDS = 86_400
CANCELS = "cancel_http_readonly_queries_on_client_close"
TRINO_PORTS = {"http": 8080, "https": 443}


def connect_clickhouse(address: str) -> DBAPIConnection:
    """Open `clickhouse://user:password@host:8123/database`, with clickhouse-connect's options after a `?`."""
    from clickhouse_connect.dbapi.connection import Connection

    url = urlsplit(address)
    # The driver takes some options, such as `secure`, only as keywords.
    options: dict[str, Any] = {
        "password": os.getenv("CLICKHOUSE_PASSWORD", "") if url.password is None else "",
        "connect_timeout": CONNECT_SECONDS,
        "send_receive_timeout": LONGEST_QUERY_SECONDS,
        "query_retries": 0,
        **dict(parse_qsl(url.query)),
    }
    # Or Python would print the driver's own warning before sqlmine's message.
    logging.getLogger("clickhouse_connect").addHandler(logging.NullHandler())
    connection = Connection(dsn=url._replace(scheme="clickhouse", query="").geturl(), **options)
    client = connection.client
    # The server ends a query that its client has left only in a session that cannot write.
    if client.server_settings["readonly"].value == "0":
        client.set_client_setting("readonly", 2)
    if not client.server_settings[CANCELS].readonly:
        client.set_client_setting(CANCELS, 1)
    return connection


def clickhouse_arrow(connection: DBAPIConnection) -> FetchArrow | None:
    """The way to Arrow of a connection of clickhouse-connect's or of chdb's."""
    if hasattr(connection, "client"):
        return partial(connection.client.query_arrow, use_strings=True)
    return partial(connection.query, fmt="ArrowTable") if hasattr(connection, "query") else None


def connect_trino(address: str) -> DBAPIConnection:
    """Open `trino://user:password@host:8080/catalog/schema`. With a password or a token, it uses HTTPS."""
    from trino import auth, dbapi

    url = urlsplit(address)
    options = dict(parse_qsl(url.query))
    user = unquote(url.username or "sqlmine")
    login: auth.Authentication | None = None
    if token := options.pop("access_token", None):
        login = auth.JWTAuthentication(token)
    elif password := unquote(url.password or "") or os.getenv("TRINO_PASSWORD"):
        login = auth.BasicAuthentication(user, password)
    scheme = options.pop("http_scheme", "https" if login or url.port == TRINO_PORTS["https"] else "http")
    catalog, _, schema = map(unquote, url.path.strip("/").partition("/"))
    verify, zone = options.pop("verify", True), options.pop("timezone", None)
    if options:
        raise ValueError(
            f"its options are access_token, http_scheme, timezone and verify, not {min(options)}"
        )
    return dbapi.Connection(
        url.hostname or "localhost",
        url.port or TRINO_PORTS.get(scheme),
        user,
        source="sqlmine",
        catalog=catalog or None,
        schema=schema or None,
        http_scheme=scheme,
        auth=login,
        verify=False if verify == "false" else verify,
        timezone=zone,
    )
