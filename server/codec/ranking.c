#include "codec/ranking.h"

#include "util/fail.h"

#include <math.h>
#include <sys/param.h>

#define SCORES_PER_READ 256

nns_status ranking_start(ranking *self, nns_engine *engine, const nns_named_tensor *output,
                         bool has_rows, size_t most, nns_error *err)
{
    const nns_shape *shape = &output->tensor.shape;
    *self = (ranking){.scores = &output->tensor,
                      .rows = has_rows ? (size_t)shape->dims[0] : 1,
                      .room.engine = engine};
    size_t elements;
    TRY(nns_shape_size(shape, output->tensor.dtype, &elements, NULL, err));
    if (self->rows == 0)
        return NNS_OK;
    if (elements == 0)
        return nns_fail(err, NNS_BAD_INPUT, "output '%.200s' of shape %s has no classes to rank",
                        output->name, nns_shape_format(shape).text);
    self->classes = elements / self->rows;
    self->count = MIN(most, self->classes);
    buffer_reserve(&self->room, self->count * sizeof(ranked));
    return buffer_check(&self->room, err);
}

static bool is_worse(ranked one, ranked other)
{
    if (one.score < other.score || one.score > other.score)
        return one.score < other.score;
    return !isnan(one.score) != !isnan(other.score) ? isnan(one.score) : one.index > other.index;
}

/* Puts `item` in place of the root of a heap whose root is its worst. */
static void replace_worst(ranked *heap, size_t count, ranked item)
{
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_worse(heap[child + 1], heap[child]);
        if (!is_worse(heap[child], item))
            break;
        heap[at] = heap[child];
    }
    heap[at] = item;
}

const ranked *ranking_of_row(ranking *self, size_t row)
{
    ranked *heap = (ranked *)self->room.data;
    for (size_t i = 0; i < self->count; i++)
        heap[i] = (ranked){NAN, SIZE_MAX}; /* worse than any */
    for (size_t first = 0; first < self->classes; first += SCORES_PER_READ) {
        double scores[SCORES_PER_READ];
        size_t count = MIN(self->classes - first, SCORES_PER_READ);
        nns_tensor_read_reals(self->scores, (int64_t)(row * self->classes + first), 1,
                              (int64_t)count, scores);
        for (size_t i = 0; i < count; i++) {
            ranked item = {scores[i], first + i};
            if (is_worse(heap[0], item))
                replace_worst(heap, self->count, item);
        }
    }
    for (size_t last = self->count - 1; last > 0; last--) {
        ranked worst = heap[0];
        replace_worst(heap, last, heap[last]);
        heap[last] = worst;
    }
    return heap;
}

void ranking_free(ranking *self)
{
    buffer_free(&self->room);
}
