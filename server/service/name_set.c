#include "service/name_set.h"

#include "util/fail.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static int compare(const void *left, const void *right)
{
    return strcmp(left, right);
}

bool name_set_has(const name_set *self, const char *name)
{
    return tfind(name, &self->tree, compare) != NULL;
}

nns_status name_set_add(name_set *self, const char *name, nns_error *err)
{
    if (name_set_has(self, name))
        return NNS_OK;
    char *copy = strdup(name);
    if (!copy || !tsearch(copy, &self->tree, compare)) {
        free(copy);
        return fail_no_memory(err);
    }
    self->count++;
    return NNS_OK;
}

void name_set_remove(name_set *self, const char *name)
{
    char **found = tfind(name, &self->tree, compare);
    if (!found)
        return;
    char *copy = *found;
    tdelete(name, &self->tree, compare);
    free(copy);
    self->count--;
}

typedef struct visitor {
    void (*visit)(const char *name, void *context);
    void *context;
} visitor;

static void visit_node(const void *node, VISIT when, void *context)
{
    const visitor *self = context;
    if (when == postorder || when == leaf)
        self->visit(*(char *const *)node, self->context);
}

void name_set_visit(const name_set *self, void (*visit)(const char *name, void *context),
                    void *context)
{
    twalk_r(self->tree, visit_node, &(visitor){visit, context});
}

void name_set_free(name_set *self)
{
    tdestroy(self->tree, free);
    *self = (name_set){0};
}
