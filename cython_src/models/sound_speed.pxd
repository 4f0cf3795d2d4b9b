# cs2 linear in eps between fixed nodes, starting from the crust's own, and constant past the last.

from eos.builder cimport EVEN, Builder, place_seeds
from eos.crust cimport leave_crust
from eos.matter cimport BY_EPS, Matter
from eos.smooth_piece cimport append_piece
from eos.states cimport States
from numerics.constants cimport LAST_EPS, OK, Status

cdef struct Segment:
    Matter start
    double slope  # d cs2 / d eps


cdef inline void segment_states(const void* model, States* states) noexcept nogil:
    """The coordinate is eps."""
    cdef Segment segment = (<const Segment*>model)[0]
    cdef double gain
    cdef int i
    for i in range(states.count):
        states.eps[i] = states.coordinate[i]
        gain = states.eps[i] - segment.start.eps
        states.cs2[i] = segment.start.cs2 + segment.slope * gain
        states.pressure[i] = (
            segment.start.pressure + 0.5 * gain * (segment.start.cs2 + states.cs2[i])
        )


cdef inline bint fits_sound_speed(size_t size, size_t options) noexcept nogil:
    return size >= 1 and options == size + 1


cdef inline Status build_sound_speed(
    Builder* builder, const double* theta, int size
) noexcept nogil:
    """theta is cs2 at each node; the options are eps where the crust ends, then at each node."""
    cdef Status status = leave_crust(builder, BY_EPS, builder.options[0])
    cdef Segment segment
    cdef double end
    cdef int i
    if status != OK:
        return status
    builder.barotrope.rough = True
    for i in range(size + 1):
        segment.start = builder.barotrope.points[builder.barotrope.count - 1]
        end = builder.options[i + 1] if i < size else LAST_EPS
        if end <= segment.start.eps:
            break
        segment.slope = (theta[min(i, size - 1)] - segment.start.cs2) / (end - segment.start.eps)
        place_seeds(builder, segment.start.eps, end, 0.0, 0.17, EVEN)
        if not append_piece(builder, segment_states, &segment):
            break
    return OK
