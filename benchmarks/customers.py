"""Segment a generated table of a million customers, with no options. Needs Linux."""

import resource
import tempfile
from pathlib import Path

from benchmarks.scale import timed
from benchmarks.tables import print_machine, print_table
from tests.segments.customer_tables import customer_table

ROWS = 1_000_000


def measured(home: Path, *arguments: str) -> list[str]:
    """Processor time says more than the clock on a machine that has other work."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    seconds, gigabytes = timed(home, *arguments)
    processor = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return [f"{seconds:.1f} s", f"{processor:.1f} s", f"{gigabytes:.2f} GB"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        home, file = Path(folder) / "home", Path(folder) / "customers.csv"
        timed(home, "segment", "--dataset", "blobs", "--max-k", "3")  # compiles, outside the timer
        frame = customer_table(0, ROWS).frame
        frame.to_csv(file, index=False)
        importing = measured(home, "import", str(file), "--name", "customers")
        segmenting = measured(home, "segment", "--dataset", "customers", "--out", f"{folder}/segments.parquet")
    print_machine()
    print(f"{ROWS:,} customers with {frame.shape[1]} columns.")
    print_table(["Step", "Time", "Processor time", "Peak memory"], [["Import", *importing], ["Segment", *segmenting]])


if __name__ == "__main__":
    main()
