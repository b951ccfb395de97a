#ifndef NNS_RUNTIME_ENGINE_H
#define NNS_RUNTIME_ENGINE_H

#include "runtime/program.h"
#include "runtime/roofline.h"

/* A program whose plans the budget may evict. */
typedef struct nns_evictable {
    nns_program *program;
    struct nns_evictable *next;
} nns_evictable;

struct nns_engine {
    nns_engine_options settings;
    int cpus; /* that one run can use */
    nns_budget budget;
    nns_kernels kernels;
    nns_pool *pool;
    nns_roofline roofline;
    pthread_mutex_t lock;
    nns_evictable *evictables;
};

void nns_engine_add_evictable(nns_engine *engine, nns_evictable *evictable);
void nns_engine_remove_evictable(nns_engine *engine, nns_evictable *evictable);

#endif
