#include "metrics/exposition.h"
#include "metrics/metrics.h"

#include <stdlib.h>

/* One model version, read once, since each family needs all of them in turn. */
typedef struct snapshot {
    const served_model *served;
    buffer labels;
    size_t queue_depth, open_sequences;
    kernel_totals kernels;
} snapshot;

typedef struct family family;
struct family {
    const char *name;
    const char *type;
    const char *help;
    void (*write)(buffer *out, const family *self, const snapshot *model);
    size_t offset; /* for writers that serve several families: where this one's value lies */
    double unit;
    const histogram_bounds *bounds;
};

/* These are written while they are 0 too, or rate() would miss the first burst of each. */
static bool is_usual(int status)
{
    return status == 200 || status == 400 || status == 500 || status == 503 || status == 504;
}

static void write_requests(buffer *out, const family *self, const snapshot *model)
{
    const uint64_t *by_status = model->served->traffic.by_status;
    for (int status = 0; status < TRAFFIC_STATUS_LIMIT; status++) {
        if (by_status[status] == 0 && !is_usual(status))
            continue;
        buffer labels = {0};
        buffer_printf(&labels, "%s,code=\"%d\"", buffer_text(&model->labels), status);
        exposition_sample(out, self->name, buffer_text(&labels), (double)by_status[status]);
        buffer_free_scratch(&labels, out);
    }
}

static void write_histogram(buffer *out, const family *self, const snapshot *model)
{
    const void *values = (const char *)&model->served->traffic + self->offset;
    exposition_histogram(out, self->name, buffer_text(&model->labels), values, self->bounds);
}

static void write_kernels(buffer *out, const family *self, const snapshot *model)
{
    for (size_t i = 0; i < model->kernels.count; i++) {
        const nns_kernel_counter *counter = &model->kernels.items[i];
        const uint64_t *value = (const void *)((const char *)counter + self->offset);
        buffer labels = {0};
        buffer_puts(&labels, buffer_text(&model->labels));
        exposition_label(&labels, "kernel", counter->kernel);
        if (counter->layer)
            exposition_label(&labels, "layer", counter->layer);
        exposition_sample(out, self->name, buffer_text(&labels), (double)*value / self->unit);
        buffer_free_scratch(&labels, out);
    }
}

static void write_queue_depth(buffer *out, const family *self, const snapshot *model)
{
    exposition_sample(out, self->name, buffer_text(&model->labels), (double)model->queue_depth);
}

static void write_sequences(buffer *out, const family *self, const snapshot *model)
{
    exposition_sample(out, self->name, buffer_text(&model->labels), (double)model->open_sequences);
}

/* One that is leaving is meant not to be ready, and is no cause for an alert. */
static void write_ready(buffer *out, const family *self, const snapshot *model)
{
    if (!served_is_withdrawn(model->served))
        exposition_sample(out, self->name, buffer_text(&model->labels), model->served->ready);
}

static void write_memory(buffer *out, const family *self, const snapshot *model)
{
    size_t bytes = 0;
    for (const held_model *held = SLIST_FIRST(&model->served->held); held;
         held = SLIST_NEXT(held, link))
        bytes += nns_model_memory_bytes(held->model);
    exposition_sample(out, self->name, buffer_text(&model->labels), (double)bytes);
}

static void write_loads(buffer *out, const family *self, const snapshot *model)
{
    for (int failed = 0; failed <= 1; failed++) {
        buffer labels = {0};
        buffer_puts(&labels, buffer_text(&model->labels));
        exposition_label(&labels, "outcome", failed ? "failure" : "success");
        uint64_t count = failed ? model->served->failed_loads : model->served->successful_loads;
        exposition_sample(out, self->name, buffer_text(&labels), (double)count);
        buffer_free_scratch(&labels, out);
    }
}

static void write_stale(buffer *out, const family *self, const snapshot *model)
{
    bool is_stale = served_why_stale(model->served) != NULL;
    exposition_sample(out, self->name, buffer_text(&model->labels), is_stale);
}

static void write_loaded_time(buffer *out, const family *self, const snapshot *model)
{
    if (model->served->ready)
        exposition_sample(out, self->name, buffer_text(&model->labels), model->served->loaded_time);
}

#define HISTOGRAM(member, upper)                                                                   \
    .write = write_histogram, .offset = offsetof(traffic, member), .bounds = &(upper)
#define KERNEL_COUNTER(member, per_unit)                                                           \
    .write = write_kernels, .offset = offsetof(nns_kernel_counter, member), .unit = (per_unit)

static const family families[] = {
    {"nnservd_requests_total", "counter", "Infer requests, by the status of their answer.",
     .write = write_requests},
    {"nnservd_request_duration_seconds", "histogram",
     "Time from the start of an infer request to its answer.",
     HISTOGRAM(request_seconds, seconds_bounds)},
    {"nnservd_queue_duration_seconds", "histogram",
     "Time that an infer request waited for a worker.", HISTOGRAM(queue_seconds, seconds_bounds)},
    {"nnservd_compute_duration_seconds", "histogram", "Time from input tensors to output tensors.",
     HISTOGRAM(compute_seconds, seconds_bounds)},
    {"nnservd_batch_size", "histogram", "First dimension of the first input of a run.",
     HISTOGRAM(batch_size, batch_bounds)},
    {"nnservd_kernel_seconds_total", "counter", "Time in a kernel, from sampled runs.",
     KERNEL_COUNTER(ns, 1e9)},
    {"nnservd_kernel_calls_total", "counter", "Calls of a kernel.", KERNEL_COUNTER(calls, 1)},
    {"nnservd_kernel_macs_total", "counter", "Multiply-accumulates done by a kernel.",
     KERNEL_COUNTER(macs, 1)},
    {"nnservd_queue_depth", "gauge", "Requests that wait for a worker.",
     .write = write_queue_depth},
    {"nnservd_open_sequences", "gauge", "Sequences whose state is kept.", .write = write_sequences},
    {"nnservd_model_ready", "gauge", "1 if the model version takes requests.",
     .write = write_ready},
    {"nnservd_model_memory_bytes", "gauge", "Memory of a model version's weights and plans.",
     .write = write_memory},
    {"nnservd_model_loads_total", "counter", "Attempts to load a model version, by their outcome.",
     .write = write_loads},
    {"nnservd_model_stale", "gauge",
     "1 if the model version serves older files, as the present ones cannot be loaded.",
     .write = write_stale},
    {"nnservd_model_loaded_timestamp_seconds", "gauge",
     "When the files that the model version serves were loaded.", .write = write_loaded_time},
};

static snapshot take_snapshot(const served_model *served, scheduler *queues, sequences *states,
                              bool by_layer)
{
    snapshot model = {.served = served,
                      .queue_depth = scheduler_depth(queues, &served->queue),
                      .open_sequences = sequences_count_open(states, &served->sequences)};
    exposition_label(&model.labels, "model", served->name);
    exposition_label(&model.labels, "version", served->version);
    nns_error err;
    if (served_kernel_totals(served, by_layer, &model.kernels, &err) != NNS_OK)
        buffer_fail(&model.labels);
    return model;
}

static bool is_shown(const served_model *served)
{
    return served->is_leaving || !served_is_withdrawn(served);
}

void metrics_write_models(buffer *out, const repository *models, scheduler *queues,
                          sequences *states, bool by_layer)
{
    size_t most = 1;
    for (const served_model *served = TAILQ_FIRST(models); served;
         served = TAILQ_NEXT(served, link))
        most++;
    snapshot *snapshots = calloc(most, sizeof *snapshots);
    if (!snapshots) {
        buffer_fail(out);
        return;
    }
    size_t count = 0;
    for (const served_model *served = TAILQ_FIRST(models); served;
         served = TAILQ_NEXT(served, link))
        if (is_shown(served))
            snapshots[count++] = take_snapshot(served, queues, states, by_layer);

    for (const family *next = families; next < families + COUNT_OF(families); next++) {
        exposition_family(out, next->name, next->type, next->help);
        for (size_t i = 0; i < count; i++)
            next->write(out, next, &snapshots[i]);
    }
    for (size_t i = 0; i < count; i++) {
        buffer_free_scratch(&snapshots[i].labels, out);
        kernel_totals_free(&snapshots[i].kernels);
    }
    free(snapshots);
}
