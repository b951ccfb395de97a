/* Non-maximum suppression. In single precision, as the runtimes do it: the result is a decision. */
#include "ops/ranking.h"
#include "ops/rules.h"
#include "ops/search.h"

#include <math.h>
#include <string.h>

enum {
    BOXES,
    SCORES,
    MOST,
    MOST_OVERLAP,
    LEAST_SCORE
};

typedef struct box {
    float low[2], high[2];
} box;

_Static_assert(sizeof(box) == sizeof(nns_ranked), "a box that is taken replaces a candidate");

static nns_status suppress_shape(const nns_call *call, nns_error *err)
{
    const nns_shape *boxes = &call->inputs[BOXES]->shape, *scores = &call->inputs[SCORES]->shape;
    if (boxes->rank != 3 || scores->rank != 3 || boxes->dims[2] != 4 ||
        boxes->dims[0] != scores->dims[0] || boxes->dims[1] != scores->dims[2])
        return nns_fail(err, NNS_BAD_INPUT,
                        "expected boxes [batch, n, 4] and scores [batch, classes, n], but got %s "
                        "and %s",
                        nns_shape_format(boxes).text, nns_shape_format(scores).text);
    NNS_TRY(nns_check_single(call->inputs[MOST_OVERLAP], "overlap threshold", err));
    NNS_TRY(nns_check_single(call->inputs[LEAST_SCORE], "score threshold", err));
    int64_t most = 0;
    NNS_TRY(nns_read_integer(call->inputs[MOST], "count of boxes", &most, err));
    int64_t bound = nns_shape_product(scores, 0, 2) * nns_clamp(most, 0, boxes->dims[1]);
    nns_output_as(call, 0, NNS_INT64, (nns_shape){2, {bound, 3}});
    nns_output_as(call, 1, NNS_INT64, (nns_shape){1, {1}});
    nns_ranking_space(call->outputs[2], bound ? boxes->dims[1] : 0);
    return NNS_OK;
}

static nns_cost suppress_cost(const nns_call *call)
{
    return (nns_cost){.operations = nns_shape_count(&call->inputs[SCORES]->shape)};
}

static box box_at(const nns_call *call, int64_t index)
{
    bool centered = ((const nns_suppress_attributes *)call->attributes)->centered;
    double numbers[4];
    nns_tensor_read_reals(call->inputs[BOXES], 4 * index, 1, 4, numbers);
    box found;
    for (int i = 0; i < 2; i++) {
        float a = (float)numbers[i], b = (float)numbers[2 + i];
        found.low[i] = centered ? a - b / 2 : fminf(a, b);
        found.high[i] = centered ? a + b / 2 : fmaxf(a, b);
    }
    return found;
}

static float area(const box *b)
{
    return (b->high[0] - b->low[0]) * (b->high[1] - b->low[1]);
}

static bool overlaps(const box *a, const box *b, float most)
{
    box shared;
    for (int i = 0; i < 2; i++) {
        shared.low[i] = a->low[i] > b->low[i] ? a->low[i] : b->low[i];
        shared.high[i] = a->high[i] < b->high[i] ? a->high[i] : b->high[i];
        if (shared.high[i] <= shared.low[i])
            return false;
    }
    return area(&shared) / (area(a) + area(b) - area(&shared)) > most;
}

static nns_ranking rank_candidates(const nns_call *call, int64_t line)
{
    const nns_tensor *scores = call->inputs[SCORES], *threshold = call->inputs[LEAST_SCORE];
    double least = threshold ? nns_tensor_real(threshold, 0) : 0;
    nns_ranking ranking = nns_ranking_start(call->outputs[2]);
    int64_t first = line * ranking.capacity;
    for (int64_t done = 0; done < ranking.capacity; done += NNS_CHUNK) {
        double chunk[NNS_CHUNK];
        int64_t count = nns_min(NNS_CHUNK, ranking.capacity - done);
        nns_tensor_read_reals(scores, first + done, 1, count, chunk);
        for (int64_t i = 0; i < count; i++)
            if (!threshold || chunk[i] > least)
                nns_ranking_offer(&ranking, ~nns_order_key(scores, first + done + i), done + i);
    }
    nns_ranking_finish(&ranking);
    return ranking;
}

/* For one class of one image. Adds its rows after the `*total` that there are. */
static nns_status take_boxes(const nns_call *call, int64_t line, float most_overlap, int64_t *total,
                             nns_error *err)
{
    int64_t *rows = (int64_t *)call->outputs[0]->data + 3 * *total;
    const int64_t *dims = call->inputs[SCORES]->shape.dims;
    int64_t image = line / dims[1], most = nns_tensor_integer(call->inputs[MOST], 0), count = 0;
    nns_ranking candidates = rank_candidates(call, line);
    box *taken = call->outputs[2]->data;
    for (int64_t i = 0; i < candidates.count && count < most; i++) {
        NNS_TRY(nns_check_now_and_then(call, i, err));
        int64_t index = candidates.items[i].index, rival = 0;
        box candidate = box_at(call, image * dims[2] + index);
        while (rival < count && !overlaps(&candidate, &taken[rival], most_overlap))
            rival++;
        if (rival < count)
            continue;
        *rows++ = image;
        *rows++ = line % dims[1];
        *rows++ = index;
        memcpy(&taken[count++], &candidate, sizeof candidate);
    }
    *total += count;
    return NNS_OK;
}

static nns_status suppress_reference(const nns_call *call, nns_error *err)
{
    const nns_tensor *threshold = call->inputs[MOST_OVERLAP];
    float most_overlap = threshold ? (float)nns_tensor_real(threshold, 0) : 0;
    if (!(most_overlap >= 0 && most_overlap <= 1))
        return nns_fail(err, NNS_BAD_INPUT,
                        "expected an overlap threshold between 0 and 1, but got %g", most_overlap);
    nns_tensor_clear(call->outputs[0]);
    int64_t count = 0;
    bool has_room = call->outputs[0]->shape.dims[0];
    int64_t lines = has_room ? nns_shape_product(&call->inputs[SCORES]->shape, 0, 2) : 0;
    for (int64_t line = 0; line < lines; line++)
        NNS_TRY(take_boxes(call, line, most_overlap, &count, err));
    nns_tensor_set_integer(call->outputs[1], 0, count);
    return NNS_OK;
}

const nns_op_type nns_op_suppress = {
    .name = "suppress",
    .attributes_size = sizeof(nns_suppress_attributes),
    .min_inputs = 3,
    .max_inputs = 5,
    .outputs = 3,
    .value_inputs = NNS_INPUT(MOST),
    .counts_results = true,
    .shape = suppress_shape,
    .cost = suppress_cost,
    .reference = suppress_reference,
};
