"""Supervised processes, here or on a Dask cluster. They run tasks, and know nothing of routines."""
