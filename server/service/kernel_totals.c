#include "service/kernel_totals.h"

#include "util/fail.h"

#include <stdlib.h>
#include <string.h>

static int compare_names(const void *left, const void *right)
{
    const nns_kernel_counter *a = left, *b = right;
    int by_kernel = strcmp(a->kernel, b->kernel);
    return by_kernel || !a->layer || !b->layer ? by_kernel : strcmp(a->layer, b->layer);
}

static size_t name_bytes(const nns_kernel_counter *counters, size_t count)
{
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes +=
            strlen(counters[i].kernel) + (counters[i].layer ? strlen(counters[i].layer) : 0) + 2;
    return bytes;
}

static const char *keep_name(char **room, const char *name)
{
    const char *kept = *room;
    *room = stpcpy(*room, name) + 1;
    return kept;
}

nns_status kernel_totals_add(kernel_totals *self, const nns_kernel_counter *counters, size_t count,
                             nns_error *err)
{
    if (count == 0)
        return NNS_OK;
    size_t all = self->count + count, distinct = 0;
    nns_kernel_counter *items = malloc(all * sizeof *items + name_bytes(counters, count) +
                                       name_bytes(self->items, self->count));
    if (!items)
        return fail_no_memory(err);
    for (size_t i = 0; i < all; i++)
        items[i] = i < count ? counters[i] : self->items[i - count];
    qsort(items, all, sizeof *items, compare_names);

    char *room = (char *)(items + all);
    for (size_t i = 0; i < all; i++) {
        nns_kernel_counter next = items[i];
        if (distinct > 0 && compare_names(&items[distinct - 1], &next) == 0) {
            items[distinct - 1].calls += next.calls;
            items[distinct - 1].macs += next.macs;
            items[distinct - 1].ns += next.ns;
        } else {
            next.kernel = keep_name(&room, next.kernel);
            next.layer = next.layer ? keep_name(&room, next.layer) : NULL;
            items[distinct++] = next;
        }
    }
    free(self->items);
    *self = (kernel_totals){items, distinct};
    return NNS_OK;
}

nns_status kernel_totals_add_model(kernel_totals *self, nns_model *model, bool by_layer,
                                   nns_error *err)
{
    nns_kernel_counter *counters;
    size_t count;
    TRY(nns_model_kernel_counters(model, by_layer, &counters, &count, err));
    nns_status status = kernel_totals_add(self, counters, count, err);
    nns_free(counters);
    return status;
}

static bool has_counter(const kernel_totals *self, const nns_kernel_counter *like)
{
    return self->count > 0 && bsearch(like, self->items, self->count, sizeof *like, compare_names);
}

void kernel_totals_drop_other_layers(kernel_totals *self, const kernel_totals *current)
{
    size_t kept = 0;
    for (size_t i = 0; i < self->count; i++)
        if (!self->items[i].layer || has_counter(current, &self->items[i]))
            self->items[kept++] = self->items[i];
    self->count = kept;
}

void kernel_totals_free(kernel_totals *self)
{
    free(self->items);
    *self = (kernel_totals){0};
}
