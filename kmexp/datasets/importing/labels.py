"""True labels: matching a file of them to the rows, and numbering the classes. Noise is no class."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from kmexp.base import sql
from kmexp.base.errors import InputError
from kmexp.base.messages import Message, Option, counted
from kmexp.datasets.catalogue import About
from kmexp.datasets.importing.columns import Conversion
from kmexp.datasets.importing.options import ImportOptions
from kmexp.datasets.importing.rejecting import NOT_DATA
from kmexp.datasets.importing.sources.label_file import NOISE_WORD, LabelFile

LABELLED_BODY = "body LEFT JOIN file_labels USING (line)"
_USUAL_NOISE = ("-1", NOISE_WORD)


def match_to_rows(connection: sql.Connection, file: LabelFile, options: ImportOptions) -> Conversion:
    """Defines `file_labels`. Labels go by line, so a row that is rejected later takes its own label with it."""
    filled = np.asarray(connection.execute("SELECT line FROM raw ORDER BY line").fetchnumpy()["line"], np.int64)
    not_data = connection.execute("SELECT line FROM rejected WHERE reason IN ?", [NOT_DATA]).fetchnumpy()["line"]
    data = np.setdiff1d(filled, not_data)
    # Whoever wrote the labels may also have counted totals rows, or rows in which every cell is empty.
    for lines in (data, filled, np.arange(filled[0], filled[-1] + 1)):
        for labels in file.readings:
            if len(labels) == len(lines):
                connection.register("file_labels", pa.table({"line": lines, "file_label": labels}))
                gaps = ", ".join(sql.literal(mark.strip().lower()) for mark in ("", *options.missing))
                return Conversion("label", "file_label", f"if(lower(file_label) IN ({gaps}), NULL, file_label)", None)
    header = "" if file.header is None else f" under the header {file.header[:60]!r}"
    found = counted(len(file.readings[0]), "label")
    raise InputError(
        f"The data has {counted(len(data), 'row')}, but {found}{header} came with it. "
        "Give one label for each row, in the same order. If the two differ by one, check whether either has a header."
    )


def number_classes(connection: sql.Connection, about: About, options: ImportOptions) -> About:
    """Fills in the column `truth` of `lines`. Classes that are numbers are numbered in numerical order."""
    named = [mark.strip() for mark in options.noise if mark.strip()]
    marks = named if "" in options.noise else [*_USUAL_NOISE, *named]
    is_noise = " OR ".join(_means("label", mark) for mark in marks) or "false"
    connection.execute(
        f"""CREATE TEMP TABLE classes AS
            SELECT label, row_number() OVER (ORDER BY TRY_CAST(label AS DOUBLE), label) - 1 AS number
            FROM (SELECT DISTINCT label FROM lines) WHERE label NOTNULL AND NOT ({is_noise});
            UPDATE lines SET truth = number FROM classes WHERE lines.label = classes.label"""
    )
    classes = [label for (label,) in connection.execute("SELECT label FROM classes ORDER BY number").fetchall()]
    return replace(about, classes=classes, notes=[*about.notes, *_notes(connection, classes, named)])


def _means(label: str, mark: str) -> str:
    """SQL for a label that is the same word as the mark, in any letter case, or the same number."""
    ours, theirs = (f"replace(lower({text}), '−', '-')" for text in (label, sql.literal(mark)))
    return f"({ours} = {theirs} OR (TRY_CAST({ours} AS DOUBLE) = TRY_CAST({theirs} AS DOUBLE)) IS TRUE)"


def _notes(connection: sql.Connection, classes: list[str], named: list[str]) -> list[Message]:
    unknown, noise, spellings = sql.one_row(
        connection,
        """SELECT count(*) - count(label), count(label), list(DISTINCT label ORDER BY label) FILTER (label NOTNULL)
           FROM lines WHERE truth < 0""",
    )
    kept = "They stay in the data, and count towards neither the true k nor the scores against the truth."
    notes = [Message(f"The labels name {len(classes):,} {'class' if len(classes) == 1 else 'classes'}.")]
    if noise:
        text = f"Rows labelled as noise ({', '.join(spellings[:5])}): {noise:,}. {kept}"
        # The two classes of many datasets are called −1 and 1.
        hint = Message(f"{text} If that label is a class, say that there is no noise.", (Option("noise", ""),))
        notes.append(hint if len(classes) < 2 else Message(text))
    elif named:
        notes.append(Message(f"No row has the label {' or '.join(named)}, so none is noise."))
    if unknown:
        notes.append(Message(f"Rows with no label: {unknown:,}. {kept}"))
    return notes
