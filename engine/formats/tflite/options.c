/* The options of each builtin operator, read into attributes under the schema's names. */
#include "formats/tflite/parser.h"

#include <string.h>

#define MOST_FIELDS 8
#define SECOND_UNION 256 /* is added to its tags */

typedef enum kind {
    RETIRED,
    FLAG,
    INTEGER,
    REAL,
    TEXT,
    INTEGERS,
    REALS,
    /* The rest are enumerators of one byte. */
    PADDING,
    ACTIVATION,
    TYPE,
    WEIGHTS_FORMAT,
    LSTM_KERNEL,
    MIRROR_MODE,
} kind;

static const char *const *const ENUMERATORS[] = {
    [PADDING] = (const char *const[]){"SAME", "VALID", NULL},
    [ACTIVATION] =
        (const char *const[]){"NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT", NULL},
    [TYPE] = (const char *const[]){NNS_TFLITE_TYPES(NNS_TFLITE_NAME) NULL},
    [WEIGHTS_FORMAT] = (const char *const[]){"DEFAULT", "SHUFFLED4x16INT8", NULL},
    [LSTM_KERNEL] = (const char *const[]){"FULL", "BASIC", NULL},
    [MIRROR_MODE] = (const char *const[]){"REFLECT", "SYMMETRIC", NULL},
};

typedef struct field {
    const char *name;
    kind kind;
    int absent;
} field;

typedef struct layout {
    int tag;
    field fields[MOST_FIELDS]; /* by slot */
} layout;

/* clang-format off */
#define F(name, kind) {#name, kind, 0}
#define ONE(name, kind) {#name, kind, 1}
#define FUSED F(fused_activation_function, ACTIVATION)
#define WINDOW F(padding, PADDING), F(stride_w, INTEGER), F(stride_h, INTEGER)
#define DILATIONS ONE(dilation_w_factor, INTEGER), ONE(dilation_h_factor, INTEGER)
#define BIAS_TYPE F(quantized_bias_type, TYPE)
#define ASYMMETRIC F(asymmetric_quantize_inputs, FLAG)
#define CLIPS F(cell_clip, REAL), F(proj_clip, REAL)
#define CORNERS F(align_corners, FLAG), F(half_pixel_centers, FLAG)
#define POOL {5, {WINDOW, F(filter_width, INTEGER), F(filter_height, INTEGER), FUSED}}
#define REDUCER {27, {F(keep_dims, FLAG)}}
#define VOLUME {106, {F(padding, PADDING), F(stride_d, INTEGER), F(stride_w, INTEGER), \
    F(stride_h, INTEGER), FUSED, ONE(dilation_d_factor, INTEGER), DILATIONS}}
#define OF(name) [NNS_TFLITE_##name]

static const layout *const LAYOUTS[NNS_TFLITE_BUILTIN_COUNT] = {
#define L &(const layout)
    OF(CONV_2D) = L{1, {WINDOW, FUSED, DILATIONS, BIAS_TYPE}},
    OF(DEPTHWISE_CONV_2D) = L{2, {WINDOW, F(depth_multiplier, INTEGER), FUSED, DILATIONS}},
    OF(TRANSPOSE_CONV) = L{49, {WINDOW, FUSED, BIAS_TYPE}},
    OF(CONV_3D) = L VOLUME,
    OF(CONV_3D_TRANSPOSE) = L VOLUME,
    OF(AVERAGE_POOL_2D) = L POOL,
    OF(MAX_POOL_2D) = L POOL,
    OF(L2_POOL_2D) = L POOL,
    OF(FULLY_CONNECTED) = L{8, {FUSED, F(weights_format, WEIGHTS_FORMAT), F(keep_num_dims, FLAG),
        ASYMMETRIC, BIAS_TYPE}},
    OF(BATCH_MATMUL) = L{101, {F(adj_x, FLAG), F(adj_y, FLAG), ASYMMETRIC}},

    OF(ADD) = L{11, {FUSED, ONE(pot_scale_int16, FLAG)}},
    OF(SUB) = L{28, {FUSED, ONE(pot_scale_int16, FLAG)}},
    OF(MUL) = L{21, {FUSED}},
    OF(DIV) = L{29, {FUSED}},
    OF(SOFTMAX) = L{9, {F(beta, REAL)}},
    OF(LEAKY_RELU) = L{75, {F(alpha, REAL)}},
    OF(GELU) = L{116, {F(approximate, FLAG)}},
    OF(L2_NORMALIZATION) = L{12, {FUSED}},
    OF(LOCAL_RESPONSE_NORMALIZATION) = L{13, {F(radius, INTEGER), F(bias, REAL), F(alpha, REAL),
        F(beta, REAL)}},
    OF(FAKE_QUANT) = L{58, {F(min, REAL), F(max, REAL), F(num_bits, INTEGER),
        F(narrow_range, FLAG)}},
    OF(BUCKETIZE) = L{115, {F(boundaries, REALS)}},

    OF(MEAN) = L REDUCER,
    OF(SUM) = L REDUCER,
    OF(REDUCE_PROD) = L REDUCER,
    OF(REDUCE_MAX) = L REDUCER,
    OF(REDUCE_MIN) = L REDUCER,
    OF(REDUCE_ANY) = L REDUCER,
    OF(REDUCE_ALL) = L REDUCER,
    OF(ARG_MAX) = L{40, {F(output_type, TYPE)}},
    OF(ARG_MIN) = L{57, {F(output_type, TYPE)}},
    OF(CUMSUM) = L{102, {F(exclusive, FLAG), F(reverse, FLAG)}},

    OF(CONCATENATION) = L{10, {F(axis, INTEGER), FUSED}},
    OF(RESHAPE) = L{17, {F(new_shape, INTEGERS)}},
    OF(SQUEEZE) = L{30, {F(squeeze_dims, INTEGERS)}},
    OF(SHAPE) = L{55, {F(out_type, TYPE)}},
    OF(STRIDED_SLICE) = L{32, {F(begin_mask, INTEGER), F(end_mask, INTEGER),
        F(ellipsis_mask, INTEGER), F(new_axis_mask, INTEGER), F(shrink_axis_mask, INTEGER),
        F(offset, FLAG)}},
    OF(SPLIT) = L{35, {F(num_splits, INTEGER)}},
    OF(SPLIT_V) = L{79, {F(num_splits, INTEGER)}},
    OF(PACK) = L{59, {F(values_count, INTEGER), F(axis, INTEGER)}},
    OF(UNPACK) = L{64, {F(num, INTEGER), F(axis, INTEGER)}},
    OF(GATHER) = L{23, {F(axis, INTEGER), F(batch_dims, INTEGER)}},
    OF(ONE_HOT) = L{61, {F(axis, INTEGER)}},
    OF(REVERSE_SEQUENCE) = L{87, {F(seq_dim, INTEGER), F(batch_dim, INTEGER)}},
    OF(MIRROR_PAD) = L{77, {F(mode, MIRROR_MODE)}},
    OF(SPACE_TO_DEPTH) = L{19, {F(block_size, INTEGER)}},
    OF(DEPTH_TO_SPACE) = L{94, {F(block_size, INTEGER)}},
    OF(RESIZE_BILINEAR) = L{15, {F(new_height, RETIRED), F(new_width, RETIRED), CORNERS}},
    OF(RESIZE_NEAREST_NEIGHBOR) = L{74, {CORNERS}},

    OF(SVDF) = L{6, {F(rank, INTEGER), FUSED, ASYMMETRIC}},
    OF(RNN) = L{7, {FUSED, ASYMMETRIC}},
    OF(UNIDIRECTIONAL_SEQUENCE_RNN) = L{31, {F(time_major, FLAG), FUSED, ASYMMETRIC}},
    OF(BIDIRECTIONAL_SEQUENCE_RNN) = L{70, {F(time_major, FLAG), FUSED, F(merge_outputs, FLAG),
        ASYMMETRIC}},
    OF(LSTM) = L{14, {FUSED, CLIPS, F(kernel_type, LSTM_KERNEL), ASYMMETRIC}},
    OF(UNIDIRECTIONAL_SEQUENCE_LSTM) = L{71, {FUSED, CLIPS, F(time_major, FLAG), ASYMMETRIC,
        F(diagonal_recurrent_tensors, FLAG)}},
    OF(BIDIRECTIONAL_SEQUENCE_LSTM) = L{69, {FUSED, CLIPS, F(merge_outputs, FLAG),
        ONE(time_major, FLAG), ASYMMETRIC}},

    OF(IF) = L{92, {F(then_subgraph_index, INTEGER), F(else_subgraph_index, INTEGER)}},
    OF(WHILE) = L{93, {F(cond_subgraph_index, INTEGER), F(body_subgraph_index, INTEGER)}},
    OF(CALL_ONCE) = L{103, {F(init_subgraph_index, INTEGER)}},
    OF(VAR_HANDLE) = L{111, {F(container, TEXT), F(shared_name, TEXT)}},
    OF(STABLEHLO_COMPOSITE) = L{SECOND_UNION + 21, {F(name, TEXT),
        F(decomposition_subgraph_index, INTEGER)}},
};
/* clang-format on */

/* Room for an option that is not a list. */
typedef struct scalar {
    int64_t integer;
    double real;
    const char *string;
} scalar;

static nns_attribute read_list(nns_tflite_parser *p, nns_flat_table table, int slot, const field *f)
{
    bool is_real = f->kind == REALS;
    nns_flat_vector listed = nns_flat_numbers(table, slot, is_real ? NNS_FP32 : NNS_INT32);
    int64_t *integers = is_real ? NULL : NNS_TFLITE_NEW(p, int64_t, listed.count);
    double *reals = is_real ? NNS_TFLITE_NEW(p, double, listed.count) : NULL;
    for (size_t i = 0; integers && i < listed.count; i++)
        integers[i] = nns_flat_integer_at(listed, i);
    for (size_t i = 0; reals && i < listed.count; i++)
        reals[i] = nns_flat_float_at(listed, i);
    return (nns_attribute){f->name,  is_real ? NNS_ATTRIBUTE_FLOAT32 : NNS_ATTRIBUTE_INTEGER,
                           true,     listed.count,
                           integers, .reals = reals};
}

static const char *name_enumerator(nns_tflite_parser *p, const field *f, int64_t value)
{
    for (int64_t i = 0; ENUMERATORS[f->kind][i]; i++)
        if (i == value)
            return ENUMERATORS[f->kind][i];
    NNS_FLAT_REJECT(p->file, "its option %s has the unknown value %" PRId64, f->name, value);
    return "";
}

static nns_attribute read_scalar(nns_tflite_parser *p, nns_flat_table table, int slot,
                                 const field *f, scalar *value)
{
    nns_attribute option = {f->name,         NNS_ATTRIBUTE_STRING, false,         1,
                            &value->integer, &value->real,         &value->string};
    /* Without the table, TFLite sees zeros and not the schema's defaults. */
    int absent = table.position ? f->absent : 0;
    if (f->kind == REAL) {
        option.kind = NNS_ATTRIBUTE_FLOAT32;
        value->real = nns_flat_float(table, slot);
    } else if (f->kind == TEXT) {
        const char *text = nns_flat_string(table, slot);
        value->string = text ? text : "";
    } else if (f->kind == INTEGER) {
        option.kind = NNS_ATTRIBUTE_INTEGER;
        value->integer = nns_flat_integer(table, slot, NNS_INT32, absent);
    } else if (f->kind == FLAG) {
        option.kind = NNS_ATTRIBUTE_BOOL;
        value->integer = nns_flat_integer(table, slot, NNS_UINT8, absent) != 0;
    } else {
        value->integer = nns_flat_integer(table, slot, NNS_UINT8, absent);
        value->string = name_enumerator(p, f, value->integer);
    }
    return option;
}

static nns_flat_table find_table(nns_flat_table op, int tag)
{
    int slot = tag < SECOND_UNION ? NNS_TFLITE_OPERATOR_OPTIONS : NNS_TFLITE_OPERATOR_OPTIONS_2;
    return nns_flat_integer(op, slot - 1, NNS_UINT8, 0) == tag % SECOND_UNION
               ? nns_flat_child(op, slot)
               : (nns_flat_table){.file = op.file};
}

void nns_tflite_parse_options(nns_tflite_parser *p, nns_tflite_operator *op)
{
    int builtin = op->code->builtin;
    const layout *known =
        builtin >= 0 && builtin < NNS_TFLITE_BUILTIN_COUNT ? LAYOUTS[builtin] : NULL;
    op->options_table = (nns_flat_table){.file = p->file};
    if (!known)
        return;
    op->options_table = find_table(op->table, known->tag);
    int slots = 0;
    while (slots < MOST_FIELDS && known->fields[slots].name)
        slots++;
    nns_attribute *options = NNS_TFLITE_NEW(p, nns_attribute, slots);
    scalar *values = NNS_TFLITE_NEW(p, scalar, slots);
    op->options = options;
    for (int slot = 0; options && values && slot < slots; slot++) {
        const field *f = &known->fields[slot];
        if (f->kind == INTEGERS || f->kind == REALS)
            options[op->option_count++] = read_list(p, op->options_table, slot, f);
        else if (f->kind != RETIRED)
            options[op->option_count++] = read_scalar(p, op->options_table, slot, f, &values[slot]);
    }
}

const nns_attribute *nns_tflite_find_option(const nns_tflite_operator *op, const char *name)
{
    for (size_t i = 0; i < op->option_count; i++)
        if (strcmp(op->options[i].name, name) == 0)
            return &op->options[i];
    return NULL;
}

const char *nns_tflite_variable_key(const nns_tflite_operator *op, nns_region *region,
                                    nns_error *err)
{
    const char *container = *nns_tflite_find_option(op, "container")->strings;
    const char *name = *nns_tflite_find_option(op, "shared_name")->strings;
    return nns_region_format(region, err, "%zu:%s%s", strlen(container), container, name);
}
