# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""The Champagne loop: multiplicative updates of every variance in the model

    Sigma = sum_i gamma_i L_i L_i' + diag(sensors) + sum_k scales_k terms_k + fixed

that lower the cost log|Sigma| + tr(inv(Sigma) C). A part X of Sigma is multiplied by a power of
q / z, where z = tr(inv(Sigma) X) and q = tr(inv(Sigma) C inv(Sigma) X). Hierarchical Bayes adds
a Gamma hyperprior on the gammas, and a free factor on all of Sigma.
"""

import numpy as np

from cython cimport floating
from libc.math cimport exp, log, pow, sqrt
from libc.string cimport memcpy

from . cimport blas

cdef enum:
    BLOCK = 384  # gain columns at a time: they stay in cache, and 1, 2 and 3 divide it


cdef class Model:
    """Sigma and its parts, for data with covariance root root'.

    A square `root` must be lower triangular. `terms` is (sensors, sensors, n_terms). The arrays
    `sensors` and `scales` are updated in place; without `sensors`, the diagonal stays at `floor`.
    After changing any part by hand, call `learn_noise(0)`.
    """

    cdef public double floor  # the least variance of a sensor
    cdef public double shrinkage  # weight of the sensors' common variance, the data's being 1
    cdef public bint scale_free  # whether Sigma is multiplied by the `level` that fits best
    cdef readonly double cost, level
    cdef readonly double[::1] sensors, scales
    cdef readonly double[:, :] noise, sources, whitener, white_root

    cdef bint learn_sensors, is_factorized
    cdef double log_det
    cdef const double[:, :] root, fixed
    cdef const double[::1, :, :] terms
    cdef double[:, :] precision, spread, filtered

    def __init__(
        self, const double[::1, :] root, const double[::1, :] fixed, terms=None, scales=None,
        sensors=None,
    ):
        m, rank = root.shape[0], root.shape[1]
        self.root, self.fixed = root, fixed
        self.terms = np.zeros((m, m, 1), order="F") if terms is None else terms
        self.scales = np.zeros(0) if scales is None else scales
        self.learn_sensors = sensors is not None
        self.sensors = sensors if self.learn_sensors else np.zeros(m)
        self.noise, self.whitener, self.sources, self.precision, self.spread = (
            np.zeros((m, m), order="F") for _ in range(5)
        )
        self.white_root, self.filtered = (np.zeros((m, rank), order="F") for _ in range(2))

    def learn_noise(self, Py_ssize_t n_passes):
        """Update the noise, and return the last change of the cost."""
        cdef double before = self.cost
        with nogil:
            for _ in range(n_passes):
                blas.allow_interrupt()
                if not self.is_factorized:
                    self.invert()
                self.update_noise(1)
                before = self.cost
            self.factorize()
        return self.cost - before

    def compete(self, const double[:, :] sources, double power):
        """Factorise with this covariance of the sources, and then update the noise once."""
        self.sources[:, :] = sources
        with nogil:
            self.factorize()
            self.update_noise(power)

    cdef int invert(self) except -1 nogil:
        """Assemble the lower triangles of the noise and of Sigma, and find Sigma's whitener."""
        cdef Py_ssize_t j, k, m = self.noise.shape[0]
        for j in range(m):  # by columns, which stay in cache
            memcpy(&self.noise[j, j], &self.fixed[j, j], (m - j) * sizeof(double))
            self.noise[j, j] += max(self.sensors[j], self.floor)
            for k in range(self.scales.shape[0]):
                blas.axpy(m - j, self.scales[k], &self.terms[j, j, k], &self.noise[j, j])
            memcpy(&self.whitener[j, j], &self.noise[j, j], (m - j) * sizeof(double))
            blas.axpy(m - j, 1, &self.sources[j, j], &self.whitener[j, j])
        self.log_det = blas.whitener(self.whitener)
        return 0

    cdef int factorize(self) except -1 nogil:
        """Bring the noise, the whitener, the whitened data and the cost up to date."""
        self.invert()
        blas.mirror(self.noise)
        blas.copy(self.root, self.white_root)
        blas.trmm(c'L', c'N', 1, self.whitener, self.white_root)
        self.set_cost(blas.inner(self.white_root, self.white_root))
        self.is_factorized = True
        return 0

    cdef void set_cost(self, double misfit) noexcept nogil:
        cdef double m = self.noise.shape[0]
        self.level = max(misfit / m, 1e-300) if self.scale_free else 1
        self.cost = self.log_det + m * log(self.level) + misfit / self.level

    cdef void update_noise(self, double power) noexcept nogil:
        cdef Py_ssize_t k
        cdef double q, z
        if not self.scales.shape[0] and not self.learn_sensors:
            return
        self.is_factorized = False
        blas.copy(self.whitener, self.precision)
        blas.lauum(self.precision)
        if self.root.shape[0] == self.root.shape[1]:
            blas.copy(self.precision, self.filtered)
            blas.trmm(c'R', c'N', 1, self.root, self.filtered)
        else:
            blas.gemm(c'N', c'N', 1, self.precision, self.root, 0, self.filtered)
        self.set_cost(blas.inner(self.filtered, self.root))
        blas.syrk(c'N', self.filtered, 0, self.spread)
        for k in range(self.scales.shape[0]):
            q = max(blas.symmetric_inner(self.spread, self.terms[:, :, k]), 0)
            z = blas.symmetric_inner(self.precision, self.terms[:, :, k])
            self.scales[k] *= pow(q / z, power)
        if self.learn_sensors:
            self.update_sensors()

    cdef void update_sensors(self) noexcept nogil:
        """Update each sensor's variance, drawn towards their common level."""
        cdef Py_ssize_t i, m = self.sensors.shape[0]
        cdef double variance, level = 0, q = 0, z = 0
        for i in range(m):
            variance = self.sensors[i] = max(self.sensors[i], self.floor)
            q += variance * self.spread[i, i]
            z += variance * self.precision[i, i]
            level += log(variance) / m
        level = exp(level) * q / z
        for i in range(m):
            variance = self.sensors[i]
            q = variance * self.spread[i, i] + self.shrinkage * level / variance
            z = variance * self.precision[i, i] + self.shrinkage
            self.sensors[i] = max(variance * sqrt(q / z), self.floor)


cdef void _source_covariance(
    const floating[:, :] gain, const double[::1] variances, floating[:, :] block,
    floating[:, :] gram, double[:, :] out,
) noexcept nogil:
    """out = sum_i variances_i L_i L_i'."""
    cdef Py_ssize_t i, j, width, start = 0, m = gain.shape[0]
    cdef Py_ssize_t n_orient = gain.shape[1] // max(variances.shape[0], 1)
    cdef floating weight
    cdef const floating* column
    cdef floating* scaled
    gram[:, :] = 0
    while start < gain.shape[1]:
        width = min(<Py_ssize_t> BLOCK, gain.shape[1] - start)
        for j in range(width):
            weight = sqrt(variances[(start + j) // n_orient])
            column, scaled = &gain[0, start + j], &block[0, j]
            for i in range(m):
                scaled[i] = weight * column[i]
        blas.syrk(c'N', block[:, :width], 1, gram)
        start += width
    for j in range(m):
        for i in range(j, m):
            out[i, j] = gram[i, j]
    blas.mirror(out)


cdef void _add_squares(const floating[:, :] a, Py_ssize_t n_orient, double* out) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(a.shape[1]):
        out[j // n_orient] += blas.dot(<int> a.shape[0], &a[0, j], &a[0, j])


cdef floating[:, :] _along_data(
    const floating[:, :] white_root, floating[:, :] white, floating[:, :] product
) noexcept nogil:
    """white_root' white, in the place of `white` or of `product`."""
    if white_root.shape[0] == white_root.shape[1]:
        blas.trmm(c'L', c'T', 1, white_root, white)
        return white
    blas.gemm(c'T', c'N', 1, white_root, white, 0, product)
    return product


cdef void _statistics(
    const floating[:, :] gain, const floating[:, :] whitener, const floating[:, :] white_root,
    floating[:, :] block, floating[:, :] product, double[::1] z, double[::1] q,
) noexcept nogil:
    """z and q of every location."""
    cdef Py_ssize_t width, start = 0, n_orient = gain.shape[1] // max(z.shape[0], 1)
    cdef floating[:, :] white
    z[:] = 0
    q[:] = 0
    while start < gain.shape[1]:
        width = min(<Py_ssize_t> BLOCK, gain.shape[1] - start)
        white = block[:, :width]
        blas.copy(gain[:, start:start + width], white)
        blas.trmm(c'L', c'N', 1, whitener, white)
        _add_squares(white, n_orient, &z[start // n_orient])
        white = _along_data(white_root, white, product[:, :width])
        _add_squares(white, n_orient, &q[start // n_orient])
        start += width


cdef void _convert(const double[:, :] a, floating[:, :] out) noexcept nogil:
    cdef Py_ssize_t i, j
    for j in range(a.shape[1]):
        for i in range(a.shape[0]):
            out[i, j] = a[i, j]


cdef object _buffer(const floating[::1, :] like, rows, columns):
    return np.empty((rows, columns), np.float32 if floating is float else np.float64, order="F")


def statistics(Model model, const floating[::1, :] gain, Py_ssize_t n_orient):
    """z and q of every location in `gain`, under the model as last factorised."""
    m, rank = model.root.shape[0], model.root.shape[1]
    cdef floating[:, :] whitener = _buffer(gain, m, m), root = _buffer(gain, m, rank)
    cdef floating[:, :] block = _buffer(gain, m, BLOCK), product = _buffer(gain, rank, BLOCK)
    cdef double[::1] z = np.empty(gain.shape[1] // n_orient), q = np.empty(z.shape[0])
    with nogil:
        _convert(model.whitener, whitener)
        _convert(model.white_root, root)
        _statistics[floating](gain, whitener, root, block, product, z, q)
    return np.asarray(z), np.asarray(q)


def gram_matrices(Model model, const double[::1, :] gain, double[::1, :] z, double[::1, :] q):
    """Fill Z = L' inv(Sigma) L and Q = L' inv(Sigma) C inv(Sigma) L, as last factorised."""
    cdef double[:, :] white = np.array(gain, order="F")
    cdef double[:, :] product = _buffer(gain, model.root.shape[1], gain.shape[1])
    with nogil:
        blas.trmm(c'L', c'N', 1, model.whitener, white)
        blas.syrk[double](c'T', white, 0, z)
        blas.syrk[double](c'T', _along_data[double](model.white_root, white, product), 0, q)
        blas.mirror(z)
        blas.mirror(q)


def whitener_of(cov):
    """The lower triangular W with W cov W' = I."""
    cdef double[:, :] whitener = np.asfortranarray(np.tril(cov), float)
    with nogil:
        blas.whitener(whitener)
    return np.asarray(whitener)


def place(Model model, const floating[::1, :] gain, const double[::1] variances):
    """Put these sources in the model, and factorise it."""
    m = gain.shape[0]
    cdef floating[:, :] block = _buffer(gain, m, BLOCK), gram = _buffer(gain, m, m)
    with nogil:
        _source_covariance[floating](gain, variances, block, gram, model.sources)
        model.factorize()


def iterate(
    Model model, const floating[::1, :] gain, double[::1] variances, Py_ssize_t n_passes,
    double power, const double[::1] l1=None, const double[::1] prior=None, double weight=0,
):
    """Update `variances` and the noise in place, and return the cost before each pass.

    `power` is 0.5 for the convex bound, under which the cost never rises, and 1 for MacKay's faster
    rule. A location's z is raised by its `l1` over the largest variance. With r = prior /
    variance, the hyperprior adds weight (r - log(r) - 1) for each location to the cost.
    """
    cdef Py_ssize_t i, step, m = gain.shape[0], rank = model.root.shape[1], n = variances.shape[0]
    cdef floating[:, :] whitener = _buffer(gain, m, m), root = _buffer(gain, m, rank)
    cdef floating[:, :] block = _buffer(gain, m, BLOCK), product = _buffer(gain, rank, BLOCK)
    cdef double[::1] z = np.empty(n), q = np.empty(n), costs = np.empty(n_passes)
    cdef double largest, ratio, gained, spent
    if l1 is None:
        l1 = np.zeros(n)
    with nogil:
        for step in range(n_passes):
            blas.allow_interrupt()
            _source_covariance[floating](gain, variances, block, whitener, model.sources)
            model.factorize()
            costs[step] = model.cost
            _convert(model.whitener, whitener)
            _convert(model.white_root, root)
            _statistics[floating](gain, whitener, root, block, product, z, q)
            largest = 1e-300
            for i in range(n):
                largest = max(largest, variances[i])
            for i in range(n):
                gained, spent = q[i] / model.level, z[i] + l1[i] / largest
                if weight:
                    ratio = prior[i] / variances[i]
                    costs[step] += weight * (ratio - log(ratio) - 1)
                    gained += weight * ratio / variances[i]
                    spent += weight / variances[i]
                variances[i] *= pow(gained / spent, power)
            model.update_noise(power)
    return np.asarray(costs)
