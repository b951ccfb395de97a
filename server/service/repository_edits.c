#include "service/repository_edits.h"

#include <malloc.h>

typedef struct edit {
    repository *models;
    served_model *served;
    const finding *found;
    candidate *built;
    const nns_error *outcome;
    bool stays_listed, is_unreadable;
} edit;

static void expect(void *context)
{
    edit *self = context;
    self->served = repository_expect(self->models, self->found->name, self->found->version);
}

served_model *edit_expect(loop_caller *loop, repository *models, const finding *found)
{
    edit listing = {.models = models, .found = found};
    loop_call(loop, expect, &listing);
    return listing.served;
}

static void update(void *context)
{
    const edit *self = context;
    served_update(self->served, self->built, self->outcome);
}

void edit_update(loop_caller *loop, served_model *served, candidate *built,
                 const nns_error *outcome)
{
    loop_call(loop, update, &(edit){.served = served, .built = built, .outcome = outcome});
}

static void withdraw(void *context)
{
    const edit *self = context;
    served_withdraw(self->served, self->stays_listed);
}

void edit_withdraw(loop_caller *loop, served_model *served, bool stays_listed)
{
    loop_call(loop, withdraw, &(edit){.served = served, .stays_listed = stays_listed});
}

static void mark_unreadable(void *context)
{
    const edit *self = context;
    self->served->is_unreadable = self->is_unreadable;
}

void edit_mark_unreadable(loop_caller *loop, served_model *served, bool is_unreadable)
{
    loop_call(loop, mark_unreadable, &(edit){.served = served, .is_unreadable = is_unreadable});
}

typedef struct tidying {
    repository *models;
    sequences *states;
    bool by_layer, is_more_to_do;
    struct held_models unused;
} tidying;

static void tidy(void *context)
{
    tidying *self = context;
    self->is_more_to_do =
        repository_tidy(self->models, self->states, self->by_layer, &self->unused);
}

bool edit_tidy(loop_caller *loop, repository *models, sequences *states, bool by_layer)
{
    tidying work = {.models = models, .states = states, .by_layer = by_layer};
    loop_call(loop, tidy, &work);
    if (!SLIST_EMPTY(&work.unused)) {
        held_models_release(&work.unused);
        malloc_trim(0);
    }
    return work.is_more_to_do;
}
