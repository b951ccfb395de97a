/* Makes the repository follow the disk. All of it runs on the loader's thread, and may block. */
#ifndef SERVER_SERVICE_RESCAN_H
#define SERVER_SERVICE_RESCAN_H

#include "service/loop_call.h"
#include "service/repository.h"

#include <sys/types.h>

/* All of it is borrowed. */
typedef struct loader_options {
    nns_engine *engine;
    const settings *settings;
    char *const *arguments; /* each MODEL or NAME=MODEL */
    size_t argument_count;
    repository *models;
    sequences *sequences; /* optional */
    /* On the loader's thread. */
    void (*on_ready)(const served_model *served);
} loader_options;

typedef enum rescan_kind {
    RESCAN_SETTLED, /* takes the changes that have been quiet for long enough */
    RESCAN_CHANGED, /* takes every change, and tries again what failed for a passing cause */
    RESCAN_FORCED,  /* loads what has not changed, too */
} rescan_kind;

/* Set the first two, and zero the rest. */
typedef struct rescanner {
    loader_options options;
    loop_caller *loop;
    atomic_bool cancelled;

    findings found;
    uint64_t scan;
    nns_status scan_status; /* unless it is NNS_OK, what was not found may still be there */
    dev_t device;           /* of the models folder, when it last held any */
    name_set unloaded_names;
    bool is_untidy; /* a model that is no longer served has yet to be freed */
    uint64_t builds;
    const lineage *loading; /* the innermost, since a network has its parts loaded first */
} rescanner;

/* Before the thread starts: lists every version as loading. Fails on what must stop a start. */
nns_status rescan_prepare(const loader_options *options, nns_error *err);

/* Looks at what there is, for the three that follow. */
void rescan_begin(rescanner *self, bool warns);

void rescan_all(rescanner *self, rescan_kind kind);

/* NNS_NOT_FOUND only if there is no such model. No message shows a path. */
nns_status rescan_load(rescanner *self, const char *name, nns_error *err);
nns_status rescan_unload(rescanner *self, const char *name, nns_error *err);

/* Frees the models that nothing uses any more. */
void rescan_tidy(rescanner *self);

void rescanner_free(rescanner *self);

#endif
