# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Every BLAS and LAPACK call of the package.

Matrices are views of Fortran-ordered arrays: any slice of rows and columns will do.
Symmetric and triangular matrices live in their lower triangle. Flags are BLAS's own letters.
"""

from cpython.exc cimport PyErr_CheckSignals
from cython cimport floating
from libc.math cimport log
from libc.string cimport memcpy
from scipy.linalg cimport cython_blas as blas
from scipy.linalg cimport cython_lapack as lapack


cdef inline int _leading(const floating[:, :] a) noexcept nogil:
    return max(a.strides[1] // <Py_ssize_t> sizeof(floating), a.shape[0], 1)


cdef inline int check(int info) except -1 nogil:
    """Turn LAPACK's status into an exception."""
    if info != 0:
        with gil:
            from numpy.linalg import LinAlgError
            raise LinAlgError(f"A covariance could not be factorised (LAPACK status {info}).")
    return 0


cdef inline int allow_interrupt() except -1 nogil:
    """Raise KeyboardInterrupt if Ctrl-C was pressed."""
    with gil:
        return PyErr_CheckSignals()


cdef inline void copy(const floating[:, :] a, floating[:, :] out) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(a.shape[1]):
        memcpy(&out[0, j], &a[0, j], a.shape[0] * sizeof(floating))


cdef inline void mirror(double[:, :] a) noexcept nogil:
    """Fill the upper triangle from the lower."""
    cdef Py_ssize_t i, j
    for j in range(a.shape[1]):
        for i in range(j):
            a[i, j] = a[j, i]


cdef inline floating dot(int n, const floating* x, const floating* y) noexcept nogil:
    cdef int one = 1
    if floating is float:
        return blas.sdot(&n, <float*> x, &one, <float*> y, &one)
    else:
        return blas.ddot(&n, <double*> x, &one, <double*> y, &one)


cdef inline double inner(const double[:, :] a, const double[:, :] b) noexcept nogil:
    """tr(a' b)."""
    cdef double total = 0
    cdef Py_ssize_t j
    for j in range(a.shape[1]):
        total += dot(<int> a.shape[0], &a[0, j], &b[0, j])
    return total


cdef inline double symmetric_inner(const double[:, :] a, const double[:, :] b) noexcept nogil:
    """tr(a b), from the lower triangles."""
    cdef double total = 0
    cdef Py_ssize_t j
    for j in range(a.shape[1]):
        total += 2 * dot(<int> (a.shape[0] - j), &a[j, j], &b[j, j]) - a[j, j] * b[j, j]
    return total


cdef inline void axpy(int n, double alpha, const double* x, double* y) noexcept nogil:
    cdef int one = 1
    blas.daxpy(&n, &alpha, <double*> x, &one, y, &one)


cdef inline void add(double alpha, const double[:, :] a, double[:, :] out) noexcept nogil:
    """out += alpha a."""
    cdef Py_ssize_t j
    for j in range(a.shape[1]):
        axpy(<int> a.shape[0], alpha, &a[0, j], &out[0, j])


cdef inline void gemm(
    char trans_a, char trans_b, double alpha, const floating[:, :] a, const floating[:, :] b,
    double beta, floating[:, :] out,
) noexcept nogil:
    """out = alpha op(a) op(b) + beta out."""
    cdef int m = out.shape[0], n = out.shape[1], k = a.shape[1 if trans_a == c'N' else 0]
    cdef int lda = _leading(a), ldb = _leading(b), ldc = _leading(out)
    cdef floating x = alpha, y = beta
    if floating is float:
        blas.sgemm(&trans_a, &trans_b, &m, &n, &k, &x, <float*> &a[0, 0], &lda,
                   <float*> &b[0, 0], &ldb, &y, &out[0, 0], &ldc)
    else:
        blas.dgemm(&trans_a, &trans_b, &m, &n, &k, &x, <double*> &a[0, 0], &lda,
                   <double*> &b[0, 0], &ldb, &y, &out[0, 0], &ldc)


cdef inline void syrk(
    char trans, const floating[:, :] a, double beta, floating[:, :] out
) noexcept nogil:
    """out = op(a) op(a)' + beta out."""
    cdef int n = out.shape[0], k = a.shape[1 if trans == c'N' else 0]
    cdef int lda = _leading(a), ldc = _leading(out)
    cdef floating x = 1, y = beta
    if floating is float:
        blas.ssyrk("L", &trans, &n, &k, &x, <float*> &a[0, 0], &lda, &y, &out[0, 0], &ldc)
    else:
        blas.dsyrk("L", &trans, &n, &k, &x, <double*> &a[0, 0], &lda, &y, &out[0, 0], &ldc)


cdef inline void trmm(
    char side, char trans, double alpha, const floating[:, :] lower, floating[:, :] b
) noexcept nogil:
    """b = alpha op(lower) b, or on the right side alpha b op(lower)."""
    cdef int m = b.shape[0], n = b.shape[1], lda = _leading(lower), ldb = _leading(b)
    cdef floating x = alpha
    cdef floating* a = <floating*> &lower[0, 0]
    if floating is float:
        blas.strmm(&side, "L", &trans, "N", &m, &n, &x, a, &lda, &b[0, 0], &ldb)
    else:
        blas.dtrmm(&side, "L", &trans, "N", &m, &n, &x, a, &lda, &b[0, 0], &ldb)


cdef inline int trtri(double[:, :] lower) except -1 nogil:
    """Invert in place. Halving turns it into products, which are four times as fast as LAPACK's."""
    cdef int n = lower.shape[0], half = n // 32 * 16, lda = _leading(lower), info
    if not half:
        lapack.dtrtri("L", "N", &n, &lower[0, 0], &lda, &info)
        return check(info)
    trtri(lower[:half, :half])
    trtri(lower[half:, half:])
    trmm[double](c'R', c'N', 1, lower[:half, :half], lower[half:, :half])
    trmm[double](c'L', c'N', -1, lower[half:, half:], lower[half:, :half])
    return 0


cdef inline double cholesky(double[:, :] a) except? -1 nogil:
    """Replace a by its Cholesky factor, and return log|a|."""
    cdef int n = a.shape[0], lda = _leading(a), info, i
    cdef double log_det = 0
    lapack.dpotrf("L", &n, &a[0, 0], &lda, &info)
    check(info)
    for i in range(n):
        log_det += 2 * log(a[i, i])
    return log_det


cdef inline double whitener(double[:, :] a) except? -1 nogil:
    """Replace a by the inverse of its Cholesky factor, and return log|a|."""
    cdef double log_det = cholesky(a)
    trtri(a)
    return log_det


cdef inline void lauum(double[:, :] lower) noexcept nogil:
    """Replace lower by lower' lower, in both triangles."""
    cdef int n = lower.shape[0], lda = _leading(lower), info
    lapack.dlauum("L", &n, &lower[0, 0], &lda, &info)
    mirror(lower)


cdef inline double invert(double[:, :] a) except? -1 nogil:
    """Replace the positive definite a by its inverse, and return log|a|."""
    cdef double log_det = whitener(a)
    lauum(a)
    return log_det
