# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""The dual problem of maximum entropy on the mean. For each white sample y, minimise

    f(l) = |l|^2 / 2 - l'y + sum_k log(1 - a_k + a_k exp(F_k)),    F_k = h_k |B_k' l|^2 / 2

by conjugate gradients. All samples share each matrix product, but none affects another.
"""

import numpy as np

from libc.math cimport INFINITY, exp, fabs

from . cimport blas

cdef enum:
    MOST_STEPS = 2000
    MOST_TRIALS = 60  # of one line search


cdef inline double _sigmoid(double x) noexcept nogil:
    return 1 / (1 + exp(-x))


cdef class _Batch:
    """The state of a few samples, one in each column."""

    cdef const double[:, :] fields, diagonals, data, odds, variances
    cdef const Py_ssize_t[::1] starts
    cdef double[:, :] multipliers, seen, gradient, previous, direction, turned, scaled, weights
    cdef double[:, :] stiffness, energies
    cdef double[::1] norms, rates, bends

    def __init__(self, fields, starts, diagonals, data, odds, variances):
        self.fields, self.starts, self.diagonals = fields, starts, diagonals
        self.data, self.odds, self.variances = data, odds, variances
        m, n = data.shape
        self.multipliers, self.gradient, self.previous, self.direction, self.stiffness = (
            np.zeros((m, n), order="F") for _ in range(5)
        )
        self.seen, self.turned, self.scaled = (
            np.zeros((fields.shape[1], n), order="F") for _ in range(3)
        )
        self.weights, self.energies = (np.zeros((len(odds), n), order="F") for _ in range(2))
        self.norms, self.rates, self.bends = np.ones(n), np.zeros(len(odds)), np.zeros(len(odds))

    cdef bint solve(self, double tol) except -1 nogil:
        cdef Py_ssize_t i, t, moving
        self.weigh()
        for t in range(self.data.shape[1]):
            for i in range(self.data.shape[0]):
                self.multipliers[i, t] = self.data[i, t] / self.stiffness[i, t]
        blas.gemm(c'T', c'N', 1, self.fields, self.multipliers, 0, self.seen)
        for _ in range(MOST_STEPS):
            blas.allow_interrupt()
            self.weigh()
            blas.copy(self.multipliers, self.gradient)
            blas.add(-1, self.data, self.gradient)
            blas.gemm(c'N', c'N', 1, self.fields, self.scaled, 1, self.gradient)
            moving = 0
            for t in range(self.data.shape[1]):
                moving += self.turn(t, tol)
            if not moving:
                return True
            blas.gemm(c'T', c'N', 1, self.fields, self.direction, 0, self.turned)
            for t in range(self.data.shape[1]):
                if self.norms[t]:
                    self.advance(t)
        return False

    cdef void weigh(self) noexcept nogil:
        """From `seen` = B'l: F, the weights p h, the amplitudes and the Hessian's diagonal."""
        cdef Py_ssize_t k, r, t
        cdef double power, weight
        for t in range(self.data.shape[1]):
            for k in range(self.odds.shape[0]):
                power = 0
                for r in range(self.starts[k], self.starts[k + 1]):
                    power += self.seen[r, t] * self.seen[r, t]
                self.energies[k, t] = 0.5 * self.variances[k, t] * power
                weight = _sigmoid(self.odds[k, t] + self.energies[k, t]) * self.variances[k, t]
                self.weights[k, t] = weight
                for r in range(self.starts[k], self.starts[k + 1]):
                    self.scaled[r, t] = weight * self.seen[r, t]
        self.stiffness[:, :] = 1
        blas.gemm(c'N', c'N', 1, self.diagonals, self.weights, 1, self.stiffness)

    cdef bint turn(self, Py_ssize_t t, double tol) noexcept nogil:
        """Take the next direction (Polak-Ribiere+), unless the sample has converged."""
        cdef Py_ssize_t i
        cdef int m = self.data.shape[0]
        cdef double norm = 0, change = 0, step
        cdef double* gradient = &self.gradient[0, t]
        cdef const double* data = &self.data[0, t]
        if blas.dot(m, gradient, gradient) <= tol * tol * blas.dot(m, data, data):
            self.norms[t] = 0
        if not self.norms[t]:
            return False
        for i in range(m):
            step = gradient[i] / self.stiffness[i, t]
            norm += step * gradient[i]
            change += step * (gradient[i] - self.previous[i, t])
        change = max(change / self.norms[t], 0)
        for i in range(m):
            step = gradient[i] / self.stiffness[i, t]
            self.direction[i, t] = change * self.direction[i, t] - step
            self.previous[i, t] = gradient[i]
        self.norms[t] = norm
        return True

    cdef void advance(self, Py_ssize_t t) noexcept nogil:
        """Move to the minimum along the direction, where each F is a parabola."""
        cdef Py_ssize_t i, k, r
        cdef double slope = 0, curvature = 0, rate, bend, step
        for k in range(self.odds.shape[0]):
            rate = bend = 0
            for r in range(self.starts[k], self.starts[k + 1]):
                rate += self.seen[r, t] * self.turned[r, t]
                bend += self.turned[r, t] * self.turned[r, t]
            self.rates[k], self.bends[k] = self.variances[k, t] * rate, self.variances[k, t] * bend
        for i in range(self.data.shape[0]):
            slope += (self.multipliers[i, t] - self.data[i, t]) * self.direction[i, t]
            curvature += self.direction[i, t] * self.direction[i, t]
        step = self.line_search(t, slope, curvature)
        blas.add(step, self.direction[:, t:t + 1], self.multipliers[:, t:t + 1])
        blas.add(step, self.turned[:, t:t + 1], self.seen[:, t:t + 1])

    cdef double line_search(self, Py_ssize_t t, double slope, double curvature) noexcept nogil:
        """Newton's method on the step, kept inside a bracket."""
        cdef Py_ssize_t k, trial
        cdef double step = 0, low = -INFINITY, high = INFINITY, goal = 0, first, second, p, rate
        for trial in range(MOST_TRIALS):
            first, second = slope + step * curvature, curvature
            for k in range(self.odds.shape[0]):
                rate = self.rates[k] + step * self.bends[k]
                p = _sigmoid(
                    self.odds[k, t] + self.energies[k, t] + 0.5 * step * (self.rates[k] + rate)
                )
                first += p * rate
                second += p * (self.bends[k] + (1 - p) * rate * rate)
            if not trial:
                goal = 1e-2 * fabs(first)
            if fabs(first) <= goal:
                break
            if first < 0:
                low = step
            else:
                high = step
            step -= first / second
            if not low < step < high:
                step = 0.5 * (low + high)
        return step


def solve(
    const double[::1, :] fields, const Py_ssize_t[::1] starts, const double[::1, :] diagonals,
    const double[::1, :] data, const double[:, :] odds, const double[:, :] variances, double tol,
):
    """Return l, the factors' amplitudes p h B'l and F, once |gradient| <= tol |y|.

    `fields` is B, of which parcel k owns the columns from starts[k] to starts[k + 1]. `diagonals`
    holds the diagonal of each B_k B_k'; the nearer they are to diagonal, the fewer the steps.
    `odds` is logit(a) and `variances` is h, for each parcel and sample.
    """
    if np.diff(starts, prepend=0, append=fields.shape[1]).min() < 0 or len(starts) != len(odds) + 1:
        raise ValueError("The parcels do not match their factors.")
    cdef bint converged
    cdef _Batch batch = _Batch(fields, starts, diagonals, data, odds, variances)
    with nogil:
        converged = batch.solve(tol)
    if not converged:
        raise np.linalg.LinAlgError("The dual problem of MEM has not converged.")
    return np.asarray(batch.multipliers), np.asarray(batch.scaled), np.asarray(batch.energies)
