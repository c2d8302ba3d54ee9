"""numba kernels: arrays in, arrays out. All are serial and release the GIL, so Dask owns the threads."""
