"""What users are told, as data. The command, the pages and Python each name a setting in their own way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Option:
    """A setting that would settle the matter, perhaps with the value to give it."""

    name: str
    value: str | None = None


@dataclass(frozen=True)
class Message:
    """The text must make sense alone, because a page shows it without its options."""

    text: str
    options: tuple[Option, ...] = ()
    about: str = ""  # the setting whose value is at fault

    def worded(self, subject: Callable[[str], str], option: Callable[[Option], str] | None = None) -> str:
        text = f"{subject(self.about)}: {self.text}" if self.about else self.text
        if option is None or not self.options:
            return text
        return f"{text.removesuffix('.')} ({', '.join(map(option, self.options))})."

    def __str__(self) -> str:
        return self.worded(str, _as_argument)


def _as_argument(option: Option) -> str:
    return f"{option.name}=" + ("…" if option.value is None else repr(option.value))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def joined(words: Sequence[str], *, most: int | None = None, comma: str = ", ", last: str = " and ") -> str:
    """Such as "a, b and c". A list that is longer than `most` is cut to that length, as in "a, b and 5 more"."""
    if most is not None and len(words) > most:
        shown = words[: most - 1]
        words = [*shown, f"{len(words) - len(shown):,} more"]
    if len(words) < 2:
        return "".join(words)
    return comma.join(words[:-1]) + last + words[-1]
