/* The layer table: a file's operators in its own words, for summaries, profiles and messages. */
#ifndef NNS_IR_LAYER_H
#define NNS_IR_LAYER_H

#include <nnservd.h>

typedef struct nns_layer_operand {
    nns_tensor_info declared; /* the file's name (NULL if omitted), and its type and shape if any */
    const char *value;        /* its name in the nets, unique in the model; NULL if it has none */
} nns_layer_operand;

typedef struct nns_layer {
    const char *name;
    const char *type;
    const char *scope;  /* its module's path, where the file gives one beside the name; or NULL */
    const char *domain; /* with `opset`, where the format versions its operators; else NULL */
    int64_t opset;
    int index; /* in the model's one table, where a layer comes before those nested in it */
    const struct nns_layer *parent; /* the branch, loop or network that holds it, or NULL */
    const struct nns_import *part;  /* of a step that runs a model, whose layers follow this one */
    const nns_attribute *attributes;
    size_t attribute_count;
    const nns_layer_operand *inputs;
    size_t input_count;
    const nns_layer_operand *outputs;
    size_t output_count;
    bool is_group;    /* it only holds other layers, whose names are the enclosing net's */
    bool unsupported; /* then a placeholder stands for it in the net */
    const char *unsupported_reason; /* NULL if the whole type is unknown */
} nns_layer;

#endif
