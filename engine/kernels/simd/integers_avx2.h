#ifndef NNS_KERNELS_SIMD_INTEGERS_AVX2_H
#define NNS_KERNELS_SIMD_INTEGERS_AVX2_H

/* Twelve sums, two vectors of weights, a broadcast and a product fill the sixteen registers. */
#define INTEGER_GEMM_ROWS 6

/* In assembly, because gcc would otherwise gather the products first, and spill the sums. */
INLINE ivec iv_add_pair_products(ivec sums, svec a, svec b)
{
    ivec products;
    __asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
            : "+x"(sums), "=&x"(products)
            : "x"(a), "x"(b));
    return sums;
}

/* Adds (pairs[0] + second) (pairs[1] + first). Twice as many pipes add as multiply. */
#define HAS_CROSSED_PRODUCTS
INLINE ivec iv_add_crossed_products(ivec sums, const svec *pairs, svec first, svec second)
{
    ivec left, right;
    __asm__("vpaddw %6, %3, %1\n\tvpaddw %5, %4, %2\n\tvpmaddwd %2, %1, %1\n\tvpaddd %1, %0, %0"
            : "+x"(sums), "=&x"(left), "=&x"(right)
            : "x"(pairs[0]), "x"(pairs[1]), "x"(first), "x"(second));
    return sums;
}

/* Each odd lane moves to the even one before it, and leaves 0. */
INLINE ivec iv_odd_lanes_down(ivec x)
{
    return (ivec)_mm256_srli_epi64((__m256i)x, 32);
}

/* Eight sums, the weights and broadcasts of two steps, and two products. */
#define QUAD_GEMM_ROWS 4
#define QUAD_LEFT_IS_SIGNED 0
#define QUADS_SATURATE 1

/* No register is left for these. */
static const svec PAIRS_OF_ONES = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};

INLINE ivec iv_add_quad_products(ivec sums, ivec left, ivec weights)
{
    ivec products;
    __asm__("vpmaddubsw %3, %2, %1\n\tvpmaddwd %4, %1, %1\n\tvpaddd %1, %0, %0"
            : "+x"(sums), "=&x"(products)
            : "x"(left), "x"(weights), "m"(PAIRS_OF_ONES));
    return sums;
}

/* Of two quads, whose products meet in 16 bits. */
INLINE ivec iv_add_joined_products(ivec sums, const ivec *left, ivec first, ivec second)
{
    ivec products, others;
    __asm__("vpmaddubsw %4, %3, %1\n\tvpmaddubsw %6, %5, %2\n\tvpaddw %2, %1, %1\n\t"
            "vpmaddwd %7, %1, %1\n\tvpaddd %1, %0, %0"
            : "+x"(sums), "=&x"(products), "=&x"(others)
            : "x"(left[0]), "x"(first), "x"(left[1]), "x"(second), "m"(PAIRS_OF_ONES));
    return sums;
}

INLINE ivec iv_pair_products(svec a, svec b)
{
    return (ivec)_mm256_madd_epi16((__m256i)a, (__m256i)b);
}

INLINE svec sv_pairs(ivec first, ivec second)
{
    return (svec)_mm256_blend_epi16((__m256i)first, _mm256_slli_epi32((__m256i)second, 16), 0xaa);
}

INLINE svec sv_load_bytes(const void *from, bool is_signed)
{
    __m128i bytes = _mm_loadu_si128(from);
    return (svec)(is_signed ? _mm256_cvtepi8_epi16(bytes) : _mm256_cvtepu8_epi16(bytes));
}

/* Loads broadcast for nothing, and so leave one shuffle. */
#define HAS_BYTE_PAIRS
INLINE svec sv_load_byte_pairs(const void *first, const void *second)
{
    __m256i both = _mm256_blend_epi32(_mm256_broadcastq_epi64(_mm_loadu_si64(first)),
                                      _mm256_broadcastq_epi64(_mm_loadu_si64(second)), 0xcc);
    __m256i places = _mm256_setr_epi8(0, -1, 8, -1, 1, -1, 9, -1, 2, -1, 10, -1, 3, -1, 11, -1, 4,
                                      -1, 12, -1, 5, -1, 13, -1, 6, -1, 14, -1, 7, -1, 15, -1);
    return (svec)_mm256_shuffle_epi8(both, places);
}

INLINE svec sv_load_halves(const void *low, const void *high, bool wide)
{
    if (wide)
        return (svec)_mm256_loadu2_m128i(high, low);
    return (svec)_mm256_cvtepi8_epi16(
        _mm_unpacklo_epi64(_mm_loadu_si64(low), _mm_loadu_si64(high)));
}

INLINE ivec iv_sum_each(const ivec *vectors)
{
    __m256i pairs[4];
    NNS_UNROLL
    for (size_t i = 0; i < 4; i++)
        pairs[i] = _mm256_hadd_epi32((__m256i)vectors[2 * i], (__m256i)vectors[2 * i + 1]);
    __m256i first = _mm256_hadd_epi32(pairs[0], pairs[1]);
    __m256i last = _mm256_hadd_epi32(pairs[2], pairs[3]);
    return (ivec)_mm256_add_epi32(_mm256_blend_epi32(first, last, 0xf0),
                                  _mm256_permute2x128_si256(first, last, 0x21));
}

INLINE ivec iv_load_bytes(const void *from, bool is_signed)
{
    __m128i bytes = _mm_loadu_si64(from);
    return (ivec)(is_signed ? _mm256_cvtepi8_epi32(bytes) : _mm256_cvtepu8_epi32(bytes));
}

INLINE ivec iv_load_shorts(const void *from, bool is_signed)
{
    __m128i shorts = _mm_loadu_si128(from);
    return (ivec)(is_signed ? _mm256_cvtepi16_epi32(shorts) : _mm256_cvtepu16_epi32(shorts));
}

/* Each half of the vector gathers its own part of the result, so that an `or` joins them. */
INLINE __m128i iv_gather_halves(ivec x, __m256i places)
{
    __m256i gathered = _mm256_shuffle_epi8((__m256i)x, places);
    return _mm_or_si128(_mm256_castsi256_si128(gathered), _mm256_extracti128_si256(gathered, 1));
}

INLINE void iv_store_bytes(void *to, ivec x)
{
    __m256i places = _mm256_setr_epi32(0x0c080400, -1, -1, -1, -1, 0x0c080400, -1, -1);
    _mm_storeu_si64(to, iv_gather_halves(x, places));
}

INLINE void iv_store_shorts(void *to, ivec x)
{
    __m256i places = _mm256_setr_epi64x(0x0d0c090805040100, -1, -1, 0x0d0c090805040100);
    _mm_storeu_si128(to, iv_gather_halves(x, places));
}

INLINE ivec iv_min(ivec a, ivec b)
{
    return (ivec)_mm256_min_epi32((__m256i)a, (__m256i)b);
}

INLINE ivec iv_max(ivec a, ivec b)
{
    return (ivec)_mm256_max_epi32((__m256i)a, (__m256i)b);
}

INLINE bool iv_any(ivec mask)
{
    return !_mm256_testz_si256((__m256i)mask, (__m256i)mask);
}

INLINE ivec iv_round_below(vec x)
{
    return (ivec)_mm256_cvtps_epi32(x);
}

INLINE ivec iv_high_product(ivec a, ivec b, bool halved)
{
    __m256i half = _mm256_set1_epi64x(1 << 30);
    __m256i even = _mm256_add_epi64(_mm256_mul_epi32((__m256i)a, (__m256i)b), half);
    __m256i odd = _mm256_add_epi64(_mm256_mul_epi32(_mm256_shuffle_epi32((__m256i)a, 0xf5),
                                                    _mm256_shuffle_epi32((__m256i)b, 0xf5)),
                                   half);
    return (ivec)_mm256_blend_epi32(_mm256_srli_epi64(even, halved ? 32 : 31),
                                    halved ? odd : _mm256_add_epi64(odd, odd), 0xaa);
}

/* Packing leaves four bytes of each vector in each half. */
INLINE ivec iv_narrow(const ivec *four, bool halves, const iv_byte_output *output)
{
    __m256i pairs[2];
    NNS_UNROLL
    for (size_t i = 0; i < 2; i++) {
        pairs[i] = _mm256_packs_epi32((__m256i)four[2 * i], (__m256i)four[2 * i + 1]);
        pairs[i] = _mm256_adds_epi16(pairs[i], (__m256i)output->offset);
        pairs[i] = halves ? _mm256_srai_epi16(pairs[i], 1) : pairs[i];
    }
    __m256i bytes = _mm256_min_epu8(_mm256_packus_epi16(pairs[0], pairs[1]), (__m256i)output->span);
    return (ivec)_mm256_permutevar8x32_epi32(_mm256_add_epi8(bytes, (__m256i)output->low),
                                             _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

INLINE void iv_store_piece(void *to, ivec bytes, int vectors, int index)
{
    __m128i half = index * vectors >= 2 ? _mm256_extracti128_si256((__m256i)bytes, 1)
                                        : _mm256_castsi256_si128((__m256i)bytes);
    if (vectors == 2)
        _mm_storeu_si128(to, half);
    else if (index % 2)
        _mm_storeh_pi(to, _mm_castsi128_ps(half));
    else
        _mm_storeu_si64(to, half);
}

/*
 * Each shuffle reads a row of 16 entries, or gives 0 once the index has been counted below 0. So a
 * byte meets every row up to its own, in its half of the table, and rows are kept as differences.
 */
INLINE int64_t look_up_byte_vectors(const char *table, bool is_signed, const char *in, char *out,
                                    int64_t count)
{
    __m256i rows[16], before = _mm256_setzero_si256();
    for (int64_t i = 0; i < 16 && count >= 32; i++) {
        __m256i row = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)(table + 16 * i)));
        rows[is_signed ? i ^ 8 : i] = i % 8 ? _mm256_xor_si256(row, before) : row;
        before = row;
    }
    __m256i step = _mm256_set1_epi8(16);
    V_KEEP_IN_REGISTER(step); /* or each multiple of it takes a register */
    int64_t at = 0;
    for (; at + 32 <= count; at += 32) {
        __m256i x = _mm256_loadu_si256((const void *)(in + at));
        __m256i index = x & _mm256_set1_epi8(INT8_MAX);
        __m256i low = _mm256_shuffle_epi8(rows[0], index),
                high = _mm256_shuffle_epi8(rows[8], index);
        NNS_UNROLL
        for (int i = 1; i < 8; i++) {
            index = _mm256_sub_epi8(index, step);
            low ^= _mm256_shuffle_epi8(rows[i], index);
            high ^= _mm256_shuffle_epi8(rows[8 + i], index);
        }
        _mm256_storeu_si256((void *)(out + at), _mm256_blendv_epi8(low, high, x));
    }
    return at;
}

INLINE dvec dv_of_integers(ivec x, int half)
{
    return _mm256_cvtepi32_pd(half ? _mm256_extracti128_si256((__m256i)x, 1)
                                   : _mm256_castsi256_si128((__m256i)x));
}

INLINE dvec dv_of_floats(vec x, int half)
{
    return _mm256_cvtps_pd(half ? _mm256_extractf128_ps(x, 1) : _mm256_castps256_ps128(x));
}

INLINE vec v_of_doubles(const dvec *halves)
{
    return _mm256_set_m128(_mm256_cvtpd_ps(halves[1]), _mm256_cvtpd_ps(halves[0]));
}

INLINE dvec dv_floor(dvec x)
{
    return _mm256_floor_pd(x);
}

#endif
