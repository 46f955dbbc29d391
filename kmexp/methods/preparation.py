"""The parameters that prepare a feature table, which experiments and segments share."""

from contextlib import suppress

from kmexp.datasets.scaling import SCALINGS, THETA_RULES, Theta
from kmexp.methods.parameters import Choice, Number, Parameter

SCALING = Parameter("scaling", "Scaling", "The space in which distances are measured.", Choice(SCALINGS), "default")
THETA = Parameter(
    "theta",
    "θ",
    "What fills the pool's unrated entries: item-mean, global-mean or a number. 0 is none.",
    Number(-1e18, 1e18, words=THETA_RULES),
    "item-mean",
    many=False,
)
SEED = Parameter(
    "seed", "Seed", "The same seed gives the same results, timings aside.", Number(0, 2**63 - 1, whole=True), 0, False
)


def parse_theta(typed: str | float) -> Theta:
    with suppress(ValueError):
        typed = float(typed)
    theta = THETA.checked(typed.strip().lower() if isinstance(typed, str) else typed)
    assert theta is not None
    return theta
