#include "observers.h"

#define CHECK(call)                                                                                \
    do {                                                                                           \
        if ((call) != NNS_OK)                                                                      \
            return err->status;                                                                    \
    } while (0)

/*
 * A profile is one call, with a warm-up before its runs and a report after. But the engine asks
 * whether to cancel equally often in every run, so counting that shows where each run starts.
 */
typedef struct meter {
    nns_model *model;
    nns_worker *worker;
    nns_request request;
    size_t batch;
    uint64_t asked, asks_per_run;
    size_t started;
    uint64_t starts[NNS_MAX_PROFILE_RUNS]; /* a ring */
} meter;

static bool count_ask(void *context)
{
    meter *self = context;
    if (self->asked == 0)
        self->starts[self->started++ % NNS_MAX_PROFILE_RUNS] = nns_now_ns();
    if (++self->asked == self->asks_per_run)
        self->asked = 0;
    return false;
}

static nns_status time_batch(meter *self, bool live, size_t runs, uint64_t *ns, nns_error *err)
{
    self->request.live = live;
    uint64_t start_ns = nns_now_ns();
    for (size_t i = 0; i < runs; i++) {
        nns_result result;
        CHECK(nns_model_run(self->model, self->worker, &self->request, &result, err));
    }
    *ns = nns_now_ns() - start_ns;
    return NNS_OK;
}

/* One more run is made, whose start ends the batch. */
static nns_status time_profile(meter *self, observed_round *round, nns_error *err)
{
    nns_profile *profile;
    CHECK(nns_model_profile(self->model, self->worker, &self->request, (int)self->batch + 1, 0,
                            &profile, err));
    bool was_counted = self->asked == 0 && profile->runs == self->batch + 1;
    size_t last = self->started - 1;
    round->profiled = self->starts[last % NNS_MAX_PROFILE_RUNS] -
                      self->starts[(last - self->batch) % NNS_MAX_PROFILE_RUNS];
    for (size_t i = 0; i < profile->kernel_count; i++) {
        const nns_kernel_profile *kernel = &profile->kernels[i];
        round->kernels += kernel->time_ns.mean * profile->runs - kernel->last_duration_ns;
        round->rows += kernel->calls;
    }
    nns_profile_free(profile);
    return was_counted ? NNS_OK : nns_fail(err, NNS_INTERNAL, "the profile's runs were not alike");
}

/* The kinds take short turns, and plain and live runs swap places, so that a drift cancels. */
nns_status time_observers(nns_model *model, nns_worker *worker, nns_request request, size_t batch,
                          observed_round *rounds, size_t round_count, nns_error *err)
{
    meter self = {model, worker, request, .batch = batch};
    self.request.keep_state = false;
    self.request.cancelled = count_ask;
    self.request.context = &self;
    uint64_t ignored;
    CHECK(time_batch(&self, true, 1, &ignored, err));
    self.asks_per_run = self.asked;
    self.asked = 0;
    for (size_t i = 0; i < round_count; i++) {
        observed_round *round = &rounds[i];
        bool live_first = i % 2;
        uint64_t *first = live_first ? &round->live : &round->plain;
        uint64_t *second = live_first ? &round->plain : &round->live;
        CHECK(time_batch(&self, live_first, batch, first, err));
        CHECK(time_batch(&self, !live_first, batch, second, err));
        CHECK(time_profile(&self, round, err));
        /* Making the report has cooled the caches. */
        CHECK(time_batch(&self, false, 1, &ignored, err));
    }
    return NNS_OK;
}
