/* Walks a program: feeds become the inputs, fetches the outputs, and all else layers. */
#include "formats/paddle/paddle.h"
#include "formats/paddle/program_desc.h"

#include <string.h>

static bool is_a(const nns_paddle_op *op, const char *type)
{
    return strcmp(op->type, type) == 0;
}

static size_t count_ops(const nns_paddle_program *program, const char *type)
{
    size_t count = 0;
    for (size_t i = 0; i < program->ops.count; i++)
        count += is_a(&program->ops.items[i], type);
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
    size_t count = count_ops(program, "feed");
    const char **names = NNS_SCRATCH_NEW(b, const char *, count);
    for (size_t i = 0; names && i < program->ops.count; i++) {
        const nns_paddle_op *op = &program->ops.items[i];
        if (is_a(op, "feed"))
            place_in_column(b, op, nns_paddle_find_slot(&op->outputs, "Out"), names, count);
    }
    for (size_t i = 0; names && i < count && !nns_builder_failed(b); i++)
        add_input(b, program, names[i]);
}

static void add_layers_and_outputs(nns_builder *b, const nns_paddle_program *program)
{
    size_t count = count_ops(program, "fetch");
    if (!count)
        NNS_BUILDER_FAIL(b, NNS_BAD_MODEL, "the program has no fetch: it is no inference model");
    const char **names = NNS_SCRATCH_NEW(b, const char *, count);
    const nns_value **outputs = NNS_SCRATCH_NEW(b, const nns_value *, count);
    if (!names || !outputs)
        return;
    for (size_t i = 0; i < program->ops.count && !nns_builder_failed(b); i++) {
        nns_paddle_op *op = &program->ops.items[i];
        if (is_a(op, "fetch")) {
            size_t at =
                place_in_column(b, op, nns_paddle_find_slot(&op->inputs, "X"), names, count);
            if (nns_builder_failed(b))
                return;
            outputs[at] = nns_builder_find(b, names[at]);
            if (!outputs[at])
                NNS_BUILDER_FAIL(b, NNS_BAD_MODEL, "the output '%s' is never written", names[at]);
        } else if (!is_a(op, "feed")) {
            nns_paddle_add_layer(b, program, op);
        }
    }
    for (size_t i = 0; i < count; i++)
        nns_builder_add_output(b, outputs[i]);
}

static void mark_read(const nns_paddle_program *program, const nns_paddle_slots *inputs)
{
    for (size_t i = 0; i < inputs->count; i++) {
        const nns_name_list *names = &inputs->items[i].variables;
        for (size_t j = 0; j < names->count; j++) {
            nns_paddle_variable *variable = nns_paddle_find_variable(program, names->items[j]);
            if (variable)
                variable->is_read = true;
        }
    }
}

static nns_status read_program(nns_builder *b, nns_files *files, const char *name,
                               nns_paddle_program *program)
{
    uint8_t *bytes;
    size_t size;
    NNS_TRY(nns_files_read_whole(files, name, b->scratch.budget, &bytes, &size, b->err));
    nns_paddle_parse_program(nns_proto_open(bytes, size, &b->scratch, b->err), program);
    nns_free(bytes);
    if (nns_builder_failed(b))
        return nns_fail_within(b->err, "%s", name);
    for (size_t i = 0; i < program->ops.count; i++)
        mark_read(program, &program->ops.items[i].inputs);
    return NNS_OK;
}

void nns_paddle_load(nns_builder *b, nns_files *files, const char *program_file)
{
    b->format = "paddle";
    b->dims_are_hints = true;
    nns_paddle_program program = {0};
    if (read_program(b, files, program_file, &program) != NNS_OK)
        return;
    nns_paddle_read_parameters(b, &program, files, program_file);
    if (nns_builder_failed(b))
        return;
    add_inputs(b, &program);
    add_layers_and_outputs(b, &program);
    if (nns_builder_failed(b))
        nns_fail_within(b->err, "%s", program_file);
}
