/* A model's file, inputs and outputs. */
#include "formats/tflite/state.h"
#include "formats/tflite/tflite.h"

/* What calls and shared or sparse buffers may expand to: this much, and a multiple of the file. */
#define LEAST_WORK (1 << 17)
#define WORK_PER_BYTE 4
#define LEAST_WEIGHT_BYTES (64 << 20)
#define WEIGHT_BYTES_PER_BYTE 32

static void add_outputs(nns_builder *b, const nns_tflite_subgraph *entry, nns_value *const *values)
{
    bool *is_listed = NNS_SCRATCH_NEW(b, bool, entry->tensor_count);
    for (size_t i = 0; is_listed && i < entry->outputs.count; i++) {
        if (!is_listed[entry->outputs.items[i]])
            nns_builder_add_output(b, values[i]);
        is_listed[entry->outputs.items[i]] = true;
    }
}

static void add_model(nns_tflite_loader *loader)
{
    nns_builder *b = loader->b;
    const nns_tflite_subgraph *entry = &loader->model.subgraphs[0];
    if (!entry->outputs.count)
        NNS_BUILDER_FAIL(b, NNS_BAD_MODEL, "the model has no output");
    loader->is_open = NNS_SCRATCH_NEW(b, bool, loader->model.subgraph_count);
    nns_tflite_begin_state(loader);
    add_outputs(b, entry, nns_tflite_add_subgraph(loader, entry, NULL));
    nns_tflite_end_state(loader);
}

void nns_tflite_load(nns_builder *b, nns_files *files, const char *model_file)
{
    b->format = "tflite";
    b->ties_away = true;
    uint8_t *bytes;
    size_t size;
    /* Names point into the bytes, and the builder needs them until it finishes. */
    if (nns_files_read_whole(files, model_file, b->scratch.budget, &bytes, &size, b->err) !=
            NNS_OK ||
        nns_region_adopt(&b->scratch, bytes, b->err) != NNS_OK)
        return;
    nns_tflite_loader loader = {
        .b = b,
        .work_left = LEAST_WORK + WORK_PER_BYTE * (int64_t)size,
        .weight_bytes_left = LEAST_WEIGHT_BYTES + WEIGHT_BYTES_PER_BYTE * (int64_t)size,
    };
    if (nns_tflite_parse(bytes, size, &b->scratch, &loader.model, b->err) == NNS_OK)
        add_model(&loader);
    if (nns_builder_failed(b))
        nns_fail_within(b->err, "%s", model_file);
}
