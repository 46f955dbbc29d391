"""Figures and downloadable files. The dashboard and the command line share them."""
