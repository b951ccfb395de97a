#include "formats/onnx/outline.h"

#include "base/pages.h"
#include "formats/protobuf.h"
#include "ir/net.h"

#include <string.h>
#include <sys/mman.h>

#define LARGE_BYTES ((size_t)32 << 10)
#define READ_AHEAD_BYTES 4096

/* A tag, and a length or a number. */
#define FIELD_HEAD_BYTES 32

typedef enum part {
    OTHER,
    MODEL,
    GRAPH,
    NODE,
    ATTRIBUTE,
    TENSOR,
    ELEMENTS,
} part;

static part part_within(part outer, uint32_t field)
{
    static const struct {
        part outer;
        uint32_t field;
        part inner;
    } WAYS[] = {
        {MODEL, NNS_ONNX_MODEL_GRAPH, GRAPH},
        {GRAPH, NNS_ONNX_GRAPH_INITIALIZER, TENSOR},
        {GRAPH, NNS_ONNX_GRAPH_NODE, NODE},
        {NODE, NNS_ONNX_NODE_ATTRIBUTE, ATTRIBUTE},
        {ATTRIBUTE, NNS_ONNX_ATTRIBUTE_TENSOR, TENSOR},
        {ATTRIBUTE, NNS_ONNX_ATTRIBUTE_GRAPH, GRAPH},
        {TENSOR, NNS_ONNX_TENSOR_RAW, ELEMENTS},
    };
    for (size_t i = 0; i < NNS_COUNT(WAYS); i++)
        if (WAYS[i].outer == outer && WAYS[i].field == field)
            return WAYS[i].inner;
    return OTHER;
}

static nns_status read_until(nns_onnx_outline *outline, uint64_t end, nns_error *err)
{
    nns_file *file = &outline->file;
    if (end <= file->position || file->position == file->size)
        return NNS_OK;
    size_t bytes = (size_t)nns_min((int64_t)end + READ_AHEAD_BYTES, (int64_t)file->size) -
                   (size_t)file->position;
    NNS_TRY(nns_budget_charge(outline->budget, bytes, err));
    outline->charged += bytes;
    return nns_file_read(file, outline->bytes + file->position, bytes, err);
}

/* It stops at a malformed field, which the parser will report. */
static nns_status read_message(nns_onnx_outline *outline, nns_proto m, part kind, int depth,
                               nns_error *err)
{
    for (;;) {
        NNS_TRY(read_until(outline, nns_proto_place(&m) + FIELD_HEAD_BYTES, err));
        if (!nns_proto_next(&m))
            return NNS_OK;
        if (m.wire_type != PB_WT_STRING || m.payload.bytes_left < LARGE_BYTES)
            continue;
        part inner = part_within(kind, m.field);
        if (inner == ELEMENTS)
            outline->file.position = nns_proto_place(&m);
        else if (inner != OTHER && depth < NNS_MAX_NESTING)
            NNS_TRY(read_message(outline, nns_proto_message(&m), inner, depth + 1, err));
    }
}

static nns_status read_outline(nns_onnx_outline *outline, nns_error *err)
{
    size_t size = outline->file.size;
    NNS_TRY(nns_budget_check(outline->budget, size, err));
    outline->bytes = (uint8_t *)nns_map_sparse(size);
    if (!outline->bytes)
        return nns_fail(err, NNS_NO_MEMORY, "the system refused %zu bytes of memory", size);
    nns_error malformed = {.status = NNS_OK};
    NNS_TRY(read_message(outline, nns_proto_open(outline->bytes, size, NULL, &malformed), MODEL, 0,
                         err));
    return read_until(outline, size, err);
}

nns_status nns_onnx_outline_open(nns_onnx_outline *outline, nns_files *files, const char *name,
                                 nns_budget *budget, nns_error *err)
{
    *outline = (nns_onnx_outline){.budget = budget};
    NNS_TRY(nns_file_open(files, name, &outline->file, err));
    if (read_outline(outline, err) == NNS_OK)
        return NNS_OK;
    nns_onnx_outline_close(outline);
    return nns_fail_within(err, "%s", name);
}

void nns_onnx_outline_close(nns_onnx_outline *outline)
{
    if (outline->bytes)
        munmap(outline->bytes, outline->file.size);
    nns_budget_refund(outline->budget, outline->charged);
    nns_file_close(&outline->file);
}

nns_status nns_onnx_outline_read(const nns_onnx_outline *outline, const uint8_t *raw, size_t size,
                                 void *destination, nns_error *err)
{
    if (size < LARGE_BYTES) {
        memcpy(destination, raw, size);
        return NNS_OK;
    }
    nns_file file = outline->file;
    file.position = (uint64_t)(raw - outline->bytes);
    return nns_file_read(&file, destination, size, err);
}
