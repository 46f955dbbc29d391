"""The parameters that prepare a feature table, which experiments and segments share."""

from contextlib import suppress

from kmexp.datasets.scaling import SCALINGS, THETA_RULES, Theta
from kmexp.methods.parameters import Choice, Number, Parameter

SCALING = Parameter(
    "scaling",
    "Scaling",
    "The columns are scaled in this way before distances are measured.",
    Choice(SCALINGS),
    "default",
)
THETA = Parameter(
    "theta",
    "θ",
    "This fills the pool's unrated entries. Give item-mean, global-mean or a number, where 0 fills nothing.",
    Number(-1e18, 1e18, words=THETA_RULES),
    "item-mean",
    many=False,
)
SEED = Parameter(
    "seed",
    "Seed",
    "The same seed gives the same results, timings aside.",
    Number(0, 2**63 - 1, whole=True),
    0,
    many=False,
)


def parse_theta(typed: str | float) -> Theta:
    with suppress(ValueError):
        typed = float(typed)
    theta = THETA.checked(typed.strip().lower() if isinstance(typed, str) else typed)
    assert theta is not None
    return theta
