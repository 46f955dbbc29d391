"""A finished import that is not yet in the catalogue. The preview shows it, and saving only renames it."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from kmexp.base import sql
from kmexp.base.errors import InputError, writing_to
from kmexp.base.home import scratch_path
from kmexp.base.messages import Option
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.importing import rejecting
from kmexp.datasets.importing.describing import describe
from kmexp.datasets.importing.labels import number_classes
from kmexp.datasets.importing.options import ImportOptions
from kmexp.datasets.importing.plan import ImportPlan, make_plan
from kmexp.datasets.importing.sales.lines import write_baskets, write_transactions
from kmexp.datasets.importing.staging import InputFile, Staged, stage, stage_server
from kmexp.datasets.importing.tables import write_table

if TYPE_CHECKING:
    from kmexp.datasets.importing.sources.server import Server

_WRITERS = {"transactions": write_transactions, "table": write_table, "baskets": write_baskets}
_FAULTS = (
    duckdb.IOException,
    duckdb.InvalidInputException,
    duckdb.OutOfMemoryException,
    duckdb.OutOfRangeException,
    duckdb.TransactionException,
)


def build_draft(source: "Sequence[Path] | Server", options: ImportOptions) -> Dataset:
    labels = InputFile.at(options.label_file) if options.label_file else None
    if isinstance(source, Sequence):
        staged = stage([InputFile.at(path) for path in source], options, labels=labels)
    else:
        staged = stage_server(source, options, labels)
    try:
        return draft_of(staged, options)
    finally:
        staged.discard()


def plan_of(staged: Staged, options: ImportOptions) -> ImportPlan:
    with sql.connect(columns=len(staged.first.columns)) as connection:
        return make_plan(connection, staged, options)


def draft_of(staged: Staged, options: ImportOptions) -> Dataset:
    folder = scratch_path()
    finished = scratch_path(".duckdb")
    with writing_to(folder):
        folder.mkdir()
    try:
        with sql.connect(folder / "draft.duckdb", write=True, columns=len(staged.first.columns)) as connection:
            plan = make_plan(connection, staged, options)
            if plan.question:
                raise plan.question
            written = _WRITERS[plan.layout](connection, plan, options)
            rejecting.name_files(connection, staged)
            rejecting.check_enough_read(connection, options)
            about = describe(connection, plan, written)
            if about.has_truth:
                about = number_classes(connection, about, options)
            elif any(options.noise):
                raise InputError("Noise is a label, and the data has none.", Option("label"), Option("label_file"))
            about.write(connection)
            connection.execute("CHECKPOINT data")
        (folder / "draft.duckdb").replace(finished)
    except _FAULTS as error:
        raise InputError(f"The file could not be imported: {sql.first_line(error)}") from error
    finally:
        shutil.rmtree(folder)
    return Dataset(staged.first.name, finished, about)
