# A merger's likelihood, tabulated in mass ratio and tides.

from libc.math cimport exp

import numpy as np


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
    require(
        binaries.shape[0] >= 2 and binaries.shape[1] == 4 and layout.shape[0] >= 5
        and min(values.shape[0], values.shape[1], values.shape[2]) >= 2,
        "a merger's table is misshapen",
    )
    cdef Curves curves = Curves(mass, log_lambda, branch)
    result = np.empty(curves.rows)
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
        for row in range(curves.rows):
            curve, total = curves.curve(row), 0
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
