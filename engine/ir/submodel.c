#include "ir/submodel.h"

const nns_op_type nns_op_submodel = {
    .name = "submodel",
    .attributes_size = sizeof(nns_submodel),
    .max_inputs = NNS_MANY,
    .outputs = NNS_MANY,
};

nns_status nns_submodel_check(const nns_submodel *submodel, int input, const nns_tensor *tensor,
                              nns_error *err)
{
    if ((size_t)input >= submodel->input_count) /* a variable, which the part itself has made */
        return NNS_OK;
    const nns_tensor_info *declared = &submodel->inputs[input];
    if (tensor->dtype == declared->dtype &&
        nns_shape_fits(&declared->shape, &tensor->shape, submodel->dims_are_hints))
        return NNS_OK;
    return nns_fail(err, NNS_BAD_INPUT, "input '%s': expected %s %s, but got %s %s", declared->name,
                    nns_dtype_name(declared->dtype), nns_shape_format(&declared->shape).text,
                    nns_dtype_name(tensor->dtype), nns_shape_format(&tensor->shape).text);
}

nns_status nns_qualify_name(const nns_layer *layer, const char **name, nns_region *region,
                            nns_error *err)
{
    for (const nns_layer *step = layer->parent; step; step = step->parent) {
        if (!step->part)
            continue;
        *name = *name ? nns_region_format(region, err, "%s/%s", step->name, *name) : step->name;
        NNS_NEED(*name, err);
    }
    return NNS_OK;
}
