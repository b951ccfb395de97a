#include "ops/chain.h"

#include "ops/elementwise.h"
#include "ops/map.h"

#include <math.h>

typedef struct source {
    int value;
    int first_axis;
    const nns_tensor *tensor;
} source;

typedef struct compiler {
    const nns_selection *selection;
    nns_chain chain;
    source sources[NNS_CHAIN_MAX_OPERANDS];
} compiler;

static nns_function function_of(const nns_node *node)
{
    if (node->type == &nns_op_unary)
        return ((const nns_unary_attributes *)node->attributes)->function;
    return ((const nns_binary_attributes *)node->attributes)->function;
}

static int first_axis(const nns_node *node, const nns_call *call, int input)
{
    if (node->type == &nns_op_unary)
        return 0;
    return nns_binary_first_axis(node->attributes, call->inputs[input]->shape.rank,
                                 call->outputs[0]->shape.rank);
}

static bool is_known_scalar(const nns_tensor *tensor)
{
    return tensor->data && nns_shape_count(&tensor->shape) == 1;
}

static bool is_square_or_cube(const nns_tensor *exponent)
{
    return is_known_scalar(exponent) &&
           (nns_tensor_real(exponent, 0) == 2 || nns_tensor_real(exponent, 0) == 3);
}

bool nns_chain_takes(const nns_node *node, const nns_call *call)
{
    return (node->type == &nns_op_unary || node->type == &nns_op_binary) &&
           call->inputs[0]->dtype == NNS_FP32 && nns_chain_supports(function_of(node)) &&
           (function_of(node) != NNS_POWER || is_square_or_cube(call->inputs[1]));
}

bool nns_chain_fits_rows(const nns_node *node, const nns_call *call, int inner_axis)
{
    const nns_shape *result = &call->outputs[0]->shape;
    for (int i = 0; i < node->input_count; i++) {
        const nns_shape *shape = &call->inputs[i]->shape;
        int64_t count = nns_shape_count(shape);
        int axis = inner_axis - first_axis(node, call, i);
        bool is_row = axis >= 0 && axis < shape->rank && shape->dims[axis] == count;
        if (!is_row && count != 1 && count != nns_shape_count(result))
            return false;
    }
    return true;
}

static int slot_of(compiler *c, const nns_fused *reader, int input)
{
    int value = reader->node->inputs[input];
    for (int i = 0; i < c->chain.step_count; i++)
        if (c->selection->fused[i].node->outputs[0] == value)
            return NNS_CHAIN_STEP(i);
    int axis = first_axis(reader->node, reader->call, input);
    for (int i = 0; i < c->chain.operand_count; i++)
        if (c->sources[i].value == value && c->sources[i].first_axis == axis)
            return i;
    c->sources[c->chain.operand_count] = (source){value, axis, reader->call->inputs[input]};
    return c->chain.operand_count++;
}

/* A binary function with a known scalar on this side is often a unary one, which reads less. */
static bool absorb_scalar(nns_chain_step *step, const nns_tensor *operand, bool on_right)
{
    if (!is_known_scalar(operand))
        return false;
    float k = *(const float *)operand->data;
    nns_function function = step->function;
    if (function == NNS_ADD)
        *step = (nns_chain_step){NNS_AFFINE, .alpha = 1, .beta = k};
    else if (function == NNS_SUBTRACT)
        *step = (nns_chain_step){NNS_AFFINE, .alpha = on_right ? 1 : -1, .beta = on_right ? -k : k};
    else if (function == NNS_MULTIPLY)
        *step = (nns_chain_step){NNS_AFFINE, .alpha = k, .beta = -0.0F};
    else if (function == NNS_MAXIMUM && !isnan(k))
        *step = (nns_chain_step){NNS_CLAMP, .alpha = k, .beta = INFINITY};
    else if (function == NNS_MINIMUM && !isnan(k))
        *step = (nns_chain_step){NNS_CLAMP, .alpha = -INFINITY, .beta = k};
    else if (function == NNS_PRELU && on_right)
        *step = (nns_chain_step){NNS_LEAKY_RELU, .alpha = k};
    else if (function == NNS_POWER)
        step->alpha = k;
    return step->function != function || function == NNS_POWER;
}

static void compile(compiler *c)
{
    for (int i = 0; i < c->selection->fused_count; i++) {
        const nns_fused *fused = &c->selection->fused[i];
        nns_chain_step step = {.function = function_of(fused->node)};
        int a = 0, b = 0;
        if (fused->node->type == &nns_op_unary) {
            const nns_unary_attributes *attributes = fused->node->attributes;
            step.alpha = (float)attributes->alpha;
            step.beta = (float)attributes->beta;
        } else if (!absorb_scalar(&step, fused->call->inputs[1], true)) {
            b = 1;
            a = absorb_scalar(&step, fused->call->inputs[0], false) ? 1 : 0;
        }
        step.a = slot_of(c, fused, a);
        step.b = slot_of(c, fused, b);
        c->chain.steps[c->chain.step_count++] = step;
    }
}

static const nns_shape *result_shape(const nns_selection *s)
{
    return &s->call->outputs[0]->shape;
}

static bool is_whole(const nns_selection *s, const source *from)
{
    return nns_shape_count(&from->tensor->shape) == nns_shape_count(result_shape(s));
}

/* A whole operand is made to fit the layout; any other is small, and is read as it lies. */
static nns_status view_source(nns_selection *s, const source *from, nns_layout layout,
                              nns_view *view, nns_error *err)
{
    bool same_axes = nns_shape_equal(&from->tensor->shape, result_shape(s));
    NNS_TRY(nns_select_value(s, from->value, same_axes ? layout : NNS_ANY_LAYOUT, view, err));
    *view = nns_view_broadcast(view, from->first_axis, result_shape(s));
    return is_whole(s, from) ? nns_select_fit(s, view, layout, err) : NNS_OK;
}

/* The output follows its whole operands, and channels-last if any of them is. */
static int inner_axis_of(const compiler *c, const nns_view *views)
{
    int axis = nns_row_major(result_shape(c->selection)).inner_axis;
    for (int i = 0; i < c->chain.operand_count; i++)
        if (is_whole(c->selection, &c->sources[i]))
            axis = (int)nns_min(axis, nns_view_inner_axis(&views[i]));
    return axis;
}

static unsigned overwritable(const nns_view *views, int count)
{
    unsigned mask = 0;
    for (int i = 1; i < count; i++) {
        nns_view in_place = views[0];
        in_place.storage = views[i].storage;
        bool safe = true;
        for (int j = 1; j < count; j++)
            safe &= views[j].storage != in_place.storage || nns_view_same(&views[j], &in_place);
        mask |= (unsigned)safe << i;
    }
    return mask;
}

nns_status nns_select_chain(nns_selection *s, nns_error *err)
{
    if (!s->fused_count)
        return nns_select_map(
            s, s->kernels->function_map(function_of(s->node), s->call->inputs[0]->dtype), err);
    compiler c = {.selection = s};
    compile(&c);

    nns_view views[NNS_MAX_BATCHED] = {0}, *operands = views + 1;
    int count = 1 + c.chain.operand_count;
    for (int i = 0; i < c.chain.operand_count; i++)
        NNS_TRY(view_source(s, &c.sources[i], NNS_ANY_LAYOUT, &operands[i], err));
    nns_layout layout = {.inner_axis = inner_axis_of(&c, operands)};
    for (int i = 0; i < c.chain.operand_count; i++)
        if (operands[i].strides[layout.inner_axis] > 1)
            NNS_TRY(view_source(s, &c.sources[i], layout, &operands[i], err));
    NNS_TRY(nns_select_output(s, 0, layout, &views[0], err));

    nns_chain_problem problem = {.chain = c.chain};
    NNS_TRY(nns_select_grid(s, views, count, &problem.grid, err));
    problem.kernels = nns_select_width(s, problem.grid.columns.size);
    nns_kernel_choice choice = {
        .name = "elementwise",
        .implementation = nns_select_name(s, "f32_chain", err),
        NNS_KERNEL(nns_run_chain, problem),
        .operands = views,
        .operand_count = count,
        .overwriting = {0, overwritable(views, count)},
    };
    return nns_select_kernel(s, &choice, err);
}

/* Whether the first step is the only reader of operand 0, and so may replace it. */
static bool first_step_leads(const nns_chain *chain)
{
    for (int i = 1; i < chain->step_count; i++)
        if (chain->steps[i].a == 0 || chain->steps[i].b == 0)
            return false;
    return chain->step_count > 0;
}

static int renumber(int slot)
{
    if (slot < NNS_CHAIN_STEP(0))
        return slot;
    return slot == NNS_CHAIN_STEP(0) ? 0 : slot - 1;
}

static void drop_first_step(nns_chain *chain)
{
    chain->step_count--;
    for (int i = 0; i < chain->step_count; i++) {
        chain->steps[i] = chain->steps[i + 1];
        chain->steps[i].a = renumber(chain->steps[i].a);
        chain->steps[i].b = renumber(chain->steps[i].b);
    }
}

static void move_into_registers(nns_epilogue *e, nns_in_registers in_registers)
{
    const nns_chain_step *first = &e->chain.steps[0];
    int other = first->a + first->b;
    if (in_registers == NNS_IN_REGISTERS_RESIDUAL && first_step_leads(&e->chain) &&
        first->function == NNS_ADD && other != 0 && e->column_strides[other] == 1) {
        e->residual = other;
        drop_first_step(&e->chain);
    }
    if (in_registers != NNS_IN_REGISTERS_NOTHING && first_step_leads(&e->chain) &&
        (first->function == NNS_CLAMP || first->function == NNS_HARD_SWISH)) {
        e->activation = (nns_activation){first->function == NNS_CLAMP ? NNS_ACTIVATION_CLAMP
                                                                      : NNS_ACTIVATION_HARD_SWISH,
                                         first->alpha, first->beta};
        drop_first_step(&e->chain);
    }
}

nns_status nns_select_epilogue(nns_selection *s, nns_layout layout, nns_in_registers in_registers,
                               nns_epilogue *epilogue, nns_view *views, nns_error *err)
{
    compiler c = {
        .selection = s,
        .chain.operand_count = 1,
        .sources = {{s->node->outputs[0], 0, s->call->outputs[0]}},
    };
    compile(&c);
    int inner = layout.inner_axis;
    for (int i = 1; i < c.chain.operand_count; i++)
        NNS_TRY(view_source(s, &c.sources[i], (nns_layout){.inner_axis = inner}, &views[i], err));
    NNS_TRY(nns_select_output(s, 0, layout, &views[0], err));

    *epilogue = (nns_epilogue){.chain = c.chain};
    for (int i = 0; i < c.chain.operand_count; i++) {
        bool whole = is_whole(s, &c.sources[i]);
        epilogue->row_strides[i] = whole ? nns_view_row_stride(&views[i], inner) : 0;
        epilogue->column_strides[i] = whole ? 1 : views[i].strides[inner];
    }
    move_into_registers(epilogue, in_registers);
    return NNS_OK;
}
