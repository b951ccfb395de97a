/* What a model's config.pbtxt asks for, of the things that we honour. docs/triton.md lists them. */
#ifndef SERVER_SERVICE_MODEL_CONFIG_H
#define SERVER_SERVICE_MODEL_CONFIG_H

#include "codec/signature.h"
#include "util/text_proto.h"

#define MODEL_CONFIG_FILE "config.pbtxt"

/* An `input` or `output` of the file. Its shapes lack the batch; one that is absent has no rank. */
typedef struct config_tensor {
    const proto_field *field;
    const char *name;
    const char *data_type, *format, *label_filename; /* as they are written, or NULL */
    nns_shape dims, reshape;
    bool optional;
    bool has_labels; /* its label_filename is within the folder */
} config_tensor;

typedef struct config_tensors {
    config_tensor *items;
    size_t count;
} config_tensors;

/* Zeroed, it stands for a model without the file. Each version has its own. */
typedef struct model_config {
    proto_field *root;          /* the file, which every string here borrows from; or NULL */
    const char *model_filename; /* within a version's folder, or NULL */
    config_tensors inputs, outputs;
    int latest_versions;                  /* or 0 */
    const proto_field *specific_versions; /* the first, or NULL */
    int max_batch_size;
    bool dynamic_batching;
    uint64_t batch_delay_ns;
    int max_queue;             /* or 0 */
    uint64_t queue_timeout_ns; /* or 0 */
    uint64_t sequence_idle_ns; /* or 0 */
    nns_error fault;           /* for which the whole file is ignored */

    /* From model_config_fit. */
    signature *signature;
    bool has_batch;  /* every input and output starts with one */
    bool lists_dims; /* so that only its own max_batch_size says what they leave out */
} model_config;

/*
 * `folder` is the one that holds the model, or its versions. It fails too if the file is for
 * another back end, and there is no model of ours. Free `self` even after a failure.
 */
nns_status model_config_read(model_config *self, const char *folder, nns_error *err);
nns_status model_config_parse(model_config *self, const char *text, size_t size, nns_error *err);
void model_config_free(model_config *self);

/* Whether its policy serves `version`, when `newer_count` higher ones exist. */
bool model_config_serves(const model_config *self, const char *version, size_t newer_count);

/* Settles what to load for the version at `path`. Free it; NULL is for no memory. */
char *model_config_locate(model_config *self, const char *path);

/*
 * Settles what the file means for this model, which it then borrows from, and warns of what has no
 * effect. Where the two disagree, the model is right. Call it once, also if there is no file.
 */
nns_status model_config_fit(model_config *self, const char *name, const char *version,
                            const nns_model_info *model, nns_error *err);

/* The inputs and outputs that clients see. */
const nns_model_info *model_config_shown(const model_config *self, const nns_model_info *model);

const config_tensor *config_tensor_named(const config_tensors *tensors, const char *name);

#endif
