#include "service/batch_trial.h"

#include "codec/file_input.h"
#include "service/tensor_bytes.h"
#include "util/fail.h"
#include "util/macros.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_RUN_NS (30 * NS_PER_SECOND)

/* Of an item's largest magnitude. A batch may take other kernels, which sum in another order. */
#define FLOAT_TOLERANCE 1e-4
#define HALF_TOLERANCE 1e-2
#define LEAST_TOLERANCE 1e-6

/* The second item's values. The first is the engine's made-up input: floats below 1, integers 1. */
typedef struct value_range {
    double lowest_real, real_span;
    int lowest_integer, integer_count;
} value_range;

/* Masks take only 0 and 1 and lengths no 0, so a model need not accept both. */
static const value_range second_items[] = {{-4, 8, 0, 2}, {2, 6, 2, 8}};

/* Tensors whose data is their own. */
typedef struct tensor_set {
    nns_named_tensor *tensors;
    size_t count;
} tensor_set;

typedef struct trial {
    nns_engine *engine;
    nns_model *model;
    const atomic_bool *cancelled;
    tensor_set pair; /* the inputs of both items */
    tensor_set alone[2], together;

    /* Of the run in progress. */
    nns_named_tensor *inputs;
    tensor_set *outputs;
    uint64_t deadline_ns;
    nns_status status;
    nns_error *err;
} trial;

static int64_t count_of(const nns_tensor *tensor)
{
    return (int64_t)(tensor_bytes(tensor) / nns_dtype_size(tensor->dtype));
}

static nns_tensor item_of(const nns_tensor *pair, size_t index)
{
    nns_tensor item = *pair;
    item.shape.dims[0] = 1;
    item.data = (char *)item.data + index * tensor_bytes(&item);
    return item;
}

static void free_set(tensor_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        nns_free(set->tensors[i].tensor.data);
    free(set->tensors);
    *set = (tensor_set){0};
}

/* Leaves room for `items` times their data. */
static nns_status copy_set(const trial *self, tensor_set *set, const nns_named_tensor *tensors,
                           size_t count, size_t items)
{
    free_set(set);
    set->tensors = calloc(count + 1, sizeof *set->tensors);
    if (!set->tensors)
        return fail_no_memory(self->err);
    for (; set->count < count; set->count++) {
        const nns_tensor *original = &tensors[set->count].tensor;
        size_t bytes = tensor_bytes(original);
        void *data = nns_engine_alloc(self->engine, items * bytes, self->err);
        if (!data)
            return self->err->status;
        set->tensors[set->count] = tensors[set->count];
        set->tensors[set->count].tensor.data = bytes ? memcpy(data, original->data, bytes) : data;
    }
    return NNS_OK;
}

static bool should_stop(void *context)
{
    const trial *self = context;
    return atomic_load(self->cancelled) || nns_now_ns() >= self->deadline_ns;
}

static void run_on_worker(void *context, nns_worker *worker)
{
    trial *self = context;
    self->deadline_ns = nns_now_ns() + LONGEST_RUN_NS;
    nns_request request = {.inputs = self->inputs,
                           .input_count = self->pair.count,
                           .cancelled = should_stop,
                           .context = self};
    nns_result result;
    self->status = nns_model_run(self->model, worker, &request, &result, self->err);
    if (self->status == NNS_OK)
        self->status = copy_set(self, self->outputs, result.outputs, result.output_count, 1);
}

static nns_status run(trial *self, nns_named_tensor *inputs, tensor_set *outputs)
{
    self->inputs = inputs;
    self->outputs = outputs;
    nns_engine_call(self->engine, run_on_worker, self);
    return self->status;
}

static void fill_item(const nns_tensor *item, const value_range *range)
{
    bool is_byte = item->dtype == NNS_UINT8 || item->dtype == NNS_INT8;
    for (int64_t i = 0, count = count_of(item); i < count; i++) {
        /* Multiples of the golden ratio spread evenly, with no period. */
        double share = fmod((double)i * 0.6180339887498949, 1);
        double value = range->lowest_integer + floor(share * range->integer_count);
        if (nns_dtype_is_float(item->dtype))
            value = range->lowest_real + share * range->real_span;
        else if (item->dtype == NNS_BOOL)
            value = floor(share * 2);
        else if (is_byte && range->lowest_integer > 0)
            value = floor(share * 128);
        nns_tensor_write_reals(item, i, 1, 1, &value);
    }
}

static double real_at(const nns_tensor *tensor, int64_t index)
{
    double value;
    nns_tensor_read_reals(tensor, index, 1, 1, &value);
    return value;
}

static bool agree(const nns_tensor *alone, const nns_tensor *batched)
{
    if (!nns_dtype_is_float(alone->dtype))
        return memcmp(alone->data, batched->data, tensor_bytes(alone)) == 0;
    int64_t count = count_of(alone);
    double largest = 0;
    for (int64_t i = 0; i < count; i++) {
        double value = real_at(alone, i);
        largest = isfinite(value) ? fmax(largest, fabs(value)) : largest;
    }
    double share = nns_dtype_size(alone->dtype) == 2 ? HALF_TOLERANCE : FLOAT_TOLERANCE;
    for (int64_t i = 0; i < count; i++) {
        double expected = real_at(alone, i), got = real_at(batched, i);
        if (expected != got && !(isnan(expected) && isnan(got)) &&
            !(fabs(expected - got) <= share * largest + LEAST_TOLERANCE))
            return false;
    }
    return true;
}

static bool is_pair_of(const nns_shape *pair, const nns_shape *item)
{
    return item->rank > 0 && pair->rank == item->rank && item->dims[0] == 1 && pair->dims[0] == 2 &&
           memcmp(pair->dims + 1, item->dims + 1, (size_t)(item->rank - 1) * sizeof(int64_t)) == 0;
}

static nns_status compare(const trial *self, size_t output, size_t item)
{
    const char *name = self->together.tensors[output].name;
    const nns_tensor *both = &self->together.tensors[output].tensor;
    const nns_tensor *alone = &self->alone[item].tensors[output].tensor;
    if (!is_pair_of(&both->shape, &alone->shape))
        return nns_fail(self->err, NNS_UNSUPPORTED,
                        "output '%.200s' has no batch axis: its shape is %s for one item and %s "
                        "for two",
                        name, nns_shape_format(&alone->shape).text,
                        nns_shape_format(&both->shape).text);
    nns_tensor batched = item_of(both, item);
    if (!agree(alone, &batched))
        return nns_fail(self->err, NNS_UNSUPPORTED,
                        "output '%.200s' of a batch of two differs from that of two single runs",
                        name);
    return NNS_OK;
}

static nns_status try_together(trial *self)
{
    if (run(self, self->pair.tensors, &self->together) != NNS_OK)
        return nns_fail_within(self->err, "a batch of two fails");
    for (size_t i = 0; i < self->together.count; i++) {
        TRY(compare(self, i, 0));
        TRY(compare(self, i, 1));
    }
    return NNS_OK;
}

/* `inputs` starts as the first item, and is then pointed at the second. */
static nns_status try_pairs(trial *self, nns_named_tensor *inputs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (inputs[i].tensor.shape.rank == 0 || inputs[i].tensor.shape.dims[0] != 1)
            return nns_fail(self->err, NNS_UNSUPPORTED, "input '%.200s' takes no batch of one",
                            inputs[i].name);
    }
    TRY(copy_set(self, &self->pair, inputs, count, 2));
    if (run(self, inputs, &self->alone[0]) != NNS_OK)
        return nns_fail_within(self->err, "made-up input fails");

    bool has_tried = false;
    for (size_t r = 0; r < COUNT_OF(second_items); r++) {
        for (size_t i = 0; i < count; i++) {
            self->pair.tensors[i].tensor.shape.dims[0] = 2;
            inputs[i].tensor = item_of(&self->pair.tensors[i].tensor, 1);
            fill_item(&inputs[i].tensor, &second_items[r]);
        }
        if (run(self, inputs, &self->alone[1]) == NNS_BAD_INPUT)
            continue;
        TRY(self->status);
        TRY(try_together(self));
        has_tried = true;
    }
    return has_tried ? NNS_OK : nns_fail_within(self->err, "made-up input fails");
}

static nns_status check_declarations(const nns_model_info *model, nns_error *err)
{
    if (model->variable_count > 0)
        return nns_fail(err, NNS_UNSUPPORTED, "it has state");
    if (model_takes_files(model))
        return nns_fail(err, NNS_UNSUPPORTED, "it takes one image at a time");
    if (model->input_count == 0)
        return nns_fail(err, NNS_UNSUPPORTED, "it has no input");
    for (const nns_tensor_info *input = model->inputs; input < model->inputs + model->input_count;
         input++) {
        if (input->shape.rank == 0 || (input->shape.rank > 0 && input->shape.dims[0] >= 0))
            return nns_fail(err, NNS_UNSUPPORTED,
                            "input '%.200s' has no open first dimension: its shape is %s",
                            input->name, nns_shape_format(&input->shape).text);
    }
    return NNS_OK;
}

/* Its error is small enough to hide behind a softmax or an argmax in a trial. */
static nns_status check_layers(const nns_layer_summary *layers, size_t count, nns_error *err)
{
    for (const nns_layer_summary *layer = layers; count > 0; layer++, count--) {
        if (strcmp(layer->type, "DynamicQuantizeLinear") == 0)
            return nns_fail(err, NNS_UNSUPPORTED,
                            "layer '%.200s' takes its scale from the whole batch", layer->name);
        TRY(check_layers(layer->layers, layer->layer_count, err));
    }
    return NNS_OK;
}

nns_status batch_trial_run(nns_engine *engine, nns_model *model, const atomic_bool *cancelled,
                           nns_error *err)
{
    const nns_model_info *info = nns_model_describe(model);
    TRY(check_declarations(info, err));
    nns_summary *summary;
    TRY(nns_model_summarize(model, NULL, 0, &summary, err));
    nns_status status = check_layers(summary->layers, summary->layer_count, err);
    nns_summary_free(summary);
    TRY(status);

    nns_named_tensor *inputs;
    TRY(nns_model_make_inputs(model, NULL, 0, &inputs, err));
    trial self = {.engine = engine, .model = model, .cancelled = cancelled, .err = err};
    status = try_pairs(&self, inputs, info->input_count);
    nns_free(inputs);
    free_set(&self.pair);
    free_set(&self.alone[0]);
    free_set(&self.alone[1]);
    free_set(&self.together);
    return status;
}
