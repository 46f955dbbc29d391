"""The Python API: a thin shell, like the command and the pages, over the same functions and the same store."""
