#include "ops/detections.h"

#include "ops/rules.h"

#include <math.h>
#include <stdlib.h>

typedef struct candidate {
    double score;
    int64_t label, index;
    double low[2], high[2];
    double worst_overlap; /* with a better box of its class */
} candidate;

static int64_t at_most(int64_t count, int64_t limit)
{
    return limit < 0 ? count : nns_min(count, limit);
}

static nns_status detections_shape(const nns_call *call, nns_error *err)
{
    const nns_detections_attributes *attributes = call->attributes;
    const nns_tensor *boxes = call->inputs[0], *scores = call->inputs[1];
    const int64_t *dims = scores->shape.dims;
    NNS_TRY(nns_check_float(boxes, err));
    NNS_TRY(nns_check_same_type(boxes, scores, err));
    if (scores->shape.rank != 3 ||
        !nns_shape_equal(&boxes->shape, &(nns_shape){3, {dims[0], dims[2], 4}}))
        return nns_fail(err, NNS_BAD_INPUT,
                        "expected boxes [images, count, 4] and scores [images, classes, count], "
                        "but got %s and %s",
                        nns_shape_format(&boxes->shape).text,
                        nns_shape_format(&scores->shape).text);
    int64_t per_image =
        at_most(dims[1] * at_most(dims[2], attributes->most_per_class), attributes->most_per_image);
    int64_t bound = nns_max(dims[0] * per_image, 1);
    nns_tensor outputs[] = {
        {boxes->dtype, {2, {bound, NNS_DETECTION_COLUMNS}}, NULL},
        {NNS_INT32, {2, {bound, 1}}, NULL},
        {NNS_INT32, {1, {dims[0]}}, NULL},
        {NNS_INT64, {1, {1}}, NULL},
        {NNS_INT64, {2, {per_image + dims[2], sizeof(candidate) / sizeof(int64_t)}}, NULL},
    };
    for (int i = 0; i < NNS_DETECTIONS_OUTPUTS; i++)
        *call->outputs[i] = outputs[i];
    return NNS_OK;
}

static nns_cost detections_cost(const nns_call *call)
{
    return (nns_cost){.operations = nns_shape_count(&call->inputs[1]->shape)};
}

static int compare_integers(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int best_first(const void *first, const void *second)
{
    const candidate *a = first, *b = second;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    return a->label != b->label ? compare_integers(a->label, b->label)
                                : compare_integers(a->index, b->index);
}

static int by_class(const void *first, const void *second)
{
    const candidate *a = first, *b = second;
    return a->label != b->label ? compare_integers(a->label, b->label) : best_first(a, b);
}

static double area(const candidate *box, double edge)
{
    double width = box->high[0] - box->low[0], height = box->high[1] - box->low[1];
    return width < 0 || height < 0 ? 0 : (width + edge) * (height + edge);
}

static inline double overlap(const candidate *a, const candidate *b, bool in_pixels)
{
    /* Most pairs are apart, and one branch for that is predicted where four are not. */
    int gaps = (a->low[0] > b->high[0]) + (b->low[0] > a->high[0]) + (a->low[1] > b->high[1]) +
               (b->low[1] > a->high[1]);
    if (gaps)
        return 0;
    double shared = 1;
    for (int i = 0; i < 2; i++) {
        shared *= (a->high[i] < b->high[i] ? a->high[i] : b->high[i]) -
                  (a->low[i] > b->low[i] ? a->low[i] : b->low[i]) + in_pixels;
    }
    return shared / (area(a, in_pixels) + area(b, in_pixels) - shared);
}

/* The best boxes of one class, in order. */
static int64_t list_candidates(const nns_call *call, int64_t image, int64_t label, candidate *found)
{
    const nns_detections_attributes *attributes = call->attributes;
    const nns_tensor *scores = call->inputs[1];
    int64_t boxes = scores->shape.dims[2], first = (image * scores->shape.dims[1] + label) * boxes;
    int64_t count = 0;
    for (int64_t done = 0; done < boxes; done += NNS_CHUNK) {
        double chunk[NNS_CHUNK];
        int64_t length = nns_min(NNS_CHUNK, boxes - done);
        nns_tensor_read_reals(scores, first + done, 1, length, chunk);
        for (int64_t i = 0; i < length; i++)
            if (chunk[i] > attributes->score_floor)
                found[count++] = (candidate){chunk[i], label, .index = image * boxes + done + i};
    }
    qsort(found, (size_t)count, sizeof *found, best_first);
    count = at_most(count, attributes->most_per_class);
    for (int64_t i = 0; i < count; i++) {
        nns_tensor_read_reals(call->inputs[0], 4 * found[i].index, 1, 2, found[i].low);
        nns_tensor_read_reals(call->inputs[0], 4 * found[i].index + 2, 1, 2, found[i].high);
    }
    return count;
}

/* This and the next move the survivors to the front, and lower `*count` to theirs. */
static nns_status drop_overlapping(const nns_call *call, candidate *boxes, int64_t *count,
                                   nns_error *err)
{
    const nns_detections_attributes *attributes = call->attributes;
    double limit = attributes->overlap_limit;
    int64_t kept = 0;
    for (int64_t i = 0; i < *count && kept != attributes->most_per_image; i++) {
        NNS_TRY(nns_check_now_and_then(call, i, err));
        int64_t j = 0;
        while (j < kept && overlap(&boxes[i], &boxes[j], attributes->in_pixels) <= limit)
            j++;
        if (j < kept)
            continue;
        boxes[kept++] = boxes[i];
        if (attributes->tightening < 1 && limit > 0.5)
            limit *= attributes->tightening;
    }
    *count = kept;
    return NNS_OK;
}

/* A better box harms another less, the more it is overlapped itself. */
static nns_status decay_overlapping(const nns_call *call, candidate *boxes, int64_t *count,
                                    nns_error *err)
{
    const nns_detections_attributes *attributes = call->attributes;
    for (int64_t i = 0; i < *count; i++) {
        NNS_TRY(nns_check_now_and_then(call, i, err));
        double decay = 1;
        for (int64_t j = 0; j < i; j++) {
            double own = overlap(&boxes[i], &boxes[j], attributes->in_pixels);
            double other = boxes[j].worst_overlap;
            boxes[i].worst_overlap = fmax(boxes[i].worst_overlap, own);
            decay = fmin(decay, attributes->suppression == NNS_SUPPRESS_LINEAR_DECAY
                                    ? (1 - own) / (1 - other)
                                    : exp((other * other - own * own) * attributes->sigma));
        }
        boxes[i].score *= decay;
    }
    int64_t kept = 0;
    for (int64_t i = 0; i < *count; i++)
        if (boxes[i].score > attributes->decayed_floor)
            boxes[kept++] = boxes[i];
    *count = kept;
    return NNS_OK;
}

static nns_status detect_in_image(const nns_call *call, int64_t image, candidate *found,
                                  int64_t *found_count, nns_error *err)
{
    const nns_detections_attributes *attributes = call->attributes;
    bool drops = attributes->suppression == NNS_SUPPRESS_DROP;
    int64_t count = 0;
    for (int64_t label = 0; label < call->inputs[1]->shape.dims[1]; label++) {
        if (label == attributes->background)
            continue;
        int64_t listed = list_candidates(call, image, label, found + count);
        NNS_TRY((drops ? drop_overlapping : decay_overlapping)(call, found + count, &listed, err));
        count += listed;
        if (at_most(count, attributes->most_per_image) < count) {
            qsort(found, (size_t)count, sizeof *found, best_first);
            count = attributes->most_per_image;
        }
    }
    qsort(found, (size_t)count, sizeof *found, drops ? by_class : best_first);
    *found_count = count;
    return NNS_OK;
}

static void write_row(const nns_call *call, int64_t row, const candidate *box)
{
    double columns[] = {(double)box->label, box->score,   box->low[0],
                        box->low[1],        box->high[0], box->high[1]};
    nns_tensor_write_reals(call->outputs[NNS_DETECTIONS_ROWS], row * NNS_DETECTION_COLUMNS, 1,
                           NNS_DETECTION_COLUMNS, columns);
    nns_tensor_set_integer(call->outputs[NNS_DETECTIONS_INDEXES], row, box->index);
}

static nns_status detections_reference(const nns_call *call, nns_error *err)
{
    static const candidate none = {-1, -1, -1, {-1, -1}, {-1, -1}, 0};
    candidate *found = call->outputs[NNS_DETECTIONS_WORK]->data;
    bool has_boxes = nns_shape_count(&call->inputs[1]->shape) > 0;
    int64_t row = 0;
    for (int64_t image = 0; image < call->inputs[1]->shape.dims[0]; image++) {
        int64_t count = 0;
        if (has_boxes)
            NNS_TRY(detect_in_image(call, image, found, &count, err));
        nns_tensor_set_integer(call->outputs[NNS_DETECTIONS_PER_IMAGE], image, count);
        for (int64_t i = 0; i < count; i++)
            write_row(call, row++, &found[i]);
    }
    nns_tensor_set_integer(call->outputs[NNS_DETECTIONS_TOTAL], 0, row);
    while (row < call->outputs[NNS_DETECTIONS_ROWS]->shape.dims[0])
        write_row(call, row++, &none);
    return NNS_OK;
}

const nns_op_type nns_op_detections = {
    .name = "detections",
    .attributes_size = sizeof(nns_detections_attributes),
    .min_inputs = 2,
    .max_inputs = 2,
    .outputs = NNS_DETECTIONS_OUTPUTS,
    .counts_results = true,
    .shape = detections_shape,
    .cost = detections_cost,
    .reference = detections_reference,
};
