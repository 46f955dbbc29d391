"""Specs for questions that people really ask."""

from dataclasses import dataclass

from kmexp.experiments.spec import ALL, Spec


@dataclass(frozen=True)
class Preset:
    question: str
    spec: Spec


PRESETS = {
    "The paper's experiment": Preset(
        "Time against rows, for both algorithms from a shared random start.", Spec(features=("basket-mix",))
    ),
    "Which k?": Preset(
        "Cluster quality for k from 2 to 12.",
        Spec(features=("basket-mix",), k=tuple(range(2, 13)), sizes=(20_000,), init=("k-means++",), repeats=5),
    ),
    "How much does β matter?": Preset(
        "β from a sixteenth of its automatic value to 16 times it.",
        Spec(features=("basket-mix",), sizes=(5_000, 50_000), beta=tuple(2.0**power for power in range(-4, 5))),
    ),
    "Resistance to outliers": Preset(
        "How far each algorithm's result moves when outliers are planted among known clusters.",
        Spec(
            dataset="blobs",
            features=("columns",),
            algorithms=("standard", "improved", "robust"),
            sizes=(ALL,),
            outliers=(0.0, 0.01, 0.02, 0.05, 0.1),
        ),
    ),
    "The paper's whole procedure": Preset(
        "The recommendation pool, grown from ⌈k/2⌉ centres. Its output is the centres, under One fit in Results.",
        Spec(features=("pool",), sizes=(ALL,), init=("grow",)),
    ),
}
