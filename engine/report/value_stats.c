#include "report/value_stats.h"

#include "ir/submodel.h"
#include "runtime/request.h"

#include <math.h>

#define CHUNK 256

typedef struct watcher {
    nns_observer observer;
    const nns_program *program;
    nns_seen_graph *top, *running;
    uint64_t probes;
} watcher;

typedef struct limits {
    double lowest, highest;
} limits;

static limits limits_of(nns_dtype dtype)
{
    switch (dtype) {
    case NNS_INT8:
        return (limits){INT8_MIN, INT8_MAX};
    case NNS_UINT8:
        return (limits){0, UINT8_MAX};
    case NNS_INT16:
        return (limits){INT16_MIN, INT16_MAX};
    case NNS_UINT16:
        return (limits){0, UINT16_MAX};
    default:
        return (limits){NAN, NAN};
    }
}

/* `mean` holds the sum so far. */
static void add_run(nns_value_stats *stats, const nns_tensor *memory, int64_t first, int64_t stride,
                    int64_t length)
{
    limits type = limits_of(memory->dtype);
    for (int64_t done = 0; done < length; done += CHUNK) {
        double values[CHUNK];
        int64_t count = nns_min(CHUNK, length - done);
        nns_tensor_read_reals(memory, first + done * stride, stride, count, values);
        for (int64_t i = 0; i < count; i++) {
            if (!isfinite(values[i])) {
                stats->non_finite++;
                stats->infinite += !isnan(values[i]);
                continue;
            }
            stats->min = values[i] < stats->min ? values[i] : stats->min;
            stats->max = values[i] > stats->max ? values[i] : stats->max;
            stats->mean += values[i];
            stats->at_lowest += values[i] == type.lowest;
            stats->at_highest += values[i] == type.highest;
        }
    }
}

/* Takes the view's elements into `stats`, which may hold those of earlier iterations. */
static void measure(nns_value_stats *stats, const nns_view *view, void *data)
{
    uint64_t finite = stats->count - stats->non_finite;
    stats->mean = finite ? stats->mean * (double)finite : 0;
    stats->min = finite ? stats->min : INFINITY;
    stats->max = finite ? stats->max : -INFINITY;

    nns_tensor memory = {.dtype = view->dtype, .data = data};
    int64_t count = nns_shape_count(&view->shape), at[NNS_MAX_RANK] = {0};
    int inner = nns_view_inner_axis(view);
    nns_shape lines = view->shape;
    int64_t length = lines.rank ? lines.dims[inner] : 1;
    lines.dims[inner] = 1;
    for (int64_t done = 0; done < count; done += length, nns_index_next(at, lines.dims, lines.rank))
        add_run(stats, &memory, nns_index_offset(at, view->strides, lines.rank),
                view->strides[inner], length);

    stats->known = true;
    stats->count += (uint64_t)count;
    finite = stats->count - stats->non_finite;
    if (finite)
        stats->mean /= (double)finite;
    else
        stats->min = stats->max = stats->mean = NAN;
}

static void watch(nns_observer *observer, const nns_step *step, void *const *data)
{
    watcher *w = (watcher *)observer;
    nns_seen_graph *graph = w->running;
    /* Passes add values past the described ones, which no layer has. */
    if (step->kind != NNS_STEP_PROBE || (size_t)step->probed_value >= graph->value_count)
        return;
    nns_seen_value *seen = &graph->values[step->probed_value];
    const nns_view *view = step->probed_view;
    if (seen->latest_run == graph->runs)
        return; /* a later segment shows its inputs again */
    if (!seen->latest_run)
        seen->tensor = (nns_tensor){view->dtype, view->shape, NULL};
    seen->latest_run = graph->runs;
    graph->shapes_vary |= !nns_shape_equal(&seen->tensor.shape, &view->shape);
    measure(&seen->stats, view, data[0]);
    w->probes++;
    if (!seen->onset.nan && seen->stats.non_finite > seen->stats.infinite)
        seen->onset.nan = w->probes;
    if (!seen->onset.infinity && seen->stats.infinite)
        seen->onset.infinity = w->probes;
}

static bool find_running(watcher *w, const nns_program *program, nns_seen_graph *seen,
                         const nns_plan *plan)
{
    w->running = seen;
    bool found = &program->graph == plan->graph;
    for (size_t i = 0; i < program->body_count && !found; i++)
        found = find_running(w, &program->bodies[i], &seen->bodies[i], plan);
    return found;
}

static nns_status begin_segment(nns_observer *observer, nns_plan *plan, nns_error *err)
{
    (void)err;
    watcher *w = (watcher *)observer;
    find_running(w, w->program, w->top, plan);
    w->running->runs += plan->key.first_node == 0;
    return NNS_OK;
}

static nns_status mirror(const nns_graph *graph, nns_region *region, nns_seen_graph *seen,
                         nns_error *err)
{
    *seen = (nns_seen_graph){.value_count = graph->values.count};
    NNS_NEED(seen->values = NNS_NEW(region, nns_seen_value, seen->value_count, err), err);
    size_t loops = graph->bodies.count, count = loops + graph->submodels.count;
    NNS_NEED(seen->bodies = NNS_NEW(region, nns_seen_graph, count, err), err);
    for (size_t i = 0; i < count; i++)
        NNS_TRY(
            mirror(i < loops ? graph->bodies.items[i] : graph->submodels.items[i - loops]->graph,
                   region, &seen->bodies[i], err));
    return NNS_OK;
}

nns_status nns_observe_values(nns_model *model, nns_worker *worker, const nns_request *request,
                              nns_region *region, nns_seen_graph *seen, nns_error *err)
{
    NNS_TRY(mirror(&model->described, region, seen, err));
    nns_binding binding;
    nns_named_tensor *outputs;
    nns_status status = nns_bind(&binding, model, request, true, err);
    watcher w = {{.begin = begin_segment, .step = watch}, binding.execution.program, .top = seen};
    binding.execution.observer = &w.observer;
    if (status == NNS_OK)
        status = nns_execute(&binding.execution, worker, &outputs, err);
    nns_unbind(&binding);
    return status;
}
