"""Time and memory of whole commands on copies of the supermarket's sales. Needs Linux.

With no argument, it compares on all baskets at two sizes. With `slices`, it works on the lines of 22 copies.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.tables import print_machine, print_table
from kmexp.base import sql
from kmexp.base.home import app_root, made_folder

LINES = 1_469_307  # of one copy
MANY_COPIES = 22


def write_csv(path: Path, copies: int) -> None:
    """Each copy has its own customers and baskets, its own year, and amounts that differ a little."""
    query = f"""SELECT purchased_at + INTERVAL (copy) YEAR AS date, basket_id + copy * 100000000000 AS basket,
                       household_id + copy * 10000 AS customer, store_id AS store, product_id AS product,
                       department AS category, quantity, round(sales_value * (1 + copy / 100), 2) AS amount,
                       retail_discount AS discount
                FROM {sql.literal(str(app_root() / "data" / "supermarket.parquet"))}, range({copies}) AS copies(copy)
                ORDER BY date"""
    made_folder("scratch")  # the sort spills there
    with sql.connect() as connection:
        connection.execute(f"COPY ({query}) TO {sql.literal(str(path))}")


def timed(home: Path, *arguments: str) -> tuple[float, float]:
    """Seconds and peak resident gigabytes of one command."""
    # A small process in between, because a child's peak memory starts from its parent's.
    wrapper = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    began = time.perf_counter()
    command = [sys.executable, "-c", wrapper, sys.executable, "-m", "kmexp", *arguments]
    kibibytes = subprocess.check_output(command, env=os.environ | {"KMEXP_HOME": str(home)})
    return time.perf_counter() - began, int(kibibytes) * 1024 / 1e9


def all_baskets(home: Path, file: Path) -> None:
    rows, totals = [], []
    for copies in (1, 10):
        write_csv(file, copies)
        importing = timed(home, "import", str(file), "--name", f"x{copies}")
        comparing = timed(home, "run", "--dataset", f"x{copies}", "--sizes", "all")
        totals.append(importing[0] + comparing[0])
        seconds = (f"{part:.1f} s" for part in (importing[0], comparing[0], totals[-1]))
        rows.append([f"{LINES * copies:,}", *seconds, f"{max(importing[1], comparing[1]):.2f} GB"])
    print_table(["Lines", "Import", "Compare (60 fits)", "Both", "Peak memory"], rows)
    print(f"Ten times the lines took {totals[1] / totals[0]:.1f} times as long.")


def slices_of_lines(home: Path, file: Path) -> None:
    write_csv(file, MANY_COPIES)
    lines, out = ("--dataset", "many", "--features", "lines"), file.with_name("rows.parquet")
    steps = {
        "Import": ("import", str(file), "--name", "many"),
        "Compare on 10,000, 100,000 and 1,000,000 rows": ("run", *lines, "--sizes", "10k,100k,1000k"),
        "Segment, and write every row to Parquet": ("segment", *lines, "--out", str(out)),
    }
    rows = []
    for step, arguments in steps.items():
        seconds, gigabytes = timed(home, *arguments)
        rows.append([step, f"{seconds:.0f} s", f"{gigabytes:.2f} GB"])
    print_table(["Step", "Time", "Peak memory"], rows)
    print(f"{pq.read_metadata(out).num_rows:,} of {LINES * MANY_COPIES:,} lines were exported.")


def main() -> None:
    measure = slices_of_lines if sys.argv[1:] == ["slices"] else all_baskets
    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder) / "home"
        os.environ["KMEXP_HOME"] = str(home)
        # These compile the kernels, outside the timer.
        timed(home, "run", "--dataset", "blobs", "--sizes", "1000", "--repeats", "1")
        timed(home, "segment", "--dataset", "blobs")
        measure(home, Path(folder) / "sales.csv")


if __name__ == "__main__":
    main()
