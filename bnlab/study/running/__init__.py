"""Computing a plan's rows: here, in worker processes, or on Dask."""
