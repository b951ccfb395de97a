#ifndef NNS_KERNELS_SIMD_INTEGERS_AVX512_H
#define NNS_KERNELS_SIMD_INTEGERS_AVX512_H

#define QUAD_LEFT_IS_SIGNED 0
#define QUADS_SATURATE 0

/* These two are in assembly, because gcc copies each sum before and after the intrinsic. */
INLINE ivec iv_add_pair_products(ivec sums, svec a, svec b)
{
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
}

INLINE ivec iv_add_quad_products(ivec sums, ivec left, ivec weights)
{
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(left), "v"(weights));
    return sums;
}

INLINE ivec iv_pair_products(svec a, svec b)
{
    return (ivec)_mm512_madd_epi16((__m512i)a, (__m512i)b);
}

INLINE svec sv_pairs(ivec first, ivec second)
{
    return (svec)_mm512_mask_blend_epi16(0xaaaaaaaa, (__m512i)first,
                                         _mm512_slli_epi32((__m512i)second, 16));
}

INLINE svec sv_load_bytes(const void *from, bool is_signed)
{
    __m256i bytes = _mm256_loadu_si256(from);
    return (svec)(is_signed ? _mm512_cvtepi8_epi16(bytes) : _mm512_cvtepu8_epi16(bytes));
}

INLINE svec sv_load_halves(const void *low, const void *high, bool wide)
{
    if (wide)
        return (svec)_mm512_inserti64x4(_mm512_castsi256_si512(_mm256_loadu_si256(low)),
                                        _mm256_loadu_si256(high), 1);
    return (svec)_mm512_cvtepi8_epi16(_mm256_loadu2_m128i(high, low));
}

/* The sums of neighbouring quarters: two from `a`, and two from `b`. */
INLINE __m512i add_quarters(__m512i a, __m512i b)
{
    return _mm512_add_epi32(_mm512_shuffle_i32x4(a, b, 0x88), _mm512_shuffle_i32x4(a, b, 0xdd));
}

INLINE ivec iv_sum_each(const ivec *vectors)
{
    __m512i pairs[8], quads[4];
    NNS_UNROLL
    for (size_t i = 0; i < 8; i++) {
        __m512i a = (__m512i)vectors[2 * i], b = (__m512i)vectors[2 * i + 1];
        pairs[i] = _mm512_add_epi32(_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b));
    }
    NNS_UNROLL
    for (size_t i = 0; i < 4; i++) {
        __m512i a = pairs[2 * i], b = pairs[2 * i + 1];
        quads[i] = _mm512_add_epi32(_mm512_unpacklo_epi64(a, b), _mm512_unpackhi_epi64(a, b));
    }
    return (ivec)add_quarters(add_quarters(quads[0], quads[1]), add_quarters(quads[2], quads[3]));
}

INLINE ivec iv_of_bytes(__m128i bytes, bool is_signed)
{
    return (ivec)(is_signed ? _mm512_cvtepi8_epi32(bytes) : _mm512_cvtepu8_epi32(bytes));
}

INLINE ivec iv_of_shorts(__m256i shorts, bool is_signed)
{
    return (ivec)(is_signed ? _mm512_cvtepi16_epi32(shorts) : _mm512_cvtepu16_epi32(shorts));
}

INLINE ivec iv_load_bytes(const void *from, bool is_signed)
{
    return iv_of_bytes(_mm_loadu_si128(from), is_signed);
}

INLINE ivec iv_load_shorts(const void *from, bool is_signed)
{
    return iv_of_shorts(_mm256_loadu_si256(from), is_signed);
}

INLINE void iv_store_bytes(void *to, ivec x)
{
    _mm_storeu_si128(to, _mm512_cvtepi32_epi8((__m512i)x));
}

INLINE void iv_store_shorts(void *to, ivec x)
{
    _mm256_storeu_si256(to, _mm512_cvtepi32_epi16((__m512i)x));
}

/* Less than a vector of elements, of `bytes` each. */
#define IV_HAS_PARTS

INLINE ivec iv_load_part(const void *from, int64_t bytes, bool is_signed, int64_t count)
{
    const __mmask16 mask = mask_of_first(count);
    if (bytes == 1)
        return iv_of_bytes(_mm_maskz_loadu_epi8(mask, from), is_signed);
    if (bytes == 2)
        return iv_of_shorts(_mm256_maskz_loadu_epi16(mask, from), is_signed);
    return (ivec)_mm512_maskz_loadu_epi32(mask, from);
}

INLINE void iv_store_part(void *to, ivec x, int64_t bytes, int64_t count)
{
    const __mmask16 mask = mask_of_first(count);
    if (bytes == 1)
        _mm_mask_storeu_epi8(to, mask, _mm512_cvtepi32_epi8((__m512i)x));
    else if (bytes == 2)
        _mm256_mask_storeu_epi16(to, mask, _mm512_cvtepi32_epi16((__m512i)x));
    else
        _mm512_mask_storeu_epi32(to, mask, (__m512i)x);
}

INLINE ivec iv_min(ivec a, ivec b)
{
    return (ivec)_mm512_min_epi32((__m512i)a, (__m512i)b);
}

INLINE ivec iv_max(ivec a, ivec b)
{
    return (ivec)_mm512_max_epi32((__m512i)a, (__m512i)b);
}

INLINE bool iv_any(ivec mask)
{
    return _mm512_test_epi32_mask((__m512i)mask, (__m512i)mask);
}

INLINE ivec iv_round_below(vec x)
{
    return (ivec)_mm512_cvtps_epi32(x);
}

INLINE ivec iv_high_product(ivec a, ivec b, bool halved)
{
    __m512i half = _mm512_set1_epi64(1 << 30);
    __m512i even = _mm512_add_epi64(_mm512_mul_epi32((__m512i)a, (__m512i)b), half);
    __m512i odd =
        _mm512_add_epi64(_mm512_mul_epi32(_mm512_shuffle_epi32((__m512i)a, _MM_PERM_DDBB),
                                          _mm512_shuffle_epi32((__m512i)b, _MM_PERM_DDBB)),
                         half);
    if (!halved) {
        even = _mm512_add_epi64(even, even);
        odd = _mm512_add_epi64(odd, odd);
    }
    return (ivec)_mm512_mask_shuffle_epi32(odd, 0x5555, even, _MM_PERM_DDBB);
}

/* Lane j of quarter i changes places with lane i of quarter j. */
INLINE __m512i transpose_quarters(__m512i x)
{
    const ivec places = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    return _mm512_permutexvar_epi32((__m512i)places, x);
}

/* Each quarter takes its own word from both places, and then spreads their bytes. */
#define HAS_BYTE_PAIRS
INLINE svec sv_load_byte_pairs(const void *first, const void *second)
{
    const ivec words = {0, 16, 0, 0, 1, 17, 0, 0, 2, 18, 0, 0, 3, 19, 0, 0};
    __m512i both =
        _mm512_permutex2var_epi32(_mm512_castsi128_si512(_mm_loadu_si128(first)), (__m512i)words,
                                  _mm512_castsi128_si512(_mm_loadu_si128(second)));
    const int32_t gaps = (int32_t)0x80008000;
    return (svec)_mm512_shuffle_epi8(
        both, _mm512_set4_epi32(gaps | 0x70003, gaps | 0x60002, gaps | 0x50001, gaps | 0x40000));
}

#define HAS_BYTE_QUADS
INLINE ivec iv_load_byte_quads(const char *from, int64_t stride, int count)
{
    __m512i all = _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)from));
    NNS_UNROLL
    for (int i = 1; i < count; i++)
        all = _mm512_mask_broadcast_i32x4(all, (__mmask16)(15 << 4 * i),
                                          _mm_loadu_si128((const void *)(from + i * stride)));
    return (ivec)_mm512_shuffle_epi8(
        transpose_quarters(all), _mm512_set4_epi32(0x0f0b0703, 0x0e0a0602, 0x0d090501, 0x0c080400));
}

/* Packing leaves four bytes of each vector in each quarter. */
INLINE ivec iv_narrow(const ivec *four, bool halves, const iv_byte_output *output)
{
    __m512i pairs[2];
    NNS_UNROLL
    for (size_t i = 0; i < 2; i++) {
        pairs[i] = _mm512_packs_epi32((__m512i)four[2 * i], (__m512i)four[2 * i + 1]);
        pairs[i] = _mm512_adds_epi16(pairs[i], (__m512i)output->offset);
        pairs[i] = halves ? _mm512_srai_epi16(pairs[i], 1) : pairs[i];
    }
    __m512i bytes = _mm512_min_epu8(_mm512_packus_epi16(pairs[0], pairs[1]), (__m512i)output->span);
    return (ivec)transpose_quarters(_mm512_add_epi8(bytes, (__m512i)output->low));
}

/* The instructions need the index spelled out. */
INLINE __m128i quarter_of(ivec x, int index)
{
    switch (index) {
    case 0:
        return _mm512_castsi512_si128((__m512i)x);
    case 1:
        return _mm512_extracti32x4_epi32((__m512i)x, 1);
    case 2:
        return _mm512_extracti32x4_epi32((__m512i)x, 2);
    default:
        return _mm512_extracti32x4_epi32((__m512i)x, 3);
    }
}

INLINE __m256i half_of(ivec x, int index)
{
    return index ? _mm512_extracti64x4_epi64((__m512i)x, 1) : _mm512_castsi512_si256((__m512i)x);
}

INLINE void iv_store_piece(void *to, ivec bytes, int vectors, int index)
{
    if (vectors == 1)
        _mm_storeu_si128(to, quarter_of(bytes, index));
    else
        _mm256_storeu_si256(to, half_of(bytes, index));
}

INLINE void iv_store_piece_part(void *to, ivec bytes, int vectors, int index, int64_t count)
{
    if (vectors == 1)
        _mm_mask_storeu_epi8(to, mask_of_first(count), quarter_of(bytes, index));
    else
        _mm256_mask_storeu_epi8(to, (1U << (count & 31)) - 1, half_of(bytes, index));
}

/* For the low byte of each 16 bits. Cascade Lake permutes no single bytes, so entries go in twos.
 */
INLINE __m512i look_up_low_bytes(const __m512i *quarters, __m512i x)
{
    __m512i pair = _mm512_srli_epi16(x, 1);
    __m512i both =
        _mm512_mask_blend_epi16(_mm512_test_epi16_mask(x, _mm512_set1_epi16(128)),
                                _mm512_permutex2var_epi16(quarters[0], pair, quarters[1]),
                                _mm512_permutex2var_epi16(quarters[2], pair, quarters[3]));
    return _mm512_mask_srli_epi16(both, _mm512_test_epi16_mask(x, _mm512_set1_epi16(1)), both, 8);
}

INLINE int64_t look_up_byte_vectors(const char *table, bool is_signed, const char *in, char *out,
                                    int64_t count)
{
    __m512i quarters[4];
    NNS_UNROLL
    for (int64_t i = 0; i < 4; i++)
        quarters[i] = _mm512_loadu_si512(table + 64 * (is_signed ? i ^ 2 : i));
    for (int64_t at = 0; at < count; at += 64) {
        __mmask64 mask = UINT64_MAX >> nns_max(at + 64 - count, 0);
        __m512i x = _mm512_maskz_loadu_epi8(mask, in + at);
        __m512i odd = _mm512_slli_epi16(look_up_low_bytes(quarters, _mm512_srli_epi16(x, 8)), 8);
        _mm512_mask_storeu_epi8(
            out + at, mask,
            _mm512_mask_blend_epi8(0xaaaaaaaaaaaaaaaa, look_up_low_bytes(quarters, x), odd));
    }
    return count;
}

INLINE dvec dv_of_integers(ivec x, int half)
{
    return _mm512_cvtepi32_pd(half_of(x, half));
}

INLINE dvec dv_of_floats(vec x, int half)
{
    return _mm512_cvtps_pd(half ? _mm512_extractf32x8_ps(x, 1) : _mm512_castps512_ps256(x));
}

INLINE vec v_of_doubles(const dvec *halves)
{
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(halves[0])),
                              _mm512_cvtpd_ps(halves[1]), 1);
}

INLINE dvec dv_floor(dvec x)
{
    return _mm512_roundscale_pd(x, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
}

#endif
