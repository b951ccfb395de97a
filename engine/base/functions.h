/* The elementwise functions, named once for loaders, operators and kernels. */
#ifndef NNS_BASE_FUNCTIONS_H
#define NNS_BASE_FUNCTIONS_H

typedef enum nns_function {
    /* Of one operand, x, and two constants, alpha and beta. */
    NNS_AFFINE,       /* alpha x + beta */
    NNS_CLAMP,        /* to [alpha, beta]; relu is [0, infinity] */
    NNS_LEAKY_RELU,   /* alpha x below 0 */
    NNS_HARD_SIGMOID, /* alpha x + beta, clamped to [0, 1] */
    NNS_HARD_SWISH,   /* x times that */
    NNS_SIGMOID,
    NNS_SWISH, /* x sigmoid(alpha x) */
    NNS_TANH,
    NNS_GELU,
    NNS_GELU_TANH,
    NNS_ELU,      /* beta x, or alpha (exp x - 1) below 0 */
    NNS_SOFTPLUS, /* log(1 + exp x) */
    NNS_MISH,
    NNS_SOFTSIGN,
    NNS_THRESHOLD, /* x above alpha, else 0 */
    NNS_EXP,
    NNS_EXPM1,
    NNS_LOG,
    NNS_LOG1P,
    NNS_ERF,
    NNS_SIN,
    NNS_COS,
    NNS_TAN,
    NNS_ASIN,
    NNS_ACOS,
    NNS_ATAN,
    NNS_SINH,
    NNS_COSH,
    NNS_ASINH,
    NNS_ACOSH,
    NNS_ATANH,
    NNS_SQRT,
    NNS_RSQRT,
    NNS_RECIPROCAL,
    NNS_ABS,
    NNS_FLOOR,
    NNS_CEIL,
    NNS_ROUND, /* halves go to the even neighbour */
    NNS_SIGN,
    NNS_NOT,

    /* Of two operands. */
    NNS_ADD,
    NNS_SUBTRACT,
    NNS_MULTIPLY,
    NNS_DIVIDE, /* integers round toward zero */
    NNS_FLOOR_DIVIDE,
    NNS_MODULO,    /* with the divisor's sign */
    NNS_REMAINDER, /* with the dividend's sign */
    NNS_POWER,
    NNS_MINIMUM,
    NNS_MAXIMUM,
    NNS_PRELU, /* a, or a b below 0 */

    /* Of two integers. A shift by a negative count, or by every bit, leaves only the fill. */
    NNS_BIT_AND,
    NNS_BIT_OR,
    NNS_BIT_XOR,
    NNS_SHIFT_LEFT,
    NNS_SHIFT_RIGHT,

    /* Of two operands, giving BOOL. */
    NNS_EQUAL,
    NNS_NOT_EQUAL,
    NNS_LESS,
    NNS_LESS_EQUAL,
    NNS_GREATER,
    NNS_GREATER_EQUAL,
    NNS_AND,
    NNS_OR,
    NNS_XOR,

    NNS_FUNCTION_COUNT,
    NNS_FIRST_BINARY = NNS_ADD,
    NNS_FIRST_PREDICATE = NNS_EQUAL,
} nns_function;

#endif
