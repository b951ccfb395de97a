/* Loads a composed network: parses it, derives its types and shapes, and lowers each step. */
#include "formats/compose/compose.h"

#include "formats/compose/network.h"

static void describe_step(nns_network *n, nns_step *s)
{
    if (nns_builder_failed(n->b) || !s->type)
        return;
    n->at = s;
    s->type->describe(s);
}

/* Forwards first, so that a mismatch is found at the step that reads it. */
static void spread_knowledge(nns_network *n)
{
    for (size_t i = 0; i < n->steps.count; i++)
        describe_step(n, n->steps.items[i]);
    for (size_t i = n->steps.count; i-- > 0;)
        describe_step(n, n->steps.items[i]);
    for (size_t i = 0; i < n->steps.count; i++)
        describe_step(n, n->steps.items[i]);
}

static void settle_input(nns_flow *input)
{
    nns_tensor_info *info = &input->info;
    if (info->dtype == NNS_DTYPE_UNKNOWN) {
        info->dtype = input->usual.dtype != NNS_DTYPE_UNKNOWN ? input->usual.dtype : NNS_FP32;
        info->quantization = input->usual.quantization;
    }
    if (info->shape.rank < 0)
        info->shape = input->usual.shape;
}

static void derive_types_and_shapes(nns_network *n)
{
    const nns_step *top = n->steps.items[0];
    spread_knowledge(n);
    for (size_t i = 0; i < top->inputs.count; i++)
        settle_input(top->inputs.items[i]);
    spread_knowledge(n);
}

static nns_layer_draft draft_of(const nns_step *s)
{
    nns_layer_draft draft = {.type = s->type ? s->type->name : "net", .name = s->name};
    for (size_t i = 0; i < s->attributes.count; i++)
        NNS_SCRATCH_APPEND(s->b, &draft.attributes, s->attributes.items[i]);
    for (size_t i = 0; i < s->inputs.count; i++)
        NNS_SCRATCH_APPEND(s->b, &draft.inputs, s->inputs.items[i]->info);
    for (size_t i = 0; i < s->outputs.count; i++)
        if (s->outputs.items[i]->info.name)
            NNS_SCRATCH_APPEND(s->b, &draft.outputs, s->outputs.items[i]->info);
    return draft;
}

static void lower_operator_or_model(nns_step *s)
{
    nns_builder *b = s->b;
    s->values = NNS_SCRATCH_NEW(b, nns_value *, s->inputs.count);
    s->results = NNS_SCRATCH_NEW(b, nns_value *, s->outputs.count);
    nns_value **named = NNS_SCRATCH_NEW(b, nns_value *, s->outputs.count);
    if (!named)
        return;
    for (size_t i = 0; i < s->inputs.count; i++)
        s->values[i] = nns_builder_find(b, s->inputs.items[i]->info.name);
    nns_value *first = s->type->lower(s);
    s->results[0] = first;
    for (size_t i = 0, count = 0; i < s->outputs.count; i++)
        if (s->outputs.items[i]->info.name)
            named[count++] = s->results[i];
    nns_layer_draft draft = draft_of(s);
    draft.results = named;
    nns_builder_add_layer(b, &draft);
    if (s->type == &nns_model_step && !nns_builder_failed(b))
        nns_step_nest_layers(s);
}

static void lower_steps(nns_network *n, const nns_step *list)
{
    nns_builder *b = n->b;
    for (size_t i = list->index + 1; i < list->end && !nns_builder_failed(b);) {
        nns_step *s = n->steps.items[i];
        n->at = s;
        i = s->end;
        if (s->type) {
            lower_operator_or_model(s);
            continue;
        }
        nns_layer *group = nns_builder_begin_group(b);
        lower_steps(n, s);
        nns_layer_draft draft = draft_of(s);
        nns_builder_end_group(b, group, &draft);
    }
}

static void lower_network(nns_network *n)
{
    nns_builder *b = n->b;
    const nns_step *top = n->steps.items[0];
    for (size_t i = 0; i < top->inputs.count; i++)
        nns_builder_add_input(b, &top->inputs.items[i]->info);
    lower_steps(n, top);
    for (size_t i = 0; i < top->outputs.count; i++)
        nns_builder_add_output(b, nns_builder_find(b, top->outputs.items[i]->info.name));
}

static void add_position(const nns_step *s, nns_error *err)
{
    if (!s || !s->index)
        return;
    if (s->type == &nns_model_step && s->attributes.count)
        nns_fail_within(err, "%s (model '%s')", s->position, s->attributes.items[0].strings[0]);
    else if (s->type)
        nns_fail_within(err, "%s (%s)", s->position, s->type->name);
    else
        nns_fail_within(err, "%s", s->position);
}

static nns_status build(nns_region *region, json_t *root, nns_part_source *parts,
                        nns_import *import, nns_error *err)
{
    nns_builder b;
    NNS_TRY(nns_builder_start(&b, region, err));
    b.format = "network";
    nns_network n = {&b, .parts = parts};
    if (nns_network_parse(&n, root) == NNS_OK) {
        derive_types_and_shapes(&n);
        lower_network(&n);
    }
    if (nns_builder_failed(&b))
        add_position(n.at, err);
    NNS_TRY(nns_builder_finish(&b, import));
    import->depth = n.depth;
    return NNS_OK;
}

nns_status nns_compose_import(nns_region *region, nns_files *files, nns_part_source *parts,
                              nns_import *import, nns_error *err)
{
    json_t *root = NULL;
    nns_status status = nns_network_read(files, region->budget, &root, err);
    if (status == NNS_OK)
        status = build(region, root, parts, import, err);
    json_decref(root);
    return status == NNS_OK ? NNS_OK : nns_fail_within(err, NNS_NETWORK_FILE);
}
