#include "ops/attention.h"

#include "kernels/attention.h"
#include "ops/product.h"
#include "ops/rules.h"
#include "ops/softmax.h"

#include <math.h>

enum {
    QUERIES,
    KEYS,
    VALUES,
    MASK,
    SCALE,
};

typedef struct sizes {
    nns_shape batch;
    int64_t queries, depth, keys, columns;
} sizes;

static bool transposes_keys(const nns_call *call)
{
    return ((const nns_attention_attributes *)call->attributes)->transpose_keys;
}

static const int64_t *matrix_of(const nns_shape *shape)
{
    return shape->dims + shape->rank - 2;
}

static nns_shape stack_of(nns_shape batch, int64_t rows, int64_t columns)
{
    batch.dims[batch.rank++] = rows;
    batch.dims[batch.rank++] = columns;
    return batch;
}

static nns_status multiply_shapes(nns_shape a, nns_shape b, bool transpose_b, nns_shape *product,
                                  nns_error *err)
{
    if (a.rank < 2 || b.rank < 2 || matrix_of(&a)[1] != matrix_of(&b)[transpose_b])
        return nns_fail(err, NNS_BAD_INPUT, "shapes %s and %s cannot be multiplied",
                        nns_shape_format(&a).text, nns_shape_format(&b).text);
    int64_t rows = matrix_of(&a)[0], columns = matrix_of(&b)[!transpose_b];
    a.rank -= 2;
    b.rank -= 2;
    NNS_TRY(nns_broadcast(&a, &b, product, err));
    *product = stack_of(*product, rows, columns);
    return NNS_OK;
}

static nns_status attention_shape(const nns_call *call, nns_error *err)
{
    const nns_tensor *const *in = call->inputs;
    NNS_TRY(nns_check_float(in[QUERIES], err));
    for (int i = KEYS; i <= MASK; i++)
        NNS_TRY(nns_check_same_type(in[QUERIES], in[i], err));
    if (in[SCALE] && nns_shape_count(&in[SCALE]->shape) != 1)
        return nns_fail(err, NNS_BAD_INPUT, "expected one scale, but got shape %s",
                        nns_shape_format(&in[SCALE]->shape).text);
    nns_shape scores;
    NNS_TRY(
        multiply_shapes(in[QUERIES]->shape, in[KEYS]->shape, transposes_keys(call), &scores, err));
    if (in[MASK])
        NNS_TRY(nns_broadcast(&in[MASK]->shape, &scores, &scores, err));
    return multiply_shapes(scores, in[VALUES]->shape, false, &nns_output_like_input(call)->shape,
                           err);
}

static sizes sizes_of(const nns_call *call)
{
    const nns_shape *out = &call->outputs[0]->shape;
    sizes found = {
        .batch = *out,
        .queries = matrix_of(out)[0],
        .depth = matrix_of(&call->inputs[QUERIES]->shape)[1],
        .keys = matrix_of(&call->inputs[VALUES]->shape)[0],
        .columns = matrix_of(out)[1],
    };
    found.batch.rank -= 2;
    return found;
}

static nns_cost attention_cost(const nns_call *call)
{
    sizes z = sizes_of(call);
    int64_t scores = nns_multiply_saturating(nns_shape_count(&z.batch) * z.queries, z.keys);
    return (nns_cost){nns_multiply_saturating(scores, z.depth + z.columns),
                      nns_multiply_saturating(scores, NNS_SOFTMAX_OPERATIONS)};
}

/* One matrix of an operand. Along an axis of one cell, its stride is 0. */
typedef struct matrix {
    const nns_tensor *tensor;
    int64_t first, down, across;
} matrix;

static matrix matrix_at(const nns_tensor *tensor, const int64_t *batch, int rank, bool transposed)
{
    if (!tensor)
        return (matrix){0};
    int64_t strides[NNS_MAX_RANK];
    nns_broadcast_strides(&tensor->shape, rank + 2 - tensor->shape.rank, rank + 2, strides);
    return (matrix){tensor, nns_index_offset(batch, strides, rank), strides[rank + transposed],
                    strides[rank + !transposed]};
}

static double cell(const matrix *m, int64_t row, int64_t column)
{
    return m->tensor ? nns_tensor_real(m->tensor, m->first + row * m->down + column * m->across)
                     : 0;
}

static double score(const nns_call *call, const matrix *in, int64_t depth, int64_t query,
                    int64_t key)
{
    double sum = 0;
    for (int64_t i = 0; i < depth; i++)
        sum += cell(&in[QUERIES], query, i) * cell(&in[KEYS], i, key);
    return sum * (call->inputs[SCALE] ? nns_tensor_real(call->inputs[SCALE], 0) : 1) +
           cell(&in[MASK], query, key);
}

/* Writes one query's results, from element `to` of the output on. */
static void attend(const nns_call *call, const sizes *z, const matrix *in, int64_t query,
                   int64_t to)
{
    double largest = -INFINITY, sum = 0;
    for (int64_t key = 0; key < z->keys; key++)
        largest = fmax(largest, score(call, in, z->depth, query, key));
    for (int64_t key = 0; key < z->keys; key++)
        sum += exp(score(call, in, z->depth, query, key) - largest);
    bool zero = isnan(sum) && ((const nns_attention_attributes *)call->attributes)->nan_gives_zero;
    for (int64_t first = 0; first < z->columns; first += NNS_CHUNK) {
        int64_t count = nns_min(NNS_CHUNK, z->columns - first);
        double results[NNS_CHUNK] = {0};
        for (int64_t key = 0; key < z->keys; key++) {
            double weight = zero ? 0 : exp(score(call, in, z->depth, query, key) - largest) / sum;
            for (int64_t i = 0; i < count; i++)
                results[i] += weight * cell(&in[VALUES], key, first + i);
        }
        nns_tensor_write_reals(call->outputs[0], to + first, 1, count, results);
    }
}

static nns_status attention_reference(const nns_call *call, nns_error *err)
{
    sizes z = sizes_of(call);
    int64_t batch[NNS_MAX_RANK] = {0}, to = 0;
    do {
        matrix in[MASK + 1];
        for (int i = 0; i <= MASK; i++)
            in[i] =
                matrix_at(call->inputs[i], batch, z.batch.rank, i == KEYS && transposes_keys(call));
        for (int64_t query = 0; query < z.queries; query++, to += z.columns) {
            NNS_TRY(nns_check_now_and_then(call, to / z.columns, err));
            attend(call, &z, in, query, to);
        }
    } while (nns_index_next(batch, z.batch.dims, z.batch.rank));
    return NNS_OK;
}

/* ---- The fast path ---- */

/* An input as a matrix for every batch, with a row for each query and no gaps along its rows. */
static nns_status view_rows(nns_selection *s, int input, const sizes *z, int64_t columns,
                            nns_view *view, nns_error *err)
{
    nns_shape shape = stack_of(z->batch, z->queries, columns);
    int last = shape.rank - 1;
    NNS_TRY(nns_select_input(s, input, NNS_ANY_LAYOUT, view, err));
    *view = nns_view_broadcast(view, shape.rank - view->shape.rank, &shape);
    bool fits = (view->strides[last] == 1 || columns == 1) && view->strides[last - 1] >= 0;
    return fits ? NNS_OK : nns_select_fit(s, view, (nns_layout){.inner_axis = last}, err);
}

static nns_status view_packed(nns_selection *s, int input, const sizes *z, nns_view *packed,
                              nns_error *err)
{
    nns_view view;
    NNS_TRY(nns_select_input(s, input, NNS_ANY_LAYOUT, &view, err));
    if (input == KEYS && transposes_keys(s->call))
        view = nns_swap_axes(&view, view.shape.rank - 2);
    return nns_select_packing(s, &view, &z->batch, packed, err);
}

/* Each query's heads lie side by side, which is how the next layer reads them. */
static nns_status place_output(nns_selection *s, nns_view *view, nns_error *err)
{
    const nns_shape *shape = &s->call->outputs[0]->shape;
    if (shape->rank == 2)
        return nns_select_output(s, 0, nns_row_major(shape), view, err);
    int heads = shape->rank - 3;
    nns_view stored = nns_swap_axes(&(nns_view){.shape = *shape}, heads);
    NNS_TRY(nns_select_temporary(s, &stored.shape, view, err));
    *view = nns_swap_axes(view, heads);
    nns_select_alias(s, 0, view);
    return NNS_OK;
}

static nns_status attention_select(nns_selection *s, nns_error *err)
{
    const nns_tensor *const *in = s->call->inputs;
    sizes z = sizes_of(s->call);
    if (in[QUERIES]->dtype != NNS_FP32 || (in[SCALE] && in[SCALE]->dtype != NNS_FP32) ||
        z.keys > NNS_ATTENTION_MAX_KEYS ||
        z.keys != matrix_of(&in[KEYS]->shape)[!transposes_keys(s->call)])
        return nns_select_reference(s, err);

    nns_select_width(s, z.columns);
    nns_view views[NNS_ATTENTION_OPERANDS] = {0};
    NNS_TRY(view_rows(s, QUERIES, &z, z.depth, &views[NNS_ATTENTION_QUERIES], err));
    NNS_TRY(view_packed(s, KEYS, &z, &views[NNS_ATTENTION_PACKED_KEYS], err));
    NNS_TRY(view_packed(s, VALUES, &z, &views[NNS_ATTENTION_PACKED_VALUES], err));
    if (in[MASK])
        NNS_TRY(view_rows(s, MASK, &z, z.keys, &views[NNS_ATTENTION_MASK], err));
    NNS_TRY(nns_select_input(s, SCALE, NNS_ANY_LAYOUT, &views[NNS_ATTENTION_SCALE], err));
    NNS_TRY(place_output(s, &views[NNS_ATTENTION_OUTPUT], err));

    nns_attention_problem problem = {
        .kernels = s->kernels,
        .depth = z.depth,
        .keys = z.keys,
        .columns = z.columns,
        .nan_gives_zero = ((const nns_attention_attributes *)s->call->attributes)->nan_gives_zero,
    };
    NNS_TRY(nns_select_batches(s, views, NNS_ATTENTION_SCALE, z.batch.rank + 1, NULL,
                               &problem.batches, err));
    problem.queries = problem.batches.axes[--problem.batches.rank];
    nns_kernel_choice choice = {
        .implementation = nns_select_name(s, "f32_attention", err),
        NNS_KERNEL(nns_run_attention, problem),
        .operands = views,
        .operand_count = NNS_ATTENTION_OPERANDS,
    };
    return nns_select_kernel(s, &choice, err);
}

const nns_op_type nns_op_attention = {
    .name = "attention",
    .attributes_size = sizeof(nns_attention_attributes),
    .min_inputs = 3,
    .max_inputs = 5,
    .outputs = 1,
    .shape = attention_shape,
    .cost = attention_cost,
    .reference = attention_reference,
    .select = attention_select,
};
