"""What is particular to PostgreSQL: its types, and how long to wait for a silent server."""

from typing import TYPE_CHECKING

from kmexp.base.errors import InputError

if TYPE_CHECKING:
    from sqlalchemy import Connection

# In seconds. By default libpq waits minutes for a server that is down, and hours for one that has gone away.
PATIENCE = {"connect_timeout": "10", "keepalives_idle": "30", "keepalives_interval": "10", "keepalives_count": "3"}

# By type id. Any other type comes as the server's own text, which also holds what Python cannot, such as 'infinity'.
_KEPT_TYPES = {"bytea": 17, "bigint": 20, "smallint": 21, "integer": 23, "real": 700, "double": 701, "numeric": 1700}
_MONEY = 790
_TIMESTAMPTZ = 1184
_CONVERSIONS: dict[object, str] = {
    **dict.fromkeys(_KEPT_TYPES.values(), "{}"),
    _MONEY: "{}::numeric",  # its text depends on the server's locale
    _TIMESTAMPTZ: "({} AT TIME ZONE 'UTC')::text",
}


def with_plain_types(connection: "Connection", query: str) -> tuple[list[str], str]:
    """The names of the query's columns, and the same query giving only numbers, bytes and text."""
    connection.exec_driver_sql("SET LOCAL DateStyle = ISO")
    # As a cursor, which takes one statement and no more.
    options = {"stream_results": True, "no_parameters": True}
    source = f"(\n{query}\n) AS source"
    with connection.exec_driver_sql(f"SELECT * FROM {source} LIMIT 0", execution_options=options) as empty:
        described = [(column[0], column[1]) for column in empty.cursor.description or []]
    if not described:
        raise InputError("There are no columns to import.")
    aliases = [f"s{place}" for place in range(len(described))]
    columns = [
        _CONVERSIONS.get(kind, "{}::text").format(alias) for alias, (_, kind) in zip(aliases, described, strict=True)
    ]
    return [name for name, _ in described], f"SELECT {', '.join(columns)} FROM {source}({', '.join(aliases)})"
