# What the likelihoods share: each EOS's stable stars, and the prior on a star's mass.
#
# A curve is a polyline: points i and i + 1 are joined where `branch`, which never falls, is equal.
# A mass-radius measurement comes with a frame, (M0, R0, a, b, c), in which it has zero mean and
# unit covariance: u = a (M - M0), v = b (M - M0) + c (R - R0).

cimport cython

import numpy as np

from numerics.checks cimport require

cdef struct Frame:
    double mass, radius, a, b, c

cdef struct Curve:
    const double* mass  # rises within a branch
    const double* ordinate  # the radius, or ln Lambda
    Py_ssize_t branches
    Py_ssize_t* first  # each branch's first and last point
    Py_ssize_t* last

# Part of one branch, over which the prior on a star's mass has one density.
cdef struct Stretch:
    Py_ssize_t branch
    double low, high, density

cdef struct Chord:
    double u, v, du, dv, dm


cdef inline double lesser(double a, double b) noexcept nogil:
    return a if a < b else b


cdef inline double greater(double a, double b) noexcept nogil:
    return a if a > b else b


cdef Frame as_frame(const double[::1] values) except *:
    require(values.shape[0] == 5, "a frame has five numbers")
    return Frame(values[0], values[1], values[2], values[3], values[4])


@cython.final
cdef class Curves:
    """A batch's curves, which it splits into their branches one at a time."""

    cdef const double[:, ::1] masses, ordinates
    cdef const int[:, ::1] numbers
    cdef Py_ssize_t[:, ::1] ends
    cdef Py_ssize_t rows

    def __init__(self, mass, ordinate, branch):
        self.masses, self.ordinates, self.numbers = mass, ordinate, branch
        require(mass.shape == ordinate.shape == branch.shape, "the curves differ in shape")
        self.ends = np.empty((2, mass.shape[1]), dtype=np.intp)
        self.rows = mass.shape[0]

    cdef Curve curve(self, Py_ssize_t row) noexcept nogil:
        """Valid until the next call. A row of NaN has no branches."""
        cdef Curve curve = Curve(
            &self.masses[row, 0], &self.ordinates[row, 0], 0, &self.ends[0, 0], &self.ends[1, 0]
        )
        cdef const int* number = &self.numbers[row, 0]
        cdef Py_ssize_t first = 0, last, end = self.masses.shape[1] - 1
        while first < end:
            last = end if number[end] == number[first] else first
            while last < end and number[last + 1] == number[first]:
                last += 1
            if curve.mass[last] > curve.mass[first]:
                curve.first[curve.branches], curve.last[curve.branches] = first, last
                curve.branches += 1
            first = last + 1
        return curve


cdef inline Py_ssize_t chord_at(const Curve* curve, Py_ssize_t branch, double m) noexcept nogil:
    """The first point of the branch's chord that holds the mass m, or is nearest to it."""
    cdef Py_ssize_t i = curve.first[branch], count = curve.last[branch] - i, half
    while count > 1:
        half = count >> 1
        i += half * (curve.mass[i + half] < m)
        count -= half
    return i


cdef inline double mass_range(const Curve* curve, double lowest) noexcept nogil:
    """Summed over the branches, above `lowest`."""
    cdef double total = 0
    cdef Py_ssize_t b
    for b in range(curve.branches):
        total += greater(curve.mass[curve.last[b]] - greater(curve.mass[curve.first[b]], lowest), 0)
    return total


cdef inline bint next_stretch(
    const Curve* curve, double lowest, bint normalised, Stretch* stretch
) noexcept nogil:
    """Move on through the stable stars above `lowest`, from `before_stretches()`; false at the end.

    The prior is 1 a solar mass, which twins divide among them; or if `normalised`, it is the same
    for every star and adds up to 1.
    """
    cdef Py_ssize_t b, stars = 0
    cdef double low, high
    while stretch.branch < curve.branches:
        low = greater(curve.mass[curve.first[stretch.branch]], lowest)
        stretch.low = greater(low, stretch.high)
        stretch.high = curve.mass[curve.last[stretch.branch]]
        if stretch.low < stretch.high:
            break
        stretch.branch, stretch.high = stretch.branch + 1, 0
    else:
        return False
    if normalised:
        stretch.density = 1 / mass_range(curve, lowest)
        return True
    for b in range(curve.branches):
        low, high = curve.mass[curve.first[b]], curve.mass[curve.last[b]]
        if stretch.low < high:
            stars += low <= stretch.low
            stretch.high = lesser(stretch.high, high if low <= stretch.low else low)
    stretch.density = 1.0 / stars
    return True


cdef inline Stretch before_stretches() noexcept nogil:
    return Stretch(0, 0, 0, 0)


cdef inline bint chord_within(
    const Frame* frame, const Curve* curve, Py_ssize_t i, Py_ssize_t j, double low, double high,
    Chord* chord,
) noexcept nogil:
    """The part between two masses of the chord from point i to point j; false if there is none."""
    cdef double m = curve.mass[i], r = curve.ordinate[i]
    cdef double dm = curve.mass[j] - m, dr = curve.ordinate[j] - r, slope
    if lesser(curve.mass[j], high) <= greater(m, low):
        return False
    if m < low or curve.mass[j] > high:
        slope = dr / dm
        r += slope * greater(low - m, 0)
        m = greater(m, low)
        dm = lesser(curve.mass[j], high) - m
        dr = slope * dm
    chord.dm = dm
    chord.u = frame.a * (m - frame.mass)
    chord.v = frame.b * (m - frame.mass) + frame.c * (r - frame.radius)
    chord.du = frame.a * dm
    chord.dv = frame.b * dm + frame.c * dr
    return True
