"""Reading files, the DuckDB catalogue, features in SQL, and slices."""
