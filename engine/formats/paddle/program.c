#include "formats/paddle/program.h"

#include <string.h>

nns_status nns_paddle_add_variable(nns_region *region, nns_paddle_program *program,
                                   const nns_paddle_variable *variable, nns_error *err)
{
    const char *name = variable->declared.name;
    if (nns_paddle_find_variable(program, name))
        return nns_fail(err, NNS_BAD_MODEL, "the variable '%s' is declared twice", name);
    NNS_TRY(NNS_APPEND(region, &program->variables, err, *variable));
    return nns_names_set(&program->variable_indexes, region, name,
                         (int)program->variables.count - 1, err);
}

nns_paddle_block *nns_paddle_add_block(nns_region *region, nns_paddle_program *program,
                                       nns_error *err)
{
    nns_paddle_block *block = NNS_NEW(region, nns_paddle_block, 1, err);
    return block && NNS_APPEND(region, &program->blocks, err, block) == NNS_OK ? block : NULL;
}

nns_name_list nns_paddle_words(nns_region *region, const char *text, nns_error *err)
{
    nns_name_list words = {0};
    char *rest = text && text[0] ? nns_region_string(region, text, err) : NULL;
    while (rest)
        if (NNS_APPEND(region, &words, err, strsep(&rest, " ")) != NNS_OK)
            break;
    return words;
}

nns_paddle_variable *nns_paddle_find_variable(const nns_paddle_program *program, const char *name)
{
    int index = nns_names_get(&program->variable_indexes, name);
    return index == NNS_NONE ? NULL : &program->variables.items[index];
}

nns_paddle_attribute *nns_paddle_find_attribute(const nns_paddle_op *op, const char *name)
{
    for (size_t i = 0; i < op->attributes.count; i++) {
        nns_paddle_attribute *attribute = &op->attributes.items[i];
        if (strcmp(attribute->key ? attribute->key : attribute->value.name, name) == 0)
            return attribute;
    }
    return NULL;
}

nns_name_list nns_paddle_find_slot(const nns_paddle_slots *slots, const char *name)
{
    for (size_t i = 0; i < slots->count; i++)
        if (strcmp(slots->items[i].name, name) == 0)
            return slots->items[i].variables;
    return (nns_name_list){0};
}

nns_tensor_info nns_paddle_describe(const nns_paddle_program *program, const char *name)
{
    const nns_paddle_variable *variable = nns_paddle_find_variable(program, name);
    nns_tensor_info info = variable ? variable->declared : (nns_tensor_info){.name = name};
    if (info.shape.rank == 0)
        info.shape.rank = NNS_RANK_UNKNOWN;
    return info;
}

bool nns_paddle_is_plain_tensor(const nns_paddle_variable *variable)
{
    return variable->is_tensor && variable->declared.dtype != NNS_DTYPE_UNKNOWN &&
           variable->declared.shape.rank != NNS_RANK_UNKNOWN;
}

static const struct {
    nns_dtype dtype;
    int64_t code;
    const char *name, *type;
} DTYPES[] = {
    {NNS_FP32, 5, "float32", "0.t_f32"},    {NNS_INT64, 3, "int64", "0.t_i64"},
    {NNS_BOOL, 0, "bool", "0.t_bool"},      {NNS_INT16, 1, "int16", "0.t_i16"},
    {NNS_INT32, 2, "int32", "0.t_i32"},     {NNS_FP16, 4, "float16", "0.t_f16"},
    {NNS_FP64, 6, "float64", "0.t_f64"},    {NNS_UINT64, 19, "uint64", "0.t_ui64"},
    {NNS_UINT8, 20, "uint8", "0.t_ui8"},    {NNS_INT8, 21, "int8", "0.t_i8"},
    {NNS_BF16, 22, "bfloat16", "0.t_bf16"}, {NNS_UINT32, 37, "uint32", "0.t_ui32"},
    {NNS_UINT64, 38, "uint64", "0.t_ui64"},
};

nns_dtype nns_paddle_dtype_of_code(int64_t code)
{
    for (size_t i = 0; i < NNS_COUNT(DTYPES); i++)
        if (DTYPES[i].code == code)
            return DTYPES[i].dtype;
    return NNS_DTYPE_UNKNOWN;
}

nns_dtype nns_paddle_dtype_of_name(const char *name)
{
    for (size_t i = 0; i < NNS_COUNT(DTYPES); i++)
        if (strcmp(DTYPES[i].name, name) == 0 || strcmp(DTYPES[i].type, name) == 0)
            return DTYPES[i].dtype;
    return NNS_DTYPE_UNKNOWN;
}

void nns_paddle_declare_array(nns_paddle_variable *variable)
{
    variable->is_array = true;
    variable->declared.dtype = NNS_INT64;
    variable->declared.shape = (nns_shape){1, {-1}};
}
