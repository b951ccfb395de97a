/*
 * Comparisons, logic, integer arithmetic, casts and selection. Their operands differ in width, so
 * they are plain loops, in blocks of a fixed length that the compiler turns into vectors.
 */
#include "kernels/simd/vector.h"

#define BLOCK 32

/* `expression` reads the inputs as a[i], b[i] and c[i]. */
#define MAP(name, Out, A, B, expression)                                                           \
    static void name(void *restrict out, const void *restrict first, const void *restrict second,  \
                     const void *restrict third, int64_t count)                                    \
    {                                                                                              \
        const A *a = first;                                                                        \
        const B *b = second, *c = third;                                                           \
        (void)b, (void)c;                                                                          \
        int64_t i = 0;                                                                             \
        while (i + BLOCK <= count)                                                                 \
            for (int j = 0; j < BLOCK; j++, i++)                                                   \
                ((Out *)out)[i] = (Out)(expression);                                               \
        for (; i < count; i++)                                                                     \
            ((Out *)out)[i] = (Out)(expression);                                                   \
    }

#define COMPARISONS(X, dtype, T)                                                                   \
    X(NNS_EQUAL, dtype, uint8_t, T, a[i] == b[i])                                                  \
    X(NNS_NOT_EQUAL, dtype, uint8_t, T, a[i] != b[i])                                              \
    X(NNS_LESS, dtype, uint8_t, T, a[i] < b[i])                                                    \
    X(NNS_LESS_EQUAL, dtype, uint8_t, T, a[i] <= b[i])                                             \
    X(NNS_GREATER, dtype, uint8_t, T, a[i] > b[i])                                                 \
    X(NNS_GREATER_EQUAL, dtype, uint8_t, T, a[i] >= b[i])

/* On unsigned types, so that overflow wraps. */
#define ARITHMETIC(X, dtype, T)                                                                    \
    X(NNS_ADD, dtype, T, T, a[i] + b[i])                                                           \
    X(NNS_SUBTRACT, dtype, T, T, a[i] - b[i])                                                      \
    X(NNS_MULTIPLY, dtype, T, T, a[i] * b[i])

#define FUNCTIONS(X)                                                                               \
    COMPARISONS(X, NNS_FP32, float)                                                                \
    COMPARISONS(X, NNS_INT32, int32_t)                                                             \
    COMPARISONS(X, NNS_INT64, int64_t)                                                             \
    ARITHMETIC(X, NNS_INT32, uint32_t)                                                             \
    ARITHMETIC(X, NNS_INT64, uint64_t)                                                             \
    X(NNS_NOT, NNS_BOOL, uint8_t, uint8_t, !a[i])                                                  \
    X(NNS_AND, NNS_BOOL, uint8_t, uint8_t, a[i] & b[i])                                            \
    X(NNS_OR, NNS_BOOL, uint8_t, uint8_t, a[i] | b[i])                                             \
    X(NNS_XOR, NNS_BOOL, uint8_t, uint8_t, a[i] ^ b[i])

#define DEFINE_FUNCTION(function, dtype, Out, In, expression)                                      \
    MAP(map_##function##_##dtype, Out, In, In, expression)
#define FUNCTION_ENTRY(function, dtype, Out, In, expression)                                       \
    [function][dtype] = map_##function##_##dtype,

FUNCTIONS(DEFINE_FUNCTION)

static nns_map_function *function_map(nns_function function, nns_dtype dtype)
{
    static nns_map_function *const maps[NNS_FUNCTION_COUNT][NNS_FP64 + 1] = {
        FUNCTIONS(FUNCTION_ENTRY)};
    return maps[function][dtype];
}

#define CASTS_OF_INTEGERS(X, from, T)                                                              \
    X(from, NNS_BOOL, T, uint8_t, a[i] != 0)                                                       \
    X(from, NNS_INT32, T, int32_t, a[i])                                                           \
    X(from, NNS_INT64, T, int64_t, a[i])                                                           \
    X(from, NNS_FP32, T, float, a[i])

#define CASTS(X)                                                                                   \
    CASTS_OF_INTEGERS(X, NNS_BOOL, uint8_t)                                                        \
    CASTS_OF_INTEGERS(X, NNS_UINT8, uint8_t)                                                       \
    CASTS_OF_INTEGERS(X, NNS_INT32, int32_t)                                                       \
    CASTS_OF_INTEGERS(X, NNS_INT64, int64_t)                                                       \
    X(NNS_FP32, NNS_BOOL, float, uint8_t, a[i] != 0)                                               \
    X(NNS_FP32, NNS_FP64, float, double, a[i])                                                     \
    X(NNS_FP64, NNS_FP32, double, float, a[i])

#define DEFINE_CAST(from, to, In, Out, expression) MAP(cast_##from##_##to, Out, In, In, expression)
#define CAST_ENTRY(from, to, In, Out, expression) [from][to] = cast_##from##_##to,

CASTS(DEFINE_CAST)

static nns_map_function *cast_map(nns_dtype from, nns_dtype to)
{
    static nns_map_function *const maps[NNS_FP64 + 1][NNS_FP64 + 1] = {CASTS(CAST_ENTRY)};
    return maps[from][to];
}

/* Without a branch, which would keep the loop scalar. */
#define WHERE(name, T) MAP(name, T, uint8_t, T, c[i] ^ ((b[i] ^ c[i]) & (T)(0 - (T)(a[i] != 0))))

WHERE(where_1, uint8_t)
WHERE(where_2, uint16_t)
WHERE(where_4, uint32_t)
WHERE(where_8, uint64_t)

static nns_map_function *where_map(size_t element_bytes)
{
    static nns_map_function *const maps[] = {
        [1] = where_1, [2] = where_2, [4] = where_4, [8] = where_8};
    return maps[element_bytes];
}

void ISA_SYMBOL(nns_fill_map)(nns_kernels *kernels)
{
    kernels->function_map = function_map;
    kernels->cast_map = cast_map;
    kernels->where_map = where_map;
}
