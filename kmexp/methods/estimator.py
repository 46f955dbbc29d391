"""What an algorithm is asked for, and what it must give back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from kmexp.base.arrays import Floats
from kmexp.methods.parameters import Parameter, Value

if TYPE_CHECKING:
    from kmexp.clustering.rows import Rows
    from kmexp.methods.given import Given


class Estimator(Protocol):
    """`cluster_centers_`, `n_iter_` and `converged_` are read too, if it has them."""

    labels_: NDArray[np.int32]

    def fit(self, X: Floats, /) -> object: ...


@dataclass(frozen=True)
class Request:
    """One fit. An algorithm uses the parts that apply to it."""

    rows: "Rows"  # what `build` works out from these stays outside the timer
    k: int
    seed: int
    start: Floats | str = "k-means++"  # the shared starting centres, or the name of a start to make
    restarts: int = 1  # inside the estimator; an experiment makes its own, so that it can count them all
    settings: Mapping[str, Value] = field(default_factory=dict)

    def __getitem__(self, parameter: Parameter) -> Any:
        return self.settings.get(parameter.name, parameter.default)


@dataclass(frozen=True)
class Algorithm:
    summary: str
    build: Callable[[Request], Estimator]
    parameters: tuple[Parameter, ...] = ()  # only these multiply its fits in a sweep
    skips: Mapping[str, tuple[Value, ...]] = field(default_factory=dict)  # values that it cannot take
    # What is timed. An outside algorithm's gives its labels.
    fit: Callable[[Estimator, Floats], object] = lambda model, values: model.fit(values)
    needs_centres: bool = False  # its `init` has no default, so it cannot seed itself
    may_need_centres: bool = False  # that default is None, which means "I seed myself" in only some classes
    given: "Callable[[Request], Given] | None" = None  # the record of an outside algorithm's parameters
    code: Mapping[str, str] = field(default_factory=dict)  # what identifies an outside algorithm's code

    @property
    def is_outside(self) -> bool:
        return bool(self.code)
