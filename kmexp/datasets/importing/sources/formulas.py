"""Finding the formulas of an .xlsx file that have no stored value. The workbook reader takes them for empty cells."""

import re
import zipfile
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

UNCALCULATED = "#UNCALCULATED"

# A formula whose value is absent or empty, unless it is declared to be text: then it did come out as "".
_FORMULA = re.compile(rb'<c r="([A-Z]+)(\d+)"(?![^>]* t="str")[^>]*><f\b[^>]*?(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>')


def uncalculated_cells(path: Path, sheet: str) -> dict[int, list[int]]:
    """Row → columns, from 0."""
    cells = defaultdict(list)
    if not zipfile.is_zipfile(path):
        return {}
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return {}
        sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        entry = next(one for one in sheets if one.get("name") == sheet)
        key = next(value for name, value in entry.items() if name.endswith("}id"))
        relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(one.attrib["Target"] for one in relations if one.get("Id") == key)
        content = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    for letters, row in _FORMULA.findall(content) if b"<f" in content else ():
        column = 0
        for letter in letters:
            column = 26 * column + letter - ord("A") + 1
        cells[int(row) - 1].append(column - 1)
    return cells
