"""What the processes send each other, besides results."""

import pickle
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import cloudpickle

from kmexp.base.errors import InputError
from kmexp.experiments.design.grid import Fit, Source, Trial
from kmexp.experiments.design.spec import Spec, parse_spec
from kmexp.experiments.design.tables import ScaledTable
from kmexp.experiments.storage.journal import FitResult

Tables = dict[tuple[Source, str], ScaledTable]


@dataclass(frozen=True)
class PackedSpec:
    """A spec whose outside code is loaded only by `unpack`."""

    built_in: list[str]  # the names of our own algorithms in it
    fields: Mapping[str, Any]
    code: Mapping[str, str]
    pickled: bytes | None
    why_not_pickled: str = ""

    @classmethod
    def of(cls, spec: Spec) -> "PackedSpec":
        built_in = [name for name, algorithm in spec.definitions.items() if not algorithm.is_outside]
        try:
            return cls(built_in, spec.as_dict(), spec.code, cloudpickle.dumps(spec))
        except Exception as error:
            return cls(built_in, spec.as_dict(), spec.code, None, str(error))

    def unpack(self) -> Spec:
        """From its files, if they are here and unchanged: a pickle leaves out what a module does on import."""
        with suppress(InputError):
            spec = parse_spec(self.fields, may_import=True)
            if spec.code == self.code:
                return spec
        if self.pickled is None:
            raise CannotLoad(f"it is not in an unchanged file, and cannot be pickled ({self.why_not_pickled})")
        unpickled: Spec = pickle.loads(self.pickled)
        return unpickled


@dataclass(frozen=True)
class TrialRequest:
    trial: Trial
    table: ScaledTable | None = None  # only if it has not been sent yet
    drop_other_tables: bool = False

    def update(self, tables: Tables) -> None:
        if self.drop_other_tables:
            tables.clear()
        if self.table is not None:
            tables[self.trial.source, self.trial.scaling] = self.table


@dataclass(frozen=True)
class Ready:
    pass


@dataclass(frozen=True)
class Compiling:
    message: str


@dataclass(frozen=True)
class Scoring:
    name: str  # of the user's score that is about to be called


class CannotLoad(Exception):
    """The outside code works only in the process that it came from."""


@dataclass(frozen=True)
class Crash:
    fit: Fit
    reason: str


Outcomes = Sequence[FitResult | Crash]
Send = Callable[[object], None]
