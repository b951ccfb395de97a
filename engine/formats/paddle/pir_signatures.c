/* What PIR's operators, operands and attributes are called in ProgramDesc. */
#include "formats/paddle/pir.h"

#include <string.h>

typedef struct signature {
    const char *types; /* words. "a=b" has the rule b; any other has the rule of its own name. */
    /* A slot for each position. "@a" stands for the attribute a, and "-" does not matter. */
    const char *operands, *results;
    const char *attributes; /* "a=b" is what the rule calls b */
} signature;

#define SLICE "Input StartsTensorList EndsTensorList"
#define SET_SLICE "StartsTensorList EndsTensorList StepsTensorList"
#define LAYOUT "data_format=data_layout"

static const signature SIGNATURES[] = {
    {"data=feed feed", "", "Out", ""},
    {"fetch", "X", "Out", ""},
    {"if", "Cond", "Results", ""},
    {"while", "Condition Initial", "Results", ""},
    {"create_array array_length=lod_array_length", "X", "Out", ""},
    {"array_write=write_to_array", "Array X I", "Out", ""},
    {"array_read=read_from_array slice_array_dense=read_from_array", "X I", "Out", ""},
    {"array_to_tensor=tensor_array_to_tensor", "X", "Out OutIndex", ""},

    {"conv2d depthwise_conv2d conv3d conv3d_transpose", "Input Filter", "Output", ""},
    {"conv2d_transpose depthwise_conv2d_transpose", "Input Filter @output_size", "Output", ""},
    {"pool2d", "X @ksize", "Out", ""},
    {"pool3d max_pool2d_with_index max_pool3d_with_index", "X", "Out Mask", "kernel_size=ksize"},
    {"matmul=matmul_v2 bmm", "X Y", "Out", "transpose_x=trans_x transpose_y=trans_y"},
    {"batch_norm sync_batch_norm", "X Mean Variance Scale Bias", "Y", LAYOUT},
    {"layer_norm instance_norm group_norm", "X Scale Bias", "Y", LAYOUT},
    {"affine_channel", "X Scale Bias", "Out", ""},
    {"rnn", "Input PreState WeightList SequenceLength -", "Out DropoutState State", ""},

    {"relu relu6 hardtanh=brelu thresholded_relu sigmoid hardsigmoid=hard_sigmoid logsigmoid "
     "swish silu hardswish=hard_swish gelu elu selu celu softplus softsign tanh stanh tanh_shrink "
     "hardshrink=hard_shrink square sqrt rsqrt reciprocal exp log log2 log10 erf sin cos abs floor "
     "ceil logical_not bitwise_not softmax log_softmax assign share_data=assign add_n=sum "
     "mean_all=mean p_norm flatten=flatten_contiguous_range unbind flip channel_shuffle "
     "shuffle_channel pixel_shuffle meshgrid tril triu",
     "X", "Out", ""},
    {"leaky_relu", "X", "Out", "negative_slope=alpha"},
    {"softshrink", "X", "Out", "threshold=lambda"},
    {"mish", "X", "Out", "lambda=threshold"},
    {"pow", "X", "Out", "y=factor"},
    {"increment", "X", "Out", "value=step"},
    {"cast", "X", "Out", "dtype=out_dtype"},
    {"prelu", "X Alpha", "Out", ""},
    {"scale", "X ScaleTensor", "Out", ""},
    {"clip", "X Min Max", "Out", ""},
    {"dropout", "X Seed @dropout_prob", "Out Mask", "mode=dropout_implementation"},
    {"add=elementwise_add subtract=elementwise_sub multiply=elementwise_mul "
     "divide=elementwise_div floor_divide=elementwise_floordiv remainder=elementwise_mod "
     "elementwise_pow minimum=elementwise_min maximum=elementwise_max equal not_equal less_than "
     "less_equal greater_than greater_equal logical_and logical_or logical_xor bitwise_and "
     "bitwise_or expand_as=expand_as_v2",
     "X Y", "Out", ""},
    {"where", "Condition X Y", "Out", ""},

    {"sum=reduce_sum mean=reduce_mean prod=reduce_prod min=reduce_min max=reduce_max", "X @dim",
     "Out", "axis=dim keepdim=keep_dim dtype=out_dtype"},
    {"all=reduce_all any=reduce_any", "X", "Out", "axis=dim keepdim=keep_dim"},
    {"argmax=arg_max argmin=arg_min cumsum", "X @axis", "Out", ""},
    {"topk=top_k_v2", "X K", "Out Indices", ""},
    {"argsort", "X", "Out Indices", ""},
    {"nonzero=where_index", "Condition", "Out", ""},
    {"masked_select", "X Mask", "Y", ""},
    {"nearest_interp=nearest_interp_v2 linear_interp=linear_interp_v2 "
     "bilinear_interp=bilinear_interp_v2 trilinear_interp=trilinear_interp_v2",
     "X OutSize SizeTensor Scale", "Out", LAYOUT},

    {"shape shape64 numel=size", "Input", "Out", ""},
    {"assign_out=assign", "X -", "Out", ""},
    {"reshape=reshape2 legacy_reshape=reshape", "X ShapeTensor", "Out", ""},
    {"squeeze=squeeze2", "X @axes", "Out", ""},
    {"unsqueeze=unsqueeze2", "X AxesTensorList", "Out", ""},
    {"transpose=transpose2", "X", "Out", "perm=axis"},
    {"concat split_with_num=split", "X AxisTensor", "Out", ""},
    {"split", "X SectionsTensorList AxisTensor", "Out", ""},
    {"stack unstack", "X", "Y", ""},

    {"slice", SLICE, "Out", ""},
    {"strided_slice", SLICE " StridesTensorList", "Out", ""},
    {"set_value", "Input " SET_SLICE, "Out", ""},
    {"set_value_with_tensor=set_value", "Input ValueTensor " SET_SLICE, "Out", ""},
    {"gather", "X Index Axis", "Out", ""},
    {"gather_nd index_select", "X Index", "Out", "axis=dim"},
    {"take_along_axis", "Input Index", "Result", "axis=Axis"},
    {"index_put", "x indices value", "out", ""},
    {"embedding=lookup_table_v2", "Ids W", "Out", ""},
    {"one_hot=one_hot_v2", "X depth_tensor", "Out", ""},
    {"tile", "X repeat_times_tensor", "Out", ""},
    {"expand=expand_v2", "X expand_shapes_tensor", "Out", ""},
    {"pad", "X @pad_value", "Out", ""},
    {"pad3d", "X Paddings", "Out", "pad_value=value"},

    {"full=fill_constant full_int_array assign_value", "-", "Out", ""},
    {"full_with_tensor=fill_constant", "ValueTensor ShapeTensorList", "Out", ""},
    {"full_like=fill_any_like", "X ValueTensor", "Out", ""},
    {"full_batch_size_like=fill_constant_batch_size_like", "Input", "Out", ""},
    {"arange=range", "Start End Step", "Out", ""},

    {"prior_box", "Input Image", "Boxes Variances", ""},
    {"box_coder", "PriorBox PriorBoxVar TargetBox", "OutputBox", ""},
    {"yolo_box", "X ImgSize", "Boxes Scores", ""},
    {"multiclass_nms3", "BBoxes Scores RoisNum", "Out Index NmsRoisNum", ""},
    {"matrix_nms", "BBoxes Scores", "Out Index RoisNum", ""},
};

/* What the words make of a name's first `length` letters, or NULL if they do not list it. */
static const char *translate(nns_builder *b, const char *words, const char *name, size_t length)
{
    for (const char *word = words; *word; word += strspn(word, " ")) {
        size_t own = strcspn(word, "= "), whole = strcspn(word, " ");
        if (own == length && strncmp(word, name, length) == 0) {
            size_t skipped = own < whole ? own + 1 : 0;
            return NNS_SCRATCH_FORMAT(b, "%.*s", (int)(whole - skipped), word + skipped);
        }
        word += whole;
    }
    return NULL;
}

/* A trailing underscore marks the form that works in place. */
static const signature *find_signature(nns_builder *b, nns_paddle_op *op)
{
    static const signature none = {"", "", "", ""};
    size_t length = strlen(op->type);
    length -= length && op->type[length - 1] == '_';
    for (size_t i = 0; i < NNS_COUNT(SIGNATURES); i++) {
        op->rule = translate(b, SIGNATURES[i].types, op->type, length);
        if (op->rule)
            return &SIGNATURES[i];
    }
    op->rule = "";
    return &none;
}

static void fill_slots(nns_builder *b, nns_paddle_op *op, nns_paddle_slots *slots,
                       const char *words, const nns_pir_values *values)
{
    nns_name_list names = nns_paddle_words(&b->scratch, words, b->err);
    for (size_t i = 0; i < values->count && !nns_builder_failed(b); i++) {
        nns_name_list variables = values->items[i];
        const char *name = i < names.count ? names.items[i] : NNS_SCRATCH_FORMAT(b, "%zu", i);
        if (!name || name[0] == '-' || !variables.count)
            continue;
        nns_attribute tensors = {name + 1, NNS_ATTRIBUTE_STRING, true, variables.count,
                                 .strings = variables.items};
        if (name[0] == '@')
            NNS_SCRATCH_APPEND(b, &op->attributes,
                               (nns_paddle_attribute){tensors, .names_variables = true});
        else
            NNS_SCRATCH_APPEND(b, slots, (nns_paddle_slot){name, variables});
    }
}

void nns_pir_apply_signature(nns_builder *b, nns_paddle_op *op, const nns_pir_values *operands,
                             const nns_pir_values *results)
{
    const signature *found = find_signature(b, op);
    for (size_t i = 0; i < op->attributes.count; i++) {
        nns_paddle_attribute *attribute = &op->attributes.items[i];
        const char *name = attribute->value.name;
        attribute->key = translate(b, found->attributes, name, strlen(name));
    }
    fill_slots(b, op, &op->inputs, found->operands, operands);
    fill_slots(b, op, &op->outputs, found->results, results);
}
