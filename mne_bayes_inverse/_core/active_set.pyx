# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Greedy steps on an active set of candidates: add, delete, swap or resize one source at a time.

The noise is fixed. Every step lowers the Champagne cost plus a BIC-type penalty on each active
source (`prices`) and an L1 penalty on their variances (`charge`). All that is needed is
Z = L' inv(Sigma) L and Q = L' inv(Sigma) C inv(Sigma) L of the candidates.
"""

import numpy as np

from libc.math cimport copysign, fabs, log, sqrt

from . cimport blas

cdef enum:
    MOST = 3  # orientations of a location


cdef struct Block:  # one location's diagonal blocks of Z and Q
    double z[MOST][MOST]
    double q[MOST][MOST]


cdef struct Move:
    Py_ssize_t location
    double variance
    double profit


cdef inline void _rotate(
    double a[MOST][MOST], int d, int i, int j, double cos, double sin
) noexcept nogil:
    cdef int k
    for k in range(d):
        a[k][i], a[k][j] = cos * a[k][i] - sin * a[k][j], sin * a[k][i] + cos * a[k][j]
    for k in range(d):
        a[i][k], a[j][k] = cos * a[i][k] - sin * a[j][k], sin * a[i][k] + cos * a[j][k]


cdef void _diagonalize(Block* block, int d) noexcept nogil:
    """Jacobi rotations that make z diagonal, applied to q as well."""
    cdef int i, j
    cdef double slope, cos
    for _ in range(4):
        for i in range(d):
            for j in range(i + 1, d):
                if fabs(block.z[i][j]) <= 1e-8 * fabs(block.z[i][i] + block.z[j][j]):
                    continue
                slope = (block.z[j][j] - block.z[i][i]) / (2 * block.z[i][j])
                slope = copysign(1, slope) / (fabs(slope) + sqrt(slope * slope + 1))
                cos = 1 / sqrt(slope * slope + 1)
                _rotate(block.z, d, i, j, cos, slope * cos)
                _rotate(block.q, d, i, j, cos, slope * cos)


cdef double _best_variance(Block* block, int d, double charge, double* saving) noexcept nogil:
    """The variance that saves most cost at a location that is out of the model."""
    cdef int i
    cdef double q = 0, z = 0, variance, shrink, slope, curvature, bend, step
    saving[0] = 0
    for i in range(d):
        q += block.q[i][i]
        z += block.z[i][i]
    if z <= 0 or q <= z + charge:
        return 0
    _diagonalize(block, d)
    variance = (q - z) / (z * z)  # exact for one orientation and no charge
    for _ in range(50):
        # Fisher scoring. The charge bends the step, since the saving flattens as 1 / variance**2.
        slope, curvature, bend = -charge, 0, 0
        for i in range(d):
            shrink = 1 / (1 + variance * max(block.z[i][i], 0))
            z = max(block.z[i][i], 0) * shrink
            slope += block.q[i][i] * shrink * shrink - z
            curvature += z * z
            bend += z * z * z
        bend /= curvature
        curvature += 2 * charge * bend
        q = sqrt(max(curvature * curvature + 4 * charge * bend * bend * slope, 0))
        step = max(2 * slope / (curvature + q), -0.9 * variance)
        variance += step
        if fabs(step) < 1e-5 * variance:
            break
    z = 1
    for i in range(d):
        shrink = 1 + variance * max(block.z[i][i], 0)
        saving[0] += variance * block.q[i][i] / shrink
        z *= shrink
    saving[0] -= log(z) + charge * variance
    return variance


cdef class _Search:
    """Z and Q, kept current as variances change.

    A change at one location turns Z into Z - T Zc' and Q into Q - T U' - U T', where T (`gains`),
    Zc and U are thin. `propose` computes them, `best` looks at the outcome, `commit` applies it.
    """

    cdef double[:, :] z, q, gains, z_columns, q_columns, small
    cdef double[::1] variances
    cdef const double[::1] prices
    cdef double charge
    cdef int d

    def __init__(self, z, q, variances, prices, charge):
        self.z, self.q, self.variances, self.prices = z, q, variances, prices
        self.charge = charge
        self.d = d = len(z) // len(variances)
        self.small = np.zeros((d, d), order="F")
        self.gains, self.z_columns, self.q_columns = (
            np.zeros((len(z), d), order="F") for _ in range(3)
        )

    cdef int propose(self, Py_ssize_t location, double change) except -1 nogil:
        cdef Py_ssize_t i, j, start = location * self.d, stop = start + self.d
        for j in range(self.d):
            for i in range(self.d):
                self.small[i, j] = (i == j) + change * self.z[start + i, start + j]
        blas.invert(self.small)
        blas.copy(self.z[:, start:stop], self.z_columns)
        blas.copy(self.q[:, start:stop], self.q_columns)
        blas.gemm(c'N', c'N', change, self.z_columns, self.small, 0, self.gains)
        blas.gemm(
            c'N', c'N', -0.5, self.gains, self.q[start:stop, start:stop], 1, self.q_columns
        )
        return 0

    cdef int commit(self, Py_ssize_t location, double variance) except -1 nogil:
        self.propose(location, variance - self.variances[location])
        self.variances[location] = variance
        blas.gemm(c'N', c'T', -1, self.gains, self.z_columns, 1, self.z)
        blas.gemm(c'N', c'T', -1, self.gains, self.q_columns, 1, self.q)
        blas.gemm(c'N', c'T', -1, self.q_columns, self.gains, 1, self.q)
        return 0

    cdef Move value(self, Py_ssize_t location) noexcept nogil:
        """The best source at a location, after the proposed change."""
        cdef Py_ssize_t i, j, k, a, b
        cdef Block block
        cdef Move move
        for i in range(self.d):
            for j in range(i + 1):
                a, b = location * self.d + i, location * self.d + j
                block.z[i][j], block.q[i][j] = self.z[a, b], self.q[a, b]
                for k in range(self.d):
                    block.z[i][j] -= self.gains[a, k] * self.z_columns[b, k]
                    block.q[i][j] -= self.gains[a, k] * self.q_columns[b, k]
                    block.q[i][j] -= self.q_columns[a, k] * self.gains[b, k]
                block.z[j][i], block.q[j][i] = block.z[i][j], block.q[i][j]
        move.location = location
        move.variance = _best_variance(&block, self.d, self.charge, &move.profit)
        move.profit -= self.prices[location]
        return move

    cdef Move best(self, Move incumbent) noexcept nogil:
        """The most profitable source at a free location, or else the incumbent."""
        cdef Py_ssize_t location
        cdef Move move
        for location in range(self.variances.shape[0]):
            if self.variances[location] == 0:
                move = self.value(location)
                if move.profit > incumbent.profit + 1e-9 * (1 + incumbent.profit):
                    incumbent = move
        return incumbent

    cdef int revisit(self, Py_ssize_t location, double tol) except -1 nogil:
        """Take a source out, and put the best one in. Return whether anything changed."""
        cdef double variance = self.variances[location]
        self.propose(location, -variance)
        cdef Move move = self.value(location)
        if move.profit <= 0:
            move = Move(location, 0, 0)
        move = self.best(move)
        if move.location != location:
            self.commit(location, 0)
        elif fabs(move.variance - variance) <= tol * variance:
            return False
        self.commit(move.location, move.variance)
        return True

    cdef int grow(self) except -1 nogil:
        """Add the best source if its gain exceeds its penalty. Return whether it does."""
        self.gains[:, :] = 0
        cdef Move move = self.best(Move(-1, 0, 0))
        if move.location >= 0:
            self.commit(move.location, move.variance)
        return move.location >= 0


def optimize(
    const double[::1, :] white_gain, const double[::1, :] white_root, double[::1] variances,
    const double[::1] prices, double charge, double tol, Py_ssize_t max_sweeps,
):
    """Move the sources among the candidates, in place. Return whether they converged.

    The gain and the data's root are whitened by the Sigma that has these variances. Sources are
    revisited in the order given. A variance rests when it changes by less than `tol`, relatively.
    """
    cdef Py_ssize_t location, p = white_gain.shape[1]
    cdef double[:, :] product = np.empty((white_root.shape[1], p), order="F")
    cdef _Search search = _Search(
        np.empty((p, p), order="F"), np.empty((p, p), order="F"), variances, prices, charge
    )
    cdef bint moved = True
    with nogil:
        blas.gemm[double](c'T', c'N', 1, white_root, white_gain, 0, product)
        blas.syrk[double](c'T', white_gain, 0, search.z)
        blas.syrk(c'T', product, 0, search.q)
        blas.mirror(search.z)
        blas.mirror(search.q)
        for _ in range(max_sweeps):
            blas.allow_interrupt()
            moved = False
            for location in range(variances.shape[0]):
                if variances[location] > 0:
                    moved |= search.revisit(location, tol)
            while search.grow():
                moved = True
            if not moved:
                break
    return not moved
