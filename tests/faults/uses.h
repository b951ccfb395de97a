/* The things that are done with a loaded model, each with an outcome that can be compared. */
#ifndef TESTS_FAULTS_USES_H
#define TESTS_FAULTS_USES_H

#include "util/buffer.h"

#define MOST_REQUESTS 8

typedef struct subject {
    nns_engine *engine;
    nns_worker *worker;
    const char *path;
    buffer requests[MOST_REQUESTS]; /* infer bodies; there is at least one */
    size_t request_count;
    nns_model *model;
    nns_profile *profile; /* made once, since its times differ from run to run */
} subject;

typedef struct use {
    const char *name;
    nns_status (*run)(subject *on, buffer *out, nns_error *err);
} use;

/* The first answers each request in turn, carrying the state. A use without a name ends them. */
extern const use uses[];

#endif
