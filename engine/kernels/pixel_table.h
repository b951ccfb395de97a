/* RGB bytes to floats, through a table for each channel of the result. */
#ifndef NNS_KERNELS_PIXEL_TABLE_H
#define NNS_KERNELS_PIXEL_TABLE_H

#include "base/pixels.h"
#include "kernels/kernels.h"

/* Its operands are the floats and the pixels. */
typedef struct nns_pixel_table_problem {
    nns_pixel_rows in; /* without data */
    int channels;      /* one is grey */
    int sources[NNS_RGB];
    int64_t channel_stride, pixel_stride; /* of the result */
    float tables[NNS_RGB][UINT8_MAX + 1];
} nns_pixel_table_problem;

/* The luma of ITU-R 601, in Pillow's 16 bits. */
static inline uint8_t nns_grey_of(const uint8_t *rgb)
{
    return (uint8_t)((19595 * rgb[0] + 38470 * rgb[1] + 7471 * rgb[2] + (1 << 15)) >> 16);
}

nns_kernel_function nns_run_pixel_table;

#endif
