/* The step that runs another model. */
#include "formats/builder_state.h"
#include "formats/compose/network.h"
#include "ir/submodel.h"

static void expect_type(nns_step *s, nns_flow *flow, const nns_tensor_info *declared)
{
    const nns_tensor_info *given = &flow->info;
    if (nns_is_quantized(declared) && given->dtype == NNS_DTYPE_UNKNOWN) {
        /* It would take floats too, so it leaves the choice to other steps. */
        if (flow->usual.dtype == NNS_DTYPE_UNKNOWN) {
            flow->usual.dtype = declared->dtype;
            flow->usual.quantization = declared->quantization;
            s->b->ties_away = s->part.import->ties_away;
        }
        return;
    }
    bool gives_reals = given->dtype == NNS_FP32 || nns_is_quantized(given);
    bool takes_reals = declared->dtype == NNS_FP32 || nns_is_quantized(declared);
    if (!gives_reals || !takes_reals)
        nns_step_expect(s, flow, declared->dtype, NNS_ANY_SHAPE);
}

/* Hints only fill in what is open. Returns whether the input goes against one. */
static bool follow_hints(nns_step *s, nns_flow *flow, const nns_shape *hints)
{
    nns_step_expect(s, flow, NNS_DTYPE_UNKNOWN, nns_open_shape(hints->rank));
    int64_t *dims = flow->info.shape.dims;
    bool differs = false;
    for (int i = 0; i < hints->rank && !nns_builder_failed(s->b); i++) {
        if (hints->dims[i] < 0)
            continue;
        s->b->dims_are_hints |= dims[i] < 0;
        dims[i] = dims[i] < 0 ? hints->dims[i] : dims[i];
        differs |= dims[i] != hints->dims[i];
    }
    return differs;
}

/* Whether an image has its colours at `axis`, and not where the model has them. */
static bool has_channels_at(const nns_shape *shape, int axis, const nns_shape *declared,
                            int declared_axis)
{
    int64_t colours = declared->dims[declared_axis];
    return shape->rank == 4 && declared->rank == 4 && (colours == 1 || colours == 3) &&
           shape->dims[axis] == colours && shape->dims[declared_axis] != colours;
}

/* The step that would mend the commonest mistakes between an image and a model, or NULL. */
static const char *remedy_for(const nns_tensor_info *given, const nns_tensor_info *declared)
{
    const nns_shape *shape = &given->shape, *wanted = &declared->shape;
    if (given->dtype == NNS_UINT8 && shape->rank == 3 && shape->dims[2] == 3 &&
        declared->dtype == NNS_FP32 && wanted->rank == 4)
        return "put normalize_image between pixels and the model";
    if (shape->rank >= 0 && shape->rank + 1 == wanted->rank)
        return "it has a dimension too few: normalize_image or reshape adds that of the batch";
    if (has_channels_at(shape, 1, wanted, 3))
        return "it looks like NCHW, but the model takes NHWC: set normalize_image's 'layout', or "
               "transpose";
    if (has_channels_at(shape, 3, wanted, 1))
        return "it looks like NHWC, but the model takes NCHW: set normalize_image's 'layout', or "
               "transpose";
    for (int axis = 1; axis <= 3 && shape->rank == 4 && wanted->rank == 4; axis += 2)
        if (shape->dims[axis] == 3 && wanted->dims[axis] == 1)
            return "the model takes one channel: set normalize_image's 'channels' to grey";
    return NULL;
}

/* Ends the message of a failure that the input may have caused. */
static void add_remedy(nns_step *s, size_t input)
{
    const char *remedy = remedy_for(&s->inputs.items[input]->info, &s->part.import->inputs[input]);
    nns_error fault = *s->b->err;
    if (remedy)
        nns_fail(s->b->err, fault.status, "%s; %s", fault.message, remedy);
}

typedef struct trial {
    nns_summary *summary; /* NULL if too little is known for one */
    bool is_exact;        /* else an open batch was taken as 1 */
    bool defies_hints;
} trial;

/* Has the part's own shape rules look at its inputs, whenever more of them has become known. */
static void try_shapes(nns_step *s, trial *t)
{
    const nns_import *part = s->part.import;
    nns_named_shape *shapes = NNS_SCRATCH_NEW(s->b, nns_named_shape, part->input_count);
    int known = 0;
    t->is_exact = true;
    for (size_t i = 0; shapes && i < part->input_count; i++) {
        nns_shape *shape = &shapes[i].shape;
        shapes[i] = (nns_named_shape){part->inputs[i].name, s->inputs.items[i]->info.shape};
        bool has_open_batch = shape->rank > 1 && shape->dims[0] < 0;
        shape->dims[0] = has_open_batch ? 1 : shape->dims[0];
        if (!nns_shape_is_concrete(shape) || part->inputs[i].dtype == NNS_DTYPE_UNKNOWN)
            return;
        t->is_exact &= !has_open_batch;
        known += 1 + !has_open_batch;
    }
    if (!shapes || known == s->tried_with || (!t->is_exact && !t->defies_hints))
        return;
    s->tried_with = known;
    nns_error err;
    if (nns_model_summarize(s->part.model, shapes, part->input_count, &t->summary, &err) == NNS_OK)
        return;
    *s->b->err = err;
    if (nns_is_memory_failure(err.status))
        return;
    nns_fail_within(s->b->err, "it cannot take the shape %s%s",
                    nns_shape_format(&s->inputs.items[0]->info.shape).text,
                    part->input_count > 1 ? " with those of its other inputs" : "");
    add_remedy(s, 0);
}

static nns_shape output_shape(const nns_step *s, const trial *t, size_t index)
{
    nns_shape declared = s->part.import->outputs[index].shape;
    const nns_shape *tried = t->summary ? &t->summary->model.outputs[index].shape : NULL;
    if (!tried || tried->rank < 0)
        return t->defies_hints ? nns_open_shape(declared.rank) : declared;
    if (t->is_exact)
        return *tried;
    nns_shape shape = nns_open_shape(tried->rank);
    for (int i = 0; i < shape.rank && declared.rank == shape.rank; i++)
        shape.dims[i] = declared.dims[i] == tried->dims[i] ? declared.dims[i] : -1;
    return shape;
}

/* What the model says of its result stands until a trial shows better. */
static void describe_outputs(nns_step *s, const trial *t)
{
    for (size_t i = 0; i < s->outputs.count; i++) {
        const nns_tensor_info *declared = &s->part.import->outputs[i];
        nns_flow *flow = s->outputs.items[i];
        flow->info.quantization = declared->quantization;
        nns_step_expect(s, flow, declared->dtype,
                        t->summary || !s->tried_with ? output_shape(s, t, i) : NNS_ANY_SHAPE);
    }
}

static void describe_model(nns_step *s)
{
    const nns_import *part = s->part.import;
    trial t = {0};
    for (size_t i = 0; i < part->input_count; i++) {
        const nns_tensor_info *declared = &part->inputs[i];
        nns_flow *flow = s->inputs.items[i];
        flow->info.is_file |= declared->is_file && !flow->writer;
        expect_type(s, flow, declared);
        if (part->dims_are_hints)
            t.defies_hints |= follow_hints(s, flow, &declared->shape);
        else
            nns_step_expect(s, flow, NNS_DTYPE_UNKNOWN, declared->shape);
        if (nns_builder_failed(s->b)) {
            nns_fail_within(s->b->err, "input '%s'", declared->name);
            add_remedy(s, i);
            return;
        }
    }
    try_shapes(s, &t);
    describe_outputs(s, &t);
    nns_summary_free(t.summary);
}

/* Each use of a model has variables of its own, which start as the model's do. */
static nns_variable *add_variable(nns_builder *b, const nns_tensor *initial)
{
    nns_variable *variable = nns_builder_add_variable(b, NULL);
    nns_value *copy = nns_builder_add_constant(b, initial->dtype, &initial->shape);
    if (!variable || !copy)
        return NULL;
    nns_tensor_copy(&copy->constant, 0, initial, 0, nns_shape_count(&initial->shape));
    variable->initial = copy;
    return variable;
}

static nns_value *lower_model(nns_step *s)
{
    nns_builder *b = s->b;
    const nns_import *part = s->part.import;
    size_t inputs = part->input_count, outputs = part->output_count, count = part->variable_count;
    nns_value **operands = NNS_SCRATCH_NEW(b, nns_value *, inputs + count);
    nns_variable **variables = NNS_SCRATCH_NEW(b, nns_variable *, count);
    if (!operands || !variables)
        return NULL;
    for (size_t i = 0; i < inputs; i++)
        operands[i] = nns_step_input_as(s, i, &part->inputs[i], part->ties_away);
    for (size_t i = 0; i < count; i++) {
        variables[i] = add_variable(b, &s->part.initial_state[i]);
        operands[inputs + i] = variables[i] ? variables[i]->current : NULL;
    }
    /* The step's own layer comes next in the table, and the part's follow it. */
    nns_submodel submodel = {s->site, s->part.index,        s->part.graph,           part->inputs,
                             inputs,  part->dims_are_hints, (int)b->layers.count + 1};
    nns_value **results =
        nns_builder_emit(b, &nns_op_submodel, &submodel, operands, inputs + count, outputs + count);
    if (!results)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        variables[i]->current = results[outputs + i];
        variables[i]->current->is_shared = true;
    }
    s->values = operands;
    s->results = results;
    return results[0];
}

const nns_step_type nns_model_step = {"model", describe_model, lower_model,
                                      .attributes = {"model"}};
