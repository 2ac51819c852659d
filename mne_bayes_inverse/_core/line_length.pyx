# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Two line lengths of a signal, from its slopes: in five steps of one sample, and two of four."""

import numpy as np

from libc.math cimport fabsf
from libc.string cimport memcpy


cdef inline float fine(const float* d) noexcept nogil:
    return fabsf(d[1]) + fabsf(d[2]) + fabsf(d[3]) + fabsf(d[4]) + fabsf(d[5])


cdef inline float coarse(const float* d) noexcept nogil:
    return fabsf(d[0] + d[1] + d[2] + d[3]) + fabsf(d[4] + d[5] + d[6] + d[7])


def line_lengths(const float[:, ::1] slopes, const Py_ssize_t[::1] columns):
    """Both lengths (2, rows, columns), at columns that are clear of both ends."""
    cdef float[:, :, ::1] out = np.empty((2, slopes.shape[0], columns.shape[0]), np.float32)
    cdef Py_ssize_t row, j
    with nogil:
        for row in range(slopes.shape[0]):
            for j in range(columns.shape[0]):
                out[0, row, j] = fine(&slopes[row, columns[j] - 3])
                out[1, row, j] = coarse(&slopes[row, columns[j] - 3])
    return np.asarray(out)


def excess(const float[:, ::1] slopes, const float[:, ::1] medians, float first, float second):
    """The larger of (length / median - 1) / spread, for spreads `first` and `second`."""
    cdef float[:, ::1] out = np.zeros((slopes.shape[0], slopes.shape[1]), np.float32)
    cdef Py_ssize_t row
    with nogil:
        for row in range(slopes.shape[0]):
            row_excess(
                &slopes[row, 0], &out[row, 0], slopes.shape[1],
                1 / (first * medians[0, row]), 1 / first, 1 / (second * medians[1, row]), 1 / second,
            )
    return np.asarray(out)


cdef void row_excess(
    const float* d, float* out, Py_ssize_t size, float gain, float less, float gain2, float less2
) noexcept nogil:
    cdef Py_ssize_t t
    cdef float one, two
    for t in range(4, size - 4):
        one, two = gain * fine(d + t - 3) - less, gain2 * coarse(d + t - 3) - less2
        out[t] = one if one > two else two


def largest_sizes(const float[:, ::1] rows):
    """The largest absolute value in each row."""
    cdef float[::1] out = np.empty(rows.shape[0], np.float32)
    cdef const int* bits
    cdef int top, size
    cdef Py_ssize_t row, j
    with nogil:
        for row in range(rows.shape[0]):
            # Without their signs, floats are ordered as their bits, which compilers vectorise.
            bits, top = <const int*> &rows[row, 0], 0
            for j in range(rows.shape[1]):
                size = bits[j] & 0x7FFFFFFF
                top = size if size > top else top
            memcpy(&out[row], &top, sizeof(float))
    return np.asarray(out)
