/*
 * Holds one model in the engine for the benchmark, and runs it on demand. Unlike `nnservd bench`
 * it loads once for all rounds, and it is measured from outside, as the peers are.
 *
 * It talks with bench/ours.py over its standard streams, in 64-bit numbers and sized strings:
 *   the inputs            ->  0, once they are in memory
 *   0                     ->  the nanoseconds from the file to the first answer, and that answer
 *   a count, repeatedly   ->  the nanoseconds of each of that many runs
 *   0, a batch and rounds ->  an observed_round for each
 */
#include "observers.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct session {
    nns_model *model;
    nns_request request;
    uint64_t start_ns;
} session;

static nns_error error;

static void check(nns_status status)
{
    if (status != NNS_OK)
        errx(EXIT_FAILURE, "%s", error.message);
}

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size); /* with room to end a string */
    if (!memory)
        errx(EXIT_FAILURE, "out of memory");
    return memory;
}

/* The end of the input is the sign to leave. */
static void read_bytes(void *bytes, size_t size)
{
    if (fread(bytes, 1, size, stdin) != size)
        _Exit(EXIT_SUCCESS);
}

static uint64_t read_number(void)
{
    uint64_t number;
    read_bytes(&number, sizeof number);
    return number;
}

static void *read_string(void)
{
    size_t size = read_number();
    void *bytes = allocate(size, 1);
    read_bytes(bytes, size);
    return bytes;
}

static void write_number(uint64_t number)
{
    fwrite(&number, sizeof number, 1, stdout);
}

static void write_string(const void *bytes, size_t size)
{
    write_number(size);
    fwrite(bytes, 1, size, stdout);
}

static nns_named_tensor read_tensor(void)
{
    nns_named_tensor named = {.name = read_string()};
    char *datatype = read_string();
    named.tensor.dtype = nns_dtype_from_name(datatype);
    free(datatype);
    size_t shape_bytes = read_number();
    if (shape_bytes > sizeof named.tensor.shape.dims)
        errx(EXIT_FAILURE, "'%s' has too many axes", named.name);
    named.tensor.shape.rank = (int)(shape_bytes / sizeof(int64_t));
    read_bytes(named.tensor.shape.dims, shape_bytes);
    named.tensor.data = read_string();
    return named;
}

static void write_tensor(const nns_named_tensor *named)
{
    const nns_tensor *tensor = &named->tensor;
    const char *datatype = nns_dtype_name(tensor->dtype);
    size_t bytes;
    check(nns_shape_size(&tensor->shape, tensor->dtype, NULL, &bytes, &error));
    write_string(named->name, strlen(named->name));
    write_string(datatype, strlen(datatype));
    write_string(tensor->shape.dims, (size_t)tensor->shape.rank * sizeof(int64_t));
    write_string(tensor->data, bytes);
}

static nns_result run(session *self, nns_worker *worker)
{
    nns_result result;
    check(nns_model_run(self->model, worker, &self->request, &result, &error));
    nns_state_free(result.next_state);
    return result;
}

static void time_runs(session *self, nns_worker *worker, size_t count)
{
    uint64_t *durations = allocate(count, sizeof *durations);
    for (size_t i = 0; i < count; i++) {
        uint64_t start_ns = nns_now_ns();
        run(self, worker);
        durations[i] = nns_now_ns() - start_ns;
    }
    write_string(durations, count * sizeof *durations);
    free(durations);
}

static void compare_observers(session *self, nns_worker *worker)
{
    size_t batch = read_number(), count = read_number();
    observed_round *rounds = allocate(count, sizeof *rounds);
    check(time_observers(self->model, worker, self->request, batch, rounds, count, &error));
    write_string(rounds, count * sizeof *rounds);
    free(rounds);
}

static void serve(void *context, nns_worker *worker)
{
    session *self = context;
    nns_result first = run(self, worker);
    write_number(nns_now_ns() - self->start_ns);
    write_number(first.output_count);
    for (size_t i = 0; i < first.output_count; i++)
        write_tensor(&first.outputs[i]);
    while (fflush(stdout) == 0) {
        size_t count = read_number();
        if (count > 0)
            time_runs(self, worker, count);
        else
            compare_observers(self, worker);
    }
}

int main(int argc, char **argv)
{
    nns_engine_options options = {0};
    if (argc < 3 || (argc > 3 && !nns_isa_from_name(argv[3], &options.isa)))
        errx(EXIT_FAILURE, "usage: driver MODEL THREADS [ISA]");
    options.threads = (int)strtol(argv[2], NULL, 10);

    static session self = {.request.keep_state = true}; /* as a request in a sequence does */
    self.request.input_count = read_number();
    nns_named_tensor *inputs = allocate(self.request.input_count, sizeof *inputs);
    self.request.inputs = inputs;
    for (size_t i = 0; i < self.request.input_count; i++)
        inputs[i] = read_tensor();
    write_number(0);
    fflush(stdout);

    read_number();
    self.start_ns = nns_now_ns();
    nns_engine *engine;
    check(nns_engine_create(&options, &engine, &error));
    check(nns_model_load(engine, argv[1], &self.model, &error));
    nns_engine_call(engine, serve, &self);
    return EXIT_FAILURE; /* nobody reads the answers any more */
}
