/* The integer vector layer in plain C, for any number of lanes. It defines what each step does. */
#ifndef NNS_KERNELS_SIMD_INTEGERS_GENERIC_H
#define NNS_KERNELS_SIMD_INTEGERS_GENERIC_H

#ifndef INTEGER_GEMM_ROWS
#define INTEGER_GEMM_ROWS 4
#endif
#ifndef QUAD_GEMM_ROWS
#define QUAD_GEMM_ROWS 4
#endif
#define QUAD_LEFT_IS_SIGNED 0
#define QUADS_SATURATE 0

#define EACH_LANE(type, count, expression)                                                         \
    type lanes = {0};                                                                              \
    NNS_UNROLL                                                                                     \
    for (int i = 0; i < (count); i++)                                                              \
        lanes[i] = (expression);                                                                   \
    return lanes

/* In each lane, the sum of the products of its two 16-bit halves. */
INLINE ivec iv_pair_products(svec a, svec b)
{
#if defined(__SSE2__) && LANES == 4
    return __builtin_ia32_pmaddwd128(a, b); /* compilers do not find it in the loop */
#else
    EACH_LANE(ivec, LANES, a[2 * i] * b[2 * i] + a[2 * i + 1] * b[2 * i + 1]);
#endif
}

INLINE ivec iv_add_pair_products(ivec sums, svec a, svec b)
{
    return (ivec)((uvec)sums + (uvec)iv_pair_products(a, b));
}

/* Each lane gains the four products of its bytes. The weights are signed. */
INLINE ivec iv_add_quad_products(ivec sums, ivec left, ivec weights)
{
    sums = iv_add_pair_products(sums, (svec)left & 255, (((svec)weights & 255) ^ 128) - 128);
    return iv_add_pair_products(sums, (svec)left >> 8 & 255, (svec)weights >> 8);
}

/* Each lane's pair is the low 16 bits of the two. */
INLINE svec sv_pairs(ivec first, ivec second)
{
    return (svec)(((uvec)first & 0xffff) | (uvec)second << 16);
}

INLINE svec sv_load_bytes(const void *from, bool is_signed)
{
    uint8_t bytes __attribute__((vector_size(2 * LANES)));
    memcpy(&bytes, from, sizeof bytes);
    svec shorts = __builtin_convertvector(bytes, svec);
    return is_signed ? (shorts ^ 128) - 128 : shorts;
}

/* Half of the lanes from each place: INT16 if `wide`, and else INT8. */
INLINE svec sv_load_halves(const void *low, const void *high, bool wide)
{
    svec joined = {0};
    size_t half = wide ? sizeof joined / 2 : LANES;
    memcpy(&joined, low, half);
    memcpy((char *)&joined + half, high, half);
    return wide ? joined : sv_load_bytes(&joined, true);
}

/* Lane i is the sum of the lanes of vector i. It wraps. */
INLINE ivec iv_sum_each(const ivec *vectors)
{
    uvec sums = {0};
    NNS_UNROLL
    for (int i = 0; i < LANES * LANES; i++)
        sums[i / LANES] += (uint32_t)vectors[i / LANES][i % LANES];
    return (ivec)sums;
}

INLINE ivec iv_load_bytes(const void *from, bool is_signed)
{
    EACH_LANE(ivec, LANES, is_signed ? ((const int8_t *)from)[i] : ((const uint8_t *)from)[i]);
}

INLINE ivec iv_load_shorts(const void *from, bool is_signed)
{
    uint16_t shorts __attribute__((vector_size(2 * LANES)));
    memcpy(&shorts, from, sizeof shorts);
    ivec integers = __builtin_convertvector(shorts, ivec);
    return is_signed ? (integers ^ 32768) - 32768 : integers;
}

/* These two keep the low bits. */
INLINE void iv_store_bytes(void *to, ivec x)
{
    NNS_UNROLL
    for (int i = 0; i < LANES; i++)
        ((uint8_t *)to)[i] = (uint8_t)x[i];
}

INLINE void iv_store_shorts(void *to, ivec x)
{
    typedef uint16_t narrow __attribute__((vector_size(2 * LANES)));
    narrow shorts = __builtin_convertvector(x, narrow);
    memcpy(to, &shorts, sizeof shorts);
}

INLINE ivec iv_min(ivec a, ivec b)
{
    return b ^ ((a ^ b) & (a < b));
}

INLINE ivec iv_max(ivec a, ivec b)
{
    return b ^ ((a ^ b) & (a > b));
}

INLINE bool iv_any(ivec mask)
{
    int32_t any = 0;
    NNS_UNROLL
    for (int i = 0; i < LANES; i++)
        any |= mask[i];
    return any;
}

/* Halves go to the even neighbour. What is beyond 2^20 stays so. Only for numbers below 2^31. */
INLINE ivec iv_round_below(vec x)
{
    vec magic = v_splat(0x1.8p23F);
    return (ivec)(v_clamp(x, v_splat(-0x1p20F), v_splat(0x1p20F)) + magic) - (ivec)magic;
}

/* As nns_high_product, where one of the two is never INT32_MIN; if `halved`, less its last bit. */
INLINE ivec iv_high_product(ivec a, ivec b, bool halved)
{
    EACH_LANE(ivec, LANES, (int32_t)(((int64_t)a[i] * b[i] + (1 << 30)) >> (31 + halved)));
}

/* The 8-bit results of four vectors, in order. If `halves`, each is first halved, rounding up. */
INLINE ivec iv_narrow(const ivec *four, bool halves, const iv_byte_output *output)
{
    const ivec none = {0}, far = none + (1 << 20);
    ivec bytes;
    NNS_UNROLL
    for (int64_t i = 0; i < 4; i++) {
        ivec x = (iv_min(iv_max(four[i], -far), far) + ((ivec)output->offset >> 16)) >> (int)halves;
        iv_store_bytes((char *)&bytes + i * LANES,
                       iv_min(iv_max(x, none), output->span & 255) + (output->low & 255));
    }
    return bytes;
}

/* Of the bytes that iv_narrow gives, those of one or two of its vectors. */
INLINE void iv_store_piece(void *to, ivec bytes, int vectors, int index)
{
    const size_t size = (size_t)vectors * LANES;
    memcpy(to, (const char *)&bytes + (size_t)index * size, size);
}

/* Looks up some leading bytes in a table of 256 that starts at the least, and says how many. */
INLINE int64_t look_up_byte_vectors(const char *table, bool is_signed, const char *in, char *out,
                                    int64_t count)
{
    int64_t whole = count - count % LANES;
    for (int64_t at = 0; at < whole; at += LANES) {
        NNS_UNROLL
        for (int64_t i = at; i < at + LANES; i++)
            out[i] = table[(uint8_t)in[i] ^ (is_signed ? 128 : 0)];
    }
    return whole;
}

/* The first or the second half of the lanes. */
INLINE dvec dv_of_integers(ivec x, int half)
{
    EACH_LANE(dvec, LANES / 2, x[half * (LANES >> 1) + i]);
}

INLINE dvec dv_of_floats(vec x, int half)
{
    EACH_LANE(dvec, LANES / 2, x[half * (LANES >> 1) + i]);
}

INLINE vec v_of_doubles(const dvec *halves)
{
    double all[LANES];
    memcpy(all, halves, sizeof all);
    EACH_LANE(vec, LANES, (float)all[i]);
}

INLINE dvec dv_floor(dvec x)
{
    EACH_LANE(dvec, LANES / 2, floor(x[i]));
}

#undef EACH_LANE

#endif
