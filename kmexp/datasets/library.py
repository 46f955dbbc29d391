"""Every dataset that a user can name: the built-in ones, made on first use, and the imported ones."""

from pathlib import Path

from kmexp.base.errors import InputError, check_choice, checked_name
from kmexp.base.home import app_root
from kmexp.datasets import catalogue
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.generated import GENERATED, write_generated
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
}


def names() -> list[str]:
    imported = sorted((name for name in catalogue.stored_names() if name not in BUILT_IN), key=str.casefold)
    return [SUPERMARKET, *imported, *GENERATED]


def is_built(name: str) -> bool:
    path = catalogue.path_of(name)
    return path is not None and path.exists()


def open_dataset(name: str) -> Dataset:
    check_choice("dataset", name, names())
    if name in BUILT_IN and not is_built(name):
        catalogue.add_built_in(_build(name), name)
    dataset = catalogue.find(name)
    if dataset is None:
        raise InputError(f"The dataset {name!r} has just been deleted.")
    return dataset


def import_file(path: Path, name: str, options: ImportOptions | None = None, *, replace: bool = False) -> Dataset:
    check_new_name(name, replace=replace)  # before the work, which can take minutes
    return save_draft(build_draft(path, options or ImportOptions()), name, replace=replace)


def save_draft(draft: Dataset, name: str, *, replace: bool = False) -> Dataset:
    check_new_name(name, replace=replace)
    return catalogue.add(draft.path, name, replace=replace)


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
        return build_draft(app_root() / "data" / "supermarket.parquet", ImportOptions(roles=_SUPERMARKET_ROLES)).path
    return write_generated(GENERATED[name])
