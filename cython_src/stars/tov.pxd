# The TOV equations for a block of stars in lockstep, from their centres to the surface.
#
# All stars share the barotrope's steps, and each starts at the end of one, so nothing is looked
# up. With g = -h, e = 4 pi eps / 3 and p = 4 pi P, in km, the unknowns are x = r^2 and
# u = m - e r^3:
#     dx/dg = 2 (r^3 - 2 m x) / (m + p r^3),     du = -r^3 de.
# Neither is stiff at the centre, and the second holds across a density jump. A step is
# three-point Lobatto collocation (fourth order), solved by three passes of substitution.
# docs/method.md derives the equations, and the constants below.

from eos.matter cimport Matter
from numerics.constants cimport PER_KM2, PI
from numerics.interpolation cimport Quadrature, quadrature
from numerics.vector_math cimport LANES, real, round_up, vsqrt

cdef extern from *:
    # Corrections that make the integral of r^3 de exact at a star's centre.
    const double WHOLE_CORRECTION "0.041421356"  # (sqrt(2) - 1) / 10
    const double HALF_CORRECTION "0.039644661"  # (3 - sqrt(2)) / 40
    const double BEND_CORRECTION "0.066697330"  # 3 / 64 + HALF_CORRECTION / 2

cdef enum:
    MAX_STARS = 32

# The stars of one block, densest first.
cdef struct Block:
    const Matter* points
    int count
    int[MAX_STARS] centres  # even point numbers, falling


cdef inline double mean_density(const Matter* point) noexcept nogil:
    return 4.0 / 3.0 * PI * PER_KM2 * point.eps


cdef inline double geometric_pressure(const Matter* point) noexcept nogil:
    return 4.0 * PI * PER_KM2 * point.pressure


cdef inline real* radii_at(real* interior, int point) noexcept nogil:
    """`interior` holds r, then m, of every star at every point; in km."""
    return interior + 2 * MAX_STARS * point


cdef inline real* masses_at(real* interior, int point) noexcept nogil:
    return radii_at(interior, point) + MAX_STARS


cdef inline int admit_star(const Block* block, int point, int* started) noexcept nogil:
    """The first lane that starts afresh at a point. Spare lanes copy the newest star."""
    if started[0] < block.count and block.centres[started[0]] == point:
        started[0] += 1
        return started[0] - 1
    return MAX_STARS


cdef inline real growth(real x, real r3, real u, real e, real p) noexcept nogil:
    """Half of dx/dg."""
    cdef real m = u + e * r3
    return (r3 - (m + m) * x) / (m + p * r3)


cdef inline real mean_cube(real x0, real r0, real x, real r) noexcept nogil:
    """The mean of r^3 over x: exact from the centre, and to second order far from it."""
    return <real>0.5 * (x0 * r0 + x * r) - (r - r0) * (r - r0) * (<real>0.1 * r + <real>0.15 * r0)


cdef inline real half_correction(real r0, real r1, real r2, real bend, real weight) noexcept nogil:
    """What the three-point rule misses of the integral of r^3 de to a step's middle.

    `bend` is the second difference of r^2, and `weight` the whole rule's on the middle point.
    """
    cdef real inner = r1 - r0, outer = r2 - r1
    return (inner + outer) * (
        <real>BEND_CORRECTION * weight * bend - <real>HALF_CORRECTION * (inner * outer * weight)
    )


cdef inline real whole_excess(real r0, real r1, real r2, real weight) noexcept nogil:
    """By how much the rule exceeds the integral of r^3 de over a whole step."""
    cdef real inner = r1 - r0, outer = r2 - r1
    return <real>WHOLE_CORRECTION * (inner * outer * weight) * (inner - outer)


cdef inline void integrate_structure(const Block* block, real* interior) noexcept nogil:
    """Fill `interior` with every star's r and m at each point, from its centre outward."""
    # Suffixes 0, 1 and 2 are a step's inner, middle and outer points; f is `growth`.
    cdef real[MAX_STARS] x0, r0, u0, f0, x1, x2, f1, f2, r1, r2, u1, u2, m1
    # Weights of the integrals over g (for x) and over e (for u), to the middle and to the end.
    cdef real[3] x_half, x_whole, u_half, u_whole
    cdef real e1, e2, p1, p2, g1, g2, bend_weight, drop, central_growth, x, r, cube0, cube1, cube2
    cdef real half = 0.5, tiny = 1e-12
    cdef real* middle_out
    cdef real* outer_out
    cdef const Matter* point
    cdef Quadrature in_g, in_e
    cdef int started = 0, top, fresh, lanes, i, k, _
    for i in range(MAX_STARS):
        x0[i] = r0[i] = u0[i] = f0[i] = 0.0
    for top in range(block.centres[0], 0, -2):
        # The step's matter, which all stars share.
        point = &block.points[top]
        fresh = admit_star(block, top, &started)
        lanes = round_up(started, LANES)
        e1, e2 = mean_density(point - 1), mean_density(point - 2)
        p1, p2 = geometric_pressure(point - 1), geometric_pressure(point - 2)
        central_growth = 1.0 / (mean_density(point) + geometric_pressure(point))
        g1 = 2.0 * (point.enthalpy - (point - 1).enthalpy)
        g2 = 2.0 * (point.enthalpy - (point - 2).enthalpy)
        drop = mean_density(point) - mean_density(point - 1)
        in_g = quadrature(g1, g2)
        in_e = quadrature(drop, mean_density(point) - mean_density(point - 2))
        for k in range(3):
            x_half[k], x_whole[k] = in_g.half[k], in_g.whole[k]
            u_half[k], u_whole[k] = in_e.half[k], in_e.whole[k]
        bend_weight = half * g2 * g2 / (g1 + tiny)  # A density jump has g1 = 0.

        # First pass: Heun's method to the middle, and the parabola through it to the end.
        for i in range(lanes):
            x0[i] = x0[i] if i < fresh else <real>0.0
            r0[i] = r0[i] if i < fresh else <real>0.0
            u0[i] = u0[i] if i < fresh else <real>0.0
            f0[i] = f0[i] if i < fresh else central_growth
            x = x0[i] + g1 * f0[i]
            r = vsqrt(x)
            f1[i] = growth(x, x * r, u0[i] + drop * mean_cube(x0[i], r0[i], x, r), e1, p1)
            x1[i] = x0[i] + half * g1 * (f0[i] + f1[i])
            x2[i] = max(x0[i] + g2 * f0[i] + bend_weight * (f1[i] - f0[i]), x1[i])

        # Two passes of collocation: u from the radii, then the radii from u.
        for _ in range(2):
            for i in range(lanes):
                r1[i], r2[i] = vsqrt(x1[i]), vsqrt(x2[i])
                cube0, cube1, cube2 = x0[i] * r0[i], x1[i] * r1[i], x2[i] * r2[i]
                u1[i] = (
                    u0[i] + u_half[0] * cube0 + u_half[1] * cube1 + u_half[2] * cube2
                    + half_correction(
                        r0[i], r1[i], r2[i], x0[i] + x2[i] - x1[i] - x1[i], u_whole[1]
                    )
                )
                u2[i] = (
                    u0[i] + u_whole[0] * cube0 + u_whole[1] * cube1 + u_whole[2] * cube2
                    - whole_excess(r0[i], r1[i], r2[i], u_whole[1])
                )
                f1[i] = growth(x1[i], cube1, u1[i], e1, p1)
                f2[i] = growth(x2[i], cube2, u2[i], e2, p2)
                m1[i] = u1[i] + e1 * cube1
                u2[i] -= u_whole[2] * cube2  # It returns below, with the last outer radius.
                x1[i] = x0[i] + x_half[0] * f0[i] + x_half[1] * f1[i] + x_half[2] * f2[i]
                x2[i] = x0[i] + x_whole[0] * f0[i] + x_whole[1] * f1[i] + x_whole[2] * f2[i]

        # The outer point becomes the next step's inner one.
        middle_out, outer_out = radii_at(interior, top - 1), radii_at(interior, top - 2)
        for i in range(lanes):
            x0[i], r0[i], f0[i] = x2[i], vsqrt(x2[i]), f2[i]
            cube2 = x2[i] * r0[i]
            u0[i] = u2[i] + u_whole[2] * cube2
            middle_out[i], middle_out[MAX_STARS + i] = r1[i], m1[i]
            outer_out[i], outer_out[MAX_STARS + i] = r0[i], u0[i] + e2 * cube2
