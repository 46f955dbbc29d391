"""Stated limits on data. docs/importing.md lists them, and .streamlit/config.toml sets the upload size."""

UNPACKED_BYTES = 20 * 10**9
WORKBOOK_BYTES = 10**9  # unpacked; a sheet is held in memory whole
LINE_CHARACTERS = 10**6
COLUMNS = 1000
FEATURE_CELLS = 100_000_000
POOL_ITEMS = 1000
LARGEST_NUMBER = 1e18  # keeps the fixed-point sums of `sql.exact_sum` in range

# A file is refused when both are passed, or when half of its rows cannot be read.
UNREADABLE_SHARE = 0.05
UNREADABLE_ROWS = 5
