# Memory that Python does not manage.

from libc.stdlib cimport malloc, realloc
from libc.string cimport memcpy

# Records of any size, laid end to end.
cdef struct Pool:
    char* memory
    size_t used
    size_t size


cdef inline void* allocate(size_t size) except NULL:
    cdef void* memory = malloc(size + 1)
    if memory == NULL:
        raise MemoryError
    return memory


cdef inline bint add_to_pool(Pool* pool, const void* source, size_t size) noexcept nogil:
    """False if there is no memory left. The pool may move."""
    cdef char* grown
    if pool.used + size > pool.size:
        grown = <char*>realloc(pool.memory, 2 * (pool.used + size))
        if grown == NULL:
            return False
        pool.memory, pool.size = grown, 2 * (pool.used + size)
    memcpy(pool.memory + pool.used, source, size)
    pool.used += size
    return True
