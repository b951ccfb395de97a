/* The kernel counters of several models together, which outlive those models. */
#ifndef SERVER_SERVICE_KERNEL_TOTALS_H
#define SERVER_SERVICE_KERNEL_TOTALS_H

#include <nnservd.h>

/* Zeroed, it is empty. */
typedef struct kernel_totals {
    nns_kernel_counter *items; /* sorted; one allocation, with the names after the counters */
    size_t count;
} kernel_totals;

/* After a failure of either, `self` is as it was. */
nns_status kernel_totals_add(kernel_totals *self, const nns_kernel_counter *counters, size_t count,
                             nns_error *err);
nns_status kernel_totals_add_model(kernel_totals *self, nns_model *model, bool by_layer,
                                   nns_error *err);

/* Drops the counters that have a layer, unless `current` has one of the same names. */
void kernel_totals_drop_other_layers(kernel_totals *self, const kernel_totals *current);

void kernel_totals_free(kernel_totals *self);

#endif
