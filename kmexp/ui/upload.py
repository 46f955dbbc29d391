"""Uploaded files on their way to being a dataset. The browser sends contents, and never names a path.

An upload is a folder in the scratch space, and goes by the folder's name, so that a reload finds it again.
"""

import re
import shutil
import threading
import uuid
from collections.abc import Sequence
from pathlib import Path

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from kmexp.base.cancelling import Cancellation
from kmexp.base.errors import InputError, writing_to
from kmexp.base.home import home, made_folder, write_atomically
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.importing.draft import draft_of, plan_of
from kmexp.datasets.importing.options import ImportOptions
from kmexp.datasets.importing.plan import Plan
from kmexp.datasets.importing.staging import File, Staged, stage

_DRAFTS_KEPT = 5


class Upload:
    """Its files are staged once for each way of reading them, and each set of options is imported once."""

    def __init__(self, folder: Path) -> None:
        self.id, self._folder = folder.name.removeprefix("upload-"), folder
        self._lock = threading.RLock()  # two tabs may show one upload
        self._cancellation = Cancellation()
        self._staged: dict[tuple[object, ...], Staged] = {}
        self._plans: dict[str, Plan] = {}
        self._drafts: dict[str, Dataset | InputError] = {}

    def files(self, kind: str = "data") -> list[File]:
        paths = sorted(self._folder.glob(f"{kind}-*.content"))
        return [File(path, path.with_suffix(".name").read_text(encoding="utf-8")) for path in paths]

    def labels(self) -> File | None:
        return next(iter(self.files("labels")), None)

    def set_labels(self, file: UploadedFile | None) -> None:
        """A corrected file may have the old one's name, so nothing that was read with the old one is kept."""
        with self._lock:
            self._forget()
            for path in sorted(self._folder.glob("labels-*")):
                path.unlink()
            self.add([file] if file else [], "labels")

    def add(self, files: Sequence[UploadedFile], kind: str = "data") -> None:
        for number, file in enumerate(files, start=len(self.files(kind))):
            write_atomically(self._folder / f"{kind}-{number:04}.name", file.name.encode())
            write_atomically(self._folder / f"{kind}-{number:04}.content", file.getvalue())

    def plan(self, options: ImportOptions) -> Plan:
        with self._lock, self._cancellation.watching():
            if repr(options) not in self._plans:
                self._plans = {repr(options): plan_of(self._stage(options), options)}
            return self._plans[repr(options)]

    def draft(self, options: ImportOptions) -> Dataset | InputError:
        with self._lock, self._cancellation.watching():
            key = repr(options)
            if key not in self._drafts:
                if len(self._drafts) == _DRAFTS_KEPT:
                    self._drop_draft(next(iter(self._drafts)))
                try:
                    self._drafts[key] = draft_of(self._stage(options), options)
                except InputError as error:
                    self._drafts[key] = error
            return self._drafts[key]

    def _stage(self, options: ImportOptions) -> Staged:
        if options.reading not in self._staged:
            self._drop_staged()
            labels = self.labels() if options.label_file else None
            self._staged[options.reading] = stage(self.files(), options, self.files("lookup"), labels)
        return self._staged[options.reading]

    def _drop_draft(self, key: str) -> None:
        if isinstance(draft := self._drafts.pop(key), Dataset):
            draft.path.unlink(missing_ok=True)

    def _drop_staged(self) -> None:
        while self._staged:
            self._staged.popitem()[1].discard()

    def _forget(self) -> None:
        for key in list(self._drafts):
            self._drop_draft(key)
        self._drop_staged()
        self._plans = {}

    def discard(self) -> None:
        self._cancellation.cancel()  # first, since a running import holds the lock
        with self._lock:
            self._forget()
            shutil.rmtree(self._folder, ignore_errors=True)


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
