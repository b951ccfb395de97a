/* Which sequence a request is a step of, by Triton's sequence extension. */
#ifndef SERVER_CODEC_SEQUENCE_PARAMETERS_H
#define SERVER_CODEC_SEQUENCE_PARAMETERS_H

#include "codec/envelope.h"

#define SEQUENCE_MAX_ID_BYTES 256

typedef struct sequence_parameters {
    char id[SEQUENCE_MAX_ID_BYTES + 3]; /* digits, or a string in quotes; empty for none */
    bool start, end;
} sequence_parameters;

nns_status sequence_parameters_read(sequence_parameters *self, const envelope *parsed,
                                    const nns_model_info *model, nns_error *err);

#endif
