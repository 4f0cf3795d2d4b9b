"""The sampler's loops: a Student-t mixture, and Metropolis-Hastings steps that it proposes.

Points are in probit space, z = Phi^-1(unit), where the prior is a standard normal. Every sum is
a plain loop in a fixed order: BLAS would make the bits depend on batch shape and thread count.
"""

import numpy as np

from libc.math cimport INFINITY, M_PI, M_SQRT1_2, erfc, exp, lgamma, log, sqrt

from numerics.checks cimport require

cdef enum:
    # The most components. Loops of a fixed length stay in registers.
    ROOM = 8

cdef enum:
    # Columns of a local move's uniform numbers.
    COMPONENT
    SIZE

# A walker's running sums. Weights are L * prior / proposal, of independent proposals, over the
# largest so far.
cdef struct Tallies:
    double steps, accepted, independent, independent_accepted, candidates
    double log_largest_weight, weight_sum, squared_weight_sum

TALLIES = tuple(<object>Tallies(0, 0, 0, 0, 0, 0, 0, 0))

# Keeps a point that rounds to a face of the cube (8.2 sd out) where every prior is finite.
cdef double CUBE_MARGIN = 2.0**-53
# Local moves span a decade of sizes, so that some suit each part of the posterior.
cdef double LOG_SIZE_RANGE = log(10.0)
# A point adds nothing measurable to a component that claims less of it than this.
cdef double LEAST_CLAIM = 1e-3


cdef inline double whole_power(double base, int exponent) noexcept nogil:
    cdef double result = 1.0
    while exponent:
        if exponent & 1:
            result *= base
        base *= base
        exponent >>= 1
    return result


cdef inline Py_ssize_t pick(const double *shares, Py_ssize_t n, double position) noexcept nogil:
    """The share that holds `position`, when the shares are laid end to end."""
    cdef Py_ssize_t k
    for k in range(n - 1):
        position -= shares[k]
        if position < 0:
            return k
    return n - 1


cdef class Mixture:
    """Student-t components with `tails` degrees of freedom; tails + dimension must be even."""

    cdef readonly Py_ssize_t size, dimension
    cdef readonly int tails
    cdef int exponent
    cdef double log_norm
    cdef const double[::1] weights
    cdef const double[:, ::1] means
    cdef double[:, :, ::1] factors
    # The last index is the component, so that the loops over it vectorise.
    cdef double[:, :, ::1] whitening
    cdef double[:, ::1] whitened_means
    cdef double[::1] heights, distances, claims

    def __init__(self, weights, means, const double[:, :, ::1] covariances, int tails):
        cdef Py_ssize_t k
        self.weights, self.means, self.tails = weights, means, tails
        self.size, self.dimension = means.shape
        if (tails + self.dimension) % 2 or self.size > ROOM:
            raise ValueError(f"tails + dimension must be even, and components at most {ROOM}")
        require(
            weights.shape == (self.size,)
            and np.shape(covariances) == (self.size, self.dimension, self.dimension),
            "the weights, means and covariances differ in size",
        )
        self.exponent = (tails + self.dimension) // 2
        self.log_norm = (
            lgamma(self.exponent) - lgamma(0.5 * tails) - 0.5 * self.dimension * log(tails * M_PI)
        )
        self.factors = np.zeros((self.size, self.dimension, self.dimension))
        self.whitening = np.zeros((self.dimension, self.dimension, ROOM))
        self.whitened_means = np.zeros((self.dimension, ROOM))
        self.heights, self.distances, self.claims = np.zeros((3, self.size))
        for k in range(self.size):
            self.factorise(k, covariances[k])

    cdef int factorise(self, Py_ssize_t k, const double[:, ::1] covariance) except -1:
        """Component k's Cholesky factor, the inverse of that, and its peak height."""
        cdef Py_ssize_t i, j, m
        cdef double total, log_height = log(self.weights[k])
        cdef double[:, ::1] factor = self.factors[k]
        for i in range(self.dimension):
            for j in range(i + 1):
                total = covariance[i, j]
                for m in range(j):
                    total -= factor[i, m] * factor[j, m]
                if i == j and not total > 0:
                    raise ValueError("a covariance is not positive definite")
                factor[i, j] = sqrt(total) if i == j else total / factor[j, j]
            for j in range(i + 1):
                total = 1.0 if i == j else 0.0
                for m in range(j, i):
                    total -= factor[i, m] * self.whitening[m, j, k]
                self.whitening[i, j, k] = total / factor[i, i]
                self.whitened_means[i, k] += self.whitening[i, j, k] * self.means[k, j]
            log_height -= log(factor[i, i])
        # The root, so that no height overflows however narrow the component is.
        self.heights[k] = exp(log_height / self.exponent)
        return 0

    cdef double log_density(self, const double *z) noexcept nogil:
        """ln q(z). Leaves each component's squared distance from z, and its share of q(z)."""
        cdef Py_ssize_t i, j, k, size = self.size
        cdef double *claims = &self.claims[0]
        cdef double distances[ROOM]
        cdef double whitened[ROOM]
        cdef const double *row
        cdef double largest = 0.0, total = 0.0
        for k in range(ROOM):
            distances[k] = 0.0
        for i in range(self.dimension):
            row = &self.whitened_means[i, 0]
            for k in range(ROOM):
                whitened[k] = -row[k]
            row = &self.whitening[i, 0, 0]
            for j in range(i + 1):
                for k in range(ROOM):
                    whitened[k] += row[k] * z[j]
                row += ROOM
            for k in range(ROOM):
                distances[k] += whitened[k] * whitened[k]
        for k in range(size):
            self.distances[k] = distances[k]
            claims[k] = self.heights[k] * self.tails / (self.tails + distances[k])
            largest = max(largest, claims[k])
        for k in range(size):
            claims[k] = whole_power(claims[k] / largest, self.exponent)
            total += claims[k]
        for k in range(size):
            claims[k] /= total
        return self.log_norm + self.exponent * log(largest) + log(total)

    def log_prior_ratios(self, const double[:, ::1] points):
        """ln prior(z) - ln q(z)."""
        cdef Py_ssize_t n, i
        cdef double squares
        require(points.shape[1] == self.dimension, "the points have another dimension")
        ratios = np.empty(points.shape[0])
        cdef double[::1] ratio = ratios
        with nogil:
            for n in range(points.shape[0]):
                squares = self.dimension * log(2 * M_PI)
                for i in range(self.dimension):
                    squares += points[n, i] * points[n, i]
                ratio[n] = -0.5 * squares - self.log_density(&points[n, 0])
        return ratios

    cdef void scatter(
        self, Py_ssize_t k, double scale, const double *normals, double *z
    ) noexcept nogil:
        """A normal draw about component k's mean, `scale` times as wide as the component."""
        cdef Py_ssize_t i, j
        cdef double total
        for i in range(self.dimension):
            total = 0.0
            for j in range(i + 1):
                total += self.factors[k, i, j] * normals[j]
            z[i] = self.means[k, i] + scale * total

    def draw(self, generator, Py_ssize_t count):
        cdef Py_ssize_t n, k
        cdef const double[:, ::1] normals = generator.standard_normal((count, self.dimension))
        cdef const double[::1] positions = generator.random(count)
        cdef const double[::1] chi_squares = generator.chisquare(self.tails, count)
        points = np.empty((count, self.dimension))
        cdef double[:, ::1] z = points
        with nogil:
            for n in range(count):
                k = pick(&self.weights[0], self.size, positions[n])
                self.scatter(k, sqrt(self.tails / chi_squares[n]), &normals[n, 0], &z[n, 0])
        return points

    def moments(self, const double[:, ::1] points, const double[::1] weights):
        """The E step: each component's weight sum, and first and second moments about its mean.

        The weighted sum of ln q comes last.
        """
        cdef Py_ssize_t n, i, j, k, d = self.dimension
        cdef double claim, weighted, score = 0.0
        require(points.shape[1] == d and weights.shape[0] == points.shape[0], "misshapen points")
        mass_array, first_array = np.zeros(self.size), np.zeros((self.size, d))
        second_array = np.zeros((self.size, d, d))
        cdef double[::1] mass = mass_array, offset = np.empty(d)
        cdef double[:, ::1] first = first_array
        cdef double[:, :, ::1] second = second_array
        with nogil:
            for n in range(points.shape[0]):
                score += weights[n] * self.log_density(&points[n, 0])
                for k in range(self.size):
                    if self.claims[k] < LEAST_CLAIM:
                        continue
                    claim = weights[n] * self.claims[k]
                    mass[k] += claim
                    for i in range(d):
                        offset[i] = points[n, i] - self.means[k, i]
                    for i in range(d):
                        weighted = claim * offset[i]
                        first[k, i] += weighted
                        for j in range(d):
                            second[k, i, j] += weighted * offset[j]
        return mass_array, first_array, second_array, score


cdef class Moves:
    """A run of Metropolis-Hastings steps, whose likelihoods are asked for in batches.

    Slot 0 holds the starting point and slot i the proposal of step i. A local move is reversible
    with respect to the mixture q, so it is accepted by the ratio of the weights L * prior / q. An
    independent one comes from q times its chance of passing the screen, which divides its weight.
    """

    cdef readonly object points, log_weights, log_chances, path
    cdef Mixture mixture
    cdef double step_size
    cdef const unsigned char[::1] local
    cdef const double[::1] log_thresholds, chi_squares
    cdef const double[:, ::1] normals, uniforms
    cdef double[:, ::1] z
    cdef double[::1] log_weight, log_chance
    # Each local proposal gets a new label, and remembers the label of the point that it left.
    cdef Py_ssize_t[::1] label, origin, slot_after, wanted
    cdef Py_ssize_t steps, settled, labels_used

    def __init__(self, Mixture mixture, double step_size, numbers):
        """`numbers` holds each step's kind and random numbers."""
        self.mixture, self.step_size = mixture, step_size
        self.local, self.log_thresholds = numbers.local.view(np.uint8), numbers.log_thresholds
        self.normals, self.uniforms = numbers.normals, numbers.uniforms
        self.chi_squares = numbers.chi_squares
        self.steps = len(numbers.local)
        needed = self.steps if numbers.local.any() else 0
        require(
            self.log_thresholds.shape[0] == self.steps
            and min(map(len, (numbers.normals, numbers.uniforms, numbers.chi_squares))) >= needed
            and (self.normals.shape[1], self.uniforms.shape[1]) == (mixture.dimension, 2),
            "a step lacks its random numbers",
        )
        slots = self.labels_used = self.steps + 1
        self.z = self.points = np.empty((slots, mixture.dimension))
        self.log_weight = self.log_weights = np.empty(slots)
        self.log_chance = self.log_chances = np.empty(slots)
        self.slot_after = self.path = np.zeros(slots, np.intp)
        self.label, self.origin = np.arange(slots), np.full(slots, -1, np.intp)
        self.wanted = np.empty(slots, np.intp)

    cdef void propose_near(self, Py_ssize_t slot, Py_ssize_t current) noexcept nogil:
        """Draw a component and its scale given the current point; then a Crank-Nicolson step."""
        cdef Py_ssize_t j, k, step = slot - 1
        cdef double size, scale, memory
        self.mixture.log_density(&self.z[current, 0])
        k = pick(&self.mixture.claims[0], self.mixture.size, self.uniforms[step, <int>COMPONENT])
        scale = sqrt((self.mixture.tails + self.mixture.distances[k]) / self.chi_squares[step])
        size = self.step_size * exp(LOG_SIZE_RANGE * (self.uniforms[step, <int>SIZE] - 0.5))
        size = min(size, 1.0)
        memory = sqrt(1.0 - size * size)
        self.mixture.scatter(k, size * scale, &self.normals[step, 0], &self.z[slot, 0])
        for j in range(self.mixture.dimension):
            self.z[slot, j] += memory * (self.z[current, j] - self.mixture.means[k, j])
        self.origin[slot] = self.label[current]
        self.label[slot] = self.labels_used
        self.labels_used += 1

    cdef inline bint accepts(self, Py_ssize_t slot, Py_ssize_t current) noexcept nogil:
        cdef double log_ratio = self.log_weight[slot] - self.log_weight[current]
        if not self.local[slot - 1]:
            log_ratio += self.log_chance[current] - self.log_chance[slot]
        return self.log_thresholds[slot - 1] < log_ratio

    def walk(self, Py_ssize_t depth):
        """Follow the chain, and return the slots whose weights it needs next: none when done.

        Slot 0 and the independent slots must be filled first. A local move not yet evaluated is
        presumed rejected, and up to `depth` are asked for after each accepted independent move.
        A wrong presumption costs evaluations, and never changes the chain.
        """
        cdef Py_ssize_t i, count = 0, open_moves = 0, current = self.slot_after[self.settled]
        with nogil:
            for i in range(self.settled + 1, self.steps + 1):
                if self.local[i - 1] and self.origin[i] != self.label[current]:
                    if open_moves < depth:
                        self.propose_near(i, current)
                        self.wanted[count] = i
                        count += 1
                        open_moves += 1
                elif self.accepts(i, current):
                    current = i
                    if not self.local[i - 1]:
                        open_moves = 0
                if count == 0:
                    self.slot_after[i] = current
                    self.settled = i
        return np.array(self.wanted[:count])

    def tally(self, double[::1] sums, Py_ssize_t candidates):
        """Add the finished steps one by one, so that the sums ignore where runs were cut."""
        cdef Py_ssize_t i
        cdef double log_weight, weight, shrink
        cdef bint accepted
        require(sums.shape[0] == len(TALLIES), "the sums do not fit the tallies")
        cdef Tallies* tallies = <Tallies*>&sums[0]
        tallies.steps += self.steps
        tallies.candidates += candidates
        for i in range(1, self.steps + 1):
            accepted = self.slot_after[i] == i
            tallies.accepted += accepted
            if self.local[i - 1]:
                continue
            tallies.independent += 1
            tallies.independent_accepted += accepted
            log_weight = self.log_weight[i] - self.log_chance[i]
            if log_weight == -INFINITY:
                continue
            if tallies.weight_sum == 0:
                tallies.log_largest_weight = log_weight
            elif log_weight > tallies.log_largest_weight:
                shrink = exp(tallies.log_largest_weight - log_weight)
                tallies.weight_sum *= shrink
                tallies.squared_weight_sum *= shrink * shrink
                tallies.log_largest_weight = log_weight
            weight = exp(log_weight - tallies.log_largest_weight)
            tallies.weight_sum += weight
            tallies.squared_weight_sum += weight * weight


def to_unit(const double[:, ::1] points):
    """Probit points as points of the unit cube."""
    cdef Py_ssize_t i, j
    units = np.empty((points.shape[0], points.shape[1]))
    cdef double[:, ::1] unit = units
    for i in range(points.shape[0]):
        for j in range(points.shape[1]):
            unit[i, j] = 0.5 * erfc(-M_SQRT1_2 * points[i, j])
            unit[i, j] = min(max(unit[i, j], CUBE_MARGIN), 1.0 - CUBE_MARGIN)
    return units
