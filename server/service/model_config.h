/* What a model's config.pbtxt asks for, of the things that we honour. */
#ifndef SERVER_SERVICE_MODEL_CONFIG_H
#define SERVER_SERVICE_MODEL_CONFIG_H

#include <nnservd.h>

#define MODEL_CONFIG_FILE "config.pbtxt"

/* Zeroed, it stands for a model without the file. */
typedef struct model_config {
    char *model_filename; /* within a version's folder, or NULL */
    char *ignored;        /* the fields that have no effect, listed for a warning; or NULL */
    int max_batch_size;
    bool dynamic_batching;
    uint64_t batch_delay_ns;
    int max_queue;             /* or 0 */
    uint64_t queue_timeout_ns; /* or 0 */
    uint64_t sequence_idle_ns; /* or 0 */
} model_config;

/* `folder` is the one that holds the model, or its versions. Free `self` even after a failure. */
nns_status model_config_read(model_config *self, const char *folder, nns_error *err);
void model_config_free(model_config *self);

/* Whether its policy serves `version`, when `newer_count` higher ones exist. */
bool model_config_serves(const model_config *self, const char *version, size_t newer_count);

/* Fails if the file describes another model. */
nns_status model_config_check(const model_config *self, const nns_model_info *model,
                              nns_error *err);

#endif
