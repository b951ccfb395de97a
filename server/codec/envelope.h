/*
 * The JSON of a request, parsed without its tensors' elements. jansson would take longer
 * over those than the model does, needs many times their size, and refuses NaN.
 */
#ifndef SERVER_CODEC_ENVELOPE_H
#define SERVER_CODEC_ENVELOPE_H

#include "codec/json_scan.h"
#include "util/json.h"

/* What is left for jansson is bounded, since its heap can be 80 times the text. */
#define ENVELOPE_MAX_BYTES (256 * 1024)
#define ENVELOPE_MAX_DEPTH 32

#define ENVELOPE_SEQUENCE_ID "sequence_id"

typedef enum envelope_kind {
    ENVELOPE_INFER,   /* a span for each input's `data` array */
    ENVELOPE_PREDICT, /* one, as input 0, for the value of `instances` or `inputs` */
} envelope_kind;

typedef struct data_span {
    size_t input; /* the position in `inputs` */
    json_span text;
} data_span;

typedef struct envelope {
    json_t *root; /* an object, with [] in place of each span */
    buffer spans; /* of data_span, by input */
    /* If not 0, the root's parameter of that name: too large for jansson, which was given 1. */
    uint64_t large_id;
} envelope;

/*
 * Spans point into `text`, which a NUL must follow, at `size` or later. Release `self` with
 * envelope_free, also after a failure.
 */
nns_status envelope_parse(envelope *self, envelope_kind kind, const char *text, size_t size,
                          nns_error *err);

/* NULL if that input has no `data` array. */
const data_span *envelope_data(const envelope *self, size_t input);

void envelope_free(envelope *self);

#endif
