"""Spec → trials → rows: scores, verdict, store and worker."""
