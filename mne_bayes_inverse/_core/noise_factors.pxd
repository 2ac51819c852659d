cdef class Factors:
    cdef readonly Py_ssize_t count
    cdef public double edge
    cdef public bint regress
    cdef double[:, :] patterns, filters, scratch, columns, factor, projected
    cdef double[:, :] axes, form, small, product
    cdef double[::1] excess, values, work

    cdef int update(
        self, const double[:, :] root, const double[:, :] sources, const double[:, :] noise,
        const double[:, :] brain,
    ) except -1 nogil
    cdef int find_excess(self, const double[:, :] root) except -1 nogil
    cdef void drop_cheap_axes(self, Py_ssize_t n) noexcept nogil
    cdef int restrict(self, Py_ssize_t n, double limit) except -1 nogil
