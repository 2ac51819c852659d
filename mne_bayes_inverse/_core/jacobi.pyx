# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Joint diagonalisation of symmetric matrices by plane rotations (Cardoso and Souloumiac, 1996)."""

from libc.math cimport atan2, cos, sin, sqrt


def sweep(float[:, :, ::1] matrices, double[:, ::1] rotation, double least_gain):
    """Rotate each pair of axes in turn, in place, unless that gains less than `least_gain`.

    The matrices are stacked along the last axis, and only their upper triangles are kept. Return
    the rise in the sum of their squared diagonals.
    """
    cdef Py_ssize_t size = matrices.shape[0], count = matrices.shape[2], p, q, i
    cdef double aa, ab, bb, a, b, angle, gain, c, s, total = 0
    cdef float* pp
    cdef float* pq
    cdef float* qq
    with nogil:
        for p in range(size):
            for q in range(p + 1, size):
                pp, pq, qq = &matrices[p, p, 0], &matrices[p, q, 0], &matrices[q, q, 0]
                aa = ab = bb = 0
                for i in range(count):
                    a, b = pp[i] - qq[i], 2 * pq[i]
                    aa, ab, bb = aa + a * a, ab + a * b, bb + b * b
                gain = (sqrt((aa - bb) ** 2 + 4 * ab * ab) - (aa - bb)) / 4
                if gain <= least_gain:
                    continue
                total += gain
                angle = atan2(2 * ab, aa - bb) / 4
                c, s = cos(angle), sin(angle)
                for i in range(p):
                    turn(&matrices[i, p, 0], &matrices[i, q, 0], count, c, s)
                for i in range(p + 1, q):
                    turn(&matrices[p, i, 0], &matrices[i, q, 0], count, c, s)
                for i in range(q + 1, size):
                    turn(&matrices[p, i, 0], &matrices[q, i, 0], count, c, s)
                for i in range(count):
                    a, b = pp[i] - qq[i], pq[i]
                    pq[i] = (c * c - s * s) * b - c * s * a
                    a = 2 * c * s * b - s * s * a
                    pp[i], qq[i] = pp[i] + a, qq[i] - a
                for i in range(size):
                    a, b = rotation[p, i], rotation[q, i]
                    rotation[p, i], rotation[q, i] = c * a + s * b, c * b - s * a
    return total


cdef inline void turn(float* x, float* y, Py_ssize_t count, float c, float s) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        x[i], y[i] = c * x[i] + s * y[i], c * y[i] - s * x[i]
