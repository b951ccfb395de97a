#include "ops/spectrum.h"

#include "ops/rules.h"

#include <complex.h>
#include <math.h>

/* Its square fits 64 bits. */
#define MAX_LENGTH INT32_MAX

static nns_status check_length(int64_t length, nns_error *err)
{
    if (length < 1 || length > MAX_LENGTH)
        return nns_fail(err, NNS_BAD_INPUT, "a transform cannot have the length %" PRId64, length);
    return NNS_OK;
}

/* ---- Fourier ---- */

/*
 * A power of two is transformed directly. Any other length becomes a convolution with a chirp
 * (Bluestein's method), of a padded length that is one. Each array has `padded` numbers.
 */
typedef struct transform {
    int axis;
    int64_t length, padded;
    double complex *values, *roots, *chirp, *filter;
} transform;

#define TRANSFORM_ARRAYS 4

static nns_status read_transform(const nns_call *call, transform *t, nns_error *err)
{
    const nns_fourier_attributes *attributes = call->attributes;
    const nns_shape *x = &call->inputs[0]->shape;
    int64_t axis = 0;
    *t = (transform){.padded = 1};
    NNS_TRY(nns_read_integer(call->inputs[1], "axis", &axis, err));
    NNS_TRY(nns_axis_resolve(axis, x->rank, &t->axis, err));
    int64_t parts = x->dims[x->rank - 1];
    if (t->axis == x->rank - 1 || parts < 1 || parts > 2)
        return nns_fail(err, NNS_BAD_INPUT,
                        "expected a last axis of 1 or 2 parts after axis %d, but got shape %s",
                        t->axis, nns_shape_format(x).text);
    t->length = x->dims[t->axis];
    if (attributes->inverse && attributes->one_sided)
        t->length = 2 * (t->length - 1);
    NNS_TRY(nns_read_integer(call->inputs[2], "length", &t->length, err));
    NNS_TRY(check_length(t->length, err));
    while (t->padded != t->length && t->padded < 2 * t->length - 1)
        t->padded *= 2;
    return NNS_OK;
}

static nns_status fourier_shape(const nns_call *call, nns_error *err)
{
    const nns_fourier_attributes *attributes = call->attributes;
    transform t;
    NNS_TRY(nns_check_float(call->inputs[0], err));
    NNS_TRY(read_transform(call, &t, err));
    nns_shape *shape = &nns_output_like_input(call)->shape;
    shape->dims[t.axis] =
        attributes->one_sided && !attributes->inverse ? t.length / 2 + 1 : t.length;
    shape->dims[shape->rank - 1] = attributes->one_sided && attributes->inverse ? 1 : 2;
    nns_output_as(call, 1, NNS_FP64, (nns_shape){3, {TRANSFORM_ARRAYS, t.padded, 2}});
    return NNS_OK;
}

static nns_cost fourier_cost(const nns_call *call)
{
    int64_t stages = __builtin_ctzll((uint64_t)call->outputs[1]->shape.dims[1]);
    return (nns_cost){.operations = nns_cost_of_output(call).operations * stages};
}

static double complex turn(int64_t numerator, int64_t denominator)
{
    return cexp(-2 * M_PI * I * (double)numerator / (double)denominator);
}

static void transform_padded(const transform *t, double complex *values)
{
    for (int64_t i = 1, reversed = 0; i < t->padded; i++) {
        int64_t bit = t->padded / 2;
        for (; reversed & bit; bit /= 2)
            reversed ^= bit;
        reversed |= bit;
        if (i < reversed) {
            double complex displaced = values[i];
            values[i] = values[reversed];
            values[reversed] = displaced;
        }
    }
    for (int64_t half = 1, step = t->padded / 2; step; half *= 2, step /= 2) {
        for (double complex *even = values; even < values + t->padded; even += 2 * half) {
            for (int64_t k = 0; k < half; k++) {
                double complex odd = even[half + k] * t->roots[k * step];
                even[half + k] = even[k] - odd;
                even[k] += odd;
            }
        }
    }
}

static void prepare_transform(transform *t, const nns_tensor *space)
{
    t->values = nns_tensor_clear(space);
    t->roots = t->values + t->padded;
    t->chirp = t->roots + t->padded;
    t->filter = t->chirp + t->padded;
    for (int64_t k = 0; k < t->padded / 2; k++)
        t->roots[k] = turn(k, t->padded);
    if (t->padded == t->length)
        return;
    for (int64_t k = 0; k < t->length; k++) {
        t->chirp[k] = turn(k * k % (2 * t->length), 2 * t->length);
        t->filter[k] = t->filter[(t->padded - k) % t->padded] =
            conj(t->chirp[k]) / (double)t->padded;
    }
    transform_padded(t, t->filter);
}

static void transform_values(const transform *t)
{
    if (t->padded == t->length) {
        transform_padded(t, t->values);
        return;
    }
    for (int64_t k = 0; k < t->padded; k++)
        t->values[k] = k < t->length ? t->values[k] * t->chirp[k] : 0;
    transform_padded(t, t->values);
    for (int64_t k = 0; k < t->padded; k++)
        t->values[k] = conj(t->values[k] * t->filter[k]);
    transform_padded(t, t->values);
    for (int64_t k = 0; k < t->length; k++)
        t->values[k] = conj(t->values[k]) * t->chirp[k];
}

/* The inverse is the conjugate of the conjugate's transform, over the length. */
static void read_line(const nns_call *call, const transform *t, int64_t line)
{
    const nns_fourier_attributes *attributes = call->attributes;
    const nns_tensor *x = call->inputs[0];
    nns_axis_split split = nns_split_at(&x->shape, t->axis);
    int64_t parts = x->shape.dims[x->shape.rank - 1], start = nns_line_start(&split, line * parts);
    for (int64_t k = 0; k < t->length; k++) {
        if (attributes->inverse && attributes->one_sided && k > t->length / 2) {
            t->values[k] = conj(t->values[t->length - k]);
            continue;
        }
        double number[2] = {0};
        if (k < split.length)
            nns_tensor_read_reals(x, start + k * split.inner, 1, parts, number);
        t->values[k] = number[0] + (attributes->inverse ? -number[1] : number[1]) * I;
    }
}

static nns_status fourier_reference(const nns_call *call, nns_error *err)
{
    bool inverse = ((const nns_fourier_attributes *)call->attributes)->inverse;
    const nns_tensor *out = call->outputs[0];
    transform t;
    NNS_TRY(read_transform(call, &t, err));
    prepare_transform(&t, call->outputs[1]);
    nns_axis_split split = nns_split_at(&out->shape, t.axis);
    int64_t parts = out->shape.dims[out->shape.rank - 1];
    for (int64_t line = 0; line < split.outer * split.inner / parts; line++) {
        read_line(call, &t, line);
        transform_values(&t);
        int64_t start = nns_line_start(&split, line * parts);
        for (int64_t k = 0; k < split.length; k++) {
            double complex y = inverse ? conj(t.values[k]) / (double)t.length : t.values[k];
            nns_tensor_write_reals(out, start + k * split.inner, 1, parts,
                                   (double[]){creal(y), cimag(y)});
        }
    }
    return NNS_OK;
}

const nns_op_type nns_op_fourier = {
    .name = "fourier",
    .attributes_size = sizeof(nns_fourier_attributes),
    .min_inputs = 2,
    .max_inputs = 3,
    .outputs = 2,
    .value_inputs = NNS_INPUT(1) | NNS_INPUT(2),
    .shape = fourier_shape,
    .cost = fourier_cost,
    .reference = fourier_reference,
};

/* ---- Mel filters ---- */

enum {
    BANDS,
    LENGTH,
    SAMPLE_RATE,
    LOWEST,
    HIGHEST
};

static nns_status mel_filters_shape(const nns_call *call, nns_error *err)
{
    int64_t bands = 0, length = 0;
    NNS_TRY(nns_read_integer(call->inputs[BANDS], "count of bands", &bands, err));
    NNS_TRY(nns_read_integer(call->inputs[LENGTH], "length", &length, err));
    NNS_TRY(check_length(length, err));
    NNS_TRY(nns_check_single(call->inputs[SAMPLE_RATE], "sample rate", err));
    NNS_TRY(nns_check_single(call->inputs[LOWEST], "lowest frequency", err));
    NNS_TRY(nns_check_single(call->inputs[HIGHEST], "highest frequency", err));
    nns_output_as(call, 0, NNS_FP64, (nns_shape){2, {length / 2 + 1, bands}});
    return NNS_OK;
}

/* The row of the spectrum that lies this share of the way up the mel scale. */
static double mel_row(const nns_call *call, double share)
{
    const double knee = 700;
    double low = knee + nns_tensor_real(call->inputs[LOWEST], 0);
    double high = knee + nns_tensor_real(call->inputs[HIGHEST], 0);
    double hertz = low * pow(high / low, share) - knee;
    return floor((nns_tensor_real(call->inputs[LENGTH], 0) + 1) * hertz /
                 nns_tensor_real(call->inputs[SAMPLE_RATE], 0));
}

static nns_status mel_filters_reference(const nns_call *call, nns_error *err)
{
    double *weights = call->outputs[0]->data;
    int64_t rows = call->outputs[0]->shape.dims[0], bands = call->outputs[0]->shape.dims[1];
    double lowest = mel_row(call, 0), highest = mel_row(call, 1);
    if (!(lowest >= 0 && lowest <= highest && highest <= (double)rows))
        return nns_fail(
            err, NNS_BAD_INPUT, "the range from %g to %g hertz does not fit a sample rate of %g",
            nns_tensor_real(call->inputs[LOWEST], 0), nns_tensor_real(call->inputs[HIGHEST], 0),
            nns_tensor_real(call->inputs[SAMPLE_RATE], 0));
    for (int64_t band = 0; band < bands; band++) {
        double corners[3];
        for (int i = 0; i < 3; i++)
            corners[i] = mel_row(call, (double)(band + i) / (double)(bands + 2));
        for (int64_t row = 0; row < rows; row++) {
            double offset = (double)row - corners[1];
            double width = offset < 0 ? corners[1] - corners[0] : corners[2] - corners[1];
            weights[row * bands + band] = fmax(1 - fabs(offset) / fmax(width, 1), 0);
        }
    }
    return NNS_OK;
}

const nns_op_type nns_op_mel_filters = {
    .name = "mel_filters",
    .min_inputs = 5,
    .max_inputs = 5,
    .outputs = 1,
    .value_inputs = NNS_INPUT(BANDS) | NNS_INPUT(LENGTH),
    .shape = mel_filters_shape,
    .cost = nns_cost_of_output,
    .reference = mel_filters_reference,
};
