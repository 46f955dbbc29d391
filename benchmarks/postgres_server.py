"""A throwaway PostgreSQL from Debian's package, on loopback, for the benchmarks and the tests."""

import os
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.ports import free_port


@dataclass(frozen=True)
class Postgres:
    port: int
    password: str

    def address(self, password: str | None = None) -> str:
        """With the right password, unless another is given. An empty one is left out."""
        password = self.password if password is None else password
        return f"postgresql://owner{password and ':'}{password}@127.0.0.1:{self.port}/postgres"

    def connect(self) -> Any:
        import psycopg

        return psycopg.connect(self.address(), autocommit=True)

    def execute(self, statements: str) -> list[tuple[Any, ...]]:
        with self.connect() as connection:
            cursor = connection.execute(statements)
            return list(cursor) if cursor.description else []


def initdb() -> Path | None:
    return max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)


@contextmanager
def started() -> Iterator[Postgres]:
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL will not run as root
    server = Postgres(free_port(), secrets.token_hex(8))
    with tempfile.TemporaryDirectory() as folder:

        def run(program: str, *arguments: str) -> None:
            command = [str(Path(str(initdb())).with_name(program)), "-D", "data", *arguments]
            subprocess.run(command, check=True, cwd=folder, user=user, stdout=subprocess.DEVNULL)

        (password_file := Path(folder, "password")).write_text(server.password)
        if user:
            shutil.chown(folder, user)
            shutil.chown(password_file, user)
        run("initdb", "-U", "owner", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8", "--no-locale", "-N")
        settings = f"-p {server.port} -h 127.0.0.1 -k '' -c fsync=off"
        run("pg_ctl", "-l", "log", "-o", settings, "start")
        try:
            yield server
        finally:
            run("pg_ctl", "-m", "immediate", "stop")
