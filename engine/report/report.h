/* The memory of a report: a region, and a reference to the model whose names it borrows. */
#ifndef NNS_REPORT_REPORT_H
#define NNS_REPORT_REPORT_H

#include "runtime/model.h"

/* Zeroed memory of `size` for the public struct, or NULL with `err` filled. */
void *nns_report_create(nns_model *model, size_t size, nns_error *err);
nns_region *nns_report_region(void *report);
void nns_report_free(void *report);

#endif
