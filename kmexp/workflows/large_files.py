"""The exported rows of a table that is too large to be turned into a file in one piece."""

from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from kmexp.base.errors import InputError
from kmexp.datasets import limits
from kmexp.reports.files import table_bytes
from kmexp.segments.segmenting import Segmented
from kmexp.segments.tables import row_batches, rows_table


def check_not_a_workbook(segmented: Segmented, kind: str) -> None:
    if kind == "xlsx":
        raise InputError(f"These {segmented.table.all_rows:,} rows are too much for a workbook. Choose CSV or Parquet.")


def check_downloadable(segmented: Segmented, kind: str) -> None:
    """The file's size is estimated from that of some rows."""
    some = min(len(segmented.labels), limits.batch_rows(len(segmented.table.columns)))
    file = table_bytes({"segments": rows_table(segmented, np.arange(some))}, kind)
    size = len(file) / some * segmented.table.all_rows
    if size > limits.DOWNLOAD_BYTES:
        raise InputError(
            f"The file would take about {size / 10**9:.1f} GB, above the limit of {limits.DOWNLOAD_BYTES / 10**9:g} GB "
            f"for a download. {'Try Parquet, which is smaller. Or save' if kind == 'csv' else 'Save'} the "
            f"segmentation, and run: kmexp segment --dataset DATASET --apply NAME --out rows.{kind}"
        )


def write_rows(segmented: Segmented, kind: str, file: BinaryIO) -> None:
    """As CSV or Parquet."""
    no_rows = rows_table(segmented, np.arange(0))
    if kind == "csv":
        header = table_bytes({"segments": no_rows}, kind)
        file.write(header)
        for batch in row_batches(segmented):
            file.write(table_bytes({"segments": batch}, kind).removeprefix(header))
        return
    schema = pa.Schema.from_pandas(no_rows, preserve_index=False)
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for batch in row_batches(segmented):
            writer.write_table(pa.Table.from_pandas(batch, schema, preserve_index=False))
