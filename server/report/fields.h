/* Fields that several forms of a report share. */
#ifndef SERVER_REPORT_FIELDS_H
#define SERVER_REPORT_FIELDS_H

#include "util/json.h"

/* Adds to a list that spaces separate: "[1,3,48,192] null [] unknown". */
void field_add_shape(buffer *list, const nns_shape *shape);

/* Appends "a, b, c", printable. */
void field_append_names(buffer *out, const char *const *names, size_t count);

/* A count, or null for NNS_COST_UNKNOWN. */
json_t *field_cost(int64_t cost);

json_t *field_attributes(const nns_layer_summary *layer);
json_t *field_operand_names(const nns_tensor_info *operands, size_t count);
json_t *field_operand_shapes(const nns_tensor_info *operands, size_t count);
json_t *field_operand_quantization(const nns_tensor_info *operands, size_t count);
json_t *field_output_stats(const nns_layer_summary *layer);

/* Whether any of its operands has a scale. */
bool field_is_quantized(const nns_layer_summary *layer);

/* "compute" or "memory". */
const char *field_bound(const nns_kernel_profile *kernel);

#endif
