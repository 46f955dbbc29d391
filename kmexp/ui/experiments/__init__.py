"""The pages Compare, Sweep, Results and How it works."""
