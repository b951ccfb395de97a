/* The models that are served, by name and version. It belongs to the loop's thread. */
#ifndef SERVER_SERVICE_REPOSITORY_H
#define SERVER_SERVICE_REPOSITORY_H

#include "service/batching.h"
#include "service/sequences.h"
#include "service/traffic.h"

#define DEFAULT_VERSION "1"

/* A name and version. It lasts as long as the repository; requests retain the model in it. */
typedef struct served_model {
    char *name;
    char *version;
    char *path;
    nns_model *model; /* NULL until it has loaded; one that is not ready still has a summary */
    bool loading;
    bool ready;
    bool is_leaving; /* it is no longer ready, but its open sequences go on */
    nns_error why_not_ready;
    model_config config;
    batching batching;
    int references;
    task_queue queue;
    sequence_table sequences;
    traffic traffic;
    TAILQ_ENTRY(served_model) link;
} served_model;

/* A request holds the entry until it is answered. Both are for the loop's thread. */
served_model *served_retain(served_model *served);
void served_release(served_model *served);

sequence_table *served_sequences(served_model *served);

/* Ordered by name, then by rising version. */
typedef TAILQ_HEAD(repository, served_model) repository;

void repository_init(repository *self);
void repository_free(repository *self);

/* Adds a model that is yet to be loaded, with copies of the strings. */
nns_status repository_add(repository *self, const char *name, const char *version, const char *path,
                          nns_error *err);

/* Without a version: the highest that is ready, else the highest. NULL if there is none. */
served_model *repository_find(const repository *self, const char *name, const char *version);

size_t repository_count(const repository *self);
size_t repository_count_ready(const repository *self);

#endif
