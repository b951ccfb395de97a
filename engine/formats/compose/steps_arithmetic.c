/* Arithmetic of two tensors, or of a tensor and numbers, with NumPy's broadcasting. */
#include "formats/compose/step.h"

#include <math.h>

static nns_shape shape_of(const nns_attribute *numbers)
{
    return (nns_shape){numbers->is_list, {(int64_t)numbers->count}};
}

static int64_t dim_from_end(const nns_shape *shape, int back)
{
    return back <= shape->rank ? shape->dims[shape->rank - back] : 1;
}

static nns_shape broadcast(nns_step *s, const nns_shape *a, const nns_shape *b)
{
    if (a->rank < 0 || b->rank < 0)
        return NNS_ANY_SHAPE;
    nns_shape shape = {.rank = (int)nns_max(a->rank, b->rank)};
    for (int back = 1; back <= shape.rank; back++) {
        int64_t p = dim_from_end(a, back), q = dim_from_end(b, back);
        if (p >= 0 && q >= 0 && p != q && p != 1 && q != 1)
            NNS_STEP_FAIL(s, "the shapes %s and %s do not broadcast", nns_shape_format(a).text,
                          nns_shape_format(b).text);
        shape.dims[shape.rank - back] = p == 1 ? q : q == 1 ? p : nns_max(p, q);
    }
    return shape;
}

static void describe_arithmetic(nns_step *s)
{
    const nns_attribute *numbers = nns_step_attribute(s, "value");
    if (s->inputs.count + (numbers != NULL) != 2) {
        NNS_STEP_FAIL(s, "expected two inputs, or one and a number");
        return;
    }
    nns_flow *x = s->inputs.items[0], *result = s->outputs.items[0];
    nns_shape other = numbers ? shape_of(numbers) : s->inputs.items[1]->info.shape;
    for (size_t i = 0; i < s->inputs.count; i++) {
        nns_step_keep_real_type(s, s->inputs.items[i], result);
        if (numbers || (x->info.shape.rank < 0 && other.rank < 0))
            nns_step_prefer(s->inputs.items[i], NNS_DTYPE_UNKNOWN, result->info.shape);
    }
    if (other.rank == 0)
        nns_step_keep_shape(s, x, result);
    nns_step_expect(s, result, NNS_DTYPE_UNKNOWN, broadcast(s, &x->info.shape, &other));
    if (result->info.dtype == NNS_BOOL)
        NNS_STEP_FAIL(s, "'%s' has type BOOL: cast it first", x->info.name);
}

/* Pixels over 255 would be all zeros, so integers are not divided. */
static void describe_division(nns_step *s)
{
    describe_arithmetic(s);
    for (size_t i = 0; i < s->inputs.count; i++)
        nns_step_expect_reals(s, s->inputs.items[i]);
}

static nns_value *emit_numbers(nns_step *s, const nns_attribute *numbers)
{
    nns_dtype dtype = s->outputs.items[0]->info.dtype;
    dtype = dtype == NNS_DTYPE_UNKNOWN ? NNS_FP32 : dtype;
    nns_shape shape = shape_of(numbers);
    double *reals = NNS_SCRATCH_NEW(s->b, double, numbers->count);
    nns_step_reals(s, "value", reals, numbers->count);
    nns_value *constant = nns_emit_attribute(s->b, numbers, dtype, &shape);
    for (size_t i = 0; reals && constant && i < numbers->count; i++) {
        double kept = nns_tensor_real(&constant->constant, (int64_t)i);
        if (nns_dtype_is_float(dtype) ? !isfinite(kept) : kept != reals[i])
            NNS_STEP_FAIL(s, "%g does not fit the type %s: cast '%s' first", reals[i],
                          nns_dtype_name(dtype), s->inputs.items[0]->info.name);
    }
    return constant;
}

static nns_value *lower_arithmetic(nns_step *s, nns_function function)
{
    const nns_attribute *numbers = nns_step_attribute(s, "value");
    nns_value *x = nns_step_real_input(s, 0);
    nns_value *y = numbers ? emit_numbers(s, numbers) : nns_step_real_input(s, 1);
    return s->number_is_first ? nns_emit_binary(s->b, function, y, x)
                              : nns_emit_binary(s->b, function, x, y);
}

static nns_value *lower_add(nns_step *s)
{
    return lower_arithmetic(s, NNS_ADD);
}

static nns_value *lower_sub(nns_step *s)
{
    return lower_arithmetic(s, NNS_SUBTRACT);
}

static nns_value *lower_mul(nns_step *s)
{
    return lower_arithmetic(s, NNS_MULTIPLY);
}

static nns_value *lower_div(nns_step *s)
{
    return lower_arithmetic(s, NNS_DIVIDE);
}

const nns_step_type nns_arithmetic_steps[] = {
    {"add", describe_arithmetic, lower_add, 1, 2, 1, true, {"value|scalar"}},
    {"sub", describe_arithmetic, lower_sub, 1, 2, 1, true, {"value|scalar"}},
    {"mul", describe_arithmetic, lower_mul, 1, 2, 1, true, {"value|scalar"}},
    {"div", describe_division, lower_div, 1, 2, 1, true, {"value|scalar"}},
    {0},
};
