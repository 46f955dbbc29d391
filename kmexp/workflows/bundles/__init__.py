"""Bundles: one file with which a reviewer can rerun an experiment."""
