/* A model as one tree of its modules and layers. A branch or a loop holds those of its body. */
#ifndef NNS_REPORT_OUTLINE_H
#define NNS_REPORT_OUTLINE_H

#include "report/modules.h"

typedef struct nns_outline_node {
    const char *name;                      /* a module's is its whole path */
    int parent, first_child, next_sibling; /* or NNS_NONE */
    int depth;                             /* 0 for the root */
    size_t child_count;
} nns_outline_node;

/*
 * The layers are the first nodes, by index. The root follows them, and the modules follow it.
 * Siblings go by their last layer, since a file may prepare all its weights at the start.
 */
typedef struct nns_outline {
    NNS_LIST(nns_outline_node) nodes;
    int root;
} nns_outline;

/*
 * A module that holds one thing, or is the only thing in its net, is left out: its node is no one's
 * child. The names of the others are made in `names`, and the rest in `scratch`.
 */
nns_status nns_outline_build(const nns_import *import, const char *const *paths, nns_region *names,
                             nns_region *scratch, nns_outline *outline, nns_error *err);

#endif
