# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""The noise factors of SNC: excess variance of which sources explain under half."""

import numpy as np

from libc.math cimport INFINITY, log, sqrt

from . cimport blas

# A direction is the brain's if sources make up this share of its modelled variance ...
cdef double BRAIN_SHARE = 0.5
# ... or if they explain it cheaply. A factor costs m log(1 / unexplained share) to describe what
# sources describe for this penalty each: their place, direction and size.
cdef double SOURCE_PRICE = 40


cdef class Factors:
    """Loadings A of the noise term A A', refreshed once a pass.

    `start` (sensors, most factors) holds a first guess at the data's strongest directions. A
    direction counts once its variance is `edge` times that of the model without factors.

    Loadings first avoid the sources' patterns, which keeps badly placed sources safe. With
    `regress` they are the regression of the data on the factors, and so take back the part of an
    artifact that looks like a source.
    """

    def __init__(self, start, Py_ssize_t rank):
        m, k = start.shape
        self.patterns = np.array(start, order="F")
        self.filters, self.scratch, self.columns = (np.zeros((m, k), order="F") for _ in range(3))
        self.axes, self.form, self.small, self.product = (
            np.zeros((k, k), order="F") for _ in range(4)
        )
        self.factor = np.zeros((m, m), order="F")
        self.projected = np.zeros((rank, k), order="F")
        self.excess, self.values = np.zeros(k), np.zeros(k)
        self.work = np.zeros(2 * (k + 20) ** 2)
        self.edge = INFINITY

    @property
    def loadings(self):
        """A, strongest factor first."""
        return np.array(self.columns[:, : self.count])[:, ::-1]

    @property
    def strongest(self):
        """The variance of the strongest factor, over that of the model without factors."""
        return self.values[self.count - 1] + self.edge if self.count else 0.0

    cdef int update(
        self, const double[:, :] root, const double[:, :] sources, const double[:, :] noise,
        const double[:, :] brain,
    ) except -1 nogil:
        """Fit the factors to the data covariance root root', beside sources + noise.

        `brain` is the part of that model which protects a direction from becoming a factor.
        """
        cdef Py_ssize_t i, j, k = self.patterns.shape[1], n = 0
        if self.edge == INFINITY:
            return 0
        blas.copy(sources, self.factor)
        blas.add(1, noise, self.factor)
        blas.cholesky(self.factor)
        self.find_excess(root)
        while n < k and self.excess[k - 1 - n] > self.edge:
            n += 1
        self.count = n
        if n == 0:
            return 0

        # The factors are combinations (axes) of the n directions in excess.
        cdef double[:, :] filters = self.filters[:, k - n:], scratch = self.scratch[:, :n]
        cdef double[:, :] form = self.form[:n, :n]
        self.axes[:, :] = 0
        for i in range(n):
            self.axes[i, i] = 1

        # A direction's energy against the noise alone, over that against noise and sources.
        blas.copy(noise, self.factor)
        blas.cholesky(self.factor)
        blas.copy(self.patterns[:, k - n:], scratch)
        blas.trsm(c'N', self.factor, scratch)
        blas.gemm(c'T', c'N', 1, scratch, scratch, 0, form)
        self.restrict(n, INFINITY)

        # The brain's share of a direction's modelled variance.
        blas.gemm(c'N', c'N', 1, brain, filters, 0, scratch)
        blas.gemm(c'T', c'N', 1, filters, scratch, 0, form)
        self.drop_cheap_axes(n)
        self.restrict(n, BRAIN_SHARE)

        # What is left gets its variance beyond the edge.
        form[:, :] = 0
        for i in range(n):
            form[i, i] = self.excess[k - n + i] - self.edge
        self.restrict(n, INFINITY)
        for j in range(self.count):
            for i in range(n):
                self.axes[i, j] *= sqrt(max(self.values[j], 0))
                if self.regress:
                    self.axes[i, j] *= self.excess[k - n + i] / (self.values[j] + self.edge)
        blas.gemm(
            c'N', c'N', 1, self.patterns[:, k - n:], self.axes[:n, :self.count], 0,
            self.columns[:, :self.count],
        )
        return 0

    cdef int find_excess(self, const double[:, :] root) except -1 nogil:
        """One step of subspace iteration on C v = e M v, where M = factor factor'.

        Leaves e in `excess`, v in `filters` and M v in `patterns`.
        """
        cdef double[:, :] basis = self.scratch, filters = self.filters
        blas.copy(self.patterns, filters)
        blas.trsm(c'N', self.factor, filters)
        blas.trsm(c'T', self.factor, filters)
        blas.gemm(c'T', c'N', 1, root, filters, 0, self.projected)
        blas.gemm(c'N', c'N', 1, root, self.projected, 0, basis)
        blas.trsm(c'N', self.factor, basis)
        blas.orthonormalize(basis, self.work)

        blas.copy(basis, self.columns)
        blas.trsm(c'T', self.factor, self.columns)
        blas.gemm(c'T', c'N', 1, root, self.columns, 0, self.projected)
        blas.syrk(c'T', self.projected, 0, self.small)
        blas.eigh(self.small, self.excess, self.work)
        blas.gemm(c'N', c'N', 1, self.columns, self.small, 0, filters)
        blas.gemm(c'N', c'N', 1, basis, self.small, 0, self.patterns)
        blas.trmm(c'N', self.factor, self.patterns)
        return 0

    cdef void drop_cheap_axes(self, Py_ssize_t n) noexcept nogil:
        """Drop the axes that few sources explain well, however far the rest is above the noise.

        Otherwise the small errors of a lead field would turn any strong source into a factor.
        `values` holds each axis's energy ratio, and `form` the brain's share.
        """
        cdef Py_ssize_t i, j, m = self.patterns.shape[0], k = self.patterns.shape[1]
        cdef double share, excess
        blas.gemm(c'N', c'N', 1, self.form[:n, :n], self.axes[:n, :n], 0, self.product[:n, :n])
        self.count = 0
        for j in range(n):
            share = excess = 0
            for i in range(n):
                share += self.axes[i, j] * self.product[i, j]
                excess += self.axes[i, j] ** 2 * self.excess[k - n + i]
            # share * excess is about the number of sources that the axis draws on.
            if m * log(self.values[j]) < SOURCE_PRICE * (1 + share * excess):
                for i in range(n):
                    self.axes[i, self.count] = self.axes[i, j]
                self.count += 1

    cdef int restrict(self, Py_ssize_t n, double limit) except -1 nogil:
        """Rotate the axes to diagonalise `form`, and keep those on which it is below limit."""
        cdef Py_ssize_t count = self.count
        cdef double[:, :] axes = self.axes[:n, :count], product = self.product[:n, :count]
        cdef double[:, :] small = self.small[:count, :count]
        blas.gemm(c'N', c'N', 1, self.form[:n, :n], axes, 0, product)
        blas.gemm(c'T', c'N', 1, axes, product, 0, small)
        blas.eigh(small, self.values, self.work)
        blas.gemm(c'N', c'N', 1, axes, small, 0, product)
        blas.copy(product, axes)
        while self.count and self.values[self.count - 1] >= limit:
            self.count -= 1
        return 0
