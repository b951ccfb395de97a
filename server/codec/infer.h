/* Infer bodies of the Open Inference Protocol, with its binary tensor extension. */
#ifndef SERVER_CODEC_INFER_H
#define SERVER_CODEC_INFER_H

#include "codec/envelope.h"
#include "codec/labels.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "binary tensors are little-endian, and are used as they come"
#endif

/* Says how many bytes of a body are JSON, when raw tensors follow them. */
#define INFER_JSON_SIZE_HEADER "Inference-Header-Content-Length"

#define SEQUENCE_MAX_ID_BYTES 256

typedef struct sequence_parameters {
    char id[SEQUENCE_MAX_ID_BYTES + 3]; /* digits, or a string in quotes; empty for none */
    bool start, end;
} sequence_parameters;

typedef enum answer_kind {
    ANSWER_TENSORS,
    ANSWER_ROWS,    /* TensorFlow Serving's "predictions" */
    ANSWER_COLUMNS, /* and its "outputs" */
} answer_kind;

typedef struct output_form {
    bool is_binary;
    size_t classes; /* if not 0, so many of the best as strings: Triton's `classification` */
} output_form;

/* It borrows from the body and the model, which must outlive it. */
typedef struct infer_request {
    const char *id; /* or NULL */
    nns_named_tensor *inputs;
    size_t input_count;
    const char **outputs;
    output_form *output_forms;
    bool *output_is_dequantized;
    size_t output_count;
    bool binary_by_default;
    answer_kind answer;
    size_t top; /* if not 0, the answer is so many of the best classes of the one output */
    sequence_parameters sequence; /* read before the inputs, so also there if they are bad */

    envelope envelope;
    void **allocations; /* for each input: its data, unless that is used where it lies */
    size_t allocated_bytes;
} infer_request;

/*
 * `json_size` is the value of INFER_JSON_SIZE_HEADER, or NULL. Release `self` with
 * infer_request_free, also after a failure.
 */
nns_status infer_request_decode(infer_request *self, nns_engine *engine,
                                const nns_model_info *model, const buffer *body,
                                const char *json_size, nns_error *err);
void infer_request_free(infer_request *self);

/* For the readers of other bodies. The first two make room, and the caller fills in the names. */
nns_status infer_request_make_inputs(infer_request *self, size_t count, nns_error *err);
nns_status infer_request_make_outputs(infer_request *self, size_t count, nns_error *err);
nns_status infer_request_read_sequence(infer_request *self, const nns_model_info *model,
                                       nns_error *err);

/* Takes over the data that a reader has allocated for an input, whatever its `status`. */
nns_status infer_request_own_data(infer_request *self, size_t input, nns_status status,
                                  nns_error *err);

typedef struct infer_response {
    const char *model_name;
    const char *model_version;
    const infer_request *request;
    nns_result result;
    const label_sets *labels; /* or NULL */
    bool has_batch;           /* in the eyes of Triton's clients */
} infer_response;

/* Sets `json_size` to the value for INFER_JSON_SIZE_HEADER, or to 0 if all of it is JSON. */
nns_status infer_response_encode(const infer_response *self, buffer *out, size_t *json_size,
                                 nns_error *err);

#endif
