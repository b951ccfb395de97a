#include "kernels/dots.h"

void nns_dots_plain(const nns_dots *dots)
{
    const int16_t *wide = dots->weights;
    const int8_t *narrow = dots->weights;
    for (int64_t row = 0, at = 0; row < dots->rows; row++) {
        uint64_t sum = 0;
        for (int64_t i = 0; i < dots->length; i++, at++)
            sum += (uint64_t)((int64_t)dots->a[row * dots->a_stride + i] *
                              (dots->wide ? wide[at] : narrow[at]));
        sum += dots->bias ? (uint64_t)dots->bias[row] : 0;
        dots->sums[row] =
            dots->multiplier ? nns_rescale_twice((int32_t)sum, *dots->multiplier) : (int64_t)sum;
    }
}
