"""What to run: specs, their grids of fits, and checks against the data."""
