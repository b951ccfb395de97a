#include "vector_layer/steps.h"

#include "kernels/simd/integers.h"

static void *next_result(step_results *results, const char *name)
{
    results->steps[results->count].name = name;
    return results->steps[results->count++].bytes;
}

#define GIVES(expression)                                                                          \
    do {                                                                                           \
        __typeof__(expression) value = (expression);                                               \
        memcpy(next_result(results, #expression), &value, sizeof value);                           \
    } while (0)

#define WRITES(statement)                                                                          \
    do {                                                                                           \
        void *to = next_result(results, #statement);                                               \
        statement;                                                                                 \
    } while (0)

/* Short enough for a product and a sum to be exact, whether they are fused or not. */
static vec reals_of(ivec bits)
{
    return v_of_integers(bits >> 22 | 1) / 2;
}

static void float_steps(const char *edge, const ivec *bits, step_results *results)
{
    const float *end = (const void *)edge;
    vec a = reals_of(bits[0]), b = reals_of(bits[1]), c = reals_of(bits[2]), rows[LANES];
    GIVES(v_splat(a[0]));
    GIVES(v_splat(-0.0F));
    GIVES(v_load(end - LANES));
    WRITES(v_store(to, a));
    for (int64_t count = 1; count < LANES; count++) {
        GIVES(v_load_part(end - count, count));
        WRITES(v_store_part(to, a, count));
    }
    GIVES(v_fma(a, b, c));
#ifdef GEMM_TILE_NAME
    GIVES(v_fma_in_place(a, b, c) - v_fma(a, b, c));
#else
    GIVES(v_zero());
#endif
    GIVES(v_sqrt(v_abs(a)));
    GIVES(v_sum_lanes(a));
    GIVES(v_max_lanes(a));
    GIVES(iv_round(a));
    GIVES(iv_round(a * b / 8));
    a[bits[3][0] & (LANES - 1)] = b[bits[3][1] & (LANES - 1)] = NAN;
    GIVES(v_if_less(a, b, c, -c));
    GIVES(v_if_less(c, c, a, b));
    GIVES(v_min(a, b));
    GIVES(v_max(a, b));
    memcpy(rows, bits, sizeof rows);
    v_transpose(rows);
    WRITES(memcpy(to, rows, sizeof rows));
}

static void memory_steps(const char *edge, ivec x, step_results *results)
{
    static const nns_dtype dtypes[] = {NNS_INT8, NNS_UINT8, NNS_INT16, NNS_UINT16, NNS_INT32};
    for (size_t i = 0; i < NNS_COUNT(dtypes); i++) {
        const int64_t bytes = bytes_of(dtypes[i]);
        for (int64_t count = 1; count <= LANES; count++) {
            GIVES(iv_load_up_to(edge - count * bytes, dtypes[i], count));
            WRITES(iv_store_up_to(to, x, bytes, count));
        }
    }
    const char *first = edge - STEP_BYTES;
    GIVES(sv_load_byte_pairs(first, edge - LANES));
    for (int flag = 0; flag < 2; flag++) {
        GIVES(sv_load_bytes(edge - sizeof(vec) / 2, flag));
        GIVES(sv_load_halves(first, edge - (LANES << flag), flag));
    }
}

/* The sets differ in how they read the left side, so this gives the error, which is zeros. */
static ivec quad_error(ivec sums, ivec left, ivec weights)
{
    int8_t w[sizeof(ivec)];
    memcpy(w, &weights, sizeof w);
    uvec expected = (uvec)sums;
    for (size_t i = 0; i < sizeof w; i++) {
        uint8_t x = (uint8_t)((uint32_t)left[i / 4] >> i % 4 * 8);
        w[i] = (int8_t)(w[i] >> QUADS_SATURATE);
        expected[i / 4] += (uint32_t)((QUAD_LEFT_IS_SIGNED ? (x ^ 128) - 128 : x) * w[i]);
    }
    return iv_add_quad_products(sums, left, iv_load(w)) ^ (ivec)expected;
}

static void integer_steps(const ivec *bits, step_results *results)
{
    ivec a = bits[0], b = bits[1], c = bits[2], one_lane = {0};
    GIVES(iv_pair_products((svec)a, (svec)b));
    GIVES(iv_add_pair_products(c, (svec)a, (svec)b));
    GIVES(quad_error(c, a, b));
    GIVES(sv_pairs(a, b));
    GIVES(iv_sum_each(bits));
    GIVES(iv_min(a, b));
    GIVES(iv_max(a, b));
    GIVES(iv_any(one_lane));
    one_lane[a[0] & (LANES - 1)] = -1;
    GIVES(iv_any(one_lane));
    dvec halves[2];
    for (int i = 0; i < 2; i++) {
        GIVES(iv_high_product(a, b | 1, i));
        GIVES(dv_of_floats(reals_of(a), i));
        GIVES(halves[i] = dv_of_integers(a, i));
        GIVES(dv_floor(halves[i] / 3));
    }
    GIVES(v_of_doubles(halves));
}

static void look_up(const char *table, bool is_signed, const char *in, char *out, int64_t count)
{
    for (int64_t at = look_up_byte_vectors(table, is_signed, in, out, count); at < count; at++)
        out[at] = table[(uint8_t)in[at] ^ is_signed << 7];
}

static void byte_steps(const char *edge, const ivec *bits, step_results *results)
{
    static const nns_integer_output outputs[] = {
        {.dtype = NNS_INT8, .zero = -3, .low = INT8_MIN, .high = INT8_MAX},
        {.dtype = NNS_UINT8, .zero = 7, .low = 7, .high = 200},
    };
    const ivec four[] = {bits[0] >> 23, bits[1] >> 24, bits[2] >> 13, bits[3] >> 22};
    const int64_t count = bits[0][0] & 255;
    for (int flag = 0; flag < 2; flag++) {
        for (size_t i = 0; i < NNS_COUNT(outputs); i++) {
            const iv_byte_output output = iv_byte_output_of(&outputs[i], flag);
            GIVES(iv_narrow(four, flag, &output));
        }
        for (int vectors = 1 + flag, i = 0; i < 4 / vectors; i++) {
            WRITES(iv_store_piece(to, bits[0], vectors, i));
            WRITES(iv_store_piece_part(to, bits[0], vectors, i, count % (vectors * LANES)));
        }
        GIVES(iv_load_byte_quads(edge - LANES - (2 + flag) * count, count, 3 + flag));
        WRITES(look_up(edge - STEP_BYTES, flag, edge - count, to, count));
    }
}

void ISA_SYMBOL(run_steps)(const char *edge, step_results *results)
{
    ivec bits[LANES];
    memcpy(bits, edge - STEP_BYTES, sizeof bits);
    results->count = 0;
    float_steps(edge, bits, results);
    memory_steps(edge, bits[0], results);
    integer_steps(bits, results);
    byte_steps(edge, bits, results);
}
