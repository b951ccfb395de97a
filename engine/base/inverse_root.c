#include "base/inverse_root.h"

#define POINT 28 /* bits after it, in Newton's iteration */

/* Puts back the point that each of some products has moved by three bits. */
static int32_t restore(int32_t x, int products)
{
    return (int32_t)nns_clamp(x * ((int64_t)1 << (31 - POINT) * products), INT32_MIN, INT32_MAX);
}

nns_multiplier nns_inverse_root(int32_t x)
{
    if (x <= 1)
        return (nns_multiplier){INT32_MAX, 0};
    int exponent = -11;
    for (; x >= 1 << (POINT + 1); exponent--)
        x /= 4;
    for (; x < 1 << (POINT - 1); exponent++)
        x *= 4;

    int32_t half_x = nns_shift_rounding(x >> 1, 1), root = 1 << POINT;
    for (int i = 0; i < 5; i++) {
        int32_t cube = restore(nns_high_product(nns_high_product(root, root), root), 2);
        root =
            restore(nns_high_product(3 << (POINT - 1), root) - nns_high_product(half_x, cube), 1);
    }
    root = nns_high_product(root, (int32_t)lround(ldexp(M_SQRT1_2, 31)));
    return exponent > 0 ? (nns_multiplier){(int32_t)((uint32_t)root << exponent), 0}
                        : (nns_multiplier){root, exponent};
}
