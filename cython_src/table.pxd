# A table with a power law P(eps) between rows: the crust, its join, and tabulated EOSs.

from libc.math cimport exp, expm1, fabs, isnan, log, log1p

from matter cimport BY_ENTHALPY, BY_EPS, BY_PRESSURE, Matter, Variable, variable_of

cdef struct Row:
    Matter matter
    double exponent  # d ln P / d ln eps up to the next row; 0 across a density jump
    double n_exponent  # d ln n / d ln eps

# In the order of nsmpi.barotrope_table.SURFACES.
cdef enum Surface:
    OWN_CRUST
    NEEDS_CRUST
    SELF_BOUND

cdef struct Table:
    Row* rows
    int count
    Surface surface
    bint has_n  # if not, its n follows the first law from 1 at the first row


cdef inline double off_unity(double exponent) noexcept nogil:
    """exponent - 1, kept from zero, where the enthalpy's formula is 0 / 0."""
    return exponent - 1.0 if fabs(exponent - 1.0) > 1e-12 else 1e-12


cdef inline double enthalpy_gain(const Row* row, double log_eps) noexcept nogil:
    """h = g / (g - 1) ln(1 + P / eps) + constant, along P ~ eps^g."""
    cdef double excess = off_unity(row.exponent)
    cdef double share = row.matter.pressure / (row.matter.eps + row.matter.pressure)
    return row.exponent / excess * log1p(share * expm1(excess * log_eps))


cdef inline void link_rows(Row* row, Row* above) noexcept nogil:
    """Set a row's exponents, and the enthalpy of the next; its n too, if that is unknown."""
    cdef double span = log(above.matter.eps / row.matter.eps), gain
    row.exponent = log(above.matter.pressure / row.matter.pressure) / span
    gain = enthalpy_gain(row, span)
    above.matter.enthalpy = row.matter.enthalpy + gain
    if isnan(above.matter.n):
        above.matter.n = (
            row.matter.n * exp(-gain)
            * (above.matter.eps + above.matter.pressure) / (row.matter.eps + row.matter.pressure)
        )
    row.n_exponent = log(above.matter.n / row.matter.n) / span


cdef inline int row_below(const Table* table, Variable variable, double value) noexcept nogil:
    """The row whose power law holds at a value; at a density jump, the less dense side."""
    cdef int low = 0, width = table.count - 1, half
    while width > 1:
        half = width // 2
        low += half if variable_of(&table.rows[low + half].matter, variable) < value else 0
        width -= half
    return low


cdef inline Matter along_row(const Row* row, Variable variable, double value) noexcept nogil:
    cdef Matter matter
    cdef double log_eps, excess = off_unity(row.exponent)
    if value == variable_of(&row.matter, variable):
        log_eps = 0.0
    elif variable == BY_EPS:
        log_eps = log(value / row.matter.eps)
    elif variable == BY_PRESSURE:
        log_eps = log(value / row.matter.pressure) / row.exponent
    elif variable == BY_ENTHALPY:
        log_eps = log1p(
            (1.0 + row.matter.eps / row.matter.pressure)
            * expm1((value - row.matter.enthalpy) * excess / row.exponent)
        ) / excess
    else:
        log_eps = log(value / row.matter.n) / row.n_exponent
    matter.eps = row.matter.eps * exp(log_eps)
    matter.pressure = row.matter.pressure * exp(row.exponent * log_eps)
    matter.cs2 = row.exponent * matter.pressure / matter.eps
    matter.enthalpy = row.matter.enthalpy + enthalpy_gain(row, log_eps)
    matter.n = row.matter.n * exp(row.n_exponent * log_eps)
    return matter


cdef inline Matter look_up(const Table* table, Variable variable, double value) noexcept nogil:
    return along_row(&table.rows[row_below(table, variable, value)], variable, value)
