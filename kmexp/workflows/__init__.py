"""Whole tasks that span packages. The pages, the command and the Python API all call these."""
