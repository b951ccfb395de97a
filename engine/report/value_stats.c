#include "report/value_stats.h"

#include "runtime/request.h"

#include <math.h>

#define CHUNK 256

typedef struct watcher {
    nns_observer observer;
    nns_seen_value *seen;
    size_t value_count; /* passes add values past these, which no layer has */
} watcher;

/* `mean` holds the sum so far. */
static void add_run(nns_value_stats *stats, const nns_tensor *memory, int64_t first, int64_t stride,
                    int64_t length)
{
    for (int64_t done = 0; done < length; done += CHUNK) {
        double values[CHUNK];
        int64_t count = nns_min(CHUNK, length - done);
        nns_tensor_read_reals(memory, first + done * stride, stride, count, values);
        for (int64_t i = 0; i < count; i++) {
            if (!isfinite(values[i])) {
                stats->non_finite++;
                continue;
            }
            stats->min = values[i] < stats->min ? values[i] : stats->min;
            stats->max = values[i] > stats->max ? values[i] : stats->max;
            stats->mean += values[i];
        }
    }
}

static nns_value_stats measure(const nns_view *view, void *data)
{
    nns_value_stats stats = {.known = true, .min = INFINITY, .max = -INFINITY};
    nns_tensor memory = {.dtype = view->dtype, .data = data};
    int64_t count = nns_shape_count(&view->shape), at[NNS_MAX_RANK] = {0};
    int inner = nns_view_inner_axis(view);
    nns_shape lines = view->shape;
    int64_t length = lines.rank ? lines.dims[inner] : 1;
    lines.dims[inner] = 1;
    for (int64_t done = 0; done < count; done += length, nns_index_next(at, lines.dims, lines.rank))
        add_run(&stats, &memory, nns_index_offset(at, view->strides, lines.rank),
                view->strides[inner], length);

    uint64_t finite = (uint64_t)count - stats.non_finite;
    if (finite)
        stats.mean /= (double)finite;
    else
        stats.min = stats.max = stats.mean = NAN;
    return stats;
}

static void watch(nns_observer *observer, const nns_step *step, void *const *data)
{
    const watcher *w = (const watcher *)observer;
    if (step->kind != NNS_STEP_PROBE || (size_t)step->probed_value >= w->value_count)
        return;
    const nns_view *view = step->probed_view;
    w->seen[step->probed_value] =
        (nns_seen_value){{view->dtype, view->shape, NULL}, measure(view, data[0])};
}

nns_status nns_observe_values(nns_model *model, nns_worker *worker, const nns_request *request,
                              nns_seen_value *seen, nns_error *err)
{
    watcher w = {{.step = watch}, seen, model->described.values.count};
    nns_binding binding;
    nns_named_tensor *outputs;
    nns_status status = nns_bind(&binding, model, request, true, err);
    binding.execution.observer = &w.observer;
    if (status == NNS_OK)
        status = nns_execute(&binding.execution, worker, &outputs, err);
    nns_unbind(&binding);
    return status;
}
