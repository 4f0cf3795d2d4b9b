"""Likelihoods that follow each EOS's stable stars, and the perturbative-QCD test.

A curve is a polyline: points i and i + 1 are joined where `branch`, which never falls,
is equal. A mass-radius measurement comes with a frame, (M0, R0, a, b, c), in which it has zero
mean and unit covariance: u = a (M - M0), v = b (M - M0) + c (R - R0).
"""

cimport cython
from libc.math cimport INFINITY, M_PI, M_SQRT1_2, erfc, exp, fabs, log, sqrt

import numpy as np

# The share of a sample density that lies in its broad tail.
cdef double TAIL = 1e-3
TAIL_SHARE = TAIL
# A normal is left out where u^2 + v^2 exceeds its least by this: 1e-4 of its peak.
cdef double NEGLIGIBLE = 18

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

cdef struct Grid:
    const float* values
    Py_ssize_t rows, columns
    double u, v, per_step


cdef inline double lesser(double a, double b) noexcept nogil:
    return a if a < b else b


cdef inline double greater(double a, double b) noexcept nogil:
    return a if a > b else b


cdef inline Frame as_frame(const double* values) noexcept nogil:
    return Frame(values[0], values[1], values[2], values[3], values[4])


@cython.final
cdef class Family:
    """A batch's curves, which it splits into their branches one at a time."""

    cdef const double[:, ::1] masses, ordinates
    cdef const int[:, ::1] numbers
    cdef Py_ssize_t[:, ::1] ends
    cdef Py_ssize_t rows

    def __init__(self, mass, ordinate, branch):
        self.masses, self.ordinates, self.numbers = mass, ordinate, branch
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


cdef inline double nearest_square(const Chord* chord) noexcept nogil:
    """The least u^2 + v^2 on a chord."""
    cdef double start = chord.u * chord.u + chord.v * chord.v
    cdef double slope = chord.u * chord.du + chord.v * chord.dv
    cdef double length = chord.du * chord.du + chord.dv * chord.dv
    if slope >= 0:
        return start
    if slope + length <= 0:
        return start + 2 * slope + length
    return start - slope * slope / length


cdef inline double nearest_on_curve(
    const Frame* frame, const Curve* curve, double lowest
) noexcept nogil:
    """Searches each branch outward from the measured mass, until u alone is too large."""
    cdef double best = INFINITY, u
    cdef Py_ssize_t b, i, start
    cdef Chord chord
    for b in range(curve.branches):
        start = chord_at(curve, b, greater(frame.mass, lowest))
        for i in range(start, curve.last[b]):
            if chord_within(frame, curve, i, i + 1, lowest, INFINITY, &chord):
                if chord.u > 0 and chord.u * chord.u > best:
                    break
                best = lesser(nearest_square(&chord), best)
        for i in range(start - 1, curve.first[b] - 1, -1):
            u = frame.a * (curve.mass[i + 1] - frame.mass)
            if u < 0 and u * u > best:
                break
            if chord_within(frame, curve, i, i + 1, lowest, INFINITY, &chord):
                best = lesser(nearest_square(&chord), best)
    return best


def normal_peak(mass, radius, branch, const double[:, ::1] frames):
    """The sum over `frames` of ln of each bivariate normal at its maximum along the curve."""
    cdef Family family = Family(mass, radius, branch)
    result = np.empty(family.rows)
    cdef double[::1] out = result
    cdef Py_ssize_t row, source
    cdef Frame frame
    cdef Curve curve
    cdef double height = 0, squares
    with nogil:
        for source in range(frames.shape[0]):
            frame = as_frame(&frames[source, 0])
            height += log(frame.a * frame.c / (2 * M_PI))
        for row in range(family.rows):
            curve, squares = family.curve(row), 0
            for source in range(frames.shape[0]):
                frame = as_frame(&frames[source, 0])
                squares += nearest_on_curve(&frame, &curve, 0)
            out[row] = height - 0.5 * squares
    return result


cdef inline double normal_tail(double z, double offset) noexcept nogil:
    """The integral of exp((offset - s^2) / 2) from s = z >= 0 up, free of underflow."""
    if z < 20:
        return sqrt(M_PI / 2) * erfc(z * M_SQRT1_2) * exp(0.5 * offset)
    return exp(0.5 * (offset - z * z)) / (z + 1 / (z + 2 / z))


cdef inline double chord_mean(const Chord* chord, double offset) noexcept nogil:
    """The mean over a chord of exp((offset - u^2 - v^2) / 2)."""
    cdef double u = chord.u + 0.5 * chord.du, v = chord.v + 0.5 * chord.dv
    cdef double length = chord.du * chord.du + chord.dv * chord.dv
    cdef double slope = u * chord.du + v * chord.dv
    cdef double square = slope * slope, along, near, far
    if length < 0.5 and square < 4:  # Taylor series about the middle, good to 2e-4
        return exp(0.5 * (offset - u * u - v * v)) * (
            1 + (square - length) * (1 / 24.0)
            + (square * square - 6 * square * length + 3 * length * length) * (1 / 1920.0)
        )
    length = sqrt(length)
    along = fabs(slope) / length
    offset -= u * u + v * v - along * along
    near, far = along - 0.5 * length, along + 0.5 * length
    if near >= 0:
        return (normal_tail(near, offset) - normal_tail(far, offset)) / length
    return (
        sqrt(2 * M_PI) * exp(0.5 * offset) - normal_tail(-near, offset) - normal_tail(far, offset)
    ) / length


def normal_mean(
    mass, radius, branch, const double[::1] frame_values, double lowest, bint normalised
):
    """ln of the integral of exp(-(u^2 + v^2) / 2) over the mass prior of `next_stretch`.

    A frame with c = 0 measures the mass alone, and needs but one chord for each stretch.
    """
    cdef Family family = Family(mass, radius, branch)
    result = np.empty(family.rows)
    cdef double[::1] out = result
    cdef Frame frame = as_frame(&frame_values[0])
    cdef Py_ssize_t row, i, j, last
    cdef Curve curve
    cdef Stretch part
    cdef Chord chord
    cdef double best, total, reach
    with nogil:
        for row in range(family.rows):
            curve, total, part = family.curve(row), 0, before_stretches()
            best = nearest_on_curve(&frame, &curve, lowest)
            reach = sqrt(best + NEGLIGIBLE) / frame.a
            while next_stretch(&curve, lowest, normalised, &part):
                i = chord_at(&curve, part.branch, greater(frame.mass - reach, part.low))
                last = curve.last[part.branch]
                while i < last and curve.mass[i] < lesser(frame.mass + reach, part.high):
                    j = i + 1 if frame.c else last
                    if chord_within(&frame, &curve, i, j, part.low, part.high, &chord):
                        if nearest_square(&chord) < best + NEGLIGIBLE:
                            total += part.density * chord.dm * chord_mean(&chord, best)
                    i = j
            out[row] = log(total) - 0.5 * best if total else -INFINITY
    return result


cdef inline Grid as_grid(const float[:, ::1] values, const double[::1] layout) noexcept:
    return Grid(
        &values[0, 0], values.shape[0], values.shape[1], layout[0], layout[1], 1 / layout[2]
    )


cdef inline bint on_grid(const Grid* grid, double x, double y) noexcept nogil:
    return (0 <= x) & (x < grid.rows - 1) & (0 <= y) & (y < grid.columns - 1)


cdef inline double bilinear(const Grid* grid, double x, double y) noexcept nogil:
    """At a place on the grid, counted in steps."""
    cdef Py_ssize_t i = <Py_ssize_t>x, j = <Py_ssize_t>y
    cdef const float* cell = grid.values + i * grid.columns + j
    cdef float across = <float>(y - j)
    cdef float low = cell[0] + across * (cell[1] - cell[0])
    cdef float high = cell[grid.columns] + across * (cell[grid.columns + 1] - cell[grid.columns])
    return low + (x - i) * (high - low)


cdef inline double density_at(const Grid* grid, double u, double v) noexcept nogil:
    """The grid's value, which includes the tail; beyond it that tail, a Student t with nu = 4."""
    cdef double x = (u - grid.u) * grid.per_step, y = (v - grid.v) * grid.per_step, spread
    if on_grid(grid, x, y):
        return bilinear(grid, x, y)
    spread = 1 + 0.25 * (u * u + v * v)
    return TAIL / (2 * M_PI * spread * spread * spread)


def sample_density(
    const double[::1] u, const double[::1] v, const float[:, ::1] values, const double[::1] layout
):
    """The density at points of the frame. `layout` is the grid's first u, first v and step."""
    cdef Grid grid = as_grid(values, layout)
    result = np.empty(u.shape[0])
    cdef double[::1] out = result
    cdef Py_ssize_t i
    for i in range(u.shape[0]):
        out[i] = density_at(&grid, u[i], v[i])
    return result


cdef inline double chord_density(
    const Grid* grid, const Chord* chord, double spacing
) noexcept nogil:
    """Its mean by the midpoint rule: nodes at most `spacing` apart, or fewer in the smooth tail."""
    cdef double x = (chord.u - grid.u) * grid.per_step, dx = chord.du * grid.per_step
    cdef double y = (chord.v - grid.v) * grid.per_step, dy = chord.dv * grid.per_step
    cdef double square = chord.du * chord.du + chord.dv * chord.dv, total = 0, share, t
    cdef bint within = on_grid(grid, x, y) & on_grid(grid, x + dx, y + dy)
    cdef Py_ssize_t k, nodes
    if within and square < spacing * spacing:
        return bilinear(grid, x + 0.5 * dx, y + 0.5 * dy)
    if not within and (
        x + dx < 0 or x > grid.rows or y + greater(dy, 0) < 0 or y + lesser(dy, 0) > grid.columns
    ):
        spacing = 0.08 * sqrt(4 + chord.u * chord.u + chord.v * chord.v)
    nodes = 1 + <Py_ssize_t>lesser(sqrt(square) / spacing, 1e5)
    share = 1.0 / nodes
    for k in range(nodes):
        t = (k + 0.5) * share
        if within:
            total += bilinear(grid, x + t * dx, y + t * dy)
        else:
            total += density_at(grid, chord.u + t * chord.du, chord.v + t * chord.dv)
    return total * share


cdef inline double integrate_samples(
    const Frame* frame, const Curve* curve, const Grid* grid, double spacing,
    Py_ssize_t branch, double low, double high,
) noexcept nogil:
    """The integral of `density_at` over mass, along a branch from `low` to `high`."""
    cdef double total = 0
    cdef Py_ssize_t i
    cdef Chord chord
    for i in range(chord_at(curve, branch, low), curve.last[branch]):
        if curve.mass[i] > high:
            break
        if chord_within(frame, curve, i, i + 1, low, high, &chord):
            total += chord.dm * chord_density(grid, &chord, spacing)
    return total


def sample_mean(
    mass, radius, branch, const double[::1] frame_values, double lowest, bint normalised,
    const float[:, ::1] values, const double[::1] layout, double spacing, const double[::1] bulk,
):
    """ln of the integral of `sample_density` over the mass prior of `next_stretch`.

    `bulk` is a range of mass, and a bound on the integral along any one branch outside it.
    """
    cdef Family family = Family(mass, radius, branch)
    result = np.empty(family.rows)
    cdef double[::1] out = result
    cdef Frame frame = as_frame(&frame_values[0])
    cdef Grid grid = as_grid(values, layout)
    cdef Curve curve
    cdef Stretch part
    cdef double total, integral
    cdef Py_ssize_t row
    with nogil:
        for row in range(family.rows):
            curve, total, part = family.curve(row), 0, before_stretches()
            while next_stretch(&curve, lowest, normalised, &part):
                integral = integrate_samples(
                    &frame, &curve, &grid, spacing, part.branch,
                    greater(bulk[0], part.low), lesser(bulk[1], part.high),
                )
                if integral < 300 * bulk[2]:  # In the tail, single kernels stand out.
                    integral = integrate_samples(
                        &frame, &curve, &grid, 0.4 * spacing, part.branch, part.low, part.high
                    )
                total += part.density * integral
            out[row] = log(total) if total else -INFINITY
    return result


cdef inline Py_ssize_t tides_at(
    double m, const Curve* curve, Py_ssize_t* chords, double* tides
) noexcept nogil:
    """Lambda of every stable star of mass m; returns how many there are.

    The search of each branch goes on from its place in `chords`.
    """
    cdef Py_ssize_t b, i, count = 0
    cdef double share
    for b in range(curve.branches):
        if curve.mass[curve.first[b]] < m <= curve.mass[curve.last[b]]:
            i = chords[b]
            while curve.mass[i] >= m:
                i -= 1
            while curve.mass[i + 1] < m:
                i += 1
            chords[b] = i
            share = (m - curve.mass[i]) / (curve.mass[i + 1] - curve.mass[i])
            tides[count] = exp((1 - share) * curve.ordinate[i] + share * curve.ordinate[i + 1])
            count += 1
    return count


cdef inline double next_cut(
    double start, double end, double edge, double t, double cut
) noexcept nogil:
    """`cut`, or if earlier the place after t where a mass going from start to end meets edge."""
    cdef double meeting
    if (edge - start) * (edge - end) < 0:
        meeting = (edge - start) / (end - start)
        if t < meeting < cut:
            return meeting
    return cut


cdef inline double trilinear(
    const float* values, const Py_ssize_t* shape, double x, double y, double z
) noexcept nogil:
    cdef Py_ssize_t i = min(<Py_ssize_t>x, shape[0] - 2), j = <Py_ssize_t>y
    cdef Py_ssize_t k = min(<Py_ssize_t>z, shape[2] - 2), side
    cdef const float* cell
    cdef double low, high
    cdef double[2] faces
    for side in range(2):
        cell = values + ((i + side) * shape[1] + j) * shape[2] + k
        low = cell[0] + (z - k) * (cell[1] - cell[0])
        high = cell[shape[2]] + (z - k) * (cell[shape[2] + 1] - cell[shape[2]])
        faces[side] = low + (y - j) * (high - low)
    return faces[0] + (x - i) * (faces[1] - faces[0])


def merger_integral(
    mass, log_lambda, branch,
    const double[:, ::1] binaries, const float[:, :, ::1] values, const double[::1] layout,
):
    """The integral over mass ratio of a merger's likelihood, averaged over twins.

    A row of `binaries` is (m1, m2, c1, c2), with Lambda-tilde = c1 Lambda1 + c2 Lambda2; the rows
    are evenly spaced in q, over the same range as the first axis of `values`. Its other axes are
    Lambda-tilde and c1 Lambda1 / Lambda-tilde (0 to 1). `layout` is the range of q, the first
    Lambda-tilde, its step, and the tail's height and scale.
    """
    cdef Family family = Family(mass, log_lambda, branch)
    result = np.empty(family.rows)
    cdef double[::1] out = result
    cdef Py_ssize_t[:, ::1] chords = np.empty((2, mass.shape[1]), dtype=np.intp)
    cdef double[:, ::1] tides = np.empty((2, mass.shape[1]))
    cdef Curve curve
    cdef Py_ssize_t cells = binaries.shape[0] - 1, row, cell, b, star, i, j
    cdef Py_ssize_t[2] stars
    cdef double[4] binary
    cdef const double* start
    cdef double total, t, cut, low, high, middle, part, heavier, tilde, y, spread
    cdef double per_step = 1 / layout[2], per_scale = 1 / layout[4]
    cdef double nodes_per_cell = (values.shape[0] - 1.0) / cells
    with nogil:
        for row in range(family.rows):
            curve, total = family.curve(row), 0
            for b in range(curve.branches):
                for star in range(2):
                    chords[star, b] = chord_at(&curve, b, binaries[0, star])
            for cell in range(cells):
                start, t = &binaries[cell, 0], 0
                while t < 1:  # a cell is cut wherever either star leaves or joins a branch
                    cut = 1
                    for b in range(curve.branches):
                        low, high = curve.mass[curve.first[b]], curve.mass[curve.last[b]]
                        for star in range(2):
                            cut = next_cut(start[star], start[4 + star], low, t, cut)
                            cut = next_cut(start[star], start[4 + star], high, t, cut)
                    middle = 0.5 * (t + cut)
                    for i in range(4):
                        binary[i] = start[i] + middle * (start[4 + i] - start[i])
                    for star in range(2):
                        stars[star] = tides_at(
                            binary[star], &curve, &chords[star, 0], &tides[star, 0]
                        )
                    part = 0
                    for i in range(stars[0]):
                        for j in range(stars[1]):
                            heavier = binary[2] * tides[0, i]
                            tilde = heavier + binary[3] * tides[1, j]
                            spread = 1 + tilde * per_scale * tilde * per_scale
                            part += layout[3] / (spread * spread)
                            y = (tilde - layout[1]) * per_step
                            if 0 <= y < values.shape[1] - 1 and tilde > 0:
                                part += trilinear(
                                    &values[0, 0, 0], values.shape,
                                    (cell + middle) * nodes_per_cell, y,
                                    heavier / tilde * (values.shape[2] - 1),
                                )
                    if part > 0:
                        total += part * (cut - t) / (stars[0] * stars[1])
                    t = cut
            out[row] = total * layout[0] / cells
    return result


def pqcd_share(
    const double[:] eps, const double[:] pressure, const double[:] n,
    double mu_high, const double[::1] p_high, const double[::1] n_high,
):
    """The share of the scales that a stable, causal EOS can reach from each low point.

    p_high and n_high are at evenly weighted scales, and linear between them.
    """
    result = np.zeros(eps.shape[0])
    cdef double[::1] out = result
    cdef Py_ssize_t row, i, test, cells = p_high.shape[0] - 1
    cdef double mu, gap, least_n, least_p, most_p_per_n, low, high, total
    cdef double[3] before, after
    with nogil:
        for row in range(eps.shape[0]):
            mu = (eps[row] + pressure[row]) / n[row]
            if not 0 < mu < mu_high:
                continue
            gap = 0.5 * (mu_high * mu_high - mu * mu)
            least_n, least_p = n[row] * mu_high / mu, pressure[row] + n[row] * gap / mu
            most_p_per_n = gap / mu_high
            total = 0
            for i in range(cells + 1):
                after[0] = n_high[i] - least_n
                after[1] = p_high[i] - least_p
                after[2] = n_high[i] * most_p_per_n - (p_high[i] - pressure[row])
                if i:
                    low, high = 0, 1
                    for test in range(3):
                        if before[test] <= 0 and after[test] <= 0:
                            high = 0
                        elif before[test] <= 0:
                            low = greater(low, before[test] / (before[test] - after[test]))
                        elif after[test] <= 0:
                            high = lesser(high, before[test] / (before[test] - after[test]))
                    total += greater(high - low, 0)
                for test in range(3):
                    before[test] = after[test]
            out[row] = total / cells
    return result
