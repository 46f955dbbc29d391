import pytest

from kmexp.base.errors import InputError
from kmexp.experiments.design.grid import Source, count_fits, trials
from kmexp.experiments.design.plan import auto_sizes, plan
from kmexp.experiments.design.presets import PRESETS
from kmexp.experiments.design.spec import parse_spec
from kmexp.experiments.design.toml import read_toml, to_toml
from kmexp.experiments.storage import records
from tests.helpers import HOSTILE, import_text


@pytest.mark.parametrize(
    ("field", "typed", "expected"),
    [
        ("k", "4, 8 8;2", (4, 8, 2)),
        ("k", "2 .. 4, 6-7", (2, 3, 4, 6, 7)),
        ("k", [3, "2..7:2"], (3, 2, 4, 6)),
        ("beta", "0.25..4*4", (0.25, 1, 4)),
        ("tol", "1e-4, 0.1..0.3:0.1", (1e-4, 0.1, 0.2, 0.3)),
        ("outliers", "0, 1% 5 %", (0, 0.01, 0.05)),
        ("sizes", "1k, 10_000, ALL", (1000, 10_000, "all")),
        ("init", "Random, k-means++", ("random", "k-means++")),
    ],
)
def test_lists_and_ranges(field, typed, expected):
    assert parse_spec({field: typed}).as_dict()[field] == list(expected)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *[("k", bad) for bad in (0, 2.5, True, [], "eight", "9..2", "1..9:0", {"a": 1}, [[1]], "1..1e300", 10**400)],
        *[("beta", bad) for bad in (0, -1, float("nan"), "inf", "1e999")],
        *[("sizes", "1,000"), ("algorithms", "best"), ("repeats", [1, 2]), ("outliers", 5), ("seed", -1)],
        *[("name", 7), ("dataset", []), ("columns", [1]), ("theta", "median"), ("colour", "red")],
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_malformed_spec_names_the_field(field, value):
    with pytest.raises(InputError, match=field):
        parse_spec({field: value})


def test_broken_toml_shows_the_line():
    with pytest.raises(InputError, match="repeats = ten"):
        read_toml(b"k = 3\nrepeats = ten\n")


@pytest.mark.parametrize(
    "spec",
    [*(preset.spec for preset in PRESETS.values()), parse_spec({"name": HOSTILE[2], "columns": [*HOSTILE, "a,\n b"]})],
)
def test_a_spec_survives_toml(spec):
    assert parse_spec(read_toml(to_toml(spec).encode())) == spec


@pytest.mark.parametrize(
    ("algorithms", "left_out"),
    [
        pytest.param("standard, improved", set(), id="the default pair"),
        pytest.param("standard, sklearn", {"beta"}, id="without improved"),
        pytest.param("robust", {"init", "search", "beta", "tol", "max_iter"}, id="robust alone"),
        pytest.param("sklearn.cluster:Birch", {"search", "beta", "tol", "max_iter", "restarts"}, id="an outside class"),
    ],
)
def test_an_exported_spec_leaves_out_the_parameters_that_no_algorithm_has(algorithms, left_out):
    spec = parse_spec({"algorithms": algorithms}, may_import=True)
    assert spec.as_dict().keys() - read_toml(to_toml(spec).encode()).keys() == left_out


@pytest.mark.parametrize("algorithms", ["robust", "minibatch, robust", "standard, sklearn"])
def test_an_exported_spec_gives_the_same_trials_whatever_was_left_out(algorithms):
    spec = parse_spec({"algorithms": algorithms, "beta": "2, 4", "tol": "0, 0.1", "init": "own, random", "repeats": 2})
    reread = parse_spec(read_toml(to_toml(spec).encode()))
    sources = [Source("shop", "", "rfm", (10,))]
    assert trials(reread, sources) == trials(spec, sources)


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
    assert len(set(fits)) == len(fits) == count_fits(spec) == 2 * 2 * (4 + 12 + 1 + 1)


def test_an_oversized_sweep_is_refused_before_any_data_is_read(home):
    with pytest.raises(InputError, match="above the limit of 100,000"):
        plan(parse_spec({"k": "1..50000", "beta": "1..50000", "max_iter": "1..50000"}))
    assert not home.exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--k", 0], "--k: Give a whole number"),
        (["--k", 3, "--sizes", 2], "distinct rows"),
        (["--k", 4], "3 distinct rows"),
        (["--k", 2, "--sizes", 6], "more than the 5 rows"),
        (["--beta", "nan"], "beta"),
        (["--features", "rfm"], "customer"),
        (["--dataset", "nope"], "Unknown dataset"),
        (["--k", 2, "--out", "x.doc"], ".csv"),
        (["--k", 2, "--out", "/no/such/folder/x.csv"], "folder"),
        (["missing.toml"], "missing.toml"),
    ],
)
def test_bad_input_gets_one_message_before_any_work(kmexp, arguments, cause):
    import_text("x,y\n1,1\n1,1\n2,2\n3,3\n3,3", "tiny")
    status, output, errors = kmexp("run", "--dataset", "tiny", *arguments)
    assert (status, output, len(errors.splitlines()), cause in errors) == (2, "", 1, True)
    assert records.experiments() == []


def test_the_default_sizes():
    sizes = auto_sizes(155_848)
    assert (len(sizes), sizes[0], sizes[-1]) == (8, 1000, 155_848)
    assert auto_sizes(7) == [7]
