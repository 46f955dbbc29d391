"""What is measured of each fit. A new score needs only an entry in SCORES."""

from collections import ChainMap
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kmexp.methods.silhouette_sample import SILHOUETTE_SAMPLE

if TYPE_CHECKING:  # it loads Numba and scikit-learn, which reading results does not need
    from kmexp.methods.clusterings import Outcome

_WORSE_OR_BETTER = ("finds worse clusters", "finds better clusters")


@dataclass(frozen=True)
class Measure:
    """A cost or a score, with what the tables, the charts and the verdict need to know of it."""

    label: str  # on charts and in tables
    meaning: str  # a sentence that explains it
    better: str | None  # "higher" or "lower"; None where a measure names no winner
    compute: "Callable[[Outcome], float | None] | None" = None  # of a score; it gives None where it does not apply
    ratio: bool = False  # compared as a ratio, and not as a difference
    verdict: bool = False  # the verdict reports on it
    scale: float = 0.0  # its usual range, where a figure near 0 is no guide to how much a difference matters
    topic: str = ""  # what it measures, for the middle of a sentence
    words: tuple[str, str] = ("scores lower", "scores higher")  # what an algorithm with such a figure does
    saving: bool = False  # a fit can win it by doing a worse job
    of_outliers: bool = False  # it says something only where outliers are planted
    whole: bool = False  # it is a count
    optional: bool = False  # its column is left out of a table in which no fit has it

    @property
    def name_in_words(self) -> str:
        """The label without its unit, since a ratio or a rank has none."""
        return self.label.removesuffix(" (s)")

    @property
    def noun(self) -> str:
        """For the middle of a sentence. A label with a dash joins its authors' names."""
        name = self.name_in_words
        return name if "–" in name else name[0].lower() + name[1:]

    @property
    def direction(self) -> str:
        return f"{self.better} is better" if self.better else "names no winner"


COSTS = {
    "plain_runtime_s": Measure(
        "Plain time (s)",
        "The fit's iterations times the cost of one iteration in the textbook loop, which is tuned for neither. "
        "An algorithm that seeds itself pays for that too.",
        "lower",
        ratio=True,
        verdict=True,
        saving=True,
        topic="time",
        words=("is faster", "is slower"),
    ),
    "runtime_s": Measure(
        "Runtime (s)",
        "The fit alone, without loading or scoring: what you wait for here.",
        "lower",
        ratio=True,
        verdict=True,
        saving=True,
        topic="time",
        words=("is faster", "is slower"),
    ),
    "iterations": Measure(
        "Iterations",
        "Moves of the centres, over every stage.",
        "lower",
        ratio=True,
        verdict=True,
        whole=True,
        saving=True,
        topic="iterations",
        words=("needs fewer iterations", "needs more iterations"),
    ),
    "distances": Measure(
        "Distance evaluations",
        "A cost that is the same on any machine. kdtree and sklearn report none.",
        "lower",
        whole=True,
        ratio=True,
    ),
}
SCORES = {
    "silhouette": Measure(
        "Silhouette",
        "How much nearer rows are to their own cluster than to the next, from −1 to 1, on one seeded sample of up to "
        f"{SILHOUETTE_SAMPLE:,} rows per slice.",
        "higher",
        lambda outcome: outcome.silhouette(),
        verdict=True,
        topic="cluster quality",
        words=_WORSE_OR_BETTER,
    ),
    "davies_bouldin": Measure(
        "Davies–Bouldin",
        "The width of clusters relative to the distance between them.",
        "lower",
        lambda outcome: outcome.davies_bouldin(),
    ),
    "calinski_harabasz": Measure(
        "Calinski–Harabasz",
        "Variance between clusters over variance within them. It is built on inertia, so it leans towards standard.",
        "higher",
        lambda outcome: outcome.calinski_harabasz(),
        ratio=True,
    ),
    "inertia": Measure(
        "Inertia",
        "Σ‖x − c‖². Lower is tighter, but standard minimises it by construction.",
        None,
        lambda outcome: outcome.squared.sum(),
        ratio=True,
    ),
    "exp_objective": Measure(
        "Exponential objective",
        "Σ 1 − exp(−β‖x − c‖²) at the automatic β. Lower is tighter, but improved minimises it by construction.",
        None,
        lambda outcome: outcome.exp_objective(),
        ratio=True,
    ),
    "smallest_cluster": Measure(
        "Smallest cluster",
        "Rows in the smallest cluster. Very few suggests a centre spent on outliers.",
        None,
        lambda outcome: outcome.sizes.min(),
        whole=True,
    ),
    "adjusted_rand": Measure(
        "Adjusted Rand index",
        "Agreement with the true clusters: 1 is perfect and 0 is chance.",
        "higher",
        lambda outcome: outcome.adjusted_rand(),
        optional=True,
        verdict=True,
        scale=1.0,
        topic="cluster quality",
        words=_WORSE_OR_BETTER,
    ),
    "nmi": Measure(
        "Normalised mutual information",
        "What the clusters and the true ones tell of each other: 1 is everything and 0 is nothing.",
        "higher",
        lambda outcome: outcome.nmi(),
        scale=1.0,
    ),
    "ami": Measure(
        "Adjusted mutual information",
        "Like the normalised mutual information, but 0 is chance, however many clusters there are.",
        "higher",
        lambda outcome: outcome.ami(),
        scale=1.0,
    ),
    "accuracy": Measure(
        "Accuracy",
        "The share of rows in the right cluster, when clusters are matched one to one with classes in the best way.",
        "higher",
        lambda outcome: outcome.accuracy(),
        scale=1.0,
    ),
    "clusters_found": Measure(
        "Clusters found",
        "By an outside algorithm, which may not heed k.",
        None,
        lambda outcome: outcome.clusters_found(),
        whole=True,
        optional=True,
    ),
    "noise_rows": Measure(
        "Rows labelled −1",
        "Rows that an outside algorithm left in no cluster. They are scored as one more cluster.",
        None,
        lambda outcome: outcome.noise_rows(),
        whole=True,
        optional=True,
    ),
    "centroid_index": Measure(
        "Centroid index",
        "True clusters left without a centre of their own: 0 is full recovery.",
        "lower",
        lambda outcome: outcome.centroid_index(),
        scale=1.0,
        whole=True,
        optional=True,
    ),
    "centre_shift": Measure(
        "Centre shift",
        "How far outliers moved the centres from the same algorithm's result on the clean rows, "
        "in spreads of the data.",
        "lower",
        lambda outcome: outcome.centre_shift(),
        optional=True,
        verdict=True,
        scale=1.0,
        topic="the pull of outliers",
        words=("is moved less by outliers", "is moved more by outliers"),
        saving=True,
        of_outliers=True,
    ),
    "wasted_centres": Measure(
        "Centres wasted on outliers",
        "Clusters in which planted outliers outnumber the real rows.",
        "lower",
        lambda outcome: outcome.wasted_centres(),
        verdict=True,
        scale=1.0,
        words=("wastes fewer centres", "wastes more centres"),
        of_outliers=True,
        whole=True,
        optional=True,
    ),
    "label_agreement": Measure(
        "Label agreement",
        "Adjusted Rand index against the same algorithm's result on the clean rows: "
        "1 means that outliers changed nothing.",
        "higher",
        lambda outcome: outcome.label_agreement(),
        scale=1.0,
        of_outliers=True,
        optional=True,
    ),
}


class _Measures(ChainMap[str, Measure]):
    def __missing__(self, name: str) -> Measure:
        """Any other column of scores is a user's own, of which only the name is known."""
        words = (f"scores lower on {name}", f"scores higher on {name}")
        return Measure(name, "Your own score.", "higher", verdict=True, topic=name, words=words)


MEASURES = _Measures(SCORES, COSTS)  # lists the costs first
# The other columns of the table of fits that come after its settings.
OTHER_COLUMNS = ("repeat", "converged", "beta", "threads", "host", "given", "score_error", "error")
