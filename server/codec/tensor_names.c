#include "codec/tensor_names.h"

#include <stdio.h>
#include <string.h>

const nns_tensor_info *tensor_named(const nns_tensor_info *infos, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(infos[i].name, name) == 0)
            return &infos[i];
    }
    return NULL;
}

nns_nearest tensor_nearest(const nns_tensor_info *infos, size_t count, const char *name)
{
    nns_nearest nearest = {.mistaken = name};
    for (size_t i = 0; i < count; i++)
        nns_nearest_offer(&nearest, infos[i].name);
    return nearest;
}

tensor_list tensor_list_names(const nns_tensor_info *infos, size_t count)
{
    tensor_list list = {"none"};
    for (size_t i = 0, used = 0; i < count && used < sizeof list.text; i++)
        used += (size_t)snprintf(list.text + used, sizeof list.text - used, i ? ", '%s'" : "'%s'",
                                 infos[i].name);
    return list;
}

nns_status tensor_find_input(const nns_model_info *model, const char *name, size_t *position,
                             nns_error *err)
{
    const nns_tensor_info *found = tensor_named(model->inputs, model->input_count, name);
    *position = found ? (size_t)(found - model->inputs) : 0;
    if (found)
        return NNS_OK;
    return nns_fail(err, NNS_BAD_INPUT, "unknown input '%.200s': expected %s%s", name,
                    tensor_list_names(model->inputs, model->input_count).text,
                    tensor_nearest(model->inputs, model->input_count, name).hint);
}
