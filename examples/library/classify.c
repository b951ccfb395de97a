/*
 * Runs a network that takes an image on one file, in this process, and prints its best class.
 *
 *   cc -o classify classify.c $(pkg-config --cflags --libs nnservd)
 *   ./classify NETWORK IMAGE
 */
#include <nnservd.h>

#include <stdio.h>
#include <stdlib.h>

typedef struct job {
    nns_model *model;
    nns_named_tensor image;
    nns_status status;
    nns_error *err;
} job;

/* Free the tensor's data with nns_free, even if this fails. */
static nns_status read_file(nns_engine *engine, const char *path, nns_tensor *bytes, nns_error *err)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return nns_fail(err, NNS_NOT_FOUND, "cannot open %s", path);
    long size = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    rewind(file);
    *bytes = (nns_tensor){NNS_UINT8, {1, {size}}, NULL};
    if (size >= 0)
        bytes->data = nns_engine_alloc(engine, (size_t)size, err);
    bool is_read = bytes->data && fread(bytes->data, 1, (size_t)size, file) == (size_t)size;
    fclose(file);
    return is_read ? NNS_OK : nns_fail(err, NNS_NOT_FOUND, "cannot read %s", path);
}

/* On a worker. The result is that worker's, so it is used here. */
static void print_best_class(void *context, nns_worker *worker)
{
    job *j = context;
    nns_request request = {.inputs = &j->image, .input_count = 1};
    nns_result result;
    j->status = nns_model_run(j->model, worker, &request, &result, j->err);
    if (j->status != NNS_OK)
        return;

    const nns_tensor *scores = &result.outputs[0].tensor;
    size_t count = 0, best = 0;
    double highest = 0;
    j->status = nns_shape_size(&scores->shape, scores->dtype, &count, NULL, j->err);
    for (size_t i = 0; i < count; i++) {
        double score;
        nns_tensor_read_reals(scores, (int64_t)i, 1, 1, &score);
        if (i == 0 || score > highest) {
            best = i;
            highest = score;
        }
    }
    printf("class %zu, score %.3f\n", best, highest);
}

static nns_status classify(nns_engine *engine, nns_model *model, const char *path, nns_error *err)
{
    const nns_model_info *info = nns_model_describe(model);
    if (info->input_count != 1 || !info->inputs[0].is_file)
        return nns_fail(err, NNS_BAD_INPUT, "expected a network whose one input is an image");
    job j = {model, .image.name = info->inputs[0].name, .err = err};
    j.status = read_file(engine, path, &j.image.tensor, err);
    if (j.status == NNS_OK)
        nns_engine_call(engine, print_best_class, &j);
    nns_free(j.image.tensor.data);
    return j.status;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: %s NETWORK IMAGE\n", argv[0]);
        return 2;
    }
    nns_engine *engine;
    nns_model *model;
    nns_error err;
    nns_status status = nns_engine_create(&(nns_engine_options){0}, &engine, &err);
    if (status == NNS_OK) {
        status = nns_model_load(engine, argv[1], &model, &err);
        if (status == NNS_OK) {
            status = classify(engine, model, argv[2], &err);
            nns_model_release(model);
        }
        nns_engine_destroy(engine);
    }
    if (status != NNS_OK)
        fprintf(stderr, "%s\n", err.message);
    return status == NNS_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
