# The kernels index without bounds checks, so each entry point checks its arguments' sizes.


cdef inline int require(bint condition, str fault) except -1:
    if not condition:
        raise ValueError(fault)
    return 0
