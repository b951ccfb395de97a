/* A model's inputs and outputs as clients see them: with labels, and a config.pbtxt's shapes. */
#ifndef SERVER_CODEC_SIGNATURE_H
#define SERVER_CODEC_SIGNATURE_H

#include "codec/infer.h"

#include <stdatomic.h>

/* Two shapes of as many elements. Their open dimensions stand for one another, in order. */
typedef struct reshaping {
    const char *name;
    nns_shape for_clients, for_model;
} reshaping;

typedef struct reshapings {
    reshaping *items;
    size_t count;
} reshapings;

/* Immutable once it is shared. It owns its arrays, and borrows their names from the model. */
typedef struct signature {
    nns_model_info shown;
    reshapings inputs, outputs;
    bool chooses_outputs; /* a request that names none gets those of `shown` */
    bool has_batch;       /* as its configuration tells clients */
    label_sets labels;
    atomic_int references;
} signature;

/* Both take NULL, which stands for the model's own. */
signature *signature_retain(signature *self);
void signature_release(signature *self);

bool reshaping_keeps_elements(const reshaping *self);

/* Gives the inputs the model's shapes, unless they have them already. `self` may be NULL. */
nns_status signature_adapt_request(const signature *self, infer_request *request, nns_error *err);

/* As body_encode_answer, with the outputs in the clients' shapes. `self` may be NULL. */
nns_status signature_encode_response(const signature *self, const infer_response *response,
                                     buffer *out, size_t *json_size, nns_error *err);

#endif
