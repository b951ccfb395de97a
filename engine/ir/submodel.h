/*
 * An operator that runs another model, as a part of a composed network. Its operands are the
 * part's inputs and outputs, each followed by the variables.
 */
#ifndef NNS_IR_SUBMODEL_H
#define NNS_IR_SUBMODEL_H

#include "ir/layer.h"
#include "ir/operator.h"

extern const nns_op_type nns_op_submodel;

/* Its attributes. What they point to is the part's. */
typedef struct nns_submodel {
    size_t site; /* counts the submodels of a net, in order */
    size_t part; /* counts the different models among them */
    const struct nns_graph *graph;
    const nns_tensor_info *inputs;
    size_t input_count;
    bool dims_are_hints;
    int first_layer; /* where the copy of its layers starts, in the network's table */
} nns_submodel;

/* With the site, it ends the names of a part's values in that copy. No loader makes such a name. */
#define NNS_SUBMODEL_SUFFIX "#%zu@"

/* NNS_BAD_INPUT unless the part would take this input from a request. */
nns_status nns_submodel_check(const nns_submodel *submodel, int input, const nns_tensor *tensor,
                              nns_error *err);

/*
 * A part's layers keep their names, which other parts may have too. This puts before `*name` the
 * steps that lead to the layer: "outer/inner/conv2d_0". With a NULL name it gives those alone.
 */
nns_status nns_qualify_name(const nns_layer *layer, const char **name, nns_region *region,
                            nns_error *err);

#endif
