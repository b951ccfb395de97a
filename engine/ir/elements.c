/* Reads and writes the elements of any type as doubles or as 64-bit integers. */
#include "ir/tensor.h"

#include <math.h>
#include <string.h>

typedef struct half_format {
    int fraction_bits;
    int bias;
} half_format;

static const half_format FP16 = {10, 15};
static const half_format BF16 = {7, 127};

static double half_to_real(uint16_t bits, half_format format)
{
    int exponent = (bits & 0x7fff) >> format.fraction_bits;
    int fraction = bits & ((1 << format.fraction_bits) - 1);
    double magnitude;
    if (exponent == 2 * format.bias + 1)
        magnitude = fraction ? NAN : INFINITY;
    else
        magnitude = ldexp(exponent ? fraction + (1 << format.fraction_bits) : fraction,
                          (exponent ? exponent : 1) - format.bias - format.fraction_bits);
    return bits & 0x8000 ? -magnitude : magnitude;
}

static uint16_t real_to_half(double value, half_format format)
{
    int sign = signbit(value) ? 0x8000 : 0;
    int infinity = (2 * format.bias + 1) << format.fraction_bits;
    if (isnan(value))
        return (uint16_t)(sign | infinity | 1 << (format.fraction_bits - 1));
    if (isinf(value))
        return (uint16_t)(sign | infinity);
    int exponent = (int)nns_max(value == 0 ? -format.bias : ilogb(value), 1 - format.bias);
    /* The leading bit, and any carry from rounding, add themselves to the exponent's field. */
    int significand = (int)nearbyint(ldexp(fabs(value), format.fraction_bits - exponent));
    int bits = ((exponent + format.bias - 1) << format.fraction_bits) + significand;
    return (uint16_t)(sign | nns_min(bits, infinity));
}

static int64_t real_to_integer(double value)
{
    if (isnan(value))
        return 0;
    if (value >= 0x1p63)
        return INT64_MAX;
    return value < -0x1p63 ? INT64_MIN : (int64_t)value;
}

static uint64_t real_to_unsigned(double value)
{
    if (value >= 0x1p64)
        return UINT64_MAX;
    return value >= 0x1p63 ? (uint64_t)value : (uint64_t)real_to_integer(value);
}

#define READ(dtype, type, expression)                                                              \
    case dtype:                                                                                    \
        for (int64_t i = 0; i < count; i++) {                                                      \
            type x = ((const type *)tensor->data)[first + i * stride];                             \
            out[i] = (expression);                                                                 \
        }                                                                                          \
        break

#define WRITE(dtype, type, expression)                                                             \
    case dtype:                                                                                    \
        for (int64_t i = 0; i < count; i++)                                                        \
            ((type *)tensor->data)[first + i * stride] = (type)(expression);                       \
        break

#define READ_INTEGER_TYPES()                                                                       \
    READ(NNS_BOOL, uint8_t, x != 0);                                                               \
    READ(NNS_UINT8, uint8_t, x);                                                                   \
    READ(NNS_UINT16, uint16_t, x);                                                                 \
    READ(NNS_UINT32, uint32_t, x);                                                                 \
    READ(NNS_UINT64, uint64_t, x);                                                                 \
    READ(NNS_INT8, int8_t, (int64_t)x);                                                            \
    READ(NNS_INT16, int16_t, x);                                                                   \
    READ(NNS_INT32, int32_t, x);                                                                   \
    READ(NNS_INT64, int64_t, x)

#define WRITE_TYPES(real, integer, unsigned_integer)                                               \
    WRITE(NNS_BOOL, uint8_t, in[i] != 0);                                                          \
    WRITE(NNS_UINT8, uint8_t, integer);                                                            \
    WRITE(NNS_UINT16, uint16_t, integer);                                                          \
    WRITE(NNS_UINT32, uint32_t, integer);                                                          \
    WRITE(NNS_UINT64, uint64_t, unsigned_integer);                                                 \
    WRITE(NNS_INT8, int8_t, integer);                                                              \
    WRITE(NNS_INT16, int16_t, integer);                                                            \
    WRITE(NNS_INT32, int32_t, integer);                                                            \
    WRITE(NNS_INT64, int64_t, integer);                                                            \
    WRITE(NNS_FP16, uint16_t, real_to_half(real, FP16));                                           \
    WRITE(NNS_BF16, uint16_t, real_to_half(real, BF16));                                           \
    WRITE(NNS_FP32, float, in[i]);                                                                 \
    WRITE(NNS_FP64, double, in[i])

void nns_tensor_read_reals(const nns_tensor *tensor, int64_t first, int64_t stride, int64_t count,
                           double *reals)
{
    double *out = reals;
    switch (tensor->dtype) {
        READ_INTEGER_TYPES();
        READ(NNS_FP16, uint16_t, half_to_real(x, FP16));
        READ(NNS_BF16, uint16_t, half_to_real(x, BF16));
        READ(NNS_FP32, float, x);
        READ(NNS_FP64, double, x);
    default:
        memset(out, 0, (size_t)count * sizeof *out);
    }
}

void nns_tensor_read_integers(const nns_tensor *tensor, int64_t first, int64_t stride,
                              int64_t count, int64_t *integers)
{
    int64_t *out = integers;
    switch (tensor->dtype) {
        READ_INTEGER_TYPES();
        READ(NNS_FP16, uint16_t, real_to_integer(half_to_real(x, FP16)));
        READ(NNS_BF16, uint16_t, real_to_integer(half_to_real(x, BF16)));
        READ(NNS_FP32, float, real_to_integer(x));
        READ(NNS_FP64, double, real_to_integer(x));
    default:
        memset(out, 0, (size_t)count * sizeof *out);
    }
}

void nns_tensor_write_reals(const nns_tensor *tensor, int64_t first, int64_t stride, int64_t count,
                            const double *reals)
{
    const double *in = reals;
    switch (tensor->dtype) {
        WRITE_TYPES(in[i], real_to_integer(in[i]), real_to_unsigned(in[i]));
    default:
        break;
    }
}

void nns_tensor_write_integers(const nns_tensor *tensor, int64_t first, int64_t stride,
                               int64_t count, const int64_t *integers)
{
    const int64_t *in = integers;
    switch (tensor->dtype) {
        WRITE_TYPES((double)in[i], in[i], in[i]);
    default:
        break;
    }
}

double nns_tensor_real(const nns_tensor *tensor, int64_t index)
{
    double value = 0;
    nns_tensor_read_reals(tensor, index, 0, 1, &value);
    return value;
}

int64_t nns_tensor_integer(const nns_tensor *tensor, int64_t index)
{
    int64_t value = 0;
    nns_tensor_read_integers(tensor, index, 0, 1, &value);
    return value;
}

void nns_tensor_set_real(const nns_tensor *tensor, int64_t index, double value)
{
    nns_tensor_write_reals(tensor, index, 0, 1, &value);
}

void nns_tensor_set_integer(const nns_tensor *tensor, int64_t index, int64_t value)
{
    nns_tensor_write_integers(tensor, index, 0, 1, &value);
}
