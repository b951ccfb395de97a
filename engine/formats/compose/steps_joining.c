/* The steps that make one model's result fit the next. */
#include "formats/compose/step.h"
#include "ops/reshape.h"

static nns_dtype read_dtype(nns_step *s, const char *name)
{
    static const char *const NAMES[] = {"BOOL",  "UINT8",   "UINT16",  "UINT32",  "UINT64", "INT8",
                                        "INT16", "INT32",   "INT64",   "FP16",    "BF16",   "FP32",
                                        "FP64",  "float16", "float32", "float64", NULL};
    static const nns_dtype DTYPES[] = {
        NNS_BOOL,  NNS_UINT8, NNS_UINT16, NNS_UINT32, NNS_UINT64, NNS_INT8, NNS_INT16, NNS_INT32,
        NNS_INT64, NNS_FP16,  NNS_BF16,   NNS_FP32,   NNS_FP64,   NNS_FP16, NNS_FP32,  NNS_FP64};
    int choice = nns_step_choice(s, name, NAMES, NNS_NONE);
    return choice == NNS_NONE ? NNS_DTYPE_UNKNOWN : DTYPES[choice];
}

static void describe_cast(nns_step *s)
{
    nns_step_require(s, "to");
    nns_step_expect(s, s->inputs.items[0], read_dtype(s, "from"), NNS_ANY_SHAPE);
    nns_step_expect(s, s->outputs.items[0], read_dtype(s, "to"), NNS_ANY_SHAPE);
    nns_step_keep_shape(s, s->inputs.items[0], s->outputs.items[0]);
}

static nns_value *lower_cast(nns_step *s)
{
    return nns_emit_cast(s->b, s->values[0], s->outputs.items[0]->info.dtype);
}

static void describe_dequantize(nns_step *s)
{
    nns_step_expect_reals(s, s->inputs.items[0]);
    nns_step_keep_real_type(s, s->inputs.items[0], s->outputs.items[0]);
    nns_step_keep_shape(s, s->inputs.items[0], s->outputs.items[0]);
}

static nns_value *lower_dequantize(nns_step *s)
{
    return nns_step_real_input(s, 0);
}

static nns_shape read_list(nns_step *s, const char *name)
{
    nns_shape list = {0};
    nns_step_require(s, name);
    list.rank = (int)nns_step_integers(s, name, list.dims, NNS_MAX_RANK);
    return list;
}

/* The product of the known dimensions, and how many are open. */
static int64_t count_known(const nns_shape *shape, int *open)
{
    int64_t product = 1;
    *open = shape->rank < 0;
    for (int i = 0; i < shape->rank; i++) {
        *open += shape->dims[i] < 0;
        product = nns_multiply_saturating(product, shape->dims[i] < 0 ? 1 : shape->dims[i]);
    }
    return product;
}

static void describe_reshape(nns_step *s)
{
    const nns_shape asked = read_list(s, "shape"), *from = &s->inputs.items[0]->info.shape;
    nns_shape shape = asked, rest = *from;
    int inferred = NNS_NONE;
    for (int i = 0; i < asked.rank; i++) {
        bool copies = asked.dims[i] == 0;
        if (asked.dims[i] < -1 || (asked.dims[i] == -1 && inferred != NNS_NONE) ||
            (copies && from->rank >= 0 && i >= from->rank)) {
            NNS_STEP_FAIL(s, "the shape %s may have one -1, and 0 only where the input has an axis",
                          nns_shape_format(&asked).text);
            return;
        }
        inferred = asked.dims[i] == -1 ? i : inferred;
        /* A copied dimension is on both sides, so it need not be known for the others to be. */
        shape.dims[i] = copies ? 1 : asked.dims[i];
        rest.dims[i] = copies ? 1 : rest.dims[i];
    }
    int open, ignored;
    int64_t has = count_known(&rest, &open), needs = count_known(&shape, &ignored);
    if (inferred != NNS_NONE ? !open && has % needs : open ? has && needs % has : has != needs)
        NNS_STEP_FAIL(s, "'%s' has shape %s, which cannot become %s", s->inputs.items[0]->info.name,
                      nns_shape_format(from).text, nns_shape_format(&asked).text);
    if (inferred != NNS_NONE && !open)
        shape.dims[inferred] = has / needs;
    for (int i = 0; i < asked.rank; i++)
        if (asked.dims[i] == 0)
            shape.dims[i] = from->rank < 0 ? -1 : from->dims[i];
    nns_step_keep_type(s, s->inputs.items[0], s->outputs.items[0]);
    nns_step_expect(s, s->outputs.items[0], NNS_DTYPE_UNKNOWN, shape);
}

static nns_value *lower_reshape(nns_step *s)
{
    nns_shape shape = read_list(s, "shape");
    return NNS_EMIT(s->b, &nns_op_reshape, NULL, s->values[0],
                    nns_emit_integers(s->b, shape.dims, (size_t)shape.rank));
}

static nns_shape read_permutation(nns_step *s)
{
    const nns_shape given = read_list(s, "perm");
    nns_shape order = given;
    unsigned seen = 0;
    for (int i = 0; i < order.rank; i++) {
        int64_t axis = order.dims[i] += order.dims[i] < 0 ? order.rank : 0;
        seen |= axis >= 0 && axis < order.rank ? 1U << axis : 0;
    }
    if (seen == (1U << order.rank) - 1)
        return order;
    NNS_STEP_FAIL(s, "attribute 'perm': expected each axis once, but got %s",
                  nns_shape_format(&given).text);
    return (nns_shape){0};
}

static void describe_transpose(nns_step *s)
{
    nns_flow *x = s->inputs.items[0], *y = s->outputs.items[0];
    nns_shape order = read_permutation(s), before = nns_open_shape(order.rank), after = before;
    for (int i = 0; i < order.rank && y->info.shape.rank == order.rank; i++)
        before.dims[order.dims[i]] = y->info.shape.dims[i];
    nns_step_expect(s, x, NNS_DTYPE_UNKNOWN, before);
    for (int i = 0; i < order.rank; i++)
        after.dims[i] = x->info.shape.dims[order.dims[i]];
    nns_step_expect(s, y, NNS_DTYPE_UNKNOWN, after);
    nns_step_keep_type(s, x, y);
}

static nns_value *lower_transpose(nns_step *s)
{
    nns_shape order = read_permutation(s);
    return nns_emit_transpose(s->b, s->values[0],
                              nns_emit_integers(s->b, order.dims, (size_t)order.rank));
}

/* Its shape, but open along the axis on which it is joined. */
static nns_shape cross_section(nns_step *s, const nns_flow *flow)
{
    nns_shape shape = flow->info.shape;
    if (shape.rank >= 0)
        shape.dims[nns_step_axis(s, flow, 0)] = -1;
    return shape;
}

static void describe_concat(nns_step *s)
{
    nns_flow *joined = s->outputs.items[0];
    int64_t total = 0;
    for (size_t i = 0; i < s->inputs.count; i++) {
        nns_flow *piece = s->inputs.items[i];
        nns_step_keep_real_type(s, piece, joined);
        nns_step_expect(s, piece, NNS_DTYPE_UNKNOWN, cross_section(s, joined));
        nns_step_expect(s, joined, NNS_DTYPE_UNKNOWN, cross_section(s, piece));
        int64_t axis = nns_step_axis(s, piece, 0);
        int64_t length = piece->info.shape.rank < 0 ? -1 : piece->info.shape.dims[axis];
        total = total < 0 || length < 0 ? -1 : nns_add_saturating(total, length);
    }
    nns_shape shape = nns_open_shape(joined->info.shape.rank);
    if (shape.rank >= 0)
        shape.dims[nns_step_axis(s, joined, 0)] = total;
    nns_step_expect(s, joined, NNS_DTYPE_UNKNOWN, shape);
}

static nns_value *lower_concat(nns_step *s)
{
    for (size_t i = 0; i < s->inputs.count; i++)
        s->values[i] = nns_step_real_input(s, i);
    return nns_emit_concat(s->b, s->values, s->inputs.count,
                           nns_step_axis(s, s->outputs.items[0], 0));
}

const nns_step_type nns_joining_steps[] = {
    {"cast", describe_cast, lower_cast, 1, 1, 1, .attributes = {"to|datatype|dtype", "from"}},
    {"dequantize", describe_dequantize, lower_dequantize, 1, 1, .max_outputs = 1},
    {"reshape", describe_reshape, lower_reshape, 1, 1, 1, .attributes = {"shape"}},
    {"transpose", describe_transpose, lower_transpose, 1, 1, 1, .attributes = {"perm|axes"}},
    {"concat", describe_concat, lower_concat, 1, NNS_MANY, 1, .attributes = {"axis|dim"}},
    {0},
};
