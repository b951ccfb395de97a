#ifndef NNS_KERNELS_SIMD_INTEGERS_NEON_H
#define NNS_KERNELS_SIMD_INTEGERS_NEON_H

/* Sixteen sums leave room for the halves that the weights and each row are split into. */
#define INTEGER_GEMM_ROWS 8

/* Each row holds four quads in a register. Without dot products, their halves need some too. */
#ifdef __ARM_FEATURE_DOTPROD
#define QUAD_GEMM_ROWS 8
#else
#define QUAD_GEMM_ROWS 6
#endif
#define QUAD_LEFT_IS_SIGNED 1
#define QUADS_SATURATE 0
#define QUADS_MULTIPLY_BY_LANE

/* The first and the second 16 bits of each lane. A tile splits each operand once, for all its sums.
 */
INLINE int16x4_t first_of_lanes(ivec x)
{
    return vmovn_s32(x);
}

INLINE int16x4_t second_of_lanes(ivec x)
{
    return vshrn_n_s32(x, 16);
}

INLINE ivec iv_add_pair_products(ivec sums, svec a, svec b)
{
    sums = vmlal_s16(sums, first_of_lanes((ivec)a), first_of_lanes((ivec)b));
    return vmlal_s16(sums, second_of_lanes((ivec)a), second_of_lanes((ivec)b));
}

INLINE ivec iv_pair_products(svec a, svec b)
{
    return vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b));
}

#ifdef __ARM_FEATURE_DOTPROD

INLINE ivec iv_add_quad_products(ivec sums, ivec left, ivec weights)
{
    return vdotq_s32(sums, (int8x16_t)left, (int8x16_t)weights);
}

/* The same, with one lane of `left` for all. The instruction needs its number spelled out. */
INLINE ivec iv_add_lane_products(ivec sums, ivec left, int lane, ivec weights)
{
    switch (lane) {
    case 0:
        return vdotq_laneq_s32(sums, (int8x16_t)weights, (int8x16_t)left, 0);
    case 1:
        return vdotq_laneq_s32(sums, (int8x16_t)weights, (int8x16_t)left, 1);
    case 2:
        return vdotq_laneq_s32(sums, (int8x16_t)weights, (int8x16_t)left, 2);
    default:
        return vdotq_laneq_s32(sums, (int8x16_t)weights, (int8x16_t)left, 3);
    }
}

#else

/* One product of bytes fits 16 bits, and two are added only as they widen. */
INLINE ivec add_byte_pair_products(ivec sums, int16x4_t a, int16x4_t b)
{
    return vpadalq_s16(sums, vmull_s8((int8x8_t)a, (int8x8_t)b));
}

INLINE ivec iv_add_quad_products(ivec sums, ivec left, ivec weights)
{
    sums = add_byte_pair_products(sums, first_of_lanes(left), first_of_lanes(weights));
    return add_byte_pair_products(sums, second_of_lanes(left), second_of_lanes(weights));
}

INLINE ivec iv_add_lane_products(ivec sums, ivec left, int lane, ivec weights)
{
    svec pairs = (svec)left;
    sums = add_byte_pair_products(sums, vdup_n_s16(pairs[2 * lane]), first_of_lanes(weights));
    return add_byte_pair_products(sums, vdup_n_s16(pairs[2 * lane + 1]), second_of_lanes(weights));
}

#endif

INLINE svec sv_pairs(ivec first, ivec second)
{
    return vtrn1q_s16((svec)first, (svec)second);
}

INLINE svec sv_of_bytes(uint8x8_t bytes, bool is_signed)
{
    return is_signed ? (svec)vmovl_s8((int8x8_t)bytes) : (svec)vmovl_u8(bytes);
}

INLINE svec sv_load_bytes(const void *from, bool is_signed)
{
    return sv_of_bytes(vld1_u8(from), is_signed);
}

INLINE uint32_t four_bytes_at(const void *from)
{
    uint32_t bytes;
    memcpy(&bytes, from, sizeof bytes);
    return bytes;
}

INLINE svec sv_load_halves(const void *low, const void *high, bool wide)
{
    if (wide)
        return (svec)vcombine_u8(vld1_u8(low), vld1_u8(high));
    return sv_of_bytes((uint8x8_t)(uint32x2_t){four_bytes_at(low), four_bytes_at(high)}, true);
}

INLINE ivec iv_sum_each(const ivec *vectors)
{
    return vpaddq_s32(vpaddq_s32(vectors[0], vectors[1]), vpaddq_s32(vectors[2], vectors[3]));
}

INLINE ivec iv_load_bytes(const void *from, bool is_signed)
{
    return vmovl_s16(vget_low_s16(sv_of_bytes(vcreate_u8(four_bytes_at(from)), is_signed)));
}

INLINE ivec iv_load_shorts(const void *from, bool is_signed)
{
    uint8x8_t shorts = vld1_u8(from);
    return is_signed ? (ivec)vmovl_s16((int16x4_t)shorts) : (ivec)vmovl_u16((uint16x4_t)shorts);
}

INLINE void store_four_bytes(void *to, int32_t bytes)
{
    memcpy(to, &bytes, sizeof bytes);
}

INLINE void iv_store_bytes(void *to, ivec x)
{
    store_four_bytes(to, ((int32x2_t)vqtbl1_u8((uint8x16_t)x, vcreate_u8(0x0c080400)))[0]);
}

INLINE void iv_store_shorts(void *to, ivec x)
{
    vst1_u8(to, (uint8x8_t)vmovn_s32(x));
}

INLINE ivec iv_min(ivec a, ivec b)
{
    return vminq_s32(a, b);
}

INLINE ivec iv_max(ivec a, ivec b)
{
    return vmaxq_s32(a, b);
}

INLINE bool iv_any(ivec mask)
{
    return vmaxvq_u32((uvec)mask) != 0;
}

INLINE ivec iv_round_below(vec x)
{
    return vcvtnq_s32_f32(x);
}

INLINE ivec iv_high_product(ivec a, ivec b, bool halved)
{
    return (ivec)vqrdmulhq_s32(a, b) >> (int)halved;
}

INLINE ivec iv_narrow(const ivec *four, bool halves, const iv_byte_output *output)
{
    uint8x8_t bytes[2];
    NNS_UNROLL
    for (int64_t i = 0; i < 2; i++) {
        svec pair =
            vqaddq_s16(vqmovn_high_s32(vqmovn_s32(four[2 * i]), four[2 * i + 1]), output->offset);
        bytes[i] = halves ? vqshrun_n_s16(pair, 1) : vqmovun_s16(pair);
    }
    return (ivec)vaddq_u8(vminq_u8(vcombine_u8(bytes[0], bytes[1]), (uint8x16_t)output->span),
                          (uint8x16_t)output->low);
}

INLINE void iv_store_piece(void *to, ivec bytes, int vectors, int index)
{
    if (vectors == 1)
        store_four_bytes(to, bytes[index]);
    else
        vst1_u8(to, index ? vget_high_u8((uint8x16_t)bytes) : vget_low_u8((uint8x16_t)bytes));
}

/* Each look-up reads a quarter of the table, and leaves the bytes whose index is outside that. */
INLINE int64_t look_up_byte_vectors(const char *table, bool is_signed, const char *in, char *out,
                                    int64_t count)
{
    const uint8_t *entries = (const uint8_t *)table;
    const uint8x16x4_t first = vld1q_u8_x4(entries), second = vld1q_u8_x4(entries + 64);
    const uint8x16x4_t third = vld1q_u8_x4(entries + 128), last = vld1q_u8_x4(entries + 192);
    int64_t at = 0;
    for (; at + 16 <= count; at += 16) {
        uint8x16_t x = vld1q_u8((const uint8_t *)in + at) ^ vdupq_n_u8(is_signed ? 128 : 0);
        uint8x16_t y = vqtbx4q_u8(vqtbl4q_u8(first, x), second, x - 64);
        vst1q_u8((uint8_t *)out + at, vqtbx4q_u8(vqtbx4q_u8(y, third, x - 128), last, x - 192));
    }
    return at;
}

INLINE dvec dv_of_integers(ivec x, int half)
{
    return vcvtq_f64_s64(half ? vmovl_high_s32(x) : vmovl_s32(vget_low_s32(x)));
}

INLINE dvec dv_of_floats(vec x, int half)
{
    return half ? vcvt_high_f64_f32(x) : vcvt_f64_f32(vget_low_f32(x));
}

INLINE vec v_of_doubles(const dvec *halves)
{
    return vcvt_high_f32_f64(vcvt_f32_f64(halves[0]), halves[1]);
}

INLINE dvec dv_floor(dvec x)
{
    return vrndmq_f64(x);
}

#endif
