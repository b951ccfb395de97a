#include "requantize/rules.h"

#include "base/integers.h"

#include <string.h>

/* Int16 means add up in 32 bits. */
#define MOST_AVERAGED 65536

#define ONE_SCALE NNS_RULE_ONE_SCALE
#define UNIT NNS_RULE_UNIT_OUTPUT
#define POSITIVE NNS_RULE_NEVER_NEGATIVE
#define SAME_SIGN NNS_RULE_KEEPS_SIGN
#define RELAYS NNS_RULE_RELAYS
#define MOVES (ONE_SCALE | SAME_SIGN)

/* clang-format off */
#define INT16(name, roles, version, traits) \
    [NNS_TFLITE_##name] = {roles, NNS_TREATED_AS_INT16, version, traits}
#define FLOAT(name, roles, traits) [NNS_TFLITE_##name] = {roles, NNS_TREATED_AS_FLOAT, 0, traits}
#define INT8(name) [NNS_TFLITE_##name] = {"-", NNS_TREATED_AS_INT8, 0, 0}

/* An operator is int16 here if TensorFlow 2.19 has that kernel; for the LSTM, tflite-micro. */
static const nns_requantize_rule RULES[NNS_TFLITE_BUILTIN_COUNT] = {
    INT16(CONV_2D, "awb", 4, 0),
    INT16(DEPTHWISE_CONV_2D, "awb", 5, 0),
    INT16(TRANSPOSE_CONV, "-wab", 4, 0),
    INT16(FULLY_CONNECTED, "awb", 7, 0),
    INT16(BATCH_MATMUL, "a", 3, SAME_SIGN),
    INT16(UNIDIRECTIONAL_SEQUENCE_LSTM, "awwwwwwwwaaabbbbaassa", 5, 0),
    FLOAT(SVDF, "aaaas", 0),

    INT16(QUANTIZE, "a", 2, SAME_SIGN),
    INT16(DEQUANTIZE, "a", 3, SAME_SIGN),
    INT16(SHAPE, "a", 1, 0),
    INT16(RANK, "a", 1, 0),

    INT16(ADD, "a", 3, SAME_SIGN),
    INT16(SUB, "a", 5, 0),
    INT16(MUL, "a", 4, SAME_SIGN),
    INT16(MAXIMUM, "a", 4, MOVES),
    INT16(MINIMUM, "a", 4, MOVES),
    FLOAT(ADD_N, "a", SAME_SIGN),
    FLOAT(DIV, "a", SAME_SIGN),
    FLOAT(POW, "a", SAME_SIGN),
    FLOAT(PRELU, "a", SAME_SIGN),
    FLOAT(SQUARED_DIFFERENCE, "a", POSITIVE),

    INT16(SOFTMAX, "a", 3, UNIT | POSITIVE),
    INT16(LOGISTIC, "a", 3, UNIT | POSITIVE),
    INT16(TANH, "a", 3, UNIT | SAME_SIGN),
    INT16(RELU, "a", 3, POSITIVE),
    INT16(RELU6, "a", 3, POSITIVE),
    INT16(LEAKY_RELU, "a", 2, SAME_SIGN),
    INT16(ABS, "a", 3, POSITIVE),
    INT16(EXP, "a", 2, POSITIVE),
    INT16(LOG, "a", 2, 0),
    INT16(RSQRT, "a", 3, POSITIVE),
    FLOAT(RELU_0_TO_1, "a", POSITIVE),
    FLOAT(RELU_N1_TO_1, "a", SAME_SIGN),
    FLOAT(HARD_SWISH, "a", SAME_SIGN),
    FLOAT(ELU, "a", SAME_SIGN),
    FLOAT(GELU, "a", SAME_SIGN),
    FLOAT(SQRT, "a", POSITIVE),
    FLOAT(SQUARE, "a", POSITIVE),
    FLOAT(NEG, "a", 0),
    FLOAT(SIN, "a", 0),
    FLOAT(COS, "a", 0),
    FLOAT(FLOOR, "a", SAME_SIGN),
    FLOAT(CEIL, "a", SAME_SIGN),
    FLOAT(ROUND, "a", SAME_SIGN),
    FLOAT(SIGN, "a", SAME_SIGN),
    FLOAT(ZEROS_LIKE, "a", POSITIVE),
    FLOAT(LOG_SOFTMAX, "a", 0),
    FLOAT(L2_NORMALIZATION, "a", SAME_SIGN),
    FLOAT(LOCAL_RESPONSE_NORMALIZATION, "a", SAME_SIGN),

    INT16(EQUAL, "a", 4, ONE_SCALE),
    INT16(LESS, "a", 3, ONE_SCALE),
    INT16(GREATER_EQUAL, "a", 3, ONE_SCALE),
    FLOAT(NOT_EQUAL, "a", ONE_SCALE),
    FLOAT(LESS_EQUAL, "a", ONE_SCALE),
    FLOAT(GREATER, "a", ONE_SCALE),

    INT16(AVERAGE_POOL_2D, "a", 3, MOVES),
    INT16(MAX_POOL_2D, "a", 3, MOVES),
    INT16(MEAN, "a-", 3, SAME_SIGN),
    INT16(REDUCE_PROD, "a-", 2, SAME_SIGN),
    INT16(REDUCE_MAX, "a-", 3, MOVES),
    INT16(REDUCE_MIN, "a-", 3, MOVES),
    INT16(TOPK_V2, "a-", 3, MOVES),
    INT16(RESIZE_BILINEAR, "a-", 4, MOVES),
    FLOAT(L2_POOL_2D, "a", POSITIVE),
    FLOAT(SUM, "a-", SAME_SIGN),
    FLOAT(CUMSUM, "a-", SAME_SIGN),
    FLOAT(ARG_MAX, "a-", 0),
    FLOAT(ARG_MIN, "a-", 0),

    INT16(RESHAPE, "a-", 1, MOVES),
    INT16(SQUEEZE, "a", 1, MOVES),
    INT16(EXPAND_DIMS, "a-", 1, MOVES),
    INT16(TRANSPOSE, "a-", 5, MOVES),
    INT16(CONCATENATION, "a", 3, MOVES),
    INT16(PACK, "a", 3, MOVES),
    INT16(UNPACK, "a", 4, MOVES),
    INT16(SPLIT, "-a", 4, MOVES),
    INT16(SPLIT_V, "a-", 2, MOVES),
    INT16(SLICE, "a-", 4, MOVES),
    INT16(STRIDED_SLICE, "a-", 1, MOVES),
    INT16(PAD, "a-", 3, MOVES),
    INT16(PADV2, "a-a", 3, MOVES),
    INT16(MIRROR_PAD, "a-", 3, MOVES),
    INT16(GATHER, "a-", 4, MOVES),
    INT16(GATHER_ND, "a-", 3, MOVES),
    INT16(SELECT, "-a", 1, MOVES),
    INT16(SELECT_V2, "-a", 1, MOVES),
    INT16(FILL, "-a", 3, MOVES),
    INT16(BROADCAST_TO, "a-", 3, MOVES),
    INT16(REVERSE_V2, "a-", 1, MOVES),
    INT16(REVERSE_SEQUENCE, "a-", 1, MOVES),
    INT16(MATRIX_DIAG, "a", 1, MOVES),
    INT16(SPACE_TO_BATCH_ND, "a-", 4, MOVES),
    INT16(BATCH_TO_SPACE_ND, "a-", 4, MOVES),
    INT16(RESIZE_NEAREST_NEIGHBOR, "a-", 4, MOVES),
    FLOAT(TILE, "a-", MOVES),
    FLOAT(DEPTH_TO_SPACE, "a", MOVES),
    FLOAT(SPACE_TO_DEPTH, "a", MOVES),
    FLOAT(EMBEDDING_LOOKUP, "-a", MOVES),
    FLOAT(SCATTER_ND, "-a-", MOVES),
    FLOAT(DYNAMIC_UPDATE_SLICE, "aa-", MOVES),

    INT16(READ_VARIABLE, "a", 1, ONE_SCALE | RELAYS),
    INT16(ASSIGN_VARIABLE, "a", 1, ONE_SCALE),
    INT16(IF, "-a", 1, RELAYS),
    INT16(WHILE, "a", 1, RELAYS),

    /* Their kernels ignore scales, so other integers would give other answers. */
    INT8(CAST),
    INT8(FLOOR_DIV),
    INT8(FLOOR_MOD),
    INT8(BITCAST),
    INT8(BITWISE_XOR),
    INT8(RIGHT_SHIFT),
    INT8(WHERE),
};
/* clang-format on */

/* Without peepholes, projection or layer norm, and with an input gate of its own. */
static bool is_plain_lstm(const nns_tflite_operator *op, const nns_requantize_rule *rule)
{
    for (size_t i = 1; i < op->inputs.count; i++)
        if ((op->inputs.items[i] == NNS_NONE) != (nns_role_of(rule, i) == NNS_ROLE_ACTIVATION))
            return false;
    return true;
}

static int64_t count_of(const nns_tflite_tensor *tensor)
{
    return tensor && nns_shape_is_concrete(&tensor->shape) && !tensor->foreign
               ? nns_shape_count(&tensor->shape)
               : 0;
}

const nns_requantize_rule *nns_requantize_rule_of(const nns_tflite_subgraph *subgraph,
                                                  const nns_tflite_operator *op)
{
    static const nns_requantize_rule FLOAT_LSTM = {"aaaaaaaaaaaaaaaaaassa", NNS_TREATED_AS_FLOAT, 0,
                                                   0};
    static const nns_requantize_rule FLOAT_MEAN = {"a-", NNS_TREATED_AS_FLOAT, 0, SAME_SIGN};
    int builtin = op->code->builtin;
    if (builtin < 0 || builtin >= NNS_TFLITE_BUILTIN_COUNT || !RULES[builtin].roles)
        return NULL;
    if (builtin == NNS_TFLITE_UNIDIRECTIONAL_SEQUENCE_LSTM && !is_plain_lstm(op, &RULES[builtin]))
        return &FLOAT_LSTM;
    int64_t averaged = 0;
    if (builtin == NNS_TFLITE_MEAN)
        averaged = count_of(nns_tflite_tensor_at(subgraph, op->inputs, 0)) /
                   nns_max(count_of(nns_tflite_tensor_at(subgraph, op->outputs, 0)), 1);
    if (builtin == NNS_TFLITE_AVERAGE_POOL_2D)
        averaged = *nns_tflite_find_option(op, "filter_width")->integers *
                   *nns_tflite_find_option(op, "filter_height")->integers;
    return averaged >= MOST_AVERAGED ? &FLOAT_MEAN : &RULES[builtin];
}

nns_role nns_role_of(const nns_requantize_rule *rule, size_t input)
{
    size_t last = strlen(rule->roles) - 1;
    return (nns_role)rule->roles[input < last ? input : last];
}
