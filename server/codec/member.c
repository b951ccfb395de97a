#include "codec/member.h"

#include "util/fail.h"

#include <math.h>

static const char *const kind_names[] = {
    [JSON_OBJECT] = "an object",      [JSON_ARRAY] = "an array",
    [JSON_STRING] = "a string",       [JSON_INTEGER] = "a whole number",
    [JSON_REAL] = "a decimal number", [JSON_TRUE] = "a boolean",
    [JSON_FALSE] = "a boolean",       [JSON_NULL] = "null",
};

static bool is_kind(const json_t *value, json_type kind)
{
    return value && (kind == JSON_TRUE ? json_is_boolean(value) : json_typeof(value) == kind);
}

const char *member_kind_name(const json_t *value)
{
    return value ? kind_names[json_typeof(value)] : "nothing";
}

nns_status member_required(const json_t *object, const char *key, json_type kind, json_t **value,
                           nns_error *err)
{
    *value = json_object_get(object, key);
    if (is_kind(*value, kind))
        return NNS_OK;
    return nns_fail(err, NNS_BAD_INPUT, "expected \"%s\" to be %s, got %s", key, kind_names[kind],
                    member_kind_name(*value));
}

nns_status member_optional(const json_t *object, const char *key, json_type kind, json_t **value,
                           nns_error *err)
{
    json_t *member = json_object_get(object, key);
    *value = NULL;
    return !member || json_is_null(member) ? NNS_OK
                                           : member_required(object, key, kind, value, err);
}

nns_status member_parameter(const json_t *object, const char *key, json_type kind, json_t **value,
                            nns_error *err)
{
    json_t *parameters;
    TRY(member_optional(object, "parameters", JSON_OBJECT, &parameters, err));
    return member_optional(parameters, key, kind, value, err);
}

bool member_to_whole(const json_t *number, int64_t *whole)
{
    double real = json_real_value(number);
    bool is_whole_real = json_is_real(number) && fabs(real) < 0x1p53 && real == trunc(real);
    *whole = is_whole_real ? (int64_t)real : json_integer_value(number);
    return is_whole_real || json_is_integer(number);
}
