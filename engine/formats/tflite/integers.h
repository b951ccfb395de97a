/* What the lowerings of quantized operators share. */
#ifndef NNS_FORMATS_TFLITE_INTEGERS_H
#define NNS_FORMATS_TFLITE_INTEGERS_H

#include "base/fixed_point.h"
#include "formats/tflite/lowering.h"

/* How a whole tensor's integers stand for real numbers. */
typedef struct nns_tflite_coding {
    nns_dtype dtype;
    float scale;
    int32_t zero;
} nns_tflite_coding;

/* A tensor without exactly one scale fails the load, and gives INT8 with a scale of 1. */
nns_tflite_coding nns_tflite_coding_of(nns_tflite_lowering *l, const nns_tflite_tensor *tensor);
nns_tflite_coding nns_tflite_output_coding(nns_tflite_lowering *l);

/* An input must also have 8 or 16 bits. */
nns_tflite_coding nns_tflite_input_coding(nns_tflite_lowering *l, size_t index);

/* The first output, clamped to these real numbers or to the fused activation's. */
nns_integer_output nns_tflite_output_within(nns_tflite_lowering *l, nns_tflite_bounds bounds);
nns_integer_output nns_tflite_fused_output(nns_tflite_lowering *l);

#define NNS_TFLITE_UNBOUNDED ((nns_tflite_bounds){-INFINITY, INFINITY})

/* Fails the load unless the first output has this zero point, and about this scale. */
void nns_tflite_expect_output(nns_tflite_lowering *l, double scale, int32_t zero);

/* The nearest power of two, and whether TFLite takes the scale for that. */
bool nns_tflite_is_power_of_two(float scale, int *exponent);

/* Counts constants that a lowering makes against the limit on the model's weights. */
void nns_tflite_charge(nns_tflite_lowering *l, int64_t bytes);

/* A constant vector for the caller to fill. NULL once the lowering has stopped. */
nns_value *nns_tflite_new_table(nns_tflite_lowering *l, nns_dtype dtype, int64_t count);

/* How many values an integer of 8 or 16 bits has. */
static inline int32_t nns_tflite_value_count(nns_dtype dtype)
{
    return nns_dtype_size(dtype) == 1 ? UINT8_MAX + 1 : UINT16_MAX + 1;
}

/* A function from INT16 to INT16, as TFLite approximates it: see nns_interpolate_knots. */
typedef struct nns_tflite_curve {
    double (*function)(double x);
    double in_scale, out_scale;
    int32_t in_zero;
    bool is_single; /* each step is rounded to FP32 */
} nns_tflite_curve;

void nns_tflite_place_knots(const nns_tflite_curve *curve, int16_t *knots);

#endif
