#include "report/report.h"

#include <stdalign.h>

/* Lies just before the public struct. */
typedef struct owner {
    alignas(16) nns_region region;
    nns_model *model;
} owner;

void *nns_report_create(nns_model *model, size_t size, nns_error *err)
{
    nns_region region = {.budget = &model->engine->budget};
    owner *made = nns_region_array(&region, 1, sizeof *made + size, err);
    if (!made)
        return NULL;
    *made = (owner){region, nns_model_retain(model)};
    return made + 1;
}

nns_region *nns_report_region(void *report)
{
    return &((owner *)report - 1)->region;
}

void nns_report_free(void *report)
{
    if (!report)
        return;
    nns_model *model = ((owner *)report - 1)->model;
    nns_region_free(nns_report_region(report));
    nns_model_release(model);
}
