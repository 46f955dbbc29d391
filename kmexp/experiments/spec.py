"""An experiment as one frozen, serialisable value. A comparison is a sweep over size and algorithm alone."""

import math
import re
import tomllib
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

import tomli_w

from kmexp.datasets.errors import InputError, check_choice, checked_name
from kmexp.datasets.feature_sets import FEATURE_SETS
from kmexp.datasets.features import ORDERS
from kmexp.datasets.scaling import SCALINGS, THETA_RULES, Theta
from kmexp.experiments.algorithms import ALGORITHMS, SEARCHES, STARTS
from kmexp.experiments.outliers import OUTLIER_KINDS
from kmexp.experiments.values import MOST_FITS, expand

AUTO, ALL = "auto", "all"
_LARGEST_COUNT = 2**31 - 1


@dataclass(frozen=True)
class Spec:
    """Build one with `parse_spec`, which checks every field. Tuples other than `columns` are swept."""

    name: str = ""  # left empty, one is made up
    dataset: str = "supermarket"
    features: tuple[str, ...] = (AUTO,)
    algorithms: tuple[str, ...] = ("standard", "improved")
    k: tuple[int, ...] = (8,)
    sizes: tuple[int | str, ...] = (AUTO,)
    init: tuple[str, ...] = ("random",)
    search: tuple[str, ...] = ("auto",)
    beta: tuple[float, ...] = (1.0,)  # multiples of the automatic β
    tol: tuple[float, ...] = (1e-4,)
    max_iter: tuple[int, ...] = (300,)
    scaling: tuple[str, ...] = ("default",)
    outliers: tuple[float, ...] = (0.0,)
    outlier_kind: str = "uniform"
    repeats: int = 10
    seed: int = 0
    order: str = "shuffle"
    theta: Theta = "item-mean"
    columns: tuple[str, ...] = ()

    def as_dict(self) -> dict[str, Any]:
        return {name: list(value) if isinstance(value, tuple) else value for name, value in asdict(self).items()}

    def to_toml(self) -> str:
        return "".join(
            re.sub(r"\[\n +|,\n(?: +|\])", _on_one_line, tomli_w.dumps({name: value}))
            for name, value in self.as_dict().items()
        )


def _on_one_line(match: re.Match[str]) -> str:
    return "[" if match[0][0] == "[" else "]" if match[0][-1] == "]" else ", "


Check = Callable[[str, Any], Any]


def _number(
    wanted: str, allowed: Callable[[float], bool], *, whole: bool = False, words: Collection[str] = ()
) -> Check:
    def check(field: str, value: Any) -> Any:
        if isinstance(value, str) and value in words:
            return value
        is_number = isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < math.inf
        if not is_number or not allowed(value) or (whole and value != int(value)):
            raise InputError(f"{field} must be {wanted}, not {value!r}.")
        return int(value) if whole else float(value)

    return check


def _word(known: Collection[str]) -> Check:
    def check(field: str, value: Any) -> Any:
        check_choice(f"value of {field}:", value, known)
        return value

    return check


def _several(check: Check) -> Check:
    def check_all(field: str, given: Any) -> tuple[Any, ...]:
        values = tuple(dict.fromkeys(check(field, value) for value in expand(field, given)))
        if not values:
            raise InputError(f"{field} is empty. Give at least one value.")
        return values

    return check_all


def _single(check: Check) -> Check:
    def check_one(field: str, given: Any) -> Any:
        values = expand(field, given)
        if len(values) != 1:
            raise InputError(f"{field} takes one value, not {len(values)}.")
        return check(field, values[0])

    return check_one


def _name(field: str, value: Any) -> str:
    try:
        return "" if field == "name" and value == "" else checked_name(value)
    except InputError as error:
        raise InputError(f"{field}: {error}") from error


def _columns(field: str, value: Any) -> tuple[str, ...]:
    if not isinstance(value, list | tuple) or not all(isinstance(column, str) for column in value):
        raise InputError(f"{field} must be a list of column names.")
    return tuple(dict.fromkeys(value))


def _count(*words: str) -> Check:
    wanted = " or ".join(["a whole number of at least 1 (and below 2³¹)", *map(repr, words)])
    return _number(wanted, lambda value: 1 <= value <= _LARGEST_COUNT, whole=True, words=words)


_CHECKS: dict[str, Check] = {
    "name": _name,
    "dataset": _name,
    "features": _several(_word([*FEATURE_SETS, AUTO])),
    "algorithms": _several(_word(ALGORITHMS)),
    "k": _several(_count()),
    "sizes": _several(_count(ALL, AUTO)),
    "init": _several(_word(STARTS)),
    "search": _several(_word(SEARCHES)),
    "beta": _several(
        _number("a multiple of the automatic β, above 0 and below 1e100", lambda value: 0 < value < 1e100)
    ),
    "tol": _several(_number("a finite number of at least 0", lambda value: 0 <= value < 1e300)),
    "max_iter": _several(_count()),
    "scaling": _several(_word(SCALINGS)),
    "outliers": _several(_number("a share from 0 to 0.5", lambda value: 0 <= value <= 0.5)),
    "outlier_kind": _single(_word(OUTLIER_KINDS)),
    "repeats": _single(
        _number(
            f"a whole number from 1 to the limit of {MOST_FITS:,}", lambda value: 1 <= value <= MOST_FITS, whole=True
        )
    ),
    "seed": _single(_number("a whole number from 0 to 2⁶³ − 1", lambda value: 0 <= value < 2**63, whole=True)),
    "order": _single(_word(ORDERS)),
    "theta": _single(
        _number(f"a finite number, {' or '.join(THETA_RULES)}", lambda value: abs(value) < 1e18, words=THETA_RULES)
    ),
    "columns": _columns,
}


def parse_field(field: str, value: Any) -> Any:
    check_choice("field", field, [known.name for known in fields(Spec)])
    return _CHECKS[field](field, value)


def parse_spec(given: Mapping[str, Any]) -> Spec:
    """A spec from typed or stored values. Each error names its field."""
    return Spec(**{field: parse_field(field, value) for field, value in given.items()})


def read_toml(content: bytes) -> dict[str, Any]:
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError("The spec is not UTF-8 text. Save it as a UTF-8 TOML file.") from error
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"line (\d+)", str(error))
        lines = content.decode("utf-8-sig").strip("\0").splitlines()
        near = lines[min(int(line[1]), len(lines)) - 1 if line else -1].strip()[:80]
        raise InputError(f"The spec is not valid TOML near {near!r}: {error}.") from error
