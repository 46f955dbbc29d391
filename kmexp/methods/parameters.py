"""A parameter, defined once. The spec, the grid, the command's options, the forms and the charts all read this."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from kmexp.base.errors import InputError, checked_name

Value = str | int | float | bool | None
LARGEST_COUNT = 2**31 - 1
_LARGEST_QUOTED = 1e9  # a limit beyond this is the machine's, and tells a user nothing


class ValueKind(Protocol):
    """What a parameter may be set to."""

    def checked(self, value: object) -> Value:
        """The value in its stored form. Raises InputError if it is not allowed."""


@dataclass(frozen=True)
class Number:
    lowest: float = -math.inf
    highest: float = math.inf
    whole: bool = False
    above: bool = False  # `lowest` itself is not allowed
    words: tuple[str, ...] = ()  # that can stand in place of a number

    def checked(self, value: object) -> Value:
        if isinstance(value, str) and value in self.words:
            return value
        if isinstance(value, int | float) and not isinstance(value, bool):
            if self._allows(value):
                return int(value) if self.whole else float(value)
            if self._passes_an_unquoted_limit(value):
                raise InputError("This number is too large. Give one with fewer digits.")
        raise InputError(f"Give {self._wanted()}, not {value!r}.")

    def _passes_an_unquoted_limit(self, value: float) -> bool:
        return value > self.highest > _LARGEST_QUOTED or value < self.lowest < -_LARGEST_QUOTED

    def _allows(self, value: float) -> bool:
        if not abs(value) < 1e300 or not self.lowest <= value <= self.highest:
            return False
        if self.above and value == self.lowest:
            return False
        return not self.whole or value == int(value)

    def _wanted(self) -> str:
        style = "," if self.whole else "g"
        bounds = []
        if self.lowest >= -_LARGEST_QUOTED:
            relation = "above" if self.above else "of at least"
            bounds.append(f"{relation} {self.lowest:{style}}")
        if self.highest <= _LARGEST_QUOTED:
            bounds.append(f"up to the limit of {self.highest:{style}}")
        adjective = "whole" if self.whole else "finite"
        number = f"a {adjective} number {' and '.join(bounds)}".strip()
        return ", or ".join([number, *map(repr, self.words)])


@dataclass(frozen=True)
class Choice:
    meanings: Mapping[str, str]

    def checked(self, value: object) -> Value:
        if isinstance(value, str) and value in self.meanings:
            return value
        raise InputError(f"Unknown value {value!r}. Choose from: {', '.join(self.meanings)}.")


@dataclass(frozen=True)
class Text:
    """Users' own text, which is taken whole: its commas and capitals mean nothing."""

    may_be_empty: bool = False
    any_text: bool = False  # as a header can be, or several names in one

    def checked(self, value: object) -> Value:
        if isinstance(value, str) and (self.any_text or (self.may_be_empty and not value)):
            return value
        return checked_name(value)


@dataclass(frozen=True)
class Anything:
    """For a parameter of an outside algorithm, which judges its own values."""

    def checked(self, value: object) -> Value:
        if isinstance(value, str | bool | None) or (isinstance(value, int | float) and math.isfinite(value)):
            return value
        raise InputError(f"Give numbers, words, True, False or None, not {value!r}.")


COUNT = Number(1, LARGEST_COUNT, whole=True)


@dataclass(frozen=True)
class Parameter:
    name: str  # the spec's field, and the command's option
    label: str
    help: str
    kind: ValueKind
    default: Value | tuple[Value, ...]
    many: bool = True  # takes a list of values
    column: str = ""  # its name in result tables, where that differs
    axis: str = ""  # its label on charts and in sentences, where that differs

    def __post_init__(self) -> None:
        object.__setattr__(self, "column", self.column or self.name)
        object.__setattr__(self, "axis", self.axis or self.label)

    @property
    def defaults(self) -> tuple[Value, ...]:
        return self.default if isinstance(self.default, tuple) else (self.default,)

    def checked(self, value: object) -> Value:
        try:
            return self.kind.checked(value)
        except InputError as error:
            raise InputError(error.message.text, about=self.name) from error
