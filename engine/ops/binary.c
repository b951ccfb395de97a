/* The elementwise operators that broadcast. */
#include "ops/elementwise.h"

#include "ops/chain.h"
#include "ops/map.h"
#include "ops/rules.h"

#include <math.h>

/* Steps through an output in runs along its last axis, with each operand's place in that run. */
typedef struct runs {
    nns_shape shape; /* of rank 1 or more */
    int64_t strides[3][NNS_MAX_RANK];
    int64_t index[NNS_MAX_RANK];
    int64_t first, count; /* in the output */
} runs;

static runs runs_over(const nns_shape *shape)
{
    return (runs){.shape = shape->rank ? *shape : (nns_shape){1, {1}}};
}

static bool next_run(runs *r)
{
    int last = r->shape.rank - 1;
    r->first += r->count;
    r->index[last] += r->count;
    if (r->index[last] == r->shape.dims[last]) {
        r->index[last] = 0;
        if (!nns_index_next(r->index, r->shape.dims, last))
            return false;
    }
    r->count = nns_min(NNS_CHUNK, r->shape.dims[last] - r->index[last]);
    return true;
}

static int64_t run_start(const runs *r, int operand)
{
    return nns_index_offset(r->index, r->strides[operand], r->shape.rank);
}

static int64_t run_stride(const runs *r, int operand)
{
    return r->strides[operand][r->shape.rank - 1];
}

/* ---- Binary ---- */

int nns_binary_first_axis(const nns_binary_attributes *attributes, int operand_rank,
                          int result_rank)
{
    if (!attributes->aligned || operand_rank == result_rank || operand_rank == 0)
        return result_rank - operand_rank;
    return nns_axis_of(attributes->axis, result_rank);
}

/* Appends the axes of one cell that bring an aligned operand to NumPy's place. */
static nns_status align(const nns_binary_attributes *attributes, int rank, nns_shape *shape,
                        nns_error *err)
{
    if (!attributes->aligned || shape->rank == rank || shape->rank == 0)
        return NNS_OK;
    int axis;
    NNS_TRY(nns_axis_resolve(attributes->axis, rank, &axis, err));
    if (axis + shape->rank > rank)
        return nns_fail(err, NNS_BAD_INPUT, "shape %s does not fit from axis %d of rank %d",
                        nns_shape_format(shape).text, axis, rank);
    while (axis + shape->rank < rank)
        shape->dims[shape->rank++] = 1;
    return NNS_OK;
}

static nns_status check_exact(const nns_call *call, nns_error *err)
{
    const nns_binary_attributes *attributes = call->attributes;
    const nns_shape *a = &call->inputs[0]->shape, *b = &call->inputs[1]->shape;
    int64_t axis = attributes->axis < 0 ? attributes->axis + a->rank : attributes->axis;
    bool fits = axis >= 0 && axis <= a->rank - b->rank;
    for (int i = 0; fits && i < b->rank; i++)
        fits = a->dims[axis + i] == b->dims[i];
    if (!fits)
        return nns_fail(err, NNS_BAD_INPUT, "expected %s at axis %" PRId64 ", but got shape %s",
                        nns_shape_format(b).text, attributes->axis, nns_shape_format(a).text);
    return NNS_OK;
}

static nns_status binary_shape(const nns_call *call, nns_error *err)
{
    const nns_binary_attributes *attributes = call->attributes;
    /* A batch norm's statistics may be FP32 whatever float type it normalizes. */
    if (attributes->exact && call->inputs[1]->dtype == NNS_FP32)
        NNS_TRY(nns_check_float(call->inputs[0], err));
    else
        NNS_TRY(nns_check_same_type(call->inputs[0], call->inputs[1], err));
    if (attributes->function >= NNS_BIT_AND && attributes->function <= NNS_SHIFT_RIGHT)
        NNS_TRY(nns_check_integers(call->inputs[0], "operands", err));
    if (attributes->exact)
        NNS_TRY(check_exact(call, err));
    nns_shape a = call->inputs[0]->shape, b = call->inputs[1]->shape;
    int rank = (int)nns_max(a.rank, b.rank);
    NNS_TRY(align(attributes, rank, &a, err));
    NNS_TRY(align(attributes, rank, &b, err));
    nns_tensor *out = call->outputs[0];
    out->dtype = attributes->function >= NNS_FIRST_PREDICATE ? NNS_BOOL : call->inputs[0]->dtype;
    return nns_broadcast(&a, &b, &out->shape, err);
}

/* `order` is negative, zero or positive as a is below, at or above b, and NaN if neither. */
static bool predicate(nns_function function, double order, bool a, bool b)
{
    switch (function) {
    case NNS_EQUAL:
        return order == 0;
    case NNS_NOT_EQUAL:
        return order != 0;
    case NNS_LESS:
        return order < 0;
    case NNS_LESS_EQUAL:
        return order <= 0;
    case NNS_GREATER:
        return order > 0;
    case NNS_GREATER_EQUAL:
        return order >= 0;
    case NNS_AND:
        return a && b;
    case NNS_OR:
        return a || b;
    default:
        return a != b;
    }
}

static double binary_real(nns_function function, double a, double b)
{
    switch (function) {
    case NNS_ADD:
        return a + b;
    case NNS_SUBTRACT:
        return a - b;
    case NNS_MULTIPLY:
        return a * b;
    case NNS_DIVIDE:
        return a / b;
    case NNS_FLOOR_DIVIDE:
        return floor(a / b);
    case NNS_MODULO: {
        double rest = fmod(a, b);
        return rest == 0 ? copysign(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
    }
    case NNS_REMAINDER:
        return fmod(a, b);
    case NNS_POWER:
        return pow(a, b);
    case NNS_MINIMUM:
        return isnan(a) || a < b ? a : b;
    case NNS_MAXIMUM:
        return isnan(a) || a > b ? a : b;
    case NNS_PRELU:
        return a < 0 ? a * b : a;
    default:
        return predicate(function, a == b ? 0 : a - b, a != 0, b != 0);
    }
}

static uint64_t integer_power(uint64_t base, int64_t exponent)
{
    if (exponent < 0 && base != 1 && base != UINT64_MAX)
        return 0;
    uint64_t result = 1;
    for (uint64_t bits = (uint64_t)exponent; bits; bits >>= 1, base *= base)
        result *= bits & 1 ? base : 1;
    return result;
}

static uint64_t integer_divide(nns_function function, int64_t a, int64_t b, bool is_signed)
{
    bool gives_rest = function == NNS_MODULO || function == NNS_REMAINDER;
    if (!is_signed)
        return gives_rest ? (uint64_t)a % (uint64_t)b : (uint64_t)a / (uint64_t)b;
    if (b == -1) /* the least integer over -1 would trap */
        return gives_rest ? 0 : 0 - (uint64_t)a;
    bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
    if (gives_rest)
        return (uint64_t)(a % b + (function == NNS_MODULO && rounded_up ? b : 0));
    return (uint64_t)(a / b - (function == NNS_FLOOR_DIVIDE && rounded_up));
}

static bool divides(nns_function function)
{
    return function == NNS_DIVIDE || function == NNS_FLOOR_DIVIDE || function == NNS_MODULO ||
           function == NNS_REMAINDER;
}

/* Unsigned, so that overflow wraps. */
static uint64_t binary_integer(nns_function function, int64_t a, int64_t b, bool is_signed)
{
    uint64_t x = (uint64_t)a, y = (uint64_t)b;
    bool less = is_signed ? a < b : x < y;
    if (divides(function))
        return integer_divide(function, a, b, is_signed);
    switch (function) {
    case NNS_ADD:
        return x + y;
    case NNS_SUBTRACT:
        return x - y;
    case NNS_MULTIPLY:
        return x * y;
    case NNS_POWER:
        return integer_power(x, b);
    case NNS_MINIMUM:
        return less ? x : y;
    case NNS_MAXIMUM:
        return less ? y : x;
    case NNS_PRELU:
        return is_signed && a < 0 ? x * y : x;
    case NNS_BIT_AND:
        return x & y;
    case NNS_BIT_OR:
        return x | y;
    case NNS_BIT_XOR:
        return x ^ y;
    case NNS_SHIFT_LEFT:
        return y < 64 ? x << y : 0;
    case NNS_SHIFT_RIGHT: {
        uint64_t fill = is_signed && a < 0 ? UINT64_MAX : 0;
        return y < 64 ? (x ^ fill) >> y ^ fill : fill;
    }
    default:
        return predicate(function, less ? -1 : a != b, a != 0, b != 0);
    }
}

static void run_reals(const nns_call *call, nns_function function, const runs *r)
{
    double a[NNS_CHUNK], b[NNS_CHUNK];
    nns_tensor_read_reals(call->inputs[0], run_start(r, 0), run_stride(r, 0), r->count, a);
    nns_tensor_read_reals(call->inputs[1], run_start(r, 1), run_stride(r, 1), r->count, b);
    for (int64_t i = 0; i < r->count; i++)
        a[i] = binary_real(function, a[i], b[i]);
    nns_tensor_write_reals(call->outputs[0], r->first, 1, r->count, a);
}

static nns_status run_integers(const nns_call *call, nns_function function, const runs *r,
                               nns_error *err)
{
    int64_t a[NNS_CHUNK], b[NNS_CHUNK];
    nns_tensor_read_integers(call->inputs[0], run_start(r, 0), run_stride(r, 0), r->count, a);
    nns_tensor_read_integers(call->inputs[1], run_start(r, 1), run_stride(r, 1), r->count, b);
    for (int64_t i = 0; i < r->count; i++) {
        if (b[i] == 0 && divides(function))
            return nns_fail(err, NNS_BAD_INPUT, "an integer is divided by zero");
        a[i] = (int64_t)binary_integer(function, a[i], b[i], call->inputs[0]->dtype != NNS_UINT64);
    }
    nns_tensor_write_integers(call->outputs[0], r->first, 1, r->count, a);
    return NNS_OK;
}

static nns_status binary_reference(const nns_call *call, nns_error *err)
{
    const nns_binary_attributes *attributes = call->attributes;
    int rank = call->outputs[0]->shape.rank;
    runs r = runs_over(&call->outputs[0]->shape);
    for (int i = 0; i < 2; i++) {
        const nns_shape *shape = &call->inputs[i]->shape;
        nns_broadcast_strides(shape, nns_binary_first_axis(attributes, shape->rank, rank), rank,
                              r.strides[i]);
    }
    while (next_run(&r)) {
        if (nns_dtype_is_float(call->inputs[0]->dtype))
            run_reals(call, attributes->function, &r);
        else
            NNS_TRY(run_integers(call, attributes->function, &r, err));
    }
    return NNS_OK;
}

const nns_op_type nns_op_binary = {
    .name = "binary",
    .attributes_size = sizeof(nns_binary_attributes),
    .min_inputs = 2,
    .max_inputs = 2,
    .outputs = 1,
    .shape = binary_shape,
    .cost = nns_cost_of_output,
    .reference = binary_reference,
    .select = nns_select_chain,
};

/* ---- Where ---- */

static nns_status where_shape(const nns_call *call, nns_error *err)
{
    const nns_tensor *const *in = call->inputs;
    if (in[0]->dtype != NNS_BOOL)
        return nns_fail(err, NNS_BAD_INPUT, "expected a BOOL condition, but got %s",
                        nns_dtype_name(in[0]->dtype));
    NNS_TRY(nns_check_same_type(in[1], in[2], err));
    nns_tensor *out = call->outputs[0];
    out->dtype = in[1]->dtype;
    NNS_TRY(nns_broadcast(&in[1]->shape, &in[2]->shape, &out->shape, err));
    return nns_broadcast(&in[0]->shape, &out->shape, &out->shape, err);
}

static nns_status where_reference(const nns_call *call, nns_error *err)
{
    (void)err;
    const nns_tensor *out = call->outputs[0];
    int rank = out->shape.rank;
    runs r = runs_over(&out->shape);
    for (int i = 0; i < 3; i++) {
        const nns_shape *shape = &call->inputs[i]->shape;
        nns_broadcast_strides(shape, rank - shape->rank, rank, r.strides[i]);
    }
    const uint8_t *condition = call->inputs[0]->data;
    while (next_run(&r)) {
        int64_t starts[] = {run_start(&r, 0), run_start(&r, 1), run_start(&r, 2)};
        for (int64_t i = 0; i < r.count; i++) {
            int chosen = condition[starts[0] + i * run_stride(&r, 0)] ? 1 : 2;
            nns_tensor_copy(out, r.first + i, call->inputs[chosen],
                            starts[chosen] + i * run_stride(&r, chosen), 1);
        }
    }
    return NNS_OK;
}

static nns_status where_select(nns_selection *s, nns_error *err)
{
    return nns_select_map(s, s->kernels->where_map(nns_dtype_size(s->call->outputs[0]->dtype)),
                          err);
}

const nns_op_type nns_op_where = {
    .name = "where",
    .min_inputs = 3,
    .max_inputs = 3,
    .outputs = 1,
    .shape = where_shape,
    .cost = nns_cost_of_output,
    .reference = where_reference,
    .select = where_select,
};
