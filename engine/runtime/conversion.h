/* For callers who would rather deal in real numbers than in a model's quantized integers. */
#ifndef NNS_RUNTIME_CONVERSION_H
#define NNS_RUNTIME_CONVERSION_H

#include "base/region.h"

/* Each points `tensor` at its converted elements, which lie in `region`. */
nns_status nns_convert_to_quantized(nns_tensor *tensor, const nns_tensor_info *declared,
                                    bool ties_away, nns_region *region, nns_error *err);

/* Gives FP32. `quantization` may be NULL for floats. */
nns_status nns_convert_to_real(nns_tensor *tensor, const nns_quantization *quantization,
                               nns_region *region, nns_error *err);

#endif
