import pytest

from kmexp.base.errors import InputError
from kmexp.experiments.design.grid import Source, trials
from kmexp.experiments.design.presets import PRESETS
from kmexp.experiments.design.spec import parse_spec
from kmexp.experiments.design.toml import read_toml, to_toml
from tests.helpers import HOSTILE

SPECS = {name: preset.spec for name, preset in PRESETS.items()}
SPECS["hostile text"] = parse_spec({"name": HOSTILE[2], "columns": [*HOSTILE, "a,\n b"]})


def test_broken_toml_shows_the_line():
    with pytest.raises(InputError, match="repeats = ten"):
        read_toml(b"k = 3\nrepeats = ten\n")


@pytest.mark.parametrize("spec", SPECS.values(), ids=SPECS)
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
