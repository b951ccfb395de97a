/*
 * Times a composed network, and its models run one by one, in turns on made-up inputs. For each
 * round it prints the nanoseconds of the two.
 */
#include <nnservd.h>

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_MODELS 16
#define RESULT_BYTES (16 << 20)

typedef struct runnable {
    nns_model *model;
    nns_request request;
} runnable;

typedef struct session {
    runnable network, models[MOST_MODELS];
    size_t model_count;
    uint64_t end_ns;
} session;

static nns_error error;

static void check(nns_status status)
{
    if (status != NNS_OK)
        errx(EXIT_FAILURE, "%s", error.message);
}

static runnable prepare(nns_model *model)
{
    nns_named_tensor *inputs;
    check(nns_model_make_inputs(model, NULL, 0, &inputs, &error));
    return (runnable){model,
                      {.inputs = inputs, .input_count = nns_model_describe(model)->input_count}};
}

static void add_models(session *self, nns_model *model)
{
    const nns_model_info *info = nns_model_describe(model);
    for (size_t i = 0; i < info->part_count; i++)
        add_models(self, info->parts[i].model);
    if (info->part_count > 0)
        return;
    if (self->model_count == MOST_MODELS)
        errx(EXIT_FAILURE, "the network has too many models");
    self->models[self->model_count++] = prepare(model);
}

/* A result lasts only until the next run, so a caller who needs it later must copy it. */
static void keep(const nns_result *result)
{
    static char kept[RESULT_BYTES];
    for (size_t i = 0; i < result->output_count; i++) {
        const nns_tensor *tensor = &result->outputs[i].tensor;
        size_t bytes;
        check(nns_shape_size(&tensor->shape, tensor->dtype, NULL, &bytes, &error));
        memcpy(kept, tensor->data, bytes < sizeof kept ? bytes : sizeof kept);
        __asm__ volatile("" : : "r"(kept) : "memory");
    }
}

static uint64_t time_runs(const runnable *each, size_t count, nns_worker *worker)
{
    uint64_t start_ns = nns_now_ns();
    for (size_t i = 0; i < count; i++) {
        nns_result result;
        check(nns_model_run(each[i].model, worker, &each[i].request, &result, &error));
        if (i + 1 < count)
            keep(&result);
    }
    return nns_now_ns() - start_ns;
}

/* The first run of each turn is not counted: it fills the caches with that one's own inputs. */
static void take_turns(void *context, nns_worker *worker)
{
    const session *self = context;
    do {
        time_runs(&self->network, 1, worker);
        uint64_t composed = time_runs(&self->network, 1, worker);
        time_runs(self->models, self->model_count, worker);
        uint64_t one_by_one = time_runs(self->models, self->model_count, worker);
        printf("%" PRIu64 " %" PRIu64 "\n", composed, one_by_one);
    } while (nns_now_ns() < self->end_ns);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(EXIT_FAILURE, "usage: compose NETWORK THREADS SECONDS");
    nns_engine *engine;
    nns_engine_options options = {.threads = (int)strtol(argv[2], NULL, 10)};
    check(nns_engine_create(&options, &engine, &error));
    nns_model *network;
    check(nns_model_load(engine, argv[1], &network, &error));
    static session self;
    self.network = prepare(network);
    add_models(&self, network);
    self.end_ns = nns_now_ns() + (uint64_t)(strtod(argv[3], NULL) * 1e9);
    nns_engine_call(engine, take_turns, &self);
    return EXIT_SUCCESS;
}
