# Static tides and slow rotation on top of solved stars. Both obey r dv/dr = C - B v - v^2.
#
# For tides v = y - 4 pi r^3 eps / (m + 4 pi r^3 P), which has no cs2 in its equation and is
# continuous across density jumps, the surface of a self-bound star included. For rotation
# v = d ln(omega) / d ln(r), of the frame dragging.

from eos.matter cimport Matter
from numerics.vector_math cimport LANES, real, round_up, vlog
from stars.tov cimport (
    MAX_STARS, Block, admit_star, geometric_pressure, masses_at, mean_density, radii_at,
)

cdef enum Perturbation:
    TIDE
    ROTATION


cdef inline void fill_coefficients(
    Perturbation kind, const Block* block, real* interior, int point, int lanes,
    real* rate, real* B, real* C,
) noexcept nogil:
    """B, C and rate = d ln(r) / dg for every star at one point."""
    cdef const real* radius = radii_at(interior, point)
    cdef const real* mass = masses_at(interior, point)
    cdef real rho = 3.0 * mean_density(&block.points[point])
    cdef real p = geometric_pressure(&block.points[point])
    cdef real r, m, x, source, gap, inverse, metric, q, force
    cdef int i
    for i in range(lanes):
        r, m = radius[i], mass[i]
        x = r * r
        source, gap = m + p * x * r, r - m - m
        inverse = <real>1.0 / (source * gap)
        metric = r * source * inverse  # 1 / (1 - 2 m / r)
        rate[i] = gap * gap * inverse
        if kind == TIDE:
            q = rho * x * r * gap * inverse
            force = source * source * inverse
            B[i] = q + q + metric * (<real>1.0 + x * (p - rho))
            C[i] = (
                metric * (<real>6.0 - q - x * (q * (p + p) + (<real>5.0 * rho + <real>9.0 * p)))
                + <real>4.0 * force * force - <real>3.0 * q * m * gap * inverse
            )
        else:
            B[i] = <real>3.0 - x * metric * (rho + p)
            C[i] = <real>4.0 * x * metric * (rho + p)


cdef inline void integrate_perturbation(
    Perturbation kind, const Block* block, real* interior, double* at_surface
) noexcept nogil:
    """Lobatto collocation, solved implicitly since the equation is stiff near the centre."""
    cdef real[MAX_STARS] v0, slope0, rate1, B1, C1, rate2, B2, C2
    cdef real central, g0, g1, g2, v, k0, w1, w2, k1, k2, damp1, damp2, inverse
    cdef real a11, a12, a21, a22, b1, b2, d1, d2, m11, m12, m21, m22
    cdef real one = 1.0
    cdef const real* inner
    cdef const real* outer
    cdef bint going
    cdef const Matter* point
    cdef double to_middle, to_end, density
    cdef int started = 0, top, fresh, lanes, i
    for i in range(MAX_STARS):
        v0[i] = slope0[i] = 0.0
    for top in range(block.centres[0], 0, -2):
        point = &block.points[top]
        fresh = admit_star(block, top, &started)
        lanes = round_up(started, LANES)
        density = mean_density(point)
        central = 2.0 - 3.0 * density / (density + geometric_pressure(point))
        central = central if kind == TIDE else <real>0.0
        to_middle = point.enthalpy - (point - 1).enthalpy
        to_end = point.enthalpy - (point - 2).enthalpy
        g0, g1, g2 = 4.0 * to_middle - to_end, to_end, 3.0 * to_end - 4.0 * to_middle
        fill_coefficients(kind, block, interior, top - 1, lanes, rate1, B1, C1)
        fill_coefficients(kind, block, interior, top - 2, lanes, rate2, B2, C2)
        inner, outer = radii_at(interior, top), radii_at(interior, top - 2)
        for i in range(lanes):
            # At a centre the slope is 0 / 0, so it is extrapolated from the other two points.
            # A core much smaller than this step leaves no trace in v, and counts as a centre too.
            going = (i < fresh) & (inner[i] > <real>0.2 * outer[i])
            v = v0[i] if going else central
            k0 = g0 * slope0[i] if going else <real>0.0
            a11 = <real>(1.0 / 3.0) if going else <real>0.75
            a12 = <real>(-1.0 / 24.0) if going else <real>(-0.25)
            a21 = <real>(2.0 / 3.0) if going else one
            a22 = <real>(1.0 / 6.0) if going else <real>0.0
            w1, w2 = g1 * rate1[i], g2 * rate2[i]
            k1, k2 = w1 * (C1[i] - v * (B1[i] + v)), w2 * (C2[i] - v * (B2[i] + v))
            damp1, damp2 = w1 * (B1[i] + v + v), w2 * (B2[i] + v + v)
            m11, m12, m21, m22 = one + a11 * damp1, a12 * damp2, a21 * damp1, one + a22 * damp2
            inverse = one / (m11 * m22 - m12 * m21)
            b1 = <real>(5.0 / 24.0) * k0 + a11 * k1 + a12 * k2
            b2 = <real>(1.0 / 6.0) * k0 + a21 * k1 + a22 * k2
            d1, d2 = (m22 * b1 - m12 * b2) * inverse, (m11 * b2 - m21 * b1) * inverse
            # A second solve takes in the term that is quadratic in the change of v.
            k1, k2 = w1 * d1 * d1, w2 * d2 * d2
            v += d2 - (m11 * (a21 * k1 + a22 * k2) - m21 * (a11 * k1 + a12 * k2)) * inverse
            v0[i] = v
            slope0[i] = rate2[i] * (C2[i] - v * (B2[i] + v))
    for i in range(block.count):
        at_surface[i] = v0[i]


cdef inline double log_tidal_deformability(double C, double y) noexcept nogil:
    """ln Lambda, from the compactness and y just outside the surface (Hinderer 2008)."""
    cdef double gap = 1.0 - 2.0 * C
    cdef double numerator = gap * gap * (2.0 - y + 2.0 * C * (y - 1.0))
    cdef double denominator = 3.0 * numerator * vlog(gap) + 2.0 * C * (
        6.0 - 3.0 * y + 3.0 * C * (5.0 * y - 8.0)
        + 2.0 * C * C * (13.0 - 11.0 * y + C * (3.0 * y - 2.0) + 2.0 * C * C * (1.0 + y))
    )
    return vlog(16.0 / 15.0 * numerator / denominator)
