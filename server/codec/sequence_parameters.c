#include "codec/sequence_parameters.h"

#include "codec/member.h"
#include "util/fail.h"

#include <inttypes.h>
#include <stdio.h>

/* As for Triton, 0 and "" name no sequence, and 7 is not "7". */
static nns_status read_sequence_id(const envelope *parsed, char *id, size_t size, nns_error *err)
{
    const json_t *given =
        json_object_get(json_object_get(parsed->root, "parameters"), ENVELOPE_SEQUENCE_ID);
    size_t length = json_string_length(given);
    int64_t number = 0;
    if (length > SEQUENCE_MAX_ID_BYTES)
        return nns_fail(err, NNS_BAD_INPUT,
                        "expected \"sequence_id\" to have at most %d bytes, got %zu",
                        SEQUENCE_MAX_ID_BYTES, length);
    if (given && !json_is_null(given) && !json_is_string(given) &&
        (!member_to_whole(given, &number) || number < 0))
        return nns_fail(err, NNS_BAD_INPUT,
                        "expected \"sequence_id\" to be a string or a whole number from 0 to "
                        "2^64 - 1, got %s",
                        number < 0 ? "a negative number" : member_kind_name(given));
    if (length > 0)
        snprintf(id, size, "\"%s\"", json_string_value(given));
    else if (number > 0)
        snprintf(id, size, "%" PRIu64, parsed->large_id ? parsed->large_id : (uint64_t)number);
    return NNS_OK;
}

static nns_status read_sequence(sequence_parameters *sequence, const envelope *parsed,
                                nns_error *err)
{
    json_t *start, *end;
    TRY(member_parameter(parsed->root, "sequence_start", JSON_TRUE, &start, err));
    TRY(member_parameter(parsed->root, "sequence_end", JSON_TRUE, &end, err));
    TRY(read_sequence_id(parsed, sequence->id, sizeof sequence->id, err));
    sequence->start = json_is_true(start);
    sequence->end = json_is_true(end);
    if ((sequence->start || sequence->end) && sequence->id[0] == '\0')
        return nns_fail(err, NNS_BAD_INPUT,
                        "expected a \"sequence_id\" other than 0 or \"\" with \"sequence_%s\"",
                        sequence->start ? "start" : "end");
    return NNS_OK;
}

/* A model without state ignores mistakes in them, but its predecessor may have sequences open. */
nns_status sequence_parameters_read(sequence_parameters *self, const envelope *parsed,
                                    const nns_model_info *model, nns_error *err)
{
    nns_status status = read_sequence(self, parsed, err);
    return model->variable_count > 0 ? status : NNS_OK;
}
