"""What every other package needs: errors, the home folder, locks and DuckDB connections."""
