# Cubic Hermite pieces on t in [0, 1], and three-point quadrature.

from libc.math cimport fabs, sqrt

cdef struct Cubic:
    double c0, c1, c2, c3

# Integrals of f dg from the first of three evenly spaced points to the second (`half`) and to the
# third (`whole`), as weights on f; f and g are both taken as quadratics.
cdef struct Quadrature:
    double[3] half
    double[3] whole


cdef inline Cubic hermite(double start, double end, double rate0, double rate1) noexcept nogil:
    """The cubic with these values and d/dt at t = 0 and 1."""
    cdef Cubic cubic
    cubic.c0 = start
    cubic.c1 = rate0
    cubic.c2 = 3.0 * (end - start) - 2.0 * rate0 - rate1
    cubic.c3 = rate0 + rate1 - 2.0 * (end - start)
    return cubic


cdef inline double value_at(Cubic cubic, double t) noexcept nogil:
    return cubic.c0 + t * cubic.c1 + t * t * (cubic.c2 + t * cubic.c3)


cdef inline double rate_at(Cubic cubic, double t) noexcept nogil:
    return cubic.c1 + t * (2.0 * cubic.c2 + 3.0 * t * cubic.c3)


cdef inline double invert_rising(Cubic cubic, double value) noexcept nogil:
    """The t at which a rising cubic has a value: Newton's method, kept inside a bracket."""
    cdef double low = 0.0, high = 1.0, rise = cubic.c1 + cubic.c2 + cubic.c3
    cdef double t = (value - cubic.c0) / rise, miss, step
    cdef int _
    if not 0.0 < t < 1.0:
        return 1.0 if t >= 1.0 else 0.0
    for _ in range(50):
        miss = value_at(cubic, t) - value
        step = miss / rate_at(cubic, t)
        if fabs(step) < 1e-5:
            return t - step
        if miss > 0.0:
            high = t
        else:
            low = t
        t -= step
        if not low < t < high:
            t = 0.5 * (low + high)
    return t


cdef inline int turning_points(Cubic cubic, double* places) noexcept nogil:
    """Count the zeros of d/dt inside (0, 1), and list them in order."""
    cdef double discriminant = cubic.c2 * cubic.c2 - 3.0 * cubic.c1 * cubic.c3
    cdef double q, one, other
    cdef int count = 0
    if not discriminant > 0.0:
        return 0
    q = -cubic.c2 - (sqrt(discriminant) if cubic.c2 > 0.0 else -sqrt(discriminant))
    one, other = cubic.c1 / q, q / (3.0 * cubic.c3)
    if other < one:
        one, other = other, one
    if 0.0 < one < 1.0:
        places[count] = one
        count += 1
    if 0.0 < other < 1.0:
        places[count] = other
        count += 1
    return count


cdef inline Quadrature quadrature(double to_middle, double to_end) noexcept nogil:
    """Weights for a g that has changed by these amounts at the second and third points."""
    cdef Quadrature weights
    weights.half[0] = (7.0 * to_middle - to_end) * (1.0 / 12.0)
    weights.half[1] = (6.0 * to_middle + to_end) * (1.0 / 12.0)
    weights.half[2] = to_middle * (-1.0 / 12.0)
    weights.whole[0] = (4.0 * to_middle - to_end) * (1.0 / 6.0)
    weights.whole[1] = to_end * (2.0 / 3.0)
    weights.whole[2] = (3.0 * to_end - 4.0 * to_middle) * (1.0 / 6.0)
    return weights
