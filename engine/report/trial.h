#ifndef NNS_REPORT_TRIAL_H
#define NNS_REPORT_TRIAL_H

#include "runtime/request.h"

/*
 * As nns_model_input_shapes, with the first of a few trials that the model's shape rules accept,
 * or else the one that gets furthest. Both arrays are made in `region`. Only a file has data.
 */
nns_status nns_trial_inputs(const nns_model *model, const nns_named_shape *shapes,
                            size_t shape_count, nns_region *region, nns_named_tensor **inputs,
                            bool **assumed, nns_error *err);

#endif
