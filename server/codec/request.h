/* What every kind of body becomes, and what every kind of answer is written from. */
#ifndef SERVER_CODEC_REQUEST_H
#define SERVER_CODEC_REQUEST_H

#include "codec/labels.h"
#include "codec/sequence_parameters.h"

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

/* These make room, and the caller fills in the names. */
nns_status infer_request_make_inputs(infer_request *self, size_t count, nns_error *err);
nns_status infer_request_make_outputs(infer_request *self, size_t count, nns_error *err);

/* Takes over the data that a reader has allocated for an input, whatever its `status`. */
nns_status infer_request_own_data(infer_request *self, size_t input, nns_status status,
                                  nns_error *err);

void infer_request_free(infer_request *self);

typedef struct infer_response {
    const char *model_name;
    const char *model_version;
    const infer_request *request;
    nns_result result;
    const label_sets *labels; /* or NULL */
    bool has_batch;           /* in the eyes of Triton's clients */
} infer_response;

#endif
