/* Reads the graphs of onnx.proto. A function is read anew for each call, in the caller's names. */
#include "formats/onnx/model.h"

#include <string.h>

enum {
    MODEL_OPSET = 8,
    MODEL_FUNCTION = 25
};
enum {
    OPSET_DOMAIN = 1,
    OPSET_VERSION = 2
};
enum {
    GRAPH_INPUT = 11,
    GRAPH_OUTPUT = 12,
    GRAPH_VALUE_INFO = 13,
    GRAPH_SPARSE_INITIALIZER = 15
};
enum {
    NODE_INPUT = 1,
    NODE_OUTPUT = 2,
    NODE_NAME = 3,
    NODE_TYPE = 4,
    NODE_DOMAIN = 7,
    NODE_OVERLOAD = 8,
    NODE_METADATA = 9
};
enum {
    ATTRIBUTE_NAME = 1,
    ATTRIBUTE_FLOAT = 2,
    ATTRIBUTE_INT = 3,
    ATTRIBUTE_STRING = 4,
    ATTRIBUTE_FLOATS = 7,
    ATTRIBUTE_INTS = 8,
    ATTRIBUTE_STRINGS = 9,
    ATTRIBUTE_TYPE = 20,
    ATTRIBUTE_REFERENCE = 21,
    ATTRIBUTE_SPARSE_TENSOR = 22
};
enum {
    FUNCTION_NAME = 1,
    FUNCTION_INPUT = 4,
    FUNCTION_OUTPUT = 5,
    FUNCTION_NODE = 7,
    FUNCTION_OPSET = 9,
    FUNCTION_DOMAIN = 10,
    FUNCTION_DEFAULT = 11,
    FUNCTION_OVERLOAD = 13
};

/* Where nodes are read: in the model's graph, or in a function for one call of it. */
typedef struct context {
    nns_onnx_model *model;
    nns_names opsets;
    int depth;

    const char *prefix; /* of a function's own names */
    nns_names formals;  /* to places in `actuals` */
    nns_name_list actuals;
    nns_names parameters; /* to places in `arguments` */
    nns_onnx_attributes arguments;
} context;

static void set_name(nns_builder *b, nns_names *names, const char *name, size_t index)
{
    if (!nns_builder_failed(b))
        nns_names_set(names, &b->scratch, name, (int)index, b->err);
}

static const char *read_domain(nns_proto *message)
{
    const char *domain = nns_proto_name(message);
    return domain[0] ? domain : NNS_ONNX_DOMAIN;
}

static void parse_opset(nns_builder *b, nns_proto m, nns_names *opsets)
{
    const char *domain = NNS_ONNX_DOMAIN;
    int64_t version = 0;
    while (nns_proto_next(&m))
        if (m.field == OPSET_DOMAIN)
            domain = read_domain(&m);
        else if (m.field == OPSET_VERSION)
            version = nns_proto_integer(&m);
    set_name(b, opsets, domain, (size_t)nns_clamp(version, 0, INT_MAX));
}

static const char *name_at(const nns_name_list *names, size_t index)
{
    return names->items && index < names->count ? names->items[index] : NULL;
}

/* What a name of the context is called in the model. NULL for an omitted operand. */
static const char *resolve(context *c, const char *name)
{
    nns_builder *b = c->model->b;
    if (!name[0] || nns_builder_failed(b))
        return NULL;
    if (!c->prefix)
        return name;
    int formal = nns_names_get(&c->formals, name);
    return formal != NNS_NONE ? name_at(&c->actuals, (size_t)formal)
                              : NNS_SCRATCH_FORMAT(b, "%s/%s", c->prefix, name);
}

static nns_onnx_info resolve_info(context *c, nns_onnx_info info)
{
    info.declared.name = resolve(c, info.declared.name);
    if (!info.declared.name)
        NNS_BUILDER_FAIL(c->model->b, NNS_BAD_MODEL, "an input, output or initializer has no name");
    return info;
}

static void parse_graph(context *c, nns_proto m, nns_onnx_graph *graph);

/* The field that an attribute's type code promises. Writers may leave out a zero or an empty list.
 */
static uint32_t field_of_type(int64_t code)
{
    return code >= 1 && code < ATTRIBUTE_STRINGS ? (uint32_t)code + 1 : 0;
}

static nns_attribute plain_value(uint32_t field, const nns_integer_list *integers,
                                 const nns_real_list *reals, const nns_name_list *strings)
{
    static const int64_t ZERO_INTEGER = 0;
    static const double ZERO_REAL = 0;
    static const char *const EMPTY = "";
    bool is_list = field >= ATTRIBUTE_FLOATS;
    if (field == ATTRIBUTE_INT || field == ATTRIBUTE_INTS)
        return (nns_attribute){NULL, NNS_ATTRIBUTE_INTEGER, is_list, is_list ? integers->count : 1,
                               .integers = integers->count ? integers->items : &ZERO_INTEGER};
    if (field == ATTRIBUTE_FLOAT || field == ATTRIBUTE_FLOATS)
        return (nns_attribute){NULL, NNS_ATTRIBUTE_FLOAT32, is_list, is_list ? reals->count : 1,
                               .reals = reals->count ? reals->items : &ZERO_REAL};
    return (nns_attribute){NULL, NNS_ATTRIBUTE_STRING, is_list, is_list ? strings->count : 1,
                           .strings = strings->count ? strings->items : &EMPTY};
}

static const nns_onnx_tensor *parse_tensor_attribute(nns_builder *b, nns_proto m, bool is_sparse)
{
    nns_onnx_tensor *tensor = NNS_SCRATCH_NEW(b, nns_onnx_tensor, 1);
    if (tensor)
        *tensor = is_sparse ? nns_onnx_parse_sparse_tensor(m) : nns_onnx_parse_tensor(m);
    return tensor;
}

static const nns_onnx_graph *parse_graph_attribute(context *c, nns_proto m)
{
    nns_builder *b = c->model->b;
    if (++c->depth > NNS_MAX_NESTING)
        NNS_BUILDER_FAIL(b, NNS_BAD_MODEL, "graphs nest more than %d deep", NNS_MAX_NESTING);
    nns_onnx_graph *graph = NNS_SCRATCH_NEW(b, nns_onnx_graph, 1);
    if (graph)
        parse_graph(c, m, graph);
    c->depth--;
    return graph;
}

/* Adds nothing if it refers to an attribute that the function's caller left out. */
static void parse_attribute(context *c, nns_proto m, nns_onnx_attributes *attributes)
{
    nns_builder *b = c->model->b;
    nns_onnx_attribute attribute = {0};
    const char *name = "", *reference = "";
    nns_integer_list integers = {0};
    nns_real_list reals = {0};
    nns_name_list strings = {0};
    uint32_t held = 0, promised = 0;
    while (nns_proto_next(&m)) {
        if (m.field >= ATTRIBUTE_FLOAT && m.field <= ATTRIBUTE_STRINGS)
            held = m.field;
        if (m.field == ATTRIBUTE_NAME)
            name = nns_proto_name(&m);
        else if (m.field == ATTRIBUTE_REFERENCE)
            reference = nns_proto_name(&m);
        else if (m.field == ATTRIBUTE_TYPE)
            promised = field_of_type(nns_proto_integer(&m));
        else if (m.field == ATTRIBUTE_INT || m.field == ATTRIBUTE_INTS)
            nns_proto_integers(&m, &integers);
        else if (m.field == ATTRIBUTE_FLOAT || m.field == ATTRIBUTE_FLOATS)
            nns_proto_floats(&m, &reals);
        else if (m.field == ATTRIBUTE_STRING || m.field == ATTRIBUTE_STRINGS)
            NNS_SCRATCH_APPEND(b, &strings, nns_proto_text(&m));
        else if (m.field == NNS_ONNX_ATTRIBUTE_TENSOR || m.field == ATTRIBUTE_SPARSE_TENSOR)
            attribute.tensor = parse_tensor_attribute(b, nns_proto_message(&m),
                                                      m.field != NNS_ONNX_ATTRIBUTE_TENSOR);
        else if (m.field == NNS_ONNX_ATTRIBUTE_GRAPH)
            attribute.graph = parse_graph_attribute(c, nns_proto_message(&m));
    }
    uint32_t field = promised ? promised : held;
    attribute.is_plain =
        field && field != NNS_ONNX_ATTRIBUTE_TENSOR && field != NNS_ONNX_ATTRIBUTE_GRAPH;
    if (attribute.is_plain)
        attribute.value = plain_value(field, &integers, &reals, &strings);
    if (reference[0]) {
        int index = nns_names_get(&c->parameters, reference);
        if (index == NNS_NONE || !c->arguments.items)
            return;
        attribute = c->arguments.items[index];
    }
    attribute.value.name = name;
    NNS_SCRATCH_APPEND(b, attributes, attribute);
}

static void parse_node(context *c, nns_proto m, nns_onnx_graph *graph)
{
    nns_builder *b = c->model->b;
    nns_onnx_node node = {.type = "", .domain = NNS_ONNX_DOMAIN, .overload = ""};
    while (nns_proto_next(&m))
        if (m.field == NODE_INPUT || m.field == NODE_OUTPUT) {
            const char *name = resolve(c, nns_proto_name(&m));
            NNS_SCRATCH_APPEND(b, m.field == NODE_INPUT ? &node.inputs : &node.outputs, name);
        } else if (m.field == NODE_NAME) {
            const char *name = nns_proto_name(&m);
            node.name = name[0] ? name : NULL;
        } else if (m.field == NODE_TYPE) {
            node.type = nns_proto_name(&m);
        } else if (m.field == NODE_DOMAIN) {
            node.domain = read_domain(&m);
        } else if (m.field == NODE_OVERLOAD) {
            node.overload = nns_proto_name(&m);
        } else if (m.field == NNS_ONNX_NODE_ATTRIBUTE) {
            parse_attribute(c, nns_proto_message(&m), &node.attributes);
        } else if (m.field == NODE_METADATA && !node.scope) {
            node.scope = nns_onnx_read_scope(nns_proto_message(&m));
        }
    if (!node.type[0])
        NNS_BUILDER_FAIL(b, NNS_BAD_MODEL, "node %zu has no operator type", graph->nodes.count);
    int opset = nns_names_get(&c->opsets, node.domain);
    node.opset =
        nns_max(opset != NNS_NONE ? opset : nns_names_get(&c->model->opsets, node.domain), 0);
    NNS_SCRATCH_APPEND(b, &graph->nodes, node);
}

static void add_initializer(context *c, nns_onnx_graph *graph, nns_onnx_tensor tensor)
{
    tensor.info = resolve_info(c, tensor.info);
    NNS_SCRATCH_APPEND(c->model->b, &graph->initializers, tensor);
}

static void drop_initialized_inputs(nns_builder *b, nns_onnx_graph *graph)
{
    nns_names initialized = {0};
    for (size_t i = 0; i < graph->initializers.count; i++)
        set_name(b, &initialized, graph->initializers.items[i].info.declared.name, i);
    size_t kept = 0;
    for (size_t i = 0; i < graph->inputs.count; i++)
        if (nns_names_get(&initialized, graph->inputs.items[i].declared.name) == NNS_NONE)
            graph->inputs.items[kept++] = graph->inputs.items[i];
    graph->inputs.count = kept;
}

static void describe(nns_builder *b, nns_onnx_graph *graph, nns_onnx_info info)
{
    if (!info.declared.name)
        return;
    set_name(b, &graph->described_names, info.declared.name, graph->described.count);
    NNS_SCRATCH_APPEND(b, &graph->described, info);
}

static void parse_graph(context *c, nns_proto m, nns_onnx_graph *graph)
{
    nns_builder *b = c->model->b;
    while (nns_proto_next(&m))
        if (m.field == NNS_ONNX_GRAPH_NODE) {
            parse_node(c, nns_proto_message(&m), graph);
        } else if (m.field == NNS_ONNX_GRAPH_INITIALIZER) {
            add_initializer(c, graph, nns_onnx_parse_tensor(nns_proto_message(&m)));
        } else if (m.field == GRAPH_SPARSE_INITIALIZER) {
            add_initializer(c, graph, nns_onnx_parse_sparse_tensor(nns_proto_message(&m)));
        } else if (m.field == GRAPH_INPUT || m.field == GRAPH_OUTPUT) {
            nns_onnx_info info = resolve_info(c, nns_onnx_parse_info(nns_proto_message(&m)));
            NNS_SCRATCH_APPEND(b, m.field == GRAPH_INPUT ? &graph->inputs : &graph->outputs, info);
        } else if (m.field == GRAPH_VALUE_INFO) {
            nns_onnx_info info = nns_onnx_parse_info(nns_proto_message(&m));
            info.declared.name = resolve(c, info.declared.name);
            describe(b, graph, info);
        }
    if (nns_builder_failed(b))
        return;
    for (size_t i = 0; i < graph->outputs.count; i++)
        describe(b, graph, graph->outputs.items[i]);
    drop_initialized_inputs(b, graph);
    nns_onnx_order_graph(b, graph);
}

static const char *function_key(nns_builder *b, const char *domain, const char *name,
                                const char *overload)
{
    return NNS_SCRATCH_FORMAT(b, "%s\n%s\n%s", domain, name, overload);
}

static void note_function(nns_onnx_model *model, nns_proto function)
{
    const char *domain = NNS_ONNX_DOMAIN, *name = "", *overload = "";
    for (nns_proto m = function; nns_proto_next(&m);)
        if (m.field == FUNCTION_DOMAIN)
            domain = read_domain(&m);
        else if (m.field == FUNCTION_NAME)
            name = nns_proto_name(&m);
        else if (m.field == FUNCTION_OVERLOAD)
            overload = nns_proto_name(&m);
    set_name(model->b, &model->function_names, function_key(model->b, domain, name, overload),
             model->functions.count);
    NNS_SCRATCH_APPEND(model->b, &model->functions, function);
}

void nns_onnx_parse_model(nns_onnx_model *model, nns_proto message)
{
    nns_proto graph = {0};
    while (nns_proto_next(&message))
        if (message.field == NNS_ONNX_MODEL_GRAPH)
            graph = nns_proto_message(&message);
        else if (message.field == MODEL_OPSET)
            parse_opset(model->b, nns_proto_message(&message), &model->opsets);
        else if (message.field == MODEL_FUNCTION)
            note_function(model, nns_proto_message(&message));
    if (!graph.err)
        NNS_BUILDER_FAIL(model->b, NNS_BAD_MODEL, "the file holds no ONNX graph");
    else if (!model->opsets.count)
        NNS_BUILDER_FAIL(model->b, NNS_BAD_MODEL, "the file is cut or corrupt: it names no opset");
    else
        parse_graph(&(context){.model = model}, graph, &model->graph);
}

void nns_onnx_spend(nns_onnx_model *model, size_t work)
{
    model->work_left -= (int64_t)work;
    if (model->work_left < 0)
        NNS_BUILDER_FAIL(model->b, NNS_BAD_MODEL, "the model's functions expand to too many nodes");
}

static void bind_formal(context *c, const char *formal, const char *actual)
{
    set_name(c->model->b, &c->formals, formal, c->actuals.count);
    NNS_SCRATCH_APPEND(c->model->b, &c->actuals, actual);
}

static void bind_call(context *c, nns_proto m, const nns_onnx_node *call)
{
    nns_builder *b = c->model->b;
    size_t inputs = 0, outputs = 0;
    while (nns_proto_next(&m))
        if (m.field == FUNCTION_INPUT)
            bind_formal(c, nns_proto_name(&m), name_at(&call->inputs, inputs++));
        else if (m.field == FUNCTION_OUTPUT && name_at(&call->outputs, outputs++))
            bind_formal(c, nns_proto_name(&m), call->outputs.items[outputs - 1]);
        else if (m.field == FUNCTION_OPSET)
            parse_opset(b, nns_proto_message(&m), &c->opsets);
        else if (m.field == FUNCTION_DEFAULT)
            parse_attribute(c, nns_proto_message(&m), &c->arguments);
    if (call->inputs.count > inputs || call->outputs.count > outputs)
        NNS_BUILDER_FAIL(b, NNS_BAD_MODEL, "the function has only %zu inputs and %zu outputs",
                         inputs, outputs);
    for (size_t i = 0; i < call->attributes.count; i++)
        NNS_SCRATCH_APPEND(b, &c->arguments, call->attributes.items[i]);
    for (size_t i = 0; i < c->arguments.count; i++)
        set_name(b, &c->parameters, c->arguments.items[i].value.name, i);
}

bool nns_onnx_expand_call(nns_onnx_model *model, const nns_onnx_node *call, nns_onnx_graph *body)
{
    nns_builder *b = model->b;
    const char *key = function_key(b, call->domain, call->type, call->overload);
    int index = key ? nns_names_get(&model->function_names, key) : NNS_NONE;
    if (index == NNS_NONE)
        return false;
    nns_proto function = model->functions.items[index];
    context c = {
        .model = model,
        .prefix = NNS_SCRATCH_FORMAT(b, "%.64s:%zu", call->type, model->calls++),
    };
    nns_onnx_spend(model, function.rest.bytes_left);
    bind_call(&c, function, call);
    while (nns_proto_next(&function))
        if (function.field == FUNCTION_NODE)
            parse_node(&c, nns_proto_message(&function), body);
    nns_onnx_order_graph(b, body);
    return true;
}
