#include "service/repository.h"

#include "util/fail.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

/* What the versions of a name share. */
typedef struct family {
    sequence_index sequences;
    size_t members;
} family;

static family *family_of(const served_model *served)
{
    return CONTAINER_OF(served->sequences.index, family, sequences);
}

void held_models_release(struct held_models *self)
{
    for (held_model *held; (held = SLIST_FIRST(self));) {
        SLIST_REMOVE_HEAD(self, link);
        nns_model_release(held->model);
        free(held);
    }
}

served_model *served_retain(served_model *served)
{
    served->references++;
    return served;
}

void served_release(served_model *served)
{
    if (--served->references > 0)
        return;
    if (served->sequences.index && --family_of(served)->members == 0)
        free(family_of(served));
    model_config_free(&served->config);
    held_models_release(&served->held);
    kernel_totals_free(&served->past_kernels);
    model_origin_free(&served->origin);
    free(served->name);
    free(served->version);
    free(served);
}

/* The model stays held, for what still runs on it. */
static void vacate(served_model *served)
{
    model_config_free(&served->config);
    served->model = NULL;
    served->batching = (batching){0};
    served->is_leaving = false;
}

static nns_status take_over(served_model *served, candidate *built, nns_error *err)
{
    held_model *held = malloc(sizeof *held);
    if (!held)
        return fail_no_memory(err);
    vacate(served);
    served->model = held->model = built->model;
    SLIST_INSERT_HEAD(&served->held, held, link);
    served->config = built->config;
    served->batching = built->batching;
    served->sequences.idle_ns = built->config.sequence_idle_ns;
    built->model = NULL;
    built->config = (model_config){0};
    return NNS_OK;
}

void served_update(served_model *served, candidate *built, const nns_error *outcome)
{
    served->last_load = *outcome;
    served->loading = false;
    if (outcome->status == NNS_OK && take_over(served, built, &served->last_load) == NNS_OK) {
        served->ready = true;
        served->successful_loads++;
        served->loaded_time = (double)time(NULL);
        return;
    }
    served->failed_loads++;
    served->why_not_ready = served->last_load;
    if (served->ready || served->is_leaving)
        return;
    vacate(served);
    if (outcome->status != NNS_OK && built->model)
        take_over(served, built, &served->why_not_ready);
}

void served_withdraw(served_model *served, bool stays_listed)
{
    served->is_leaving |= served->ready;
    if (!served->is_leaving)
        vacate(served);
    served->ready = served->loading = false;
    served->is_unloaded = stays_listed;
    served->is_removed = !stays_listed;
    nns_fail(&served->why_not_ready, NNS_NOT_FOUND, stays_listed ? "unloaded" : "removed");
}

bool served_is_withdrawn(const served_model *served)
{
    return served->is_unloaded || served->is_removed;
}

const char *served_why_stale(const served_model *served)
{
    if (served->ready && served->last_load.status != NNS_OK)
        return served->last_load.message;
    return served->ready && served->is_unreadable ? "its files cannot be read" : NULL;
}

static nns_status add_held(const served_model *served, bool by_layer, kernel_totals *totals,
                           nns_error *err)
{
    for (const held_model *held = SLIST_FIRST(&served->held); held; held = SLIST_NEXT(held, link))
        TRY(kernel_totals_add_model(totals, held->model, by_layer, err));
    return NNS_OK;
}

nns_status served_kernel_totals(const served_model *served, bool by_layer, kernel_totals *totals,
                                nns_error *err)
{
    kernel_totals held = {0};
    nns_status status = add_held(served, by_layer, &held, err);
    if (status == NNS_OK)
        status =
            kernel_totals_add(totals, served->past_kernels.items, served->past_kernels.count, err);
    kernel_totals_drop_other_layers(totals, &held);
    if (status == NNS_OK)
        status = kernel_totals_add(totals, held.items, held.count, err);
    kernel_totals_free(&held);
    return status;
}

void repository_init(repository *self)
{
    TAILQ_INIT(self);
}

void repository_free(repository *self)
{
    for (served_model *served = TAILQ_FIRST(self), *next; served; served = next) {
        next = TAILQ_NEXT(served, link);
        served_release(served);
    }
    TAILQ_INIT(self);
}

static int compare(const served_model *served, const char *name, const char *version)
{
    int by_name = strcmp(served->name, name);
    return by_name ? by_name : strverscmp(served->version, version);
}

static served_model *create(const char *name, const char *version, const served_model *sibling)
{
    served_model *made = calloc(1, sizeof *made);
    if (!made)
        return NULL;
    made->references = 1;
    made->name = strdup(name);
    made->version = strdup(version);
    family *shared = sibling ? family_of(sibling) : calloc(1, sizeof *shared);
    if (shared) {
        shared->members++;
        made->sequences.index = &shared->sequences;
    }
    if (made->name && made->version && shared)
        return made;
    served_release(made);
    return NULL;
}

served_model *repository_expect(repository *self, const char *name, const char *version)
{
    served_model *later = TAILQ_FIRST(self);
    while (later && compare(later, name, version) < 0)
        later = TAILQ_NEXT(later, link);

    served_model *served = later;
    if (!later || compare(later, name, version) != 0) {
        served = create(name, version, repository_first_version(self, name));
        if (!served)
            return NULL;
        if (later)
            TAILQ_INSERT_BEFORE(later, served, link);
        else
            TAILQ_INSERT_TAIL(self, served, link);
    }
    served->is_unloaded = served->is_removed = false;
    served->loading = true;
    nns_fail(&served->why_not_ready, NNS_NOT_FOUND, "it is still loading");
    return served;
}

/* Each export may name its layers anew, so those that a whole load has lacked are forgotten. */
static nns_status keep_counters(served_model *served, nns_model *old, bool by_layer, nns_error *err)
{
    kernel_totals held = {0};
    nns_status status = add_held(served, by_layer, &held, err);
    if (status == NNS_OK)
        kernel_totals_drop_other_layers(&served->past_kernels, &held);
    kernel_totals_free(&held);
    TRY(status);
    return kernel_totals_add_model(&served->past_kernels, old, by_layer, err);
}

/* Returns whether any that it no longer serves is left. */
static bool let_go_of_unused(served_model *served, bool by_layer, struct held_models *unused)
{
    bool any_left = false;
    for (held_model *held = SLIST_FIRST(&served->held), *next; held; held = next) {
        next = SLIST_NEXT(held, link);
        nns_error err;
        if (held->model == served->model)
            continue;
        if (nns_model_is_shared(held->model) ||
            keep_counters(served, held->model, by_layer, &err) != NNS_OK) {
            any_left = true;
            continue;
        }
        SLIST_REMOVE(&served->held, held, held_model, link);
        SLIST_INSERT_HEAD(unused, held, link);
    }
    return any_left;
}

bool repository_tidy(repository *self, sequences *states, bool by_layer, struct held_models *unused)
{
    bool is_more_to_do = false;
    for (served_model *served = TAILQ_FIRST(self), *next; served; served = next) {
        next = TAILQ_NEXT(served, link);
        bool has_sequences = (served->is_leaving || served->is_removed) && states &&
                             sequences_use(states, &served->sequences);
        if (served->is_leaving && !has_sequences)
            vacate(served);
        if (let_go_of_unused(served, by_layer, unused) || has_sequences ||
            (served->is_removed && served->references > 1)) {
            is_more_to_do = true;
        } else if (served->is_removed) {
            TAILQ_REMOVE(self, served, link);
            served_release(served);
        }
    }
    return is_more_to_do;
}

served_model *repository_first_version(const repository *self, const char *name)
{
    served_model *served = TAILQ_FIRST(self);
    while (served && strcmp(served->name, name) != 0)
        served = TAILQ_NEXT(served, link);
    return served;
}

served_model *served_next_version(const served_model *served)
{
    served_model *next = TAILQ_NEXT(served, link);
    return next && family_of(next) == family_of(served) ? next : NULL;
}

static int rank(const served_model *served)
{
    return served->ready ? 2 : served->is_leaving;
}

served_model *repository_find(const repository *self, const char *name, const char *version)
{
    served_model *found = NULL;
    for (served_model *served = repository_first_version(self, name); served;
         served = served_next_version(served)) {
        if ((served->is_removed && !served->is_leaving) ||
            (version && strcmp(served->version, version) != 0))
            continue;
        if (!found || rank(served) >= rank(found))
            found = served;
    }
    return found;
}

nns_nearest repository_nearest(const repository *self, const char *name)
{
    nns_nearest nearest = {.mistaken = name};
    if (repository_first_version(self, name))
        return nearest;
    for (const served_model *served = TAILQ_FIRST(self); served;
         served = TAILQ_NEXT(served, link)) {
        if (!served->is_removed)
            nns_nearest_offer(&nearest, served->name);
    }
    return nearest;
}

size_t repository_count(const repository *self)
{
    size_t count = 0;
    for (const served_model *served = TAILQ_FIRST(self); served; served = TAILQ_NEXT(served, link))
        count += !served_is_withdrawn(served);
    return count;
}

size_t repository_count_ready(const repository *self)
{
    size_t count = 0;
    for (const served_model *served = TAILQ_FIRST(self); served; served = TAILQ_NEXT(served, link))
        count += served->ready;
    return count;
}
