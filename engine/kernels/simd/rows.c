/* Kernels that take whole rows: softmax, attention weights, layer normalization and transposition.
 */
#include "kernels/simd/vector_math.h"

static void softmax_row(const float *in, float *out, int64_t length, bool logarithm)
{
    int64_t whole = length / LANES * LANES, rest = length - whole;
    vec lowest = v_splat(-INFINITY);
    vec tail = rest ? v_first_lanes(v_load_part(in + whole, rest), rest, lowest) : lowest;
    vec largest = tail;
    for (int64_t i = 0; i < whole; i += LANES)
        largest = v_max(v_load(in + i), largest);
    largest = v_splat(v_max_lanes(largest));

    tail -= largest;
    vec tail_power = v_exp(tail), sums = tail_power;
    for (int64_t i = 0; i < whole; i += LANES) {
        vec shifted = v_load(in + i) - largest, power = v_exp(shifted);
        v_store(out + i, logarithm ? shifted : power);
        sums += power;
    }

    float sum = v_sum_lanes(sums);
    vec factor = v_splat(logarithm ? 1 : 1 / sum), term = v_splat(logarithm ? -logf(sum) : 0);
    for (int64_t i = 0; i < whole; i += LANES)
        v_store(out + i, v_fma(v_load(out + i), factor, term));
    if (rest)
        v_store_part(out + whole, v_fma(logarithm ? tail : tail_power, factor, term), rest);
}

static void softmax(const nns_rows *rows, bool logarithm)
{
    for (int64_t row = 0; row < rows->count; row++)
        softmax_row(rows->in + row * rows->in_stride, rows->out + row * rows->out_stride,
                    rows->length, logarithm);
}

INLINE vec masked_scores(const float *scores, const float *mask, int64_t i, int64_t count,
                         vec scale)
{
    return v_fma(v_load_up_to(scores + i, count), scale,
                 mask ? v_load_up_to(mask + i, count) : v_zero());
}

/* The first pass leaves the masked scores in place. */
INLINE float largest_score(float *scores, int64_t count, vec scale, const float *mask)
{
    const int64_t whole = count / LANES * LANES, rest = count - whole;
    vec largest = v_splat(-INFINITY);
    for (int64_t i = 0; i < whole; i += LANES) {
        vec score = masked_scores(scores, mask, i, LANES, scale);
        v_store(scores + i, score);
        largest = v_max(score, largest);
    }
    if (rest) {
        vec score = masked_scores(scores, mask, whole, rest, scale);
        v_store_part(scores + whole, score, rest);
        largest = v_max(v_first_lanes(score, rest, largest), largest);
    }
    return v_max_lanes(largest);
}

INLINE float weigh_row(float *scores, int64_t count, float largest)
{
    const int64_t whole = count / LANES * LANES, rest = count - whole;
    vec sums = v_zero();
    for (int64_t i = 0; i < whole; i += LANES) {
        vec weight = v_exp2((v_load(scores + i) - largest) * (float)M_LOG2E);
        v_store(scores + i, weight);
        sums += weight;
    }
    if (rest) {
        vec weight = v_exp2((v_load_part(scores + whole, rest) - largest) * (float)M_LOG2E);
        v_store_part(scores + whole, weight, rest);
        sums += v_first_lanes(weight, rest, v_zero());
    }
    return v_sum_lanes(sums);
}

/* A pass over all the rows at a time, so that none waits for its own largest score. */
static void weigh_scores(const nns_scores *p)
{
    const vec scale = v_splat(p->scale);
    for (int64_t row = 0; row < p->rows; row++) {
        float *scores = p->scores + row * p->stride;
        p->sums[row] = p->mask
                           ? largest_score(scores, p->count, scale, p->mask + row * p->mask_stride)
                           : largest_score(scores, p->count, scale, NULL);
    }
    for (int64_t row = 0; row < p->rows; row++)
        p->sums[row] = weigh_row(p->scores + row * p->stride, p->count, p->sums[row]);
}

/* The mean of (x - centre), or of its square. Four sums hide the latency of adding. */
INLINE float moment(const float *in, int64_t length, float centre, bool squared)
{
    vec sums[4] = {0};
    int64_t i = 0;
    for (; i + 4 * LANES <= length; i += 4 * LANES) {
        NNS_UNROLL
        for (int v = 0; v < 4; v++) {
            vec x = v_load(in + i + v * LANES) - centre;
            sums[v] = squared ? v_fma(x, x, sums[v]) : sums[v] + x;
        }
    }
    for (; i < length; i += LANES) {
        vec x = v_first_lanes(v_load_up_to(in + i, length - i) - centre, length - i, v_zero());
        sums[0] = squared ? v_fma(x, x, sums[0]) : sums[0] + x;
    }
    return v_sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3])) / (float)length;
}

INLINE void normalize(const float *in, float mean, float factor, const float *scale,
                      const float *bias, int64_t at, int64_t count, float *out)
{
    vec x = (v_load_up_to(in + at, count) - mean) * factor;
    x = v_fma(x, scale ? v_load_up_to(scale + at, count) : v_splat(1),
              bias ? v_load_up_to(bias + at, count) : v_zero());
    v_store_up_to(out + at, x, count);
}

/* Each pass goes over a few rows, so that none waits for its own mean. */
static void layer_norm(const nns_rows *rows, const float *scale, const float *bias, float epsilon)
{
    enum {
        ROWS = 4
    };
    const int64_t length = rows->length, whole = length / LANES * LANES;
    for (int64_t first = 0; first < rows->count; first += ROWS) {
        const int64_t count = nns_min(ROWS, rows->count - first), stride = rows->in_stride;
        const float *in = rows->in + first * stride;
        float means[ROWS], factors[ROWS];
        for (int64_t r = 0; r < count; r++)
            means[r] = moment(in + r * stride, length, 0, false);
        for (int64_t r = 0; r < count; r++)
            factors[r] = 1 / sqrtf(moment(in + r * stride, length, means[r], true) + epsilon);
        for (int64_t r = 0; r < count; r++) {
            const float *row = in + r * stride, mean = means[r], factor = factors[r];
            float *out = rows->out + (first + r) * rows->out_stride;
            for (int64_t i = 0; i < whole; i += LANES)
                normalize(row, mean, factor, scale, bias, i, LANES, out);
            if (whole < length)
                normalize(row, mean, factor, scale, bias, whole, length - whole, out);
        }
    }
}

/* Writes `stored` lanes of each of `rows` rows, which may be more than the `columns` it reads. */
INLINE void transpose_square(const nns_rows *p, int64_t row, int64_t column, int64_t rows,
                             int64_t columns, int64_t stored)
{
    const int64_t in_stride = p->in_stride, out_stride = p->out_stride;
    const float *in = p->in + column * in_stride + row;
    float *out = p->out + row * out_stride + column;
    vec square[LANES];
    NNS_UNROLL
    for (int i = 0; i < LANES; i++)
        square[i] = i < columns ? v_load_up_to(in + i * in_stride, rows) : v_zero();
    v_transpose(square);
    NNS_UNROLL
    for (int i = 0; i < LANES; i++)
        if (i < rows)
            v_store_up_to(out + i * out_stride, square[i], stored);
}

static void transpose(const nns_rows *p)
{
    int64_t row = 0;
    /* Narrow rows, such as RGB pixels, are stored whole: the next rows overwrite the excess. */
    if (p->length < LANES && p->out_stride == p->length)
        for (; row + 2 * LANES <= p->count; row += LANES)
            transpose_square(p, row, 0, LANES, p->length, LANES);
    for (; row < p->count; row += LANES) {
        for (int64_t column = 0; column < p->length; column += LANES) {
            int64_t rows = p->count - row, columns = p->length - column;
            if (rows >= LANES && columns >= LANES)
                transpose_square(p, row, column, LANES, LANES, LANES);
            else
                transpose_square(p, row, column, rows, columns, columns);
        }
    }
}

void ISA_SYMBOL(nns_fill_rows)(nns_kernels *kernels)
{
    kernels->softmax = softmax;
    kernels->weigh_scores = weigh_scores;
    kernels->layer_norm = layer_norm;
    kernels->transpose = transpose;
}
