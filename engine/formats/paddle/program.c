#include "formats/paddle/program.h"

#include <string.h>

nns_paddle_variable *nns_paddle_find_variable(const nns_paddle_program *program, const char *name)
{
    int index = nns_names_get(&program->variable_indexes, name);
    return index == NNS_NONE ? NULL : &program->variables.items[index];
}

nns_paddle_attribute *nns_paddle_find_attribute(const nns_paddle_op *op, const char *name)
{
    for (size_t i = 0; i < op->attributes.count; i++)
        if (strcmp(op->attributes.items[i].value.name, name) == 0)
            return &op->attributes.items[i];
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

nns_dtype nns_paddle_dtype_of_code(int64_t code)
{
    static const nns_dtype dtypes[] = {
        [0] = NNS_BOOL,  [1] = NNS_INT16,   [2] = NNS_INT32,   [3] = NNS_INT64,  [4] = NNS_FP16,
        [5] = NNS_FP32,  [6] = NNS_FP64,    [19] = NNS_UINT64, [20] = NNS_UINT8, [21] = NNS_INT8,
        [22] = NNS_BF16, [37] = NNS_UINT32, [38] = NNS_UINT64,
    };
    return (uint64_t)code < NNS_COUNT(dtypes) ? dtypes[code] : NNS_DTYPE_UNKNOWN;
}
