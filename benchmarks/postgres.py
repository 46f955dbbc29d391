"""Import ten million sales lines from PostgreSQL, and check their total. Needs Linux and Debian's PostgreSQL."""

import os
import tempfile
from pathlib import Path

from benchmarks import postgres_server
from benchmarks.scale import timed
from benchmarks.tables import print_machine, print_table
from kmexp.datasets import library

ROWS = 10_000_000
SALES = f"""CREATE UNLOGGED TABLE sales AS
            SELECT lpad((line / 5 * 7919 % 200000)::text, 7, '0') AS customer, line / 5 AS invoice,
                   timestamptz '2023-01-01 00:00+00' + line / 5 * interval '30 seconds' AS date,
                   'item ' || line * 31 % 5003 AS item, (1 + line % 4)::int AS quantity,
                   (0.5 + line * 37 % 9973 / 100.0)::numeric(10, 2) AS amount
            FROM generate_series(1::bigint, {ROWS}) AS line"""


def main() -> None:
    with postgres_server.started() as server, tempfile.TemporaryDirectory() as home:
        server.execute(SALES)
        [(total,)] = server.execute("SELECT sum(amount) FROM sales")
        os.environ.update(PGPASSWORD=server.password, KMEXP_HOME=home)
        seconds, gigabytes = timed(Path(home), "import", server.address(""), "--table", "sales")
        totals = library.open_dataset("sales").about.totals
    print_machine()
    row = [
        f"{totals['rows']:,}",
        f"{seconds:.0f} s",
        f"{gigabytes:.2f} GB",
        f"{totals['amount_total'] - float(total):.2f}",
    ]
    print_table(["Lines", "Import", "Peak memory", "Total less the server's"], [row])


if __name__ == "__main__":
    main()
