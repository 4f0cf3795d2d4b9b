# One state of cold matter, and the variables by which one can be looked up.

cdef struct Matter:
    double eps
    double pressure
    double cs2
    double enthalpy  # h = the integral of dP / (eps + P)
    double n

cdef enum Variable:
    BY_EPS
    BY_PRESSURE
    BY_ENTHALPY
    BY_N


cdef inline double variable_of(const Matter* matter, Variable variable) noexcept nogil:
    if variable == BY_EPS:
        return matter.eps
    if variable == BY_PRESSURE:
        return matter.pressure
    return matter.enthalpy if variable == BY_ENTHALPY else matter.n
