"""Cython kernels. They run on SciPy's BLAS and LAPACK, without the GIL."""
