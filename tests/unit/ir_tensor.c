#include "support/unit.h"

#include "ir/view.h"
#include "nets/sketch.h"

#include <math.h>

static nns_error err;

START_TEST(sizes_from_outside_are_checked)
{
    size_t count, bytes;
    ASSERT_OK(nns_shape_size(&SHAPE(2, 3, 5), NNS_INT64, &count, &bytes, &err));
    ck_assert(count == 30 && bytes == 240);
    ASSERT_OK(nns_shape_size(&(nns_shape){0}, NNS_FP16, &count, &bytes, &err));
    ck_assert(count == 1 && bytes == 2);
    ASSERT_OK(nns_shape_size(&SHAPE(1 << 22, 1 << 22), NNS_FP32, NULL, NULL, &err));

    ASSERT_FAILS(nns_shape_size(&SHAPE(1 << 22, (1 << 22) + 1), NNS_FP32, NULL, NULL, &err),
                 NNS_TOO_LARGE, "[4194304, 4194305]");
    ASSERT_FAILS(nns_shape_size(&SHAPE(0, INT64_MAX, INT64_MAX), NNS_FP32, NULL, NULL, &err),
                 NNS_TOO_LARGE, "too large");
    ASSERT_FAILS(nns_shape_size(&SHAPE(-2, -2), NNS_FP32, NULL, NULL, &err), NNS_BAD_INPUT,
                 "negative");
    ASSERT_FAILS(nns_shape_size(&(nns_shape){.rank = 9}, NNS_FP32, NULL, NULL, &err), NNS_BAD_INPUT,
                 "rank 9");
}
END_TEST

static uint16_t half_bits(nns_dtype dtype, double real)
{
    uint16_t bits;
    nns_tensor_set_real(&(nns_tensor){.dtype = dtype, .data = &bits}, 0, real);
    return bits;
}

/* The expected bits are those of IEEE 754's binary16, and of the top half of a binary32. */
START_TEST(halves_round_to_nearest_even)
{
    static const struct {
        double real;
        uint16_t fp16;
    } cases[] = {{1, 0x3c00},           {-2, 0xc000},          {65504, 0x7bff},
                 {65519.9, 0x7bff},     {65520, 0x7c00},       {1e300, 0x7c00},
                 {0x1p-24, 0x0001},     {0x1p-25, 0x0000},     {0x1.8p-24, 0x0002},
                 {0x1.ffcp-15, 0x0400}, {1 + 0x1p-11, 0x3c00}, {1 + 0x3p-11, 0x3c02},
                 {-0.0, 0x8000}};
    for (size_t i = 0; i < NNS_COUNT(cases); i++)
        ck_assert_uint_eq(half_bits(NNS_FP16, cases[i].real), cases[i].fp16);

    for (uint32_t all = 0; all <= UINT16_MAX; all++) {
        uint16_t bits = (uint16_t)all;
        uint32_t widened = all << 16;
        float single;
        memcpy(&single, &widened, sizeof single);
        double bf16 = nns_tensor_real(&(nns_tensor){.dtype = NNS_BF16, .data = &bits}, 0);
        double fp16 = nns_tensor_real(&(nns_tensor){.dtype = NNS_FP16, .data = &bits}, 0);
        if (isnan(single) ? !isnan(bf16) : bf16 != single || half_bits(NNS_BF16, bf16) != bits)
            ck_abort_msg("BF16 %04x", bits);
        if (isnan(fp16) ? (bits & 0x7fff) <= 0x7c00 : half_bits(NNS_FP16, fp16) != bits)
            ck_abort_msg("FP16 %04x", bits);
    }
}
END_TEST

START_TEST(reals_truncate_and_saturate_into_integers)
{
    int64_t integers[4];
    nns_tensor_write_reals(&(nns_tensor){.dtype = NNS_INT64, .data = integers}, 0, 1, 4,
                           (double[]){-2.9, NAN, 1e30, -INFINITY});
    ck_assert(integers[0] == -2 && integers[1] == 0);
    ck_assert(integers[2] == INT64_MAX && integers[3] == INT64_MIN);
}
END_TEST

START_TEST(a_reshape_is_a_view_where_strides_allow)
{
    nns_view pixels = nns_view_create(&(nns_tensor){NNS_FP32, SHAPE(2, 6, 4, 5), NULL}, 1, 0);
    ck_assert(nns_view_fits(&pixels, NNS_CHANNELS_LAST));
    ck_assert(!nns_view_fits(&pixels, nns_row_major(&pixels.shape)));

    nns_view regrouped = pixels, flat = pixels;
    ck_assert(nns_view_reshape(&regrouped, &SHAPE(2, 3, 2, 20)));
    for (int i = 0; i < 4; i++)
        ck_assert_int_eq(regrouped.strides[i], ((int64_t[]){120, 2, 1, 6})[i]);
    ck_assert(!nns_view_reshape(&flat, &SHAPE(2, 120)));

    nns_view half = nns_view_slice(&pixels, 1, 3, 3), cropped = nns_view_slice(&pixels, 3, 1, 3);
    ck_assert(half.offset == 3 && nns_view_row_stride(&half, 1) == 6);
    ck_assert(nns_view_fits(&half, NNS_CHANNELS_LAST));
    ck_assert(!nns_view_fits(&half, (nns_layout){.inner_axis = 1, .packed = true}));
    ck_assert(!nns_view_fits(&cropped, NNS_CHANNELS_LAST));
}
END_TEST

Suite *test_suite(void)
{
    return suite_of("tensors",
                    (const TTest *[]){sizes_from_outside_are_checked, halves_round_to_nearest_even,
                                      reals_truncate_and_saturate_into_integers,
                                      a_reshape_is_a_view_where_strides_allow, NULL});
}
