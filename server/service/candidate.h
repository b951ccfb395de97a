/* A model version that is built aside, off the loop, and may then take the place of one served. */
#ifndef SERVER_SERVICE_CANDIDATE_H
#define SERVER_SERVICE_CANDIDATE_H

#include "service/batching.h"
#include "service/discover.h"
#include "service/file_set.h"
#include "service/parts.h"

#include <stdatomic.h>

/* What the caller sets is borrowed. Release the rest with candidate_free, also after a failure. */
typedef struct candidate {
    nns_engine *engine;
    const settings *settings;
    const struct repository *models;
    const atomic_bool *cancelled;
    const finding *found;
    nns_model *predecessor; /* whose shapes it is warmed on, or NULL */
    file_set *watched;      /* gains every file that it looks for, and the model's folders */
    bool was_batched;       /* the predecessor */
    bool may_ignore_config; /* if that is faulty */
    nns_status (*find_part)(struct candidate *self, const char *name, nns_model **part,
                            nns_error *err);

    file_set files;   /* those alone */
    file_set read;    /* and without the folders, in which a log or a checkpoint may be growing */
    nns_model *model; /* after a failure, only one that lacks operators: it still has a summary */
    model_config config;
    batching batching;
    sought_parts parts; /* for `find_part` to fill */
} candidate;

/* Loads, checks and warms it. NNS_CHANGED if a file changed while it was read. */
nns_status candidate_build(candidate *self, nns_error *err);

void candidate_free(candidate *self);

#endif
