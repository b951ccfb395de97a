/* Tells a file's format from its first bytes. */
#include "formats/compose/compose.h"
#include "formats/formats.h"
#include "formats/onnx/onnx.h"
#include "formats/paddle/paddle.h"
#include "formats/tflite/tflite.h"

#include <string.h>

#define HEAD_BYTES 8

typedef struct signature {
    size_t offset, size;
    const char *bytes;
    void (*load)(nns_builder *b, nns_files *files, const char *program);
    nns_status status; /* without a loader: why the file is refused */
    const char *reason;
} signature;

#define AT(offset, bytes) offset, sizeof(bytes) - 1, bytes

/* Protobuf has no magic number: those two rows match the tag of their schema's first field. */
static const signature SIGNATURES[] = {
    {AT(4, "TFL3"), nns_tflite_load, NNS_OK, NULL},
    {AT(0, "\x0a"), nns_paddle_load, NNS_OK, NULL},
    {AT(0, "\x08"), nns_onnx_load, NNS_OK, NULL},
    {AT(0, "{"), nns_paddle_load_pir, NNS_OK, NULL},
    {AT(0, "\x80"), NULL, NNS_UNSUPPORTED,
     "this is a Python pickle, not an inference model; export one with paddle.jit.save"},
    {AT(0, "\0\0\0\0\0\0\0\0"), NULL, NNS_BAD_MODEL,
     "this is a parameter file; name the program (.pdmodel or __model__) or its folder"},
    {AT(0, "version "), NULL, NNS_BAD_MODEL,
     "this is a Git LFS pointer; fetch the model with git lfs pull"},
};

static nns_status recognize(nns_file *file, const signature **found, nns_error *err)
{
    uint8_t head[HEAD_BYTES];
    size_t size = nns_min(HEAD_BYTES, (int64_t)file->size);
    NNS_TRY(nns_file_read(file, head, size, err));
    for (size_t i = 0; i < NNS_COUNT(SIGNATURES); i++) {
        const signature *known = &SIGNATURES[i];
        if (known->offset + known->size <= size &&
            memcmp(head + known->offset, known->bytes, known->size) == 0) {
            *found = known;
            return known->load ? NNS_OK : nns_fail(err, known->status, "%s", known->reason);
        }
    }
    return nns_fail(err, NNS_BAD_MODEL, "the file is %s", size ? "in no known format" : "empty");
}

/* Its name tells a network, whatever an editor has put first; but Paddle's JSON may have it too. */
static bool is_network(const nns_files *files, const char *program)
{
    return strcmp(program, NNS_NETWORK_FILE) == 0 && !nns_files_contain(files, "net.pdiparams");
}

nns_status nns_format_import(nns_region *region, nns_files *files, const char *program,
                             nns_part_source *parts, nns_import *import, nns_error *err)
{
    if (is_network(files, program))
        return nns_compose_import(region, files, parts, import, err);
    nns_file file;
    NNS_TRY(nns_file_open(files, program, &file, err));
    const signature *format = NULL;
    nns_status status = recognize(&file, &format, err);
    nns_file_close(&file);
    if (status != NNS_OK)
        return nns_fail_within(err, "%s", program);

    nns_builder builder;
    NNS_TRY(nns_builder_start(&builder, region, err));
    format->load(&builder, files, program);
    return nns_builder_finish(&builder, import);
}
