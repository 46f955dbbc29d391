"""Tables that hold both our columns and the user's."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pandas as pd

from kmexp.base.arrays import Floats


def with_leading_columns(leading: Mapping[str, Any], values: Floats, columns: Sequence[str]) -> pd.DataFrame:
    """Our own columns and then the user's, which are renamed if they clash with ours."""
    ours = pd.DataFrame(dict(leading))
    theirs = pd.DataFrame(values, columns=unclashed(columns, leading))
    return pd.concat([ours, theirs], axis=1)


def unclashed(columns: Sequence[str], reserved: Collection[str]) -> list[str]:
    taken = {name.casefold() for name in reserved}
    names = []
    for name in columns:
        while name.casefold() in taken:
            name += "_"
        taken.add(name.casefold())
        names.append(name)
    return names
