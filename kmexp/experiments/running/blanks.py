"""The result of a fit before anything is known of how it went."""

import socket

from kmexp.experiments.design.grid import Fit, Trial
from kmexp.experiments.design.spec import Spec
from kmexp.experiments.storage.journal import FitResult


def blank_result(spec: Spec, trial: Trial, fit: Fit) -> FitResult:
    return FitResult(fit.number, trial.repeat, fit.algorithm, trial.columns_of(fit, spec), socket.gethostname())
