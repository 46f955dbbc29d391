"""One attempt at running an experiment, and its files.

Its process holds a file lock for as long as it lives. The system drops the lock however the process ends, so there
are no heartbeats to time out and no process ids to be reused.
"""

import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from kmexp.base.errors import writing_to
from kmexp.base.home import home, made_folder
from kmexp.base.locks import is_locked


@dataclass(frozen=True)
class Attempt:
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    def file(self, kind: str) -> Path:
        return home() / "jobs" / f"{self.id}.{kind}"

    @contextmanager
    def held(self, disposable: bool = False) -> Iterator[None]:
        """A disposable process does nothing else, and may be ended to stop a fit that hangs. A notebook is not."""
        with ExitStack() as lock:
            with writing_to(made_folder("jobs")):
                lock.enter_context(FileLock(self.file("lock")))
                if disposable:
                    self.file("disposable").touch()
            yield

    def is_alive(self) -> bool:
        return is_locked(self.file("lock"))

    def is_disposable(self) -> bool:
        return self.file("disposable").exists()

    def ask_to_stop(self) -> None:
        with writing_to(self.file("stop")):
            self.file("stop").touch()

    def should_stop(self) -> bool:
        return self.file("stop").exists()

    def discard(self) -> None:
        for path in (home() / "jobs").glob(f"{self.id}.*"):
            with suppress(OSError):  # Windows keeps a file that is still open
                path.unlink()
