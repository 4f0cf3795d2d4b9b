"""A small neural network that guesses the log-likelihood, at a hundredth of its cost.

Two hidden layers lead to a logit, the odds that the point is valid, and to a vector whose length
is the misfit, sqrt(2 (ln L_best - ln L)). A narrow ridge of the likelihood is then a smooth
function that passes through zero, which is far easier to learn than the ridge itself.

A layer is a matrix with a row for each input and a last row of biases. A point's result comes from
plain loops over that point alone, so it does not depend on its batch.
"""

import numpy as np

from libc.math cimport expf, pow, sqrt, sqrtf

from numerics.checks cimport require

cdef enum:
    HIDDEN = 32
    OUTPUTS = 8
    MINIBATCH = 32

# Added to both squared misfits, which rounds off the corner at zero.
cdef float ROUNDING = 0.25
# Errors count for less beyond this misfit, where the posterior has no weight.
cdef float RELEVANT_MISFIT = 4.0
# Adam (Kingma & Ba 2015), with a rate that falls evenly to zero.
cdef double LEARNING_RATE = 0.01
cdef float MOMENTUM = 0.9
cdef float SQUARES_MOMENTUM = 0.99
cdef float TINY = 1e-12


def layer_shapes(int dimension):
    return [(dimension + 1, HIDDEN), (HIDDEN + 1, HIDDEN), (HIDDEN + 1, OUTPUTS)]


cdef int check_weights(Py_ssize_t count, Py_ssize_t inputs) except -1:
    needed = sum([rows * columns for rows, columns in layer_shapes(inputs - 1)])
    return require(inputs > 0 and count == needed, "the weights do not fit the inputs")


cdef inline void combine(
    float *out, const float *rows, const float *factors, Py_ssize_t count, Py_ssize_t stride
) noexcept nogil:
    """The sum of `count` rows, each times a factor, in a local sum that stays in registers.

    Starting it from zeros, or counting the rows, leads gcc to keep it in memory instead.
    """
    cdef Py_ssize_t j
    cdef const float *last = factors + (count - 1) * stride
    cdef float factor = factors[0]
    cdef float total[HIDDEN]
    for j in range(HIDDEN):
        total[j] = factor * rows[j]
    while factors != last:
        factors += stride
        rows += HIDDEN
        factor = factors[0]
        for j in range(HIDDEN):
            total[j] += factor * rows[j]
    for j in range(HIDDEN):
        out[j] = total[j]


cdef inline void activate(float *values) noexcept nogil:
    """A smooth ramp, (x + sqrt(x^2 + 1)) / 2, lowered to pass through zero; then the bias's 1."""
    cdef Py_ssize_t j
    cdef float half = 0.5, one = 1.0
    for j in range(HIDDEN):
        values[j] = half * (values[j] + sqrtf(values[j] * values[j] + one) - one)
    values[<int>HIDDEN] = one


cdef inline void through_activation(float *gradient, const float *activated) noexcept nogil:
    cdef Py_ssize_t j
    cdef float square, half = 0.5
    for j in range(HIDDEN):
        square = (activated[j] + half) * (activated[j] + half)
        gradient[j] *= square / (square + half * half)


cdef inline void widen(float *out, const float *layer) noexcept nogil:
    """The last layer, padded to the others' width: gcc vectorises a narrower one the wrong way."""
    cdef Py_ssize_t i, j
    for i in range(HIDDEN + 1):
        for j in range(HIDDEN):
            out[i * HIDDEN + j] = 0
        for j in range(OUTPUTS):
            out[i * HIDDEN + j] = layer[i * OUTPUTS + j]


cdef inline float forward(
    const float *weights, const float *wide_last, Py_ssize_t inputs, const float *x, float *first,
    float *second, float *out,
) noexcept nogil:
    """Fills each layer's values, and returns the squared misfit."""
    cdef Py_ssize_t j
    cdef float squares = 0
    combine(first, weights, x, inputs, 1)
    activate(first)
    combine(second, weights + inputs * HIDDEN, first, HIDDEN + 1, 1)
    activate(second)
    combine(out, wide_last, second, HIDDEN + 1, 1)
    for j in range(1, OUTPUTS):
        squares += out[j] * out[j]
    return squares


def predict(const float[::1] weights, const float[:, ::1] inputs):
    """The squared misfit and the logit of validity for each row of inputs, whose last is 1."""
    cdef Py_ssize_t n
    cdef float first[HIDDEN + 1]
    cdef float second[HIDDEN + 1]
    cdef float out[HIDDEN]
    cdef float wide_last[(HIDDEN + 1) * HIDDEN]
    check_weights(weights.shape[0], inputs.shape[1])
    results = np.empty((2, inputs.shape[0]))
    cdef double[:, ::1] result = results
    with nogil:
        widen(wide_last, &weights[(inputs.shape[1] + HIDDEN + 1) * HIDDEN])
        for n in range(inputs.shape[0]):
            result[0, n] = forward(
                &weights[0], wide_last, inputs.shape[1], &inputs[n, 0], first, second, out
            )
            result[1, n] = out[0]
    return results


cdef inline void loss_gradient(float *out, float squares, float true_squares) noexcept nogil:
    """Replaces the outputs: cross-entropy for the logit, and Huber's loss for the misfit."""
    cdef Py_ssize_t j
    cdef bint valid = true_squares >= 0
    cdef float misfit = sqrtf(squares + ROUNDING), true_misfit, tolerance, factor = 0
    if valid:
        true_misfit = sqrtf(true_squares + ROUNDING)
        tolerance = 1 + min(misfit, true_misfit) / RELEVANT_MISFIT
        factor = min(max((misfit - true_misfit) / tolerance, -1), 1) / (tolerance * misfit)
    # Bounding the logit keeps the gradient clear of subnormal numbers, which are slow.
    out[0] = 1 / (1 + expf(-max(out[0], -20))) - valid
    for j in range(1, OUTPUTS):
        out[j] *= factor


cdef inline void transpose(float *out, const float *layer, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(HIDDEN):
        for j in range(width):
            out[j * HIDDEN + i] = layer[i * width + j]


def train(
    float[::1] weights, const float[:, ::1] inputs, const float[::1] squared_misfits,
    const Py_ssize_t[::1] order,
):
    """Improve `weights` on the rows listed in `order`. A negative misfit marks an invalid point."""
    check_weights(weights.shape[0], inputs.shape[1])
    require(squared_misfits.shape[0] == inputs.shape[0], "each row needs a misfit")
    require(np.all(np.asarray(order).astype(np.uintp) < inputs.shape[0]), "there is no such row")
    cdef Py_ssize_t b, i, size = inputs.shape[1], count = weights.shape[0]
    cdef Py_ssize_t middle = size * HIDDEN, last = middle + (HIDDEN + 1) * HIDDEN
    cdef Py_ssize_t row, step, steps = order.shape[0] // MINIBATCH
    cdef float rate, squares
    cdef float[::1] gradient, mean, mean_square
    gradient, mean, mean_square = np.zeros((3, count), np.float32)
    cdef float[:, ::1] x = np.empty((MINIBATCH, size), np.float32)
    cdef float first[MINIBATCH][HIDDEN + 1]
    cdef float second[MINIBATCH][HIDDEN + 1]
    cdef float d_first[MINIBATCH][HIDDEN]
    cdef float d_second[MINIBATCH][HIDDEN]
    cdef float d_out[MINIBATCH][HIDDEN]
    cdef float wide_last[(HIDDEN + 1) * HIDDEN]
    cdef float wide_gradient[HIDDEN]
    cdef float middle_back[HIDDEN * HIDDEN]
    cdef float last_back[OUTPUTS * HIDDEN]
    with nogil:
        for step in range(steps):
            transpose(middle_back, &weights[middle], HIDDEN)
            transpose(last_back, &weights[last], OUTPUTS)
            widen(wide_last, &weights[last])
            for b in range(MINIBATCH):
                row = order[step * MINIBATCH + b]
                for i in range(size):
                    x[b, i] = inputs[row, i]
                squares = forward(
                    &weights[0], wide_last, size, &x[b, 0], first[b], second[b], d_out[b]
                )
                loss_gradient(d_out[b], squares, squared_misfits[row])
                combine(d_second[b], last_back, d_out[b], OUTPUTS, 1)
                through_activation(d_second[b], second[b])
                combine(d_first[b], middle_back, d_second[b], HIDDEN, 1)
                through_activation(d_first[b], first[b])
            for i in range(size):
                combine(&gradient[i * HIDDEN], d_first[0], &x[0, i], MINIBATCH, size)
            for i in range(HIDDEN + 1):
                combine(
                    &gradient[middle + i * HIDDEN], d_second[0], &first[0][i],
                    MINIBATCH, HIDDEN + 1,
                )
                combine(wide_gradient, d_out[0], &second[0][i], MINIBATCH, HIDDEN + 1)
                for b in range(OUTPUTS):
                    gradient[last + i * OUTPUTS + b] = wide_gradient[b]
            rate = (
                LEARNING_RATE * (steps - step) / steps
                * sqrt(1 - pow(SQUARES_MOMENTUM, step + 1)) / (1 - pow(MOMENTUM, step + 1))
            )
            descend(&weights[0], &gradient[0], &mean[0], &mean_square[0], count, rate)


cdef inline void descend(
    float *weights, const float *gradient, float *mean, float *mean_square, Py_ssize_t count,
    float rate,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef float fresh = 1 - MOMENTUM, fresh_squares = 1 - SQUARES_MOMENTUM, tiny = TINY
    for i in range(count):
        mean[i] += fresh * (gradient[i] + tiny - mean[i])
        mean_square[i] += fresh_squares * (gradient[i] * gradient[i] + tiny - mean_square[i])
        weights[i] -= rate * mean[i] / sqrtf(mean_square[i])
