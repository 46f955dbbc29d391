"""Any text as LaTeX that prints it, and how wide it will be."""

import re
import unicodedata
from functools import cache

from kmexp.reports.wrapping import wrapped

_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi"
_SYMBOLS = (
    dict(zip("αβγδεζηθικλμνξπρστυφχψ", _GREEK.split(), strict=True))
    | {"ω": "omega", "Δ": "Delta", "Σ": "Sigma", "Ω": "Omega", "‖": "|", "∞": "infty", "†": "dagger"}
    | {"×": "times", "÷": "div", "±": "pm", "≤": "leq", "≥": "geq", "≈": "approx", "≠": "neq"}
)
_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*`"}  # after a line break, or after ! and ?, these would be read as syntax
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", '"': r"\texttt{\char34}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "−": "$-$"}
    | {sign: f"$\\{name}$" for sign, name in _SYMBOLS.items()}
    | dict.fromkeys(map(chr, [*range(32), 127]), " ")
)
_RAISED = "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"
_LEVEL = "-0123456789"
_LONGEST_WORD = 24  # characters, in running text

# Computer Modern's widths in ems, rounded up within each group. Other capitals and letters are in `_em_width`.
_EMS = {" ": 0.36, "ijl.,:;!'[]|": 0.33, "ftrsI()-_": 0.42, "acegovxyz0123456789/": 0.532, "mw±×−+=<>": 0.89}


def raised(number: int) -> str:
    return str(number).translate(str.maketrans(_LEVEL, _RAISED))


def escaped(text: str) -> str:
    text = unicodedata.normalize("NFC", text).translate(_ESCAPES)
    text = re.sub("-(?=-)", "-{}", text)  # two hyphens would become a dash
    text = re.sub(f"[{_RAISED}]+", _superscript, text)
    return text.replace("–", "--")


def _superscript(raised_digits: re.Match[str]) -> str:
    digits = raised_digits[0].translate(str.maketrans(_RAISED, _LEVEL))
    return "$^{" + digits + "}$"


def running_text(text: str) -> str:
    """TeX cannot hyphenate a long name, so it is told where a line may end."""
    words = []
    for word in text.split():
        pieces = map(escaped, wrapped(word, _LONGEST_WORD))
        words.append(r"\allowbreak{}".join(pieces))
    return " ".join(words)


def ems(text: str) -> float:
    return sum(map(_em_width, text))


@cache
def _em_width(sign: str) -> float:
    for group, width in _EMS.items():
        if sign in group:
            return width
    if sign.islower() and sign.isascii():
        return 0.6
    if sign.isupper() and sign not in "MWÆŒ":
        return 0.84
    return 1.1
