/*
 * Groups elementwise nodes with each other, and with the convolution or product before them. It
 * changes no weight and depends on shapes and on what is asked for, so it is part of planning.
 */
#ifndef NNS_PASSES_FUSE_H
#define NNS_PASSES_FUSE_H

#include "ir/shapes.h"

/* A group runs as one kernel, at the place of its last node, and only that node's output exists. */
typedef struct nns_fusion {
    int first; /* for a group's last node, its first; NNS_NONE for the others */
    int next;  /* in its group, or NNS_NONE */
} nns_fusion;

/*
 * Groups the nodes from `first` up to `end`. `runs` and `fusions` go by node, the others by value:
 * `kept` marks those that must exist, and `readers` is work space, zero for these nodes' outputs.
 */
nns_status nns_fuse(const nns_shapes *shapes, int first, int end, const bool *runs,
                    const bool *kept, int *readers, nns_fusion *fusions, nns_error *err);

#endif
