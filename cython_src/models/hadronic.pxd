# The meta-model of npe-mu matter in beta equilibrium. Its coordinate is the baryon density n.

from libc.math cimport INFINITY, isnan, sqrt

from eos.builder cimport Builder, Node, place_seeds
from eos.crust cimport attach_crust
from eos.matter cimport Matter
from eos.smooth_piece cimport append_nodes, resolve_piece
from eos.states cimport MAX_STATES, StateFunction, States, evaluate, first_zero
from numerics.constants cimport (
    ELECTRON_MASS, HBAR_C, LAST_EPS, MUON_MASS, NEGATIVE_TRANSITION_PRESSURE, NO_CRUST_MATCH,
    NO_CRUST_TRANSITION, NUCLEON_MASS, OK, PI, SATURATION_DENSITY, SATURATION_ENERGY, Status,
)
from numerics.interpolation cimport Cubic, hermite, invert_rising, turning_points, value_at
from numerics.vector_math cimport rough_inverse_cbrt, vlog

cdef extern from *:
    # First steps are even in ln(n + offset): the outer core is smooth, and needs few.
    const double DENSITY_OFFSET "0.1"
    const double LOG_DENSITY_STEP "0.16"

cdef enum:
    SURVEY_POINTS = 16

cdef struct Nuclear:
    double K0, J0, Esym0, L, Ksym, Jsym

# An energy per nucleon, with n d/dn and n^2 d2/dn2.
cdef struct Expansion:
    double value, slope, curvature

# Hadronic matter on a coarse grid from saturation up, which brackets every later search.
cdef struct Survey:
    double[SURVEY_POINTS] n
    double[SURVEY_POINTS] eps
    double[SURVEY_POINTS] pressure
    double[SURVEY_POINTS] cs2

# What is reported of hadronic matter at a density: in beta equilibrium, symmetric, or all neutrons.
cdef struct NuclearColumns:
    double eps, Yp, Esym, P_snm, P_pnm

cdef struct DensitySearch:
    const Nuclear* nuclear
    double eps

cdef struct Reach:
    double n
    bint reached  # if not, mu_B falls to zero at n first


cdef inline Expansion expand(double n, double e, double L, double K, double J) noexcept nogil:
    cdef double scaled = n * (1.0 / (3.0 * SATURATION_DENSITY)), x = scaled - 1.0 / 3.0
    return Expansion(
        e + x * (L + x * (0.5 * K + x * (J * (1.0 / 6.0)))),
        scaled * (L + x * (K + x * (0.5 * J))),
        scaled * scaled * (K + x * J),
    )


cdef inline Expansion symmetric_matter(Nuclear nuclear, double n) noexcept nogil:
    return expand(n, SATURATION_ENERGY, 0.0, nuclear.K0, nuclear.J0)


cdef inline Expansion symmetry_energy(Nuclear nuclear, double n) noexcept nogil:
    return expand(n, nuclear.Esym0, nuclear.L, nuclear.Ksym, nuclear.Jsym)


cdef inline double momentum(double mu, double mass) noexcept nogil:
    return sqrt(max(mu * mu - mass * mass, 0.0))


cdef inline void beta_equilibrium(
    Nuclear nuclear, const States* states, double* asymmetry
) noexcept nogil:
    """Solve mu_e = 4 S delta and charge neutrality for delta, by Newton's method.

    The equation is convex and rising in delta, so there is one root, and none is false.
    """
    cdef double[MAX_STATES] drive, weight, delta
    cdef double n, mu, muon, electron2, charge, rate
    cdef int i, _
    for i in range(states.count):
        n = states.coordinate[i]
        drive[i] = max(4.0 * symmetry_energy(nuclear, n).value, 0.0)
        # 1 - delta = weight (p_e^3 + p_mu^3)
        weight[i] = (2.0 / (3.0 * PI * PI * HBAR_C * HBAR_C * HBAR_C)) / n
        delta[i] = rough_inverse_cbrt(1.0 + 2.7 * weight[i] * drive[i] * drive[i] * drive[i])
    for _ in range(3):
        for i in range(states.count):
            mu = drive[i] * delta[i]
            muon = momentum(mu, MUON_MASS)
            # p_e^3 = mu (mu^2 - 1.5 m_e^2), which moves delta by under 1e-8.
            electron2 = max(mu * mu - 1.5 * ELECTRON_MASS * ELECTRON_MASS, 0.0)
            charge = mu * electron2 + muon * muon * muon
            rate = 3.0 * drive[i] * (electron2 + mu * muon)
            delta[i] -= (delta[i] - 1.0 + weight[i] * charge) / (1.0 + weight[i] * rate)
    for i in range(states.count):
        asymmetry[i] = delta[i]


cdef inline void hadronic_states(const void* model, States* states) noexcept nogil:
    cdef Nuclear nuclear = (<const Nuclear*>model)[0]
    cdef double[MAX_STATES] asymmetry, potential, lepton_eps, susceptibility
    cdef double phase_space = 1.0 / (PI * PI * HBAR_C * HBAR_C * HBAR_C)
    cdef double m2 = MUON_MASS * MUON_MASS
    cdef double n, mu, muon, delta, delta2, protons, chi, mu_B, frozen, relaxation, restoring
    cdef Expansion E0, S
    cdef int i
    beta_equilibrium(nuclear, states, asymmetry)
    for i in range(states.count):
        mu = max(4.0 * symmetry_energy(nuclear, states.coordinate[i]).value, 0.0) * asymmetry[i]
        muon = momentum(mu, MUON_MASS)
        potential[i] = mu
        susceptibility[i] = phase_space * mu * (mu + muon)  # d(n_e + n_mu) / d mu
        # The electrons' terms in m_e^4 are under 1e-9 MeV/fm^3.
        lepton_eps[i] = 0.125 * phase_space * (
            2.0 * mu * mu * max(mu * mu - ELECTRON_MASS * ELECTRON_MASS, 0.0)
            + muon * mu * (2.0 * mu * mu - m2)
            - m2 * m2 * vlog(max((mu + muon) * (1.0 / MUON_MASS), 1.0))
        )
    for i in range(states.count):
        n, delta, chi = states.coordinate[i], asymmetry[i], susceptibility[i]
        E0, S = symmetric_matter(nuclear, n), symmetry_energy(nuclear, n)
        delta2, protons = delta * delta, 0.5 * (1.0 - delta)
        states.eps[i] = n * (NUCLEON_MASS + E0.value + S.value * delta2) + lepton_eps[i]
        states.pressure[i] = (
            n * (E0.slope + S.slope * delta2 + potential[i] * protons) - lepton_eps[i]
        )
        mu_B = NUCLEON_MASS + E0.value + E0.slope + (S.value + S.slope) * delta2
        mu_B += potential[i] * protons
        # dP/dn at fixed delta, and what the leptons and the shift of equilibrium add.
        frozen = 2.0 * E0.slope + E0.curvature + (2.0 * S.slope + S.curvature) * delta2
        relaxation = (
            n * protons * (S.value * protons + S.slope * delta)
            - 2.0 * S.slope * S.slope * delta2 * chi
        )
        restoring = S.value * chi + 0.125 * n
        frozen = (frozen * restoring + relaxation) / (restoring * mu_B)
        states.cs2[i] = frozen if mu_B > 0.0 else -1.0


cdef inline void nuclear_columns(
    const Nuclear* nuclear, States* states, int count, NuclearColumns* columns
) noexcept nogil:
    """At the densities that are the first `count` coordinates."""
    cdef double[MAX_STATES] delta
    cdef Expansion E0, S
    cdef double n
    cdef int i
    evaluate(hadronic_states, nuclear, states, count)
    beta_equilibrium(nuclear[0], states, delta)
    for i in range(count):
        n = states.coordinate[i]
        E0, S = symmetric_matter(nuclear[0], n), symmetry_energy(nuclear[0], n)
        columns[i] = NuclearColumns(
            states.eps[i], 0.5 * (1.0 - delta[i]), S.value, n * E0.slope, n * (E0.slope + S.slope)
        )


cdef inline void spinodal_margin(const void* model, States* states) noexcept nogil:
    """K_mu, which is negative where uniform matter is unstable."""
    cdef Nuclear nuclear = (<const Nuclear*>model)[0]
    cdef double[MAX_STATES] delta
    cdef Expansion E0, S
    cdef double K_mu
    cdef int i
    beta_equilibrium(nuclear, states, delta)
    for i in range(states.count):
        E0 = symmetric_matter(nuclear, states.coordinate[i])
        S = symmetry_energy(nuclear, states.coordinate[i])
        K_mu = E0.curvature + 2.0 * E0.slope + delta[i] * delta[i] * (
            S.curvature + 2.0 * S.slope - 2.0 * S.slope * S.slope / S.value
        )
        # K_mu falls to minus infinity before S reaches zero; beyond the pole it means nothing.
        states.margin[i] = K_mu if S.value > 0.0 else -1e30


cdef inline Status find_crust_transition(Builder* builder, const Nuclear* nuclear) noexcept nogil:
    cdef States* states = &builder.states
    cdef double n_t = first_zero(
        spinodal_margin, nuclear, states, states.margin, SATURATION_DENSITY, 0.01, 16, 8e-6
    )
    if not n_t < SATURATION_DENSITY:
        return NO_CRUST_TRANSITION
    states.coordinate[0] = n_t
    evaluate(hadronic_states, nuclear, states, 1)
    builder.n_t, builder.P_t, builder.eps_rejected = n_t, states.pressure[0], states.eps[0]
    return OK if builder.P_t > 0.0 else NEGATIVE_TRANSITION_PRESSURE


cdef inline void take_survey(
    Builder* builder, const Nuclear* nuclear, Survey* survey
) noexcept nogil:
    cdef States* states = &builder.states
    cdef double n = 0.15
    cdef int i
    for i in range(SURVEY_POINTS):
        states.coordinate[i] = n
        n *= 1.28
    evaluate(hadronic_states, nuclear, states, SURVEY_POINTS)
    for i in range(SURVEY_POINTS):
        survey.n[i], survey.eps[i] = states.coordinate[i], states.eps[i]
        survey.pressure[i], survey.cs2[i] = states.pressure[i], states.cs2[i]


cdef inline void eps_margin(const void* model, States* states) noexcept nogil:
    """Zero where eps reaches the goal, or where mu_B does zero."""
    cdef const DensitySearch* search = <const DensitySearch*>model
    cdef int i
    hadronic_states(search.nuclear, states)
    for i in range(states.count):
        states.margin[i] = min(search.eps - states.eps[i], states.eps[i] + states.pressure[i])


cdef inline Reach density_at(
    Builder* builder, const Nuclear* nuclear, const Survey* survey, double eps, bint exact
) noexcept nogil:
    """The n at which hadronic matter first has an eps; to 1e-3 unless `exact`."""
    cdef DensitySearch search = DensitySearch(nuclear, eps)
    cdef States* states = &builder.states
    cdef double width, mu_low, mu_high, n
    cdef int i = 1
    while i < SURVEY_POINTS - 1 and -survey.pressure[i] < survey.eps[i] < eps:
        i += 1
    width = survey.n[i] - survey.n[i - 1]
    mu_low = (survey.eps[i - 1] + survey.pressure[i - 1]) / survey.n[i - 1]
    mu_high = (survey.eps[i] + survey.pressure[i]) / survey.n[i]
    if not exact and mu_high > 0.8 * mu_low and survey.eps[i - 1] < eps <= survey.eps[i]:
        n = survey.n[i - 1] + width * invert_rising(
            hermite(survey.eps[i - 1], survey.eps[i], width * mu_low, width * mu_high), eps
        )
        return Reach(n, True)
    n = first_zero(
        eps_margin, &search, states, states.margin,
        survey.n[i - 1] if i > 1 else 0.01, survey.n[i], 8, 1e-4 * survey.n[i],
    )
    if isnan(n):
        return Reach(survey.n[i], False)
    states.coordinate[0] = n
    evaluate(hadronic_states, nuclear, states, 1)
    return Reach(n, eps - states.eps[0] < states.eps[0] + states.pressure[0])


cdef inline double symmetry_zero(Nuclear nuclear, double low, double high) noexcept nogil:
    """The eps at which S first falls to zero for n from low to high; inf if it does not."""
    cdef Expansion first = symmetry_energy(nuclear, low), last = symmetry_energy(nuclear, high)
    cdef double width = high - low, n
    cdef Cubic deficit = hermite(
        -first.value, -last.value, -first.slope * width / low, -last.slope * width / high
    )
    cdef double[3] ends
    cdef int count = turning_points(deficit, ends), i
    ends[count] = 1.0
    for i in range(count + 1):
        if value_at(deficit, ends[i]) >= 0.0:
            n = low + width * ends[i] * invert_rising(Cubic(
                deficit.c0, deficit.c1 * ends[i], deficit.c2 * ends[i] * ends[i],
                deficit.c3 * ends[i] * ends[i] * ends[i],
            ), 0.0)
            return n * (NUCLEON_MASS + symmetric_matter(nuclear, n).value)  # pure neutrons
    return INFINITY


cdef inline Status build_outer_core(
    Builder* builder, StateFunction function, const void* model, double n_stop, int grading
) noexcept nogil:
    """The crust, and a model's matter from n_t to n_stop, or to where its cs2 reaches zero.

    The model's parameters start with the nuclear ones.
    """
    cdef Node* nodes
    cdef int count
    builder.eps_negative_symmetry = symmetry_zero((<const Nuclear*>model)[0], builder.n_t, n_stop)
    place_seeds(
        builder, builder.n_t, max(n_stop, builder.n_t), DENSITY_OFFSET, LOG_DENSITY_STEP, grading
    )
    count = resolve_piece(builder, function, model, &nodes)
    if not attach_crust(
        builder, Matter(nodes.eps, nodes.pressure, nodes.cs2, 0.0, builder.n_t),
        builder.settings.join,
    ):
        return NO_CRUST_MATCH
    builder.barotrope.eps_quark = INFINITY
    append_nodes(&builder.barotrope, nodes, count)
    return OK


cdef inline bint fits_hadronic(size_t size, size_t options) noexcept nogil:
    return size * sizeof(double) == sizeof(Nuclear)


cdef inline Status build_hadronic(Builder* builder, const double* theta, int size) noexcept nogil:
    cdef const Nuclear* nuclear = <const Nuclear*>theta
    cdef Status status = find_crust_transition(builder, nuclear)
    cdef Survey survey
    if status != OK:
        return status
    take_survey(builder, nuclear, &survey)
    return build_outer_core(
        builder, hadronic_states, nuclear,
        density_at(builder, nuclear, &survey, LAST_EPS, False).n, 0,
    )
