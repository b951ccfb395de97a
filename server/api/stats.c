/* Triton's statistics extension. perf_analyzer reads its fields without looking for them first. */
#include "api/call.h"

#include <string.h>

static json_t *json_of_duration(uint64_t count, uint64_t ns)
{
    return json_pack("{sI sI}", "count", (json_int_t)count, "ns", (json_int_t)ns);
}

static json_t *with_phase(json_t *object, const char *key, const phase_totals *totals,
                          request_phase phase)
{
    return json_with_member(object, key, json_of_duration(totals->count, totals->times.ns[phase]));
}

static json_t *with_compute(json_t *object, const phase_totals *totals)
{
    object = with_phase(object, "compute_input", totals, PHASE_DECODE);
    object = with_phase(object, "compute_infer", totals, PHASE_COMPUTE);
    return with_phase(object, "compute_output", totals, PHASE_ENCODE);
}

static json_t *inference_stats(const traffic_totals *totals)
{
    /* clang-format off */
    json_t *stats = json_pack(
        "{so so so so}",
        "success", json_of_duration(totals->successes, totals->success_ns),
        "fail", json_of_duration(totals->failures, totals->failure_ns),
        "cache_hit", json_of_duration(0, 0),
        "cache_miss", json_of_duration(0, 0));
    /* clang-format on */
    stats = with_phase(stats, "queue", &totals->answers, PHASE_QUEUE);
    return with_compute(stats, &totals->answers);
}

static json_t *with_runs(json_t *list, int64_t items, const phase_totals *runs)
{
    return json_with_item(list,
                          with_compute(json_pack("{sI}", "batch_size", (json_int_t)items), runs));
}

/* Without a batch, the first dimension means something else, and each request is one item. */
static json_t *batch_stats(const traffic_totals *totals, bool has_batch)
{
    json_t *list = json_array();
    if (!has_batch && totals->runs.count > 0)
        return with_runs(list, 1, &totals->runs);
    for (size_t i = 0; i < totals->size_count; i++)
        list = with_runs(list, totals->by_size[i].items, &totals->by_size[i].totals);
    return list;
}

static json_t *model_stats(const served_model *served)
{
    const traffic_totals *totals = &served->traffic.totals;
    bool has_batch = served->config.has_batch || served->batching.max_batch > 0;
    /* clang-format off */
    return json_pack(
        "{so ss sI sI sI so s{} so s[{ss si sI}]}",
        "name", json_of_text(served->name),
        "version", served->version,
        "last_inference", (json_int_t)totals->last_run_ms,
        "inference_count", (json_int_t)(has_batch ? totals->items : totals->answers.count),
        "execution_count", (json_int_t)totals->runs.count,
        "inference_stats", inference_stats(totals),
        "response_stats",
        "batch_stats", batch_stats(totals, has_batch),
        "memory_usage", "type", "CPU", "id", 0,
            "byte_size", (json_int_t)nns_model_memory_bytes(served->model));
    /* clang-format on */
}

/* Of every ready version: of one model, or for NULL of all. */
static json_t *ready_stats(const repository *models, const char *name)
{
    json_t *list = json_array();
    for (const served_model *served = TAILQ_FIRST(models); served;
         served = TAILQ_NEXT(served, link)) {
        if (served->ready && (!name || strcmp(served->name, name) == 0))
            list = json_with_item(list, model_stats(served));
    }
    return list;
}

static void reply_stats(const call *self, json_t *list)
{
    call_reply_json(self, json_pack("{so}", "model_stats", list));
}

void handle_model_stats(const call *self)
{
    if (!self->served->ready)
        call_fail_not_ready(self);
    else if (self->names_version)
        reply_stats(self, json_with_item(json_array(), model_stats(self->served)));
    else
        reply_stats(self, ready_stats(self->api->models, self->served->name));
}

void handle_all_stats(const call *self)
{
    reply_stats(self, ready_stats(self->api->models, NULL));
}
