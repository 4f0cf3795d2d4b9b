# One EOS from parameters to filters: barotrope, star family, and a second look where in doubt.

from libc.math cimport NAN, exp, fabs, isnan

from barotrope cimport Barotrope, Peak, fill_baryon_density, matter_at, sound_speed_peak
from builder cimport Builder
from constants cimport ACAUSAL, ENDS_BEFORE_MAXIMUM, NEGATIVE_SYMMETRY_ENERGY, OK, TOO_LIGHT, Status
from family cimport (
    LIGHTEST_MASS, MASS, RADIUS, Family, FamilyScratch, Knot, has_twins, log_pressure, mass_of,
    solve_family,
)
from matter cimport BY_PRESSURE, Matter
from table cimport Table

ctypedef Status (*BuildFunction)(Builder* builder, const double* theta, int size) noexcept nogil

# In the order of SUMMARY in kernels.pyx.
cdef struct Summary:
    double n_t, P_t, cs2_max, eps_at_cs2_max, ends_before_maximum, twins, eps_rejected
    double M_TOV, R_TOV, eps_c_TOV, crust_past_table, negative_symmetry_energy

cdef struct Problem:
    BuildFunction build
    int size  # of theta
    const double* masses  # those whose stars are reported
    int mass_count


cdef inline Matter centre_of(const Barotrope* barotrope, double log_P_c) noexcept nogil:
    # The factor keeps a star at the foot of a density jump on the less dense side.
    return matter_at(barotrope, BY_PRESSURE, exp(log_P_c) * (1.0 - 1e-13))


cdef inline bint is_doubtful(
    const Problem* problem, const Builder* builder, const Family* family, const Summary* summary
) noexcept nogil:
    """Whether the step error could decide a filter, or be magnified at a branch's end."""
    cdef const Knot* knots = family.knots
    cdef const Matter* step
    cdef int i, k
    if fabs(summary.cs2_max - builder.settings.max_cs2) < 0.003:
        return True
    if fabs(summary.M_TOV - builder.settings.min_M_TOV) < 0.001:
        return True
    if knots[max(family.heaviest - 1, 0)].mass_error > 1.4e-4:
        return True
    for i in range(builder.barotrope.core, builder.barotrope.count - 2, 2):
        step = &builder.barotrope.points[i]
        if step.eps > 1.1 * summary.eps_c_TOV:
            break
        # A kink near the heaviest star decides which cs2 is the last that counts.
        if step[0].eps == step[2].eps and step.eps > 0.95 * summary.eps_c_TOV:
            return True
        # Very soft matter bends M(P_c) sharply, unless the EOS simply ends in it.
        if step[2].cs2 < 0.25 * step.pressure / step.eps and builder.barotrope.table == NULL:
            if not (builder.ended and family.ends_before_maximum):
                return True
    for i in range(family.count):
        if i == family.count - 1 or knots[i].branch != knots[i + 1].branch:
            for k in range(problem.mass_count):
                if -0.001 < mass_of(&knots[i]) - problem.masses[k] < 0.006:
                    return True
    return False


cdef inline bint is_bloated(const Family* family) noexcept nogil:
    """The crust of a bloated star is thick, and the family's light stars may be missing."""
    return family.count > 0 and (
        mass_of(family.knots) > LIGHTEST_MASS or family.knots.value[RADIUS] > 25.0
    )


cdef inline Status solve_once(
    const Problem* problem, const double* theta, Builder* builder, FamilyScratch* scratch,
    Family* family, Summary* summary, bint* doubtful,
) noexcept nogil:
    cdef Barotrope* barotrope = &builder.barotrope
    cdef const Table* crust = builder.crust
    cdef const Knot* heaviest
    cdef Matter top
    cdef Peak peak
    cdef Status status
    cdef double lead
    barotrope.count = family.count = 0
    barotrope.crust = barotrope.table = NULL
    barotrope.eps_quark = NAN
    barotrope.later_branches, builder.ended = True, False
    builder.n_t = builder.P_t = builder.eps_rejected = builder.feature_width = NAN
    builder.eps_negative_symmetry = NAN
    status = problem.build(builder, theta, problem.size)
    summary[0] = Summary(
        builder.n_t, builder.P_t, NAN, NAN, NAN, NAN, builder.eps_rejected, NAN, NAN, NAN, NAN, NAN
    )
    doubtful[0] = False
    if status != OK:
        return status
    fill_baryon_density(barotrope, barotrope.core)
    lead = solve_family(barotrope, builder.settings.refinement, scratch, family)
    if family.count == 0:
        summary.eps_rejected = barotrope.points[barotrope.count - 1].eps
        return TOO_LIGHT
    heaviest = &family.knots[family.heaviest]
    top = centre_of(barotrope, log_pressure(heaviest))
    summary.M_TOV, summary.R_TOV = heaviest.value[MASS], heaviest.value[RADIUS]
    summary.eps_c_TOV = summary.eps_rejected = top.eps
    summary.ends_before_maximum = family.ends_before_maximum
    summary.twins = has_twins(family)
    if family.heaviest < family.count - 1:
        top = centre_of(barotrope, log_pressure(&family.knots[family.count - 1]))
    peak = sound_speed_peak(barotrope, top)
    summary.cs2_max, summary.eps_at_cs2_max = peak.cs2, peak.eps
    if not isnan(builder.n_t):
        summary.crust_past_table = builder.n_t > crust.rows[crust.count - 1].matter.n
    if not isnan(builder.eps_negative_symmetry):
        summary.negative_symmetry_energy = builder.eps_negative_symmetry < top.eps
    doubtful[0] = lead < 0.001 or is_doubtful(problem, builder, family, summary)
    # The margin is for a cs2 that is exactly at the limit, by the model's construction.
    if peak.cs2 > builder.settings.max_cs2 + 1e-9:
        summary.eps_rejected = peak.eps
        return ACAUSAL
    if summary.M_TOV < builder.settings.min_M_TOV:
        return TOO_LIGHT
    if builder.settings.positive_symmetry_energy and summary.negative_symmetry_energy > 0.0:
        summary.eps_rejected = builder.eps_negative_symmetry
        return NEGATIVE_SYMMETRY_ENERGY
    if builder.settings.reaches_maximum_mass and family.ends_before_maximum:
        return ENDS_BEFORE_MAXIMUM
    return OK


cdef inline Status solve(
    const Problem* problem, const double* theta, Builder* builder, FamilyScratch* scratch,
    Family* family, Summary* summary,
) noexcept nogil:
    cdef double refinement = builder.settings.refinement
    cdef bint doubtful
    cdef Status status = solve_once(problem, theta, builder, scratch, family, summary, &doubtful)
    if doubtful or is_bloated(family):
        builder.settings.refinement = refinement * (2.0 if is_bloated(family) else 1.5)
        status = solve_once(problem, theta, builder, scratch, family, summary, &doubtful)
        builder.settings.refinement = refinement
    return status
