# Piecewise polytropes P ~ n^Gamma, anchored as by Read, Lackey, Owen & Friedman (2009).

from libc.math cimport exp, fabs, log, pow

from barotrope cimport Point, append_break
from builder cimport EVEN, Builder, place_seeds
from constants cimport NO_CRUST_MATCH, OK, Status
from crust cimport attach_crust
from matter cimport BY_N, Matter
from smooth_piece cimport append_piece, stop_before
from states cimport States
from table cimport Row, along_row, row_below
from vector_math cimport vexp, vlog

cdef extern from *:
    const double DYN_PER_CM2 "1.602176634e33"  # in 1 MeV/fm^3

cdef struct Polytrope:
    Point start
    double n
    double Gamma


cdef inline void polytrope_states(const void* model, States* states) noexcept nogil:
    """The coordinate is n."""
    cdef Polytrope piece = (<const Polytrope*>model)[0]
    cdef double excess = piece.Gamma - 1.0 if fabs(piece.Gamma - 1.0) > 1e-7 else 1e-7
    cdef double internal = piece.start.pressure / excess, inverse = 1.0 / piece.n, ratio, rise
    cdef int i
    for i in range(states.count):
        ratio = states.coordinate[i] * inverse
        rise = vexp(excess * vlog(ratio))
        states.pressure[i] = piece.start.pressure * ratio * rise
        states.eps[i] = ratio * (piece.start.eps + internal * (rise - 1.0))
        states.cs2[i] = piece.Gamma * states.pressure[i] / (states.eps[i] + states.pressure[i])


cdef inline Status meet_crust(
    Builder* builder, double n_1, double P_1, double Gamma, Matter* meeting
) noexcept nogil:
    """Where the first polytrope crosses the crust, whose last power law is extended if need be."""
    cdef int index = builder.crust.count - 2, previous, _
    cdef const Row* row
    cdef double slope, n
    for _ in range(builder.crust.count):
        row = &builder.crust.rows[index]
        slope = row.exponent / row.n_exponent
        if not Gamma > slope:
            break
        n = row.matter.n * exp(
            (log(row.matter.pressure / P_1) + Gamma * log(n_1 / row.matter.n)) / (Gamma - slope)
        )
        previous, index = index, row_below(builder.crust, BY_N, n)
        if index == previous:
            meeting[0] = along_row(row, BY_N, n)
            return OK if n < n_1 and attach_crust(builder, meeting[0], 1.0) else NO_CRUST_MATCH
    return NO_CRUST_MATCH


cdef inline Status build_polytrope(Builder* builder, const double* theta, int size) noexcept nogil:
    """theta is log10_P1 and each Gamma; the options are the n of P1, then of each piece's end."""
    cdef const double* ends = builder.options + 1
    cdef Matter meeting
    cdef Status status = meet_crust(
        builder, builder.options[0], pow(10.0, theta[0]) / DYN_PER_CM2, theta[1], &meeting
    )
    cdef Polytrope piece
    cdef double stop
    cdef int i
    if status != OK:
        return status
    piece.n = builder.n_t = meeting.n
    builder.P_t = meeting.pressure
    for i in range(size - 1):
        piece.start, piece.Gamma = builder.barotrope.points[builder.barotrope.count - 1], theta[i + 1]
        piece.start.cs2 = (
            piece.Gamma * piece.start.pressure / (piece.start.eps + piece.start.pressure)
        )
        if i == 0:
            builder.barotrope.points[builder.barotrope.core].cs2 = piece.start.cs2
        else:
            append_break(&builder.barotrope, piece.start.eps, piece.start.cs2)
        stop = stop_before(builder, polytrope_states, &piece, piece.n, ends[i])
        place_seeds(builder, piece.n, stop, 0.0, 0.4 / max(piece.Gamma, 2.5), EVEN)
        append_piece(builder, polytrope_states, &piece)
        if stop < ends[i]:
            break
        piece.n = stop
    return OK
