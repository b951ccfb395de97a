/* The instruction sets that this build has kernels for. */
#ifndef NNS_KERNELS_BACK_ENDS_H
#define NNS_KERNELS_BACK_ENDS_H

#include "kernels/kernels.h"

/* The best at or below `cap` that this CPU runs. */
nns_isa nns_best_isa(nns_isa cap);

#endif
