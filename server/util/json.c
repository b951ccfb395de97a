#include "util/json.h"

#include "util/number.h"
#include "util/text.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

json_t *json_of_text(const char *bytes)
{
    if (!bytes)
        return json_null();
    json_t *string = json_string(bytes);
    if (string)
        return string;

    buffer valid = {0};
    text_append_valid(&valid, bytes);
    string = valid.status == NNS_OK ? json_string(buffer_text(&valid)) : NULL;
    buffer_free(&valid);
    return string;
}

json_t *json_of_texts(const char *const *texts, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        list = json_with_item(list, json_of_text(texts[i]));
    return list;
}

json_t *json_of_real(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_of_float(double value, bool is_single)
{
    char text[NUMBER_MAX_TEXT + 1];
    *(is_single ? print_float(text, (float)value) : print_double(text, value)) = '\0';
    return isfinite(value) ? json_real(strtod(text, NULL)) : json_string(text);
}

json_t *json_of_quantization(const nns_quantization *quantization)
{
    if (!quantization)
        return json_null();
    if (quantization->count == 1)
        return json_pack("{so sI}", "scale", json_of_float(quantization->scales[0], true),
                         "zero_point", (json_int_t)quantization->zero_points[0]);
    json_t *scales = json_array(), *zero_points = json_array();
    for (size_t i = 0; i < quantization->count; i++) {
        scales = json_with_item(scales, json_of_float(quantization->scales[i], true));
        zero_points = json_with_item(zero_points, json_integer(quantization->zero_points[i]));
    }
    return json_pack("{so so si}", "scale", scales, "zero_point", zero_points, "axis",
                     quantization->axis);
}

json_t *json_of_shape(const nns_shape *shape)
{
    if (shape->rank == NNS_RANK_OMITTED)
        return json_null();
    if (shape->rank == NNS_RANK_UNKNOWN)
        return json_string("unknown");

    json_t *dims = json_array();
    for (int i = 0; i < shape->rank; i++)
        dims = json_with_item(dims, json_integer(shape->dims[i]));
    return dims;
}

json_t *json_of_tensor_info(const nns_tensor_info *info)
{
    json_t *entry = json_pack("{so ss so}", "name", json_of_text(info->name), "datatype",
                              nns_dtype_name(info->dtype), "shape", json_of_shape(&info->shape));
    if (info->quantization)
        entry = json_with_member(entry, "quantization", json_of_quantization(info->quantization));
    return info->is_file ? json_with_member(entry, "is_file", json_true()) : entry;
}

json_t *json_with_item(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

json_t *json_with_member(json_t *object, const char *key, json_t *value)
{
    json_t *valid_key = json_of_text(key);
    int failed = json_object_set_new(object, json_string_value(valid_key), value);
    json_decref(valid_key);
    if (!failed)
        return object;
    json_decref(object);
    return NULL;
}

static int append_piece(const char *piece, size_t size, void *out)
{
    buffer_append(out, piece, size);
    return 0;
}

static void dump(buffer *out, json_t *value, size_t flags)
{
    flags |= JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(DBL_DIG);
    if (!value || json_dump_callback(value, append_piece, out, flags) != 0)
        buffer_fail(out);
    json_decref(value);
}

void json_write(buffer *out, json_t *value)
{
    dump(out, value, 0);
}

void json_write_line(buffer *out, json_t *value)
{
    dump(out, value, 0);
    buffer_puts(out, "\n");
}

void json_write_ascii(buffer *out, json_t *value)
{
    dump(out, value, JSON_ENSURE_ASCII);
}

void json_write_unclosed(buffer *out, json_t *object)
{
    buffer_puts(out, "{");
    dump(out, object, JSON_EMBED);
}

void json_write_rest(buffer *out, json_t *object)
{
    buffer_puts(out, ",");
    dump(out, object, JSON_EMBED);
    buffer_puts(out, "}\n");
}
