/* The shapes that a model has run on, as far as its cache of plans remembers them. */
#include "runtime/model.h"

/* Files differ in length, but one that is made up does not. */
static bool is_repeat(nns_plan *const *plans, size_t index, const nns_model_info *info)
{
    const nns_port *inputs = plans[index]->key.inputs;
    for (size_t later = 0; later < index; later++) {
        const nns_port *others = plans[later]->key.inputs;
        size_t same = 0;
        while (same < info->input_count &&
               (info->inputs[same].is_file ||
                nns_shape_equal(&inputs[same].tensor.shape, &others[same].tensor.shape)))
            same++;
        if (same == info->input_count)
            return true;
    }
    return false;
}

bool nns_model_recall_shapes(nns_model *model, size_t age, nns_named_shape *shapes)
{
    if (model->info.unsupported_count)
        return false;
    nns_plan *plans[NNS_MAX_PLANS];
    size_t count = nns_program_list_plans(&model->reading.program, 0, plans), index = 0;
    while (index < count && (is_repeat(plans, index, &model->info) || age-- > 0))
        index++;
    for (size_t i = 0; index < count && i < model->info.input_count; i++)
        shapes[i] =
            (nns_named_shape){model->info.inputs[i].name, plans[index]->key.inputs[i].tensor.shape};
    for (size_t i = 0; i < count; i++)
        nns_plan_release(plans[i]);
    return index < count;
}
