"""Keeping experiments and their fits, whatever happens to the process or the disk."""
