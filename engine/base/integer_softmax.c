#include "base/integer_softmax.h"

#include "base/fixed_functions.h"

/* A sum so large that the shift would pass 31 bits leaves nothing of any entry. */
static nns_softmax_row dividing(const int32_t *table, int32_t fraction, int shift)
{
    return (nns_softmax_row){table, shift > 31 ? 0 : fraction, 0, (int)nns_clamp(shift, 0, 31)};
}

nns_softmax_row nns_softmax_row_of(const nns_integer_softmax *how, const int32_t *exponentials,
                                   const void *extra, int64_t sum)
{
    int sum_bits = 31 - nns_softmax_dropped_bits(how);
    sum = nns_max(sum, 1);
    if (how->method == NNS_SOFTMAX_LOGARITHM) {
        int32_t logarithm =
            nns_fixed_log((int32_t)nns_clamp(sum, 1 << sum_bits, INT32_MAX), sum_bits);
        return (nns_softmax_row){extra, .offset = -logarithm, .shift = NNS_EXPONENT_BITS - 4};
    }
    if (how->method == NNS_SOFTMAX_SERIES) {
        nns_multiplier inverse = nns_fixed_reciprocal(sum);
        int result_bits = how->output.dtype == NNS_INT16 ? 16 : 8;
        return dividing(exponentials, inverse.fraction,
                        31 - sum_bits - inverse.exponent - result_bits);
    }
    /* The sum's leading bits, from 1 to 2, are spread over the range of INT16. */
    int highest = nns_highest_bit(sum);
    int64_t leading = ((sum << (62 - highest) >> 45) + 1) >> 1;
    int32_t place = (int32_t)nns_min(leading - (1 << 16) + INT16_MIN, INT16_MAX);
    return dividing(exponentials, nns_interpolate_knots(extra, place) * (1 << 15), highest);
}
