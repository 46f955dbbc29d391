from kmexp.experiments.design.grid import Source, count_fits, trials
from kmexp.experiments.design.spec import parse_spec


def test_the_grid_has_no_duplicates_and_matches_its_count():
    spec = parse_spec(
        {
            "algorithms": "standard improved robust sklearn",
            "k": "2 3",
            "beta": "1 2 4",
            "init": "grow random",
            "search": "auto elkan",
            "repeats": 2,
        }
    )
    fits = [
        (trial.n_rows, trial.k, trial.repeat, fit.algorithm, *fit.settings.items())
        for trial in trials(spec, [Source("shop", "", "rfm", (10,))])
        for fit in trial.fits
    ]
    variants = {"standard": 2 * 2, "improved": 2 * 2 * 3, "robust": 1, "sklearn": 1}
    assert len(fits) == 2 * 2 * sum(variants.values())  # for each k and repeat
    assert len(set(fits)) == len(fits)
    assert count_fits(spec) == len(fits)
