/* The instruction sets that this build has kernels for. */
#ifndef NNS_KERNELS_BACK_ENDS_H
#define NNS_KERNELS_BACK_ENDS_H

#include "kernels/kernels.h"

/* The best at or below `cap` that this CPU runs. */
nns_isa nns_best_isa(nns_isa cap);

/*
 * The kernels for runs of `width` elements: these, or AVX2's where AVX-512's vectors would be too
 * empty. Whatever one table has packed, only that table can read.
 */
const nns_kernels *nns_kernels_for(const nns_kernels *kernels, int64_t width);

#endif
