#include "ops/integer_arithmetic.h"

#include "ops/integer_map.h"
#include "ops/rules.h"

static nns_status arithmetic_shape(const nns_call *call, nns_error *err)
{
    const nns_integer_arithmetic_attributes *attributes = call->attributes;
    nns_tensor *out = nns_output_like_input(call);
    out->dtype = attributes->output.dtype;
    NNS_TRY(nns_check_quantized(out->dtype, "the result", err));
    for (int i = 0; i < call->input_count; i++) {
        NNS_TRY(nns_check_quantized(call->inputs[i]->dtype, "an operand", err));
        NNS_TRY(nns_broadcast(&out->shape, &call->inputs[i]->shape, &out->shape, err));
    }
    return NNS_OK;
}

typedef struct arithmetic {
    const nns_integer_arithmetic_attributes *attributes;
    nns_multiplier operands[2], result;
} arithmetic;

/* Of the operands, less their zeros. Products and sums wrap to 32 bits, as they do in TFLite. */
typedef int64_t formula(const arithmetic *how, int32_t a, int32_t b);

static int64_t requantize(const arithmetic *how, int32_t a, int32_t b)
{
    (void)b;
    if (how->attributes->rule == NNS_RESCALE_TWICE)
        return nns_rescale_twice(a, how->result);
    return nns_round_real((float)a * (float)how->attributes->multiplier, false);
}

static int64_t multiply(const arithmetic *how, int32_t a, int32_t b)
{
    return requantize(how, (int32_t)((uint32_t)a * (uint32_t)b), 0);
}

static int64_t add(const arithmetic *how, int32_t a, int32_t b)
{
    const nns_integer_arithmetic_attributes *attributes = how->attributes;
    int32_t raised[] = {(int32_t)((uint32_t)a << attributes->headroom),
                        (int32_t)((uint32_t)b << attributes->headroom)};
    if (attributes->rule == NNS_RESCALE_TWICE) {
        uint32_t term = (uint32_t)nns_rescale_twice(raised[1], how->operands[1]);
        uint32_t sum = (uint32_t)nns_rescale_twice(raised[0], how->operands[0]) +
                       (attributes->operand_multipliers[1] < 0 ? -term : term);
        return nns_rescale_twice((int32_t)sum, how->result);
    }
    float sum = (float)raised[0] * (float)attributes->operand_multipliers[0] +
                (float)raised[1] * (float)attributes->operand_multipliers[1];
    return nns_round_real(sum * (float)attributes->multiplier, false);
}

static int64_t prelu(const arithmetic *how, int32_t a, int32_t b)
{
    return a < 0 ? multiply(how, a, b) : nns_rescale_twice(a, how->operands[0]);
}

static int64_t minimum(const arithmetic *how, int32_t a, int32_t b)
{
    (void)how;
    return nns_min(a, b);
}

static int64_t maximum(const arithmetic *how, int32_t a, int32_t b)
{
    (void)how;
    return nns_max(a, b);
}

static nns_status compute(const nns_call *call, formula *function)
{
    const nns_integer_arithmetic_attributes *attributes = call->attributes;
    const nns_shape *shape = &call->outputs[0]->shape;
    arithmetic how = {attributes, .result = nns_multiplier_of(attributes->multiplier)};
    int64_t strides[2][NNS_MAX_RANK], index[NNS_MAX_RANK] = {0}, to = 0;
    for (int i = 0; i < call->input_count; i++) {
        const nns_shape *operand = &call->inputs[i]->shape;
        how.operands[i] = nns_multiplier_of(fabs(attributes->operand_multipliers[i]));
        nns_broadcast_strides(operand, shape->rank - operand->rank, shape->rank, strides[i]);
    }
    do {
        int32_t operands[2] = {0};
        for (int i = 0; i < call->input_count; i++) {
            int64_t at = nns_index_offset(index, strides[i], shape->rank);
            operands[i] = (int32_t)(nns_tensor_integer(call->inputs[i], at) - attributes->zeros[i]);
        }
        int64_t scaled = function(&how, operands[0], operands[1]);
        nns_tensor_set_integer(call->outputs[0], to++,
                               nns_integer_result(&attributes->output, scaled));
    } while (nns_index_next(index, shape->dims, shape->rank));
    return NNS_OK;
}

static nns_status arithmetic_select(nns_selection *s, int function, nns_error *err)
{
    const nns_integer_arithmetic_attributes *attributes = s->call->attributes;
    nns_integer_map map = {
        .function = function,
        .rule = attributes->rule,
        .subtracts = attributes->operand_multipliers[1] < 0,
        .headroom = attributes->headroom,
        .factors[2] = (float)attributes->multiplier,
        .multipliers[2] = nns_multiplier_of(attributes->multiplier),
        .output = attributes->output,
    };
    for (int i = 0; i < 2; i++) {
        map.zeros[i] = attributes->zeros[i];
        map.factors[i] = (float)attributes->operand_multipliers[i];
        map.multipliers[i] = nns_multiplier_of(fabs(attributes->operand_multipliers[i]));
    }
    return nns_select_integer_map(s, &(nns_integer_map_problem){.map = map}, err);
}

#define ARITHMETIC(its_name, inputs, function, mapped)                                             \
    static nns_status function##_reference(const nns_call *call, nns_error *err)                   \
    {                                                                                              \
        (void)err;                                                                                 \
        return compute(call, function);                                                            \
    }                                                                                              \
    static nns_status function##_select(nns_selection *s, nns_error *err)                          \
    {                                                                                              \
        return arithmetic_select(s, mapped, err);                                                  \
    }                                                                                              \
    const nns_op_type nns_op_##its_name = {                                                        \
        .name = #its_name,                                                                         \
        .attributes_size = sizeof(nns_integer_arithmetic_attributes),                              \
        .min_inputs = (inputs),                                                                    \
        .max_inputs = (inputs),                                                                    \
        .outputs = 1,                                                                              \
        .shape = arithmetic_shape,                                                                 \
        .cost = nns_cost_of_output,                                                                \
        .select = function##_select,                                                               \
        .reference = function##_reference,                                                         \
    }

ARITHMETIC(requantize, 1, requantize, NNS_MAP_REQUANTIZE);
ARITHMETIC(integer_multiply, 2, multiply, NNS_MAP_MULTIPLY);
ARITHMETIC(integer_add, 2, add, NNS_MAP_ADD);
ARITHMETIC(integer_prelu, 2, prelu, NNS_MAP_PRELU);
ARITHMETIC(integer_minimum, 2, minimum, NNS_MAP_MINIMUM);
ARITHMETIC(integer_maximum, 2, maximum, NNS_MAP_MAXIMUM);
