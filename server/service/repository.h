/*
 * The models that are served, by name and version. Only the loop changes them, and only while the
 * loader waits for that, so the loader's thread may read all but the traffic and the queues.
 */
#ifndef SERVER_SERVICE_REPOSITORY_H
#define SERVER_SERVICE_REPOSITORY_H

#include "service/kernel_totals.h"
#include "service/model_origin.h"
#include "service/sequences.h"
#include "service/traffic.h"

/* The repository's reference. It is the last to go, so no request has to free a model. */
typedef struct held_model {
    nns_model *model;
    SLIST_ENTRY(held_model) link;
} held_model;

SLIST_HEAD(held_models, held_model);

/* A name and version, which keeps its queue and its counters while models come and go in it. */
typedef struct served_model {
    char *name;
    char *version;
    nns_model *model; /* NULL until it has loaded; one that is not ready still has a summary */
    model_config config;
    batching batching;

    bool loading; /* for the first time */
    bool ready;
    bool is_leaving;    /* it is no longer ready, but its open sequences go on */
    bool is_unloaded;   /* on request: it stays listed */
    bool is_removed;    /* it stays listed only until nothing runs on it */
    bool is_unreadable; /* its files could not be looked at */
    nns_error why_not_ready;
    nns_error last_load; /* its outcome */
    uint64_t successful_loads, failed_loads;
    double loaded_time; /* in seconds since 1970 */

    struct held_models held;    /* `model`, and those before it that are still in use */
    kernel_totals past_kernels; /* of those that are not */
    model_origin origin;

    int references;
    task_queue queue;
    sequence_table sequences;
    traffic traffic;
    TAILQ_ENTRY(served_model) link;
} served_model;

/* A request holds the entry until it is answered. Both are for the loop's thread. */
served_model *served_retain(served_model *served);
void served_release(served_model *served);

/*
 * Records a candidate's outcome, and takes over its model, config and batching: if it is good, or
 * if nothing better is there.
 */
void served_update(served_model *served, candidate *built, const nns_error *outcome);

/* It takes no more requests but those of its open sequences. */
void served_withdraw(served_model *served, bool stays_listed);

/* Whether it is no longer meant to be ready. */
bool served_is_withdrawn(const served_model *served);

/* Why a ready version serves older files than those on disk; NULL if it does not. */
const char *served_why_stale(const served_model *served);

/*
 * Of every model that it has had, but only for the layers of those that it still holds. `totals`
 * starts empty; free it even after a failure.
 */
nns_status served_kernel_totals(const served_model *served, bool by_layer, kernel_totals *totals,
                                nns_error *err);

/* Ordered by name, then by rising version. */
typedef TAILQ_HEAD(repository, served_model) repository;

void repository_init(repository *self);
void repository_free(repository *self);

/* Lists a version as loading, whether it is new or was withdrawn. NULL if memory has run out. */
served_model *repository_expect(repository *self, const char *name, const char *version);

/*
 * Moves the models that nothing uses any more to `unused`, and drops the removed versions that have
 * none left. Returns whether more will be to do. `states` may be NULL.
 */
bool repository_tidy(repository *self, sequences *states, bool by_layer,
                     struct held_models *unused);
void held_models_release(struct held_models *self);

/* Without a version: the highest that is ready, else leaving, else any. NULL if there is none. */
served_model *repository_find(const repository *self, const char *name, const char *version);

/* Among the names that are served. Its hint is empty if `name` is one of them. */
nns_nearest repository_nearest(const repository *self, const char *name);

/* The lowest version of a name, and the one after `served`; withdrawn ones too. Else NULL. */
served_model *repository_first_version(const repository *self, const char *name);
served_model *served_next_version(const served_model *served);

/* Without those that are withdrawn. */
size_t repository_count(const repository *self);
size_t repository_count_ready(const repository *self);

#endif
