#include "cli/offline.h"

#include "util/fail.h"
#include "util/figure.h"
#include "util/samples.h"
#include "util/text.h"

#include <stdlib.h>

enum {
    MAX_SAMPLES = 1 << 16,
    WARM_UP_SHARE = 10, /* a tenth of the time that is measured */
};

/* Once it is full, it keeps every other sample, so what it holds always spans all the runs. */
typedef struct latencies {
    uint64_t runs;
    uint64_t min_ns;
    uint64_t runs_per_sample;
    size_t count;
    uint64_t ns[MAX_SAMPLES];
} latencies;

static void record(latencies *self, uint64_t ns)
{
    if (ns < self->min_ns)
        self->min_ns = ns;
    if (self->runs++ % self->runs_per_sample != 0)
        return;
    if (self->count == MAX_SAMPLES) {
        self->count /= 2;
        self->runs_per_sample *= 2;
        for (size_t i = 0; i < self->count; i++)
            self->ns[i] = self->ns[2 * i];
    }
    self->ns[self->count++] = ns;
}

/* Runs at least once, and until `duration_ns` have passed. */
static nns_status time_runs(nns_model *model, nns_worker *worker, const nns_request *request,
                            uint64_t duration_ns, latencies *times, nns_error *err)
{
    times->runs = times->count = 0;
    times->runs_per_sample = 1;
    times->min_ns = UINT64_MAX;
    uint64_t stop_ns = nns_now_ns() + duration_ns, end_ns;
    do {
        nns_result result;
        uint64_t start_ns = nns_now_ns();
        TRY(nns_model_run(model, worker, request, &result, err));
        nns_state_free(result.next_state);
        end_ns = nns_now_ns();
        record(times, end_ns - start_ns);
    } while (end_ns < stop_ns);
    return NNS_OK;
}

static void write_result(const offline *self, uint64_t load_ns, latencies *times)
{
    nns_time_stats stats = samples_stats(times->ns, times->count);
    uint64_t median_ns = stats.median, p99_ns = stats.p99;
    nns_engine_options engine = nns_engine_settings(self->operation.engine);
    buffer *out = self->operation.out;

    if (self->given->json) {
        /* clang-format off */
        json_write_line(out, json_pack(
            "{sI si ss sI s{sI sI sI}}",
            "runs", (json_int_t)times->runs,
            "threads", engine.threads,
            "isa", nns_isa_name(engine.isa),
            "load_ns", (json_int_t)load_ns,
            "latency_ns",
                "min", (json_int_t)times->min_ns,
                "median", (json_int_t)median_ns,
                "p99", (json_int_t)p99_ns));
        /* clang-format on */
        return;
    }
    buffer_printf(out, "Runs     %s on %d thread%s, %s\n", figure_count((int64_t)times->runs).text,
                  engine.threads, text_plural((uint64_t)engine.threads), nns_isa_name(engine.isa));
    buffer_printf(out, "Load     %s, to the first answer\n", figure_duration(load_ns).text);
    buffer_printf(out, "Latency  min %s, median %s, p99 %s\n", figure_duration(times->min_ns).text,
                  figure_duration(median_ns).text, figure_duration(p99_ns).text);
}

static nns_status measure(const offline *self, nns_worker *worker, const nns_request *request,
                          latencies *times, nns_error *err)
{
    nns_model *model = self->operation.model;
    uint64_t duration_ns = self->given->bench_ns;
    TRY(time_runs(model, worker, request, 0, times, err));
    uint64_t load_ns = self->load_ns + times->min_ns;
    TRY(time_runs(model, worker, request, duration_ns / WARM_UP_SHARE, times, err));
    TRY(time_runs(model, worker, request, duration_ns, times, err));
    write_result(self, load_ns, times);
    return buffer_check(self->operation.out, err);
}

static nns_status operation_bench(operation *self, nns_worker *worker, nns_error *err)
{
    TRY(operation_read_input(self, err));
    self->input.keep_state = true; /* so that it costs what a request in a sequence does */
    latencies *times = malloc(sizeof *times);
    if (!times)
        return fail_no_memory(err);
    nns_status status =
        measure(CONTAINER_OF(self, offline, operation), worker, &self->input, times, err);
    free(times);
    return status;
}

nns_status run_bench(const invocation *given, nns_engine *engine, nns_error *err)
{
    return offline_run(given, engine, operation_bench, err);
}
