/* A model's file, inputs and outputs. */
#include "formats/onnx/lowering.h"
#include "formats/onnx/onnx.h"

/* What calls may expand to, in bytes of their functions: this much, and a multiple of the file. */
#define LEAST_WORK (4 << 20)
#define WORK_PER_BYTE 32

static void add_inputs(nns_onnx_model *model)
{
    nns_builder *b = model->b;
    for (size_t i = 0; i < model->graph.inputs.count && !nns_builder_failed(b); i++) {
        const nns_onnx_info *input = &model->graph.inputs.items[i];
        if (input->foreign)
            nns_names_set(&model->foreign_inputs, &b->scratch, input->declared.name, (int)i,
                          b->err);
        else if (!input->declared.dtype)
            NNS_BUILDER_FAIL(b, NNS_BAD_MODEL, "the input '%s' has no type", input->declared.name);
        nns_builder_add_input(b, &input->declared);
    }
}

static void add_model(nns_onnx_model *model, nns_proto message)
{
    nns_builder *b = model->b;
    nns_onnx_parse_model(model, message);
    if (!model->graph.outputs.count)
        NNS_BUILDER_FAIL(b, NNS_BAD_MODEL, "the graph has no output");
    add_inputs(model);
    nns_onnx_add_graph(model, &model->graph);
    /* Only the nodes that read an input tell its quantization. */
    for (size_t i = 0; i < b->inputs.count && !nns_builder_failed(b); i++)
        b->inputs.items[i].quantization =
            nns_builder_find(b, b->inputs.items[i].name)->declared.quantization;
    for (size_t i = 0; i < model->graph.outputs.count; i++)
        nns_builder_add_output(b, nns_onnx_find_output(b, &model->graph, i));
}

void nns_onnx_load(nns_builder *b, nns_files *files, const char *model_file)
{
    b->format = "onnx";
    nns_onnx_outline outline;
    if (nns_onnx_outline_open(&outline, files, model_file, b->scratch.budget, b->err) != NNS_OK)
        return;
    size_t size = outline.file.size;
    nns_onnx_model model = {b, files, &outline,
                            .work_left = LEAST_WORK + WORK_PER_BYTE * (int64_t)size};
    add_model(&model, nns_proto_open(outline.bytes, size, &b->scratch, b->err));
    nns_onnx_outline_close(&outline);
    if (nns_builder_failed(b))
        nns_fail_within(b->err, "%s", model_file);
}
