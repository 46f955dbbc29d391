"""Opening a bundle. It comes from someone else, so it is checked whole before any of it is unpacked or run."""

import hashlib
import io
import shutil
import zipfile
import zlib
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd
import pyarrow as pa

from kmexp.base.errors import InputError, too_new, writing_to
from kmexp.base.home import made_folder, scratch_path
from kmexp.experiments.design.grid import count_fits
from kmexp.experiments.design.plan import Plan
from kmexp.experiments.design.spec import parse_spec
from kmexp.experiments.design.toml import read_toml
from kmexp.experiments.storage import bundled_tables, records
from kmexp.methods.portable import gathering
from kmexp.workflows.bundles import manifest
from kmexp.workflows.bundles.manifest import Manifest

_UNPACKED = (gathering.FOLDER, "data")
_LARGEST_DOCUMENT = 10 * 10**6
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, pa.ArrowException, ValueError)


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest
    fields: dict[str, Any]  # of its spec
    fits: pd.DataFrame  # the author's

    @property
    def outside_code(self) -> list[str]:
        """What running it would import."""
        references = self._references("algorithms") + self._references("scores")
        return [reference for reference in references if ":" in reference]

    def _references(self, field: str) -> list[str]:
        given = self.fields.get(field, [])
        return [str(reference) for reference in (given if isinstance(given, list) else [given])]

    def plan(self, name: str | None = None) -> Plan:
        """This imports the bundle's code."""
        located = {}
        for field in ("algorithms", "scores"):
            located[field] = [f"{self.folder}/{one}" if ".py:" in one else one for one in self._references(field)]
        name = name or records.free_name(str(self.fields.get("name") or "bundle"))
        spec = parse_spec(self.fields | located | {"name": name}, may_import=True)
        sources = [replace(source, dataset_id=bundled_tables.id_of(self.folder)) for source in self.manifest.sources]
        return Plan(spec, sources, count_fits(spec, sources), [], self.manifest.rounds)


def open_bundle(path: Path) -> Bundle:
    draft = scratch_path()
    try:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()[:24]
        with zipfile.ZipFile(path) as archive:
            bundle = _checked(archive, draft)
        folder = bundled_tables.folder_of(digest)
        with writing_to(made_folder("bundles")):
            if not folder.exists():
                draft.replace(folder)
        return replace(bundle, folder=folder)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except InputError as error:
        raise InputError(f"{path.name} cannot be run. {error.message.text}") from error
    except _DAMAGE as error:
        raise InputError(f"{path.name} is damaged, or is not a bundle. Ask its author for a new copy.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _checked(archive: zipfile.ZipFile, folder: Path) -> Bundle:
    _check_members(archive.infolist())
    if archive.testzip():
        raise zipfile.BadZipFile
    about = manifest.SHAPE.validate_json(_member(archive, manifest.MANIFEST, _LARGEST_DOCUMENT))
    if about.format > manifest.FORMAT:
        raise too_new(Path("It"))
    fields = read_toml(_member(archive, manifest.SPEC, _LARGEST_DOCUMENT))
    fits = pd.read_parquet(io.BytesIO(_member(archive, manifest.FITS, manifest.LARGEST_BYTES)))
    if not {"fit", "algorithm", "repeat", "error"} <= set(fits.columns) or not about.sources:
        raise ValueError("not the results of an experiment")
    with writing_to(folder):
        archive.extractall(folder, [name for name in archive.namelist() if name.split("/")[0] in _UNPACKED])
    bundle = Bundle(folder, about, fields, fits)
    _check_code(bundle, archive.namelist())
    _check_tables(bundle)
    return bundle


def _check_code(bundle: Bundle, members: list[str]) -> None:
    files = [reference.rpartition(":")[0] for reference in bundle.outside_code if ".py:" in reference]
    for file in files:
        if not file.startswith(f"{gathering.FOLDER}/") or file not in members:
            raise InputError(f"Its spec names {file!r}, which is not among its code.")


def _check_tables(bundle: Bundle) -> None:
    scalings = parse_spec({"scaling": bundle.fields.get("scaling", [])}).scaling
    for source, scaling in product(bundle.manifest.sources, scalings):
        table = bundled_tables.read_table(bundle.folder, source, scaling, 0)
        if not 0 < max(source.sizes, default=0) <= table.rows:
            raise InputError(f"Its table for {source.dataset!r} has too few rows.")


def _check_members(members: list[zipfile.ZipInfo]) -> None:
    """The stated sizes can be trusted, since zipfile reads no further than they say."""
    if len(members) > manifest.MOST_FILES or sum(member.file_size for member in members) > manifest.LARGEST_BYTES:
        raise InputError(
            f"A bundle holds at most {manifest.MOST_FILES:,} files and {manifest.LARGEST_BYTES // 10**9} GB."
        )
    for name in (member.filename for member in members):
        if name.startswith("/") or ".." in PurePosixPath(name).parts or "\\" in name or ":" in name:
            raise InputError(f"It holds {name[:80]!r}, which would lie outside its own folder.")


def _member(archive: zipfile.ZipFile, name: str, largest: int) -> bytes:
    if name not in archive.namelist():
        raise InputError(f"It has no {name}, so it is not a whole bundle. To add data, use kmexp import.")
    if archive.getinfo(name).file_size > largest:
        raise InputError(f"Its {name} is too large.")
    return archive.read(name)
