/* Fields that several forms of a report share. */
#ifndef SERVER_REPORT_FIELDS_H
#define SERVER_REPORT_FIELDS_H

#include "util/json.h"

/* Adds to a list that spaces separate: "[1,3,48,192] null [] unknown". */
void field_add_shape(buffer *list, const nns_shape *shape);

/* Appends "a, b, c". */
void field_append_names(buffer *out, const char *const *names, size_t count);

/* What follows the module's path in a name that has it; else, or for NULL, the name. */
const char *field_name_within(const char *name, const char *module);

/* A count, or null for NNS_COST_UNKNOWN. */
json_t *field_cost(int64_t cost);

/* With no more digits than a measurement has. */
json_t *field_measured(double value);

/* A fraction; null if either is NNS_COST_UNKNOWN, and 0 of nothing. */
json_t *field_share(int64_t part, int64_t whole);

json_t *field_attributes(const nns_layer_summary *layer);
json_t *field_operand_names(const nns_tensor_info *operands, size_t count);
json_t *field_operand_shapes(const nns_tensor_info *operands, size_t count);
json_t *field_operand_types(const nns_tensor_info *operands, size_t count);
json_t *field_operand_quantization(const nns_tensor_info *operands, size_t count);
json_t *field_value_stats(const nns_tensor_info *tensor, const nns_value_stats *stats);
json_t *field_output_stats(const nns_layer_summary *layer);

/* Whether the tensor is made of integers that have one scale. The next two need that. */
bool field_has_one_scale(const nns_tensor_info *tensor);
double field_real(const nns_tensor_info *tensor, double integer);

/* The elements at the limits of its type, but for a limit that is an activation's own bound. */
uint64_t field_clipped(const nns_tensor_info *tensor, const nns_value_stats *stats);

/* Whether any of its operands has a scale. */
bool field_is_quantized(const nns_layer_summary *layer);

/* An entry of a profile's "kernels", which a trace repeats. It is in profile_json.c. */
json_t *field_kernel(const nns_profile *profile, const nns_kernel_profile *kernel);

/* The part of a run's mean that is spent waiting for other threads. */
uint64_t field_wait_ns(const nns_profile *profile);

/* Whether the row is the engine's work between kernels. */
bool field_is_executor(const nns_kernel_profile *kernel);

/* "compute" or "memory". */
const char *field_bound(const nns_kernel_profile *kernel);

#endif
