/* Walks PIR's blocks, and gives its numbered values names. */
#include "formats/paddle/pir.h"

#include <string.h>

#define NEWEST_VERSION 4
#define MAX_NAME_BYTES 1024 /* a number in the file becomes a copy of the name at each use */

/* The most that parsing takes: for each byte of text, and more for these. */
#define TREE_BYTES_PER_BYTE 2
static const unsigned short TREE_BYTES[UINT8_MAX + 1] = {
    ['{'] = 352, ['['] = 288, [','] = 128, [':'] = 224};

typedef struct value {
    nns_name_list variables;
    int depth; /* of the block that made it */
} value;

typedef NNS_LIST(value) value_list;

typedef struct reader {
    nns_builder *b;
    nns_paddle_program *program;
    nns_names indexes; /* of values, by number */
    value_list values;
    size_t operands_left; /* so that lists, used again and again, cannot outgrow the file */
    int64_t input_count;
} reader;

/* A block while it is read. */
typedef struct scope {
    nns_paddle_block *block;
    int depth;
    value_list changed; /* of outer blocks, by operators that work in place */
} scope;

#define FAIL(r, ...) NNS_BUILDER_FAIL((r)->b, NNS_BAD_MODEL, __VA_ARGS__)

static bool is(const char *text, const char *other)
{
    return text && strcmp(text, other) == 0;
}

static const char *tag_of(const json_t *object)
{
    return json_string_value(json_object_get(object, "#"));
}

/* "%7", or NULL for 0, which stands for no value. A block's arguments have theirs under "#". */
static const char *number_of(reader *r, const json_t *reference)
{
    const json_t *number = json_object_get(reference, "%");
    number = number ? number : json_object_get(reference, "#");
    if (!json_is_integer(number))
        FAIL(r, "a value has no number");
    return json_integer_value(number)
               ? NNS_SCRATCH_FORMAT(r->b, "%%%" JSON_INTEGER_FORMAT, json_integer_value(number))
               : NULL;
}

static value look_up(reader *r, const json_t *reference)
{
    const char *number = number_of(r, reference);
    int index = number ? nns_names_get(&r->indexes, number) : NNS_NONE;
    if (number && index == NNS_NONE)
        FAIL(r, "it reads %s, which is no earlier result", number);
    return index == NNS_NONE ? (value){0} : r->values.items[index];
}

static void define(reader *r, const json_t *result, value meaning)
{
    const char *number = number_of(r, result);
    if (number && nns_names_get(&r->indexes, number) != NNS_NONE)
        FAIL(r, "%s is written twice", number);
    NNS_SCRATCH_APPEND(r->b, &r->values, meaning);
    if (number && !nns_builder_failed(r->b))
        nns_names_set(&r->indexes, &r->b->scratch, number, (int)r->values.count - 1, r->b->err);
}

static nns_paddle_variable variable_of_type(const json_t *type, const char *name)
{
    nns_paddle_variable variable = {.declared = {name, .shape.rank = NNS_RANK_UNKNOWN}};
    const json_t *data = json_object_get(type, "D"), *dims = json_array_get(data, 1);
    const char *element = tag_of(json_array_get(data, 0));
    variable.is_tensor = is(tag_of(type), "0.t_dtensor") && element && json_is_array(dims);
    if (is(tag_of(type), "1.t_dense_tensor_array"))
        nns_paddle_declare_array(&variable);
    if (!variable.is_tensor)
        return variable;
    variable.declared.dtype = nns_paddle_dtype_of_name(element);
    nns_shape *shape = &variable.declared.shape;
    if (json_array_size(dims) <= NNS_MAX_RANK)
        shape->rank = (int)json_array_size(dims);
    for (int i = 0; i < shape->rank; i++)
        shape->dims[i] = nns_max(json_integer_value(json_array_get(dims, (size_t)i)), -1);
    return variable;
}

static void add_variable(reader *r, const json_t *type, const char *name, bool is_stored,
                         nns_name_list *names)
{
    if (!name || nns_builder_failed(r->b))
        return;
    nns_paddle_variable variable = variable_of_type(type, name);
    variable.is_stored = is_stored;
    const nns_paddle_variable *earlier = nns_paddle_find_variable(r->program, name);
    if (!is_stored || !earlier || !earlier->is_stored)
        nns_paddle_add_variable(&r->b->scratch, r->program, &variable, r->b->err);
    NNS_SCRATCH_APPEND(r->b, names, name);
}

/* Declares the variables of a result, under its number unless `name` is given. */
static nns_name_list declare(reader *r, const scope *s, const json_t *result, const char *name,
                             bool is_stored)
{
    const json_t *type = json_object_get(result, "TT"), *members = json_object_get(type, "D");
    value made = {.depth = s->depth};
    if (name && strlen(name) > MAX_NAME_BYTES)
        FAIL(r, "a name is longer than %d bytes", MAX_NAME_BYTES);
    name = name ? name : number_of(r, result);
    if (name && is(tag_of(type), "0.t_vec"))
        for (size_t i = 0; i < json_array_size(members); i++)
            add_variable(r, json_array_get(members, i),
                         NNS_SCRATCH_FORMAT(r->b, "%s[%zu]", name, i), is_stored, &made.variables);
    else if (!is(tag_of(type), "NULL"))
        add_variable(r, type, name, is_stored, &made.variables);
    define(r, result, made);
    return made.variables;
}

static void extend(reader *r, nns_name_list *list, nns_name_list more)
{
    if (more.count > r->operands_left)
        FAIL(r, "the program has more operands than bytes");
    for (size_t i = 0; i < more.count && !nns_builder_failed(r->b); i++, r->operands_left--)
        NNS_SCRATCH_APPEND(r->b, list, more.items[i]);
}

/* The values from `first` on, end to end. */
static nns_name_list join(reader *r, const nns_pir_values *values, size_t first)
{
    nns_name_list all = {0};
    for (size_t i = first; i < values->count; i++)
        extend(r, &all, values->items[i]);
    return all;
}

/* Lists exist only here: making one or taking one apart is no layer. False for other operators. */
static bool regroup(reader *r, const scope *s, const char *tag, const nns_paddle_op *op,
                    const json_t *results)
{
    const nns_name_list *members = &op->operands;
    if (is(tag, "0.combine")) {
        define(r, json_array_get(results, 0), (value){*members, s->depth});
        return true;
    }
    if (!is(tag, "0.split") && !is(tag, "0.slice"))
        return false;
    const nns_paddle_attribute *index = nns_paddle_find_attribute(op, "index");
    size_t at = index && index->value.integers ? (size_t)index->value.integers[0] : 0;
    for (size_t i = 0; i < json_array_size(results); i++, at++) {
        if (at < members->count)
            define(r, json_array_get(results, i), (value){{members->items + at, 1, 1}, s->depth});
        else
            FAIL(r, "a list of %zu has no member %zu", members->count, at);
    }
    return true;
}

static void note_change(reader *r, scope *s, value changed)
{
    if (changed.depth < s->depth)
        NNS_SCRATCH_APPEND(r->b, &s->changed, changed);
}

/* An operator that works in place writes its operand's name again, as it did in ProgramDesc. */
static bool overwrites(reader *r, scope *s, const json_t *json, const char *type,
                       nns_pir_values *results)
{
    const json_t *outputs = json_object_get(json, "O"), *result = json_array_get(outputs, 0);
    const json_t *operand = json_array_get(json_object_get(json, "I"), is(type, "assign_out_"));
    if (!type[0] || type[strlen(type) - 1] != '_' || json_array_size(outputs) != 1 || !operand)
        return false;
    value target = look_up(r, operand);
    if (target.variables.count != 1)
        return false;
    nns_tensor_info before = nns_paddle_describe(r->program, target.variables.items[0]);
    nns_tensor_info after = variable_of_type(json_object_get(result, "TT"), NULL).declared;
    if (before.dtype != after.dtype || nns_max(before.shape.rank, 0) != after.shape.rank)
        return false;
    define(r, result, target);
    note_change(r, s, target);
    NNS_SCRATCH_APPEND(r->b, results, target.variables);
    return true;
}

static nns_paddle_block *parse_region(reader *r, const json_t *region, scope *s);

/* What the bodies change outside themselves goes in the slot "Out", as in ProgramDesc. */
static void parse_bodies(reader *r, scope *s, const json_t *regions, nns_paddle_op *op)
{
    nns_paddle_slot changed = {.name = "Out"};
    for (size_t i = 0; i < json_array_size(regions) && !nns_builder_failed(r->b); i++) {
        scope inner = {.depth = s->depth + 1};
        nns_paddle_block *body = parse_region(r, json_array_get(regions, i), &inner);
        NNS_SCRATCH_APPEND(r->b, &op->blocks, body);
        for (size_t j = 0; j < inner.changed.count; j++) {
            extend(r, &changed.variables, inner.changed.items[j].variables);
            note_change(r, s, inner.changed.items[j]);
        }
    }
    if (changed.variables.count)
        NNS_SCRATCH_APPEND(r->b, &op->outputs, changed);
}

/* Inputs have no column: they come in the order of the program. */
static const char *name_input(reader *r, nns_paddle_op *op)
{
    const nns_paddle_attribute *name = nns_paddle_find_attribute(op, "name");
    const char *given = name && name->value.strings ? name->value.strings[0] : NULL;
    if (!given)
        FAIL(r, "an input has no name");
    int64_t *column = NNS_SCRATCH_NEW(r->b, int64_t, 1);
    if (!column)
        return NULL;
    *column = r->input_count++;
    nns_attribute place = {"col", NNS_ATTRIBUTE_INTEGER, .count = 1, .integers = column};
    NNS_SCRATCH_APPEND(r->b, &op->attributes, (nns_paddle_attribute){.value = place});
    return given;
}

/* Branches and loops take and give any number of values, which share their last slot. */
static void gather_from(reader *r, nns_pir_values *values, size_t first)
{
    if (values->count <= first)
        return;
    values->items[first] = join(r, values, first);
    values->count = first + 1;
}

static void add_op(reader *r, scope *s, const json_t *json, nns_paddle_op *op,
                   nns_pir_values *operands)
{
    const json_t *outputs = json_object_get(json, "O"), *regions = json_object_get(json, "regions");
    const char *name = is(op->type, "data") || is(op->type, "feed") ? name_input(r, op) : NULL;
    parse_bodies(r, s, regions, op);
    nns_pir_values results = {0};
    if (!overwrites(r, s, json, op->type, &results))
        for (size_t i = 0; i < json_array_size(outputs); i++)
            NNS_SCRATCH_APPEND(r->b, &results,
                               declare(r, s, json_array_get(outputs, i), name, false));
    if (regions) {
        gather_from(r, operands, 1);
        gather_from(r, &results, 0);
    }
    nns_pir_apply_signature(r->b, op, operands, &results);
    NNS_SCRATCH_APPEND(r->b, &s->block->ops, *op);
}

static void parse_op(reader *r, scope *s, const json_t *json)
{
    const char *tag = nns_pir_string(r->b, json_object_get(json, "#"), "its type");
    const json_t *attributes = json_object_get(json, "A"), *inputs = json_object_get(json, "I");
    if (is(tag, "p")) {
        const char *name =
            nns_pir_string(r->b, json_array_get(attributes, 3), "a parameter's name");
        declare(r, s, json_object_get(json, "O"), name, true);
        return;
    }
    const char *dot = strchr(tag, '.');
    nns_paddle_op op = {.type = dot && tag[0] == '1' ? dot + 1 : tag, .is_positional = true};
    nns_pir_parse_attributes(r->b, attributes, &op);
    nns_pir_values operands = {0};
    bool has_gaps = false;
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        nns_name_list variables = look_up(r, json_array_get(inputs, i)).variables;
        NNS_SCRATCH_APPEND(r->b, &operands, variables);
        extend(r, &op.operands, variables);
        if (!variables.count)
            NNS_SCRATCH_APPEND(r->b, &op.operands, NULL);
        has_gaps |= !variables.count;
    }
    if (has_gaps && (tag[0] == '0' || tag[0] == '2'))
        FAIL(r, "%s lacks an operand", tag);
    else if (is(tag, "2.yield"))
        s->block->results = op.operands;
    else if (!regroup(r, s, tag, &op, json_object_get(json, "O")) && !is(tag, "0.shadow_output"))
        add_op(r, s, json, &op, &operands);
}

/* NULL on failure. */
static nns_paddle_block *parse_region(reader *r, const json_t *region, scope *s)
{
    const json_t *blocks = json_object_get(region, "blocks"), *json = json_array_get(blocks, 0);
    const json_t *arguments = json_object_get(json, "args"), *ops = json_object_get(json, "ops");
    if (json_array_size(blocks) != 1 || !json_is_array(ops))
        FAIL(r, "expected a region to have one block of operators");
    if (s->depth >= NNS_MAX_NESTING)
        FAIL(r, "blocks nest more than %d deep", NNS_MAX_NESTING);
    if (!nns_builder_failed(r->b))
        s->block = nns_paddle_add_block(&r->b->scratch, r->program, r->b->err);
    if (!s->block)
        return NULL;
    for (size_t i = 0; i < json_array_size(arguments); i++)
        extend(r, &s->block->arguments, declare(r, s, json_array_get(arguments, i), NULL, false));
    for (size_t i = 0; i < json_array_size(ops) && !nns_builder_failed(r->b); i++) {
        parse_op(r, s, json_array_get(ops, i));
        if (nns_builder_failed(r->b))
            nns_fail_within(r->b->err, "operator %zu", i);
    }
    return s->block;
}

static void parse_document(reader *r, const json_t *root)
{
    const json_t *header = json_object_get(root, "base_code");
    json_int_t version = json_integer_value(json_object_get(header, "version"));
    if (!is(json_string_value(json_object_get(header, "magic")), "pir"))
        FAIL(r, "this JSON is no Paddle program: it lacks the magic word \"pir\"");
    if (version > NEWEST_VERSION)
        NNS_BUILDER_FAIL(r->b, NNS_UNSUPPORTED,
                         "PIR version %" JSON_INTEGER_FORMAT " is newer than %d, the last known",
                         version, NEWEST_VERSION);
    const json_t *regions = json_object_get(json_object_get(root, "program"), "regions");
    parse_region(r, json_array_get(regions, 0), &(scope){0});
}

void nns_paddle_parse_pir(nns_builder *b, const uint8_t *bytes, size_t size,
                          nns_paddle_program *program)
{
    size_t tree_bytes = TREE_BYTES_PER_BYTE * size;
    for (size_t i = 0; i < size; i++)
        tree_bytes += TREE_BYTES[bytes[i]];
    if (nns_budget_charge(b->scratch.budget, tree_bytes, b->err) != NNS_OK)
        return;
    json_error_t error;
    json_t *root;
    nns_status status = nns_json_parse((const char *)bytes, size, 0, &root, &error, b->err);
    if (root)
        parse_document(&(reader){b, program, .operands_left = size}, root);
    else if (status == NNS_OK)
        nns_fail(b->err, NNS_BAD_MODEL, "bad JSON at byte %d: %s", error.position, error.text);
    json_decref(root);
    nns_budget_refund(b->scratch.budget, tree_bytes);
}
