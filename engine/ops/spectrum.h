#ifndef NNS_OPS_SPECTRUM_H
#define NNS_OPS_SPECTRUM_H

#include "ir/operator.h"

/*
 * (x, axis, length?) to (its Fourier transform along the axis, work space). The last axis holds a
 * real number, or a real and an imaginary part. The signal is cut or padded to the length.
 */
extern const nns_op_type nns_op_fourier;

typedef struct nns_fourier_attributes {
    bool inverse;
    bool one_sided; /* the spectrum lacks its mirrored half, and an inverse's result is real */
} nns_fourier_attributes;

/*
 * (bands, transform's length, sample rate, lowest hertz, highest hertz) to FP64 [length / 2 + 1,
 * bands]: triangular filters, evenly spaced on the mel scale.
 */
extern const nns_op_type nns_op_mel_filters;

#endif
