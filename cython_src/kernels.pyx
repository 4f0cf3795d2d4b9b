"""The Python face of the kernels: batches in, arrays out, and no GIL in between.

The numerics are the inline functions of the .pxd files, so that each vector level gets them all
in one translation unit. Python checks the input; nothing here does.
"""

import numpy as np

from libc.math cimport NAN, exp, isnan
from libc.stdint cimport int64_t
from libc.stdlib cimport free, malloc, realloc
from libc.string cimport memcpy

from eos.barotrope cimport MAX_POINTS, Barotrope, matter_at
from eos.builder cimport Builder, Settings
from eos.matter cimport Matter, Variable
from eos.states cimport MAX_STATES, StateFunction, States, evaluate
from eos.table cimport Row, Surface, Table, link_rows
from models.crossover cimport build_crossover, crossover_states
from models.hadronic cimport (
    Nuclear, beta_equilibrium, build_hadronic, hadronic_states, symmetry_energy,
)
from models.maxwell cimport build_maxwell
from models.polytrope cimport build_polytrope
from models.sound_speed cimport build_sound_speed
from models.spectral cimport build_spectral
from models.tabulated cimport build_tabulated
from numerics.constants cimport OK
from stars.curve cimport CurveScratch, Polyline, trace_curve
from stars.family cimport (
    COLUMNS, LOG_LAMBDA, LOG_PRESSURE, MAX_KNOTS, RADIUS, Family, FamilyScratch, Knot, star_of_mass,
)
from stars.interior cimport Interior, Shell, Star, describe_interior, trace_profile
from stars.solution cimport BuildFunction, Problem, Summary, centre_of, solve

# The columns of what the methods below return.
SUMMARY = (
    "n_t", "P_t", "cs2_max", "eps_at_cs2_max", "ends_before_maximum", "twins", "eps_rejected",
    "M_TOV", "R_TOV", "eps_c_TOV", "crust_past_table", "negative_symmetry_energy",
)
STAR = ("R", "Lambda", "eps_c", "P_c", "cs2_c", "n_c")
INTERIOR = ("I", "M_baryon", "crust_thickness", "M_quark", "R_quark")
VARIABLES = ("eps", "pressure", "enthalpy", "n")


cdef BuildFunction build_function(str model) except NULL:
    if model == "crossover":
        return build_crossover
    if model == "hadronic":
        return build_hadronic
    if model == "maxwell":
        return build_maxwell
    if model == "polytrope":
        return build_polytrope
    if model == "sound_speed":
        return build_sound_speed
    if model == "spectral":
        return build_spectral
    if model == "tabulated":
        return build_tabulated
    raise KeyError(model)


cdef void* allocate(size_t size) except NULL:
    cdef void* memory = malloc(size + 1)
    if memory == NULL:
        raise MemoryError
    return memory


cdef struct Pool:
    char* memory
    size_t used
    size_t size


cdef inline bint add_to_pool(Pool* pool, const void* source, size_t size) noexcept nogil:
    cdef char* grown
    if pool.used + size > pool.size:
        grown = <char*>realloc(pool.memory, 2 * (pool.used + size))
        if grown == NULL:
            return False
        pool.memory, pool.size = grown, 2 * (pool.used + size)
    memcpy(pool.memory + pool.used, source, size)
    pool.used += size
    return True


cdef struct Workspace:
    Builder builder
    Matter[MAX_POINTS] points
    Knot[3 * MAX_KNOTS] knots
    FamilyScratch scratch


cdef struct Record:
    Barotrope barotrope
    Family family  # empty for a rejected EOS


cdef class Tables:
    """Tables of (eps, P, n) rows, end to end. An n of NaN follows from the first law."""

    cdef Row* rows
    cdef Table* tables
    cdef Py_ssize_t count
    cdef bint linked

    def __cinit__(
        self, const double[:, ::1] rows, const int64_t[::1] starts, const int64_t[::1] surfaces
    ):
        cdef Py_ssize_t i, k
        cdef Table* table
        self.count = surfaces.shape[0]
        self.rows = <Row*>allocate(rows.shape[0] * sizeof(Row))
        self.tables = <Table*>allocate(surfaces.shape[0] * sizeof(Table))
        with nogil:
            for i in range(rows.shape[0]):
                self.rows[i].matter = Matter(rows[i, 0], rows[i, 1], 0.0, 0.0, rows[i, 2])
            for k in range(surfaces.shape[0]):
                table = &self.tables[k]
                table.rows, table.count = &self.rows[starts[k]], starts[k + 1] - starts[k]
                table.surface, table.has_n = <Surface>surfaces[k], not isnan(rows[starts[k], 2])
                if not table.has_n:
                    table.rows.matter.n = 1.0

    cdef void link(self, bint by_chords) noexcept nogil:
        """Join the rows, in the way that the first solver to use them asks for."""
        cdef Py_ssize_t k
        cdef int i
        for k in range(0 if self.linked else self.count):
            self.tables[k].by_chords = by_chords
            for i in range(self.tables[k].count - 1):
                link_rows(&self.tables[k], i)
        self.linked = True

    def __dealloc__(self):
        free(self.rows)
        free(self.tables)


cdef class Solutions:
    """The barotropes and star families of a batch. Its methods answer for the rows listed."""

    cdef readonly object status, summary
    cdef Tables crust, tables
    cdef Record* records
    cdef Pool pool

    def __cinit__(
        self, str model, const double[:, ::1] theta, const double[::1] options, Tables tables,
        Tables crust, Settings settings, const double[::1] masses,
    ):
        cdef Py_ssize_t count = theta.shape[0], row
        cdef Problem problem = Problem(
            build_function(model), theta.shape[1], &masses[0], masses.shape[0]
        )
        self.status = np.empty(count, dtype=np.int8)
        self.summary = np.empty((count, len(SUMMARY)))
        cdef signed char[::1] status = self.status
        cdef double[:, ::1] summary = self.summary
        cdef Record* record
        cdef bint stored = True
        cdef char* place
        self.crust, self.tables = crust, tables
        self.records = <Record*>allocate(count * sizeof(Record))
        self.pool.memory, self.pool.size = <char*>allocate(4096 * count), 4096 * count
        cdef Workspace* work = <Workspace*>allocate(sizeof(Workspace))
        work.builder.settings, work.builder.options = settings, &options[0]
        work.builder.crust = crust.tables
        work.builder.tables = NULL if tables is None else tables.tables
        work.builder.barotrope.points = work.points
        crust.link(True)  # With the GIL, since threads may share a solver's crust.
        with nogil:
            if tables is not None:
                tables.link(settings.by_chords)
            for row in range(count):
                record = &self.records[row]
                record.family.knots = work.knots
                status[row] = solve(
                    &problem, &theta[row, 0], &work.builder, &work.scratch, &record.family,
                    <Summary*>&summary[row, 0],
                )
                record.barotrope = work.builder.barotrope
                if status[row] != OK:
                    record.barotrope.count = record.family.count = record.family.branches = 0
                stored &= add_to_pool(
                    &self.pool, work.points, record.barotrope.count * sizeof(Matter)
                )
                stored &= add_to_pool(&self.pool, work.knots, record.family.count * sizeof(Knot))
            place = self.pool.memory
            for row in range(count):
                record = &self.records[row]
                record.barotrope.points = <Matter*>place
                record.family.knots = <Knot*>(record.barotrope.points + record.barotrope.count)
                place = <char*>(record.family.knots + record.family.count)
        free(work)
        if not stored:
            raise MemoryError

    def __dealloc__(self):
        free(self.records)
        free(self.pool.memory)

    cdef inline bint find_star(
        self, Py_ssize_t row, double mass, double* star, Matter* centre
    ) noexcept nogil:
        """A negative mass asks for the heaviest star."""
        cdef const Record* record = &self.records[row]
        cdef const Knot* heaviest
        if record.family.count > 0 and mass < 0.0:
            heaviest = &record.family.knots[record.family.heaviest]
            memcpy(star, heaviest.value, sizeof(heaviest.value))
        elif not star_of_mass(&record.family, mass, star):
            return False
        centre[0] = centre_of(&record.barotrope, star[LOG_PRESSURE])
        return True

    def stars(self, const int64_t[::1] rows, const double[:, :] masses):
        """STAR's columns for each row and mass."""
        result = np.empty((len(STAR), masses.shape[0], masses.shape[1]))
        result.fill(NAN)
        cdef double[:, :, ::1] out = result
        cdef double[COLUMNS] star
        cdef Matter centre
        cdef Py_ssize_t i, k
        with nogil:
            for i in range(masses.shape[0]):
                for k in range(masses.shape[1]):
                    if self.find_star(rows[i], masses[i, k], star, &centre):
                        out[0, i, k], out[1, i, k] = star[RADIUS], exp(star[LOG_LAMBDA])
                        out[2, i, k], out[3, i, k] = centre.eps, centre.pressure
                        out[4, i, k], out[5, i, k] = centre.cs2, centre.n
        return result

    def interiors(self, const int64_t[::1] rows, const double[:, :] masses):
        """INTERIOR's columns for each row and mass."""
        result = np.full((masses.shape[0], masses.shape[1], len(INTERIOR)), NAN)
        cdef double[:, :, ::1] out = result
        cdef Star* scratch = <Star*>allocate(sizeof(Star))
        cdef double[COLUMNS] star
        cdef Matter centre
        cdef Py_ssize_t i, k
        with nogil:
            for i in range(masses.shape[0]):
                for k in range(masses.shape[1]):
                    if self.find_star(rows[i], masses[i, k], star, &centre):
                        (<Interior*>&out[i, k, 0])[0] = describe_interior(
                            &self.records[rows[i]].barotrope, centre, scratch
                        )
        free(scratch)
        return result.transpose(2, 0, 1)

    def profiles(self, const int64_t[::1] rows, double mass, int points):
        """Radius, mass, eps and pressure from the centre of each row's star to its surface."""
        result = np.full((rows.shape[0], points, 4), NAN)
        cdef double[:, :, ::1] out = result
        cdef Star* scratch = <Star*>allocate(sizeof(Star))
        cdef double[COLUMNS] star
        cdef Matter centre
        cdef Py_ssize_t i
        with nogil:
            for i in range(rows.shape[0]):
                if self.find_star(rows[i], mass, star, &centre):
                    trace_profile(
                        &self.records[rows[i]].barotrope, centre, scratch, points,
                        <Shell*>&out[i, 0, 0],
                    )
        free(scratch)
        return result.transpose(2, 0, 1)

    def matter(self, const int64_t[::1] rows, int variable, const double[:, :] values):
        """eps, pressure, cs2 and n at values of one of VARIABLES."""
        result = np.empty((4, values.shape[0], values.shape[1]))
        cdef double[:, :, ::1] out = result
        cdef const Barotrope* barotrope
        cdef Matter matter
        cdef Py_ssize_t i, k
        with nogil:
            for i in range(values.shape[0]):
                barotrope = &self.records[rows[i]].barotrope
                for k in range(values.shape[1]):
                    matter = Matter(NAN, NAN, NAN, NAN, NAN)
                    if barotrope.count > 0:
                        matter = matter_at(barotrope, <Variable>variable, values[i, k])
                    out[0, i, k], out[1, i, k] = matter.eps, matter.pressure
                    out[2, i, k], out[3, i, k] = matter.cs2, matter.n
        return result

    def steps(self, Py_ssize_t row):
        """eps, pressure, cs2, enthalpy and n at the points on which a row's stars were solved."""
        cdef const Barotrope* barotrope = &self.records[row].barotrope
        result = np.empty((barotrope.count, 5))
        cdef double[:, ::1] out = result
        memcpy(&out[0, 0], barotrope.points, barotrope.count * sizeof(Matter))
        return result

    def central_eps(self, const int64_t[::1] rows, const double[:, :] log_P_c):
        result = np.full((log_P_c.shape[0], log_P_c.shape[1]), NAN)
        cdef double[:, ::1] out = result
        cdef Py_ssize_t i, k
        with nogil:
            for i in range(log_P_c.shape[0]):
                if self.records[rows[i]].barotrope.count > 0:
                    for k in range(log_P_c.shape[1]):
                        out[i, k] = centre_of(&self.records[rows[i]].barotrope, log_P_c[i, k]).eps
        return result

    def curves(self, const int64_t[::1] rows, int points, double lowest_mass):
        """Mass, radius, ln Lambda and ln P_c along the stable branches, and each point's branch."""
        result = np.empty((4, rows.shape[0], points))
        numbers = np.zeros((rows.shape[0], points), dtype=np.int32)
        cdef double[:, :, ::1] out = result
        cdef int[:, ::1] branch = numbers
        cdef CurveScratch* scratch = <CurveScratch*>allocate(sizeof(CurveScratch))
        cdef int branches, most = 0
        cdef Py_ssize_t i, k
        with nogil:
            for i in range(rows.shape[0]):
                branches = trace_curve(
                    &self.records[rows[i]].family, lowest_mass, points, scratch,
                    Polyline(
                        &out[0, i, 0], &out[1, i, 0], &out[2, i, 0], &out[3, i, 0], &branch[i, 0]
                    ),
                )
                most = max(most, branches)
                if branches == 0:
                    for k in range(points):
                        out[0, i, k] = out[1, i, k] = out[2, i, k] = out[3, i, k] = NAN
        free(scratch)
        if 2 * most > points:
            raise ValueError(f"{points} points cannot trace {most} stable branches")
        return result, numbers


def nuclear_matter(const double[:, ::1] theta, const double[::1] n):
    """The symmetry energy and proton fraction of the meta-model, whose parameters lead theta."""
    result = np.empty((2, theta.shape[0], n.shape[0]))
    cdef double[:, :, ::1] out = result
    cdef double[MAX_STATES] delta
    cdef States states
    cdef Nuclear nuclear
    cdef Py_ssize_t row, first, i
    with nogil:
        for row in range(theta.shape[0]):
            nuclear = (<const Nuclear*>&theta[row, 0])[0]
            first = 0
            while first < n.shape[0]:
                states.count = min(n.shape[0] - first, <Py_ssize_t>MAX_STATES)
                memcpy(states.coordinate, &n[first], states.count * sizeof(double))
                beta_equilibrium(nuclear, &states, delta)
                for i in range(states.count):
                    out[0, row, first + i] = symmetry_energy(nuclear, n[first + i]).value
                    out[1, row, first + i] = 0.5 * (1.0 - delta[i])
                first += states.count
    return result


def uniform_pressure(const double[:, ::1] theta, const double[::1] n, bint blended):
    """The meta-model's pressure for each row and n; if `blended`, that of the crossover."""
    result = np.empty((theta.shape[0], n.shape[0]))
    cdef double[:, ::1] out = result
    cdef StateFunction function = crossover_states if blended else hadronic_states
    cdef States states
    cdef Py_ssize_t row, first, count
    with nogil:
        for row in range(theta.shape[0]):
            first = 0
            while first < n.shape[0]:
                count = min(n.shape[0] - first, <Py_ssize_t>MAX_STATES)
                memcpy(states.coordinate, &n[first], count * sizeof(double))
                evaluate(function, &theta[row, 0], &states, count)
                memcpy(&out[row, first], states.pressure, count * sizeof(double))
                first += count
    return result


def hadronic_eps(const double[:, ::1] theta, const double[::1] n):
    """The meta-model's eps for each row of theta, at that row's n."""
    result = np.empty(theta.shape[0])
    cdef double[::1] out = result
    cdef States states
    cdef Py_ssize_t row
    with nogil:
        for row in range(theta.shape[0]):
            states.coordinate[0] = n[row]
            evaluate(hadronic_states, &theta[row, 0], &states, 1)
            out[row] = states.eps[0]
    return result
