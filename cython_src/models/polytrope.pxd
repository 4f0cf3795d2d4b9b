# Piecewise polytropes P ~ n^Gamma, anchored as by Read, Lackey, Owen & Friedman (2009).

from libc.math cimport NAN, exp, fabs, log, pow

from eos.barotrope cimport Barotrope, append_break
from eos.builder cimport EVEN, Builder, place_seeds
from eos.crust cimport leave_crust
from eos.matter cimport BY_N, Matter
from eos.smooth_piece cimport append_piece, stop_before
from eos.states cimport States
from eos.table cimport Row, Table, row_below
from numerics.constants cimport DYN_PER_CM2, NO_CRUST_MATCH, OK, Status
from numerics.vector_math cimport vexp, vlog

cdef struct Polytrope:
    Matter start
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


cdef inline double meet_crust(
    const Table* crust, double n_1, double P_1, double Gamma
) noexcept nogil:
    """The n at which the first polytrope crosses the crust or its last index continued; or NaN."""
    cdef int index = crust.count - 2, previous, _
    cdef const Row* row
    cdef double slope, n
    for _ in range(crust.count):
        row = &crust.rows[index]
        slope = row.exponent / row.n_exponent
        if not Gamma > slope:
            break
        n = row.matter.n * exp(
            (log(row.matter.pressure / P_1) + Gamma * log(n_1 / row.matter.n)) / (Gamma - slope)
        )
        previous, index = index, row_below(crust, BY_N, n)
        if index == previous:
            return n
    return NAN


cdef inline bint append_polytrope(
    Builder* builder, double Gamma, double low, double high
) noexcept nogil:
    """Continue the barotrope from n = low to high; false if the EOS ends on the way."""
    cdef Barotrope* barotrope = &builder.barotrope
    cdef Polytrope piece
    piece.start, piece.n, piece.Gamma = barotrope.points[barotrope.count - 1], low, Gamma
    cdef double cs2 = Gamma * piece.start.pressure / (piece.start.eps + piece.start.pressure)
    cdef double stop = stop_before(builder, polytrope_states, &piece, low, high)
    if barotrope.count - 1 == barotrope.core:
        barotrope.points[barotrope.core].cs2 = cs2
    else:
        append_break(barotrope, piece.start.eps, cs2)
    place_seeds(builder, low, stop, 0.0, 0.4 / max(Gamma, 2.5), EVEN)
    return append_piece(builder, polytrope_states, &piece) and stop == high


cdef inline bint fits_polytrope(size_t size, size_t options) noexcept nogil:
    return size >= 2 and options == size


cdef inline Status build_polytrope(Builder* builder, const double* theta, int size) noexcept nogil:
    """theta is log10_P1 and each Gamma; the options are the n of P1, then of each piece's end."""
    cdef const double* ends = builder.options + 1
    cdef const Row* top = &builder.crust.rows[builder.crust.count - 2]
    cdef double n_1 = builder.options[0], P_1 = pow(10.0, theta[0]) / DYN_PER_CM2
    cdef double n = meet_crust(builder.crust, n_1, P_1, theta[1])
    cdef int i
    if not n < n_1 or leave_crust(builder, BY_N, min(n, top[1].matter.n)) != OK:
        return NO_CRUST_MATCH
    if n > top[1].matter.n:
        append_polytrope(builder, top.exponent / top.n_exponent, top[1].matter.n, n)
    builder.n_t, builder.P_t = n, P_1 * pow(n / n_1, theta[1])
    for i in range(size - 1):
        if not append_polytrope(builder, theta[i + 1], n, ends[i]):
            break
        n = ends[i]
    return OK
