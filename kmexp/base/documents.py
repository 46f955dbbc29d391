"""Small JSON files in the home that are read and replaced whole, under a lock."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

from kmexp.base.errors import StorageError, damaged
from kmexp.base.home import home, write_atomically
from kmexp.base.locks import locked

Stored = TypeVar("Stored")


@dataclass(frozen=True)
class Document(Generic[Stored]):
    name: str
    shape: TypeAdapter[Stored]
    way_out: str  # what to do if it is damaged

    @property
    def path(self) -> Path:
        return home() / f"{self.name}.json"

    def read(self) -> Stored | None:
        with locked(self.name, to_read=True):  # Windows cannot replace a file that is being read
            try:
                return self.shape.validate_json(self.path.read_bytes())
            except FileNotFoundError:
                return None
            except OSError as error:
                raise StorageError(f"Cannot read {self.path}: {error.strerror}.") from error
            except ValidationError as error:
                raise damaged(self.path, self.way_out) from error

    def write(self, content: Stored) -> None:
        with self.locked():
            write_atomically(self.path, self.shape.dump_json(content))

    @contextmanager
    def locked(self) -> Iterator[None]:
        with locked(self.name):
            yield
