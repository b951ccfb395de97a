/* Shape rules and reference kernels. The fast path is in integer_product_select.c. */
#include "ops/integer_product_rules.h"

#include "ops/quantize.h"
#include "ops/rules.h"

static const nns_integer_product_attributes *attributes_of(const nns_call *call)
{
    return call->attributes;
}

/* The same call for the float operator, whose rules for shapes and cost hold here too. */
typedef struct float_call {
    nns_tensor operands[2];
    const nns_tensor *inputs[3];
    nns_call call;
} float_call;

static const nns_call *as_floats(const nns_call *call, const void *attributes, float_call *made)
{
    *made = (float_call){.call = {attributes, made->inputs, 3, call->outputs, 1}};
    for (int i = 0; i < 2; i++) {
        made->operands[i] = (nns_tensor){NNS_FP32, call->inputs[i]->shape, NULL};
        made->inputs[i] = &made->operands[i];
    }
    return &made->call;
}

static nns_status check_each(const nns_tensor *each, int64_t channels, const char *what,
                             nns_error *err)
{
    int64_t count = each ? nns_shape_count(&each->shape) : 1;
    if (count == 1 || count == channels)
        return NNS_OK;
    return nns_fail(err, NNS_BAD_INPUT, "expected 1 or %" PRId64 " %s, but got shape %s", channels,
                    what, nns_shape_format(&each->shape).text);
}

static nns_status check_types(const nns_call *call, nns_error *err)
{
    for (int i = 0; i < NNS_INTEGER_OPERANDS; i++) {
        const nns_tensor *operand = call->inputs[i];
        if (operand && i == NNS_INTEGER_MULTIPLIER)
            NNS_TRY(nns_check_float(operand, err));
        else if (operand)
            NNS_TRY(nns_check_integers(operand, "quantized operands", err));
        if (operand && i <= NNS_INTEGER_WEIGHTS && nns_dtype_size(operand->dtype) > 2)
            return nns_fail(err, NNS_BAD_INPUT, "expected integers of 8 or 16 bits, but got %s",
                            nns_dtype_name(operand->dtype));
    }
    return NNS_OK;
}

/* Checks all but the two factors' shapes, and gives the result its type. */
static nns_status check_scaling(const nns_call *call, int64_t channels, int64_t rows,
                                nns_error *err)
{
    const nns_tensor *const *in = call->inputs, *zero = in[NNS_INTEGER_OUTPUT_ZERO];
    nns_rescaling rule = attributes_of(call)->rule;
    NNS_TRY(check_types(call, err));
    NNS_TRY(check_each(in[NNS_INTEGER_BIAS], channels, "biases", err));
    NNS_TRY(check_each(in[NNS_INTEGER_X_ZERO], rows, "zero points of the input", err));
    NNS_TRY(check_each(in[NNS_INTEGER_WEIGHT_ZERO], channels, "zero points of the weights", err));
    NNS_TRY(check_each(in[NNS_INTEGER_MULTIPLIER], channels, "scales", err));
    NNS_TRY(nns_check_single(zero, "result's zero point", err));
    nns_dtype dtype = attributes_of(call)->dtype;
    if (rule == NNS_RESCALE_NONE && dtype != NNS_FP32)
        dtype = NNS_INT32;
    else if (dtype == NNS_DTYPE_UNKNOWN)
        dtype = zero ? zero->dtype : NNS_UINT8;
    call->outputs[0]->dtype = dtype;
    if (dtype == NNS_FP32 && rule <= NNS_RESCALE_FLOAT)
        return NNS_OK;
    return nns_check_quantized(dtype, "the result", err);
}

int64_t nns_integer_for(const nns_tensor *each, int64_t channel)
{
    return each ? nns_tensor_integer(each, nns_shape_count(&each->shape) > 1 ? channel : 0) : 0;
}

double nns_multiplier_for(const nns_tensor *each, int64_t channel)
{
    return each ? nns_tensor_real(each, nns_shape_count(&each->shape) > 1 ? channel : 0) : 1;
}

/* No operand's type has a zero point beyond this, and up to it no sum can overflow. */
static int64_t zero_for(const nns_call *call, int operand, int64_t index)
{
    return nns_clamp(nns_integer_for(call->inputs[operand], index), INT16_MIN, UINT16_MAX);
}

nns_integer_output nns_integer_product_output(const nns_call *call)
{
    const nns_integer_product_attributes *attributes = attributes_of(call);
    const nns_tensor *zero = call->inputs[NNS_INTEGER_OUTPUT_ZERO];
    nns_integer_output output = nns_integer_output_of(call->outputs[0]->dtype, 0);
    if (zero && zero->data && attributes->rule != NNS_RESCALE_NONE)
        output.zero = (int32_t)zero_for(call, NNS_INTEGER_OUTPUT_ZERO, 0);
    if (attributes->clamps) {
        output.high = (int32_t)nns_clamp(attributes->high, output.low, output.high);
        output.low = (int32_t)nns_clamp(attributes->low, output.low, output.high);
    }
    return output;
}

bool nns_integer_sums_are_long(const nns_call *call)
{
    nns_rescaling rule = attributes_of(call)->rule;
    size_t bytes = nns_dtype_size(call->inputs[0]->dtype) + nns_dtype_size(call->inputs[1]->dtype);
    return rule == NNS_RESCALE_SHORT || (rule == NNS_RESCALE_FLOAT && bytes > 2);
}

/* Turns `count` sums of one channel into results, which lie `stride` apart from `first` on. */
static void write_results(const nns_call *call, int64_t channel, int64_t *sums, int64_t count,
                          int64_t first, int64_t stride)
{
    nns_rescaling rule = attributes_of(call)->rule;
    nns_integer_output output = nns_integer_product_output(call);
    bool is_long = nns_integer_sums_are_long(call);
    int64_t bias = nns_integer_for(call->inputs[NNS_INTEGER_BIAS], channel);
    double real = rule ? nns_multiplier_for(call->inputs[NNS_INTEGER_MULTIPLIER], channel) : 1;
    nns_multiplier multiplier = nns_multiplier_of(real);
    double products[NNS_CHUNK];
    for (int64_t i = 0; i < count; i++) {
        int64_t sum = sums[i] + nns_clamp(bias, -NNS_MAX_BIAS, NNS_MAX_BIAS);
        sum = is_long ? sum : (int32_t)sum;
        products[i] = (float)sum * (float)real;
        if (rule == NNS_RESCALE_FLOAT)
            sum = nns_round_real(products[i], false);
        else if (rule == NNS_RESCALE_TWICE)
            sum = nns_rescale_twice((int32_t)sum, multiplier);
        else if (rule == NNS_RESCALE_SHORT)
            sum = nns_rescale_short(sum, multiplier);
        sums[i] = nns_integer_result(&output, sum);
    }
    if (output.dtype == NNS_FP32)
        nns_tensor_write_reals(call->outputs[0], first, stride, count, products);
    else
        nns_tensor_write_integers(call->outputs[0], first, stride, count, sums);
}

/* ---- Convolution ---- */

nns_window_axes nns_integer_conv_place(const nns_call *call)
{
    return nns_window_place(&attributes_of(call)->conv.window, call->inputs[1]->shape.dims + 2,
                            &call->inputs[0]->shape);
}

static nns_status conv_shape(const nns_call *call, nns_error *err)
{
    float_call floats;
    NNS_TRY(nns_op_conv.shape(as_floats(call, &attributes_of(call)->conv, &floats), err));
    return check_scaling(call, call->outputs[0]->shape.dims[1], 1, err);
}

static nns_cost conv_cost(const nns_call *call)
{
    float_call floats;
    return nns_op_conv.cost(as_floats(call, &attributes_of(call)->conv, &floats));
}

/* Some cells of one output row of one channel. */
typedef struct strip {
    int64_t image, channel, depth, row, first, count;
    int64_t x_zero, weight_zero;
    int64_t sums[NNS_CHUNK];
} strip;

/* Adds one row of taps, from `first_tap` of the weights on, over one input line. */
static void add_taps(const nns_call *call, const nns_window_axis *x, int64_t line,
                     int64_t first_tap, strip *s)
{
    for (int64_t k = 0; k < x->size; k++) {
        int64_t origin = nns_window_origin(x, s->first) + k * x->dilation, in[NNS_CHUNK];
        nns_range inside = nns_range_inside(origin, x->stride, s->count, x->input);
        int64_t weight = nns_tensor_integer(call->inputs[1], first_tap + k) - s->weight_zero;
        nns_tensor_read_integers(call->inputs[0], line + origin + inside.first * x->stride,
                                 x->stride, inside.end - inside.first, in);
        for (int64_t i = inside.first; i < inside.end; i++)
            s->sums[i] += weight * (in[i - inside.first] - s->x_zero);
    }
}

static void sum_strip(const nns_call *call, const nns_window_axes *axes, strip *s)
{
    const nns_window_axis *z = &axes->at[0], *y = &axes->at[1], *x = &axes->at[2];
    const int64_t *filter = call->inputs[1]->shape.dims;
    int64_t groups = attributes_of(call)->conv.groups;
    int64_t first_plane = (s->image * groups + s->channel / (filter[0] / groups)) * filter[1];
    nns_range z_taps = nns_window_taps(z, s->depth), y_taps = nns_window_taps(y, s->row);
    s->weight_zero = zero_for(call, NNS_INTEGER_WEIGHT_ZERO, s->channel);
    for (int64_t i = 0; i < s->count; i++)
        s->sums[i] = 0;
    for (int64_t c = 0; c < filter[1]; c++) {
        for (int64_t i = z_taps.first; i < z_taps.end; i++) {
            for (int64_t j = y_taps.first; j < y_taps.end; j++) {
                int64_t depth = nns_window_origin(z, s->depth) + i * z->dilation;
                int64_t row = nns_window_origin(y, s->row) + j * y->dilation;
                int64_t line = ((first_plane + c) * z->input + depth) * y->input + row;
                int64_t taps = ((s->channel * filter[1] + c) * z->size + i) * y->size + j;
                add_taps(call, x, line * x->input, taps * x->size, s);
            }
        }
    }
}

static nns_status conv_reference(const nns_call *call, nns_error *err)
{
    nns_window_axes axes = nns_integer_conv_place(call);
    const int64_t *dims = call->outputs[0]->shape.dims, width = axes.at[2].output;
    int64_t at[4] = {0}, counts[] = {dims[0], dims[1], axes.at[0].output, axes.at[1].output};
    int64_t to = 0, turn = 0;
    strip s = {.x_zero = zero_for(call, NNS_INTEGER_X_ZERO, 0)};
    do {
        s.image = at[0];
        s.channel = at[1];
        s.depth = at[2];
        s.row = at[3];
        for (s.first = 0; s.first < width; s.first += s.count, to += s.count) {
            NNS_TRY(nns_check_now_and_then(call, turn++, err));
            s.count = nns_min(NNS_CHUNK, width - s.first);
            sum_strip(call, &axes, &s);
            write_results(call, s.channel, s.sums, s.count, to, 1);
        }
    } while (nns_index_next(at, counts, 4));
    return NNS_OK;
}

const nns_op_type nns_op_integer_conv = {
    .name = "integer_conv",
    .attributes_size = sizeof(nns_integer_product_attributes),
    .min_inputs = 2,
    .max_inputs = NNS_INTEGER_OPERANDS,
    .outputs = 1,
    .shape = conv_shape,
    .cost = conv_cost,
    .reference = conv_reference,
    .prepare = nns_integer_conv_prepare,
    .packs_integers = true,
    .epilogue_axis = nns_integer_product_epilogue_axis,
    .select = nns_integer_conv_select,
};

/* ---- Matrix product ---- */

nns_status nns_integer_matmul_read(const nns_call *call, nns_matrices *matrices, nns_error *err)
{
    float_call floats;
    return nns_matmul_read(as_floats(call, &attributes_of(call)->matmul, &floats), matrices, err);
}

static nns_status matmul_shape(const nns_call *call, nns_error *err)
{
    float_call floats;
    nns_matrices m;
    NNS_TRY(nns_op_matmul.shape(as_floats(call, &attributes_of(call)->matmul, &floats), err));
    NNS_TRY(nns_integer_matmul_read(call, &m, err));
    return check_scaling(call, m.columns, m.rows, err);
}

static nns_cost matmul_cost(const nns_call *call)
{
    float_call floats;
    return nns_op_matmul.cost(as_floats(call, &attributes_of(call)->matmul, &floats));
}

/* A row of x, or a column of the weights. */
typedef struct line {
    int64_t first, stride, zero;
} line;

static int64_t dot(const nns_call *call, line a, line b, int64_t depth)
{
    int64_t sum = 0, x[NNS_CHUNK], y[NNS_CHUNK];
    for (int64_t k = 0; k < depth; k += NNS_CHUNK) {
        int64_t count = nns_min(NNS_CHUNK, depth - k);
        nns_tensor_read_integers(call->inputs[0], a.first + k * a.stride, a.stride, count, x);
        nns_tensor_read_integers(call->inputs[1], b.first + k * b.stride, b.stride, count, y);
        for (int64_t i = 0; i < count; i++)
            sum += (x[i] - a.zero) * (y[i] - b.zero);
    }
    return sum;
}

/* Result matrix number `nth`, from the matrices that start at `a` and `b`. */
static nns_status multiply(const nns_call *call, const nns_matrices *m, int64_t a, int64_t b,
                           int64_t nth, nns_error *err)
{
    const int64_t to = nth * m->rows * m->columns;
    for (int64_t column = 0; column < m->columns; column++) {
        NNS_TRY(nns_check_now_and_then(call, nth * m->columns + column, err));
        line weights = {b + column * (m->transpose_b ? m->depth : 1),
                        m->transpose_b ? 1 : m->columns,
                        zero_for(call, NNS_INTEGER_WEIGHT_ZERO, column)};
        for (int64_t first = 0; first < m->rows; first += NNS_CHUNK) {
            int64_t count = nns_min(NNS_CHUNK, m->rows - first), sums[NNS_CHUNK];
            for (int64_t row = first; row < first + count; row++) {
                line x = {a + row * (m->transpose_a ? 1 : m->depth), m->transpose_a ? m->rows : 1,
                          zero_for(call, NNS_INTEGER_X_ZERO, row)};
                sums[row - first] = dot(call, x, weights, m->depth);
            }
            write_results(call, column, sums, count, to + first * m->columns + column, m->columns);
        }
    }
    return NNS_OK;
}

static nns_status matmul_reference(const nns_call *call, nns_error *err)
{
    nns_matrices m;
    NNS_TRY(nns_integer_matmul_read(call, &m, err));
    int rank = m.batch.rank + 2;
    int64_t a_strides[NNS_MAX_RANK], b_strides[NNS_MAX_RANK], index[NNS_MAX_RANK] = {0}, nth = 0;
    nns_broadcast_strides(&m.a, rank - m.a.rank, rank, a_strides);
    nns_broadcast_strides(&m.b, rank - m.b.rank, rank, b_strides);
    do {
        NNS_TRY(multiply(call, &m, nns_index_offset(index, a_strides, m.batch.rank),
                         nns_index_offset(index, b_strides, m.batch.rank), nth++, err));
    } while (nns_index_next(index, m.batch.dims, m.batch.rank));
    return NNS_OK;
}

const nns_op_type nns_op_integer_matmul = {
    .name = "integer_matmul",
    .attributes_size = sizeof(nns_integer_product_attributes),
    .min_inputs = 2,
    .max_inputs = NNS_INTEGER_OPERANDS,
    .outputs = 1,
    .shape = matmul_shape,
    .cost = matmul_cost,
    .reference = matmul_reference,
    .prepare = nns_integer_matmul_prepare,
    .packs_integers = true,
    .epilogue_axis = nns_integer_product_epilogue_axis,
    .select = nns_integer_matmul_select,
};
