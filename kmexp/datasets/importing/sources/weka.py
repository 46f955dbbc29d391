"""Weka's ARFF files. liac-arff reads the rows, under a simplified header: it knows no dates, cuts the fractions off
`integer` attributes, and misreads some quoted names."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import arff
import pyarrow as pa

from kmexp.base.errors import InputError
from kmexp.datasets.importing.sources.arrays import BATCH_CELLS, stage_declared
from kmexp.datasets.importing.sources.cells import check_width
from kmexp.datasets.importing.sources.delimited import DelimitedText
from kmexp.datasets.importing.sources.header import column_names
from kmexp.datasets.importing.sources.staged_table import StagedTable
from kmexp.datasets.importing.vocabulary import SURE, score

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_QUOTED_OR_COMMENT = re.compile(rf"({_QUOTED})|%.*")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*\}}|\w+)", re.IGNORECASE)
_TYPES = {"numeric": "numeric", "real": "numeric", "integer": "numeric", "string": "string", "date": "string"}
_FAULTS = {
    arff.BadNominalValue: "has a value that its attribute does not list",
    arff.BadNumericalValue: "has something other than a number for a numeric attribute",
}


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str  # numeric, string, or the values in braces

    @property
    def is_nominal(self) -> bool:
        return self.kind.startswith("{")


class _Lines:
    """The lines that hold more than a comment. `number` is that of the latest."""

    def __init__(self, text: DelimitedText) -> None:
        self.number = 0
        self._lines = (line for block in text.blocks() for line in io.StringIO(block))

    def __iter__(self) -> Iterator[str]:
        for line in self._lines:
            self.number += 1
            content = _QUOTED_OR_COMMENT.sub(r"\1", line) if "%" in line else line
            if content.strip():
                yield content.strip()

    def fault(self, problem: str) -> InputError:
        return InputError(f"Line {self.number} of the ARFF file {problem}.")


def is_arff(text: DelimitedText) -> bool:
    return next(iter(_Lines(text)), "").lower().startswith(("@relation", "@attribute"))


def stage_arff(text: DelimitedText, name: str, target: Path) -> StagedTable:
    lines = _Lines(text)
    attributes = _read_header(lines)
    check_width(len(attributes))
    try:
        table = stage_declared(_tables(attributes, lines), name, target)
    except (arff.ArffException, ValueError) as error:
        usual = f"does not have {len(attributes)} values with commas between them, and quotes around any with spaces"
        raise lines.fault(_FAULTS.get(type(error), usual)) from error
    columns = column_names([attribute.name for attribute in attributes], len(attributes))
    place = _class_place(attributes)
    label = None if place is None else columns[place]
    return replace(table, columns=columns, label=label, formats={"encoding": text.formats["encoding"]})


def _read_header(lines: _Lines) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for line in lines:
        if line.lower().startswith("@data") and attributes:
            return attributes
        if line.lower().startswith("@relation"):
            continue
        found = _ATTRIBUTE.match(line)
        if found is None:
            raise lines.fault("should be @attribute with a name and a type, or @data after the attributes")
        name, kind = found.groups()
        if not kind.startswith("{") and kind.lower() not in _TYPES:
            raise lines.fault(f"has the type {kind!r}. Only numeric, nominal, string and date attributes are read")
        if re.fullmatch(_QUOTED, name):
            name = re.sub(r"\\(.)", r"\1", name[1:-1])
        attributes.append(_Attribute(name, _TYPES.get(kind.lower(), kind)))
    raise InputError("The ARFF file has no @data line. Check that it is complete.")


def _tables(attributes: list[_Attribute], lines: _Lines) -> Iterator[pa.Table]:
    declarations = [f"@attribute a{place} {attribute.kind}" for place, attribute in enumerate(attributes)]
    rows = arff.load(chain(["@relation data", *declarations, "@data"], lines), return_type=arff.DENSE_GEN)["data"]
    types = [pa.float64() if attribute.kind == "numeric" else pa.string() for attribute in attributes]
    while batch := list(islice(rows, 1 + BATCH_CELLS // len(attributes))):
        columns = zip(zip(*batch, strict=True), types, strict=True)
        arrays = [pa.array(values, kind, from_pandas=True) for values, kind in columns]
        yield pa.table(arrays, column_names([], len(arrays)))


def _class_place(attributes: list[_Attribute]) -> int | None:
    """The attribute named class, or a nominal one named like it, or else the last if it is nominal, as in Weka."""
    places = range(len(attributes))
    named = [place for place in places if attributes[place].name.casefold() == "class"]
    nominal = [place for place in places if attributes[place].is_nominal]
    named_alike = [place for place in nominal if score(attributes[place].name, "label") >= SURE]
    last = [place for place in nominal if place == places[-1]]
    return next(iter(named + named_alike + last), None)
