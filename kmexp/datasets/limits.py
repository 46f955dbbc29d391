"""Stated limits on data. docs/importing.md lists them, and .streamlit/config.toml sets the upload size."""

UNPACKED_BYTES = 20 * 10**9
WORKBOOK_BYTES = 10**9  # unpacked; a sheet is held in memory whole
LINE_CHARACTERS = 10**6
COLUMNS = 1000
FEATURE_CELLS = 100_000_000  # of a slice. A feature table with more stays in DuckDB.
SAMPLE_ROWS = 1_000_000  # of the sample that stands for such a table
DOWNLOAD_BYTES = 10**9  # of its rows, since the dashboard holds a download in memory
TABLE_CELLS = 10**9  # of a plain table that is segmented, whose columns are read whole to judge their kinds
POOL_ITEMS = 1000
LARGEST_NUMBER = 1e18  # keeps the fixed-point sums of `sql.exact_sum` in range

# A file is refused when both are passed, or when half of its rows cannot be read.
UNREADABLE_SHARE = 0.05
UNREADABLE_ROWS = 5


def slice_rows(width: int) -> int:
    return FEATURE_CELLS // width


def sample_rows(width: int) -> int:
    return max(1, min(SAMPLE_ROWS, slice_rows(width) // 4))


def batch_rows(width: int) -> int:
    return max(1, sample_rows(width) // 4)
