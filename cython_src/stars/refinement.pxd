# Halves steps, and adds stars, wherever the family of an EOS is not yet resolved.
#
# A model places its steps by its matter alone. Two things show only in the stars: a spline that
# misses a sharp bend in M(P_c), and a star whose small dense core lies just inside a long step.

from libc.math cimport INFINITY, fabs
from libc.string cimport memset

from eos.barotrope cimport MAX_POINTS, Barotrope, halve_step, is_break
from eos.matter cimport Matter
from stars.family cimport (
    LIGHTEST_MASS, LOG_LAMBDA, MASS, RADIUS, Family, FamilyScratch, Knot, log_pressure, mass_of,
)

cdef extern from *:
    # What a spline may miss at the default setting, by its own estimate.
    const double MASS_TOLERANCE "8e-4"
    const double TURN_TOLERANCE "1.4e-4"  # in mass, where that may have a maximum or minimum
    const double RADIUS_TOLERANCE "3e-3"
    const double TIDE_TOLERANCE "5e-3"  # in ln Lambda
    const double ROUGH_FACTOR "3.0"  # by which those shrink for a rough barotrope
    const double CORE_TOLERANCE "5e-5"  # of a step's rise in h, times the excess density inside it
    const double CLOSEST_STARS "2e-4"  # in ln P_c; no shorter arc is halved

# What is to be done to the step that ends at a point, or at that point.
cdef enum:
    HALVE = 1
    STAR_IN_MIDDLE = 2
    STAR = 4
    CORNER = 8


cdef inline void clear_marks(const Barotrope* barotrope, FamilyScratch* scratch) noexcept nogil:
    memset(scratch.marks, 0, barotrope.count)


cdef inline bint mark_long_steps(
    const Barotrope* barotrope, double refinement, FamilyScratch* scratch
) noexcept nogil:
    """Mark steps that are much longer than their distance from a denser core; false if none is.

    Such a core's pull dies away over that distance, which the step must therefore resolve.
    """
    cdef double allowed = CORE_TOLERANCE / (refinement * refinement), depth, width, excess
    cdef const Matter* centre
    cdef const Matter* top
    cdef bint marked = False
    cdef int star, end
    for star in range(scratch.count):
        centre = &barotrope.points[scratch.centres[star]]
        for end in range(scratch.centres[star] - 2, barotrope.core, -2):
            top = &barotrope.points[end]
            depth, width = centre.enthalpy - top.enthalpy, top.enthalpy - (top - 2).enthalpy
            if depth > 0.1 * centre.enthalpy:
                break
            if width > 2.5 * depth:
                excess = (centre.eps - top.eps) * width - (top.eps - (top - 2).eps) * depth
                if excess > allowed * centre.eps:
                    scratch.marks[end] |= HALVE
                    marked = True
    return marked


cdef inline double softness(
    const Barotrope* barotrope, const FamilyScratch* scratch, int arc
) noexcept nogil:
    """About d ln eps / d ln P across an arc, or across the nearest one that exists."""
    cdef const int* pair = &scratch.centres[min(max(arc, 0), scratch.count - 2)]
    cdef Matter low = barotrope.points[pair[0]], high = barotrope.points[pair[1]]
    return (
        (high.eps - low.eps) * (high.pressure + low.pressure)
        / ((high.eps + low.eps) * (high.pressure - low.pressure))
    )


cdef inline double arc_excess(
    const Knot* pair, const double* errors, double contrast, bint at_corner, const double* masses,
    int mass_count,
) noexcept nogil:
    """An arc's error over what is allowed; 0 if none of its stars is reported.

    `contrast` is the factor by which the softness changes around the arc. Where it is large,
    M(P_c) has nearly a kink, whose error the estimate understates some twenty times.
    """
    cdef double width = log_pressure(&pair[1]) - log_pressure(pair)
    cdef double low = mass_of(pair), high = mass_of(&pair[1]), shift, excess, allowed
    cdef double scale = min(max(0.25 * contrast * contrast, 0.3 if high < 1.0 else 1.0), 20.0)
    cdef double doubt = 20.0 * scale * errors[<int>MASS]  # of the rise that a slope implies
    cdef double first = width * pair[0].slope[MASS], last = width * pair[1].slope[MASS]
    cdef bint turns = min(high - low, first, last) < doubt
    cdef int i
    if high < LIGHTEST_MASS - 0.05 or max(high - low, first, last) < -doubt:
        return 0.0
    # The place of a maximum decides cs2_max, and a spline's first arc tells it poorly.
    if turns and at_corner and width > 0.1:
        return INFINITY
    allowed = TURN_TOLERANCE if turns else MASS_TOLERANCE
    excess = max(
        errors[<int>MASS] / allowed,
        errors[<int>RADIUS] * (1.0 / RADIUS_TOLERANCE),
        errors[<int>LOG_LAMBDA] * (1.0 / TIDE_TOLERANCE),
    )
    for i in range(mass_count):
        if low <= masses[i] <= high:
            # Where the mass hardly rises, a small error in it finds quite another star.
            shift = errors[<int>MASS] / (high - low) * (1.0 / RADIUS_TOLERANCE)
            excess = max(excess, shift * fabs(pair[1].value[RADIUS] - pair[0].value[RADIUS]))
    return scale * excess


cdef inline void mark_middle(
    const Barotrope* barotrope, int low, int high, FamilyScratch* scratch
) noexcept nogil:
    """Ask for a star about halfway between those at two points: at a step's end, if one is near."""
    cdef const Matter* points = barotrope.points
    cdef double middle = 0.5 * (points[low].pressure + points[high].pressure)
    cdef double reach = 0.25 * (points[high].pressure - points[low].pressure)
    cdef int end = low + 2
    while points[end].pressure < middle:
        end += 2
    if points[end].pressure < middle + reach:
        scratch.marks[end] |= STAR
    elif points[end - 2].pressure > middle - reach:
        while is_break(&points[end - 4]):
            end -= 2
        scratch.marks[end - 2] |= STAR
    else:
        scratch.marks[end] |= HALVE | STAR_IN_MIDDLE


cdef inline bint mark_after_plateaus(
    const Barotrope* barotrope, double refinement, FamilyScratch* scratch
) noexcept nogil:
    """Ask for stars that close in on the top of each plateau; false if they already do.

    The mass may turn twice within one long arc there, and leave no trace in the others.
    """
    cdef double before = INFINITY, width, below
    cdef bint marked = False
    cdef const int* centres = scratch.centres
    cdef const Matter* low
    cdef const Matter* high
    cdef int i
    for i in range(scratch.count - 1):
        low, high = &barotrope.points[centres[i]], &barotrope.points[centres[i + 1]]
        width = high.pressure / low.pressure - 1.0
        if width * refinement > 0.02:
            below = softness(barotrope, scratch, i - 1) if width > 3.0 * before else 0.0
            if scratch.on_break[i]:
                below = max(below, softness(barotrope, scratch, i))
            if below > 0.0 and below * (high.pressure - (high - 2).pressure) * high.eps > (
                3.0 * (high.eps - (high - 2).eps) * high.pressure
            ):
                mark_middle(barotrope, scratch.centres[i], scratch.centres[i + 1], scratch)
                marked = True
        before = width
    return marked


cdef inline bint mark_rough_arcs(
    const Barotrope* barotrope, const Family* family, double refinement, const double* masses,
    int mass_count, FamilyScratch* scratch,
) noexcept nogil:
    """Ask for a star within each arc whose spline may miss too much; false if there is none."""
    cdef double scale = min(refinement**3 * (ROUGH_FACTOR if barotrope.rough else 1.0), 40.0)
    cdef const Knot* pair
    cdef const Knot* heaviest = &family.knots[family.heaviest]
    cdef double below, here, above, seen, contrast
    cdef bint marked = False
    cdef int i
    if scratch.count < 2:
        return False
    here = above = softness(barotrope, scratch, 0)
    for i in range(scratch.count - 1):
        pair = &scratch.stars[i]
        below, here, above = here, above, softness(barotrope, scratch, i + 1)
        # Stars below a corner know nothing of the matter above it.
        seen = here if scratch.on_break[i + 1] else above
        contrast = max(below, here, seen) / min(below, here, seen)
        if family.count and not barotrope.later_branches and (
            log_pressure(pair) > log_pressure(heaviest)
            and max(mass_of(pair), mass_of(&pair[1])) < mass_of(heaviest) - 0.01
        ):
            continue
        if log_pressure(&pair[1]) - log_pressure(pair) > CLOSEST_STARS and 1.0 < scale * arc_excess(
            pair, scratch.errors[i], contrast, scratch.on_break[i], masses, mass_count
        ):
            mark_middle(barotrope, scratch.centres[i], scratch.centres[i + 1], scratch)
            marked = True
    return marked


cdef inline bint apply_marks(Barotrope* barotrope, FamilyScratch* scratch) noexcept nogil:
    """Halve the steps and list the stars, as marked; false if the barotrope has no room."""
    cdef unsigned char* marks = scratch.marks
    cdef Matter* points = barotrope.points
    cdef Matter[5] halves
    cdef int last = barotrope.count - 1, added = 0, stars = 0, end, i
    for i in range(scratch.count):
        marks[scratch.centres[i]] |= STAR | (CORNER if scratch.on_break[i] else 0)
    for end in range(barotrope.core + 2, last + 1, 2):
        if marks[end] & HALVE:
            if marks[end] & STAR_IN_MIDDLE:
                scratch.centres[stars], scratch.on_break[stars] = end + added, False
                stars += 1
            added += 2
        if marks[end] & STAR:
            scratch.centres[stars], scratch.on_break[stars] = end + added, marks[end] & CORNER
            stars += 1
        if last + added >= MAX_POINTS:
            return False
    barotrope.count, scratch.count, end = last + 1 + added, stars, last
    while added:  # From the centre outward, so that no point is overwritten before it has moved.
        if marks[end] & HALVE:
            halve_step(barotrope, &points[end - 2], halves)
            added -= 2
            for i in range(1, 5):
                points[end - 2 + added + i] = halves[i]
        else:
            points[end + added], points[end + added - 1] = points[end], points[end - 1]
        end -= 2
    clear_marks(barotrope, scratch)
    return True
