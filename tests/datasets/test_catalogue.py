import signal

import pytest

from kmexp.base.errors import InputError
from kmexp.datasets import catalogue, library
from tests.helpers import HOSTILE, import_text, start, stored, wait_until

ONE_LINE = "customer,amount\na,1"


def test_an_import_replaces_a_dataset_only_when_asked_and_only_when_it_succeeds(kmexp, tmp_path, home):
    import_text(ONE_LINE, "sales")
    (good := tmp_path / "good.csv").write_text("customer,amount\nb,2")
    (bad := tmp_path / "bad.csv").write_text("customer,amount\nb,x")
    assert kmexp("import", good, "--name", "sales")[0] == 2
    assert kmexp("import", bad, "--name", "sales", "--replace")[0] == 2
    assert stored(library.open_dataset("sales"), "customer") == ["a"]
    assert kmexp("import", good, "--name", "sales", "--replace")[0] == 0
    assert stored(library.open_dataset("sales"), "customer") == ["b"]
    assert len(list((home / "datasets").iterdir())) == 1


def test_the_list_of_rejected_rows_cannot_overwrite_the_source(kmexp, tmp_path):
    (source := tmp_path / "a.csv").write_text(ONE_LINE)
    assert kmexp("import", source, "--rejected", source)[0] == 2
    assert source.read_text() == ONE_LINE


@pytest.mark.slow
@pytest.mark.parametrize(
    ("number", "status"), [pytest.param(signal.SIGKILL, -9, id="killed"), pytest.param(signal.SIGINT, 130, id="Ctrl-C")]
)
def test_a_stopped_import_leaves_the_catalogue_as_it_was(tmp_path, home, number, status):
    import_text(ONE_LINE, "sales")
    index_before = (home / "catalogue.json").read_bytes()
    files_before = sorted((home / "datasets").iterdir())
    (large := tmp_path / "large.csv").write_text("customer,date,amount\n" + "b,2024-01-01,2\n" * 4_000_000)
    process = start("import", large, "--name", "sales", "--replace")
    wait_until(lambda: list(home.glob("scratch/*/0.parquet")))
    process.send_signal(number)
    errors = process.communicate()[1]
    assert process.returncode == status
    assert errors.strip() == ""
    assert (home / "catalogue.json").read_bytes() == index_before
    assert sorted((home / "datasets").iterdir()) == files_before
    assert stored(library.open_dataset("sales"), "customer") == ["a"]


@pytest.mark.parametrize("name", [*HOSTILE, "../../outside"])
@pytest.mark.slow
def test_names_are_only_text(name, tmp_path):
    import_text(ONE_LINE, "first")
    library.rename("first", name)
    assert stored(library.open_dataset(name), "amount") == [1]
    library.delete(name)
    assert catalogue.stored_names() == []
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


def test_renaming_never_overwrites():
    import_text(ONE_LINE, "a")
    import_text(ONE_LINE, "b")
    for taken in ("b", "supermarket", " "):
        with pytest.raises(InputError):
            library.rename("a", taken)
    assert sorted(catalogue.stored_names()) == ["a", "b"]


def test_a_catalogue_from_a_newer_version_is_left_alone(home):
    import_text(ONE_LINE)
    (home / "catalogue.json").write_text(newer := '{"version": 3, "anything": []}')
    with pytest.raises(InputError, match="newer version"):
        import_text(ONE_LINE, "other")
    assert (home / "catalogue.json").read_text() == newer
