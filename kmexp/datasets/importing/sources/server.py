"""A table or query on a database server, streamed through SQLAlchemy. This is the only module that connects."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kmexp.base.errors import InputError
from kmexp.base.messages import Option
from kmexp.datasets.importing.options import ImportOptions, NeedsChoice
from kmexp.datasets.importing.sources import cells, databases, postgresql
from kmexp.datasets.importing.sources.header import column_names
from kmexp.datasets.importing.sources.records import write_records
from kmexp.datasets.importing.sources.staged_table import StagedTable

_NO_EXTRA = "Reading from a database server needs an extra. In kmexp's folder, run: pip install '.[databases]'"
_NO_DRIVER = (
    "This kind of server needs the module {}. Install it, or name a driver that you have, as in mysql+pymysql://."
)

try:
    import sqlalchemy as sa
except ImportError:
    raise InputError(_NO_EXTRA) from None

_BATCH_CELLS = 200_000
_READ_ONLY = {
    "postgresql": "SET TRANSACTION READ ONLY",
    "mysql": "SET SESSION TRANSACTION READ ONLY",
    "mariadb": "SET SESSION TRANSACTION READ ONLY",
}
_SYSTEM_SCHEMAS = {"information_schema", "performance_schema", "mysql", "sys"}
_HOW_TO_WRITE = (
    "The address cannot be read. Write it like postgresql://USER@HOST:PORT/DATABASE. "
    "In a user's name or a password, write @ as %40, / as %2F and ? as %3F."
)


@dataclass(frozen=True)
class Server:
    _url: sa.URL = field(repr=False)

    @staticmethod
    def at(address: str) -> "Server":
        url = _parsed(address.strip())
        if url.get_backend_name() in ("sqlite", "duckdb"):
            raise InputError("Give a database file by its path, and not as an address.")
        if url.drivername in ("postgres", "postgresql"):
            url = url.set(drivername="postgresql+psycopg")
        if url.get_backend_name() == "postgresql" and url.get_driver_name().startswith("psycopg"):
            url = url.set(query=postgresql.PATIENCE | dict(url.query))
        return Server(url)

    @property
    def name(self) -> str:
        return self._url.database or "database"

    def stage_table(self, options: ImportOptions, target: Path) -> StagedTable:
        try:
            with self._connected() as connection:
                return _read(connection, options.table or self.name, options, target)
        except sa.exc.NoSuchModuleError:
            problem = f"{self._url.drivername}:// is no kind of database that SQLAlchemy knows. Give a file's path"
            problem += ", or an address like postgresql://USER@HOST/DATABASE."
        except ImportError as error:
            problem = _NO_EXTRA if error.name == "psycopg" else _NO_DRIVER.format(error.name)
        except sa.exc.SQLAlchemyError as error:
            problem = f"Nothing was imported from the server: {self._cause(error)}"
            if options.query and "syntax" in problem:
                problem += ". The query must be one SELECT statement."
        raise InputError(problem)  # out here, so that the driver's error, which knows the password, is not attached

    @contextmanager
    def _connected(self) -> Iterator[sa.Connection]:
        """Nothing is ever committed."""
        with sa.create_engine(self._url, poolclass=sa.NullPool).connect() as connection:
            if read_only := _READ_ONLY.get(connection.dialect.name):
                connection.exec_driver_sql(read_only)
            yield connection

    def _cause(self, error: sa.exc.SQLAlchemyError) -> str:
        cause = str(getattr(error, "orig", None) or error).partition("\n")[0]
        secrets = [self._url.password or ""]
        for key, values in self._url.normalized_query.items():
            if any(word in key.lower() for word in ("pass", "pwd", "odbc_connect")):
                secrets += values
        for secret in filter(None, secrets):
            cause = cause.replace(secret, "***")
        is_lost = getattr(error, "connection_invalidated", False)
        return f"the connection was lost ({cause})" if is_lost else cause


def _parsed(address: str) -> sa.URL:
    login, _, _ = address.partition("://")[2].rpartition("@")
    if not set(login) & set("@/?"):  # or else a piece of the password would be taken for the host, and shown
        with suppress(sa.exc.ArgumentError, ValueError):
            return sa.make_url(address)
    raise InputError(_HOW_TO_WRITE)


def _read(connection: sa.Connection, name: str, options: ImportOptions, target: Path) -> StagedTable:
    query, formats = _query(connection, options)
    if connection.dialect.name == "postgresql":
        names, query = postgresql.with_plain_types(connection, query)
    else:
        names = []
    streaming = {"stream_results": True, "no_parameters": True}  # so % and : are the query's own
    with connection.exec_driver_sql(query, execution_options=streaming) as result:
        if not result.returns_rows:
            raise databases.not_a_select()
        names = names or list(result.keys())
        cells.check_width(len(names))
        types, rows = write_records(result.partitions(_BATCH_CELLS // len(names)), len(names), target)
    if not rows:
        raise InputError(f"The {'query' if options.query else 'table'} has no rows.")
    return StagedTable(name, target, column_names(names, len(names)), types, lines=range(1, rows + 1), formats=formats)


def _query(connection: sa.Connection, options: ImportOptions) -> tuple[str, dict[str, str]]:
    if options.query:
        if connection.dialect.name not in _READ_ONLY:
            raise InputError(
                "This kind of server cannot keep a query from writing. Save the query as a view, and import that.",
                Option("table"),
            )
        return options.query.rstrip("; \t\r\n"), {}
    tables = _tables(sa.inspect(connection))
    if not tables:
        raise InputError(databases.NO_TABLES)
    if options.table is None:
        raise NeedsChoice(f"Choose a table, or give a query: {', '.join(tables)}.", Option("table"), Option("query"))
    spelled = (name for name, place in tables.items() if options.table in _spellings(*place))
    table = options.table if options.table in tables else next(spelled, None)
    table = table or databases.table_named(options.table, tables)
    path = ".".join(map(connection.dialect.identifier_preparer.quote_identifier, tables[table]))
    if connection.dialect.paramstyle in ("format", "pyformat"):
        path = path.replace("%%", "%")  # it was doubled for a statement with parameters
    return f"SELECT * FROM {path}", {"table": table}


def _tables(inspector: sa.Inspector) -> dict[str, tuple[str, str]]:
    """Tables and views by name, with their schemas. A name leaves out the default schema."""
    listings: list[Any] = [inspector.get_table_names, inspector.get_view_names]
    if inspector.dialect.name == "postgresql":
        listings += [inspector.get_materialized_view_names, inspector.get_foreign_table_names]  # type: ignore[attr-defined]
    schemas = [schema for schema in inspector.get_schema_names() if schema.lower() not in _SYSTEM_SCHEMAS]
    places = []
    for schema in schemas:
        for listing in listings:
            places += [(schema, table) for table in listing(schema)]
    default = inspector.default_schema_name
    return {table if schema == default else f"{schema}.{table}": (schema, table) for schema, table in sorted(places)}


def _spellings(schema: str, table: str) -> set[str]:
    """As the name would be written in SQL."""
    return {
        f"{first}.{last}" for first in (schema, databases.quoted(schema)) for last in (table, databases.quoted(table))
    }
