/* Boxes: making, decoding and picking them. A point or a size is an x and a y on the last axis. */
#include "formats/paddle/lowering.h"

#include "ops/detections.h"
#include "ops/reshape.h"
#include "ops/stride.h"

#include <math.h>

#define MAX_LISTED 64 /* of sizes, and of aspect ratios */
#define SAME_RATIO 1e-6

#define ADD(x, y) nns_emit_binary(b, NNS_ADD, x, y)
#define SUBTRACT(x, y) nns_emit_binary(b, NNS_SUBTRACT, x, y)
#define MULTIPLY(x, y) nns_emit_binary(b, NNS_MULTIPLY, x, y)
#define DIVIDE(x, y) nns_emit_binary(b, NNS_DIVIDE, x, y)
#define OF(function, x) nns_emit_unary(b, function, x, 0, 0)

typedef NNS_LIST(double) real_list;

static nns_value *part_of(nns_builder *b, nns_value *x, int64_t axis, int64_t start, int64_t end)
{
    return NNS_EMIT(b, &nns_op_slice, NULL, x, NNS_INTEGERS(b, start), NNS_INTEGERS(b, end),
                    NNS_INTEGERS(b, axis));
}

static nns_value *join(nns_builder *b, nns_value *first, nns_value *second)
{
    return nns_emit_concat(b, (nns_value *[]){first, second}, 2, -1);
}

static nns_value *pairs_of(nns_builder *b, const double *reals, size_t count, nns_dtype dtype)
{
    nns_attribute numbers = {.kind = NNS_ATTRIBUTE_FLOAT64, .count = count, .reals = reals};
    return nns_emit_attribute(b, &numbers, dtype, &(nns_shape){2, {(int64_t)count / 2, 2}});
}

static nns_value *pair(nns_builder *b, double x, double y, nns_dtype dtype)
{
    return pairs_of(b, (double[]){x, y}, 2, dtype);
}

static nns_value *extent_of(nns_builder *b, nns_value *images, nns_dtype dtype)
{
    nns_value *axes = NNS_INTEGERS(b, 3, 2);
    return nns_emit_cast(b, nns_emit_gather(b, nns_emit_shape(b, images), axes, 0), dtype);
}

/* [height, width, 2]: each cell's place. */
static nns_value *cells_of(nns_builder *b, nns_value *images, nns_dtype dtype)
{
    nns_value *places[2];
    for (int i = 0; i < 2; i++) {
        nns_value *line = nns_emit_count_up(b, nns_emit_length(b, images, 3 - i));
        places[i] = MULTIPLY(nns_emit_unsqueeze(b, nns_emit_cast(b, line, dtype), -1),
                             pair(b, !i, i, dtype));
    }
    return ADD(places[0], nns_emit_unsqueeze(b, places[1], 1));
}

static real_list read_reals(nns_paddle_lowering *l, const char *name)
{
    nns_attribute given = nns_paddle_numbers(l, name);
    real_list reals = {0};
    if (given.count > MAX_LISTED)
        NNS_PADDLE_REFUSE(l, "more than %d %s", MAX_LISTED, name);
    for (size_t i = 0; i < given.count && i < MAX_LISTED; i++)
        NNS_SCRATCH_APPEND(l->b, &reals, given.reals ? given.reals[i] : (double)given.integers[i]);
    return reals;
}

/* 1, and then each that is new, followed by its inverse if they flip. */
static real_list read_aspect_ratios(nns_paddle_lowering *l)
{
    real_list given = read_reals(l, "aspect_ratios"), ratios = {0};
    bool flips = nns_paddle_flag(l, "flip", true);
    NNS_SCRATCH_APPEND(l->b, &ratios, 1);
    for (size_t i = 0; i < given.count; i++) {
        bool is_new = true;
        for (size_t j = 0; j < ratios.count; j++)
            is_new &= fabs(given.items[i] - ratios.items[j]) >= SAME_RATIO;
        if (is_new)
            NNS_SCRATCH_APPEND(l->b, &ratios, given.items[i]);
        if (is_new && flips)
            NNS_SCRATCH_APPEND(l->b, &ratios, 1 / given.items[i]);
    }
    return ratios;
}

static void add_prior(nns_builder *b, real_list *halves, double side, double ratio)
{
    NNS_SCRATCH_APPEND(b, halves, side * sqrt(ratio) / 2);
    NNS_SCRATCH_APPEND(b, halves, side / sqrt(ratio) / 2);
}

/* Half the size of each box of one cell. */
static nns_value *read_priors(nns_paddle_lowering *l, nns_dtype dtype)
{
    real_list least = read_reals(l, "min_sizes"), most = read_reals(l, "max_sizes");
    real_list ratios = read_aspect_ratios(l), halves = {0};
    if (most.count && most.count != least.count)
        NNS_PADDLE_REJECT(l, "it has %zu min_sizes but %zu max_sizes", least.count, most.count);
    size_t before_large =
        nns_paddle_flag(l, "min_max_aspect_ratios_order", false) ? 0 : ratios.count - 1;
    for (size_t i = 0; i < least.count; i++) {
        for (size_t j = 0; j < ratios.count; j++) {
            add_prior(l->b, &halves, least.items[i], ratios.items[j]);
            if (i < most.count && j == before_large)
                add_prior(l->b, &halves, sqrt(least.items[i] * most.items[i]), 1);
        }
    }
    return pairs_of(l->b, halves.items, halves.count, dtype);
}

/* NULL if the attribute is empty. */
static nns_value *read_variances(nns_paddle_lowering *l, const char *name, nns_dtype dtype)
{
    nns_attribute given = nns_paddle_numbers(l, name);
    return given.count ? nns_emit_attribute(l->b, &given, dtype, &(nns_shape){1, {4}}) : NULL;
}

static nns_value *prior_box(nns_paddle_lowering *l)
{
    nns_builder *b = l->b;
    nns_value *features = nns_paddle_input(l, "Input");
    nns_dtype dtype = nns_paddle_type_of(features);
    nns_value *image = extent_of(b, nns_paddle_input(l, "Image"), dtype);
    double across = nns_paddle_real(l, "step_w", 0), down = nns_paddle_real(l, "step_h", 0);
    nns_value *step = across != 0 && down != 0 ? pair(b, across, down, dtype)
                                               : DIVIDE(image, extent_of(b, features, dtype));
    nns_value *cells =
        nns_emit_affine(b, cells_of(b, features, dtype), 1, nns_paddle_real(l, "offset", 0.5));
    nns_value *centers = nns_emit_unsqueeze(b, MULTIPLY(cells, step), 2);
    nns_value *halves = read_priors(l, dtype);
    nns_value *low = DIVIDE(SUBTRACT(centers, halves), image);
    nns_value *boxes = join(b, low, DIVIDE(ADD(centers, halves), image));
    if (nns_paddle_flag(l, "clip", true))
        boxes = nns_emit_unary(b, NNS_CLAMP, boxes, 0, 1);
    nns_value *variances = read_variances(l, "variances", dtype);
    if (!variances)
        NNS_PADDLE_REJECT(l, "it has no variances");
    l->results[1] = nns_emit_expanded_like(b, variances, boxes);
    return boxes;
}

/* A box in pixels includes its far edge. */
static nns_value *size_of(nns_builder *b, nns_value *boxes, double edge)
{
    nns_value *low = part_of(b, boxes, -1, 0, 2);
    return nns_emit_affine(b, SUBTRACT(part_of(b, boxes, -1, 2, INT64_MAX), low), 1, edge);
}

static nns_value *center_of(nns_builder *b, nns_value *boxes, nns_value *size)
{
    nns_value *low = part_of(b, boxes, -1, 0, 2);
    return ADD(low, nns_emit_affine(b, size, 0.5, 0));
}

static nns_value *box_coder(nns_paddle_lowering *l)
{
    nns_builder *b = l->b;
    nns_value *priors = nns_paddle_input(l, "PriorBox"),
              *targets = nns_paddle_input(l, "TargetBox");
    nns_value *variances = nns_paddle_input(l, "PriorBoxVar");
    bool decodes = NNS_PADDLE_CHOICE(l, "code_type", "encode_center_size", "decode_center_size");
    double edge = !nns_paddle_flag(l, "box_normalized", true);
    if (!variances)
        variances = read_variances(l, "variance", nns_paddle_type_of(priors));
    if (decodes && nns_paddle_bounded(l, "axis", 0, 0, 1)) {
        priors = nns_emit_unsqueeze(b, priors, 1);
        variances = variances ? nns_emit_unsqueeze(b, variances, -2) : NULL;
    }
    nns_value *size = size_of(b, priors, edge), *center = center_of(b, priors, size);
    if (!decodes) {
        targets = nns_emit_unsqueeze(b, targets, 1);
        nns_value *span = size_of(b, targets, 0);
        nns_value *shift = DIVIDE(SUBTRACT(center_of(b, targets, span), center), size);
        nns_value *growth = DIVIDE(nns_emit_affine(b, span, 1, edge), size);
        nns_value *code = join(b, shift, OF(NNS_LOG, OF(NNS_ABS, growth)));
        return variances ? DIVIDE(code, variances) : code;
    }
    nns_value *code = variances ? MULTIPLY(targets, variances) : targets;
    center = ADD(MULTIPLY(part_of(b, code, -1, 0, 2), size), center);
    nns_value *growth = OF(NNS_EXP, part_of(b, code, -1, 2, INT64_MAX));
    nns_value *half = nns_emit_affine(b, MULTIPLY(growth, size), 0.5, 0);
    nns_value *low = SUBTRACT(center, half);
    return join(b, low, nns_emit_affine(b, ADD(center, half), 1, -edge));
}

/* From [images, anchors * fields, height, width] to [images, anchors, height, width, fields]. */
static nns_value *by_anchor(nns_builder *b, nns_value *x, int64_t anchors, int64_t fields)
{
    x = NNS_EMIT(b, &nns_op_reshape, NULL, nns_emit_unsqueeze(b, x, 1),
                 NNS_INTEGERS(b, 0, anchors, fields, 0, 0));
    return nns_emit_transpose(b, x, NNS_INTEGERS(b, 0, 1, 3, 4, 2));
}

static nns_value *yolo_corners(nns_paddle_lowering *l, nns_value *fields, const real_list *anchors)
{
    nns_builder *b = l->b;
    nns_value *x = nns_paddle_input(l, "X");
    nns_dtype dtype = nns_paddle_type_of(x);
    nns_value *image = nns_emit_gather(b, nns_paddle_input(l, "ImgSize"), NNS_INTEGERS(b, 1, 0), 1);
    image = NNS_EMIT(b, &nns_op_unsqueeze, NULL, nns_emit_cast(b, image, dtype),
                     NNS_INTEGERS(b, 1, 2, 3));
    nns_value *cell = DIVIDE(image, extent_of(b, x, dtype));
    double reach = nns_paddle_real(l, "scale_x_y", 1);
    nns_value *inside = OF(NNS_SIGMOID, part_of(b, fields, -1, 0, 2));
    inside = nns_emit_affine(b, inside, reach, (1 - reach) / 2);
    nns_value *center = MULTIPLY(ADD(inside, cells_of(b, x, dtype)), cell);

    nns_value *sizes = pairs_of(b, anchors->items, anchors->count, dtype);
    sizes = NNS_EMIT(b, &nns_op_unsqueeze, NULL, sizes, NNS_INTEGERS(b, 1, 2));
    double stride = (double)nns_paddle_bounded(l, "downsample_ratio", 32, 1, INT32_MAX);
    sizes = MULTIPLY(nns_emit_affine(b, sizes, 0.5 / stride, 0), cell);
    nns_value *half = MULTIPLY(OF(NNS_EXP, part_of(b, fields, -1, 2, 4)), sizes);
    nns_value *low = SUBTRACT(center, half), *high = ADD(center, half);
    if (nns_paddle_flag(l, "clip_bbox", true)) {
        low = nns_emit_unary(b, NNS_CLAMP, low, 0, INFINITY);
        high = nns_emit_binary(b, NNS_MINIMUM, high, nns_emit_affine(b, image, 1, -1));
    }
    return join(b, low, high);
}

static nns_value *yolo_box(nns_paddle_lowering *l)
{
    nns_builder *b = l->b;
    nns_value *x = nns_paddle_input(l, "X");
    nns_dtype dtype = nns_paddle_type_of(x);
    real_list anchors = read_reals(l, "anchors");
    int64_t count = (int64_t)anchors.count / 2;
    int64_t classes = nns_paddle_bounded(l, "class_num", 0, 1, INT32_MAX);
    /* If it knows overlaps, the first channels hold one for each anchor. */
    int64_t first = nns_paddle_flag(l, "iou_aware", false) ? count : 0;
    nns_value *fields = by_anchor(b, part_of(b, x, 1, first, INT64_MAX), count, 5 + classes);
    nns_value *confidence = OF(NNS_SIGMOID, part_of(b, fields, -1, 4, 5));
    if (first) {
        double share = nns_paddle_real(l, "iou_aware_factor", 0.5);
        nns_value *overlap = OF(NNS_SIGMOID, by_anchor(b, part_of(b, x, 1, 0, first), count, 1));
        overlap = nns_emit_binary(b, NNS_POWER, overlap, nns_emit_scalar(b, dtype, share));
        confidence =
            nns_emit_binary(b, NNS_POWER, confidence, nns_emit_scalar(b, dtype, 1 - share));
        confidence = MULTIPLY(confidence, overlap);
    }
    nns_value *least = nns_emit_scalar(b, dtype, nns_paddle_real(l, "conf_thresh", 0.01));
    nns_value *is_faint = nns_emit_binary(b, NNS_LESS, confidence, least);
    l->results[0] = yolo_corners(l, fields, &anchors);
    l->results[1] = MULTIPLY(OF(NNS_SIGMOID, part_of(b, fields, -1, 5, INT64_MAX)), confidence);
    for (int i = 0; i < 2; i++) {
        nns_value *kept = nns_emit_where(b, is_faint, nns_emit_scalar(b, dtype, 0), l->results[i]);
        l->results[i] = nns_emit_flatten(b, kept, 1, 3);
    }
    return l->results[0];
}

/* Where it finds nothing, the first multiclass_nms gives a single -1. */
static nns_value *rows_or_mark(nns_builder *b, nns_value *rows, nns_value *total)
{
    nns_value *any = nns_emit_unary(b, NNS_CLAMP, total, 0, 1);
    nns_value *height = nns_emit_unary(b, NNS_CLAMP, total, 1, INFINITY);
    nns_value *ends = join(b, height, nns_emit_affine(b, any, NNS_DETECTION_COLUMNS - 1, 1));
    return NNS_EMIT(b, &nns_op_slice, NULL, rows, NNS_INTEGERS(b, 0, 0), ends);
}

static nns_value *detect(nns_paddle_lowering *l, nns_detections_attributes *attributes)
{
    nns_builder *b = l->b;
    nns_value *inputs[] = {nns_paddle_input(l, "BBoxes"), nns_paddle_input(l, "Scores")};
    const nns_shape *boxes = &inputs[0]->declared.shape;
    if (inputs[1]->declared.shape.rank == 2)
        NNS_PADDLE_REFUSE(l, "a box for each class, as a LoD sequence");
    if (boxes->rank == 3 && boxes->dims[2] > 4)
        NNS_PADDLE_REFUSE(l, "polygons");
    attributes->background = nns_paddle_integer(l, "background_label", 0);
    attributes->most_per_class = nns_paddle_integer(l, "nms_top_k", -1);
    attributes->most_per_image = nns_paddle_integer(l, "keep_top_k", -1);
    attributes->score_floor = nns_paddle_real(l, "score_threshold", 0);
    attributes->in_pixels = !nns_paddle_flag(l, "normalized", true);
    nns_value **found = nns_builder_emit(b, &nns_op_detections, attributes, inputs,
                                         NNS_COUNT(inputs), NNS_DETECTIONS_OUTPUTS);
    if (!found)
        return NULL;
    nns_value *total = found[NNS_DETECTIONS_TOTAL];
    if (l->output_count == 1)
        return rows_or_mark(b, found[NNS_DETECTIONS_ROWS], total);
    nns_paddle_give(l, found, NNS_DETECTIONS_TOTAL);
    for (int i = NNS_DETECTIONS_ROWS; i <= NNS_DETECTIONS_INDEXES; i++)
        l->results[i] = NNS_EMIT(b, &nns_op_slice, NULL, found[i], NNS_INTEGERS(b, 0), total);
    return l->results[0];
}

static nns_value *multiclass_nms(nns_paddle_lowering *l)
{
    return detect(l, &(nns_detections_attributes){
                         .overlap_limit = nns_paddle_real(l, "nms_threshold", 0.3),
                         .tightening = nns_paddle_real(l, "nms_eta", 1),
                     });
}

static nns_value *matrix_nms(nns_paddle_lowering *l)
{
    bool is_gaussian = nns_paddle_flag(l, "use_gaussian", false);
    return detect(l, &(nns_detections_attributes){
                         is_gaussian ? NNS_SUPPRESS_GAUSSIAN_DECAY : NNS_SUPPRESS_LINEAR_DECAY,
                         .decayed_floor = nns_paddle_real(l, "post_threshold", 0),
                         .sigma = nns_paddle_real(l, "gaussian_sigma", 2),
                     });
}

const nns_paddle_rule nns_paddle_detection_rules[] = {
    {"prior_box", prior_box, 0, {"Input", "Image"}, "Boxes Variances"},
    {"box_coder", box_coder, 0, {"PriorBox", "?PriorBoxVar", "TargetBox"}, "OutputBox"},
    {"yolo_box", yolo_box, 0, {"X", "ImgSize"}, "Boxes Scores"},
    {"multiclass_nms", multiclass_nms, 0, {"BBoxes", "Scores"}, "Out"},
    {"multiclass_nms2", multiclass_nms, 0, {"BBoxes", "Scores"}, "Out ?Index"},
    {"multiclass_nms3", multiclass_nms, 0, {"BBoxes", "Scores"}, "Out ?Index ?NmsRoisNum"},
    {"matrix_nms", matrix_nms, 0, {"BBoxes", "Scores"}, "Out ?Index ?RoisNum"},
    {0},
};
