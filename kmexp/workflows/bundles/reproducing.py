"""Whether a rerun gave the figures that a bundle holds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kmexp.base.messages import counted, joined
from kmexp.base.text_tables import aligned
from kmexp.experiments.analysis.summary import measured
from kmexp.experiments.running.environment import installed_version
from kmexp.methods.scores import MEASURES
from kmexp.workflows.bundles.opening import Bundle

_TIMES = ("runtime_s", "plain_runtime_s")
_TOLERANCE = 1e-6  # another processor may add up in another order


@dataclass(frozen=True)
class Reproduction:
    agrees: pd.DataFrame  # fit × figure
    algorithms: "pd.Series[str]"  # of each fit
    other_versions: list[str]

    @property
    def is_whole(self) -> bool:
        return bool(self.agrees.all(axis=None))

    def __str__(self) -> str:
        rows = [
            [name, f"{same.sum():,} of {len(same):,}", ", ".join(self.algorithms[~same].unique())]
            for name, same in self.agrees.items()
        ]
        fits = counted(len(self.agrees), "fit")
        header = ["Figure", "Fits that agree"]
        if self.is_whole:
            opening = f"Reproduced: every score and count of all {fits}."
            header.append("")
        else:
            differing = (~self.agrees.all(axis=1)).sum()
            opening = f"Not reproduced: {differing:,} of {fits} differ."
            header.append("Differs for")
        lines = [opening, *aligned(header, rows)]
        lines.append("Times depend on the machine, so they are measured again and not compared.")
        if self.other_versions:
            lines.append(f"The author had {joined(self.other_versions)}.")
        return "\n".join(lines)


def reproduction(bundle: Bundle, fits: pd.DataFrame) -> Reproduction:
    """A fit that only one side has counts as one that differs."""
    theirs, ours = bundle.fits.set_index("fit").align(fits.set_index("fit"))
    on_both_sides = theirs["algorithm"].eq(ours["algorithm"]).fillna(False)
    agrees = {"Failed or not": theirs["error"].isna() == ours["error"].isna()}
    for name in dict.fromkeys([*measured(bundle.fits), *measured(fits)]):
        if name not in _TIMES:
            one, other = (table[name].astype(float) for table in (theirs, ours))
            same = np.isclose(one, other, rtol=_TOLERANCE, atol=_TOLERANCE**2, equal_nan=True)
            agrees[MEASURES[name].label] = pd.Series(same, ours.index)
    other_versions = [
        f"{name} {number} (here {installed_version(name) or 'missing'})"
        for name, number in bundle.manifest.versions.items()
        if installed_version(name) != number
    ]
    table = pd.DataFrame({name: same & on_both_sides for name, same in agrees.items()})
    return Reproduction(table, ours["algorithm"].fillna(theirs["algorithm"]), other_versions)
