#include "ops/matmul_rules.h"

#include "kernels/blas.h"
#include "ops/product.h"
#include "ops/rules.h"

static nns_shape batch_of(const nns_shape *matrices)
{
    nns_shape batch = *matrices;
    batch.rank -= 2;
    return batch;
}

/* The rank of `a` once its axes from `flatten_a_from` on are one. */
static int flat_rank(const nns_call *call)
{
    int64_t from = ((const nns_matmul_attributes *)call->attributes)->flatten_a_from;
    int rank = call->inputs[0]->shape.rank;
    return from > 0 && from < rank ? (int)from + 1 : rank;
}

nns_status nns_matmul_read(const nns_call *call, nns_matrices *o, nns_error *err)
{
    const nns_matmul_attributes *attributes = call->attributes;
    const nns_shape *a = &call->inputs[0]->shape, *b = &call->inputs[1]->shape;
    if (a->rank < 1 || b->rank < 1 || attributes->flatten_a_from >= a->rank)
        return nns_fail(err, NNS_BAD_INPUT, "shapes %s and %s have too few axes to multiply",
                        nns_shape_format(a).text, nns_shape_format(b).text);
    *o = (nns_matrices){.a = *a, .b = *b};
    o->a.rank = flat_rank(call);
    o->a.dims[o->a.rank - 1] = nns_shape_product(a, o->a.rank - 1, a->rank);
    o->transpose_a = attributes->transpose_a && o->a.rank > 1;
    o->transpose_b = attributes->transpose_b && b->rank > 1;
    if (o->a.rank == 1)
        o->a = (nns_shape){2, {1, a->dims[0]}};
    if (b->rank == 1)
        o->b = (nns_shape){2, {b->dims[0], 1}};

    const int64_t *a_matrix = o->a.dims + o->a.rank - 2, *b_matrix = o->b.dims + o->b.rank - 2;
    o->rows = a_matrix[o->transpose_a];
    o->depth = a_matrix[!o->transpose_a];
    o->columns = b_matrix[!o->transpose_b];
    if (o->depth != b_matrix[o->transpose_b])
        return nns_fail(err, NNS_BAD_INPUT,
                        "expected rows of %" PRId64
                        " for a second operand of shape %s, but got a first of shape %s",
                        b_matrix[o->transpose_b], nns_shape_format(b).text,
                        nns_shape_format(a).text);
    nns_shape a_batch = batch_of(&o->a), b_batch = batch_of(&o->b);
    return nns_broadcast(&a_batch, &b_batch, &o->batch, err);
}

static nns_status matmul_shape(const nns_call *call, nns_error *err)
{
    const nns_tensor *bias = call->inputs[2];
    nns_matrices o;
    NNS_TRY(nns_check_same_type(call->inputs[0], call->inputs[1], err));
    NNS_TRY(nns_check_same_type(call->inputs[0], bias, err));
    NNS_TRY(nns_matmul_read(call, &o, err));
    if (bias && nns_shape_count(&bias->shape) != o.columns)
        return nns_fail(err, NNS_BAD_INPUT, "expected a bias of %" PRId64 ", but got shape %s",
                        o.columns, nns_shape_format(&bias->shape).text);
    nns_shape *shape = &nns_output_like_input(call)->shape;
    *shape = o.batch;
    if (flat_rank(call) > 1)
        shape->dims[shape->rank++] = o.rows;
    if (call->inputs[1]->shape.rank > 1)
        shape->dims[shape->rank++] = o.columns;
    return NNS_OK;
}

static nns_cost matmul_cost(const nns_call *call)
{
    const nns_shape *b = &call->inputs[1]->shape;
    bool transposed = ((const nns_matmul_attributes *)call->attributes)->transpose_b;
    int64_t depth = b->dims[b->rank == 1 || transposed ? b->rank - 1 : b->rank - 2];
    return (nns_cost){
        .macs = nns_multiply_saturating(nns_shape_count(&call->outputs[0]->shape), depth)};
}

/* Where a row of a, or a column of b, lies. */
typedef struct line {
    int64_t first, stride;
} line;

static void dot(const nns_call *call, line a, line b, int64_t depth, int64_t column, int64_t to)
{
    const nns_tensor *bias = call->inputs[2];
    if (!nns_dtype_is_float(call->outputs[0]->dtype)) {
        uint64_t sum = bias ? (uint64_t)nns_tensor_integer(bias, column) : 0;
        for (int64_t k = 0; k < depth; k++)
            sum += (uint64_t)nns_tensor_integer(call->inputs[0], a.first + k * a.stride) *
                   (uint64_t)nns_tensor_integer(call->inputs[1], b.first + k * b.stride);
        nns_tensor_set_integer(call->outputs[0], to, (int64_t)sum);
        return;
    }
    double sum = bias ? nns_tensor_real(bias, column) : 0, x[NNS_CHUNK], y[NNS_CHUNK];
    for (int64_t k = 0; k < depth; k += NNS_CHUNK) {
        int64_t count = nns_min(NNS_CHUNK, depth - k);
        nns_tensor_read_reals(call->inputs[0], a.first + k * a.stride, a.stride, count, x);
        nns_tensor_read_reals(call->inputs[1], b.first + k * b.stride, b.stride, count, y);
        for (int64_t i = 0; i < count; i++)
            sum += x[i] * y[i];
    }
    nns_tensor_set_real(call->outputs[0], to, sum);
}

static nns_status matmul_reference(const nns_call *call, nns_error *err)
{
    nns_matrices o;
    NNS_TRY(nns_matmul_read(call, &o, err));
    int rank = o.batch.rank + 2;
    int64_t a_strides[NNS_MAX_RANK], b_strides[NNS_MAX_RANK], index[NNS_MAX_RANK] = {0}, to = 0;
    nns_broadcast_strides(&o.a, rank - o.a.rank, rank, a_strides);
    nns_broadcast_strides(&o.b, rank - o.b.rank, rank, b_strides);
    const int64_t *in_a = a_strides + o.batch.rank, *in_b = b_strides + o.batch.rank;
    do {
        int64_t a = nns_index_offset(index, a_strides, o.batch.rank);
        int64_t b = nns_index_offset(index, b_strides, o.batch.rank);
        for (int64_t row = 0; row < o.rows; row++) {
            for (int64_t column = 0; column < o.columns; column++) {
                NNS_TRY(nns_check_now_and_then(call, to, err));
                dot(call, (line){a + row * in_a[o.transpose_a], in_a[!o.transpose_a]},
                    (line){b + column * in_b[!o.transpose_b], in_b[o.transpose_b]}, o.depth, column,
                    to++);
            }
        }
    } while (nns_index_next(index, o.batch.dims, o.batch.rank));
    return NNS_OK;
}

/* ---- The fast path ---- */

static nns_status matmul_prepare(nns_preparation *preparation, nns_error *err)
{
    const nns_shape *shape = &preparation->weights->shape;
    if (shape->rank != 2 || nns_shape_count(shape) == 0)
        return NNS_OK;
    bool transposed = ((const nns_matmul_attributes *)preparation->node->attributes)->transpose_b;
    nns_pack_source source = {
        .weights = preparation->weights->data,
        .taps = 1,
        .channels = shape->dims[transposed],
        .channel_stride = transposed ? 1 : shape->dims[1],
        .columns = shape->dims[!transposed],
        .column_stride = transposed ? shape->dims[1] : 1,
        .bias = preparation->bias ? preparation->bias->data : NULL,
    };
    if (preparation->bias && nns_shape_count(&preparation->bias->shape) != source.columns)
        return NNS_OK;
    nns_prepare_width(preparation, source.columns);
    float *packed;
    NNS_TRY(nns_prepare_packed(
        preparation, transposed,
        nns_packed_floats(preparation->kernels, source.channels, source.columns), &packed, err));
    if (packed)
        nns_pack_matrix(preparation->kernels, &source, packed);
    return NNS_OK;
}

static int matmul_epilogue_axis(const nns_node *node, const nns_call *call)
{
    bool fast = node->packed ||
                (call->inputs[0]->dtype == NNS_FP32 && !call->inputs[2] &&
                 call->inputs[1]->shape.rank > 1 && nns_shape_count(&call->inputs[1]->shape) > 0);
    return fast ? call->outputs[0]->shape.rank - 1 : NNS_NONE;
}

nns_status nns_select_matrices(nns_selection *s, int input, const nns_shape *shape, bool transposed,
                               nns_view *view, nns_error *err)
{
    NNS_TRY(nns_select_input(s, input, NNS_ANY_LAYOUT, view, err));
    NNS_TRY(nns_select_reshape(s, view, shape, err));
    if (transposed)
        *view = nns_swap_axes(view, shape->rank - 2);
    return NNS_OK;
}

static nns_status select_packing(nns_selection *s, const nns_matrices *o, nns_view *packed,
                                 nns_error *err)
{
    nns_view b;
    NNS_TRY(nns_select_matrices(s, 1, &o->b, o->transpose_b, &b, err));
    return nns_select_packing(s, &b, &o->batch, packed, err);
}

static nns_status select_floats(nns_selection *s, const nns_matrices *o, nns_error *err)
{
    nns_view views[NNS_PRODUCT_OPERANDS], *a = &views[NNS_PRODUCT_A];
    nns_view *b = &views[NNS_PRODUCT_PACKED_B];
    nns_select_width(s, o->columns);
    NNS_TRY(nns_select_matrices(s, 0, &o->a, o->transpose_a, a, err));
    int last = o->a.rank - 1;
    nns_layout rows = {.inner_axis = last};
    bool one_b = o->b.rank == 2;
    if (one_b || a->strides[last] != 1 || a->strides[last - 1] < 0)
        NNS_TRY(nns_select_fit(s, a, rows, err));
    NNS_TRY(s->node->packed ? nns_select_packed(s, b, err) : select_packing(s, o, b, err));

    nns_product product = {
        .kernels = s->kernels, .depth = o->depth, .columns = o->columns, .groups = 1};
    if (one_b) {
        product.rows = nns_shape_count(&o->batch) * o->rows;
        product.a_stride = nns_view_row_stride(a, last);
    } else {
        product.rows = o->rows;
        product.a_stride = a->strides[last - 1];
        *a = nns_over_batch(a, &o->batch);
        NNS_TRY(nns_select_batches(s, views, 2, o->batch.rank, NULL, &product.batches, err));
    }
    nns_layout output = {.inner_axis = s->call->outputs[0]->shape.rank - 1};
    return nns_select_product(s, &product, output, views, err);
}

static nns_status select_doubles(nns_selection *s, const nns_matrices *o, nns_error *err)
{
    nns_view views[3];
    nns_shape result = o->batch;
    result.dims[result.rank++] = o->rows;
    result.dims[result.rank++] = o->columns;
    const nns_shape *shapes[] = {&o->a, &o->b, &result};
    for (int i = 0; i < 2; i++)
        NNS_TRY(nns_select_input(s, i, nns_row_major(&s->call->inputs[i]->shape), &views[i], err));
    NNS_TRY(nns_select_output(s, 0, nns_row_major(&s->call->outputs[0]->shape), &views[2], err));
    for (int i = 0; i < 3; i++) {
        NNS_TRY(nns_select_reshape(s, &views[i], shapes[i], err));
        views[i] = nns_over_batch(&views[i], &o->batch);
    }
    nns_double_product problem = {o->rows,        o->depth,       o->columns,
                                  o->transpose_a, o->transpose_b, {0}};
    NNS_TRY(nns_select_batches(s, views, 3, o->batch.rank, NULL, &problem.batches, err));
    nns_kernel_choice choice = {
        .implementation = "f64_gemm_openblas",
        NNS_KERNEL(nns_run_double_product, problem),
        .operands = views,
        .operand_count = 3,
    };
    return nns_select_kernel(s, &choice, err);
}

static nns_status matmul_select(nns_selection *s, nns_error *err)
{
    nns_matrices o;
    NNS_TRY(nns_matmul_read(s->call, &o, err));
    if (matmul_epilogue_axis(s->node, s->call) != NNS_NONE)
        return select_floats(s, &o, err);
    if (s->call->inputs[0]->dtype == NNS_FP64 && !s->call->inputs[2] &&
        nns_max(o.rows, nns_max(o.depth, o.columns)) <= INT_MAX)
        return select_doubles(s, &o, err);
    return nns_select_reference(s, err);
}

const nns_op_type nns_op_matmul = {
    .name = "matmul",
    .attributes_size = sizeof(nns_matmul_attributes),
    .min_inputs = 2,
    .max_inputs = 3,
    .outputs = 1,
    .shape = matmul_shape,
    .cost = matmul_cost,
    .reference = matmul_reference,
    .prepare = matmul_prepare,
    .epilogue_axis = matmul_epilogue_axis,
    .select = matmul_select,
};
