/* Steps a recurrent cell through a sequence. Tiles are rows of the batch, which never meet. */
#ifndef NNS_KERNELS_RECURRENCE_H
#define NNS_KERNELS_RECURRENCE_H

#include "base/cell.h"
#include "kernels/kernels.h"

/* The operands, as in ops/recurrent.h. Those that are omitted are NULL. */
enum {
    NNS_RECURRENCE_X,
    NNS_RECURRENCE_WEIGHTS, /* NULL if they are packed already; else the run packs them */
    NNS_RECURRENCE_BIAS,
    NNS_RECURRENCE_FIRST_HIDDEN,
    NNS_RECURRENCE_FIRST_MEMORY,
    NNS_RECURRENCE_LENGTHS,
    NNS_RECURRENCE_PEEPHOLES,
    NNS_RECURRENCE_Y,
    NNS_RECURRENCE_HIDDEN,
    NNS_RECURRENCE_MEMORY,
    NNS_RECURRENCE_WORK, /* a row holds each gate, and one more block */
    NNS_RECURRENCE_PACKED,
    NNS_RECURRENCE_OPERANDS,
};

typedef struct nns_recurrence {
    const nns_kernels *kernels;
    nns_cell cell;
    int64_t steps, batch, units;
    int64_t row_strides[NNS_RECURRENCE_OPERANDS];
} nns_recurrence;

/* These two need only the kernels, the cell and the units. */
int64_t nns_recurrence_packed_floats(const nns_recurrence *problem);
void nns_recurrence_pack(const nns_recurrence *problem, const float *weights, const float *bias,
                         float *packed);

nns_kernel_function nns_run_recurrence;

#endif
