/*
 * The compiler's own vectors, of four lanes, which every CPU's baseline can run. Tests define
 * NNS_SIMD_PLAIN and another set's lanes and tiles, to have that set in plain C.
 */
#ifndef NNS_KERNELS_SIMD_VECTOR_GENERIC_H
#define NNS_KERNELS_SIMD_VECTOR_GENERIC_H

#ifndef LANES
#define LANES 4
#define ISA_NAME "generic"
#define ISA_SYMBOL(name) name##_generic
#endif

#define V_KEEP_IN_REGISTER(value) (void)(value)

typedef float vec __attribute__((vector_size(LANES * sizeof(float))));

INLINE vec v_splat(float value)
{
    return value - (vec){0}; /* adding would lose the sign of a zero */
}

INLINE vec v_load(const float *from)
{
    vec value;
    memcpy(&value, from, sizeof value);
    return value;
}

INLINE void v_store(float *to, vec value)
{
    memcpy(to, &value, sizeof value);
}

INLINE vec v_load_part(const float *from, int64_t count)
{
    vec value = v_splat(0);
    memcpy(&value, from, (size_t)(count & (LANES - 1)) * sizeof *from);
    return value;
}

INLINE void v_store_part(float *to, vec value, int64_t count)
{
    memcpy(to, &value, (size_t)(count & (LANES - 1)) * sizeof *to);
}

INLINE vec v_fma(vec a, vec b, vec c)
{
#ifdef NNS_SIMD_PLAIN
    for (int i = 0; i < LANES; i++)
        c[i] = fmaf(a[i], b[i], c[i]);
    return c;
#else
    return a * b + c;
#endif
}

#define v_fma_in_place v_fma
#define v_fma_from(a, b, sum) v_fma(v_splat(*(a)), b, sum)

INLINE vec v_if_less(vec a, vec b, vec then, vec otherwise)
{
    typedef int32_t mask __attribute__((vector_size(sizeof(vec))));
    mask less = a < b;
    return (vec)((less & (mask)then) | (~less & (mask)otherwise));
}

INLINE vec v_min(vec a, vec b)
{
    return v_if_less(a, b, a, b);
}

INLINE vec v_max(vec a, vec b)
{
    return v_if_less(b, a, a, b);
}

INLINE vec v_sqrt(vec x)
{
    NNS_UNROLL
    for (int i = 0; i < LANES; i++)
        x[i] = sqrtf(x[i]);
    return x;
}

INLINE void v_transpose(vec *rows)
{
#if LANES == 4
    vec a = rows[0], b = rows[1], c = rows[2], d = rows[3];
    NNS_UNROLL
    for (int i = 0; i < LANES; i++)
        rows[i] = (vec){a[i], b[i], c[i], d[i]};
#else
    vec before[LANES];
    memcpy(before, rows, sizeof before);
    for (int i = 0; i < LANES * LANES; i++)
        rows[i / LANES][i % LANES] = before[i % LANES][i / LANES];
#endif
}

#endif
