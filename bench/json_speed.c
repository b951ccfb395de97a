/*
 * Times the server's codec beside jansson on infer bodies that hold one image, written as clients
 * write it. Prints a line of JSON for each form, then for one image and for ten: medians of
 * alternating rounds, in nanoseconds.
 */
#include "codec/infer.h"
#include "util/fail.h"
#include "util/number.h"

#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    IMAGE_ELEMENTS = 3 * 224 * 224,
    ROUNDS = 10,
    INDENT = 2,
};

typedef enum spelling {
    DOUBLES,
    FLOATS,
    PIXELS,
    WHOLE_PIXELS
} spelling;

typedef struct form {
    const char *name;
    const char *comma; /* NULL puts each item on a line of its own */
    spelling spelling;
    bool is_nested, is_channels_last;
} form;

static const form forms[] = {
    {"17 digits", ", ", DOUBLES, false, false},
    {"17 digits, nested", ", ", DOUBLES, true, false},
    {"17 digits, nested, indented", NULL, DOUBLES, true, false},
    {"Shortest floats", ",", FLOATS, false, false},
    {"Shortest floats, nested by pixel", ",", FLOATS, true, true},
    {"0.0 to 255.0", ", ", PIXELS, false, false},
    {"0 to 255", ",", WHOLE_PIXELS, false, false},
    {"0 to 255, nested by pixel", ", ", WHOLE_PIXELS, true, true},
    {"0 to 255, nested by pixel, indented", NULL, WHOLE_PIXELS, true, true},
};

typedef struct sample {
    const form *form;
    nns_shape shape;
    float *values;
    size_t count;
    buffer body;
    unsigned short seed[3];
} sample;

/* Like Python's repr: the fewest digits that give the same double. */
static void write_double(buffer *out, double value)
{
    char text[NUMBER_MAX_TEXT];
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    buffer_puts(out, text);
}

static void write_element(sample *self)
{
    spelling kind = self->form->spelling;
    double uniform = erand48(self->seed);
    double normal = sqrt(-2 * log(1 - erand48(self->seed))) * cos(2 * M_PI * uniform);
    float value = (float)(kind == DOUBLES || kind == FLOATS ? normal : floor(256 * uniform));
    self->values[self->count++] = value;

    char text[NUMBER_MAX_TEXT];
    if (kind == FLOATS || kind == PIXELS)
        buffer_append(&self->body, text, (size_t)(print_float(text, value) - text));
    else
        write_double(&self->body, value);
}

static void start_line(sample *self, int depth)
{
    if (!self->form->comma) {
        buffer_puts(&self->body, "\n");
        buffer_repeat(&self->body, ' ', INDENT * ((size_t)depth + 3));
    }
}

static void write_list(sample *self, const int64_t *dims, int rank, int depth)
{
    buffer_puts(&self->body, "[");
    for (int64_t i = 0; i < dims[depth]; i++) {
        if (i > 0)
            buffer_puts(&self->body, self->form->comma ? self->form->comma : ",");
        start_line(self, depth + 1);
        if (depth + 1 < rank)
            write_list(self, dims, rank, depth + 1);
        else
            write_element(self);
    }
    start_line(self, depth);
    buffer_puts(&self->body, "]");
}

static nns_status make_sample(sample *self, const form *chosen, int64_t images, nns_error *err)
{
    int64_t count = images * IMAGE_ELEMENTS;
    *self = (sample){.form = chosen, .values = malloc((size_t)count * sizeof(float)), .seed = {1}};
    if (!self->values)
        return fail_no_memory(err);
    self->shape = chosen->is_channels_last ? (nns_shape){4, {images, 224, 224, 3}}
                                           : (nns_shape){4, {images, 3, 224, 224}};
    buffer_printf(
        &self->body,
        "{\"inputs\": [{\"name\": \"x\", \"datatype\": \"FP32\", \"shape\": %s, \"data\": ",
        nns_shape_format(&self->shape).text);
    write_list(self, chosen->is_nested ? self->shape.dims : &count,
               chosen->is_nested ? self->shape.rank : 1, 0);
    buffer_puts(&self->body, "}]}");
    return buffer_check(&self->body, err);
}

static void free_sample(sample *self)
{
    free(self->values);
    buffer_free(&self->body);
}

enum {
    PARSE,
    PRINT,
    JANSSON_PARSE,
    JANSSON_PRINT,
    TIMINGS
};

typedef struct timings {
    uint64_t ns[TIMINGS][ROUNDS];
    size_t memory_bytes; /* what the decoded request holds */
} timings;

/* The whole request is decoded, and the whole answer encoded. */
static nns_status time_ours(nns_engine *engine, const sample *given, timings *times, int round,
                            nns_error *err)
{
    infer_request request;
    size_t idle_bytes = nns_engine_memory_used(engine), json_size;
    uint64_t start_ns = nns_now_ns();
    nns_status status =
        infer_request_decode(&request, engine, &(nns_model_info){0}, &given->body, NULL, err);
    times->ns[PARSE][round] = nns_now_ns() - start_ns;
    times->memory_bytes = nns_engine_memory_used(engine) - idle_bytes;
    if (status == NNS_OK &&
        memcmp(request.inputs[0].tensor.data, given->values, given->count * sizeof(float)) != 0)
        status = nns_fail(err, NNS_INTERNAL, "%s: the tensor was misread", given->form->name);

    buffer out = {0};
    infer_response response = {"m", "1", &request,
                               .result = {request.inputs, request.input_count, NULL}};
    start_ns = nns_now_ns();
    if (status == NNS_OK)
        status = infer_response_encode(&response, &out, &json_size, err);
    times->ns[PRINT][round] = nns_now_ns() - start_ns;
    buffer_free(&out);
    infer_request_free(&request);
    return status;
}

/* Only the calls count: not filling a tensor from the tree, building a tree, or freeing one. */
static nns_status time_jansson(const sample *given, timings *times, int round, nns_error *err)
{
    json_error_t syntax;
    uint64_t start_ns = nns_now_ns();
    json_t *root = json_loadb(given->body.data, given->body.size, 0, &syntax);
    times->ns[JANSSON_PARSE][round] = nns_now_ns() - start_ns;
    if (!root)
        return nns_fail(err, NNS_INTERNAL, "%s: %s", given->form->name, syntax.text);

    start_ns = nns_now_ns();
    char *text = json_dumps(root, JSON_COMPACT | JSON_REAL_PRECISION(9));
    times->ns[JANSSON_PRINT][round] = nns_now_ns() - start_ns;
    nns_status status = text ? NNS_OK : fail_no_memory(err);
    free(text);
    json_decref(root);
    return status;
}

static int ascending(const void *left, const void *right)
{
    return (*(const uint64_t *)left > *(const uint64_t *)right) -
           (*(const uint64_t *)left < *(const uint64_t *)right);
}

static json_int_t median(uint64_t *ns)
{
    qsort(ns, ROUNDS, sizeof *ns, ascending);
    return (json_int_t)(ns[ROUNDS / 2 - 1] + ns[ROUNDS / 2]) / 2;
}

static void print_times(const sample *given, timings *times)
{
    printf("{\"form\": \"%s\", \"elements\": %zu, \"bytes\": %zu, \"memory_bytes\": %zu, "
           "\"parse\": %lld, \"print\": %lld, \"jansson_parse\": %lld, \"jansson_print\": %lld}\n",
           given->form->name, given->count, given->body.size, times->memory_bytes,
           median(times->ns[PARSE]), median(times->ns[PRINT]), median(times->ns[JANSSON_PARSE]),
           median(times->ns[JANSSON_PRINT]));
}

/* One image takes turns with jansson on the same, or with more images. */
static nns_status measure(nns_engine *engine, const form *chosen, int more_images, nns_error *err)
{
    sample one, more = {0};
    timings times = {0}, more_times = {0};
    nns_status status = make_sample(&one, chosen, 1, err);
    if (status == NNS_OK && more_images)
        status = make_sample(&more, chosen, more_images, err);
    for (int turn = 0; turn <= ROUNDS && status == NNS_OK; turn++) {
        int round = turn % ROUNDS; /* the last overwrites the first, which warms up */
        /* Twice beside jansson, since the first pays for tidying the heap that it has left. */
        for (int run = 0; run < (more_images ? 1 : 2) && status == NNS_OK; run++)
            status = time_ours(engine, &one, &times, round, err);
        if (status == NNS_OK)
            status = more_images ? time_ours(engine, &more, &more_times, round, err)
                                 : time_jansson(&one, &times, round, err);
    }
    if (status == NNS_OK)
        print_times(&one, &times);
    if (status == NNS_OK && more_images)
        print_times(&more, &more_times);
    free_sample(&one);
    free_sample(&more);
    return status;
}

static nns_status measure_all(nns_engine *engine, nns_error *err)
{
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        TRY(measure(engine, &forms[i], 0, err));
    return measure(engine, &forms[0], 10, err);
}

int main(void)
{
    nns_engine *engine;
    nns_error err;
    /* Both sides reuse their last round's pages, as a busy server does. */
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    nns_status status = nns_engine_create(&(nns_engine_options){.threads = 1}, &engine, &err);
    if (status == NNS_OK) {
        status = measure_all(engine, &err);
        nns_engine_destroy(engine);
    }
    if (status != NNS_OK)
        fprintf(stderr, "%s\n", err.message);
    return status == NNS_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
