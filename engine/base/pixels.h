/* Images of RGB bytes, as decoders and kernels share them. */
#ifndef NNS_BASE_PIXELS_H
#define NNS_BASE_PIXELS_H

#include <stdint.h>

/* The bytes of a pixel. */
#define NNS_RGB 3

typedef struct nns_pixel_rows {
    uint8_t *data;
    int64_t height, width;
    int64_t stride; /* in bytes */
} nns_pixel_rows;

#endif
