/* Walks a program: feeds become the inputs, fetches the outputs, and all else layers. */
#include "formats/paddle/paddle.h"
#include "formats/paddle/pir.h"
#include "formats/paddle/program_desc.h"

#include <string.h>

static bool is_a(const nns_paddle_op *op, const char *type)
{
    return strcmp(op->rule, type) == 0;
}

static size_t count_ops(const nns_paddle_block *block, const char *type)
{
    size_t count = 0;
    for (size_t i = 0; i < block->ops.count; i++)
        count += is_a(&block->ops.items[i], type);
    return count;
}

/* Puts a feed's or a fetch's one variable in the place that its column gives, and returns that. */
static size_t place_in_column(nns_builder *b, const nns_paddle_op *op, nns_name_list variables,
                              const char **columns, size_t count)
{
    const nns_paddle_attribute *column = nns_paddle_find_attribute(op, "col");
    uint64_t at = column && column->value.integers ? (uint64_t)column->value.integers[0] : count;
    if (variables.count == 1 && at < count && !columns[at])
        columns[at] = variables.items[0];
    else
        NNS_BUILDER_FAIL(b, NNS_BAD_MODEL,
                         "each %s must have one variable and a column of its own, below %zu",
                         op->type, count);
    return at;
}

static void add_input(nns_builder *b, const nns_paddle_program *program, const char *name)
{
    const nns_paddle_variable *variable = nns_paddle_find_variable(program, name);
    if (!variable)
        NNS_BUILDER_FAIL(b, NNS_BAD_MODEL, "the input '%s' is not declared", name);
    else if (nns_builder_find(b, name))
        NNS_BUILDER_FAIL(b, NNS_BAD_MODEL, "the input '%s' is also a parameter or another input",
                         name);
    else if (!nns_paddle_is_plain_tensor(variable))
        NNS_BUILDER_FAIL(b, NNS_UNSUPPORTED, "the input '%s' " NNS_PADDLE_NOT_PLAIN, name);
    else
        nns_builder_add_input(b, &variable->declared);
}

static void add_inputs(nns_builder *b, const nns_paddle_program *program)
{
    const nns_paddle_block *block = program->blocks.items[0];
    size_t count = count_ops(block, "feed");
    const char **names = NNS_SCRATCH_NEW(b, const char *, count);
    for (size_t i = 0; names && i < block->ops.count; i++) {
        const nns_paddle_op *op = &block->ops.items[i];
        if (is_a(op, "feed"))
            place_in_column(b, op, nns_paddle_find_slot(&op->outputs, "Out"), names, count);
    }
    for (size_t i = 0; names && i < count && !nns_builder_failed(b); i++)
        add_input(b, program, names[i]);
}

/* In PIR, an output has the name that its fetch gives it. */
static const nns_value *fetch(nns_builder *b, const nns_paddle_op *op, const char *name)
{
    const nns_value *value = nns_builder_find(b, name);
    if (!value)
        NNS_BUILDER_FAIL(b, NNS_BAD_MODEL, "the output '%s' is never written", name);
    const nns_paddle_attribute *given = nns_paddle_find_attribute(op, "name");
    nns_value *output = NNS_SCRATCH_NEW(b, nns_value, 1);
    if (!value || !output)
        return NULL;
    *output = *value;
    if (op->is_positional && given && given->value.strings)
        output->declared.name = given->value.strings[0];
    return output;
}

static void add_layers_and_outputs(nns_builder *b, const nns_paddle_program *program)
{
    const nns_paddle_block *block = program->blocks.items[0];
    size_t count = count_ops(block, "fetch");
    if (!count)
        NNS_BUILDER_FAIL(b, NNS_BAD_MODEL, "the program has no fetch: it is no inference model");
    const char **names = NNS_SCRATCH_NEW(b, const char *, count);
    const nns_value **outputs = NNS_SCRATCH_NEW(b, const nns_value *, count);
    if (!names || !outputs)
        return;
    for (size_t i = 0; i < block->ops.count && !nns_builder_failed(b); i++) {
        nns_paddle_op *op = &block->ops.items[i];
        if (is_a(op, "fetch")) {
            size_t at =
                place_in_column(b, op, nns_paddle_find_slot(&op->inputs, "X"), names, count);
            if (nns_builder_failed(b))
                return;
            /* No answer can carry an array, so its fetch stands as an operator that we lack. */
            const nns_paddle_variable *variable = nns_paddle_find_variable(program, names[at]);
            if (variable && variable->is_array)
                nns_paddle_add_layer(b, program, block, i);
            outputs[at] = fetch(b, op, names[at]);
        } else if (!is_a(op, "feed")) {
            nns_paddle_add_layer(b, program, block, i);
        }
    }
    for (size_t i = 0; i < count; i++)
        nns_builder_add_output(b, outputs[i]);
}

static void mark_read(const nns_paddle_program *program, const nns_name_list *names)
{
    for (size_t i = 0; i < names->count; i++) {
        nns_paddle_variable *variable =
            names->items[i] ? nns_paddle_find_variable(program, names->items[i]) : NULL;
        if (variable)
            variable->is_read = true;
    }
}

static void mark_reads_of_block(const nns_paddle_program *program, const nns_paddle_block *block)
{
    for (size_t i = 0; i < block->ops.count; i++) {
        const nns_paddle_op *op = &block->ops.items[i];
        mark_read(program, &op->operands);
        for (size_t slot = 0; slot < op->inputs.count; slot++)
            mark_read(program, &op->inputs.items[slot].variables);
    }
    mark_read(program, &block->results);
}

typedef void parser(nns_builder *b, const uint8_t *bytes, size_t size, nns_paddle_program *program);

static void parse_program_desc(nns_builder *b, const uint8_t *bytes, size_t size,
                               nns_paddle_program *program)
{
    nns_paddle_parse_program(nns_proto_open(bytes, size, &b->scratch, b->err), program);
}

static nns_status read_program(nns_builder *b, nns_files *files, const char *name, parser *parse,
                               nns_paddle_program *program)
{
    uint8_t *bytes;
    size_t size;
    NNS_TRY(nns_files_read_whole(files, name, b->scratch.budget, &bytes, &size, b->err));
    parse(b, bytes, size, program);
    nns_free(bytes);
    if (nns_builder_failed(b))
        return nns_fail_within(b->err, "%s", name);
    if (!program->blocks.count)
        return nns_fail(b->err, NNS_BAD_MODEL, "%s: the program has no block", name);
    program->blocks.items[0]->is_taken = true;
    for (size_t i = 0; i < program->blocks.count; i++)
        mark_reads_of_block(program, program->blocks.items[i]);
    return NNS_OK;
}

static void load(nns_builder *b, nns_files *files, const char *program_file, parser *parse)
{
    b->format = "paddle";
    b->dims_are_hints = true;
    nns_paddle_program program = {0};
    if (read_program(b, files, program_file, parse, &program) != NNS_OK)
        return;
    nns_paddle_read_parameters(b, &program, files, program_file);
    if (nns_builder_failed(b))
        return;
    add_inputs(b, &program);
    add_layers_and_outputs(b, &program);
    if (nns_builder_failed(b))
        nns_fail_within(b->err, "%s", program_file);
}

void nns_paddle_load(nns_builder *b, nns_files *files, const char *program_file)
{
    load(b, files, program_file, parse_program_desc);
}

void nns_paddle_load_pir(nns_builder *b, nns_files *files, const char *program_file)
{
    load(b, files, program_file, nns_paddle_parse_pir);
}
