/* The served models that a network is built from. All of it is for the loader's thread. */
#ifndef SERVER_SERVICE_PARTS_H
#define SERVER_SERVICE_PARTS_H

#include "codec/labels.h"

#include <sys/queue.h>

struct repository;

/* Each name that a loading asked for, and which build of it was ready then. Zeroed, it is empty. */
typedef SLIST_HEAD(sought_parts, sought_part) sought_parts;

/* A model that is being loaded, and the network that waits for it. */
typedef struct lineage {
    const char *name;
    const struct lineage *outer; /* or NULL */
    int depth;
} lineage;

bool lineage_includes(const lineage *self, const char *name);

/* A reference to the highest ready version of `name`. It is noted also if there is none. */
nns_status sought_parts_take(sought_parts *self, const struct repository *models,
                             const lineage *network, const char *name, nns_model **part,
                             nns_error *err);

/* Whether a loading would now find anything else. */
bool sought_parts_have_changed(const sought_parts *self, const struct repository *models);

void sought_parts_free(sought_parts *self);

/* Has `labels` inherit those of the parts of `network`. */
nns_status parts_pass_labels(const struct repository *models, const nns_model_info *network,
                             label_sets *labels, nns_error *err);

#endif
