#include "formats/paddle/program_desc.h"

#include <string.h>

/* Field numbers, by message. */
enum {
    PROGRAM_BLOCK = 1
};
enum {
    BLOCK_VARIABLE = 3,
    BLOCK_OP = 4
};
enum {
    VARIABLE_NAME = 1,
    VARIABLE_TYPE = 2,
    VARIABLE_PERSISTABLE = 3
};
enum {
    TYPE_KIND = 1,
    TYPE_DENSE = 3
};
enum {
    DENSE_TENSOR = 1,
    DENSE_LOD_LEVEL = 2
};
enum {
    TENSOR_DTYPE = 1,
    TENSOR_DIMS = 2
};
enum {
    OP_INPUT = 1,
    OP_OUTPUT = 2,
    OP_TYPE = 3,
    OP_ATTRIBUTE = 4
};
enum {
    SLOT_NAME = 1,
    SLOT_VARIABLE = 2
};
enum {
    ATTRIBUTE_NAME = 1,
    ATTRIBUTE_TYPE = 2
};
enum {
    SCALAR_BOOL = 2,
    SCALAR_INTEGER = 3,
    SCALAR_REAL = 4
};

enum {
    KIND_DENSE = 7,
    KIND_FEED_LIST = 9,
    KIND_FETCH_LIST = 10,
    KIND_ARRAY = 13,
    KIND_READER = 15,
    KIND_RAW = 17
};

typedef enum encoding {
    BOOLS,
    INTEGERS,
    FLOATS,
    DOUBLES,
    STRINGS,
    VARIABLES,
    SCALARS
} encoding;

/* By the code of an attribute's type: the field that holds its value, and how. */
static const struct {
    uint32_t field;
    encoding encoding;
    bool is_list;
} ATTRIBUTE_TYPES[] = {
    {3, INTEGERS, false},  {4, FLOATS, false},     {5, STRINGS, false},   {6, INTEGERS, true},
    {7, FLOATS, true},     {8, STRINGS, true},     {10, BOOLS, false},    {11, BOOLS, true},
    {12, INTEGERS, false}, {13, INTEGERS, false},  {14, INTEGERS, true},  {15, INTEGERS, true},
    {16, DOUBLES, true},   {17, VARIABLES, false}, {18, VARIABLES, true}, {19, DOUBLES, false},
    {20, SCALARS, false},  {21, SCALARS, true},
};

/* An attribute's value while it is gathered. */
typedef struct elements {
    nns_attribute_kind kind;
    nns_integer_list integers;
    nns_real_list reals;
    nns_name_list strings;
} elements;

#define APPEND(message, list, ...) NNS_APPEND((message).region, list, (message).err, __VA_ARGS__)
#define FAIL(message, ...)                                                                         \
    ((void)((message).err->status || nns_fail((message).err, NNS_BAD_MODEL, __VA_ARGS__)))

void nns_paddle_parse_tensor_desc(nns_proto message, nns_tensor_info *info)
{
    nns_integer_list dims = {0};
    while (nns_proto_next(&message)) {
        if (message.field == TENSOR_DTYPE)
            info->dtype = nns_paddle_dtype_of_code(nns_proto_integer(&message));
        else if (message.field == TENSOR_DIMS)
            nns_proto_integers(&message, &dims);
    }
    info->shape =
        (nns_shape){.rank = dims.count > NNS_MAX_RANK ? NNS_RANK_UNKNOWN : (int)dims.count};
    for (int i = 0; i < info->shape.rank; i++)
        info->shape.dims[i] = nns_max(dims.items[i], -1);
}

static void parse_dense(nns_proto message, nns_paddle_variable *variable)
{
    while (nns_proto_next(&message)) {
        if (message.field == DENSE_TENSOR)
            nns_paddle_parse_tensor_desc(nns_proto_message(&message), &variable->declared);
        else if (message.field == DENSE_LOD_LEVEL)
            variable->is_sequence = nns_proto_integer(&message) > 0;
    }
}

/* Returns the variable's kind. */
static int64_t parse_variable_type(nns_proto message, nns_paddle_variable *variable)
{
    int64_t kind = -1;
    while (nns_proto_next(&message)) {
        if (message.field == TYPE_KIND)
            kind = nns_proto_integer(&message);
        else if (message.field == TYPE_DENSE)
            parse_dense(nns_proto_message(&message), variable);
    }
    return kind;
}

static void parse_variable(nns_proto message, nns_paddle_program *program)
{
    nns_paddle_variable variable = {.declared = {.name = "", .shape.rank = NNS_RANK_UNKNOWN}};
    int64_t kind = -1;
    bool persistable = false;
    while (nns_proto_next(&message)) {
        if (message.field == VARIABLE_NAME)
            variable.declared.name = nns_proto_name(&message);
        else if (message.field == VARIABLE_TYPE)
            kind = parse_variable_type(nns_proto_message(&message), &variable);
        else if (message.field == VARIABLE_PERSISTABLE)
            persistable = nns_proto_integer(&message);
    }
    /* An inner block may repeat what an outer one declares, and stores nothing of its own. */
    bool is_inner = program->blocks.count > 1;
    if (message.err->status ||
        (is_inner && nns_paddle_find_variable(program, variable.declared.name)))
        return;
    bool has_data = kind != KIND_FEED_LIST && kind != KIND_FETCH_LIST && kind != KIND_READER &&
                    kind != KIND_RAW;
    variable.is_tensor = kind == KIND_DENSE;
    if (kind == KIND_ARRAY)
        nns_paddle_declare_array(&variable);
    variable.is_stored = persistable && has_data && !is_inner;
    nns_paddle_add_variable(message.region, program, &variable, message.err);
}

static void parse_slot(nns_proto message, nns_paddle_slots *slots)
{
    nns_paddle_slot slot = {.name = ""};
    while (nns_proto_next(&message)) {
        if (message.field == SLOT_NAME) {
            slot.name = nns_proto_name(&message);
        } else if (message.field == SLOT_VARIABLE) {
            const char *name = nns_proto_name(&message);
            if (strcmp(name, "@EMPTY@") != 0)
                APPEND(message, &slot.variables, name);
        }
    }
    APPEND(message, slots, slot);
}

static void parse_elements(nns_proto *message, encoding how, elements *found)
{
    if (how == BOOLS || how == INTEGERS) {
        found->kind = how == BOOLS ? NNS_ATTRIBUTE_BOOL : NNS_ATTRIBUTE_INTEGER;
        nns_proto_integers(message, &found->integers);
    } else if (how == FLOATS) {
        found->kind = NNS_ATTRIBUTE_FLOAT32;
        nns_proto_floats(message, &found->reals);
    } else if (how == DOUBLES) {
        found->kind = NNS_ATTRIBUTE_FLOAT64;
        nns_proto_doubles(message, &found->reals);
    } else {
        found->kind = NNS_ATTRIBUTE_STRING;
        const char *text = how == STRINGS ? nns_proto_text(message) : nns_proto_name(message);
        APPEND(*message, &found->strings, text);
    }
}

static void parse_scalar(nns_proto message, elements *found)
{
    static const encoding encodings[] = {
        [SCALAR_BOOL] = BOOLS, [SCALAR_INTEGER] = INTEGERS, [SCALAR_REAL] = DOUBLES};
    while (nns_proto_next(&message))
        if (message.field >= SCALAR_BOOL && message.field <= SCALAR_REAL)
            parse_elements(&message, encodings[message.field], found);
}

static void parse_attribute(nns_proto message, nns_paddle_op *op)
{
    const char *name = "";
    uint64_t type = UINT64_MAX;
    for (nns_proto header = message; nns_proto_next(&header);) {
        if (header.field == ATTRIBUTE_NAME)
            name = nns_proto_name(&header);
        else if (header.field == ATTRIBUTE_TYPE)
            type = (uint64_t)nns_proto_integer(&header);
    }
    /* The exporter's Python traceback is most of a file. */
    if (strcmp(name, "op_callstack") == 0)
        return;
    if (type >= NNS_COUNT(ATTRIBUTE_TYPES)) {
        FAIL(message, "the attribute '%s' is of no known type", name);
        return;
    }

    encoding how = ATTRIBUTE_TYPES[type].encoding;
    elements found = {.kind = NNS_ATTRIBUTE_INTEGER};
    while (nns_proto_next(&message)) {
        if (message.field == ATTRIBUTE_TYPES[type].field && how == SCALARS)
            parse_scalar(nns_proto_message(&message), &found);
        else if (message.field == ATTRIBUTE_TYPES[type].field)
            parse_elements(&message, how, &found);
    }
    if (found.integers.count && found.reals.count)
        FAIL(message, "the attribute '%s' mixes integers and floats", name);
    size_t count = found.integers.count + found.reals.count + found.strings.count;
    nns_attribute value = {
        .name = name,
        .kind = found.kind,
        .is_list = ATTRIBUTE_TYPES[type].is_list || count != 1,
        .count = count,
        .integers = found.integers.items,
        .reals = found.reals.items,
        .strings = found.strings.items,
    };
    APPEND(message, &op->attributes,
           (nns_paddle_attribute){value, .names_variables = how == VARIABLES && count});
}

static void parse_op(nns_proto message, nns_paddle_block *block)
{
    nns_paddle_op op = {.type = ""};
    while (nns_proto_next(&message)) {
        if (message.field == OP_TYPE)
            op.type = nns_proto_name(&message);
        else if (message.field == OP_INPUT)
            parse_slot(nns_proto_message(&message), &op.inputs);
        else if (message.field == OP_OUTPUT)
            parse_slot(nns_proto_message(&message), &op.outputs);
        else if (message.field == OP_ATTRIBUTE)
            parse_attribute(nns_proto_message(&message), &op);
    }
    if (!op.type[0])
        FAIL(message, "operator %zu has no type", block->ops.count);
    op.rule = op.type;
    APPEND(message, &block->ops, op);
}

static void parse_block(nns_proto message, nns_paddle_program *program)
{
    nns_paddle_block *block = nns_paddle_add_block(message.region, program, message.err);
    while (block && nns_proto_next(&message)) {
        if (message.field == BLOCK_VARIABLE)
            parse_variable(nns_proto_message(&message), program);
        else if (message.field == BLOCK_OP)
            parse_op(nns_proto_message(&message), block);
    }
}

void nns_paddle_parse_program(nns_proto message, nns_paddle_program *program)
{
    while (nns_proto_next(&message))
        if (message.field == PROGRAM_BLOCK)
            parse_block(nns_proto_message(&message), program);
}
