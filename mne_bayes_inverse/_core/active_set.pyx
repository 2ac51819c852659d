# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Greedy add, delete and swap steps on an active set, among a few candidate locations.

The data come in segments, each with its own fixed noise and its own variance for each source. All
share the locations. Every step lowers the sum over segments of the Champagne cost times the
segment's independent samples, plus a penalty for each location and for each variance that is not
zero, plus an L1 penalty on the variances. All that is needed of a segment is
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
    double gain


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


cdef double _best_variance(Block* block, int d, double l1, double* saving) noexcept nogil:
    """The variance that lowers the cost most at a location that is out of the model."""
    cdef int i
    cdef double q = 0, z = 0, variance, shrink, slope, curvature, bend, step
    saving[0] = 0
    for i in range(d):
        q += block.q[i][i]
        z += block.z[i][i]
    if z <= 0 or q <= z + l1:
        return 0
    _diagonalize(block, d)
    variance = (q - z) / (z * z)  # exact for one orientation and no L1 penalty
    for _ in range(50):
        # Fisher scoring. The penalty bends the step, since the saving flattens as 1 / variance**2.
        slope, curvature, bend = -l1, 0, 0
        for i in range(d):
            shrink = 1 / (1 + variance * max(block.z[i][i], 0))
            z = max(block.z[i][i], 0) * shrink
            slope += block.q[i][i] * shrink * shrink - z
            curvature += z * z
            bend += z * z * z
        bend /= curvature
        curvature += 2 * l1 * bend
        q = sqrt(max(curvature * curvature + 4 * l1 * bend * bend * slope, 0))
        step = max(2 * slope / (curvature + q), -0.9 * variance)
        variance += step
        if fabs(step) < 1e-5 * variance:
            break
    z = 1
    for i in range(d):
        shrink = 1 + variance * max(block.z[i][i], 0)
        saving[0] += variance * block.q[i][i] / shrink
        z *= shrink
    saving[0] -= log(z) + l1 * variance
    return variance


cdef class _Search:
    """Z and Q of each segment (the last axis), kept current as variances change.

    A change at one location turns Z into Z - T Zc' and Q into Q - T U' - U T', where T (`gains`),
    Zc and U are thin. `propose` computes them, `best` looks at the outcome, `commit` applies it.
    """

    cdef double[::1, :, :] z, q, gains, z_columns, q_columns
    cdef double[:, :] small
    cdef double[:, ::1] variances, trials  # (locations, segments): as they are, and at their best
    cdef const double[::1] penalties, counts, l1
    cdef const double[:, ::1] entry_penalties
    cdef int d

    def __init__(self, z, q, variances, penalties, counts, entry_penalties, l1):
        self.z, self.q, self.variances = z, q, variances
        self.penalties, self.counts = penalties, counts
        self.entry_penalties, self.l1 = entry_penalties, l1
        self.trials = np.zeros_like(variances)
        self.d = d = len(z) // len(variances)
        self.small = np.zeros((d, d), order="F")
        self.gains, self.z_columns, self.q_columns = (
            np.zeros((len(z), d, len(counts)), order="F") for _ in range(3)
        )

    cdef int propose(self, Py_ssize_t location, Py_ssize_t w, double change) except -1 nogil:
        cdef Py_ssize_t i, j, start = location * self.d, stop = start + self.d
        if change == 0:
            self.gains[:, :, w] = 0
            return 0
        for j in range(self.d):
            for i in range(self.d):
                self.small[i, j] = (i == j) + change * self.z[start + i, start + j, w]
        blas.invert(self.small)
        blas.copy[double](self.z[:, start:stop, w], self.z_columns[:, :, w])
        blas.copy[double](self.q[:, start:stop, w], self.q_columns[:, :, w])
        blas.gemm[double](
            c'N', c'N', change, self.z_columns[:, :, w], self.small, 0, self.gains[:, :, w]
        )
        blas.gemm[double](
            c'N', c'N', -0.5, self.gains[:, :, w], self.q[start:stop, start:stop, w], 1,
            self.q_columns[:, :, w],
        )
        return 0

    cdef int commit(self, Py_ssize_t location) except -1 nogil:
        """Give a location its trial variances."""
        cdef Py_ssize_t w
        cdef double[:, :] gains, columns
        for w in range(self.counts.shape[0]):
            if self.trials[location, w] == self.variances[location, w]:
                continue
            self.propose(location, w, self.trials[location, w] - self.variances[location, w])
            self.variances[location, w] = self.trials[location, w]
            gains, columns = self.gains[:, :, w], self.q_columns[:, :, w]
            blas.gemm[double](c'N', c'T', -1, gains, self.z_columns[:, :, w], 1, self.z[:, :, w])
            blas.gemm[double](c'N', c'T', -1, gains, columns, 1, self.q[:, :, w])
            blas.gemm[double](c'N', c'T', -1, columns, gains, 1, self.q[:, :, w])
        return 0

    cdef void read(self, Py_ssize_t location, Py_ssize_t w, Block* block) noexcept nogil:
        """A location's block after the proposed change."""
        cdef Py_ssize_t i, j, k, a, b
        for i in range(self.d):
            for j in range(i + 1):
                a, b = location * self.d + i, location * self.d + j
                block.z[i][j], block.q[i][j] = self.z[a, b, w], self.q[a, b, w]
                for k in range(self.d):
                    block.z[i][j] -= self.gains[a, k, w] * self.z_columns[b, k, w]
                    block.q[i][j] -= self.gains[a, k, w] * self.q_columns[b, k, w]
                    block.q[i][j] -= self.q_columns[a, k, w] * self.gains[b, k, w]
                block.z[j][i], block.q[j][i] = block.z[i][j], block.q[i][j]

    cdef Move value(self, Py_ssize_t location) noexcept nogil:
        """The best source at a location after the proposed change. It sets the trial variances."""
        cdef Py_ssize_t w
        cdef Block block
        cdef double variance, gain
        cdef Move move = Move(location, -self.penalties[location])
        for w in range(self.counts.shape[0]):
            self.read(location, w, &block)
            variance = _best_variance(&block, self.d, self.l1[w], &gain)
            gain = self.counts[w] * gain - self.entry_penalties[location, w]
            self.trials[location, w] = variance if gain > 0 else 0
            move.gain += max(gain, 0)
        return move

    cdef bint is_active(self, Py_ssize_t location) noexcept nogil:
        cdef Py_ssize_t w
        for w in range(self.counts.shape[0]):
            if self.variances[location, w] > 0:
                return True
        return False

    cdef Move best(self, Move incumbent) noexcept nogil:
        """The source at a free location that gains most, or else the incumbent."""
        cdef Py_ssize_t location
        cdef Move move
        for location in range(self.variances.shape[0]):
            if not self.is_active(location):
                move = self.value(location)
                if move.gain > incumbent.gain + 1e-9 * (1 + incumbent.gain):
                    incumbent = move
        return incumbent

    cdef bint is_settled(self, Py_ssize_t location, double tol) noexcept nogil:
        cdef Py_ssize_t w
        for w in range(self.counts.shape[0]):
            if fabs(self.trials[location, w] - self.variances[location, w]) > (
                tol * self.variances[location, w]
            ):
                return False
        return True

    cdef int revisit(self, Py_ssize_t location, double tol) except -1 nogil:
        """Take a source out, and put the best one in. Return whether anything changed."""
        cdef Py_ssize_t w
        for w in range(self.counts.shape[0]):
            self.propose(location, w, -self.variances[location, w])
        cdef Move own = self.value(location)
        cdef Move move = self.best(Move(location, max(own.gain, 0)))
        if move.location != location or own.gain <= 0:
            self.trials[location, :] = 0
        elif self.is_settled(location, tol):
            return False
        self.commit(location)
        self.commit(move.location)
        return True

    cdef int grow(self) except -1 nogil:
        """Add the best source if it gains anything. Return whether it does."""
        self.gains[:, :, :] = 0
        cdef Move move = self.best(Move(-1, 0))
        if move.location >= 0:
            self.commit(move.location)
        return move.location >= 0


def optimize(
    z, q, variances, penalties, counts, entry_penalties, l1, double tol, Py_ssize_t max_sweeps,
    Py_ssize_t most_added,
):
    """Move the sources among the candidates, in place. Return whether they converged.

    `z` and `q` (columns, columns, segments) hold under the Sigma that has these `variances`
    (locations, segments), and are overwritten. Sources are revisited in the order given. A
    variance has converged when it changes by less than `tol`, relatively. `penalties` has a value
    for each location, `counts` and `l1` for each segment, and `entry_penalties` for each variance.
    """
    cdef _Search search = _Search(z, q, variances, penalties, counts, entry_penalties, l1)
    cdef Py_ssize_t location
    cdef bint moved = True
    with nogil:
        for _ in range(max_sweeps):
            blas.allow_interrupt()
            moved = False
            for location in range(search.variances.shape[0]):
                if search.is_active(location):
                    moved |= search.revisit(location, tol)
            while most_added and search.grow():
                most_added -= 1
                moved = True
            if not moved:
                break
    return not moved
