"""Every dataset that a user can name: the built-in ones, made on first use, and the imported ones."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from kmexp.base.errors import InputError, StorageError, check_choice, checked_name
from kmexp.base.home import app_root
from kmexp.datasets import bundled, catalogue
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.generated import GENERATED, write_generated
from kmexp.datasets.importing.addresses import check_not_address
from kmexp.datasets.importing.draft import build_draft
from kmexp.datasets.importing.options import ImportOptions

SUPERMARKET = "supermarket"
BUILT_IN = (SUPERMARKET, *GENERATED)

# Products have numbers but no names, so the 302 product categories serve as items, and departments as categories.
_SUPERMARKET_ROLES = {
    "customer": "household_id",
    "basket": "basket_id",
    "date": "purchased_at",
    "item": "category",
    "category": "department",
    "quantity": "quantity",
    "amount": "sales_value",
    "discount": "retail_discount",
    **dict.fromkeys(["description", "price", "rating"], ""),
}


def names() -> list[str]:
    imported = sorted((name for name in catalogue.stored_names() if name not in BUILT_IN), key=str.casefold)
    return list(dict.fromkeys([SUPERMARKET, *imported, *GENERATED, *bundled.NAMES]))


def split_names(texts: Sequence[str]) -> list[str]:
    """Commas separate names, unless they belong to one."""
    known = set(names())
    found = []
    for text in texts:
        pieces = text.split(",")
        while pieces:
            lengths = (n for n in range(len(pieces), 1, -1) if ",".join(pieces[:n]).strip() in known)
            length = next(lengths, 1)
            found.append(",".join(pieces[:length]).strip())
            pieces = pieces[length:]
    return list(dict.fromkeys(found))


def is_built_in(name: str) -> bool:
    return name in BUILT_IN or _is_bundled(name)


def _is_bundled(name: str) -> bool:
    return name in bundled.NAMES and catalogue.path_of(name) is None


def is_built(name: str) -> bool:
    path = bundled.path_of(name) if _is_bundled(name) else catalogue.path_of(name)
    return path is not None and path.exists()


def open_dataset(name: str) -> Dataset:
    check_choice("dataset", name, names())
    if _is_bundled(name):
        return _open_bundled(name)
    if name in BUILT_IN and not is_built(name):
        catalogue.add_built_in(_build(name), name)
    dataset = catalogue.find(name)
    if dataset is None:
        raise InputError(f"The dataset {name!r} has just been deleted.")
    return dataset


def id_of(name: str) -> str:
    """What a link to a dataset holds. It outlasts a new name, but not a new file. Nothing is opened or built."""
    path = None if is_built_in(name) else catalogue.path_of(name)
    return path.stem if path else name


def find_by_id(dataset_id: str) -> Dataset | None:
    if dataset_id in bundled.NAMES:
        return _open_bundled(dataset_id)
    name = catalogue.name_of(dataset_id)
    return None if name is None else open_dataset(name)


def _open_bundled(name: str) -> Dataset:
    if not bundled.path_of(name).exists():
        bundled.build(name)
    elif bundled.is_outdated(catalogue.open_file(name, bundled.path_of(name)).about):
        with suppress(StorageError):  # it still serves for experiments
            bundled.build(name)
    return catalogue.open_file(name, bundled.path_of(name))


def import_files(
    paths: Sequence[Path], name: str | None, options: ImportOptions | None = None, *, replace: bool = False
) -> Dataset:
    for path in paths:
        check_not_address(path)
    name = paths[0].name.split(".")[0] if name is None else name
    check_new_name(name, replace=replace)  # before the work, which can take minutes
    return save_draft(build_draft(paths, options or ImportOptions()), name, replace=replace)


def import_from_server(address: str, name: str | None, options: ImportOptions, *, replace: bool = False) -> Dataset:
    """For the command and for Python. The dashboard connects nowhere, so no page may call this."""
    from kmexp.datasets.importing.sources.server import Server  # it needs an optional extra

    server = Server.at(address)
    if name is None:
        name = options.table or server.name
    if options.table or options.query:  # with neither, the answer is the list of tables
        check_new_name(name, replace=replace)
    return save_draft(build_draft(server, options), name, replace=replace)


def save_draft(draft: Dataset, name: str, *, replace: bool = False) -> Dataset:
    check_new_name(name, replace=replace)
    path = catalogue.add(draft.path, name, replace=replace)
    return Dataset(checked_name(name), path, draft.about)


def check_new_name(name: str, *, replace: bool = False) -> None:
    _check_not_built_in(checked_name(name))
    if not replace:
        catalogue.check_unused(checked_name(name))


def rename(name: str, new_name: str) -> None:
    _check_not_built_in(name)
    _check_not_built_in(checked_name(new_name))
    catalogue.rename(name, new_name)


def delete(name: str) -> None:
    _check_not_built_in(name)
    catalogue.delete(name)


def _check_not_built_in(name: str) -> None:
    if name in BUILT_IN:
        raise InputError(f"{name!r} is the name of a built-in dataset, which stays as it is. Choose another name.")


def _build(name: str) -> Path:
    if name == SUPERMARKET:
        shipped = app_root() / "data" / "supermarket.parquet"
        return build_draft([shipped], ImportOptions(roles=_SUPERMARKET_ROLES)).path
    return write_generated(GENERATED[name])
