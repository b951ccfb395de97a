/*
 * Builds jansson values without a check after every call: a function that takes a value also takes
 * over its reference, and NULL, which stands for no memory, passes through to json_write.
 */
#ifndef SERVER_UTIL_JSON_H
#define SERVER_UTIL_JSON_H

#include "util/buffer.h"

#include <jansson.h>

/* A string of any bytes, or null for NULL. */
json_t *json_of_text(const char *bytes);
json_t *json_of_texts(const char *const *texts, size_t count);

/* A number, or null where JSON has none. */
json_t *json_of_real(double value);

/* By way of a float's own digits, so that 0.1f shows as 0.1; a string where JSON has no number. */
json_t *json_of_float(double value, bool is_single);

/* {"scale", "zero_point"}; for several, as lists along "axis". Null for NULL. */
json_t *json_of_quantization(const nns_quantization *quantization);

/* A list of dimensions; null for an omitted operand; "unknown". */
json_t *json_of_shape(const nns_shape *shape);

/* {"name", "datatype", "shape"}, with "quantization" and "is_file" where they apply. */
json_t *json_of_tensor_info(const nns_tensor_info *info);

/* Return their first argument. */
json_t *json_with_item(json_t *array, json_t *item);
json_t *json_with_member(json_t *object, const char *key, json_t *value);

void json_write(buffer *out, json_t *value);
void json_write_line(buffer *out, json_t *value);
void json_write_ascii(buffer *out, json_t *value);

/* Writes an object without its closing brace, so that the caller can add members as text. */
void json_write_unclosed(buffer *out, json_t *object);

/* Ends such an object, and its line, with the members of this one. */
void json_write_rest(buffer *out, json_t *object);

#endif
