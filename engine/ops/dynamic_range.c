#include "ops/dynamic_range.h"

#include "ops/rules.h"
#include "ops/select.h"

#include <math.h>

/* So many floats stay in the first-level cache between the search for each end. */
#define BLOCK 4096

typedef struct extent {
    float low, high;
} extent;

/* A NaN sticks. */
static void widen(extent *e, float x)
{
    e->low = isnan(x) || x < e->low ? x : e->low;
    e->high = isnan(x) || x > e->high ? x : e->high;
}

static void write_range(extent e, float *scale, uint8_t *zero)
{
    *scale = e.high == e.low ? 1 : (e.high - e.low) / UINT8_MAX;
    *zero = (uint8_t)nearbyintf(fminf(fmaxf(-e.low / *scale, 0), UINT8_MAX));
}

static nns_status range_shape(const nns_call *call, nns_error *err)
{
    if (call->inputs[0]->dtype != NNS_FP32)
        return nns_fail(err, NNS_BAD_INPUT, "expected FP32, but got %s",
                        nns_dtype_name(call->inputs[0]->dtype));
    nns_output_as(call, 0, NNS_FP32, (nns_shape){0});
    nns_output_as(call, 1, NNS_UINT8, (nns_shape){0});
    return NNS_OK;
}

static nns_status range_reference(const nns_call *call, nns_error *err)
{
    (void)err;
    const float *x = call->inputs[0]->data;
    extent e = {0};
    for (int64_t i = nns_shape_count(&call->inputs[0]->shape); i-- > 0;)
        widen(&e, x[i]);
    write_range(e, call->outputs[0]->data, call->outputs[1]->data);
    return NNS_OK;
}

/* Data: the scale, the zero, and x. */
typedef struct range_problem {
    const nns_kernels *kernels;
    int64_t count;
} range_problem;

static void run_range(const void *problem, void *const *data, nns_worker *worker)
{
    (void)worker;
    const range_problem *p = problem;
    extent e = {0};
    for (int64_t first = 0; first < p->count; first += BLOCK) {
        float end;
        nns_rows block = {1, nns_min(BLOCK, p->count - first), (const float *)data[2] + first,
                          .out = &end};
        p->kernels->reduce(NNS_MINIMUM, &block, false, 1);
        widen(&e, end);
        p->kernels->reduce(NNS_MAXIMUM, &block, false, 1);
        widen(&e, end);
    }
    write_range(e, data[0], data[1]);
}

static nns_status range_select(nns_selection *s, nns_error *err)
{
    nns_view views[3];
    NNS_TRY(nns_select_input(s, 0, NNS_ANY_LAYOUT, &views[2], err));
    nns_layout packed = {nns_view_inner_axis(&views[2]), true};
    NNS_TRY(nns_select_input(s, 0, packed, &views[2], err));
    for (int i = 0; i < 2; i++)
        NNS_TRY(nns_select_output(s, i, nns_row_major(&(nns_shape){0}), &views[i], err));
    range_problem problem = {s->kernels, nns_shape_count(&views[2].shape)};
    nns_kernel_choice choice = {
        .implementation = nns_select_name(s, "f32_range", err),
        NNS_KERNEL(run_range, problem),
        .operands = views,
        .operand_count = NNS_COUNT(views),
    };
    return nns_select_kernel(s, &choice, err);
}

const nns_op_type nns_op_dynamic_range = {
    .name = "dynamic_range",
    .min_inputs = 1,
    .max_inputs = 1,
    .outputs = 2,
    .shape = range_shape,
    .cost = nns_cost_of_input,
    .reference = range_reference,
    .select = range_select,
};
