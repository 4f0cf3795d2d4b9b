# The stars of one barotrope: M, R and ln Lambda as cubic splines in ln P_c, cut to stable branches.
#
# Pressure is the abscissa because a star answers smoothly to it even where cs2 changes sharply.

from libc.math cimport INFINITY, NAN, fabs

from eos.barotrope cimport MAX_POINTS, Barotrope, is_break
from eos.matter cimport Matter
from numerics.constants cimport SOLAR_MASS_KM
from numerics.interpolation cimport Cubic, hermite, invert_rising, rate_at, turning_points, value_at
from numerics.vector_math cimport real, vlog
from stars.perturbations cimport TIDE, integrate_perturbation, log_tidal_deformability
from stars.tov cimport MAX_STARS, Block, integrate_structure, masses_at, radii_at

cdef extern from *:
    # In Msun. A smaller rise is no branch, and a smaller dip parts none: both are solver error,
    # or the vanishing hybrid branch that theory allows just above a strong density jump.
    const double LEAST_CHANGE "1e-4"
    const double LIGHTEST_MASS "0.5"  # every family reaches down to it

# What is known of each star.
cdef enum:
    MASS
    RADIUS
    LOG_LAMBDA
    LOG_PRESSURE
    COLUMNS

cdef enum:
    MAX_KNOTS = MAX_POINTS
    STENCIL = 5

cdef struct Knot:
    double[COLUMNS] value
    double[COLUMNS] slope  # d / d ln P_c
    int branch

# Stable stars only. Mass rises between neighbouring knots of one branch.
cdef struct Family:
    Knot* knots
    int count
    int heaviest
    int branches
    bint ends_before_maximum

cdef struct FamilyScratch:
    int count  # of the stars to solve, stable or not
    int[MAX_KNOTS] centres
    bint[MAX_KNOTS] on_break
    Knot[MAX_KNOTS] stars
    double[MAX_KNOTS][COLUMNS] errors  # of the splines from each star to the next
    double least_turn  # the least change in mass by which a branch appears or vanishes
    unsigned char[MAX_POINTS] marks  # for refinement.pxd
    double[STENCIL][MAX_KNOTS][COLUMNS] differences
    double[2 * MAX_STARS * MAX_POINTS] interior


cdef inline void choose_centres(
    const Barotrope* barotrope, double refinement, FamilyScratch* scratch
) noexcept nogil:
    """A star at the end of each step, from about 0.3 Msun up, but none too close to the last."""
    cdef double lowest = 3.0 if refinement < 2.0 else 0.75, closest = 1.0 + 0.01 / refinement
    cdef double pressure, enthalpy, previous = 0.0
    cdef int count = 0, i
    cdef bint on_break
    for i in range(barotrope.core + 2, barotrope.count, 2):
        pressure = barotrope.points[i].pressure
        enthalpy = barotrope.points[i].enthalpy
        # M^2 goes as h^3 / eps, which finds the light stars of an EOS that is stiff very early.
        if is_break(&barotrope.points[i - 2]) or (
            pressure < lowest
            and enthalpy * enthalpy * enthalpy < 1.5e-7 * lowest * barotrope.points[i].eps
        ):
            continue
        on_break = i < barotrope.count - 1 and is_break(&barotrope.points[i])
        if pressure < closest * previous:
            if not (on_break or i == barotrope.count - 1):
                continue
            if not scratch.on_break[count - 1]:
                count -= 1
            elif pressure < previous * (1.0 + 1e-4):
                continue
        scratch.centres[count], scratch.on_break[count] = i, on_break
        previous = pressure
        count += 1
    scratch.count = count


cdef inline void solve_stars(
    const Barotrope* barotrope, FamilyScratch* scratch, int count, real* interior
) noexcept nogil:
    cdef double[MAX_STARS] y, compactness, pressure
    cdef const real* radius = radii_at(interior, 0)
    cdef const real* mass = masses_at(interior, 0)
    cdef Block block
    cdef Knot* star
    cdef int i
    block.points = barotrope.points
    while count > 0:
        block.count = min(count, <int>MAX_STARS)
        for i in range(block.count):
            block.centres[i] = scratch.centres[count - 1 - i]
            pressure[i] = barotrope.points[block.centres[i]].pressure
        integrate_structure(&block, interior)
        integrate_perturbation(TIDE, &block, interior, y)
        for i in range(block.count):
            compactness[i] = <double>mass[i] / radius[i]
            pressure[i] = vlog(pressure[i])
        for i in range(block.count):
            y[i] = log_tidal_deformability(compactness[i], y[i])
        for i in range(block.count):
            star = &scratch.stars[count - 1 - i]
            star.value[MASS] = mass[i] * (1.0 / SOLAR_MASS_KM)
            star.value[RADIUS] = radius[i]
            star.value[LOG_LAMBDA] = y[i]
            star.value[LOG_PRESSURE] = pressure[i]
        count -= block.count


cdef inline int drop_unbound(FamilyScratch* scratch, int count) noexcept nogil:
    """Below the lightest neutron star the crust swells without bound; return how many remain."""
    cdef int kept = 0, i
    cdef double size
    for i in range(count):
        size = scratch.stars[i].value[RADIUS] / (SOLAR_MASS_KM * mass_of(&scratch.stars[i]))
        if 2.25 < size < 60.0:  # The first is Buchdahl's limit.
            if kept < i:
                scratch.stars[kept], scratch.centres[kept] = scratch.stars[i], scratch.centres[i]
                scratch.on_break[kept] = scratch.on_break[i]
            kept += 1
    return kept


cdef inline void fit_slopes(Knot* stars, int count, FamilyScratch* scratch) noexcept nogil:
    """Slopes of the polynomial through each star and its nearest neighbours."""
    cdef int order = min(count, <int>STENCIL) - 1, level, i, first, c
    cdef double[COLUMNS] value, slope
    cdef double factor
    for i in range(count):
        for c in range(COLUMNS):
            scratch.differences[0][i][c] = stars[i].value[c]
    for level in range(1, order + 1):
        for i in range(count - level):
            factor = 1.0 / (log_pressure(&stars[i + level]) - log_pressure(&stars[i]))
            for c in range(COLUMNS):
                scratch.differences[level][i][c] = factor * (
                    scratch.differences[level - 1][i + 1][c] - scratch.differences[level - 1][i][c]
                )
    for i in range(count):
        first = min(max(i - STENCIL // 2, 0), count - 1 - order)
        for c in range(COLUMNS):
            value[c], slope[c] = scratch.differences[order][first][c], 0.0
        for level in range(order - 1, -1, -1):
            factor = log_pressure(&stars[i]) - log_pressure(&stars[first + level])
            for c in range(COLUMNS):
                slope[c] = slope[c] * factor + value[c]
                value[c] = value[c] * factor + scratch.differences[level][first][c]
        for c in range(COLUMNS):
            stars[i].slope[c] = slope[c]


cdef inline void estimate_errors(
    const Barotrope* barotrope, int offset, int count, FamilyScratch* scratch
) noexcept nogil:
    """What the splines may miss between the stars from `offset` on that `fit_slopes` last saw."""
    cdef const Knot* stars = &scratch.stars[offset]
    cdef const int* centres = &scratch.centres[offset]
    cdef double* errors
    cdef double factor
    cdef int i, first, c
    for i in range(count - 1):
        errors = scratch.errors[offset + i]
        factor = 0.5 * (log_pressure(&stars[i + 1]) - log_pressure(&stars[i]))
        if count >= STENCIL:
            # A cubic misses by the fourth derivative times width^4 / 384.
            first = min(max(i - 1, 0), count - <int>STENCIL)
            for c in range(COLUMNS):
                errors[c] = factor * factor * factor * factor * max(
                    fabs(scratch.differences[STENCIL - 1][first][c]),
                    fabs(scratch.differences[STENCIL - 1][min(max(i - 2, 0), first)][c]),
                )
        else:
            # Too few stars to tell. dM / d ln P_c changes about as ln eps_c does.
            factor *= 1.0 - barotrope.points[centres[i]].eps / barotrope.points[centres[i + 1]].eps
            for c in range(COLUMNS):
                errors[c] = factor * (0.8 if count == 2 else 0.1) if c == MASS else 0.0


cdef inline double log_pressure(const Knot* knot) noexcept nogil:
    return knot.value[LOG_PRESSURE]


cdef inline double mass_of(const Knot* knot) noexcept nogil:
    return knot.value[MASS]


cdef inline Cubic arc(const Knot* pair, int column) noexcept nogil:
    cdef double width = log_pressure(&pair[1]) - log_pressure(pair)
    return hermite(
        pair[0].value[column], pair[1].value[column],
        width * pair[0].slope[column], width * pair[1].slope[column],
    )


cdef inline Knot knot_between(const Knot* pair, double t) noexcept nogil:
    cdef double inverse = 1.0 / (log_pressure(&pair[1]) - log_pressure(pair))
    cdef Knot knot = pair[0]
    cdef int c
    if t == 0.0 or t == 1.0:
        return pair[<int>t]
    for c in range(COLUMNS):
        knot.value[c] = value_at(arc(pair, c), t)
        knot.slope[c] = rate_at(arc(pair, c), t) * inverse
    return knot


cdef inline int find_rises(
    const Knot* stars, int count, bint above_kink, Knot* knots, int filled
) noexcept nogil:
    """Add the stretches of rising mass to `knots`, each numbered apart; return the new count."""
    cdef double[4] cuts
    cdef Cubic mass
    cdef bint rising = False
    cdef int i, k, turns
    for i in range(count - 1):
        mass = arc(&stars[i], MASS)
        turns = 0
        # Slopes of the chord's sign, and within 2.5 times it, make a cubic monotonic.
        if not (
            mass.c1 * rate_at(mass, 1.0) > 0.0 and fabs(mass.c3) < fabs(mass.c1 + mass.c2)
            and mass.c1 * (mass_of(&stars[i + 1]) - mass.c0) > 0.0
        ):
            turns = turning_points(mass, &cuts[1])
        cuts[0], cuts[turns + 1] = 0.0, 1.0
        for k in range(turns + 1):
            if not rate_at(mass, 0.5 * (cuts[k] + cuts[k + 1])) > 0.0:
                rising = False
                continue
            if not rising:
                knots[filled] = knot_between(&stars[i], cuts[k])
                knots[filled].branch = filled
                if above_kink and log_pressure(&knots[filled - 1]) == log_pressure(&knots[filled]):
                    knots[filled].branch = knots[filled - 1].branch
                filled += 1
            knots[filled] = knot_between(&stars[i], cuts[k + 1])
            knots[filled].branch = knots[filled - 1].branch
            filled += 1
            rising = True
    return filled


cdef inline double join_branches(Family* family, int count) noexcept nogil:
    """Turn the rises among the first `count` knots into the stable branches.

    Return by how little the mass at a turn would have to differ, to give other branches.
    """
    cdef Knot* knots = family.knots
    cdef int first, end = 0, i
    cdef double rise, dip, margin = INFINITY
    while end < count:
        first = end
        while end < count and knots[end].branch == knots[first].branch:
            end += 1
        rise = mass_of(&knots[end - 1]) - mass_of(&knots[first])
        margin = min(margin, fabs(rise - LEAST_CHANGE))
        if rise < LEAST_CHANGE:
            continue
        dip = INFINITY
        if family.count > 0:
            dip = mass_of(&knots[family.count - 1]) - mass_of(&knots[first])
            # At a minimum of the mass with the radius growing, a second mode turns unstable.
            if dip > 0.01 and knots[first].slope[RADIUS] > 0.0 and knots[first].slope[MASS] < 1e-6:
                break
        margin = min(margin, fabs(dip - LEAST_CHANGE))
        family.branches += dip > LEAST_CHANGE
        for i in range(first, end):
            knots[family.count] = knots[i]
            knots[family.count].branch = family.branches - 1
            if mass_of(&knots[family.count]) > mass_of(&knots[family.heaviest]):
                family.heaviest = family.count
            family.count += 1
    return margin


cdef inline double solve_family(
    const Barotrope* barotrope, double refinement, FamilyScratch* scratch, Family* family
) noexcept nogil:
    """Solve the chosen stars, and fill a family, which may stay empty.

    Return how far M_TOV is above any other maximum.
    """
    cdef int count = scratch.count, first = 0, filled = 0, i
    cdef Knot* stars = scratch.stars
    cdef const Matter* step
    cdef double lead = INFINITY
    cdef bint kink, rising
    family.count = family.branches = family.heaviest = 0
    # Single precision doubles the stars in a vector, and its rounding is far below the step error.
    if refinement > 2.0:
        solve_stars(barotrope, scratch, count, scratch.interior)
    else:
        solve_stars(barotrope, scratch, count, <float*>scratch.interior)
    scratch.count = count = drop_unbound(scratch, count)
    for i in range(1, count):
        if scratch.on_break[i] or i == count - 1:
            step = &barotrope.points[scratch.centres[first]]
            kink = filled > 0 and step[0].eps == step[2].eps
            rising = kink and stars[first].slope[MASS] > 0.0
            fit_slopes(&stars[first], i + 1 - first, scratch)
            estimate_errors(barotrope, first, i + 1 - first, scratch)
            # The slope is continuous at a kink, so a maximum just there is one that was missed.
            if rising and stars[first].slope[MASS] < 0.0:
                scratch.errors[first][<int>MASS] = 1.0
            filled = find_rises(&stars[first], i + 1 - first, kink, family.knots, filled)
            first = i
    scratch.least_turn = join_branches(family, filled)
    if family.count == 0:
        return lead
    for i in range(family.count):
        if family.knots[i].branch != family.knots[family.heaviest].branch:
            lead = min(lead, mass_of(&family.knots[family.heaviest]) - mass_of(&family.knots[i]))
    family.ends_before_maximum = (
        log_pressure(&family.knots[family.heaviest]) == log_pressure(&stars[count - 1])
    )
    if not barotrope.later_branches:
        family.count = family.heaviest + 1
        family.branches = family.knots[family.heaviest].branch + 1
    return lead


cdef inline bint has_twins(const Family* family) noexcept nogil:
    """Whether two stable branches hold stars of one mass, above the lightest that is reported."""
    cdef double reached = 0.0, start = 0.0, end
    cdef int i
    for i in range(family.count):
        if i == family.count - 1 or family.knots[i].branch != family.knots[i + 1].branch:
            end = mass_of(&family.knots[i])
            if min(reached, end) > max(start, LIGHTEST_MASS):
                return True
            reached = max(reached, end)
            start = mass_of(&family.knots[min(i + 1, family.count - 1)])
    return False


cdef inline bint star_of_mass(const Family* family, double mass, double* star) noexcept nogil:
    """The columns of the least dense stable star of a mass; false if there is none."""
    cdef const Knot* pair
    cdef double t
    cdef int i, c
    for i in range(family.count - 1):
        pair = &family.knots[i]
        if mass_of(pair) <= mass <= mass_of(&pair[1]) and pair[0].branch == pair[1].branch:
            t = invert_rising(arc(pair, MASS), mass)
            for c in range(COLUMNS):
                star[c] = value_at(arc(pair, c), t)
            return True
    return False


cdef inline double mass_reaching(const Family* family, double log_P_c) noexcept nogil:
    """The mass of the first stable star whose centre reaches a pressure; NaN if none is solved."""
    cdef const Knot* pair
    cdef int i
    for i in range(family.count - 1):
        pair = &family.knots[i]
        if log_pressure(pair) < log_P_c <= log_pressure(&pair[1]):
            if pair[0].branch != pair[1].branch:
                return mass_of(&pair[1])
            return value_at(arc(pair, MASS), (
                (log_P_c - log_pressure(pair)) / (log_pressure(&pair[1]) - log_pressure(pair))
            ))
    return NAN
