/* Adds a profile's kernels up, by name and by module. */
#ifndef NNS_REPORT_TOTALS_H
#define NNS_REPORT_TOTALS_H

#include "report/outline.h"

/* Sets `kernel_names` and `by_kernel`. */
nns_status nns_total_by_kernel(nns_profile *profile, nns_error *err);

/* `layers` gives, for each kernel, the index of the layer that it counts for, or NNS_NONE. */
nns_status nns_total_by_module(nns_profile *profile, const nns_outline *outline, const int *layers,
                               nns_region *scratch, nns_error *err);

#endif
