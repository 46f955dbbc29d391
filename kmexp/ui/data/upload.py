"""Uploaded files on their way to being a dataset. The browser sends contents, and never names a path.

An upload is a folder in the scratch space, and goes by the folder's name, so that a reload finds it again.
"""

import re
import shutil
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from kmexp.base.cancelling import Cancellation, Cancelled
from kmexp.base.errors import InputError, writing_to
from kmexp.base.home import home, made_folder, write_atomically
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.importing.draft import draft_of, plan_of
from kmexp.datasets.importing.options import ImportOptions
from kmexp.datasets.importing.plan import ImportPlan
from kmexp.datasets.importing.sources import database_files
from kmexp.datasets.importing.sources.workbook import Workbook
from kmexp.datasets.importing.staging import InputFile, Staged, format_of, stage

T = TypeVar("T")
_DRAFTS_KEPT = 5
_POLL_SECONDS = 0.1


class Upload:
    """Its files are staged once for each way of reading them, and each set of options is imported once."""

    def __init__(self, folder: Path) -> None:
        self.id = folder.name.removeprefix("upload-")
        self._folder = folder
        self._lock = threading.RLock()  # two tabs may show one upload
        self._running: set[Cancellation] = set()
        self._staged: dict[tuple[object, ...], Staged] = {}
        self._plans: dict[str, ImportPlan] = {}
        self._drafts: dict[str, Dataset] = {}
        self._refusals: dict[str, InputError] = {}

    def files(self, kind: str = "data") -> list[InputFile]:
        paths = sorted(self._folder.glob(f"{kind}-*.content"))
        return [InputFile(path, path.with_suffix(".name").read_text(encoding="utf-8")) for path in paths]

    @cached_property
    def kinds(self) -> list[str]:
        return [format_of(file.path) for file in self.files()]

    @cached_property
    def contents(self) -> list[str]:
        """The sheets or tables of the first file that has any."""
        for file, kind in zip(self.files(), self.kinds, strict=False):
            with suppress(InputError):  # reading it says why
                if kind == "workbook":
                    return Workbook(file.path).names
                if kind in database_files.KINDS:
                    return database_files.table_names(file.path, kind)
        return []

    def add(self, files: Sequence[UploadedFile], kind: str = "data") -> None:
        last = max((int(file.path.stem.rpartition("-")[2]) for file in self.files(kind)), default=-1)
        for number, file in enumerate(files, start=last + 1):
            write_atomically(self._folder / f"{kind}-{number:04}.name", file.name.encode())
            write_atomically(self._folder / f"{kind}-{number:04}.content", file.getvalue())

    def labels(self) -> InputFile | None:
        return next(iter(self.files("labels")), None)

    def set_labels(self, file: UploadedFile | None) -> None:
        with self._changing():
            _delete(self.files("labels"))
            self.add([file] if file else [], "labels")

    def add_lookup(self, file: UploadedFile) -> None:
        with self._changing():
            self.remove_lookup(file.name)
            self.add([file], "lookup")

    def remove_lookup(self, name: str) -> None:
        with self._changing():
            _delete([file for file in self.files("lookup") if file.name == name])

    def query(self) -> str:
        path = self._folder / "query.sql"
        return path.read_text(encoding="utf-8") if path.exists() else ""

    def set_query(self, query: str) -> None:
        if self._folder.is_dir():  # another tab may have saved it
            write_atomically(self._folder / "query.sql", query.strip().encode())

    def staged(self, options: ImportOptions) -> Staged:
        return self._while_wanted(lambda: self._stage(options))

    def plan(self, options: ImportOptions) -> ImportPlan:
        return self._while_wanted(lambda: self._plan(options))

    def draft(self, options: ImportOptions) -> Dataset | InputError:
        return self._while_wanted(lambda: self._draft(options))

    def discard(self) -> None:
        with self._changing():
            shutil.rmtree(self._folder, ignore_errors=True)

    def _while_wanted(self, work: Callable[[], T]) -> T:
        """A query may never end, so the work is cancelled when its page is changed, left or closed."""
        cancellation = Cancellation()

        def watched() -> T:
            with self._lock, cancellation.watching():
                return work()

        self._running.add(cancellation)
        with ThreadPoolExecutor(1) as thread:
            future = thread.submit(watched)
            try:
                while wait([future], _POLL_SECONDS).not_done:
                    st.session_state.get("page")  # reading the state stops a run that a newer one has replaced
            finally:
                cancellation.cancel()
                self._running.remove(cancellation)
        return future.result()

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """A corrected file may have the old one's name, so nothing that was read before is kept."""
        for cancellation in list(self._running):  # first, since a running import holds the lock
            cancellation.cancel()
        with self._lock:
            for key in list(self._drafts):
                self._drop_draft(key)
            self._drop_staged()
            self._plans.clear()
            self._refusals.clear()
            yield

    def _plan(self, options: ImportOptions) -> ImportPlan:
        if repr(options) not in self._plans:
            self._plans = {repr(options): plan_of(self._stage(options), options)}
        return self._plans[repr(options)]

    def _draft(self, options: ImportOptions) -> Dataset | InputError:
        key = repr(options)
        if key not in self._drafts and key not in self._refusals:
            try:
                self._drafts[key] = draft_of(self._stage(options), options)
            except Cancelled as error:
                return error  # and is not kept, since it says nothing about these options
            except InputError as error:
                self._refusals[key] = error
            if len(self._drafts) > _DRAFTS_KEPT:
                self._drop_draft(next(iter(self._drafts)))
        return self._drafts.get(key) or self._refusals[key]

    def _stage(self, options: ImportOptions) -> Staged:
        if options.reading not in self._staged:
            self._drop_staged()
            labels = self.labels() if options.label_file else None
            self._staged[options.reading] = stage(self.files(), options, self.files("lookup"), labels)
        return self._staged[options.reading]

    def _drop_draft(self, key: str) -> None:
        self._drafts.pop(key).path.unlink(missing_ok=True)

    def _drop_staged(self) -> None:
        while self._staged:
            self._staged.popitem()[1].discard()


def _delete(files: Sequence[InputFile]) -> None:
    for file in files:
        file.path.unlink()
        file.path.with_suffix(".name").unlink()


def new_upload(files: Sequence[UploadedFile]) -> Upload:
    folder = made_folder("scratch") / f"upload-{uuid.uuid4().hex}"
    with writing_to(folder):
        folder.mkdir()
    upload = _opened(folder)
    upload.add(files)
    return upload


def find_upload(upload_id: str) -> Upload | None:
    folder = home() / "scratch" / f"upload-{upload_id}"
    return _opened(folder) if re.fullmatch("[0-9a-f]{32}", upload_id) and folder.is_dir() else None


@st.cache_resource(max_entries=8, ttl="12h", show_spinner=False)
def _opened(folder: Path) -> Upload:
    return Upload(folder)
