/* A net.json between its parsing and its lowering: what the files of the loader share. */
#ifndef NNS_FORMATS_COMPOSE_NETWORK_H
#define NNS_FORMATS_COMPOSE_NETWORK_H

#include "formats/compose/step.h"

#include <jansson.h>

#define NNS_MAX_NETWORK_BYTES (1 << 20)
#define NNS_MAX_NETWORK_STEPS 1024
/* With those of its parts, for each use of them. Networks that nest each other can double it. */
#define NNS_MAX_NETWORK_LAYERS 100000

/* All of it lies in the builder's scratch region, and its names in the JSON. */
typedef struct nns_network {
    nns_builder *b;
    nns_part_source *parts;
    NNS_LIST(nns_step *) steps; /* the first is the network itself, as a list */
    NNS_LIST(nns_flow *) flows;
    nns_names names; /* to `flows` */
    size_t layer_count, site_count, unnamed_lists;
    int depth;
    const nns_step *at; /* that a failure is about */
} nns_network;

/* ---- document.c ---- */

nns_status nns_network_read(nns_files *files, nns_budget *budget, json_t **root, nns_error *err);

/* "a list", "text" and so on. */
const char *nns_json_kind(const json_t *value);

/* Refuses any key but the known ones, which end with NULL, and suggests the nearest. */
nns_status nns_json_check_keys(json_t *object, const char *const *known, nns_error *err);

/* ---- parse.c ---- */

nns_status nns_network_parse(nns_network *n, json_t *root);

/* ---- parse_attributes.c ---- */

nns_status nns_step_check_no_loose_attribute(nns_step *s, json_t *step);
nns_status nns_step_parse_attributes(nns_step *s, json_t *attributes);

/* `key` is any name of one that the step's type has. */
nns_status nns_step_add_attribute(nns_step *s, const char *key, json_t *value);

/* ---- wiring.c ---- */

/* Each adds an operand to the step. A result that is given no name has a flow all the same. */
nns_status nns_network_read_name(nns_network *n, nns_step *s, const json_t *name);
nns_status nns_network_write_name(nns_network *n, nns_step *s, const json_t *name);

/* Once its steps are parsed, gives a list its operands. Those that it declares may be NULL. */
nns_status nns_network_close_list(nns_network *n, nns_step *list, const json_t *inputs,
                                  const json_t *outputs);

/* Once all are parsed: what a later step reads is an output of the lists that it comes from. */
nns_status nns_network_finish_lists(nns_network *n);

/* ---- step_model.c ---- */

extern const nns_step_type nns_model_step;

/* ---- part_layers.c ---- */

/* Copies the layers of a model into the table, after the layer of the step that has just run it. */
nns_status nns_step_nest_layers(const nns_step *s);

#endif
