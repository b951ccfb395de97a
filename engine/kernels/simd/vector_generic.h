/* Four lanes in the compiler's own vectors, which every CPU's baseline can run. */
#ifndef NNS_KERNELS_SIMD_VECTOR_GENERIC_H
#define NNS_KERNELS_SIMD_VECTOR_GENERIC_H

#define LANES 4
#define ISA_NAME "generic"
#define ISA_SYMBOL(name) name##_generic
#define V_KEEP_IN_REGISTER(value) (void)(value)

typedef float vec __attribute__((vector_size(16)));

INLINE vec v_splat(float value)
{
    return (vec){value, value, value, value};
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
    return a * b + c;
}

INLINE vec v_if_less(vec a, vec b, vec then, vec otherwise)
{
    typedef int32_t mask __attribute__((vector_size(16)));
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
    return (vec){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])};
}

INLINE void v_transpose(vec *rows)
{
    vec a = rows[0], b = rows[1], c = rows[2], d = rows[3];
    NNS_UNROLL
    for (int i = 0; i < LANES; i++)
        rows[i] = (vec){a[i], b[i], c[i], d[i]};
}

#endif
