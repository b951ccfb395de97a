/*
 * Weights in the order that the kernels read them. A packed matrix is a row of panels; a panel is
 * its columns' bias and then their weights, one depth after another, padded with zeros to whole
 * vectors.
 */
#ifndef NNS_KERNELS_PACK_H
#define NNS_KERNELS_PACK_H

#include "kernels/kernels.h"

/* A matrix whose depth is `taps` runs of `channels`. A plain one has one tap. */
typedef struct nns_pack_source {
    const float *weights;
    int64_t taps, tap_stride;
    int64_t channels, channel_stride;
    int64_t columns, column_stride;
    const float *bias; /* optional */
} nns_pack_source;

int64_t nns_panel_count(const nns_kernels *kernels, int64_t columns);
int64_t nns_packed_floats(const nns_kernels *kernels, int64_t depth, int64_t columns);

/* `packed` is the start of the whole matrix. */
void nns_pack_panel(const nns_kernels *kernels, const nns_pack_source *source, int64_t panel,
                    float *packed);
void nns_pack_matrix(const nns_kernels *kernels, const nns_pack_source *source, float *packed);

/* Panels of one vector, where a column is a channel. It takes as many floats as a matrix does. */
void nns_pack_depthwise(const nns_kernels *kernels, const nns_pack_source *source, float *packed);

#endif
