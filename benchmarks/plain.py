"""How near `plain_runtime_s` comes to the time of a whole fit in the plain search."""

import os
import tempfile

from benchmarks.tables import print_machine, print_table
from kmexp.experiments.design.spec import parse_spec
from kmexp.experiments.running import foreground
from kmexp.experiments.storage.fits import fits_table


def main() -> None:
    print_machine()
    with tempfile.TemporaryDirectory() as home:
        os.environ["KMEXP_HOME"] = home
        spec = {"features": "basket-mix", "sizes": "1000 10000 all", "k": "4 16", "search": "plain auto", "repeats": 5}
        fits = fits_table(foreground.run(parse_spec(spec)))
    by_search = fits.set_index(["n_rows", "k", "algorithm", "repeat"]).groupby("search")
    shares = by_search.get_group("auto")["plain_runtime_s"] / by_search.get_group("plain")["runtime_s"]
    medians = shares.groupby(["n_rows", "k", "algorithm"]).median().unstack().reset_index()
    print(
        "The estimate that comes with a tuned fit, over the time of the same fit in the plain search (median of 5).\n"
    )
    print_table(
        ["Rows", "k", "standard", "improved"],
        ([f"{row.n_rows:,}", row.k, f"{row.standard:.2f}", f"{row.improved:.2f}"] for row in medians.itertuples()),
    )


if __name__ == "__main__":
    main()
