/* PIR's typed attributes. Widths differ between versions of the format, so only kinds count. */
#include "formats/paddle/pir.h"

#include <math.h>
#include <string.h>

const char *nns_pir_string(nns_builder *b, const json_t *string, const char *what)
{
    if (!json_is_string(string))
        NNS_BUILDER_FAIL(b, NNS_BAD_MODEL, "expected a string for %s", what);
    const char *copy = nns_builder_failed(b)
                           ? NULL
                           : nns_region_string(&b->scratch, json_string_value(string), b->err);
    return copy ? copy : "";
}

static bool is_of_type(const json_t *typed, const char *type)
{
    const char *given = json_string_value(json_object_get(typed, "#"));
    return given && strcmp(given, type) == 0;
}

/* One element, which a list of plain integers holds bare and all else holds with its type. */
typedef struct element {
    bool is_known;
    nns_attribute_kind kind;
    int64_t integer;
    double real;
    const json_t *string;
} element;

static element read_element(const json_t *item)
{
    const json_t *data = json_is_object(item) ? json_object_get(item, "D") : item;
    if (is_of_type(item, "1.a_scalar"))
        data = json_array_get(data, 1);
    nns_attribute_kind real =
        is_of_type(item, "0.a_f32") ? NNS_ATTRIBUTE_FLOAT32 : NNS_ATTRIBUTE_FLOAT64;
    const char *non_finite = json_string_value(json_object_get(item, "VD"));
    if (non_finite)
        return (element){true, real,
                         .real = strcmp(non_finite, "INF") == 0    ? INFINITY
                                 : strcmp(non_finite, "-INF") == 0 ? -INFINITY
                                                                   : NAN};
    if (json_is_string(data))
        return (element){true, NNS_ATTRIBUTE_STRING, .string = data};
    if (json_is_boolean(data))
        return (element){true, NNS_ATTRIBUTE_BOOL, json_is_true(data), .real = json_is_true(data)};
    return (element){json_is_number(data), json_is_real(data) ? real : NNS_ATTRIBUTE_INTEGER,
                     json_integer_value(data), .real = json_number_value(data)};
}

static void parse_attribute(nns_builder *b, const char *name, const json_t *typed,
                            nns_paddle_op *op)
{
    const json_t *list = json_object_get(typed, "D");
    bool is_list = is_of_type(typed, "0.a_array") || is_of_type(typed, "1.a_intarray");
    nns_attribute value = {name, NNS_ATTRIBUTE_INTEGER, is_list,
                           .count = is_list ? json_array_size(list) : 1};
    int64_t *integers = NNS_SCRATCH_NEW(b, int64_t, value.count);
    double *reals = NNS_SCRATCH_NEW(b, double, value.count);
    const char **strings = NNS_SCRATCH_NEW(b, const char *, value.count);
    if (!integers || !reals || !strings)
        return;
    for (size_t i = 0; i < value.count; i++) {
        element found = read_element(is_list ? json_array_get(list, i) : typed);
        if (!found.is_known || (i && found.kind != value.kind)) {
            NNS_BUILDER_FAIL(b, NNS_BAD_MODEL, "the attribute '%s' is of no known type", name);
            return;
        }
        value.kind = found.kind;
        integers[i] = found.integer;
        reals[i] = found.real;
        strings[i] = found.string ? nns_pir_string(b, found.string, name) : NULL;
    }
    if (value.kind == NNS_ATTRIBUTE_STRING)
        value.strings = strings;
    else if (value.kind == NNS_ATTRIBUTE_FLOAT32 || value.kind == NNS_ATTRIBUTE_FLOAT64)
        value.reals = reals;
    else if (value.count)
        value.integers = integers;
    NNS_SCRATCH_APPEND(b, &op->attributes, (nns_paddle_attribute){.value = value});
}

void nns_pir_parse_attributes(nns_builder *b, const json_t *attributes, nns_paddle_op *op)
{
    for (size_t i = 0; i < json_array_size(attributes); i++) {
        const json_t *attribute = json_array_get(attributes, i);
        const json_t *typed = json_object_get(attribute, "AT");
        const char *name =
            nns_pir_string(b, json_object_get(attribute, "N"), "an attribute's name");
        /* A place only says on which device a tensor is made. */
        if (!is_of_type(typed, "1.a_place"))
            parse_attribute(b, name, typed, op);
    }
}
