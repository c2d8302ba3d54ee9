"""Dask lives here: shared passes over row blocks, blocked scoring, checkpoints and cluster start-up."""
