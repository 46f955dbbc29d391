"""A table as booktabs floats that fit the page of `article`.

The type never shrinks. Long names wrap, columns that do not fit go into a further block, and rows into a further float.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from kmexp.reports.latex_text import ems, escaped, running_text
from kmexp.reports.wrapping import wrapped

# Lengths are in points.
_TEXT_WIDTH, _TEXT_HEIGHT = 345, 550
_TYPE_SIZE = 8
_LINE = 10
_GAP = 8
_CAPTION_TYPE_SIZE = 10
_CAPTION_LINE = 12
_RULE = 6  # with the space around it
_BLOCK_FRAME = 3 * _RULE + 8
_LEAST_FOR_KEYS = 90
_LEAST_FOR_A_KEY = 30
_LEAST_FOR_A_HEADING = 52
_TALLEST_CAPTION = 300
_LEAST_CARRIED_OVER = 130
_BOLD_WIDENING = 1.16
_MOST_PENDING_FLOATS = 16  # LaTeX can hold only so many before it must set them

BOLD, UNDERLINED = "textbf", "underline"


@dataclass(frozen=True)
class LatexCell:
    text: str
    style: str = ""
    rest: str = ""  # follows the text, without its style
    dagger: bool = False

    @property
    def width(self) -> float:
        return _width(self.text) * (_BOLD_WIDENING if self.style == BOLD else 1) + _width(self.rest)

    @property
    def latex(self) -> str:
        text = rf"\{self.style}{{{escaped(self.text)}}}" if self.style else escaped(self.text)
        dagger = r"\rlap{$^\dagger$}" if self.dagger else ""
        return text + escaped(self.rest) + dagger


@dataclass(frozen=True)
class LatexRow:
    keys: Sequence[str]  # they say what the row is, so every block repeats them
    cells: Sequence[LatexCell]


@dataclass(frozen=True)
class LatexSection:
    rows: Sequence[LatexRow]
    heading: str = ""


@dataclass(frozen=True)
class LatexTable:
    title: str
    notes: Sequence[str]
    keys: Sequence[str]
    columns: Sequence[str]
    sections: Sequence[LatexSection]

    @property
    def rows(self) -> list[LatexRow]:
        return [row for section in self.sections for row in section.rows]


@dataclass(frozen=True)
class _Piece:
    """Some LaTeX, and the height that it takes on the page."""

    latex: str
    height: float


@dataclass
class _Float:
    caption: str
    height: float
    lines: list[str] = field(default_factory=list)


def floats(table: LatexTable, label: str) -> str:
    """The first float has the label, and the others add their number to it."""
    continued = _Piece(
        rf"{running_text(table.title)}, continued from Table~\ref{{{label}}}, whose notes hold here too.",
        _caption_height(table.title) + _CAPTION_LINE,
    )
    blocks = list(_blocks(table))
    if len(blocks) > 1:
        split = f"The columns are set in {len(blocks)} blocks, and each row runs through all of them."
        table = replace(table, notes=[*table.notes, split])
    pages = _captioned(table, continued)
    for block in blocks:
        _fill(pages, block, continued)
    lines = [r"% Needs \usepackage{booktabs}."]
    for number, page in enumerate(pages, start=1):
        own_label = label if number == 1 else f"{label}-{number}"
        lines += [
            r"\begin{table}[tbp]",
            rf"\caption[{{{running_text(table.title)}}}]{{{page.caption}}}",
            rf"\label{{{own_label}}}",
            rf"\centering\fontsize{{{_TYPE_SIZE}}}{{{_LINE}}}\selectfont\setlength{{\tabcolsep}}{{{_GAP // 2}pt}}",
            *page.lines,
            r"\end{table}",
            r"\clearpage" if number % _MOST_PENDING_FLOATS == 0 else "",
        ]
    return "\n".join(lines)


def _width(text: str) -> float:
    return _TYPE_SIZE * ems(text)


def _caption_height(text: str) -> float:
    return _CAPTION_LINE * len(wrapped(f"Table 10: {text}", _TEXT_WIDTH / _CAPTION_TYPE_SIZE, ems))


def _captioned(table: LatexTable, continued: _Piece) -> list[_Float]:
    """One float, unless the notes are too long for one caption."""
    parts = [""]
    for note in filter(None, table.notes):
        for piece in wrapped(note, _TALLEST_CAPTION * 4):
            if _caption_height(f"{parts[-1]} {piece}") > _TALLEST_CAPTION:
                parts.append("")
            parts[-1] += f" {piece}"
    openings = [f"{running_text(table.title)}.", *[continued.latex] * (len(parts) - 1)]
    return [
        _Float(f"{opening} {running_text(part)}", continued.height + _caption_height(part))
        for opening, part in zip(openings, parts, strict=True)
    ]


def _stacked(text: str, room: float, alignment: str) -> _Piece:
    """`alignment` is that of the lines to the row, and then to each other."""
    lines = wrapped(text, room, _width)
    latex = r"\\".join(map(escaped, lines))
    if len(lines) > 1:
        latex = rf"\begin{{tabular}}[{alignment[0]}]{{@{{}}{alignment[1]}@{{}}}}{latex}\end{{tabular}}"
    return _Piece(latex, _LINE * len(lines))


def _line(pieces: Sequence[_Piece]) -> _Piece:
    return _Piece(" & ".join(piece.latex for piece in pieces) + r" \\", max(piece.height for piece in pieces))


@dataclass(frozen=True)
class _Block:
    """All the rows, with the keys and some of the columns."""

    table: LatexTable
    key_widths: Sequence[float]
    widths: dict[int, float]  # by the column's place in the table

    @property
    def top(self) -> _Piece:
        names = [_stacked(name, room, "bl") for name, room in zip(self.table.keys, self.key_widths, strict=True)]
        names += [_stacked(self.table.columns[place], room, "br") for place, room in self.widths.items()]
        header = _line(names)
        columns = "l" * len(self.key_widths) + "r" * len(self.widths)
        opening = rf"\par\medskip\begin{{tabular}}{{@{{}}{columns}@{{}}}}"
        return _Piece("\n".join([opening, r"\toprule", header.latex]), header.height + _BLOCK_FRAME)

    def opening(self, section: LatexSection) -> _Piece:
        if not section.heading:
            return _Piece(r"\midrule", _RULE)
        widths = [*self.key_widths, *self.widths.values()]
        span = len(widths)
        room = sum(widths) + _GAP * (len(widths) - 1)
        heading = _stacked(section.heading, 0.9 * room, "tl")  # italics can be wider
        line = rf"\multicolumn{{{span}}}{{@{{}}l@{{}}}}{{\itshape {heading.latex}}} \\"
        return _Piece(f"\\midrule\n{line}", _RULE + heading.height)

    def line(self, row: LatexRow) -> _Piece:
        keys = [_stacked(key, room, "tl") for key, room in zip(row.keys, self.key_widths, strict=True)]
        return _line([*keys, *(_Piece(row.cells[place].latex, _LINE) for place in self.widths)])


def _blocks(table: LatexTable) -> Iterator[_Block]:
    """As few as hold the columns, and of about one size. The keys get the room that is left."""
    rows = table.rows
    key_widths = []
    for place, name in enumerate(table.keys):
        key_widths.append(max(_width(name), *(_width(row.keys[place]) for row in rows)))
    room = _TEXT_WIDTH - _GAP * (len(key_widths) - 1)
    fair_share = (room - sum(key_widths)) / len(table.columns) - _GAP - 1
    for_a_heading = max(_LEAST_FOR_A_HEADING, fair_share)
    widths = np.zeros(len(table.columns))
    for place, name in enumerate(table.columns):
        heading = min(_width(name), for_a_heading)
        widths[place] = max(heading, *(row.cells[place].width for row in rows))
    least = min(sum(key_widths), max(_LEAST_FOR_KEYS, _LEAST_FOR_A_KEY * len(key_widths)))
    for count in range(1, len(widths) + 1):
        groups = np.array_split(np.arange(len(widths)), count)
        left = room - max((widths[group] + _GAP).sum() for group in groups)
        if left >= least:
            break
    for group in groups:
        yield _Block(table, _narrowed(key_widths, left), {int(place): widths[place] for place in group})


def _narrowed(widths: Sequence[float], room: float) -> list[float]:
    """The widest give way first."""
    for narrower, width in enumerate(sorted(widths)):
        share = room / (len(widths) - narrower)
        if width > share:
            return [min(one, share) for one in widths]
        room -= width
    return list(widths)


def _height(pieces: Sequence[_Piece]) -> float:
    return sum(piece.height for piece in pieces)


def _fill(pages: list[_Float], block: _Block, continued: _Piece) -> None:
    """A block follows another in its float only if all of it fits there."""
    top = block.top
    bottom = [r"\bottomrule", r"\end{tabular}"]
    sections = [(block.opening(one), list(map(block.line, one.rows))) for one in block.table.sections]
    whole = top.height + sum(_height([opening, *lines]) for opening, lines in sections)
    if pages[-1].lines and pages[-1].height + whole > _TEXT_HEIGHT:
        pages.append(_Float(continued.latex, continued.height))
    pending = [top]  # the headings that are written with the next row
    to_come = whole
    for opening, lines in sections:
        pending.append(opening)
        for line in lines:
            height = _height([*pending, line])
            # The last rows stay together, so that no float holds only a few.
            needed = to_come if to_come - height < _LEAST_CARRIED_OVER else height
            to_come -= height
            if pages[-1].height + needed > _TEXT_HEIGHT:
                if top not in pending:
                    pages[-1].lines += bottom
                pages.append(_Float(continued.latex, continued.height))
                pending = [top, opening]
            pages[-1].lines += [piece.latex for piece in (*pending, line)]
            pages[-1].height += _height([*pending, line])
            pending = []
    pages[-1].lines += bottom
