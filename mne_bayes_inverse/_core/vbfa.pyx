# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Variational Bayesian factor analysis, from the covariance of the data alone.

Equations 10 to 14 of Ghosh et al. (2025), for z = A u + e with u ~ N(0, I), e ~ N(0, diag(noise))
and row j of A drawn from N(0, noise_j inv(diag(alpha))).
"""

import numpy as np

from libc.math cimport log

from . cimport blas


cdef class FactorPosterior:
    """The state of the analysis, which later calls of `iterate` go on from."""

    cdef readonly double[:, :] loadings  # A
    cdef readonly double[:, :] uncertainty  # inv(Psi)
    cdef readonly double[:, :] moments  # Ruu / K
    cdef readonly double[::1] noise, alpha
    cdef double[:, :] weighted, filters, cross, strength, spread
    cdef double log_det_psi

    def __init__(self, loadings, noise, double n_samples):
        m, q = loadings.shape
        self.loadings, self.noise = np.array(loadings, order="F"), np.array(noise)
        self.uncertainty = np.eye(q, order="F") / n_samples
        self.log_det_psi = q * log(n_samples)
        self.alpha = 1 / (np.mean(loadings**2 / noise[:, None], axis=0) + 1 / n_samples)
        self.weighted, self.filters, self.cross = (np.zeros((m, q), order="F") for _ in range(3))
        self.moments, self.strength, self.spread = (np.zeros((q, q), order="F") for _ in range(3))

    cdef void weigh(self) noexcept nogil:
        """strength = A' Omega A + m inv(Psi)."""
        cdef Py_ssize_t i, k, m = self.loadings.shape[0]
        for k in range(self.loadings.shape[1]):
            for i in range(m):
                self.weighted[i, k] = self.loadings[i, k] / self.noise[i]
        blas.copy(self.uncertainty, self.strength)
        blas.gemm(c'T', c'N', 1, self.loadings, self.weighted, m, self.strength)

    cdef double infer_factors(self, const double[:, :] cov, double n_samples) except? -1 nogil:
        """The posterior of u. Returns the free energy per sample, less its constant."""
        cdef Py_ssize_t i, k, m = self.loadings.shape[0], q = self.loadings.shape[1]
        cdef double data_cost, prior_cost = m * (self.log_det_psi - q)
        blas.copy(self.strength, self.spread)
        for k in range(q):
            self.spread[k, k] += 1
            prior_cost += self.alpha[k] * self.strength[k, k] - m * log(self.alpha[k])
        data_cost = blas.invert(self.spread)
        blas.gemm(c'N', c'N', 1, self.weighted, self.spread, 0, self.filters)
        blas.gemm(c'N', c'N', 1, cov, self.filters, 0, self.cross)
        blas.copy(self.spread, self.moments)
        blas.gemm(c'T', c'N', 1, self.filters, self.cross, 1, self.moments)
        data_cost -= blas.inner(self.weighted, self.cross)
        for i in range(m):
            data_cost += log(self.noise[i]) + cov[i, i] / self.noise[i]
        return -0.5 * (data_cost + prior_cost / n_samples)

    cdef int infer_loadings(
        self, const double[:, :] cov, double n_samples, const double[::1] floor
    ) except -1 nogil:
        """The posterior of A, then the noise and alpha."""
        cdef Py_ssize_t i, k, m = self.loadings.shape[0], q = self.loadings.shape[1]
        cdef double variance
        self.uncertainty[:, :] = 0
        blas.add(n_samples, self.moments, self.uncertainty)
        for k in range(q):
            self.uncertainty[k, k] += self.alpha[k]
        self.log_det_psi = blas.invert(self.uncertainty)
        blas.gemm(c'N', c'N', n_samples, self.cross, self.uncertainty, 0, self.loadings)
        for i in range(m):
            variance = cov[i, i]
            for k in range(q):
                variance -= self.loadings[i, k] * self.cross[i, k]
            self.noise[i] = max(variance, floor[i])
        self.weigh()
        for k in range(q):
            self.alpha[k] = m / self.strength[k, k]
        return 0

    def iterate(
        self, const double[::1, :] cov, double n_samples, const double[::1] floor,
        Py_ssize_t max_sweeps, double tol,
    ):
        """Sweep until the free energy per sample gains less than `tol`, and return its history."""
        cdef double[::1] energies = np.empty(max_sweeps)
        cdef Py_ssize_t done = 0
        with nogil:
            self.weigh()
            while done < max_sweeps:
                blas.allow_interrupt()
                energies[done] = self.infer_factors(cov, n_samples)
                self.infer_loadings(cov, n_samples, floor)
                done += 1
                if done > 1 and energies[done - 1] - energies[done - 2] < tol:
                    break
        return np.array(energies[:done])
