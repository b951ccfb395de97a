/*
 * Elementwise chains. Each step is a plain vector loop over a block that is small enough for the
 * steps' results to stay in the first-level cache, so memory is crossed once.
 */
#include "kernels/simd/vector_math.h"

#include <stdalign.h>

#define BLOCK_FLOATS 1024
#define SLOTS (NNS_CHAIN_MAX_OPERANDS + NNS_CHAIN_MAX_STEPS)

typedef struct block {
    nns_plane a, b, out;
    int64_t rows, columns;
} block;

#define STEP_FUNCTION(name, expression)                                                            \
    INLINE vec value_##name(vec a, vec b, vec alpha, vec beta)                                     \
    {                                                                                              \
        (void)b, (void)alpha, (void)beta;                                                          \
        return expression;                                                                         \
    }                                                                                              \
    static void step_##name(const nns_chain_step *step, block on)                                  \
    {                                                                                              \
        vec alpha = v_splat(step->alpha), beta = v_splat(step->beta);                              \
        int64_t whole = on.columns / LANES * LANES, rest = on.columns - whole;                     \
        for (int64_t row = 0; row < on.rows; row++) {                                              \
            const float *a = on.a.data + row * on.a.row_stride;                                    \
            const float *b = on.b.data + row * on.b.row_stride;                                    \
            float *out = on.out.data + row * on.out.row_stride;                                    \
            for (int64_t i = 0; i < whole; i += LANES)                                             \
                v_store(out + i, value_##name(v_load(a + i), v_load(b + i), alpha, beta));         \
            if (rest)                                                                              \
                v_store_part(out + whole,                                                          \
                             value_##name(v_load_part(a + whole, rest),                            \
                                          v_load_part(b + whole, rest), alpha, beta),              \
                             rest);                                                                \
        }                                                                                          \
    }

NNS_CHAIN_FUNCTIONS(STEP_FUNCTION)

#define STEP_ENTRY(name, expression) [name] = step_##name,

static void (*const steps[NNS_FUNCTION_COUNT])(const nns_chain_step *,
                                               block) = {NNS_CHAIN_FUNCTIONS(STEP_ENTRY)};

/* Gives an operand that repeats or is strided along its rows a column stride of 1. */
static nns_plane gather(nns_plane from, nns_plane to, int64_t rows, int64_t columns)
{
    if (from.row_stride == 0) {
        rows = 1;
        to.row_stride = 0;
    }
    for (int64_t row = 0; row < rows; row++) {
        const float *in = from.data + row * from.row_stride;
        float *out = to.data + row * to.row_stride;
        if (from.column_stride == 0) {
            for (int64_t i = 0; i < columns; i += LANES)
                v_store(out + i, v_splat(*in));
        } else {
            for (int64_t i = 0; i < columns; i++)
                out[i] = in[i * from.column_stride];
        }
    }
    return to;
}

static nns_plane from_cell(nns_plane plane, int64_t row, int64_t column)
{
    plane.data += row * plane.row_stride + column * plane.column_stride;
    return plane;
}

static void run_block(const nns_chain *chain, const nns_plane *operands, nns_plane out, int64_t row,
                      int64_t column, int64_t rows, int64_t columns)
{
    alignas(NNS_ALIGNMENT) float memory[SLOTS * BLOCK_FLOATS];
    nns_plane slots[SLOTS];
    nns_plane unused = {memory, nns_round_up(columns, LANES), 1};
    for (int i = 0; i < chain->operand_count; i++) {
        slots[i] = from_cell(operands[i], row, column);
        if (slots[i].column_stride != 1 && columns > 1) {
            slots[i] = gather(slots[i], unused, rows, columns);
            unused.data += BLOCK_FLOATS;
        }
    }
    for (int i = 0; i < chain->step_count; i++) {
        const nns_chain_step *step = &chain->steps[i];
        nns_plane result = i == chain->step_count - 1 ? from_cell(out, row, column) : unused;
        steps[step->function](step, (block){slots[step->a], slots[step->b], result, rows, columns});
        slots[NNS_CHAIN_STEP(i)] = result;
        unused.data += BLOCK_FLOATS;
    }
}

static bool rows_join(nns_plane plane, int64_t columns)
{
    return plane.row_stride == plane.column_stride * columns;
}

static void run_chain(const nns_chain *chain, const nns_plane *operands, nns_plane out,
                      int64_t rows, int64_t columns)
{
    bool join = rows_join(out, columns), direct = chain->step_count == 1;
    for (int i = 0; i < chain->operand_count; i++) {
        join &= rows_join(operands[i], columns);
        direct &= operands[i].column_stride == 1;
    }
    if (join) {
        columns *= rows;
        rows = 1;
    }
    if (direct) { /* nothing passes through a block */
        run_block(chain, operands, out, 0, 0, rows, columns);
        return;
    }
    int64_t width = nns_min(columns, BLOCK_FLOATS);
    int64_t height = BLOCK_FLOATS / nns_round_up(width, LANES);
    for (int64_t row = 0; row < rows; row += height)
        for (int64_t column = 0; column < columns; column += width)
            run_block(chain, operands, out, row, column, nns_min(height, rows - row),
                      nns_min(width, columns - column));
}

void ISA_SYMBOL(nns_fill_chain)(nns_kernels *kernels)
{
    kernels->chain = run_chain;
}
