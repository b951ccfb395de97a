#include "fuzz/targets/model.h"

#include "runtime/engine.h"

#include <math.h>
#include <signal.h>
#include <string.h>

/* Valid models can ask for any amount of work. These keep a trial to milliseconds. */
#define MOST_MACS 500000
#define MOST_TENSOR_BYTES (256 << 10)
#define MOST_CANCEL_CHECKS 1000

/* As the choice of report, this allows the sizes at which Winograd and pipelines begin. */
#define LARGE_TRIAL 255
#define LARGE_SCALE 16

typedef struct job {
    nns_engine *engine;
    const char *path;
    fuzz_bytes choices;
    void (*use)(const fuzz_trial *trial);
} job;

/* A shape for each input that has open dimensions. */
static size_t choose_shapes(const nns_model_info *info, uint8_t choice, nns_named_shape *shapes,
                            size_t room)
{
    static const int64_t SIZES[] = {1, 2, 3, 0, 5, 8, 17};
    size_t count = 0;
    for (size_t i = 0; i < info->input_count && count < room; i++) {
        nns_shape shape = info->inputs[i].shape;
        if (nns_shape_is_concrete(&shape))
            continue;
        if (shape.rank < 0)
            shape = (nns_shape){choice / 64, {-1, -1, -1}};
        for (int axis = 0; axis < shape.rank; axis++)
            if (shape.dims[axis] < 0)
                shape.dims[axis] = SIZES[choice % NNS_COUNT(SIZES)];
        shapes[count++] = (nns_named_shape){info->inputs[i].name, shape};
    }
    return count;
}

/* A byte of 0 keeps the made-up element, and the most negative ones stand for extremes. */
static void choose_elements(nns_named_tensor *inputs, size_t count, fuzz_bytes choices)
{
    static const double EXTREMES[] = {0,       0.5,    1e-40,   NAN,     INFINITY, -INFINITY,
                                      0x1p31,  0x1p62, -0x1p31, -0x1p63, 3e38,     -3e38,
                                      32767.0, 65536,  1e6,     -1e6};
    size_t next = 0;
    for (size_t i = 0; i < count && choices.size; i++) {
        int64_t elements = nns_shape_count(&inputs[i].tensor.shape);
        for (int64_t k = 0; k < elements; k++) {
            uint8_t choice = choices.data[next++ % choices.size], extreme = choice ^ 0x80;
            double real = extreme < NNS_COUNT(EXTREMES) ? EXTREMES[extreme] : (int8_t)choice;
            if (choice)
                nns_tensor_write_reals(&inputs[i].tensor, k, 1, 1, &real);
        }
    }
}

/* A pool multiplies nothing, but reads a window for each result. */
static double cells_pooled(const nns_layer_summary *layer)
{
    if (!strcasestr(layer->type, "pool") || !layer->input_count || !layer->output_count ||
        !nns_shape_is_concrete(&layer->inputs[0].shape) ||
        !nns_shape_is_concrete(&layer->outputs[0].shape))
        return 0;
    double window = 1;
    for (size_t i = 0; i < layer->attribute_count; i++) {
        const nns_attribute *attribute = &layer->attributes[i];
        bool is_size = strstr("filter_width filter_height kernel_shape ksize", attribute->name);
        for (size_t k = 0; is_size && attribute->integers && k < attribute->count; k++)
            window *= (double)attribute->integers[k];
    }
    return fmin(window, (double)nns_shape_count(&layer->inputs[0].shape)) *
           (double)nns_shape_count(&layer->outputs[0].shape);
}

static bool is_quick(const nns_summary *summary, int64_t scale)
{
    for (size_t i = 0; i < summary->layer_count; i++)
        if (cells_pooled(&summary->layers[i]) > (double)(scale * MOST_MACS))
            return false;
    for (size_t i = 0; i < summary->model.input_count; i++)
        if (nns_shape_count(&summary->model.inputs[i].shape) > scale * MOST_TENSOR_BYTES / 4)
            return false;
    return summary->macs <= scale * MOST_MACS &&
           summary->activation_bytes <= scale * MOST_TENSOR_BYTES;
}

static bool has_run_long(void *checks)
{
    return ++*(int *)checks > MOST_CANCEL_CHECKS;
}

static void try_model(job *j, nns_model *model, nns_worker *worker)
{
    fuzz_trial trial = {model, worker, .report = fuzz_take_byte(&j->choices)};
    const nns_model_info *info = nns_model_describe(model);
    nns_named_shape shapes[8];
    size_t count = choose_shapes(info, fuzz_take_byte(&j->choices), shapes, NNS_COUNT(shapes));

    bool is_large = trial.report == LARGE_TRIAL && !nns_engine_settings(j->engine).no_optimize;
    int64_t scale = is_large ? LARGE_SCALE : 1;
    nns_error err = {0};
    nns_summary *summary;
    bool runs = fuzz_succeeded(nns_model_summarize(model, shapes, count, &summary, &err), &err);
    if (runs) {
        runs =
            is_quick(summary, scale) && fuzz_succeeded(nns_model_check_runnable(model, &err), &err);
        nns_summary_free(summary);
    }
    nns_named_tensor *inputs = NULL;
    nns_request request = {
        .input_count = info->input_count, .cancelled = has_run_long, .context = &(int){0}};
    if (runs && fuzz_succeeded(nns_model_make_inputs(model, shapes, count, &inputs, &err), &err)) {
        choose_elements(inputs, info->input_count, j->choices);
        request.inputs = inputs;
        trial.request = &request;
    }
    j->use(&trial);
    nns_free(inputs);
}

static void load_and_try(void *context, nns_worker *worker)
{
    /* Workers block signals, but the one that ends a hang should show this thread's stack. */
    sigset_t hang;
    sigemptyset(&hang);
    sigaddset(&hang, SIGPROF);
    pthread_sigmask(SIG_UNBLOCK, &hang, NULL);

    job *j = context;
    nns_error err = {0};
    nns_model *model;
    if (fuzz_succeeded(nns_model_load(j->engine, j->path, &model, &err), &err)) {
        try_model(j, model, worker);
        nns_model_release(model);
    }
}

/* A job of its own, as the arena is lent until the one that ran the model has ended. */
static void free_arena(void *engine, nns_worker *worker)
{
    (void)worker;
    nns_pool_trim(((nns_engine *)engine)->pool);
}

static void with_files(const char *first, const char *second, fuzz_bytes input,
                       void (*use)(const fuzz_trial *trial))
{
    fuzz_bytes program = fuzz_take_part(&input);
    fuzz_save(second, fuzz_take_part(&input));
    job j = {fuzz_engine(fuzz_take_byte(&input)), fuzz_save(first, program), .use = use};
    j.choices = input;
    nns_engine_call(j.engine, load_and_try, &j);
    nns_engine_call(j.engine, free_arena, j.engine);
    fuzz_require_empty_budget(j.engine);
}

void fuzz_with_model(fuzz_bytes input, void (*use)(const fuzz_trial *trial))
{
    with_files("model", "params", input, use);
}

void fuzz_with_network(fuzz_bytes input, void (*use)(const fuzz_trial *trial))
{
    static const char INNER[] =
        "{\"version\": 1, \"ops\": "
        "[{\"model\": \"part\", \"inputs\": [\"x\"], \"outputs\": [\"y\"]}]}";
    fuzz_save("inner/net.json", (fuzz_bytes){(const uint8_t *)INNER, sizeof INNER - 1});
    with_files("outer/net.json", "part/model", input, use);
}
