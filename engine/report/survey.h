/* Applies the shape rules to a model's graph as the file has it, through branches, loops and parts.
 */
#ifndef NNS_REPORT_SURVEY_H
#define NNS_REPORT_SURVEY_H

#include "report/value_stats.h"

typedef struct nns_surveyed_value {
    nns_tensor tensor; /* no type where it is unknown */
    nns_value_stats stats;
    nns_onset onset;
    bool is_parameter, depends_on_input;
} nns_surveyed_value;

typedef struct nns_surveyed_layer {
    int64_t macs; /* with those nested in it; or NNS_COST_UNKNOWN */
    const char *note;
} nns_surveyed_layer;

typedef struct nns_survey {
    /* Set by the caller. */
    const nns_model *model;
    nns_region *notes, *scratch;
    const nns_seen_graph *seen; /* if a request was run */
    const nns_state *state;     /* NULL for the initial one */
    bool strict; /* the caller gave every shape, so a rule that fails is its error, not a trial's */

    nns_surveyed_layer *layers; /* by index */
    const nns_tensor *tensors;  /* by value of the model's own graph */
    int64_t macs;
    const char *note;       /* the first */
    const char *first_open; /* the first note of a shape that only a request's values can give */
    bool was_refused;       /* by some shape rule, so other input shapes might do better */
    NNS_LIST(nns_surveyed_value) values;
    nns_names names;   /* the nets' names, to `values` */
    nns_names weights; /* likewise, by their address: those of a part, which may run twice */
} nns_survey;

static inline int64_t nns_add_cost(int64_t a, int64_t b)
{
    return a == NNS_COST_UNKNOWN || b == NNS_COST_UNKNOWN ? NNS_COST_UNKNOWN
                                                          : nns_add_saturating(a, b);
}

/* `inputs` go by the model's order. */
nns_status nns_survey_run(nns_survey *survey, const nns_named_tensor *inputs, nns_error *err);

#endif
