"""Tables that hold both our columns and the user's."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def with_leading_columns(
    leading: Mapping[str, Any], values: NDArray[np.float64], columns: Sequence[str]
) -> pd.DataFrame:
    """Our own columns and then the user's, which are renamed if they clash with ours."""
    return pd.concat([pd.DataFrame(dict(leading)), pd.DataFrame(values, columns=unclashed(columns, leading))], axis=1)


def unclashed(columns: Sequence[str], reserved: Collection[str]) -> list[str]:
    taken = {name.casefold() for name in reserved}
    names = []
    for name in columns:
        while name.casefold() in taken:
            name += "_"
        taken.add(name.casefold())
        names.append(name)
    return names
