"""A finished import that is not yet in the catalogue. The preview shows it, and saving only renames it."""

import shutil
from pathlib import Path

import duckdb

from kmexp.base import sql
from kmexp.base.errors import InputError, writing_to
from kmexp.base.home import clear_old_scratch, scratch_path
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.importing.describing import describe
from kmexp.datasets.importing.layouts import WRITERS
from kmexp.datasets.importing.options import ImportOptions
from kmexp.datasets.importing.plan import make_plan
from kmexp.datasets.importing.rejecting import check_enough_read
from kmexp.datasets.importing.staging import stage


def build_draft(path: Path, options: ImportOptions) -> Dataset:
    clear_old_scratch()
    plan = make_plan(path, options)
    folder, finished = scratch_path(), scratch_path(".duckdb")
    with writing_to(folder):
        folder.mkdir()
    try:
        with sql.connect(folder / "draft.duckdb", write=True) as connection:
            stage(connection, plan, folder / "staged.duckdb")
            findings = WRITERS[plan.layout](connection, plan, options)
            check_enough_read(connection)
            about = describe(connection, plan, findings)
            about.write(connection)
            connection.execute("CHECKPOINT data")
        (folder / "draft.duckdb").replace(finished)
    except (
        duckdb.IOException,
        duckdb.InvalidInputException,
        duckdb.OutOfMemoryException,
        duckdb.OutOfRangeException,
    ) as error:
        raise InputError(f"The file could not be imported: {sql.first_line(error)}") from error
    finally:
        shutil.rmtree(folder)
    return Dataset(path.name, finished, about)
