# Turns a smooth stretch of any model into steps, halving those that a cubic does not describe.

from libc.math cimport NAN, fabs, fmin, isnan

from eos.barotrope cimport MAX_POINTS, Barotrope, append
from eos.builder cimport MAX_NODES, PRESSURE_OFFSET, Builder, Node
from eos.matter cimport Matter
from eos.states cimport MAX_STATES, StateFunction, States, evaluate, first_zero
from numerics.constants cimport LAST_EPS
from numerics.interpolation cimport Cubic, hermite, rate_at, value_at

cdef extern from *:
    const double CS2_TOLERANCE "0.014"  # of a cubic over a whole step, against its middle
    const double LOG_PRESSURE_STEP "0.55"
    const double NARROWEST_STEP "2e-4"  # in ln eps; cusps, as at the muon threshold, stop here

# Nodes 2i, 2i + 1 and 2i + 2 are a step. The builder has two such lists, and refines from one
# into the other; `builder.pending` lists the nodes that have a coordinate but no matter yet.
cdef struct Mesh:
    Node* nodes
    bint* settled  # at a step's first node: whether the step has passed `is_resolved`
    int count
    int pending
    bint ended  # cs2 reaches zero at the last node

cdef struct Source:
    StateFunction function
    const void* model


cdef inline void fill_nodes(
    Builder* builder, StateFunction function, const void* model, Node* nodes, int count
) noexcept nogil:
    """Evaluate the first `count` pending nodes."""
    cdef States* states = &builder.states
    cdef const int* pending = builder.pending
    cdef int size, i
    while count > 0:
        size = min(count, <int>MAX_STATES)
        for i in range(size):
            states.coordinate[i] = nodes[pending[i]].coordinate
        evaluate(function, model, states, size)
        for i in range(size):
            nodes[pending[i]] = Node(
                states.coordinate[i], states.eps[i], states.pressure[i], states.cs2[i]
            )
        pending += size
        count -= size


cdef inline bint is_resolved(const Builder* builder, const Node* step, bint ends) noexcept nogil:
    cdef double refinement = builder.settings.refinement
    cdef double width = step[2].eps - step[0].eps, inverse = 1.0 / width
    cdef double t = (step[1].eps - step[0].eps) * inverse
    cdef Cubic pressure = hermite(
        step[0].pressure, step[2].pressure, width * step[0].cs2, width * step[2].cs2
    )
    cdef double error = (
        6.0 * fabs(value_at(pressure, t) - step[1].pressure) * inverse
        + fabs(rate_at(pressure, t) * inverse - step[1].cs2)
    )
    cdef double softest = min(step[0].cs2, step[1].cs2, step[2].cs2)
    cdef double tilt = 0.5 * (step[2].cs2 - step[0].cs2)
    cdef double bend = step[0].cs2 - 2.0 * step[1].cs2 + step[2].cs2
    cdef double stretch = LOG_PRESSURE_STEP / refinement
    cdef double narrowest = NARROWEST_STEP * step[2].eps, feature = builder.feature_width
    if step[0].eps - 12.0 * feature < builder.feature_eps < step[2].eps + 12.0 * feature:
        narrowest = min(narrowest, 0.02 * feature)
        # A slight, narrow bump could lie unseen between the points.
        if width > 3.0 * feature and (
            step[0].eps - feature < builder.feature_eps < step[2].eps + feature
        ):
            return False
    if width < narrowest:
        return True
    if error * refinement * refinement * refinement > CS2_TOLERANCE * (0.1 + step[1].cs2):
        return False
    if step[2].pressure - step[0].pressure > (
        stretch * (1.0 + 0.5 * stretch) * (step[0].pressure + PRESSURE_OFFSET)
    ):
        return False
    # cs2 may touch zero between the points, which would end the EOS.
    if not ends:
        if error > 0.25 * softest:
            return False
        if fabs(tilt) < bend and tilt * tilt > bend * (2.0 * step[1].cs2 - softest):
            return False
    return True


cdef inline int cut_at_end(
    Builder* builder, StateFunction function, const void* model, Node* nodes, int bad
) noexcept nogil:
    """End the nodes where cs2 reaches zero, before node `bad`; return how many remain."""
    cdef double start = nodes[bad - 1].coordinate
    cdef double relative = fmin(1e-5, 1e-2 * builder.feature_width / builder.feature_eps)
    cdef double tolerance = relative * fabs(start)
    cdef double end = first_zero(
        function, model, &builder.states, builder.states.cs2,
        start, nodes[bad].coordinate, 8, tolerance,
    )
    cdef int first = (bad - 1) // 2 * 2
    end = (nodes[bad].coordinate if isnan(end) else end) - 0.1 * tolerance
    # A sliver of a last step would put two stars on top of each other.
    if first > 0 and (
        end - nodes[first].coordinate < nodes[first].coordinate - nodes[first - 1].coordinate
    ):
        first -= 2
    if end <= nodes[first].coordinate:
        return first + 1
    nodes[first + 1].coordinate = 0.5 * (nodes[first].coordinate + end)
    nodes[first + 2].coordinate = end
    builder.pending[0], builder.pending[1] = first + 1, first + 2
    fill_nodes(builder, function, model, nodes, 2)
    return first + 3


cdef inline void end_where_unstable(
    Builder* builder, StateFunction function, const void* model, Mesh* mesh
) noexcept nogil:
    """Cut the mesh before its first node with cs2 <= 0, if there is one."""
    cdef int bad, _
    for _ in range(20):  # A cut may itself land just past the end, and is then repeated.
        bad = 0
        while bad < mesh.count and mesh.nodes[bad].cs2 > 0.0:
            bad += 1
        if bad == mesh.count or (mesh.ended and mesh.count == 1):
            return
        mesh.count = 1 if bad == 0 else cut_at_end(builder, function, model, mesh.nodes, bad)
        mesh.settled[max(mesh.count - 3, 0)] = False  # The last step is new.
        mesh.ended = True


cdef inline void add_halves(Builder* builder, const Node* step, Mesh* finer) noexcept nogil:
    """Continue `finer`, whose last node starts `step`, with two steps whose middles are pending."""
    cdef int first, half
    for half in range(2):
        first = finer.count - 1
        finer.nodes[first + 1].coordinate = 0.5 * (
            step[half].coordinate + step[half + 1].coordinate
        )
        finer.nodes[first + 2], finer.settled[first] = step[half + 1], False
        builder.pending[finer.pending] = first + 1
        finer.pending += 1
        finer.count += 2


cdef inline void refine(Builder* builder, const Mesh* mesh, Mesh* finer) noexcept nogil:
    """Copy the steps that are resolved, and halve the others."""
    cdef const Node* step
    cdef bint settled
    cdef int i
    finer.nodes[0], finer.count, finer.pending, finer.ended = mesh.nodes[0], 1, 0, mesh.ended
    for i in range(0, mesh.count - 1, 2):
        step = &mesh.nodes[i]
        settled = mesh.settled[i] or is_resolved(builder, step, mesh.ended and i == mesh.count - 3)
        if not settled and mesh.count + finer.pending + 2 > MAX_NODES:
            builder.eps_unresolved = min(builder.eps_unresolved, step.eps)
            settled = True
        if settled:
            finer.settled[finer.count - 1] = True
            finer.nodes[finer.count], finer.nodes[finer.count + 1] = step[1], step[2]
            finer.count += 2
        else:
            add_halves(builder, step, finer)


cdef inline int resolve_piece(
    Builder* builder, StateFunction function, const void* model, Node** result
) noexcept nogil:
    """Refine the seeds into nodes, and count them. Sets `ended` if cs2 reaches zero on the way.

    Each round halves all the steps that need it, so that the model sees whole vectors of states.
    """
    cdef int count = 2 * builder.seed_count - 1, i
    cdef Mesh mesh = Mesh(&builder.nodes[0][0], &builder.settled[0][0], count, count, False)
    cdef Mesh finer = Mesh(&builder.nodes[1][0], &builder.settled[1][0], 0, 0, False)
    for i in range(count):  # The seeds, and the points halfway between them.
        mesh.nodes[i].coordinate = 0.5 * (builder.seeds[i // 2] + builder.seeds[(i + 1) // 2])
        mesh.settled[i], builder.pending[i] = False, i
    while mesh.pending > 0:
        fill_nodes(builder, function, model, mesh.nodes, mesh.pending)
        end_where_unstable(builder, function, model, &mesh)
        refine(builder, &mesh, &finer)
        mesh, finer = finer, mesh
    result[0], builder.ended = mesh.nodes, mesh.ended
    return mesh.count


cdef inline void append_nodes(Barotrope* barotrope, const Node* nodes, int count) noexcept nogil:
    """Continue the barotrope from its last point, which is nodes[0]."""
    cdef double enthalpy = barotrope.points[barotrope.count - 1].enthalpy, rise
    cdef double low, high = 1.0 / (nodes[0].eps + nodes[0].pressure)
    cdef Node start, end
    cdef int i
    for i in range(1, count):
        start, end = nodes[i - 1], nodes[i]
        low, high = high, 1.0 / (end.eps + end.pressure)
        rise = end.pressure - start.pressure
        # dh = dP / (eps + P) by the trapezoid rule, made fourth order by the slopes at its ends.
        enthalpy += 0.5 * rise * (low + high) + (end.eps - start.eps) * (1.0 / 12.0) * (
            rise * (high * high * (1.0 + end.cs2) - low * low * (1.0 + start.cs2))
            + (high - low) * (end.cs2 - start.cs2)
        )
        append(barotrope, Matter(end.eps, end.pressure, end.cs2, enthalpy, NAN))


cdef inline bint append_piece(
    Builder* builder, StateFunction function, const void* model
) noexcept nogil:
    """Continue the barotrope across the seeds; false if the EOS ends on the way."""
    cdef Node* nodes
    cdef int count = resolve_piece(builder, function, model, &nodes)
    # Only pieces by the dozen, each as rough as can be, could fill a barotrope.
    if builder.barotrope.count + count > MAX_POINTS - 4:
        builder.ended, builder.eps_unresolved = True, min(builder.eps_unresolved, nodes.eps)
    else:
        append_nodes(&builder.barotrope, nodes, count)
    return not builder.ended


cdef inline void margin_to_last_eps(const void* source, States* states) noexcept nogil:
    cdef int i
    (<const Source*>source).function((<const Source*>source).model, states)
    for i in range(states.count):
        states.margin[i] = LAST_EPS - states.eps[i]


cdef inline double stop_before(
    Builder* builder, StateFunction function, const void* model, double low, double high
) noexcept nogil:
    """`high`, or the coordinate before it at which eps reaches the end of every EOS."""
    cdef Source source = Source(function, model)
    cdef double stop = first_zero(
        margin_to_last_eps, &source, &builder.states, builder.states.margin,
        low, high, 8, 1e-4 * low,
    )
    return high if isnan(stop) else stop
