/* The members of a request's JSON, checked for their kind. JSON_TRUE stands for either boolean. */
#ifndef SERVER_CODEC_MEMBER_H
#define SERVER_CODEC_MEMBER_H

#include <jansson.h>
#include <nnservd.h>

nns_status member_required(const json_t *object, const char *key, json_type kind, json_t **value,
                           nns_error *err);

/* Sets `value` to NULL if the member is absent or null, as generated clients leave it. */
nns_status member_optional(const json_t *object, const char *key, json_type kind, json_t **value,
                           nns_error *err);

/* The same for a member of the object's "parameters". */
nns_status member_parameter(const json_t *object, const char *key, json_type kind, json_t **value,
                            nns_error *err);

/* Takes 3.0 too, which is how some languages write every number. */
bool member_to_whole(const json_t *number, int64_t *whole);

/* Such as "an array", for a message; "nothing" for NULL. */
const char *member_kind_name(const json_t *value);

#endif
