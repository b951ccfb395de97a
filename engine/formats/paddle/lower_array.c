/* Tensor arrays, which is what a Python list becomes where a loop or a branch changes it. */
#include "formats/paddle/lowering.h"

#include "ops/array.h"

static nns_value *create(nns_paddle_lowering *l)
{
    return nns_emit_integers(l->b, NULL, 0);
}

static nns_value *assign(nns_paddle_lowering *l)
{
    return nns_paddle_input(l, "X");
}

static nns_value *length(nns_paddle_lowering *l)
{
    return NNS_EMIT(l->b, &nns_op_array_length, NULL, nns_paddle_input(l, "X"));
}

/* ProgramDesc names the array only as the output. */
static nns_value *write_item(nns_paddle_lowering *l)
{
    nns_value *array = nns_paddle_input(l, "Array");
    array = array ? array : nns_paddle_value_of(l, l->outputs[0].name);
    return NNS_EMIT(l->b, &nns_op_array_write, NULL, array, nns_paddle_input(l, "I"),
                    nns_paddle_input(l, "X"));
}

static nns_value *take(nns_paddle_lowering *l, nns_value *array, nns_value *index,
                       nns_array_attributes attributes)
{
    attributes.dtype = l->outputs[0].dtype != NNS_DTYPE_UNKNOWN ? l->outputs[0].dtype : NNS_FP32;
    nns_value *shape = NNS_EMIT(l->b, &nns_op_array_measure, &attributes, array, index);
    return NNS_EMIT(l->b, &nns_op_array_take, &attributes, array, shape, index);
}

static nns_value *read_item(nns_paddle_lowering *l)
{
    return take(l, nns_paddle_input(l, "X"), nns_paddle_input(l, "I"), (nns_array_attributes){0});
}

static nns_value *slice(nns_paddle_lowering *l)
{
    const nns_paddle_variable *result = nns_paddle_find_variable(l->program, l->outputs[0].name);
    if (result && result->is_array)
        NNS_PADDLE_REFUSE(l, "a range of a tensor array");
    nns_value *index = nns_paddle_list(l, "StartsTensor", "StartsTensorList", "starts");
    return take(l, nns_paddle_input(l, "Input"), index, (nns_array_attributes){0});
}

static nns_value *join(nns_paddle_lowering *l)
{
    nns_array_attributes attributes = {.axis = nns_paddle_integer(l, "axis", 0),
                                       .stacks = nns_paddle_flag(l, "use_stack", false)};
    return take(l, nns_paddle_input(l, "X"), NULL, attributes);
}

const nns_paddle_rule nns_paddle_array_rules[] = {
    {"create_array", create, 0, {NULL}, "Out"},
    {"assign", assign, 0, {"X"}, "Out"},
    {"lod_array_length", length, 0, {"X"}, "Out"},
    {"write_to_array", write_item, 0, {"?Array", "X", "I"}, "Out"},
    {"read_from_array", read_item, 0, {"X", "I"}, "Out"},
    {"slice",
     slice,
     0,
     {"Input", "?StartsTensor", "?EndsTensor", "*StartsTensorList", "*EndsTensorList"},
     "Out"},
    {"tensor_array_to_tensor", join, 0, {"X"}, "Out"},
    {0},
};
