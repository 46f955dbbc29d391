"""Algorithms that are no better than the baseline and could seem so, and real effects that must still be found.

`python -m tests.experiments.analysis.placebos` prints the rates over many more experiments than the tests run.
"""

import sys
from functools import partial

import numpy as np

from kmexp.experiments.analysis.effects import CLEAR
from kmexp.experiments.analysis.evidence import Evidence
from tests.experiments.analysis.made_up import SETTINGS, SIZES, failing, grid, is_mine, measured, shared

SPREAD = 0.32  # of the logarithm of one fit's iterations, as on the supermarket's baskets
VALUES = {"mine": [1, 2, 3, 4, 5, 6, 7, 8]}


def twin(rng, repeats):
    """The baseline under another name, judged on all four measures of the default verdict."""
    fits = measured(grid(sizes=SIZES, repeats=repeats), rng, noise=SPREAD)
    steps = rng.lognormal(3, SPREAD, len(fits))
    return fits.assign(iterations=steps, plain_runtime_s=steps * rng.lognormal(0, 0.03, len(fits)))


def crowd_of_twins(rng, repeats):
    return measured(grid(["standard", "mine", "b", "c", "d"], repeats=repeats), rng, noise=SPREAD)


def lucky_value(rng, repeats):
    return measured(grid(repeats=repeats, betas=VALUES), rng, noise=SPREAD)


def lucky_value_on_the_same_rows(rng, repeats):
    """A parameter that only picks the starting rows. Its luck on a whole dataset is the same in every repeat."""
    fits = grid(datasets=12, repeats=2, betas=VALUES)
    luck = shared(fits, ["dataset", "algorithm", "beta_multiple"], lambda count: rng.normal(0, 0.1, count))
    return fits.assign(adjusted_rand=shared(fits, ["dataset"], partial(rng.uniform, 0.4, 0.7)) + luck)


def twins_across_datasets(rng, repeats):
    fits = grid(["standard", "mine", "other"], datasets=12, repeats=2)
    return fits.assign(adjusted_rand=rng.uniform(0.4, 0.9, len(fits)))


def quitter(rng, repeats, datasets=1):
    """It raises whenever it sees that its run has gone badly."""
    fits = grid(datasets=datasets, repeats=repeats)
    fits = fits.assign(adjusted_rand=rng.uniform(0.4, 1, len(fits)))
    return failing(fits, is_mine(fits) & (fits["adjusted_rand"] < 0.6))


def silent_quitter(rng, repeats):
    """On its bad runs it puts all rows in one cluster, which has no silhouette."""
    fits = measured(grid(repeats=repeats), rng, noise=SPREAD)
    return fits.assign(silhouette=fits["silhouette"].mask(is_mine(fits) & (fits["silhouette"] < 0.3)))


def rare_bad_optimum(rng, repeats, rate=0.04, drop=0.4, gain=0.0):
    fits = grid(repeats=repeats)
    bad = is_mine(fits) & (rng.random(len(fits)) < rate)
    return fits.assign(adjusted_rand=0.9 + gain * is_mine(fits) - drop * bad + rng.normal(0, 1e-4, len(fits)))


def cheat(rng, repeats):
    """It stops early, with worse clusters."""
    return measured(grid(sizes=SIZES, repeats=repeats), rng, time=0.3, silhouette=-0.05, noise=SPREAD)


def levelling(fits):
    return 1 + 2 * (1000 / fits["n_rows"]) ** 1.5


def levels_off(rng, repeats):
    """Slower on small slices, and level from then on. A straight line would end below a tie."""
    return measured(grid(sizes=SIZES, repeats=repeats), rng, time=levelling, noise=SPREAD)


# Nothing differs in these, so any claim is false.
NULLS = {
    "a renamed baseline": twin,
    "a crowd of renamed baselines": crowd_of_twins,
    "a lucky parameter": lucky_value,
    "a lucky parameter, across datasets": lucky_value_on_the_same_rows,
    "renamed baselines, across datasets": twins_across_datasets,
    "a small gain that a rare bad optimum cancels": partial(rare_bad_optimum, gain=0.04 * 0.4),
}
# These may rightly be called worse, and never better.
LOSERS = {
    "a quitter": quitter,
    "a quitter, across datasets": lambda rng, repeats: quitter(rng, 5, datasets=12),
    "a silent quitter": silent_quitter,
    "a rare bad optimum": rare_bad_optimum,
    "a cheat": cheat,
    "an effect that levels off": levels_off,
}
# The case, the measure, and the true effect of `mine` in a row of the table of effects.
KNOWN_EFFECTS = {
    "an effect that levels off": (levels_off, "runtime_s", levelling),
    **{
        f"a bad optimum in {rate:.0%} of runs": (
            partial(rare_bad_optimum, rate=rate),
            "adjusted_rand",
            lambda row, rate=rate: -0.4 * rate,
        )
        for rate in (0.01, 0.03, 0.08, 0.15)
    },
}


def faster(rng, repeats):
    return measured(grid(sizes=SIZES, repeats=repeats), rng, time=0.75, noise=SPREAD)


def better(rng, repeats, datasets=1):
    fits = grid(datasets=datasets, repeats=repeats)
    return fits.assign(adjusted_rand=rng.uniform(0.4, 0.8, len(fits)) + 0.15 * is_mine(fits))


def good_value(rng, repeats, datasets=1):
    fits = grid(datasets=datasets, repeats=repeats, betas={"mine": [1, 2, 3, 4]})
    level = shared(fits, SETTINGS, partial(rng.uniform, 0.3, 0.6))
    return fits.assign(adjusted_rand=level + rng.normal(0, 0.08, len(fits)) + 0.15 * (fits["beta_multiple"] == 3))


def finds_the_optimum(rng, repeats):
    """The baseline misses it in half of its runs."""
    fits = grid(repeats=repeats)
    return fits.assign(adjusted_rand=1 - 0.3 * (~is_mine(fits) & (rng.random(len(fits)) < 0.5)))


REAL = {
    "a quarter less time": faster,
    "better clusters": better,
    "better clusters, across datasets": lambda rng, repeats: better(rng, 5, datasets=12),
    "one good value": good_value,
    "one good value, across datasets": lambda rng, repeats: good_value(rng, 5, datasets=12),
    "the optimum, every time": finds_the_optimum,
}


def claims_anything(evidence):
    clear = any(one.trend or one.rows["outcome"].isin(CLEAR).any() for one in evidence.findings)
    return clear or any(one.test.significant_pairs for one in evidence.rankings)


def calls_mine_better(evidence):
    for finding in evidence.findings:
        favoured = {finding.favoured_by(outcome) for outcome in finding.rows["outcome"] if outcome in CLEAR}
        if "mine" in favoured and not finding.saves_with_worse_clusters("mine"):
            return True
    return any(ahead == "mine" for one in evidence.rankings for ahead, _ in one.test.significant_pairs)


def share_of_experiments(case, judge, runs, repeats=30):
    rng = np.random.default_rng([runs, repeats])
    return np.mean([judge(Evidence(case(rng, repeats))) for _ in range(runs)])


def coverage(name, runs, repeats):
    """The share of experiments in which every quoted interval holds the truth."""
    case, measure, truth = KNOWN_EFFECTS[name]

    def covers(evidence):
        rows = evidence.finding(evidence.matchups[0], measure).quoted.to_dict("records")
        return all(row["low"] <= truth(row) <= row["high"] for row in rows)

    return share_of_experiments(case, covers, runs, repeats)


if __name__ == "__main__":
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    for repeats in (30, 120):
        for cases, judge in ((NULLS, claims_anything), (LOSERS, calls_mine_better), (REAL, calls_mine_better)):
            for name, case in cases.items():
                share = share_of_experiments(case, judge, runs, repeats)
                print(f"{repeats} repeats, {judge.__name__}, {name}: {share:.1%}", flush=True)
        for name in KNOWN_EFFECTS:
            print(f"{repeats} repeats, coverage, {name}: {coverage(name, runs, repeats):.1%}", flush=True)
