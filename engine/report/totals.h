/* Adds a profile's kernels up, by name and by module. */
#ifndef NNS_REPORT_TOTALS_H
#define NNS_REPORT_TOTALS_H

#include "report/outline.h"

/* Sets `kernel_names` and `by_kernel`. */
nns_status nns_total_by_kernel(nns_profile *profile, nns_error *err);

/* What counts for one layer: a whole kernel, or a stage of it. */
typedef struct nns_portion {
    const nns_kernel_profile *kernel;
    int layer; /* or NNS_NONE */
    uint64_t ns;
    int64_t macs;
} nns_portion;

typedef NNS_LIST(nns_portion) nns_portion_list;

/* The portions of a kernel follow each other. */
nns_status nns_total_by_module(nns_profile *profile, const nns_outline *outline,
                               const nns_portion_list *portions, nns_region *scratch,
                               nns_error *err);

#endif
