# An EOS given as a table. Steps ignore the rows, except where the sound speed changes abruptly.

from libc.math cimport NAN, ceil, exp, log

from barotrope cimport MAX_POINTS, Barotrope, append, append_break, append_step
from builder cimport EVEN, JUMP_ABOVE, JUMP_BELOW, PRESSURE_OFFSET, Builder, place_seeds
from constants cimport NO_CRUST_MATCH, OK, Status
from crust cimport attach_crust, begin_core, follow_crust
from matter cimport BY_EPS, BY_PRESSURE, Matter
from table cimport NEEDS_CRUST, OWN_CRUST, Table, look_up, row_below

cdef extern from *:
    const double CORE_EPS "80.0"  # where a table's own crust is taken to end

cdef enum:
    MAX_CORNERS = 12


cdef inline double chord(const Table* table, int row) noexcept nogil:
    cdef const Matter* below = &table.rows[row].matter
    cdef const Matter* above = &table.rows[row + 1].matter
    return (above.pressure - below.pressure) / (above.eps - below.eps)


cdef inline int find_corners(const Table* table, int first, int* corners) noexcept nogil:
    """The rows after `first` at which cs2 changes by the largest factors, and then the last row."""
    cdef double factor = 1.5, below, above
    cdef int count = MAX_CORNERS + 1, row
    while count > MAX_CORNERS:
        count = 0
        above = chord(table, first) + 1e-9
        for row in range(first + 1, table.count - 1):
            below, above = above, chord(table, row) + 1e-9
            if table.rows[row].matter.pressure > 0.5 * PRESSURE_OFFSET and (
                above > factor * below or below > factor * above
            ):
                corners[min(count, <int>MAX_CORNERS)] = row
                count += 1
        factor *= 1.5
    corners[count] = table.count - 1
    return count + 1


cdef inline void step_to(Builder* builder, Matter start, Matter end) noexcept nogil:
    """Steps through the table from start to end: more than one if eps rises much."""
    cdef Barotrope* barotrope = &builder.barotrope
    cdef double span = log(end.eps / start.eps)
    cdef int steps = <int>max(ceil(span * builder.settings.refinement / 0.25), 1.0), i
    cdef Matter matter
    for i in range(1, steps + 1):
        matter = end
        if i < steps:
            matter = look_up(barotrope.table, BY_EPS, start.eps * exp(span * i / steps))
        matter.enthalpy += barotrope.table_enthalpy
        if barotrope.count < MAX_POINTS - 8:
            append_step(barotrope, matter)


cdef inline void append_stretch(
    Builder* builder, Matter start, Matter end, int grading
) noexcept nogil:
    cdef Barotrope* barotrope = &builder.barotrope
    cdef Matter matter
    cdef int i
    if barotrope.count >= MAX_POINTS - 8:
        return
    if end.pressure < start.pressure * (1.0 + 1e-7):
        append_break(barotrope, end.eps, 0.0)
        return
    if grading & JUMP_BELOW:
        append_break(barotrope, start.eps, 0.0)
    if end.pressure < 1.02 * start.pressure:
        grading = EVEN
    place_seeds(builder, start.pressure, end.pressure, PRESSURE_OFFSET, 0.3, grading)
    for i in range(1, builder.seed_count):
        matter = end
        if i < builder.seed_count - 1:
            matter = look_up(barotrope.table, BY_PRESSURE, builder.seeds[i])
        step_to(builder, start, matter)
        start = matter


cdef inline Status build_tabulated(Builder* builder, const double* theta, int size) noexcept nogil:
    """theta is the number of the table."""
    cdef const Table* table = &builder.tables[<int>theta[0]]
    cdef Barotrope* barotrope = &builder.barotrope
    cdef Matter start = table.rows[0].matter, first = start
    cdef int[MAX_CORNERS + 1] corners
    cdef int count, i
    barotrope.table_enthalpy, barotrope.table_n = 0.0, 1.0
    first.n = first.n if table.has_n else NAN
    if table.surface == NEEDS_CRUST:
        if not attach_crust(builder, first, builder.settings.join):
            return NO_CRUST_MATCH
        barotrope.table_enthalpy = barotrope.points[barotrope.core].enthalpy
    elif table.surface == OWN_CRUST:
        start = look_up(
            table, BY_EPS, min(max(CORE_EPS, start.eps), table.rows[table.count - 1].matter.eps)
        )
        follow_crust(builder, table, start)
        begin_core(barotrope, start)
    else:
        append(barotrope, first)
        begin_core(barotrope, first)
    if not table.has_n:
        barotrope.table_n = (
            (start.eps + start.pressure) * exp(-barotrope.table_enthalpy) / barotrope.mu_surface
        )
    barotrope.table = table
    count = find_corners(table, row_below(table, BY_EPS, start.eps), corners)
    for i in range(count):
        append_stretch(
            builder, start, table.rows[corners[i]].matter,
            (JUMP_BELOW if i > 0 else EVEN) | (JUMP_ABOVE if i < count - 1 else EVEN),
        )
        start = table.rows[corners[i]].matter
    return OK
