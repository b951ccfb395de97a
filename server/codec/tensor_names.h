/* Finds a model's inputs and outputs by name. */
#ifndef SERVER_CODEC_TENSOR_NAMES_H
#define SERVER_CODEC_TENSOR_NAMES_H

#include <nnservd.h>

/* NULL if there is none. */
const nns_tensor_info *tensor_named(const nns_tensor_info *infos, size_t count, const char *name);

nns_nearest tensor_nearest(const nns_tensor_info *infos, size_t count, const char *name);

/* "'a', 'b'", cut short if it is long. */
typedef struct tensor_list {
    char text[400];
} tensor_list;
tensor_list tensor_list_names(const nns_tensor_info *infos, size_t count);

/* Sets `position` among the model's inputs, or fails with their names. */
nns_status tensor_find_input(const nns_model_info *model, const char *name, size_t *position,
                             nns_error *err);

#endif
