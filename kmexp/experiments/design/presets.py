"""Specs for questions that people really ask."""

from dataclasses import dataclass

from kmexp.datasets import bundled
from kmexp.datasets.challenges import CHALLENGES
from kmexp.datasets.generated import GENERATED
from kmexp.experiments.design.spec import Spec, parse_spec


@dataclass(frozen=True)
class Preset:
    question: str
    spec: Spec


def _preset(question: str, **fields: object) -> Preset:
    return Preset(question, parse_spec(fields))


PRESETS = {
    "The paper's experiment": _preset(
        "Time against rows, in whole fits of the textbook loop from a shared random start.",
        features="basket-mix",
        search="plain",
    ),
    "Which k?": _preset(
        "Cluster quality for k from 2 to 12.",
        features="basket-mix",
        k="2..12",
        sizes=20_000,
        init="k-means++",
        repeats=10,
    ),
    "How much does β matter?": _preset(
        "β from a sixteenth of its automatic value to 16 times it.",
        features="basket-mix",
        sizes=[5_000, 50_000],
        beta="0.0625..16*2",
    ),
    "Resistance to outliers": _preset(
        "How far each algorithm's result moves when outliers are planted among known clusters.",
        dataset="blobs",
        features="columns",
        algorithms=["standard", "improved", "robust"],
        sizes="all",
        init=["random", "own"],
        outliers=[0, 0.01, 0.02, 0.05, 0.1],
    ),
    "Which algorithm is best?": _preset(
        "Ranks by agreement with the true classes on 16 datasets. Most are generated, and four are small public ones.",
        dataset=[*bundled.CREDITS, *GENERATED, *CHALLENGES],
        algorithms=["standard", "improved", "robust", "kmedians", "trimmed", "minibatch"],
        k="true",
        sizes="all",
        repeats=10,
    ),
    "How does time grow?": _preset(
        "Time against rows and against columns, on generated data.",
        dataset="blobs-large",
        features="columns",
        sizes=[1_000, 4_000, 16_000],
        widths="2..128*4",
        repeats=10,
    ),
    "The paper's whole procedure": _preset(
        "The recommendation pool, grown from ⌈k/2⌉ centres. Its output is the centres, under One fit in Results.",
        features="pool",
        sizes="all",
        init="grow",
    ),
}
